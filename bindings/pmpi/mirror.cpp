#include "bindings/pmpi/mirror.hpp"

#include <algorithm>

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

using Run = Mirror::Run;

void append(std::vector<Run>& runs, Run run) {
  if (run.length <= 0) return;
  if (!runs.empty() && runs.back().start + runs.back().length == run.start) {
    runs.back().length += run.length;
  } else {
    runs.push_back(run);
  }
}

std::vector<Run> elements_in(const MpiBuffer& buffer, std::size_t blocks, const MpiLayout& layout) {
  std::vector<Run> elements;
  MPI_Count next = 0;
  for (std::size_t i = 0; i < blocks; ++i) {
    const MPI_Count count = layout.counts ? layout.counts[i] : buffer.count;
    append(elements, {layout.counts && layout.displacements ? layout.displacements[i] : next, count});
    next += count;
  }
  return elements;
}

// MPI shows where an element has data by unpacking ones over zeros.
std::vector<Run> data_in_element(Packer& packer, MPI_Datatype datatype, Run whole) {
  std::vector<std::byte> ones(data_bytes_of(datatype), std::byte{0xff});
  std::vector<std::byte> marks(static_cast<std::size_t>(whole.length));
  packer.unpack({displaced(marks.data(), -whole.start), 1, datatype}, 1, ones);
  std::vector<Run> runs;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] != std::byte{}) append(runs, {whole.start + static_cast<MPI_Count>(i), 1});
  }
  return runs;
}

}  // namespace

Mirror::Mirror(Packer& packer, const MpiBuffer& buffer, std::size_t blocks, const MpiLayout& layout)
    : buffer_(buffer), original_(buffer.address) {
  if (blocks == 0 || buffer.address == MPI_IN_PLACE || buffer.datatype == MPI_DATATYPE_NULL) return;
  const std::vector<Run> elements = elements_in(buffer, blocks, layout);
  if (elements.empty() || data_bytes_of(buffer.datatype) == 0) return;
  const MPI_Count stride = extent_of(buffer.datatype);
  Run whole{};
  check_mpi(PMPI_Type_get_true_extent_x(buffer.datatype, &whole.start, &whole.length), "MPI_Type_get_true_extent_x");
  const std::optional<Device> device = device_of(displaced(original_, elements.front().start * stride + whole.start));
  if (!device) return;
  device_ = *device;

  const std::vector<Run> data = data_in_element(packer, buffer.datatype, whole);
  for (const auto [first, count] : elements) {
    if (data.front().length == stride && data.size() == 1) {
      append(runs_, {first * stride + whole.start, count * stride});
      continue;
    }
    for (MPI_Count element = first; element < first + count; ++element) {
      for (const Run run : data) append(runs_, {element * stride + run.start, run.length});
    }
  }
  const auto end_of = [](Run run) { return run.start + run.length; };
  const MPI_Count begin = std::ranges::min(runs_, {}, &Run::start).start;
  copy_.resize(static_cast<std::size_t>(end_of(std::ranges::max(runs_, {}, end_of)) - begin));
  buffer_.address = displaced(copy_.data(), -begin);
  copy(buffer_.address, original_);
}

void Mirror::write_back() { copy(original_, buffer_.address); }

void Mirror::copy(const void* to, const void* from) const {
  if (runs_.empty()) return;
  for (const auto [start, length] : runs_) {
    device_runtime()->start_copy(device_, displaced(to, start), displaced(from, start),
                                 static_cast<std::size_t>(length));
  }
  device_runtime()->finish_copies(device_);
}

int forward_from_host(Packer& packer, Collective collective, UnevenMpiCall mpi,
                      const std::function<int(const void*, void*)>& forward) {
  const CollectiveTraits& traits = traits_of(collective);
  const bool in_place = mpi.send.address == MPI_IN_PLACE;
  const std::size_t inputs = blocks_used(collective, traits.input, mpi);
  const std::size_t outputs = blocks_used(collective, traits.output, mpi);
  if (collective == Collective::reduce_scatterv && inputs > 0 && mpi.sent.counts) {
    mpi.receive.count = mpi.sent.counts[at(rank_in(mpi.communicator))];
    if (in_place) mpi.received = mpi.sent;
  }
  const Mirror send{packer, mpi.send, inputs, mpi.sent};
  Mirror receive{packer, mpi.receive, in_place ? std::max(inputs, outputs) : outputs, mpi.received};
  const int status = forward(send.buffer().address, const_cast<void*>(receive.buffer().address));
  receive.write_back();
  return status;
}

}  // namespace mullion::detail
