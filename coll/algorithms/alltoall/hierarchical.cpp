#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::alltoall {

namespace {

// Into how many bundles the blocks from one node to another are cut, so that each rank has one to deal with. Where
// ranks take turns on cores, sharing the work gains nothing.
int parts_for(const Shape& shape) {
  return shape.is_crowded() || shape.nodes() == 1 ? 1 : std::max(shape.largest_node() / (shape.nodes() - 1), 1);
}

// All that a node has for some ranks of the node so many hops ahead.
struct Bundle {
  /// The rank of a node that deals with it.
  [[nodiscard]] int agent_on(const Shape& shape, int node) const {
    return shape.on_rail(node, hops * parts_for(shape) + part);
  }

  [[nodiscard]] std::vector<int> receivers_on(const Shape& shape, int node) const {
    std::vector<int> ranks;
    for (std::size_t i = at(part); i < shape.ranks_on(node).size(); i += at(parts_for(shape)))
      ranks.push_back(shape.ranks_on(node)[i]);
    return ranks;
  }

  int hops;
  int part;
  Blocks blocks{};  // on the agent that sends it, by sender
};

void collect(Schedule& s, Bundle& bundle) {
  const Shape& shape = s.shape();
  const int here = shape.node_of(s.rank());
  Blocks own;
  for (const int rank : bundle.receivers_on(shape, (here + bundle.hops) % shape.nodes()))
    own.push_back(s.input_block(rank));
  if (own.empty()) return;
  if (const int agent = bundle.agent_on(shape, here); agent != s.rank()) {
    s.step().read(own).to(agent);
    return;
  }
  for (const int sender : shape.ranks_on(here)) {
    const Blocks blocks = sender == s.rank() ? own : s.scratch(own);
    if (sender != s.rank()) s.step().from(sender).write(blocks);
    bundle.blocks.insert(bundle.blocks.end(), blocks.begin(), blocks.end());
  }
}

// Has the agent receive such a bundle from the node behind, and hand it out.
void hand_out(Schedule& s, const Bundle& bundle) {
  const Shape& shape = s.shape();
  const int here = shape.node_of(s.rank());
  const int there = rank_behind(here, bundle.hops, shape.nodes());
  const std::vector<int> receivers = bundle.receivers_on(shape, here);
  const int agent = bundle.agent_on(shape, here);
  const bool is_receiver = std::ranges::binary_search(receivers, s.rank());
  if (receivers.empty() || (agent != s.rank() && !is_receiver)) return;
  const Blocks own = blocks_on(s, there, [&](int rank) { return s.output_block(rank); });
  if (agent != s.rank()) {
    s.step().from(agent).write(own);
    return;
  }
  const Blocks all = s.scratch(Blocks(own.size() * receivers.size(), own.front()));
  s.step().from(bundle.agent_on(shape, there)).write(all);
  for (std::size_t i = 0; i < receivers.size(); ++i) {
    Blocks column;
    for (std::size_t row = 0; row < own.size(); ++row) column.push_back(all[row * receivers.size() + i]);
    StepBuilder step = s.step().read(column);
    receivers[i] == s.rank() ? step.write(own) : step.to(receivers[i]);
  }
}

}  // namespace

// For each other node, a few ranks collect all blocks and send them to as many ranks there, which hand them out: three
// steps, and at most one message a rank between any two nodes. Best for small data on several large nodes.
void hierarchical(Schedule& s) {
  const Shape& shape = s.shape();
  const int here = shape.node_of(s.rank());
  std::vector<Bundle> bundles;
  for (int hops = 1; hops < shape.nodes(); ++hops) {
    for (int part = 0; part < parts_for(shape); ++part) bundles.push_back({hops, part});
  }
  swap_in_pairs(s, [&](int peer, const Block& /*block*/) { return shape.node_of(peer) == here; });
  for (Bundle& bundle : bundles) collect(s, bundle);
  for (const Bundle& bundle : bundles) {
    if (!bundle.blocks.empty())
      s.step().read(bundle.blocks).to(bundle.agent_on(shape, (here + bundle.hops) % shape.nodes()));
  }
  for (const Bundle& bundle : bundles) hand_out(s, bundle);
}

void hierarchical_cost(const Estimate& e) {
  const Estimate node = e.node();
  const double others = e.rails().ranks() - 1;
  const int parts = parts_for(e.shape());
  const int receivers = (node.size() + parts - 1) / parts;            // of a bundle
  const double share = std::max(others * parts / node.ranks(), 1.0);  // bundles for one agent
  const double bundle = node.ranks() * receivers;
  const double node_bytes = others * node.ranks() * node.ranks() * e.bytes();
  each_to_each_cost(node);
  if (others == 0) return;
  node.add(
      {.messages = share * node.ranks(), .size = receivers * e.bytes(), .total = node_bytes, .blocks = share * bundle});
  e.rails().add({.messages = share,
                 .size = bundle * e.bytes(),
                 .total = others * e.ranks() * e.bytes(),
                 .blocks = 2 * share * bundle,
                 .route = Route::different_to_several});
  if (receivers > 1)
    node.add({.messages = share * receivers,
              .size = node.ranks() * e.bytes(),
              .total = node_bytes,
              .blocks = share * bundle});
}

}  // namespace mullion::detail::algorithms::alltoall
