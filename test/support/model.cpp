#include "test/support/model.hpp"

#include <algorithm>

namespace mullion::test {
namespace {

constexpr std::size_t guard_words = 3;
constexpr Word guard = 0xdeadbeef;

// What each collective does, stated here again so that the library's own table is put to the test.
class Definition {
 public:
  Definition(const Case& call, int ranks) : call_(call), ranks_(ranks) {}

  [[nodiscard]] bool is_any_of(std::initializer_list<Collective> some) const {
    return std::ranges::count(some, call_.collective) > 0;
  }
  [[nodiscard]] bool is_uneven() const { return call_.collective >= allgatherv; }
  [[nodiscard]] bool sums() const {
    return is_any_of({reduce, allreduce, reduce_scatter, reduce_scatterv, scan, exscan});
  }

  /// Whether the input has a block for each receiver, and the output one for each sender.
  [[nodiscard]] bool deals() const {
    return is_any_of({reduce_scatter, reduce_scatterv, alltoall, alltoallv, scatter, scatterv});
  }
  [[nodiscard]] bool collects() const {
    return is_any_of({allgather, allgatherv, alltoall, alltoallv, gather, gatherv});
  }

  [[nodiscard]] bool has_input(int rank) const {
    return !is_any_of({barrier, fanin, fanout}) && (rank == call_.root || !is_any_of({broadcast, scatter, scatterv}));
  }
  [[nodiscard]] bool has_output(int rank) const {
    return !is_any_of({barrier, fanin, fanout}) && (rank == call_.root || !is_any_of({reduce, gather, gatherv}));
  }
  [[nodiscard]] bool reaches(int from, int to) const {
    return has_input(from) && has_output(to) && (!is_any_of({scan, exscan}) || from < to + (call_.collective == scan));
  }

  /// In an alltoallv, rank 1 sends and receives nothing.
  [[nodiscard]] std::size_t words(int from, int to) const {
    if (!is_uneven()) return call_.count;
    if (call_.collective == alltoallv && (from == 1 || to == 1)) return 0;
    const int mix = call_.collective != alltoallv ? (deals() ? to : from) : from + to + (call_.in_place ? 0 : from);
    return call_.count * static_cast<std::size_t>((7 - mix % 4) % 4) / 3;
  }

  /// Uneven blocks lie in reverse, with a word between.
  [[nodiscard]] Layout blocks(int rank, bool of_input) const {
    std::vector<std::size_t> counts(static_cast<std::size_t>(ranks_));
    std::vector<std::size_t> offsets(counts.size());
    for (int peer = ranks_, end = 0; peer-- > 0;) {
      const auto i = static_cast<std::size_t>(peer);
      counts[i] = of_input ? words(rank, peer) : words(peer, rank);
      offsets[i] = is_uneven() ? static_cast<std::size_t>(end) : i * call_.count;
      end += static_cast<int>(counts[i]) + 1;
    }
    return {counts, offsets};
  }

 private:
  using enum Collective;

  Case call_;
  int ranks_;
};

// All ranks make their models in the same order, so no call can pass on an earlier one's data.
Word next_salt() {
  static thread_local Word salt = 0;
  return salt += 7919;
}

}  // namespace

Model::Model(const Case& call, int rank, int ranks, std::span<Word> memory)
    : call_(call), rank_(rank), salt_(next_salt()) {
  const Definition is{call, ranks};
  const auto own = static_cast<std::size_t>(rank);
  const Layout dealt = is.deals() && is.has_input(rank) ? is.blocks(rank, true) : Layout{};
  const Layout collected = is.collects() && is.has_output(rank) ? is.blocks(rank, false) : Layout{};
  if (is.is_uneven()) input_layout_ = dealt;
  if (is.is_uneven()) output_layout_ = collected;
  const std::size_t inputs = !is.has_input(rank) ? 0 : is.deals() ? dealt.reach() : is.words(rank, rank);
  const std::size_t outputs = !is.has_output(rank) ? 0 : is.collects() ? collected.reach() : is.words(rank, rank);

  const bool has_own = call.in_place && is.words(rank, rank) > 0;
  const bool starts_in_output = has_own && collected.size() > 0 && dealt.size() == 0;
  const bool stays_in_input =
      has_own && dealt.size() > 0 && !is.collects() && call.collective != Collective::reduce_scatter;
  const std::size_t input_start = guard_words + (starts_in_output ? collected.offsets()[own] : 0);
  const std::size_t output_start =
      call.in_place ? guard_words + (stays_in_input ? dealt.offsets()[own] : 0) : 2 * guard_words + inputs;

  const std::size_t words = std::max(input_start + inputs, output_start + outputs) + guard_words;
  if (memory.empty()) own_memory_.resize(words);
  memory_ = memory.empty() ? own_memory_ : memory.first(words);
  std::ranges::fill(memory_, guard);
  for (std::size_t i = 0; i < inputs; ++i) memory_[input_start + i] = given(rank, i);
  afterwards_.assign(memory_.begin(), memory_.end());
  for (int from = 0; from < ranks; ++from) {
    if (!is.reaches(from, rank)) continue;
    const std::size_t source = is.deals() ? is.blocks(from, true).offsets()[own] : 0;
    const std::size_t target = output_start + (is.collects() ? collected.offsets()[static_cast<std::size_t>(from)] : 0);
    const bool adds = is.sums() && from > 0;
    for (std::size_t i = 0, end = is.words(from, rank); i < end; ++i) {
      afterwards_[target + i] = (adds ? afterwards_[target + i] : 0) + given(from, source + i);
    }
  }
  if (stays_in_input && is.sums()) std::copy_n(&afterwards_[output_start], outputs, &afterwards_[guard_words]);

  input_ =
      call.in_place ? memory_.subspan(guard_words, std::max(inputs, outputs)) : memory_.subspan(input_start, inputs);
  output_ = call.in_place ? input_ : memory_.subspan(output_start, outputs);
}

std::size_t Model::words_needed(std::size_t count, int ranks) {
  return 2 * (count + 1) * static_cast<std::size_t>(ranks) + 3 * guard_words;
}

Word Model::given(int rank, std::size_t index) const {
  const auto r = static_cast<Word>(rank) + 1;
  return r * r * r * 2654435761U + static_cast<Word>(index) * 40503U + salt_;
}

testing::AssertionResult Model::is_right() const {
  const auto [found, wanted] = std::ranges::mismatch(memory_, afterwards_);
  if (found == memory_.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(call_.collective) << " of " << call_.count << " with root "
                                     << call_.root << (call_.in_place ? ", in place" : "") << ": word "
                                     << found - memory_.begin() << " on rank " << rank_ << " is " << *found << ", not "
                                     << *wanted;
}

}  // namespace mullion::test
