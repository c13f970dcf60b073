#include "coll/algorithms/patterns.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace mullion::detail {

void reduce_up(Schedule& s, const Tree& tree, const Blocks& in, const Blocks& out) {
  StepBuilder step = s.step().read(in).from(tree.children);
  tree.parent ? step.to(*tree.parent) : step.write(out);
}

void up_tree_cost(const Estimate& e, int radix) {
  e.add({.steps = e.depth(radix), .messages = e.fan(radix), .size = e.bytes(), .total = (e.ranks() - 1) * e.bytes()});
}

void broadcast_down(Schedule& s, const Tree& tree, const Blocks& in, const Blocks& out) {
  const std::vector<int> largest_first{tree.children.rbegin(), tree.children.rend()};
  StepBuilder step = s.step().write(out).to(largest_first);
  tree.parent ? step.from(*tree.parent) : step.read(in);
}

void down_tree_cost(const Estimate& e, int radix) {
  e.add({.steps = e.depth(radix),
         .messages = e.fan(radix),
         .size = e.bytes(),
         .total = (e.ranks() - 1) * e.bytes(),
         .route = Route::same_to_several});
}

void double_tree_cost(const Estimate& e) {
  Phase phase{.steps = e.depth(2), .messages = 2, .size = e.bytes() / 2};
  if (e.size() == 2) phase.total = e.bytes();  // nobody passes anything on
  e.add(phase);
}

void subtrees_cost(const Estimate& e, int radix) {
  const double fan = e.fan(radix);
  const double depth = e.depth(radix);
  e.add({.steps = depth,
         .messages = fan,
         .size = (e.ranks() - 1) * e.bytes() / fan,
         .total = depth * e.ranks() * e.bytes(),
         .blocks = e.ranks()});
}

void scan_by_doubling(Schedule& s, int first, Block in) {
  const Block sum = s.scratch(in);
  for (int hops = 1; hops < s.size() - first; hops *= 2) {
    if (s.rank() + hops < s.size()) s.step().read(in).to(s.rank() + hops);
    if (s.rank() - hops >= first) s.step().from(s.rank() - hops).read(std::exchange(in, sum)).write(sum);
  }
  s.step().read(in).write(s.output());
}

StepBuilder scatter_and_combine(Schedule& s, const Blocks& blocks) {
  // A step waits for all its sources, and may need a slot itself: so it takes fewer than there are slots.
  constexpr int batch = fewest_slots - 1;
  Block so_far = blocks[at(s.rank())];
  const Block sum = s.scratch(so_far);
  for (int first = 1;; first += batch) {
    const int end = std::min(first + batch, s.size());
    for (int hops = first; hops < end; ++hops) s.step().read(blocks[at(s.ahead(hops))]).to(s.ahead(hops)).lend();
    StepBuilder combine = s.step().read(std::exchange(so_far, sum));
    for (int hops = first; hops < end; ++hops) combine.from(s.behind(hops));
    if (end == s.size()) return combine;
    combine.write(sum);
  }
}

StepBuilder scatter_and_combine(Schedule& s) {
  return scatter_and_combine(s, blocks_from(s, 0, s.size(), [&](int rank) { return s.input_block(rank); }));
}

void each_to_each_cost(const Estimate& e) {
  e.add({.messages = e.ranks() - 1, .size = e.bytes(), .route = Route::different_to_several});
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

void around_ring_cost(const Estimate& e) {
  e.add({.steps = e.ranks() - 1, .messages = e.ranks() - 1, .size = e.bytes(), .route = Route::next_rank});
}

void receive_all_blocks(Schedule& s, Access access) {
  for (int hops = 1; hops < s.size(); ++hops)
    s.step().from(s.behind(hops)).write(s.output_block(s.behind(hops))).by_put(access);
}

void all_blocks_cost(const Estimate& e) {
  e.add({.messages = e.ranks() - 1, .size = e.bytes(), .route = Route::same_to_several});
}

void one_sided_cost(const Estimate& e) {
  each_to_each_cost(e);
  e.add({.steps = 7, .messages = 4 * (e.ranks() - 1)});
}

void gather_in_runs(Schedule& s, int radix, const std::function<Blocks(int rank)>& blocks_of) {
  const auto blocks_of_run = [&](int first, int count) {
    Blocks blocks;
    for (int i = 0; i < count; ++i) std::ranges::copy(blocks_of((first + i) % s.size()), std::back_inserter(blocks));
    return blocks;
  };
  for (int held = 1, end = 1; held < s.size(); held = end) {
    end = static_cast<int>(std::min<std::int64_t>(std::int64_t{held} * radix, s.size()));
    for (int hops = held; hops < end; hops += held)
      s.step().read(blocks_of_run(s.rank(), std::min(held, end - hops))).to(s.behind(hops));
    for (int hops = held; hops < end; hops += held)
      s.step().from(s.ahead(hops)).write(blocks_of_run(s.ahead(hops), std::min(held, end - hops)));
  }
}

void gather_in_runs_cost(const Estimate& e, int radix, double blocks_a_rank) {
  for (std::int64_t run = 1; run < e.size(); run *= radix) {
    const auto held = static_cast<double>(run);
    const double gained = std::min(held * radix, e.ranks()) - held;
    const double messages = std::ceil(gained / held);
    e.add({.messages = messages,
           .size = gained / messages * blocks_a_rank * e.bytes(),
           .blocks = 2 * gained * blocks_a_rank});
  }
}

void relay_by_bits(Schedule& s, Blocks held, const Blocks& spare, const Blocks& ends) {
  for (int hop = 1; hop < s.size(); hop *= 2) {
    Blocks leaving;
    Blocks arriving;
    for (int distance = hop; distance < s.size(); ++distance) {
      if ((distance & hop) == 0) continue;
      arriving.push_back((distance < 2 * hop ? ends : spare)[at(distance)]);
      leaving.push_back(std::exchange(held[at(distance)], arriving.back()));
    }
    s.step().read(leaving).to(s.ahead(hop));
    s.step().from(s.behind(hop)).write(arriving);
  }
}

void relay_by_bits_cost(const Estimate& e) {
  const double hops = e.depth(2);
  e.add({.steps = hops, .messages = hops, .size = e.ranks() / 2 * e.bytes(), .blocks = hops * e.ranks()});
}

void swap_in_pairs(Schedule& s, const std::function<bool(int peer, const Block& block)>& wanted) {
  for (int sum = 0; sum < s.size(); ++sum) {
    const int partner = rank_behind(sum, s.rank(), s.size());
    if (partner == s.rank()) continue;
    if (const Block in = s.input_block(partner); wanted(partner, in)) s.step().read(in).to(partner).by_put();
    if (const Block out = s.output_block(partner); wanted(partner, out)) s.step().from(partner).write(out).by_put();
  }
  s.step().read(s.input_block(s.rank())).write(s.output_block(s.rank()));
}

void receive_from_neighbors(Schedule& s) {
  const Neighbors& neighbors = s.neighbors();
  for (const auto [destination, source] : neighbors.loops())
    s.step().read(s.sent_block(destination)).write(s.received_block(source));
  for (std::size_t n = 0; n < neighbors.sources().size(); ++n) {
    const std::size_t place = neighbors.arrival(n);
    const int source = neighbors.sources()[place];
    if (neighbors.is_peer(source)) s.step().from(source).write(s.received_block(place)).even_if_empty();
  }
}

void neighbors_cost(const Estimate& e, Route route) { e.add({.messages = 2, .size = e.bytes(), .route = route}); }

}  // namespace mullion::detail
