// A hash table of counts, spread over all ranks, which all fill at once with no lock and no help from a slot's owner.
// A key claims its slot by compare_exchange, and the counts go to each owner in one batch.
#include <mullion/mullion.hpp>

#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

using namespace mullion;

namespace {

class CountTable {
 public:
  /// Collective.
  CountTable(const Team& team, std::size_t slots_per_rank)
      : ranks_(static_cast<std::size_t>(team.size())), keys_(team, slots_per_rank), counts_(team, slots_per_rank) {}

  /// Counts each key once more. No key may be 0. It is complete after the team's quiet(). False if the table is full.
  [[nodiscard]] bool add(std::span<const std::uint64_t> keys) const {
    std::vector<std::vector<std::size_t>> slots_by_owner(ranks_);
    for (const std::uint64_t key : keys) {
      const auto claim = [&](const Remote<std::uint64_t>& part, std::size_t slot) {
        const auto [swapped, seen] = part.compare_exchange(slot, vacant, key);
        return swapped ? key : seen;
      };
      const std::optional<std::size_t> slot = probe(key, claim);
      if (!slot) return false;
      slots_by_owner[hash(key) % ranks_].push_back(*slot);
    }
    for (int rank = 0; const auto& slots : slots_by_owner) counts_.on(rank++).apply(slots, Op::sum, 1, detached);
    return true;
  }

  [[nodiscard]] int count(std::uint64_t key) const {
    const auto slot = probe(key, [](const Remote<std::uint64_t>& part, std::size_t at) { return part.load(at); });
    return slot ? counts_.on(owner(key)).load(*slot) : 0;
  }

 private:
  static constexpr std::uint64_t vacant = 0;

  static std::size_t hash(std::uint64_t key) { return key * 0x9e3779b97f4a7c15U >> 32U; }
  [[nodiscard]] int owner(std::uint64_t key) const { return static_cast<int>(hash(key) % ranks_); }

  // Tries the owner's slots in turn, until `look` finds the key or a vacancy in one.
  template <class Look>
  [[nodiscard]] std::optional<std::size_t> probe(std::uint64_t key, Look look) const {
    const Remote<std::uint64_t> part = keys_.on(owner(key));
    for (std::size_t tried = 0; tried < part.size(); ++tried) {
      const std::size_t slot = (hash(key) / ranks_ + tried) % part.size();
      const std::uint64_t found = look(part, slot);
      if (found == key) return slot;
      if (found == vacant) break;
    }
    return std::nullopt;
  }

  std::size_t ranks_;
  SharedRegion<std::uint64_t> keys_;
  SharedRegion<int> counts_;
};

// Every rank adds the square of each k, k % 4 times.
bool counts_right(const Team& team) {
  constexpr std::uint64_t last = 400;
  const CountTable table{team, last};
  std::vector<std::uint64_t> keys;
  for (std::uint64_t k = 1; k <= last; ++k) keys.insert(keys.end(), k % 4, k * k);
  bool right = table.add(keys);
  team.quiet();
  barrier(team);

  for (std::uint64_t k = 1; k <= last; ++k) right &= table.count(k * k) == static_cast<int>(k % 4) * team.size();
  return allreduce(team, right, Op::logical_and);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD};
  const bool right = counts_right(team);
  if (team.rank() == 0) std::printf("the counts are %s\n", right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
