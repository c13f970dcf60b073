#include "test/support/model.hpp"

#include <algorithm>

namespace mullion::test {
namespace {

constexpr std::size_t guard_words = 3;
constexpr Word guard = 0xdeadbeef;

struct Lengths {
  std::size_t input;
  std::size_t output;
};

// Stated here again, so that the library's own table is put to the test.
Lengths lengths_of(const Case& call, bool is_root, std::size_t ranks) {
  const std::size_t one = call.count;
  const std::size_t all = call.count * ranks;
  switch (call.collective) {
    case Collective::barrier: return {0, 0};
    case Collective::broadcast: return {is_root ? one : 0, one};
    case Collective::reduce: return {one, is_root ? one : 0};
    case Collective::allreduce: return {one, one};
    case Collective::reduce_scatter: return {all, one};
    case Collective::allgather: return {one, all};
    case Collective::alltoall: return {all, all};
    case Collective::gather: return {one, is_root ? all : 0};
    case Collective::scatter: return {is_root ? all : 0, one};
  }
  return {0, 0};
}

// All ranks make their models in the same order, so no call can pass on an earlier one's data.
Word next_salt() {
  static thread_local Word salt = 0;
  return salt += 7919;
}

}  // namespace

Model::Model(const Case& call, int rank, int ranks, std::span<Word> memory)
    : call_(call), rank_(rank), ranks_(ranks), salt_(next_salt()) {
  const bool is_root = rank == call.root;
  const auto [inputs, outputs] = lengths_of(call, is_root, static_cast<std::size_t>(ranks));
  const std::size_t own_block = static_cast<std::size_t>(rank) * call.count;
  const bool gathers = call.collective == Collective::allgather || (call.collective == Collective::gather && is_root);
  const bool scatters = call.collective == Collective::scatter && is_root;
  const std::size_t input_start = guard_words + (call.in_place && gathers ? own_block : 0);
  const std::size_t output_start = call.in_place ? guard_words + (scatters ? own_block : 0) : 2 * guard_words + inputs;

  const std::size_t words = std::max(input_start + inputs, output_start + outputs) + guard_words;
  if (memory.empty()) own_memory_.resize(words);
  memory_ = memory.empty() ? own_memory_ : memory.first(words);
  std::ranges::fill(memory_, guard);
  for (std::size_t i = 0; i < inputs; ++i) memory_[input_start + i] = given(rank, i);
  afterwards_.assign(memory_.begin(), memory_.end());
  for (std::size_t i = 0; i < outputs; ++i) afterwards_[output_start + i] = expected(i);

  input_ =
      call.in_place ? memory_.subspan(guard_words, std::max(inputs, outputs)) : memory_.subspan(input_start, inputs);
  output_ = call.in_place ? input_ : memory_.subspan(output_start, outputs);
}

std::size_t Model::words_needed(std::size_t count, int ranks) {
  return 2 * count * static_cast<std::size_t>(ranks) + 3 * guard_words;
}

Word Model::given(int rank, std::size_t index) const {
  const auto r = static_cast<Word>(rank) + 1;
  return r * r * r * 2654435761U + static_cast<Word>(index) * 40503U + salt_;
}

Word Model::expected(std::size_t index) const {
  const std::size_t own = static_cast<std::size_t>(rank_) * call_.count;
  const auto sum = [&](std::size_t i) {
    Word total = 0;
    for (int rank = 0; rank < ranks_; ++rank) total += given(rank, i);
    return total;
  };
  switch (call_.collective) {
    case Collective::broadcast: return given(call_.root, index);
    case Collective::scatter: return given(call_.root, own + index);
    case Collective::reduce:
    case Collective::allreduce: return sum(index);
    case Collective::reduce_scatter: return sum(own + index);
    case Collective::alltoall: return given(static_cast<int>(index / call_.count), own + index % call_.count);
    default: return given(static_cast<int>(index / call_.count), index % call_.count);
  }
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
