#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "lib/shape.hpp"
#include "lib/signature.hpp"
#include "lib/system/cpu.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

/// The short way for small calls among the ranks of a node: each rank pins up what it has to say, and the others read
/// it there. A rank has a ring of cells, one for each recent call. A cell's flag is the call's digest, so a reader
/// matches only the same call, and nothing is ever cleared or acknowledged.
class Board {
 public:
  /// Up to this many ranks may each read from all the others. More may, if they take turns on cores.
  static constexpr int most_ranks = 16;
  static constexpr int most_crowded_ranks = 64;

  /// What a post may hold. Up to some size a plan costs more than the data, and two ranks have the memory to go that
  /// far.
  static constexpr std::size_t capacity = 4096;
  static constexpr std::size_t capacity_for(int ranks) { return ranks == 2 ? 8 * capacity : capacity; }

  static constexpr std::size_t cells = 32;
  static constexpr std::size_t cell_bytes = flag_spacing + capacity;
  static_assert(cells <= Status::calls_kept, "a rank that runs ahead must still remember the call that went wrong");

  /// The calls of a larger team, or of one on several nodes, go by steps, in which a rank posts several times. Each
  /// post has a ring of its own, after the first. Short posts have rings of short cells, so that they touch few pages.
  static constexpr std::size_t short_capacity = 256;
  static constexpr std::size_t short_cell_bytes = flag_spacing + short_capacity;
  static constexpr std::size_t offer_capacity = 1280;
  static constexpr std::size_t offer_cell_bytes = flag_spacing + offer_capacity;
  struct Rings {
    static Rings of(const Shape& shape) {
      const auto sockets = at(shape.most_sockets());
      const bool has_offers = shape.largest_node() > 1 && shape.largest_node() <= most_ranks;
      if (shape.nodes() > 1) return {0, 0, shape.largest_node() > 1 ? sockets + 1 : 0, 1, has_offers};
      if (shape.size() > most_ranks) return {cell_bytes, sockets + 1, sockets + 8};
      return {flag_spacing + capacity_for(shape.size()), 0, 0, shape.size() > 2 ? sockets : 1, has_offers};
    }
    [[nodiscard]] std::size_t for_length(std::size_t length) const {
      return length > short_capacity ? long_ones : short_ones;
    }
    [[nodiscard]] constexpr std::size_t first_ring_bytes() const { return cells * first_cell_bytes; }
    [[nodiscard]] constexpr std::size_t start() const { return copies * first_ring_bytes() + flag_spacing; }
    [[nodiscard]] constexpr std::size_t start_of_offers() const {
      return start() + cells * (long_ones * cell_bytes + short_ones * short_cell_bytes);
    }
    [[nodiscard]] constexpr std::size_t bytes() const {
      return start_of_offers() + (has_offers ? cells * offer_cell_bytes : 0);
    }

    std::size_t first_cell_bytes = cell_bytes;  ///< 0 across nodes, where the first ring has no use
    std::size_t long_ones = 0;
    std::size_t short_ones = 0;
    std::size_t copies = 1;   ///< of the first ring: one for each socket's readers, so that two never poll one line
    bool has_offers = false;  ///< whether a last ring serves the ranks that offer each other their GPUs' buffers
  };

  /// A post's flag and its bytes.
  struct Cell {
    [[nodiscard]] bool has(const CallId& call) const {
      return flag_of(start).load(std::memory_order_acquire) == call.digest;  // pairs with the store in post()
    }
    void post(const CallId& call) const {
      flag_of(start).store(call.digest, std::memory_order_release);  // pairs with has()
    }
    [[nodiscard]] std::byte* payload(std::size_t length) const { return start + payload_offset(length); }

    std::byte* start;
  };

  /// One rank, as this process maps it. Null for those of other nodes.
  struct Member {
    std::byte* cells = nullptr;
    const Status* status = nullptr;
  };

  /// This rank reads the copy of the first rings that has the number `socket`.
  Board(int rank, std::vector<Member> members, Rings rings, Monitor& monitor, std::size_t socket = 0)
      : members_(std::move(members)),
        rings_(rings),
        monitor_(monitor),
        own_copy_(socket % rings.copies * rings.first_ring_bytes()),
        rank_(rank) {
    if (members_.size() != 2 || rings_.first_cell_bytes == 0) return;
    auto* const places = reinterpret_cast<Place*>(members_.front().cells + rings_.first_ring_bytes());
    swap_ = {places + rank, places + 1 - rank};
    other_swap_ = {swap_.mine + 2, swap_.theirs + 2};
  }

  [[nodiscard]] const Rings& rings() const { return rings_; }

  /// Where `rank` makes that post of a call that goes by steps. Its caller sees to it that the cell is free.
  [[nodiscard]] Cell cell_for(int rank, const CallId& call, std::size_t post, std::size_t length) const {
    const std::size_t place = post * cells + scattered_place(call.number, cells);
    return {members_[at(rank)].cells + rings_.start() +
            (length > short_capacity ? place * cell_bytes
                                     : rings_.long_ones * cells * cell_bytes + place * short_cell_bytes)};
  }

  /// That rank has finished all calls before this one.
  [[nodiscard]] std::uint64_t reached_by(int rank) const { return members_[at(rank)].status->reached(); }

  /// A rank that may still read the cell which `call` is to use, if there is one.
  std::optional<int> late_reader(const CallId& call) {
    return call.number < all_reached_ + cells ? std::nullopt : find_late_reader(call);
  }

  /// Returns once there is none.
  [[gnu::noinline]] void await_readers(const CallId& call) {
    Wait wait{monitor_};
    while (const std::optional<int> rank = late_reader(call)) wait.pause(*rank);
  }

  /// Where `rank` makes its offer for `call`, once it has no late reader.
  [[nodiscard]] Cell offer_cell_for(int rank, const CallId& call) const {
    return {members_[at(rank)].cells + rings_.start_of_offers() + call.number % cells * offer_cell_bytes};
  }

  /// Where this rank writes its `length` bytes for `call`, before post(). Waits for late readers.
  std::byte* draft(const CallId& call, std::size_t length) {
    if (call.number >= all_reached_ + cells) [[unlikely]] {
      await_readers(call);
    }
    return cell_for(rank_, call).payload(length);
  }

  /// Shows what this rank has written in its draft.
  void post(const CallId& call, std::span<std::byte> written) {
    cell_for(rank_, call).post(call);
    if (rings_.copies > 1) [[unlikely]] {
      post_copies(call, written);
    }
  }

  /// Whether `rank` has posted for `call`. Where the reader cannot know the length, both say 0, and `likely` is its
  /// guess.
  [[nodiscard]] bool has_posted(int rank, const CallId& call, std::size_t length, std::size_t likely = 0) const {
    std::byte* const cell = cell_to_read(rank, call);
    if (Cell{cell}.has(call)) return true;
    const std::size_t early_end = std::min(payload_offset(length) + length + likely, cache_line + most_prefetched);
    for (std::size_t line = cache_line; line < early_end; line += cache_line) __builtin_prefetch(cell + line);
    return false;
  }

  /// Waits until it has, and returns its bytes.
  const std::byte* read(int rank, const CallId& call, std::size_t length, std::size_t likely = 0) {
    const std::byte* const payload = cell_to_read(rank, call) + payload_offset(length);
    wait_until(monitor_, rank, [&] { return has_posted(rank, call, length, likely); });
    return payload;
  }

  /// For a team of two: gives the peer a word. Both write to the same cache line, so it changes hands once a call, and
  /// not twice as a cell does. A rank is never two swaps ahead, so two places each suffice.
  void offer(const CallId& call, std::uint64_t word) {
    std::swap(swap_, other_swap_);
    Place& mine = *swap_.mine;
    mine.word = word;
    mine.flag.store(call.digest, std::memory_order_release);  // pairs with has_offered()
  }

  [[nodiscard]] bool has_offered(const CallId& call) const {
    return swap_.theirs->flag.load(std::memory_order_acquire) == call.digest;  // pairs with offer()
  }

  /// Waits for the word that the peer gives in return.
  std::uint64_t take(const CallId& call) {
    wait_until(monitor_, 1 - rank_, [&] { return has_offered(call); });
    note_all_reached(call);
    return swap_.theirs->word;
  }

  /// After a call that failed alone, in which the peer may have made no offer. Both go on from the last swap that
  /// worked.
  void withdraw_offer(const CallId& call) {
    if (swap_.mine != nullptr && swap_.mine->flag.load(std::memory_order_relaxed) == call.digest)
      std::swap(swap_, other_swap_);
  }

  /// This rank has read every peer's cell for `call`.
  void note_all_reached(const CallId& call) { all_reached_ = call.number; }

 private:
  struct Place {
    std::atomic<std::uint64_t> flag;
    std::uint64_t word;
  };
  struct Swap {
    Place* mine = nullptr;
    const Place* theirs = nullptr;
  };

  // While a reader waits it keeps asking for this much, which then arrives together with the flag.
  static constexpr std::size_t most_prefetched = 512;

  // What fits travels in the flag's own cache line.
  static constexpr std::size_t payload_offset(std::size_t length) {
    constexpr std::size_t beside_flag = sizeof(std::uint64_t);
    return length <= cache_line - beside_flag ? beside_flag : cache_line;
  }

  static std::atomic<std::uint64_t>& flag_of(std::byte* cell) {
    return *reinterpret_cast<std::atomic<std::uint64_t>*>(cell);
  }

  // The first copy of that rank's cell for a call that has one step.
  [[nodiscard]] Cell cell_for(int rank, const CallId& call) const {
    return {members_[at(rank)].cells + scattered_place(call.number, cells) * rings_.first_cell_bytes};
  }

  [[nodiscard]] std::byte* cell_to_read(int rank, const CallId& call) const {
    return cell_for(rank, call).start + own_copy_;
  }

  [[gnu::noinline]] void post_copies(const CallId& call, std::span<std::byte> written) {
    for (std::size_t copy = 1; copy < rings_.copies; ++copy) {
      const std::size_t offset = copy * rings_.first_ring_bytes();
      std::ranges::copy(written, written.data() + offset);
      Cell{cell_for(rank_, call).start + offset}.post(call);
    }
  }

  // A rank that has reached a later call is done with the cells of an earlier one.
  [[gnu::noinline]] std::optional<int> find_late_reader(const CallId& call) {
    std::uint64_t slowest = call.number;
    for (int rank = 0; rank < std::ssize(members_); ++rank) {
      if (members_[at(rank)].status != nullptr) slowest = std::min(slowest, reached_by(rank));
      if (slowest + cells <= call.number) return rank;
    }
    all_reached_ = slowest;
    return std::nullopt;
  }

  std::vector<Member> members_;
  Rings rings_;
  Monitor& monitor_;
  std::size_t own_copy_;  // its offset
  std::uint64_t all_reached_ = 0;
  Swap swap_;  // the last
  Swap other_swap_;
  int rank_;
};

}  // namespace mullion::detail
