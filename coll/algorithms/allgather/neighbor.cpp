#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Neighbour exchange, for an even P: ranks pair up, and then swap the latest pair of blocks with the left and the right
// neighbour by turns. P/2 steps. Best for large data where a network favours two-way traffic.
void neighbor(Schedule& s) {
  const int forward = s.rank() % 2 == 0 ? 1 : -1;  // towards its mate
  const auto around = [&](int hops) { return (s.rank() + hops + s.size()) % s.size(); };
  const auto pair_at = [&](int hops) {
    return blocks_from(s, around(hops) / 2 * 2, 2, [&](int rank) { return s.output_block(rank); });
  };

  s.step().read(s.input()).write(s.output_block(s.rank())).to(around(forward));
  s.step().from(around(forward)).write(s.output_block(around(forward)));
  Blocks latest = pair_at(0);
  for (int turn = 1; turn < s.size() / 2; ++turn) {
    const int direction = turn % 2 == 0 ? forward : -forward;
    s.step().read(latest).to(around(direction));
    latest = pair_at(direction * 2 * ((turn + 1) / 2));
    s.step().from(around(direction)).write(latest);
  }
}

void neighbor_cost(const Estimate& e) {
  e.add({.steps = e.ranks() / 2,
         .messages = e.ranks() / 2,
         .size = 2 * e.bytes(),
         .blocks = 2 * e.ranks(),
         .route = Route::next_rank});
}

}  // namespace mullion::detail::algorithms::allgather
