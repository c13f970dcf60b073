// The v forms. All but MPI_Reduce_scatter are run in bytes, since the ranks' datatypes may differ.
#include <limits>
#include <vector>

#include "bindings/pmpi/take.hpp"

namespace mullion::detail {
namespace {

// One of the call's buffers, as this rank uses it.
class UnevenSide {
 public:
  // `layout` is null if it is one block.
  UnevenSide(const MpiBuffer& buffer, std::size_t blocks, const MpiLayout* layout)
      : buffer_(buffer), layout_(layout), counts_(blocks), starts_(blocks) {}

  [[nodiscard]] bool is_used() const { return !counts_.empty(); }
  [[nodiscard]] const TypeInfo& type() const { return type_; }
  [[nodiscard]] std::size_t total_bytes() const { return total_ * type_.size; }
  [[nodiscard]] std::size_t bytes_of(std::size_t block) const { return counts_[block] * type_.size; }

  // False if MPI would refuse it. The blocks of a reduction follow each other.
  bool describe(const Datatypes& datatypes, bool reduces) {
    if (!is_used()) return true;
    const std::optional<TypeInfo> info = datatypes.describe(buffer_.datatype);
    if (!info || buffer_.address == MPI_IN_PLACE) return false;
    if (layout_ != nullptr && !(layout_->counts && (layout_->displacements || reduces))) return false;
    type_ = *info;
    if (reduces && type_.operators != 0) type_.size = size_of(type_.type);  // with room for a pair's padding
    for (std::size_t i = 0; i < counts_.size(); total_ += counts_[i++]) {
      const MPI_Count count = layout_ != nullptr ? layout_->counts[i] : buffer_.count;
      if (count < 0 || total_ + static_cast<std::size_t>(count) > largest_size / std::max<std::size_t>(type_.size, 1))
        return false;
      counts_[i] = static_cast<std::size_t>(count);
      starts_[i] =
          layout_ != nullptr && layout_->displacements ? layout_->displacements[i] : static_cast<MPI_Count>(total_);
    }
    return true;
  }

  // Where the sender has less than there is room for. False if it has more, or the last element would be torn.
  bool shorten(std::size_t block, std::size_t bytes) {
    if (bytes == bytes_of(block)) return true;
    if (bytes > bytes_of(block) || bytes % type_.size != 0) return false;
    total_ -= counts_[block] - bytes / type_.size;
    counts_[block] = bytes / type_.size;
    return true;
  }

  // Finds the blocks in the program's memory, if they can be used there, and else makes room for a copy. `unit` is the
  // bytes of an element of the call's.
  void lay_out(DType type, std::size_t unit, bool is_written, std::span<const std::byte> keep_clear_of = {}) {
    if (!is_used()) return;
    MPI_Count first = total_ > 0 ? std::numeric_limits<MPI_Count>::max() : 0;
    for (std::size_t i = 0; i < counts_.size(); ++i) first = counts_[i] > 0 ? std::min(first, starts_[i]) : first;
    std::vector<std::size_t> counts(counts_.size());
    std::vector<std::size_t> offsets(counts_.size());
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      counts[i] = bytes_of(i) / unit;
      if (counts[i] > 0 && type_.dense) offsets[i] = static_cast<std::size_t>(starts_[i] - first) * type_.size / unit;
    }
    blocks_ = Layout{counts, offsets};
    std::byte* data = displaced(buffer_.address, first * static_cast<MPI_Count>(type_.size));
    if (!type_.dense || has_foreign_gpu() || (is_written && blocks_.overlaps()) ||
        overlap({data, blocks_.reach() * unit}, keep_clear_of)) {
      blocks_ = Layout{counts};
      packed_.resize(total_bytes());
      data = packed_.data();
    }
    view_ = {data, blocks_.reach(), unit, type};
  }

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] const Layout* layout() const { return layout_ != nullptr && is_used() ? &blocks_ : nullptr; }
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(view_.data), view_.count * view_.element_size};
  }

  void pack(DropIn& drop_in) {
    for_each_packed_block(drop_in, [&](Mirror& block, std::span<std::byte> packed) {
      drop_in.packer->pack(block.buffer(), 0, 1, packed);
    });
  }

  void unpack(DropIn& drop_in) {
    for_each_packed_block(drop_in, [&](Mirror& block, std::span<std::byte> packed) {
      drop_in.packer->unpack(block.buffer(), 1, packed);
      block.write_back();
    });
  }

 private:
  template <class Convert>
  void for_each_packed_block(DropIn& drop_in, Convert convert) {
    if (packed_.empty()) return;
    const MPI_Count extent = extent_of(buffer_.datatype);
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] == 0) continue;
      const auto count = static_cast<MPI_Count>(counts_[i]);
      Mirror block{*drop_in.packer,
                   {displaced(buffer_.address, starts_[i] * extent), count, buffer_.datatype},
                   drop_in.hides_device_memory() ? 1U : 0U};
      convert(block, std::span{packed_}.subspan(blocks_.offsets()[i] * view_.element_size, bytes_of(i)));
    }
  }

  MpiBuffer buffer_;
  const MpiLayout* layout_;
  TypeInfo type_;
  std::vector<std::size_t> counts_;  // in MPI's elements, like the next two
  std::vector<MPI_Count> starts_;
  std::size_t total_ = 0;

  Layout blocks_;
  View view_;
  std::vector<std::byte> packed_;
};

// The standard wants both ends to give the same amount, but programs often give MPI_Scatterv and MPI_Gatherv the size
// of the room instead, and MPIs let them. So the senders say what they have.
template <Collective C>
void learn_amounts(TeamState& team, int root, const UnevenSide& input, UnevenSide& output, bool in_place) {
  const bool is_root = team.roster.rank() == root;
  std::vector<std::uint64_t> all(is_root ? at(team.roster.size()) : 0);
  std::uint64_t own = 0;
  const std::span sent = C == Collective::scatter ? std::span{all} : std::span{&own, 1};
  const std::span received = C == Collective::scatter ? std::span{&own, 1} : std::span{all};
  for (std::size_t i = 0; i < sent.size() && input.is_used(); ++i) sent[i] = input.bytes_of(i);
  run_on(team, [&](Engine& engine) {
    engine.run<C>(
        {{sizeof own, root, Action::amounts, C}, std::as_bytes(sent).data(), std::as_writable_bytes(received).data()});
  });
  for (std::size_t i = 0; i < received.size() && output.is_used(); ++i) {
    if ((in_place && i == at(root)) || output.shorten(i, received[i])) continue;
    fail(ErrorCode::invalid_argument, "MPI_", traits_of(C).mpi_name, "v: rank ",
         C == Collective::scatter ? at(root) : i, " sends ", received[i], " bytes where rank ", team.roster.rank(),
         " has room for ", output.bytes_of(i));
  }
}

}  // namespace

Outcome try_run_uneven(DropIn& drop_in, Collective collective, CommunicatorState& record, const UnevenMpiCall& mpi) {
  const CollectiveTraits& traits = traits_of(collective);
  const bool is_root = record.rank == mpi.root;
  const bool scatters = collective == Collective::scatterv;
  const bool in_place = (scatters ? mpi.receive : mpi.send).address == MPI_IN_PLACE && (is_root || !traits.rooted);
  const auto side_of = [&](const MpiBuffer& buffer, Extent extent, const MpiLayout& layout) {
    return UnevenSide{buffer, blocks_in(extent, record.size, is_root), has_all(extent) ? &layout : nullptr};
  };
  MpiBuffer receive = mpi.receive;
  if (traits.reduces && mpi.sent.counts) receive.count = mpi.sent.counts[at(record.rank)];
  UnevenSide input = side_of(mpi.send, in_place && !scatters ? Extent::none : traits.input, mpi.sent);
  UnevenSide output = in_place && traits.reduces
                          ? side_of(receive, Extent::all, mpi.sent)
                          : side_of(receive, in_place && scatters ? Extent::none : traits.output, mpi.received);
  if (!input.describe(drop_in.datatypes, traits.reduces) || !output.describe(drop_in.datatypes, traits.reduces)) {
    return {Verdict::refused};
  }

  Signature signature{0, mpi.root, Action::collective, collective};
  if (traits.reduces) {
    const std::optional<Op::Kind> op = output.type().reduction_for(mpi.op);
    if (!op) return {Verdict::no_kernel};
    signature.type = output.type().type;
    signature.op = *op;
    const bool is_aliased = mpi.send.address == mpi.receive.address && !in_place && receive.count > 0;
    if (is_aliased && mpi_refuses_aliasing(*drop_in.packer, collective, receive.count)) return {Verdict::refused};
  }
  if (traits.counts == Counts::known_to_all)
    signature.bytes = (input.is_used() && traits.reduces ? input : output).total_bytes() / at(record.size);
  const auto [team, verdict] = choose_team(drop_in, record, signature);
  if (team == nullptr) return {verdict};

  Monitor& monitor = team->roster.monitor;
  Call call;
  Extras extras;
  try {
    if (scatters) learn_amounts<Collective::scatter>(*team, mpi.root, input, output, in_place);
    if (collective == Collective::gatherv) learn_amounts<Collective::gather>(*team, mpi.root, input, output, in_place);
    output.lay_out(signature.type, size_of(signature.type), true);
    input.lay_out(signature.type, size_of(signature.type), false, output.bytes());
    UnevenSide& read = input.is_used() || !in_place ? input : output;
    const UnevenSide& written = output.is_used() || !in_place ? output : input;
    read.pack(drop_in);
    const Particulars particulars{{Op{signature.op}},
                                  mpi.root,
                                  has_all(traits.input) ? read.layout() : nullptr,
                                  has_all(traits.output) ? written.layout() : nullptr};
    call = check_arguments(collective, {read.view(), written.view(), particulars, in_place}, record.rank, record.size,
                           &extras);
  } catch (...) {
    if (!monitor.may_fail_alone()) throw monitor.break_off_for_exception(monitor.current().number + 1);
    monitor.refuse(collective, mpi.root);
    throw;
  }
  run_on(*team, [&](Engine& engine) { engine.run(call, extras); });
  output.unpack(drop_in);
  return {Verdict::handled, std::max(input.total_bytes(), output.total_bytes())};
}

}  // namespace mullion::detail
