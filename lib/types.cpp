#include <mullion/buffer.hpp>
#include <mullion/op.hpp>

#include <array>
#include <cstdint>

#include "lib/text.hpp"

namespace mullion {
namespace {

template <class Enum, std::size_t N>
std::string_view name_in(const std::array<const char*, N>& names, Enum value) {
  const auto index = static_cast<std::size_t>(value);
  return index < N ? names[index] : "unknown";
}

}  // namespace

std::string_view to_string(DType type) {
  constexpr std::array names{"byte",
                             "boolean",
                             "int8",
                             "int16",
                             "int32",
                             "int64",
                             "uint8",
                             "uint16",
                             "uint32",
                             "uint64",
                             "float16",
                             "bfloat16",
                             "float32",
                             "float64",
                             "int128",
                             "uint128",
                             "long_double",
                             "complex64",
                             "complex128",
                             "complex_long_double",
                             "located_int16",
                             "located_int32",
                             "located_int64",
                             "located_float32",
                             "located_float64",
                             "located_long_double",
                             "located_float32_pair",
                             "located_float64_pair"};
  return name_in(names, type);
}

std::string_view to_string(Op op) {
  constexpr std::array names{
      "sum",     "prod",   "min",     "max",    "avg",    "logical_and", "logical_or", "logical_xor",
      "bit_and", "bit_or", "bit_xor", "minloc", "maxloc", "scaled_sum",  "function",   "commutative_function"};
  return name_in(names, op.kind());
}

Buffer::Buffer(const void* data, Count count, DType type) : data_(data), count_(count.value()), type_(type) {
  using detail::fail;
  if (size_of(type) == 0) fail(ErrorCode::invalid_argument, "Buffer: ", static_cast<int>(type), " is not a DType");
  if (count.negative()) fail(ErrorCode::out_of_range, "Buffer: the count ", count, " is negative");
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count_, size_of(type), &bytes)) {
    fail(ErrorCode::out_of_range, "Buffer: ", count, " ", type, " are more bytes than an address space holds");
  }
}

Buffer::Buffer(void* data, Count count, DType type) : Buffer(static_cast<const void*>(data), count, type) {
  writable_ = true;
}

}  // namespace mullion
