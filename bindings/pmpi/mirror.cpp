#include "bindings/pmpi/mirror.hpp"

#include <algorithm>
#include <cstdlib>

namespace mullion::detail {
namespace {

// In integers, since the address may be MPI_BOTTOM.
std::byte* displaced(const void* address, MPI_Aint bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_BOTTOM is null
  return reinterpret_cast<std::byte*>(reinterpret_cast<MPI_Aint>(address) +
                                      bytes);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

Mirror::Mirror(const MpiBuffer& buffer, std::size_t blocks) : buffer_(buffer) {
  if (blocks == 0 || buffer.count <= 0 || buffer.address == MPI_IN_PLACE || buffer.datatype == MPI_DATATYPE_NULL)
    return;
  MPI_Aint unused = 0;
  MPI_Aint stride = 0;
  MPI_Aint first = 0;
  MPI_Aint length = 0;
  check_mpi(PMPI_Type_get_extent(buffer.datatype, &unused, &stride), "MPI_Type_get_extent");
  check_mpi(PMPI_Type_get_true_extent(buffer.datatype, &first, &length), "MPI_Type_get_true_extent");
  const MPI_Aint last_element = (static_cast<MPI_Aint>(blocks) * buffer.count - 1) * stride;
  first += std::min<MPI_Aint>(last_element, 0);
  original_ = displaced(buffer.address, first);
  const std::optional<Device> device = device_of(original_);
  if (!device) return;
  device_ = *device;
  copy_.resize(static_cast<std::size_t>(length + std::abs(last_element)));
  copy(copy_.data(), original_);
  buffer_.address = displaced(copy_.data(), -first);
}

void Mirror::write_back() { copy(original_, copy_.data()); }

void Mirror::copy(std::byte* to, const std::byte* from) const {
  if (copy_.empty()) return;
  device_runtime()->start_copy(device_, to, from, copy_.size());
  device_runtime()->finish_copies(device_);
}

}  // namespace mullion::detail
