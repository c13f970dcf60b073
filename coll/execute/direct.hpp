#pragma once

#include <array>
#include <bit>

#include "coll/call.hpp"
#include "rma/channel/channels.hpp"

namespace mullion::detail {

/// One call of a one-step algorithm, written out over the board, for calls so small that a plan would cost as much as
/// the data. Reductions combine in the same order as those algorithms, and so give the same bits. Each collective posts
/// first and reads last, with its local copy in between.
class DirectCall {
 public:
  DirectCall(Channels& channels, int rank, int ranks, const Call& call, const CallId& id)
      : board_(*channels.board()),
        publisher_(channels.publisher()),
        call_(call),
        id_(id),
        bytes_(call.signature.bytes),
        rank_(rank),
        ranks_(ranks),
        root_(call.signature.root) {}

  template <Collective C>
  void run() {
    if (C != Collective::barrier && bytes_ == 0) return;
    if (!traits_of(C).rooted && ranks_ == 2 && bytes_ <= sizeof(std::uint64_t)) return swap_with_peer<C>();
    if constexpr (C == Collective::barrier) barrier();
    if constexpr (C == Collective::broadcast) broadcast();
    if constexpr (C == Collective::reduce) reduce();
    if constexpr (C == Collective::allreduce) allreduce();
    if constexpr (C == Collective::reduce_scatter) reduce_scatter();
    if constexpr (C == Collective::allgather) allgather();
    if constexpr (C == Collective::alltoall) alltoall();
    if constexpr (C == Collective::gather) gather();
    if constexpr (C == Collective::scatter) scatter();
  }

 private:
  template <Collective C>
  void swap_with_peer() {
    constexpr CollectiveTraits traits = traits_of(C);
    const int peer = 1 - rank_;
    const std::byte* const own = traits.input == Extent::all || (call_.in_place && C == Collective::allgather)
                                     ? input_block(rank_)
                                     : call_.input;
    std::uint64_t word = 0;
    copy(reinterpret_cast<std::byte*>(&word), traits.input == Extent::all ? input_block(peer) : own);
    word = board_.swap(id_, word);
    const auto* const theirs = reinterpret_cast<const std::byte*>(&word);
    if constexpr (traits.reduces) {
      combine([&](int i) { return i == (C == Collective::allreduce ? rank_ : 0) ? own : theirs; });
    } else {
      if (!call_.in_place) copy(output_block(rank_), own);
      copy(output_block(peer), theirs);
    }
  }

  void barrier() {
    board_.draft(id_, 0);
    board_.post(id_);
    for_each_peer([&](int peer) { board_.read(peer, id_, 0); });
    board_.note_all_entered(id_);
  }

  void broadcast() {
    if (rank_ != root_) return copy(call_.output, whole_from(root_));
    post_whole(call_.input);
    if (!call_.in_place) copy(call_.output, call_.input);
  }

  void reduce() {
    if (rank_ != root_) return post_whole(call_.input);
    combine([&](int i) { return i == rank_ ? call_.input : whole_from(i); });
  }

  void allreduce() {
    post_whole(call_.input);
    combine([&](int i) { return i == rank_ ? call_.input : whole_from(i); });
  }

  void reduce_scatter() {
    post_blocks();
    combine([&](int hops) { return hops == 0 ? input_block(rank_) : block_from(behind(hops)); });
  }

  void allgather() {
    post_whole(call_.in_place ? input_block(rank_) : call_.input);
    collect();
  }

  void alltoall() {
    post_blocks();
    if (!call_.in_place) copy(output_block(rank_), input_block(rank_));
    for_each_peer([&](int peer) { copy(output_block(peer), block_from(peer)); });
    board_.note_all_entered(id_);
  }

  void gather() { rank_ == root_ ? collect() : post_whole(call_.input); }

  void scatter() {
    if (rank_ != root_) return copy(call_.output, block_from(root_));
    post_blocks();
    if (!call_.in_place) copy(call_.output, input_block(rank_));
  }

  [[nodiscard]] int behind(int hops) const { return rank_ - hops + (hops > rank_ ? ranks_ : 0); }
  [[nodiscard]] const std::byte* input_block(int rank) const { return call_.input + at(rank) * bytes_; }
  [[nodiscard]] std::byte* output_block(int rank) const { return call_.output + at(rank) * bytes_; }
  void copy(std::byte* to, const std::byte* from) const { copy_bytes(to, from, bytes_); }

  template <class Visit>
  void for_each_peer(Visit visit) const {
    for (int hops = 1; hops < ranks_; ++hops) visit(behind(hops));
  }

  void post_whole(const std::byte* block) {
    publisher_.copy(board_.draft(id_, bytes_), block, bytes_);
    board_.post(id_);
  }

  const std::byte* whole_from(int peer) { return board_.read(peer, id_, bytes_); }

  // The input's blocks, without this rank's own.
  void post_blocks() {
    std::byte* const cell = board_.draft(id_, at(ranks_ - 1) * bytes_);
    publisher_.copy(cell, input_block(0), at(rank_) * bytes_);
    publisher_.copy(cell + at(rank_) * bytes_, input_block(rank_ + 1), at(ranks_ - 1 - rank_) * bytes_);
    board_.post(id_);
  }

  const std::byte* block_from(int peer) {
    return board_.read(peer, id_, at(ranks_ - 1) * bytes_) + at(rank_ < peer ? rank_ : rank_ - 1) * bytes_;
  }

  void collect() {
    if (!call_.in_place) copy(output_block(rank_), call_.input);
    for_each_peer([&](int peer) { copy(output_block(peer), whole_from(peer)); });
    board_.note_all_entered(id_);
  }

  template <class OperandAt>
  void combine(OperandAt operand_at) {
    const Reduction& reduction = kernels().reduction(call_.signature.type, Op{call_.signature.op});
    const std::size_t count = bytes_ >> std::countr_zero(reduction.element_size);
    std::array<Operand, Board::most_ranks> operands;
    for (int i = 0; i < ranks_; ++i) operands[at(i)] = {operand_at(i), Form::element};
    reduction.kernel({call_.output, Form::element, ranks_}, {operands.data(), at(ranks_)}, count);
    board_.note_all_entered(id_);
  }

  Board& board_;
  Publisher& publisher_;
  const Call& call_;
  const CallId& id_;
  std::size_t bytes_;
  int rank_;
  int ranks_;
  int root_;
};

}  // namespace mullion::detail
