#include "bindings/pmpi/windows/part.hpp"

namespace mullion::detail {

void AccessRange::measure(const TypeMap& map, MPI_Count count) {
  std::ptrdiff_t twice = 0;
  if (count > 1 &&
      (__builtin_mul_overflow(count - 1, map.extent(), &twice) || __builtin_mul_overflow(twice, 2, &twice))) {
    WindowMistake::raise(MPI_ERR_RMA_RANGE, count, " elements with an extent of ", map.extent(),
                         " bytes at displacement ", displacement_, " of rank ", rank_, " lie outside its part");
  }
  const std::span<std::byte> span = TypeMap::Elements{&map, nullptr, static_cast<std::size_t>(count)}.reach();
  first_ += reinterpret_cast<std::uintptr_t>(span.data());
  bytes_ = span.size();
}

[[gnu::noinline]] void AccessRange::refuse(int error_class, std::string_view cause) const {
  WindowMistake::raise(error_class, bytes_, " bytes at offset ", static_cast<MPI_Aint>(first_), " (displacement ",
                       displacement_, ") of rank ", rank_, " ", cause);
}

[[gnu::noinline]] void AccessRange::refuse_without_epoch() const {
  refuse(MPI_ERR_RMA_SYNC, "are accessed outside an epoch: it takes a fence, MPI_Win_start or a lock");
}

[[gnu::noinline]] void AccessRange::refuse_range(const WindowPart& part) const {
  refuse(displacement_ < 0 ? MPI_ERR_DISP : MPI_ERR_RMA_RANGE, text("lie outside its part of ", part.bytes, " bytes"));
}

}  // namespace mullion::detail
