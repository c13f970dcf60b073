#include "coll/algorithms/rails.hpp"
#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::allgather {

// A rank sends its block to one rank of each other node, which shares it with its own: two steps, and a block enters
// each node once. Best for large data on several nodes.
void rails(Schedule& s) {
  const Shape& shape = s.shape();
  const int here = shape.node_of(s.rank());
  const Schedule node = s.node();
  const Deputies deputies{s};
  std::vector<Tree> trees(at(node.size()));
  for (int top = 0; top < node.size(); ++top) trees[at(top)] = deputies.tree_from(top);
  const auto share = [&](StepBuilder step, int top) {
    const Tree& tree = trees[at(top)];
    if (tree.parent) step.from(shape.ranks_on(here)[at(*tree.parent)]);
    for (const int child : tree.children) step.to(shape.ranks_on(here)[at(child)]);
    return step;
  };

  StepBuilder own = share(s.step().read(s.input()).write(s.output_block(s.rank())), node.rank());
  for (const bool comes_straight : {true, false}) {  // A deputy sends its own block first.
    for (int top = 0; top < node.size(); ++top) {
      if (top != node.rank() && (trees[at(top)].parent == top) == comes_straight)
        share(s.step().write(s.output_block(shape.ranks_on(here)[at(top)])), top);
    }
  }
  for (int hops = 1; hops < shape.nodes(); ++hops) {
    own.to(shape.on_rail((here + hops) % shape.nodes(), shape.local_rank(s.rank())));
    for (const int rank : shape.ranks_on(rank_behind(here, hops, shape.nodes()))) {
      const int receiver = shape.local_rank(rank) % node.size();
      StepBuilder step = share(s.step().write(s.output_block(rank)), receiver);
      if (receiver == node.rank()) step.from(rank);
    }
  }
}

void rails_cost(const Estimate& e) {
  all_blocks_cost(e.rails());
  share_rails_cost(e, e.rails().ranks());
}

}  // namespace mullion::detail::algorithms::allgather
