#include "bindings/pmpi/mirror.hpp"

#include <algorithm>
#include <vector>

#include "bindings/pmpi/operands.hpp"
#include "lib/device/runtime.hpp"
#include "lib/shape.hpp"
#include "rma/mpi/handles.hpp"

namespace mullion::detail {
namespace {

// On any communicator. The root of an intercommunicator has no block of its own, and the rest of its group no part.
std::size_t blocks_used(Collective collective, Extent extent, const MpiCall& mpi) {
  if (mpi.communicator == MPI_COMM_NULL) return 0;
  int ranks = ranks_in(mpi.communicator);
  if (!is_intercommunicator(mpi.communicator)) return blocks_in(extent, ranks, rank_in(mpi.communicator) == mpi.root);
  const bool is_root = mpi.root == MPI_ROOT;
  if (mpi.root == MPI_PROC_NULL && traits_of(collective).rooted) return 0;
  if (is_root && extent == Extent::one && collective != Collective::broadcast) return 0;
  if (!traits_of(collective).reduces) PMPI_Comm_remote_size(mpi.communicator, &ranks);
  return blocks_in(extent, ranks, is_root);
}

// A buffer as an MPI without GPU support can use it: itself, or if it is in device memory a copy. The copy has the same
// gaps, but the device's are neither read nor written.
class Mirror {
 public:
  explicit Mirror(Side side) : original_(side.buffer.address), address_(original_) {
    if (side.blocks == 0 || original_ == MPI_IN_PLACE || side.buffer.datatype == MPI_DATATYPE_NULL) return;
    if (!side.count_elements() || side.elements == 0) return;
    const FlatType type = flatten(side.buffer.datatype);
    if (type.is_opaque) return;
    TypeMap map = side.map_of_all(type.map);
    const std::span<std::byte> reach = TypeMap::Elements{&map, original_, 1}.reach();
    const std::optional<Device> device = device_of(reach.data());
    if (!device) return;
    device_ = *device;
    device_runtime()->await_programs_copies(device_, reach.data());
    map_ = std::move(map);
    copy_.resize(reach.size());
    address_ = displaced(copy_.data(), static_cast<const std::byte*>(original_) - reach.data());
    copy(address_, original_);
  }

  [[nodiscard]] void* address() const { return const_cast<void*>(address_); }

  void write_back() const { copy(original_, address_); }

 private:
  void copy(const void* to, const void* from) const {
    if (copy_.empty()) return;
    map_.for_each_run(0, map_.size(), [&](TypeMap::Run run) {
      device_runtime()->start_copy(device_, displaced(to, run.offset), displaced(from, run.offset), run.bytes);
    });
    device_runtime()->finish_copies(device_);
  }

  const void* original_;
  const void* address_;
  Device device_{};
  TypeMap map_;
  std::vector<std::byte> copy_;
};

}  // namespace

int forward_from_host(Collective collective, UnevenMpiCall mpi, const std::function<int(const void*, void*)>& forward) {
  const CollectiveTraits& traits = traits_of(collective);
  const bool in_place = mpi.send.address == MPI_IN_PLACE;
  const std::size_t inputs = blocks_used(collective, traits.input, mpi);
  const std::size_t outputs = blocks_used(collective, traits.output, mpi);
  if (collective == Collective::reduce_scatterv && inputs > 0 && mpi.sent.counts) {
    mpi.receive.count = mpi.sent.counts[at(rank_in(mpi.communicator))];
    if (in_place) mpi.received = mpi.sent;
  }
  const Mirror send{{mpi.send, inputs, mpi.sent}};
  const Mirror receive{{mpi.receive, in_place ? std::max(inputs, outputs) : outputs, mpi.received}};
  const int status = forward(send.address(), receive.address());
  receive.write_back();
  return status;
}

}  // namespace mullion::detail
