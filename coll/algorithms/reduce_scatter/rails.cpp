#include <utility>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/rails.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// A node's ranks share out the combining of each node's blocks, and send the sums straight to their ranks: two steps,
// and a block leaves each node once. Best for large data on several nodes.
void rails(Schedule& s) {
  const Shape& shape = s.shape();
  const int here = shape.node_of(s.rank());
  const auto sums_for = [&](int node) {
    return combine_for_rails(s, blocks_on(s, node, [&](int rank) { return s.input_block(rank); }));
  };

  Block so_far = sums_for(here).front().second;
  const Block total = s.scratch(so_far);
  for (int hops = 1; hops < shape.nodes(); ++hops) {
    const int there = (here + hops) % shape.nodes();
    for (const auto& [rail, sum] : sums_for(there)) s.step().read(sum).to(shape.on_rail(there, rail));
    const int source = shape.on_rail(rank_behind(here, hops, shape.nodes()), shape.local_rank(s.rank()));
    s.step().read(std::exchange(so_far, total)).from(source).write(total);
  }
  s.step().read(so_far).write(s.output());
}

void rails_cost(const Estimate& e) {
  combine_for_rails_cost(e, e.rails().ranks());
  each_to_each_cost(e.rails());
}

}  // namespace mullion::detail::algorithms::reduce_scatter
