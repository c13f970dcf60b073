// All ranks must come to the same figures, so there is only arithmetic here, and no call to the maths library.
#include "coll/model/estimate.hpp"

#include <algorithm>

#include "lib/system/cpu.hpp"

namespace mullion::detail {
namespace {

constexpr double node_slice = 64 << 10;
constexpr double network_slice = 256 << 10;

// Beyond the line of its flag.
double lines_in_message(double bytes) {
  constexpr double beside_flag = 40;
  const std::uint64_t lines = (static_cast<std::uint64_t>(bytes) + cache_line - 1) / cache_line;
  return bytes <= beside_flag ? 0 : static_cast<double>(lines);
}

int groups_of(int size, int whole) { return (whole + size - 1) / size; }

}  // namespace

double Estimate::Totals::nanoseconds() const {
  const double busiest = std::max({core, memory, adapter});
  return path + busiest + (core + memory + adapter - busiest) / 10;
}

Estimate::Totals Estimate::of(Formula formula, const Shape& shape, double bytes, int radix, const Machine& machine) {
  Totals totals{.path = machine.per_call};
  Estimate team{totals, machine, shape};
  team.bytes_ = bytes;
  team.radix_ = radix;
  team = team.view(shape.size(), shape.nodes() > 1 ? machine.network : team.within_node(), shape.largest_node());
  formula(team);
  return totals;
}

double Estimate::depth(int radix) const {
  int levels = 0;
  for (int left = size_; left > 1; left = groups_of(radix, left)) ++levels;
  return levels;
}

double Estimate::fan(int radix) const {
  int children = 0;
  for (int left = size_; left > 1; left = groups_of(radix, left)) children += std::min(left, radix) - 1;
  return children;
}

void Estimate::add(const Phase& phase) const {
  if (size_ == 1) return;
  const bool leaves_node = link_ == &machine_->network;
  // Around a ring of blocked ranks, one hop in so many leaves the node.
  const bool is_ring = leaves_node && phase.route == Route::next_rank && shape_->is_blocked();
  const double far_share = !leaves_node ? 0 : is_ring ? 1 / on_a_node_ : 1;
  const Machine::LinkCost& near = leaves_node ? within_node() : *link_;
  const double slice = std::min(phase.size, shape_->nodes() > 1 ? network_slice : node_slice);
  const auto hop = [&](const Machine::LinkCost& link) { return link.latency + slice * link.per_byte; };
  totals_->path += phase.steps * (far_share * hop(machine_->network) + (1 - far_share) * hop(near));

  // A core copies what it sends and what it receives, and waits if it runs out of slots.
  const bool all_are_busy = phase.total < 0;
  const double copies = (phase.route == Route::same_to_several && !leaves_node ? 1 : phase.messages) +
                        (all_are_busy ? phase.messages : 0);
  if (phase.route == Route::different_to_several)
    totals_->core += (phase.messages - 1) / link_->window * link_->latency;
  const double unpacking = phase.blocks > 0 ? phase.messages * phase.size * machine_->cache.per_byte : 0;
  totals_->core += phase.messages * link_->per_message + copies * phase.size * link_->per_byte;
  totals_->core += phase.blocks * machine_->per_block + unpacking;
  totals_->messages += phase.messages;
  totals_->bytes += phase.messages * phase.size;
  totals_->blocks += phase.blocks;
  if (!leaves_node) count_lines(phase);

  const double node_bytes = on_a_node_ * (all_are_busy ? phase.messages * phase.size : phase.total / size_);
  const double node_messages = all_are_busy ? on_a_node_ * phase.messages : on_a_node_;
  totals_->memory += node_bytes * machine_->memory_per_byte;
  totals_->adapter +=
      far_share * (node_bytes * machine_->adapter_per_byte + node_messages * machine_->adapter_per_message);
}

// A line is in its writer's cache, which serves one reader after another.
void Estimate::count_lines(const Phase& phase) const {
  const double data = lines_in_message(phase.size);
  const bool only_hands_out = phase.total >= 0 && phase.route != Route::anywhere;
  const double lines = phase.messages + data * (only_hands_out ? 1 : phase.messages);
  const double readers = phase.route == Route::same_to_several && data > 0 ? std::min(phase.messages, ranks() - 1) : 1;
  totals_->flags += phase.messages;
  if (phase.total < 0) totals_->common_flags += phase.messages;
  totals_->lines += lines;
  totals_->readers = std::max(totals_->readers, readers);
  totals_->core += (readers - 1) * data * link_->per_reader;

  // What a domain's ranks read from other domains comes through one link.
  const double on_one_link = on_a_node_ / groups_of(shape_->largest_domain(), shape_->largest_node());
  if (link_ == &machine_->node && phase.total < 0) totals_->memory += on_one_link * lines * link_->per_reader;
}

Estimate Estimate::of_blocks(double bytes) const {
  Estimate other = *this;
  other.bytes_ = bytes;
  return other;
}

Estimate Estimate::domain() const { return view(shape_->largest_domain(), machine_->cache, shape_->largest_node()); }

Estimate Estimate::across_domains() const {
  const int domains = groups_of(shape_->largest_domain(), shape_->largest_outer());
  return view(domains, machine_->node, groups_of(shape_->largest_domain(), shape_->largest_node()));
}

Estimate Estimate::across_outers() const {
  const int outers = groups_of(shape_->largest_outer(), shape_->largest_node());
  return view(outers, machine_->node, outers);
}

Estimate Estimate::socket() const {
  const int ranks = groups_of(shape_->most_sockets(), shape_->largest_node());
  return view(ranks, ranks <= shape_->largest_domain() ? machine_->cache : machine_->node, shape_->largest_node());
}

Estimate Estimate::across_sockets() const {
  return view(shape_->most_sockets(), machine_->node, shape_->largest_node());
}

Estimate Estimate::node() const { return view(shape_->largest_node(), within_node(), shape_->largest_node()); }

Estimate Estimate::across_nodes() const { return view(shape_->nodes(), machine_->network, 1); }

Estimate Estimate::rails() const { return across_nodes().for_all_ranks(); }

Estimate Estimate::view(int size, const Machine::LinkCost& link, double on_a_node) const {
  Estimate other = *this;
  other.size_ = size;
  other.link_ = &link;
  other.on_a_node_ = on_a_node;
  return other;
}

const Machine::LinkCost& Estimate::within_node() const {
  return shape_->largest_domain() == shape_->largest_node() ? machine_->cache : machine_->node;
}

}  // namespace mullion::detail
