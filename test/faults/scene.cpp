#include "test/faults/scene.hpp"

#include "rma/team/team_state.hpp"

namespace mullion::test {

std::vector<Site> agree_on_sites(Victims victims) {
  const std::vector<Site> own = sites_passed();
  const int last = world().size() - 1;
  std::size_t count = own.size();
  broadcast(world(), count, last);
  std::vector<Site> sites = own;
  sites.resize(count);
  broadcast(world(), sites, last);
  if (victims == Victims::all) {
    std::erase_if(sites,
                  [&](Site site) { return !allreduce(world(), std::ranges::count(own, site) > 0, Op::logical_and); });
  }
  return sites;
}

Holdings holdings_at_rest() {
  // The process's list of pending work gets its memory on first use.
  std::array<int, 2> words{};
  Request pending = receive(world(), std::span{words}.first(1), world().rank(), nonblocking);
  send(world(), std::span{words}.last(1), world().rank());
  pending.wait();

  meet();
  detail::registry().reclaim(detail::TeamAccess::state_of(world()).context);
  return Holdings::now();
}

}  // namespace mullion::test
