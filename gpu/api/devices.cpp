// Counting GPUs, and sharing them out.
#include <mullion/gpu.hpp>

#include <map>
#include <tuple>

#include "gpu/runtime/runtime.hpp"
#include "gpu/runtime/vendor.hpp"
#include "lib/system/topology.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/guard.hpp"

namespace mullion::detail {
namespace {

constexpr int most_candidates = 32;

// The GPUs that one rank sees. A launcher may show each rank others, or number them differently.
struct Candidates {
  struct Entry {
    std::size_t identity;
    int distance;
  };

  int count = 0;
  std::array<Entry, most_candidates> entries{};

  [[nodiscard]] std::span<const Entry> all() const { return std::span{entries}.first(at(count)); }
};

Candidates own_candidates() {
  current_device();
  Candidates candidates{std::min(gpu::device_count(), most_candidates)};
  std::vector<std::string> ids(at(candidates.count));
  for (int i = 0; i < candidates.count; ++i) ids[at(i)] = bus_id_of(Device{i}).data();
  const std::vector<int> distances = distances_to(ids, allowed_cpus());
  for (std::size_t i = 0; i < ids.size(); ++i) candidates.entries[i] = {std::hash<std::string>{}(ids[i]), distances[i]};
  return candidates;
}

// The node's ranks choose in turn: a GPU that lacks its share of them, then a near one, then a quiet one.
int choice_of(const TeamContext& context, const std::vector<Candidates>& by_rank) {
  const std::span<const int> ranks = context.shape.node_ranks(context.rank());
  std::map<std::size_t, std::size_t> users;
  for (const int rank : ranks) {
    for (const Candidates::Entry& entry : by_rank[at(rank)].all()) users[entry.identity] = 0;
  }
  const std::size_t share = (ranks.size() + users.size() - 1) / users.size();
  for (std::size_t turn = 0;; ++turn) {
    const std::span<const Candidates::Entry> seen = by_rank[at(ranks[turn])].all();
    const auto best = std::ranges::min_element(seen, {}, [&](const Candidates::Entry& entry) {
      return std::tuple{users[entry.identity] >= share, entry.distance, users[entry.identity]};
    });
    if (ranks[turn] == context.rank()) return static_cast<int>(best - seen.begin());
    ++users[best->identity];
  }
}

}  // namespace
}  // namespace mullion::detail

namespace mullion::gpu {

int device_count() { return detail::visible_devices(); }

int use_nearest_device(const Team& team) {
  detail::TeamContext& context = detail::TeamAccess::state_of(team).context;
  const int device = detail::guarded(team, [&] {
    context.monitor.enter({.action = detail::Action::gpu_choice});
    detail::Candidates own;
    detail::all_or_none(context, [&] { detail::naming_rank(context.rank(), [&] { own = detail::own_candidates(); }); });
    return detail::choice_of(context, detail::gather_all(context, own));
  });
  detail::check_gpu(hipSetDevice(device), "hipSetDevice");
  return device;
}

}  // namespace mullion::gpu
