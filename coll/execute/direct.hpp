#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "coll/call.hpp"
#include "lib/kernels/adaptive_copy.hpp"
#include "rma/channel/board.hpp"

namespace mullion::detail {

/// One call of a direct algorithm, written out over the board, for calls so small that a plan would cost as much as
/// the data. A test runs it on the checker's symbols, with its own channels and kernels, and compares it with the plan.
template <Collective C, const Kernels& (*KernelsOf)() = kernels>
class DirectCall {
 public:
  DirectCall(auto& channels, int rank, int ranks, const Call& call, const CallId& id,
             const CustomReduction* custom = nullptr)
      : board_(*channels.board()),
        copier_(channels.copier()),
        call_(call),
        id_(id),
        custom_(custom),
        bytes_(C == Collective::barrier ? 0 : call.signature.bytes),
        rank_(rank),
        ranks_(ranks),
        root_(call.signature.root) {}

  /// A rank for which post() would wait.
  [[nodiscard]] std::optional<int> delays_post() const { return board_.late_reader(id_); }

  /// The first half of the call: posts what the other ranks need.
  void post() {
    if (is_empty()) return;
    if (swaps()) {
      std::uint64_t word = 0;
      copy_word(reinterpret_cast<std::byte*>(&word), has_all(traits.input) ? input_block(1 - rank_) : own_block());
      board_.offer(id_, word);
    } else if (posts(rank_)) {
      has_all(traits.input) ? post_blocks() : post_whole(own_block());
    }
  }

  /// A rank for which finish() would wait.
  [[nodiscard]] std::optional<int> delays_finish() const {
    if (is_empty()) return std::nullopt;
    if (swaps()) return board_.has_offered(id_) ? std::nullopt : std::optional{1 - rank_};
    const std::size_t length = has_all(traits.input) ? at(ranks_ - 1) * bytes_ : bytes_;
    for (int hops = 1; hops < ranks_ && (rank_ == root_ || !flows_to_root); ++hops) {
      if (posts(behind(hops)) && !board_.has_posted(behind(hops), id_, length)) return behind(hops);
    }
    return std::nullopt;
  }

  /// The second half: makes the local copy, and then reads what the others have posted.
  void finish() {
    if (is_empty() || (flows_to_root && rank_ != root_)) return;
    if (swaps()) return finish_swap();
    if constexpr (C == Collective::broadcast) {
      return rank_ == root_ ? copy_own(call_.output, call_.input) : copy(call_.output, whole_from(root_));
    } else if constexpr (C == Collective::scatter) {
      return rank_ == root_ ? copy_own(call_.output, input_block(rank_)) : copy(call_.output, block_from(root_));
    } else if constexpr (C == Collective::reduce_scatter) {
      combine([&](int hops) { return hops == 0 ? input_block(rank_) : block_from(behind(hops)); });
    } else if constexpr (traits.reduces) {
      combine([&](int i) { return i == rank_ ? call_.input : whole_from(i); });
    } else if constexpr (C == Collective::barrier) {
      for_each_peer([&](int peer) { whole_from(peer); });
    } else {
      copy_own(output_block(rank_), own_block());
      for_each_peer(
          [&](int peer) { copy(output_block(peer), has_all(traits.input) ? block_from(peer) : whole_from(peer)); });
    }
    board_.note_all_reached(id_);
  }

 private:
  static constexpr CollectiveTraits traits = traits_of(C);
  static constexpr bool flows_to_root = C == Collective::reduce || C == Collective::gather;

  [[nodiscard]] bool is_empty() const { return C != Collective::barrier && bytes_ == 0; }

  [[nodiscard]] bool swaps() const { return !traits.rooted && ranks_ == 2 && bytes_ <= sizeof(std::uint64_t); }

  [[nodiscard]] bool posts(int rank) const { return !traits.rooted || flows_to_root == (rank != root_); }

  // What this rank contributes to its own result.
  [[nodiscard]] const std::byte* own_block() const {
    const bool is_one_of_all = has_all(traits.input) || (call_.in_place && C == Collective::allgather);
    return is_one_of_all ? input_block(rank_) : call_.input;
  }

  void finish_swap() {
    const std::byte* const own = own_block();
    const std::uint64_t word = board_.take(id_);
    const auto* const theirs = reinterpret_cast<const std::byte*>(&word);
    if constexpr (traits.reduces) {
      const bool is_first = C != Collective::allreduce || rank_ == 0;
      return reduce(
          std::array{Operand{is_first ? own : theirs, Form::element}, Operand{is_first ? theirs : own, Form::element}});
    }
    copy_own(output_block(rank_), own);
    copy_word(output_block(1 - rank_), theirs);
  }

  [[nodiscard]] int behind(int hops) const { return rank_behind(rank_, hops, ranks_); }
  [[nodiscard]] const std::byte* input_block(int rank) const { return call_.input + at(rank) * bytes_; }
  [[nodiscard]] std::byte* output_block(int rank) const { return call_.output + at(rank) * bytes_; }
  void copy(std::byte* to, const std::byte* from) const { copy_bytes(to, from, bytes_); }
  void copy_word(std::byte* to, const std::byte* from) const {
    constexpr std::size_t word = sizeof(std::uint64_t);
    bytes_ >= word ? copy_bytes(to, from, word) : copy_bytes(to, from, bytes_);
  }
  void copy_own(std::byte* to, const std::byte* from) const {
    if (!call_.in_place) copy(to, from);
  }

  template <class Visit>
  void for_each_peer(Visit visit) const {
    for (int hops = 1; hops < ranks_; ++hops) visit(behind(hops));
  }

  void post_whole(const std::byte* block) {
    std::byte* const cell = board_.draft(id_, bytes_);
    copier_.copy(cell, block, bytes_);
    board_.post(id_, {cell, bytes_});
  }

  const std::byte* whole_from(int peer) { return board_.read(peer, id_, bytes_); }

  // The input's blocks, without this rank's own.
  void post_blocks() {
    std::byte* const cell = board_.draft(id_, at(ranks_ - 1) * bytes_);
    copier_.copy(cell, input_block(0), at(rank_) * bytes_);
    copier_.copy(cell + at(rank_) * bytes_, input_block(rank_ + 1), at(ranks_ - 1 - rank_) * bytes_);
    board_.post(id_, {cell, at(ranks_ - 1) * bytes_});
  }

  const std::byte* block_from(int peer) {
    return board_.read(peer, id_, at(ranks_ - 1) * bytes_) + at(rank_ < peer ? rank_ : rank_ - 1) * bytes_;
  }

  template <class OperandAt>
  void combine(OperandAt operand_at) {
    std::array<Operand, Board::most_crowded_ranks> operands;
    for (int i = 0; i < ranks_; ++i) operands[at(i)] = {operand_at(i), Form::element};
    reduce({operands.data(), at(ranks_)});
  }

  void reduce(std::span<const Operand> operands) {
    const Result result{call_.output, Form::element, ranks_};
    if (custom_ != nullptr) return custom_->reduce(result, operands, bytes_ / custom_->sizes().element_size);
    const Reduction& reduction = KernelsOf().reduction(call_.signature.type, Op{call_.signature.op});
    reduction.kernel(result, operands, bytes_ >> std::countr_zero(reduction.element_size));
  }

  Board& board_;
  AdaptiveCopy& copier_;
  const Call& call_;
  const CallId& id_;
  const CustomReduction* custom_;
  std::size_t bytes_;
  int rank_;
  int ranks_;
  int root_;
};

}  // namespace mullion::detail
