#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"

namespace mullion::detail::algorithms::barrier {

// Recursive multiplying: ceil(log_k P) steps of k - 1 signals, and two more for extra ranks. Best where many small
// messages cost little more than one.
void knomial(Schedule& s) {
  const KnomialPattern pattern = pattern_of(s);
  if (const std::optional<int> proxy = pattern.proxy()) {
    s.step().to(*proxy);
    s.step().from(*proxy);
    return;
  }
  const std::optional<int> extra = pattern.extra();
  if (extra) s.step().from(*extra);
  for (const KnomialPattern::Level level : pattern.levels()) {
    std::vector<int> peers;
    for (int hops = 1; hops < level.width; ++hops) {
      peers.push_back(pattern.rank_of(pattern.at_place(level, pattern.place(level) + hops)));
    }
    s.step().to(peers);
    s.step().from(peers);
  }
  if (extra) s.step().to(*extra);
}

void knomial_cost(const Estimate& e) { recursive_exchange_cost(e); }

}  // namespace mullion::detail::algorithms::barrier
