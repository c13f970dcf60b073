#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"

namespace mullion::detail::algorithms::barrier {

// Recursive multiplying: ceil(log_k P) steps of k - 1 signals, and two more for guests. Best where many small messages
// cost little more than one.
void knomial(Schedule& s) {
  const Exchange exchange = exchange_of(s);
  if (const std::optional<int> host = exchange.host()) {
    s.step().to(*host);
    s.step().from(*host);
    return;
  }
  const std::optional<int> guest = exchange.guest();
  if (guest) s.step().from(*guest);
  for (const Exchange::Level level : exchange.levels()) {
    std::vector<int> peers;
    for (int hops = 1; hops < level.width; ++hops) {
      peers.push_back(exchange.rank_of(exchange.at_place(level, exchange.place(level) + hops)));
    }
    s.step().to(peers);
    s.step().from(peers);
  }
  if (guest) s.step().to(*guest);
}

void knomial_cost(const Estimate& e) { recursive_exchange_cost(e); }

}  // namespace mullion::detail::algorithms::barrier
