#include <bit>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Each block goes down a binomial tree of its own, longest hop first: ceil(log2 P) steps, P - 1 blocks sent. Unlike in
// Bruck's algorithm, the most data goes the shortest way. Best where near ranks are cheaper to reach.
void sparbit(Schedule& s) {
  s.step().read(s.input()).write(s.output_block(s.rank()));
  for (int hop = static_cast<int>(std::bit_ceil(at(s.size())) / 2); hop > 0; hop /= 2) {
    Blocks leaving;
    Blocks arriving;
    for (int distance = hop; distance < s.size(); distance += 2 * hop) {
      leaving.push_back(s.output_block(s.behind(distance - hop)));
      arriving.push_back(s.output_block(s.behind(distance)));
    }
    s.step().read(leaving).to(s.ahead(hop));
    s.step().from(s.behind(hop)).write(arriving);
  }
}

void sparbit_cost(const Estimate& e) { gather_in_runs_cost(e, 2); }

}  // namespace mullion::detail::algorithms::allgather
