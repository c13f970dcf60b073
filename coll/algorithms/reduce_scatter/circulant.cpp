#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// Träff's circulant graph: ceil(log2 P) steps for any P, and P - 1 blocks sent in all. A rank holds partial results for
// the ranks ahead of it, and each step hands on the farther half. Best for small data on many ranks.
void circulant(Schedule& s) {
  Blocks held = blocks_from(s, s.rank(), s.size(), [&](int rank) { return s.input_block(rank); });
  Blocks sums;
  for (int i = 0; i < (s.size() + 1) / 2; ++i) sums.push_back(s.scratch(held[at(i)]));

  while (held.size() > 1) {
    const int kept = static_cast<int>(held.size() + 1) / 2;
    const int passed = static_cast<int>(held.size()) - kept;
    const Blocks target = kept == 1 ? Blocks{s.output()} : Blocks{sums.begin(), sums.begin() + passed};
    s.step().read({held.begin() + kept, held.end()}).to(s.ahead(kept));
    s.step().read({held.begin(), held.begin() + passed}).from(s.behind(kept)).write(target);
    if (kept > passed) s.step().read(held[at(passed)]).write(sums[at(passed)]);
    held.assign(sums.begin(), sums.begin() + kept);
  }
}

void circulant_cost(const Estimate& e) { gather_in_runs_cost(e, 2); }

}  // namespace mullion::detail::algorithms::reduce_scatter
