#include "coll/algorithms/patterns.hpp"

#include <algorithm>
#include <utility>

namespace mullion::detail {

void reduce_up(Schedule& s, const Tree& tree, Block in, Block out) {
  StepBuilder step = s.step().read(in).from(tree.children);
  tree.parent ? step.to(*tree.parent) : step.write(out);
}

void broadcast_down(Schedule& s, const Tree& tree, Block in, Block out) {
  const std::vector<int> largest_first{tree.children.rbegin(), tree.children.rend()};
  StepBuilder step = s.step().write(out).to(largest_first);
  tree.parent ? step.from(*tree.parent) : step.read(in);
}

Block reduce_on_node(Schedule& s, Block in) {
  Schedule node = s.node();
  if (node.size() == 1) return in;
  const Block sum = s.scratch(in);
  reduce_up(node, knomial_tree(node, node_radix), in, sum);
  return sum;
}

void broadcast_on_node(Schedule& s, Block block) {
  Schedule node = s.node();
  broadcast_down(node, knomial_tree(node, node_radix), block, block);
}

void scan_by_doubling(Schedule& s, int first, Block in) {
  const Block sum = s.scratch(in);
  for (int hops = 1; hops < s.size() - first; hops *= 2) {
    if (s.rank() + hops < s.size()) s.step().read(in).to(s.rank() + hops);
    if (s.rank() - hops >= first) s.step().from(s.rank() - hops).read(std::exchange(in, sum)).write(sum);
  }
  s.step().read(in).write(s.output());
}

StepBuilder scatter_and_combine(Schedule& s) {
  // A step waits for all its sources, and may need a slot itself: so it takes fewer than there are slots.
  constexpr int batch = fewest_slots - 1;
  Block so_far = s.input_block(s.rank());
  const Block sum = s.scratch(so_far);
  for (int first = 1;; first += batch) {
    const int end = std::min(first + batch, s.size());
    for (int hops = first; hops < end; ++hops) s.step().read(s.input_block(s.ahead(hops))).to(s.ahead(hops)).lend();
    StepBuilder combine = s.step().read(std::exchange(so_far, sum));
    for (int hops = first; hops < end; ++hops) combine.from(s.behind(hops));
    if (end == s.size()) return combine;
    combine.write(sum);
  }
}

StepBuilder combine_around_ring(Schedule& s) {
  const int left = s.behind(1);
  const int right = s.ahead(1);
  const auto in = [&](int hops) { return s.input_block(s.behind(hops)); };

  s.step().read(in(1)).to(right).lend();
  for (int hops = 2; hops < s.size(); ++hops) s.step().from(left).read(in(hops)).to(right);
  return s.step().from(left).read(in(0));
}

void pass_around_ring(Schedule& s) {
  for (int hops = 1; hops < s.size(); ++hops) {
    StepBuilder step = s.step().from(s.behind(1)).write(s.output_block(s.behind(hops)));
    if (hops + 1 < s.size()) step.to(s.ahead(1));
  }
}

void receive_all_blocks(Schedule& s) {
  for (int hops = 1; hops < s.size(); ++hops)
    s.step().from(s.behind(hops)).write(s.output_block(s.behind(hops))).by_put();
}

}  // namespace mullion::detail
