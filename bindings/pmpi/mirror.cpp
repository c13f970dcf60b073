#include "bindings/pmpi/mirror.hpp"

#include <algorithm>
#include <limits>

#include "bindings/pmpi/datatypes.hpp"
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

// The first and the last element of any block. The first is the greater if there is none.
std::pair<MPI_Count, MPI_Count> elements_in(const MpiBuffer& buffer, std::size_t blocks, const MpiLayout& layout) {
  if (!layout.counts) return {0, static_cast<MPI_Count>(blocks) * buffer.count - 1};
  MPI_Count first = std::numeric_limits<MPI_Count>::max();
  MPI_Count last = std::numeric_limits<MPI_Count>::min();
  MPI_Count next = 0;
  for (std::size_t i = 0; i < blocks; next += layout.counts[i++]) {
    if (layout.counts[i] <= 0) continue;
    const MPI_Count start = layout.displacements ? layout.displacements[i] : next;
    first = std::min(first, start);
    last = std::max(last, start + layout.counts[i] - 1);
  }
  return {first, last};
}

}  // namespace

Mirror::Mirror(const MpiBuffer& buffer, std::size_t blocks, const MpiLayout& layout) : buffer_(buffer) {
  if (buffer.address == MPI_IN_PLACE || buffer.datatype == MPI_DATATYPE_NULL) return;
  const auto [first, last] = elements_in(buffer, blocks, layout);
  if (first > last) return;
  const MPI_Count stride = extent_of(buffer.datatype);
  MPI_Count start = 0;
  MPI_Count length = 0;
  check_mpi(PMPI_Type_get_true_extent_x(buffer.datatype, &start, &length), "MPI_Type_get_true_extent_x");
  start += std::min(first * stride, last * stride);
  original_ = displaced(buffer.address, start);
  const std::optional<Device> device = device_of(original_);
  if (!device) return;
  device_ = *device;
  copy_.resize(static_cast<std::size_t>(length + (last - first) * std::max(stride, -stride)));
  copy(copy_.data(), original_);
  buffer_.address = displaced(copy_.data(), -start);
}

void Mirror::write_back() { copy(original_, copy_.data()); }

void Mirror::copy(std::byte* to, const std::byte* from) const {
  if (copy_.empty()) return;
  device_runtime()->start_copy(device_, to, from, copy_.size());
  device_runtime()->finish_copies(device_);
}

int forward_from_host(Collective collective, UnevenMpiCall mpi, const std::function<int(const void*, void*)>& forward) {
  const CollectiveTraits& traits = traits_of(collective);
  const bool in_place = mpi.send.address == MPI_IN_PLACE;
  const std::size_t inputs = blocks_used(collective, traits.input, mpi);
  const std::size_t outputs = blocks_used(collective, traits.output, mpi);
  if (collective == Collective::reduce_scatterv && inputs > 0 && mpi.sent.counts) {
    mpi.receive.count = mpi.sent.counts[at(rank_in(mpi.communicator))];
    if (in_place) mpi.received = mpi.sent;
  }
  const Mirror send{mpi.send, inputs, mpi.sent};
  Mirror receive{mpi.receive, in_place ? std::max(inputs, outputs) : outputs, mpi.received};
  const int status = forward(send.buffer().address, const_cast<void*>(receive.buffer().address));
  receive.write_back();
  return status;
}

}  // namespace mullion::detail
