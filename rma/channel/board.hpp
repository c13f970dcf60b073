#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

#include "lib/signature.hpp"
#include "lib/system/cpu.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

/// The short way for small calls of a team on one node: each rank pins up what it has to say, and the others read it
/// there. A rank has a ring of cells, one for each recent call. A cell's flag is the call's digest, so a reader matches
/// only the same call, and nothing is ever cleared or acknowledged.
class Board {
 public:
  /// Up to this many ranks may each read from all the others.
  static constexpr int most_ranks = 16;

  static constexpr std::size_t capacity = 4096;
  static constexpr std::size_t cells = 32;
  static constexpr std::size_t cell_bytes = flag_spacing + capacity;
  static constexpr std::size_t bytes = cells * cell_bytes + flag_spacing;
  static_assert(cells <= Status::calls_kept, "a rank that runs ahead must still remember the call that went wrong");

  /// One rank, as this process maps it.
  struct Member {
    std::byte* cells;
    const Status* status;
  };

  Board(int rank, std::vector<Member> members, Monitor& monitor)
      : members_(std::move(members)), monitor_(monitor), rank_(rank) {}

  /// Where this rank writes its `length` bytes for `call`, before post().
  std::byte* draft(const CallId& call, std::size_t length) {
    if (call.number >= all_entered_ + cells) [[unlikely]] {
      await_readers(call.number - cells);
    }
    return cell_of(rank_, call) + payload_offset(length);
  }

  void post(const CallId& call) {
    flag_of(cell_of(rank_, call)).store(call.digest, std::memory_order_release);  // pairs with the load in read()
  }

  /// Waits for the `length` bytes that `rank` posted for `call`. Where the reader cannot know the length, both say 0,
  /// and `likely` is its guess.
  const std::byte* read(int rank, const CallId& call, std::size_t length, std::size_t likely = 0) {
    std::byte* const cell = cell_of(rank, call);
    const std::size_t early_end = std::min(payload_offset(length) + length + likely, cache_line + most_prefetched);
    wait_until(monitor_, rank, [&] {
      if (flag_of(cell).load(std::memory_order_acquire) == call.digest) return true;
      for (std::size_t line = cache_line; line < early_end; line += cache_line) __builtin_prefetch(cell + line);
      return false;
    });
    return cell + payload_offset(length);
  }

  /// For a team of two: gives the peer `mine`, and returns what it gave. Both write to the same cache line, so it
  /// changes hands once a call, and not twice as a cell does. A rank is never two swaps ahead, so two places each
  /// suffice.
  std::uint64_t swap(const CallId& call, std::uint64_t mine) {
    struct Place {
      std::atomic<std::uint64_t> flag;
      std::uint64_t word;
    };
    auto* const places = reinterpret_cast<Place*>(members_.front().cells + cells * cell_bytes) + 2 * (++swaps_ % 2);
    const Place& theirs = places[1 - rank_];
    places[rank_].word = mine;
    places[rank_].flag.store(call.digest, std::memory_order_release);  // pairs with the peer's load below
    wait_until(monitor_, 1 - rank_, [&] { return theirs.flag.load(std::memory_order_acquire) == call.digest; });
    note_all_entered(call);
    return theirs.word;
  }

  /// This rank has read every peer's cell for `call`.
  void note_all_entered(const CallId& call) { all_entered_ = call.number; }

 private:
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

  [[nodiscard]] std::byte* cell_of(int rank, const CallId& call) const {
    return members_[static_cast<std::size_t>(rank)].cells + scattered_place(call.number, cells) * cell_bytes;
  }

  // A rank that has entered a later call is done with the cells of this one.
  [[gnu::noinline]] void await_readers(std::uint64_t number) {
    std::uint64_t slowest = number + cells;
    for (int rank = 0; const Member& member : members_) {
      wait_until(monitor_, rank++, [&] { return member.status->entered() > number; });
      slowest = std::min(slowest, member.status->entered());
    }
    all_entered_ = slowest;
  }

  std::vector<Member> members_;
  Monitor& monitor_;
  std::uint64_t all_entered_ = 0;
  std::uint64_t swaps_ = 0;
  int rank_;
};

}  // namespace mullion::detail
