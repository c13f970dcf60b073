#include "bindings/pmpi/packer.hpp"

#include <algorithm>
#include <utility>

#include "bindings/pmpi/flatten.hpp"

namespace mullion::detail {

void Packer::copy(Direction direction, const MpiBuffer& buffer, std::span<std::byte> packed) {
  const auto elements = static_cast<std::size_t>(buffer.count);
  const std::size_t element_bytes = packed.size() / elements;
  const std::size_t most_elements = largest_element / element_bytes;
  const bool keeps_padding = element_bytes > data_bytes_of(buffer.datatype);
  const std::lock_guard lock{mutex_};
  const Bypass bypass;
  for (std::size_t done = 0; done < elements; done += most_elements) {
    const auto count = static_cast<MPI_Count>(std::min(most_elements, elements - done));
    const std::ptrdiff_t skipped = static_cast<std::ptrdiff_t>(done) * extent_of(buffer.datatype);
    MpiBuffer from{displaced(buffer.address, skipped), count, buffer.datatype};
    MpiBuffer to{&packed[done * element_bytes], count, buffer.datatype};
    if (!keeps_padding) to = {to.address, count * static_cast<MPI_Count>(element_bytes), MPI_PACKED};
    if (direction == Direction::unpack) std::swap(from, to);
    check_mpi(
        PMPI_Sendrecv(from.address, static_cast<int>(from.count), from.datatype, 0, 0, const_cast<void*>(to.address),
                      static_cast<int>(to.count), to.datatype, 0, 0, self_.get(), MPI_STATUS_IGNORE),
        "MPI_Sendrecv");
  }
}

}  // namespace mullion::detail
