#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allgather {

// A rank sends its block to one rank of each other node, which shares it with its own: two steps, and a block enters
// each node once. Best for large data on several nodes.
void rails(Schedule& s) {
  const Shape& shape = s.shape();
  const int here = shape.node_of(s.rank());
  std::vector<int> neighbours{shape.ranks_on(here).begin(), shape.ranks_on(here).end()};
  std::erase(neighbours, s.rank());

  StepBuilder own = s.step().read(s.input()).write(s.output_block(s.rank())).to(neighbours);
  for (const int rank : neighbours) s.step().from(rank).write(s.output_block(rank));
  for (int hops = 1; hops < shape.nodes(); ++hops) {
    own.to(shape.on_rail((here + hops) % shape.nodes(), shape.local_rank(s.rank())));
    for (const int rank : shape.ranks_on(rank_behind(here, hops, shape.nodes()))) {
      const int receiver = shape.on_rail(here, shape.local_rank(rank));
      StepBuilder step = s.step().write(s.output_block(rank));
      receiver == s.rank() ? step.from(rank).to(neighbours) : step.from(receiver);
    }
  }
}

void rails_cost(const Estimate& e) {
  all_blocks_cost(e.rails());
  e.node().add({.messages = e.ranks() - e.rails().ranks(), .size = e.bytes(), .route = Route::same_to_several});
}

}  // namespace mullion::detail::algorithms::allgather
