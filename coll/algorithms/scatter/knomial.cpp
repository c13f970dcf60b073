#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::scatter {

// Down a k-nomial tree, to each rank the blocks of its subtree: ceil(log_k P) steps. Best for small data on many ranks.
void knomial(Schedule& s) {
  const Tree tree = knomial_tree(s, s.radix());
  const auto size_below = [&](int rank) { return knomial_subtree_size(rank, s.size(), s.root(), s.radix()); };
  const Blocks subtree = blocks_from(s, s.rank(), size_below(s.rank()), [&](int rank) {
    if (s.is_root()) return s.input_block(rank);
    return rank == s.rank() ? s.output() : s.scratch(s.output());
  });

  tree.parent ? s.step().from(*tree.parent).write(subtree) : s.step().read(subtree.front()).write(s.output());
  auto end = subtree.end();
  for (std::size_t i = tree.children.size(); i-- > 0;) {  // the largest subtree first
    const auto begin = end - size_below(tree.children[i]);
    s.step().read({begin, end}).to(tree.children[i]);
    end = begin;
  }
}

void knomial_cost(const Estimate& e) { subtrees_cost(e, e.radix()); }

}  // namespace mullion::detail::algorithms::scatter
