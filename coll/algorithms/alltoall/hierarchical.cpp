#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::alltoall {

namespace {

// The rank of a node that deals with the two nodes so many hops away.
int agent_on(const Schedule& s, int node, int hops) { return s.shape().on_rail(node, hops); }

// Returns, on the agent, all that this node has for the one `hops` ahead, by sender.
Blocks collect(Schedule& s, int hops) {
  const int here = s.shape().node_of(s.rank());
  const Blocks own = blocks_on(s, (here + hops) % s.shape().nodes(), [&](int rank) { return s.input_block(rank); });
  if (const int agent = agent_on(s, here, hops); agent != s.rank()) {
    s.step().read(own).to(agent);
    return {};
  }
  Blocks bundle;
  for (const int sender : s.shape().ranks_on(here)) {
    const Blocks blocks = sender == s.rank() ? own : s.scratch(own);
    if (sender != s.rank()) s.step().from(sender).write(blocks);
    bundle.insert(bundle.end(), blocks.begin(), blocks.end());
  }
  return bundle;
}

// Has the agent receive the bundle of the node `hops` behind, and hand it out.
void hand_out(Schedule& s, int hops) {
  const int here = s.shape().node_of(s.rank());
  const int there = rank_behind(here, hops, s.shape().nodes());
  const Blocks own = blocks_on(s, there, [&](int rank) { return s.output_block(rank); });
  if (const int agent = agent_on(s, here, hops); agent != s.rank()) {
    s.step().from(agent).write(own);
    return;
  }
  const std::span<const int> receivers = s.shape().ranks_on(here);
  const Blocks bundle = s.scratch(Blocks(own.size() * receivers.size(), own.front()));
  s.step().from(agent_on(s, there, hops)).write(bundle);
  for (std::size_t i = 0; i < receivers.size(); ++i) {
    Blocks column;
    for (std::size_t row = 0; row < own.size(); ++row) column.push_back(bundle[row * receivers.size() + i]);
    StepBuilder step = s.step().read(column);
    receivers[i] == s.rank() ? step.write(own) : step.to(receivers[i]);
  }
}

}  // namespace

// For each other node, one rank collects all blocks and sends them as one message to a rank there, which hands them
// out: three steps, and one message between any two nodes. Best for small data on several large nodes.
void hierarchical(Schedule& s) {
  const int nodes = s.shape().nodes();
  const int here = s.shape().node_of(s.rank());
  std::vector<Blocks> bundles(at(nodes));
  swap_in_pairs(s, [&](int peer, const Block& /*block*/) { return s.shape().node_of(peer) == here; });
  for (int hops = 1; hops < nodes; ++hops) bundles[at(hops)] = collect(s, hops);
  for (int hops = 1; hops < nodes; ++hops) {
    if (!bundles[at(hops)].empty()) s.step().read(bundles[at(hops)]).to(agent_on(s, (here + hops) % nodes, hops));
  }
  for (int hops = 1; hops < nodes; ++hops) hand_out(s, hops);
}

void hierarchical_cost(const Estimate& e) {
  const Estimate node = e.node();
  const double others = e.rails().ranks() - 1;
  const double share = std::max(others / node.ranks(), 1.0);  // of them, for one agent
  const double bundle = node.ranks() * node.ranks();
  each_to_each_cost(node);
  if (others == 0) return;
  node.add({.steps = 2,
            .messages = 2 * share * node.ranks(),
            .size = node.ranks() * e.bytes(),
            .total = 2 * others * bundle * e.bytes(),
            .blocks = 2 * share * bundle});
  e.rails().add({.messages = share,
                 .size = bundle * e.bytes(),
                 .total = others * e.ranks() * e.bytes(),
                 .blocks = 2 * share * bundle,
                 .route = Route::different_to_several});
}

}  // namespace mullion::detail::algorithms::alltoall
