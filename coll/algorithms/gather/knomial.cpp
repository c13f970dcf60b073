#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::gather {

// Up a k-nomial tree, each rank with the blocks of its subtree: ceil(log_k P) steps. Best for small data on many ranks.
void knomial(Schedule& s) {
  const Tree tree = knomial_tree(s, s.radix());
  const auto place = [&](int rank) { return s.is_root() ? s.output_block(rank) : s.scratch(s.input()); };
  Blocks subtree{s.input()};
  for (const int child : tree.children) {
    const Blocks blocks = blocks_from(s, child, knomial_subtree_size(child, s.size(), s.root(), s.radix()), place);
    s.step().from(child).write(blocks);
    subtree.insert(subtree.end(), blocks.begin(), blocks.end());
  }
  tree.parent ? s.step().read(subtree).to(*tree.parent) : s.step().read(s.input()).write(place(s.rank()));
}

void knomial_cost(const Estimate& e) { subtrees_cost(e, e.radix()); }

}  // namespace mullion::detail::algorithms::gather
