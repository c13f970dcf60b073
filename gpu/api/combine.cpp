#include <mullion/gpu/combine.hpp>

#include "gpu/runtime/runtime.hpp"
#include "lib/device/folds.hpp"
#include "lib/kernels/kernels.hpp"

namespace mullion::gpu {
namespace {

using detail::fail;

std::span<const std::byte> bytes_of(const Buffer& buffer) {
  return {static_cast<const std::byte*>(buffer.data()), buffer.size() * size_of(buffer.type())};
}

void check_operands(const char* role, std::span<const Buffer> operands, const Buffer& first, detail::Device device) {
  if (operands.empty() || operands.size() > most_operands) {
    fail(ErrorCode::out_of_range, "combine takes 1 to ", most_operands, " ", role, "s, not ", operands.size());
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Buffer& operand = operands[i];
    if (operand.size() != first.size() || operand.type() != first.type()) {
      fail(ErrorCode::invalid_argument, "combine: ", role, " ", i, " has ", operand.size(), " ", operand.type(),
           ", but source 0 has ", first.size(), " ", first.type());
    }
    if (operand.size() > 0) detail::check_buffer(operand.data(), device, "combine: ", role, " ", i);
  }
}

void check_destination(const Buffer& destination, std::span<const Buffer> others) {
  if (!destination.writable()) fail(ErrorCode::invalid_argument, "combine: a destination is a Buffer of const memory");
  for (const Buffer& other : others) {
    if (other.data() == destination.data() || !detail::overlap(bytes_of(other), bytes_of(destination))) continue;
    fail(ErrorCode::invalid_argument, "combine: a destination partly overlaps another buffer");
  }
}

detail::Arithmetic arithmetic_for(DType type, Op op, std::size_t sources, Scaling scaling) {
  if (!op.fits(type)) fail(ErrorCode::invalid_argument, "combine: Op::", op, " is not defined on ", type);
  if (!detail::reduces_on_device(type, op))
    fail(ErrorCode::unsupported, "combine takes types of up to 64 bits, not ", type);
  if ((scaling.before != 1 || scaling.after != 1) && !Op{Op::avg}.fits(type)) {
    fail(ErrorCode::invalid_argument, "combine: only floating-point numbers can be scaled, not ", type);
  }
  auto arithmetic = detail::Arithmetic::of(type, op, static_cast<int>(sources));
  arithmetic.before = scaling.before;
  arithmetic.after *= scaling.after;
  return arithmetic;
}

}  // namespace

void combine(std::span<const Buffer> sources, std::span<const Buffer> destinations, Op op, OnStream how,
             Scaling scaling) {
  const detail::Device device = detail::current_device();
  const Buffer first = sources.empty() ? Buffer{nullptr, 0, DType::byte} : sources.front();
  check_operands("source", sources, first, device);
  check_operands("destination", destinations, first, device);
  detail::Folds folds{arithmetic_for(first.type(), op, sources.size(), scaling)};
  for (const Buffer& destination : destinations) {
    check_destination(destination, sources);
    check_destination(destination, destinations);
  }
  if (first.size() == 0) return;

  const auto address_of = [](const Buffer& buffer) { return const_cast<std::byte*>(bytes_of(buffer).data()); };
  std::array<std::byte*, 2 * most_operands> operands{};
  std::byte** const end =
      std::ranges::transform(destinations, std::ranges::transform(sources, operands.data(), address_of).out, address_of)
          .out;
  folds.add(bytes_of(first).size(), {operands.data(), end}, sources.size());
  detail::gpu_runtime().start_folds(device, folds, static_cast<hipStream_t>(how.stream.handle()));
}

}  // namespace mullion::gpu
