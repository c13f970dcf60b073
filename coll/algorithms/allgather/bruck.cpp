#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Each step doubles the blocks that a rank has: ceil(log2 P) steps, P - 1 blocks sent. Best for small data on many
// ranks.
void bruck(Schedule& s) {
  s.step().read(s.input()).write(s.output_block(s.rank()));
  gather_in_runs(s, 2, [&](int rank) { return Blocks{s.output_block(rank)}; });
}

void bruck_cost(const Estimate& e) { gather_in_runs_cost(e, 2); }

}  // namespace mullion::detail::algorithms::allgather
