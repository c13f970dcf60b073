#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "coll/call.hpp"
#include "coll/execute/direct_neighbors.hpp"
#include "lib/device/staging.hpp"
#include "rma/channel/board.hpp"

namespace mullion::detail {

/// The small blocks of one call of a v form, over the board. Only a block's two ends know its size, so each block is
/// small or not by itself. A sender's cell lists the sizes of all its blocks, and holds the small ones.
class UnevenDirectCall {
 public:
  enum class LeftOver : std::uint8_t { nothing, large_blocks, everything };
  enum class Half : std::uint8_t { both, first, second };

  /// The most bytes that the blocks of one cell may have. Where all ranks know the counts, a call comes here only if
  /// all its blocks together fit Board::capacity. Then all are small, and their list lies in the cell's padding.
  static constexpr std::size_t capacity = Board::capacity - Board::most_ranks * 8;
  static_assert(Board::cell_bytes >= Board::capacity + Board::most_ranks * 8);

  UnevenDirectCall(auto& channels, Monitor& monitor, Staging& staging, int rank, int ranks, const Call& call,
                   const Extras& extras, const CallId& id)
      : board_(*channels.board()),
        monitor_(monitor),
        staging_(staging),
        input_(staging.admit(call.input, call.input_map)),
        output_(staging.admit(call.output, call.output_map)),
        traits_(traits_of(call.signature.collective)),
        call_(call),
        extras_(extras),
        id_(id),
        largest_small_(traits_.counts == Counts::known_to_all ? Board::capacity : capacity / at(ranks - 1)),
        rank_(rank),
        ranks_(ranks) {}

  /// A test runs all ranks' first halves, which post, before their second, with kernels that combine symbols.
  template <Half Which = Half::both, const Kernels& (*KernelsOf)() = kernels>
  LeftOver run() {
    if (traits_.is_neighborhood) return run_on_edges<Which>();
    const bool is_root = rank_ == call_.signature.root;
    const bool scatters = traits_.input == Extent::all_at_root;
    const bool gathers = traits_.output == Extent::all_at_root;
    const bool sends = scatters ? is_root : !(gathers && is_root);
    const bool receives = gathers ? is_root : !(scatters && is_root);
    if (sends && Which != Half::second) post();
    if (Which == Half::first) return LeftOver::everything;
    if (traits_.reduces) {
      combine<KernelsOf>();
      return LeftOver::nothing;
    }
    if ((is_root || !traits_.rooted) && !call_.in_place && is_small(bytes_in(extras_.output, rank_))) {
      copy_bytes(output_from(rank_), input_for(rank_), bytes_in(extras_.output, rank_));
    }
    if (receives && scatters) receive(call_.signature.root);
    for (int hops = 1; receives && !scatters && hops < ranks_; ++hops) receive(behind(hops));
    if (receives && !scatters) board_.note_all_reached(id_);
    return !any_large_ ? LeftOver::nothing : any_small_ ? LeftOver::large_blocks : LeftOver::everything;
  }

  /// The layout with its small blocks emptied.
  [[nodiscard]] Layout large_blocks_of(const Layout* layout) const {
    if (layout == nullptr) return {};
    std::vector<std::size_t> counts{layout->counts().begin(), layout->counts().end()};
    std::ranges::transform(counts, counts.begin(), [&](std::size_t count) { return if_large(count); });
    return {counts, layout->offsets()};
  }

  [[nodiscard]] std::size_t if_large(std::size_t count) const {
    return count * extras_.element_size > largest_small_ ? count : 0;
  }

 private:
  struct Entry {
    std::uint64_t start : 16;
    std::uint64_t bytes : 48;
  };
  static constexpr std::uint64_t entry_bytes_mask = (std::uint64_t{1} << 48U) - 1;

  // The plan of a neighbourhood call leaves out by itself what the board has moved.
  template <Half Which>
  LeftOver run_on_edges() {
    NeighborDirectCall direct{board_, monitor_, staging_, extras_, id_};
    if (Which != Half::second) direct.post(input_);
    if (Which != Half::first) direct.finish(input_, output_);
    return direct.has_left_overs() ? LeftOver::everything : LeftOver::nothing;
  }

  [[nodiscard]] int behind(int hops) const { return rank_behind(rank_, hops, ranks_); }

  [[nodiscard]] std::size_t bytes_in(const Layout* layout, int peer) const {
    return (layout != nullptr ? layout->counts()[at(peer)] : extras_.own) * extras_.element_size;
  }
  [[nodiscard]] std::size_t offset_in(const Layout* layout, int peer) const {
    return layout != nullptr && layout->counts()[at(peer)] > 0 ? layout->offsets()[at(peer)] * extras_.element_size : 0;
  }
  std::byte* output_from(int peer) {
    return staging_.writable(output_, offset_in(extras_.output, peer), bytes_in(extras_.output, peer));
  }
  const std::byte* input_for(int peer) {
    const bool is_in_output = extras_.input == nullptr && call_.in_place;
    const std::size_t offset = is_in_output ? offset_in(extras_.output, rank_) : offset_in(extras_.input, peer);
    return staging_.readable(input_, offset, bytes_in(extras_.input, peer));
  }

  bool is_small(std::size_t bytes) {
    const bool small = bytes <= largest_small_;
    any_small_ |= small && bytes > 0;
    any_large_ |= !small;
    return small;
  }

  // A rank with a block for each peer lists them by their distance ahead.
  void post() {
    const int blocks = has_all(traits_.input) ? ranks_ - 1 : 1;
    std::byte* const cell = board_.draft(id_, 0);
    std::size_t end = at(blocks) * sizeof(Entry);
    for (int i = 0; i < blocks; ++i) {
      const int peer = behind(ranks_ - 1 - i);
      const std::size_t bytes = bytes_in(extras_.input, peer);
      const Entry entry{static_cast<std::uint16_t>(end), bytes & entry_bytes_mask};
      std::memcpy(cell + at(i) * sizeof entry, &entry, sizeof entry);
      if (!is_small(bytes)) continue;
      copy_bytes(cell + end, input_for(peer), bytes);
      end += bytes;
    }
    board_.post(id_, {cell, end});
  }

  // Where the block of `peer` for this rank lies, if it is small.
  const std::byte* block_from(int peer, std::size_t bytes) {
    const std::byte* const cell = board_.read(peer, id_, 0, sizeof(Entry) + (bytes <= largest_small_ ? bytes : 0));
    const int hops = behind(peer);
    Entry entry{};
    std::memcpy(&entry, cell + (has_all(traits_.input) ? at(hops - 1) * sizeof entry : 0), sizeof entry);
    if (entry.bytes != (bytes & entry_bytes_mask)) [[unlikely]] {
      monitor_.fail_call(count_mismatch(id_, {peer, entry.bytes}, {rank_, bytes}));
    }
    return cell + entry.start;
  }

  void receive(int peer) {
    const std::size_t bytes = bytes_in(extras_.output, peer);
    const std::byte* const block = block_from(peer, bytes);
    if (is_small(bytes)) copy_bytes(output_from(peer), block, bytes);
  }

  // In the linear algorithm's order, and in place to the rank's own block first, as there.
  template <const Kernels& (*KernelsOf)()>
  void combine() {
    const std::size_t bytes = bytes_in(extras_.input, rank_);
    std::array<Operand, Board::most_ranks> operands;
    operands[0] = {input_for(rank_), Form::element};
    for (int hops = 1; hops < ranks_; ++hops) operands[at(hops)] = {block_from(behind(hops), bytes), Form::element};
    board_.note_all_reached(id_);
    if (bytes == 0) return;
    const std::size_t result = call_.in_place ? offset_in(extras_.input, rank_) : 0;
    KernelsOf()
        .reduction(call_.signature.type, Op{call_.signature.op})
        .kernel({staging_.writable(output_, result, bytes), Form::element, ranks_}, {operands.data(), at(ranks_)},
                bytes / extras_.element_size);
    staging_.move_to_start(output_, result, bytes);
  }

  Board& board_;
  Monitor& monitor_;
  Staging& staging_;
  StagedBuffer input_;
  StagedBuffer output_;
  const CollectiveTraits& traits_;
  const Call& call_;
  const Extras& extras_;
  const CallId& id_;
  std::size_t largest_small_;
  int rank_;
  int ranks_;
  bool any_small_ = false;
  bool any_large_ = false;
};

}  // namespace mullion::detail
