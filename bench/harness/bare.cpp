#include "bench/harness/bare.hpp"

#include <array>
#include <atomic>
#include <cstring>
#if defined(__AVX__)
#include <immintrin.h>
#endif

namespace mullion::bench {

constexpr std::size_t floats_beside_a_flag = 14;
constexpr std::size_t floats_in_a_chunk = 8192;
constexpr std::size_t chunks_in_a_small_ring = 8;
constexpr std::size_t chunks_in_a_large_ring = 96;

class Flag {
 public:
  void raise(std::uint64_t value) { value_.store(value, std::memory_order_release); }  // pairs with await()

  std::uint64_t await(std::uint64_t least) const {  // NOLINT(modernize-use-nodiscard)
    std::uint64_t seen = 0;
    while ((seen = value_.load(std::memory_order_acquire)) < least) {  // pairs with raise()
    }
    return seen;
  }

 private:
  std::atomic<std::uint64_t> value_;
};

struct alignas(64) FlaggedLine {
  std::array<float, floats_beside_a_flag> floats;
  Flag flag;
};

struct Bare::Memory {
  static Memory* within(std::byte* bytes) {
    return reinterpret_cast<Memory*>(bytes + (0 - reinterpret_cast<std::uintptr_t>(bytes)) % alignof(Memory));
  }

  alignas(128) Flag tick;
  alignas(128) Flag posted;
  alignas(128) Flag consumed;
  std::array<std::array<FlaggedLine, most_flagged_bytes / sizeof FlaggedLine::floats + 1>, 4> lines;
  alignas(4096) std::array<std::array<float, floats_in_a_chunk>, chunks_in_a_large_ring> ring;
};

// One rank's part in a call. Any may be null.
struct Bare::Moves {
  Moves(Collective collective, int rank, int root, const float* input, float* output, std::size_t count) {
    const detail::CollectiveTraits& traits = detail::traits_of(collective);
    const auto block = [&](auto* buffer, detail::Extent extent, int owner) {
      return has_all(extent) ? buffer + static_cast<std::size_t>(owner) * count : buffer;
    };
    const bool to_root = collective == Collective::reduce || collective == Collective::gather;
    const bool sends = !traits.rooted || to_root != (rank == root);
    if (sends) sent = block(input, traits.input, 1 - rank);
    if (!sends || !traits.rooted) received = block(output, traits.output, 1 - rank);
    if (collective == Collective::broadcast || (traits.rooted && rank != root)) return;
    own = block(input, traits.input, rank);
    if (!traits.reduces) kept = block(output, traits.output, rank);
  }

  void keep(std::size_t start, std::size_t count) const {
    if (kept != nullptr) copy(kept + start, own + start, count);
  }

  void receive(const float* from, std::size_t start, std::size_t count) const {
    if (own == nullptr || kept != nullptr) return copy(received + start, from, count);
    add(received + start, own + start, from, count);
  }

  const float* sent = nullptr;
  const float* own = nullptr;  // copied to `kept`, or else added to what arrives
  float* kept = nullptr;
  float* received = nullptr;
};

Bare::Bare(const Team& team)
    : region_(team, sizeof(Memory) + alignof(Memory)),
      rank_(team.rank()),
      mine_(Memory::within(region_.local().data())),
      theirs_(Memory::within(region_.on(1 - rank_).direct())) {}

void Bare::copy(float* __restrict to, const float* __restrict from, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = from[i];
}

void Bare::add(float* __restrict to, const float* __restrict left, const float* __restrict right, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = left[i] + right[i];
}

void Bare::barrier() {
  mine_->tick.raise(++ticks_);
  theirs_->tick.await(ticks_);
}

void Bare::round_trip() {
  if (rank_ == 0) return barrier();
  theirs_->tick.await(++ticks_);
  mine_->tick.raise(ticks_);
}

void Bare::run(Way way, Staging staging, const Cell& cell, const Cell::Arguments& call) {
  if (call.collective == Collective::barrier) return barrier();
  const auto count = static_cast<std::size_t>(call.count);
  const Moves moves{call.collective, rank_, call.root, call.input.data(), call.output.data(), count};
  if (way == Way::flagged) return run_flagged(moves, count);
  way == Way::staged ? run_staged(staging, moves, count) : run_on_regions(way, moves, cell, call);
}

void Bare::run_flagged(const Moves& moves, std::size_t count) {
  const std::uint64_t call = ++flagged_calls_;
  const auto for_each_line = [&](Memory& memory, auto visit) {
    FlaggedLine* line = memory.lines[call % memory.lines.size()].data();
    std::size_t start = 0;
    for (; start + floats_beside_a_flag <= count; start += floats_beside_a_flag)
      visit(*line++, start, floats_beside_a_flag);
    if (start < count) visit(*line, start, count - start);
  };
  if (moves.sent != nullptr) {
    for_each_line(*theirs_, [&](FlaggedLine& line, std::size_t start, std::size_t length) {
      copy(line.floats.data(), moves.sent + start, length);
      line.flag.raise(call);
    });
  }
  moves.keep(0, count);
  if (moves.received == nullptr) return;
  for_each_line(*mine_, [&](const FlaggedLine& line, std::size_t start, std::size_t length) {
    line.flag.await(call);
    moves.receive(line.floats.data(), start, length);
  });
}

// Into a chunk, which is aligned.
static void fill_chunk(Bare::Staging::Stores stores, float* to, const float* from, std::size_t count) {
  if (stores == Bare::Staging::Stores::vectors) return Bare::copy(to, from, count);
  std::size_t done = 0;
#if defined(__AVX__)
  if (stores == Bare::Staging::Stores::streaming) {
    for (; done + 8 <= count; done += 8) _mm256_stream_ps(to + done, _mm256_loadu_ps(from + done));
    _mm_sfence();
  }
#endif
  std::memcpy(to + done, from + done, (count - done) * sizeof(float));
}

// Each rank sends one chunk ahead of the one that it receives.
void Bare::run_staged(Staging staging, const Moves& moves, std::size_t count) {
  const std::size_t chunks_in_the_ring = staging.outgrows_cache ? chunks_in_a_large_ring : chunks_in_a_small_ring;
  const auto length_at = [&](std::size_t start) { return std::min(floats_in_a_chunk, count - start); };
  for (std::size_t start = 0; start < count + floats_in_a_chunk; start += floats_in_a_chunk) {
    if (start < count && moves.sent != nullptr) {
      if (chunks_sent_ >= known_consumed_ + chunks_in_the_ring)
        known_consumed_ = theirs_->consumed.await(chunks_sent_ + 1 - chunks_in_the_ring);
      fill_chunk(staging.stores, mine_->ring[chunks_sent_ % chunks_in_the_ring].data(), moves.sent + start,
                 length_at(start));
      mine_->posted.raise(++chunks_sent_);
    }
    if (start < count) moves.keep(start, length_at(start));
    if (start == 0 || moves.received == nullptr) continue;
    const std::size_t earlier = start - floats_in_a_chunk;
    theirs_->posted.await(chunks_received_ + 1);
    moves.receive(theirs_->ring[chunks_received_ % chunks_in_the_ring].data(), earlier, length_at(earlier));
    mine_->consumed.raise(++chunks_received_);
  }
}

void Bare::run_on_regions(Way way, const Moves& moves, const Cell& cell, const Cell::Arguments& call) {
  const auto count = static_cast<std::size_t>(call.count);
  float* const __restrict output = cell.regions().back().on(1 - rank_).direct();
  const float* const __restrict input =
      call.collective == Collective::broadcast ? output : cell.regions().front().on(1 - rank_).direct();
  barrier();
  if (call.collective == Collective::allreduce) {  // Each adds a half, for both.
    const std::size_t end = rank_ == 0 ? count / 2 : count;
    for (std::size_t i = rank_ == 0 ? 0 : count / 2; i < end; ++i)
      output[i] = moves.received[i] = moves.own[i] + input[i];
  } else {
    const Moves peer{call.collective, 1 - rank_, call.root, input, output, count};
    moves.keep(0, count);
    if (way == Way::pulled && moves.received != nullptr) moves.receive(peer.sent, 0, count);
    if (way == Way::pushed && moves.sent != nullptr) copy(peer.received, moves.sent, count);
  }
  barrier();
}

}  // namespace mullion::bench
