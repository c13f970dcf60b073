#include "coll/schedule/levels.hpp"

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allreduce {

// All ranks exchange their sums within a cache, then between caches, and so on. Nothing comes down again, so the path
// is half that of a tree. But every rank's sum crosses each level. Best for very small data on a large node.
void levels(Schedule& s) {
  const std::vector<Round> rounds = rounds_by_levels(s.shape(), s.rank());
  if (rounds.empty()) s.step().read(s.input()).write(s.output());
  for (Block sum = s.input(); const Round& round : rounds) {
    s.step().read(sum).to(round.receivers);
    if (round.sources.empty()) continue;
    StepBuilder step = s.step();
    for (const int source : round.sources) source == s.rank() ? step.read(sum) : step.from(source);
    step.write(sum = &round == &rounds.back() ? s.output() : s.scratch(sum));
  }
}

void levels_cost(const Estimate& e) { rounds_by_levels_cost(e); }

}  // namespace mullion::detail::algorithms::allreduce
