#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// Every block is padded or cut to a frame, and the frames go by Bruck's algorithm, in ceil(log2 P) steps. Blocks too
// large for one go pairwise meanwhile. Best where most of many blocks are small.
void hybrid(Schedule& s) {
  Blocks frames{Block{}};
  for (int hops = 1; hops < s.size(); ++hops) frames.push_back(s.frame(s.input_block(s.ahead(hops))));
  const Blocks arrived = s.scratch(frames);
  relay_by_bits(s, frames, frames, arrived);

  // In place, each pair's blocks have one size, so the two lanes never touch the same block.
  Schedule beside = s.on_lane(Lane::second);
  swap_in_pairs(beside, [](int /*peer*/, const Block& block) { return !Framing::fits(block); });
  for (int hops = 1; hops < s.size(); ++hops)
    s.unframe(arrived[at(hops)], s.behind(hops), s.output_block(s.behind(hops)));
}

void hybrid_cost(const Estimate& e) {
  relay_by_bits_cost(e.of_blocks(Framing::bytes));
  if (e.bytes() > Framing::payload) each_to_each_cost(e);
}

}  // namespace mullion::detail::algorithms::alltoall
