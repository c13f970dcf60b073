#include "test/differential/elements.hpp"

#include <algorithm>
#include <cstring>

namespace differential {
namespace {

template <class T>
Field field_at(std::size_t offset) {
  const auto store = [](std::byte* to, std::int64_t value) {
    const auto converted = static_cast<T>(value);
    std::memcpy(to, &converted, sizeof converted);
  };
  const auto load = [](const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return static_cast<long double>(value);
  };
  const auto as_stored = [](std::int64_t value) { return static_cast<long double>(static_cast<T>(value)); };
  return {static_cast<MPI_Aint>(offset), sizeof(T), store, load, as_stored};
}

template <class T>
Element one_field(const char* name, MPI_Datatype handle, Group group) {
  return {name, handle, group, sizeof(T), {field_at<T>(0)}};
}

template <class First, class Second>
Element two_fields(const char* name, MPI_Datatype handle, Group group) {
  struct Both {
    First first;
    Second second;
  };
  return {name, handle, group, sizeof(Both), {field_at<First>(0), field_at<Second>(offsetof(Both, second))}};
}

const std::vector<Element>& all_elements() {
#define NAMED(handle) #handle, handle
  static const std::vector<Element> all = {
      one_field<signed char>(NAMED(MPI_SIGNED_CHAR), signed_integers),
      one_field<short>(NAMED(MPI_SHORT), signed_integers),
      one_field<int>(NAMED(MPI_INT), signed_integers),
      one_field<long>(NAMED(MPI_LONG), signed_integers),
      one_field<long long>(NAMED(MPI_LONG_LONG), signed_integers),
      one_field<std::int8_t>(NAMED(MPI_INT8_T), signed_integers),
      one_field<std::int16_t>(NAMED(MPI_INT16_T), signed_integers),
      one_field<std::int32_t>(NAMED(MPI_INT32_T), signed_integers),
      one_field<std::int64_t>(NAMED(MPI_INT64_T), signed_integers),
      one_field<unsigned char>(NAMED(MPI_UNSIGNED_CHAR), unsigned_integers),
      one_field<unsigned short>(NAMED(MPI_UNSIGNED_SHORT), unsigned_integers),
      one_field<unsigned>(NAMED(MPI_UNSIGNED), unsigned_integers),
      one_field<unsigned long>(NAMED(MPI_UNSIGNED_LONG), unsigned_integers),
      one_field<unsigned long long>(NAMED(MPI_UNSIGNED_LONG_LONG), unsigned_integers),
      one_field<std::uint8_t>(NAMED(MPI_UINT8_T), unsigned_integers),
      one_field<std::uint16_t>(NAMED(MPI_UINT16_T), unsigned_integers),
      one_field<std::uint32_t>(NAMED(MPI_UINT32_T), unsigned_integers),
      one_field<std::uint64_t>(NAMED(MPI_UINT64_T), unsigned_integers),
      one_field<MPI_Aint>(NAMED(MPI_AINT), address_integers),
      one_field<MPI_Offset>(NAMED(MPI_OFFSET), address_integers),
      one_field<MPI_Count>(NAMED(MPI_COUNT), address_integers),
      one_field<float>(NAMED(MPI_FLOAT), reals),
      one_field<double>(NAMED(MPI_DOUBLE), reals),
      one_field<long double>(NAMED(MPI_LONG_DOUBLE), reals),
      one_field<std::uint8_t>(NAMED(MPI_C_BOOL), logicals),
      one_field<std::uint8_t>(NAMED(MPI_CXX_BOOL), logicals),
      one_field<std::uint8_t>(NAMED(MPI_BYTE), raw_bytes),
      two_fields<float, float>(NAMED(MPI_C_FLOAT_COMPLEX), complex_numbers),
      two_fields<double, double>(NAMED(MPI_C_DOUBLE_COMPLEX), complex_numbers),
      two_fields<long double, long double>(NAMED(MPI_C_LONG_DOUBLE_COMPLEX), complex_numbers),
      two_fields<float, float>(NAMED(MPI_CXX_FLOAT_COMPLEX), complex_numbers),
      two_fields<double, double>(NAMED(MPI_CXX_DOUBLE_COMPLEX), complex_numbers),
      two_fields<long double, long double>(NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX), complex_numbers),
      two_fields<short, int>(NAMED(MPI_SHORT_INT), pairs),
      two_fields<int, int>(NAMED(MPI_2INT), pairs),
      two_fields<long, int>(NAMED(MPI_LONG_INT), pairs),
      two_fields<float, int>(NAMED(MPI_FLOAT_INT), pairs),
      two_fields<double, int>(NAMED(MPI_DOUBLE_INT), pairs),
      two_fields<long double, int>(NAMED(MPI_LONG_DOUBLE_INT), pairs),
  };
#undef NAMED
  return all;
}

}  // namespace

const Element& element_of(MPI_Datatype handle) {
  const auto& all = all_elements();
  return *std::find_if(all.begin(), all.end(), [&](const Element& element) { return element.handle == handle; });
}

std::vector<const Element*> elements_in(unsigned groups) {
  std::vector<const Element*> found;
  for (const Element& element : all_elements()) {
    if (element.group & groups) found.push_back(&element);
  }
  return found;
}

}  // namespace differential
