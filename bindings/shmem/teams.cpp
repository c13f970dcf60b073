#include "bindings/shmem/teams.hpp"

#include <mullion/collectives.hpp>

#include <algorithm>

#include "bindings/shmem/runtime.hpp"
#include "lib/hash.hpp"

namespace mullion::detail::shmem {
namespace {

struct Triplet {
  [[nodiscard]] std::int64_t last() const { return start + stride * (size - 1); }
  [[nodiscard]] bool fits(std::int64_t pes) const {
    return size > 0 && (stride != 0 || size == 1) && std::min(start, last()) >= 0 && std::max(start, last()) < pes;
  }
  [[nodiscard]] bool has(int pe) const {
    return pe == start ||
           (stride != 0 && (pe - start) % stride == 0 && (pe - start) / stride > 0 && (pe - start) / stride < size);
  }
  [[nodiscard]] std::vector<int> choose_from(std::span<const int> pes) const {
    std::vector<int> chosen;
    for (std::int64_t i = 0; i < size; ++i) chosen.push_back(pes[static_cast<std::size_t>(start + i * stride)]);
    return chosen;
  }

  std::int64_t start;
  std::int64_t stride;
  std::int64_t size;
};

// The ids of a team's children follow from its own, and from a number for each way of making one.
enum class Descent : std::uint8_t { shared = 1, active_set, split };

std::uint64_t child_id(std::uint64_t parent, Descent descent, std::initializer_list<std::int64_t> numbers) {
  std::uint64_t id = derived_id(parent, static_cast<std::uint64_t>(descent));
  for (const std::int64_t number : numbers) id = derived_id(id, static_cast<std::uint64_t>(number));
  return id;
}

std::vector<int> pes_where(const Team& world, auto holds) {
  std::vector<int> pes;
  for (int pe = 0; pe < world.size(); ++pe) {
    if (holds(pe)) pes.push_back(pe);
  }
  return pes;
}

int place_of(int pe, const std::vector<int>& pes) {
  const auto found = std::ranges::find(pes, pe);
  return found != pes.end() ? static_cast<int>(found - pes.begin()) : -1;
}

// Collective over `parent`. False on all its PEs if some new team could not be made.
bool split_off(Call call, Runtime& runtime, PeTeam& parent, Triplet triplet, Split split) {
  const std::uint64_t id =
      child_id(parent.id, Descent::split, {static_cast<std::int64_t>(++parent.splits), triplet.start});
  PeTeam* const child = triplet.has(parent.own_pe) ? &runtime.teams.add(triplet.choose_from(parent.pes), id) : nullptr;
  int is_made = 1;
  try {
    if (child != nullptr) child->team();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    if (runtime.explains) say(call, error.what());
    is_made = 0;
  }
  allreduce(parent.team(), inplace(std::span{&is_made, 1}), Op::min);
  if (child == nullptr) return is_made != 0;
  if (is_made == 0) return runtime.teams.remove(*child), false;
  if ((split.mask & SHMEM_TEAM_NUM_CONTEXTS) != 0 && split.config != nullptr) child->config = *split.config;
  *split.team = child->handle;
  return true;
}

}  // namespace

PeTeam::PeTeam(const Team& world, std::vector<int> its_pes, std::uint64_t its_id)
    : pes(std::move(its_pes)), own_pe(place_of(world.rank(), pes)), id(its_id), world_(world) {}

void PeTeam::make() {
  const std::lock_guard lock{making_};
  if (!team_) team_ = handle == SHMEM_TEAM_WORLD ? world_ : TeamAccess::among(world_, pes, id);
  is_made_.store(true, std::memory_order_release);  // pairs with the load in team()
}

PeTeams::PeTeams(const Team& world, const SymmetricHeap& heap)
    : world_(world),
      all_(world, pes_where(world, [](int /*pe*/) { return true; }), TeamAccess::state_of(world).context.id()),
      shared_(world, pes_where(world, [&](int pe) { return heap.bases()[at(pe)] != nullptr; }),
              child_id(all_.id, Descent::shared, {})) {
  all_.handle = SHMEM_TEAM_WORLD;
  shared_.handle = SHMEM_TEAM_SHARED;
}

PeTeam& PeTeams::find(ActiveSet set) {
  if (set.start == 0 && set.log_stride == 0 && set.size == std::ssize(all_.pes)) return all_;
  const bool has_stride = set.log_stride >= 0 && set.log_stride < 31;
  const Triplet triplet{set.start, has_stride && set.size > 1 ? 1 << set.log_stride : 0, set.size};
  const bool fits = triplet.fits(std::ssize(all_.pes));
  if (!fits || !triplet.has(all_.own_pe)) {
    fail(ErrorCode::out_of_range, "the active set with PE_start ", set.start, ", logPE_stride ", set.log_stride,
         " and PE_size ", set.size,
         fits ? " lacks this PE" : text(" is out of range: the job has PEs 0 to ", all_.pes.size() - 1));
  }
  const std::uint64_t id = child_id(all_.id, Descent::active_set, {triplet.start, triplet.stride, triplet.size});
  const std::lock_guard lock{mutex_};
  const auto known = others_.find(id);
  return (known != others_.end() ? known : others_.try_emplace(id, world_, triplet.choose_from(all_.pes), id).first)
      ->second;
}

PeTeam& PeTeams::add(const std::vector<int>& pes, std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  return others_.try_emplace(id, world_, pes, id).first->second;
}

void PeTeams::remove(PeTeam& team) {
  constexpr std::size_t most_remembered = 1024;
  team.destroy();
  const std::lock_guard lock{mutex_};
  destroyed_.push_back(others_.extract(team.id));
  if (destroyed_.size() > most_remembered) destroyed_.pop_front();
}

shmem_team_t team_of(Call call, ActiveSet set) noexcept {
  return run(call, [&](Runtime& runtime) { return runtime.teams.find(set).handle; });
}

int own_pe_in(Call call, shmem_team_t team) noexcept {
  return run(call, [&](Runtime& runtime) { return team != SHMEM_TEAM_INVALID ? runtime.teams.find(team).own_pe : -1; });
}

int pes_in(Call call, shmem_team_t team) noexcept {
  return run(call, [&](Runtime& runtime) {
    return team != SHMEM_TEAM_INVALID ? static_cast<int>(runtime.teams.find(team).pes.size()) : -1;
  });
}

int read_config(Call call, shmem_team_t team, long mask, shmem_team_config_t* config) noexcept {
  if (team == SHMEM_TEAM_INVALID || (mask != 0 && config == nullptr)) return -1;
  if ((mask & SHMEM_TEAM_NUM_CONTEXTS) != 0)
    *config = run(call, [&](Runtime& runtime) { return runtime.teams.find(team).config; });
  return 0;
}

int translate(Call call, shmem_team_t from, int pe, shmem_team_t to) noexcept {
  if (to == SHMEM_TEAM_INVALID || pe < 0 || pe >= pes_in(call, from)) return -1;
  return run(call, [&](Runtime& runtime) {
    const int in_world = runtime.teams.find(from).pes[at(pe)];
    return to == SHMEM_TEAM_WORLD ? in_world : place_of(in_world, runtime.teams.find(to).pes);
  });
}

int split_strided(Call call, shmem_team_t parent, int start, int stride, int size, Split split) noexcept {
  *split.team = SHMEM_TEAM_INVALID;
  const Triplet triplet{start, stride, size};
  if (!triplet.fits(pes_in(call, parent))) return -1;
  return run(call, [&](Runtime& runtime) {
    return split_off(call, runtime, runtime.teams.find(parent), triplet, split) ? 0 : -1;
  });
}

int split_2d(Call call, shmem_team_t parent, int width, Split row, Split column) noexcept {
  *row.team = *column.team = SHMEM_TEAM_INVALID;
  if (parent == SHMEM_TEAM_INVALID || width < 1) return -1;
  return run(call, [&](Runtime& runtime) {
    PeTeam& whole = runtime.teams.find(parent);
    const std::int64_t pes = std::ssize(whole.pes);
    const std::int64_t x = whole.own_pe % width;
    const std::int64_t row_start = whole.own_pe - x;
    if (!split_off(call, runtime, whole, {row_start, 1, std::min<std::int64_t>(width, pes - row_start)}, row))
      return -1;
    if (split_off(call, runtime, whole, {x, width, (pes - x + width - 1) / width}, column)) return 0;
    destroy(call, std::exchange(*row.team, SHMEM_TEAM_INVALID));
    return -1;
  });
}

// Its contexts go with it, and so their operations are completed.
void destroy(Call call, shmem_team_t team) noexcept {
  if (team == SHMEM_TEAM_INVALID) return;
  if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED) end_job(call, "a predefined team cannot be destroyed");
  quiet(call);
  run(call, [&](Runtime& runtime) { runtime.teams.remove(runtime.teams.find(team)); });
}

int make_context(Call call, shmem_team_t team, shmem_ctx_t* context) noexcept {
  *context = SHMEM_CTX_INVALID;
  if (team == SHMEM_TEAM_INVALID) return -1;
  *context = run(call, [&](Runtime& runtime) { return reinterpret_cast<shmem_ctx_t>(&runtime.teams.find(team)); });
  return 0;
}

shmem_team_t team_of(shmem_ctx_t context) noexcept {
  if (context == SHMEM_CTX_INVALID) return SHMEM_TEAM_INVALID;
  return context == SHMEM_CTX_DEFAULT ? SHMEM_TEAM_WORLD : reinterpret_cast<const PeTeam*>(context)->handle;
}

int translate_to_world(Call call, shmem_ctx_t context, int pe) noexcept {
  if (context == SHMEM_CTX_INVALID) end_job(call, "the context is SHMEM_CTX_INVALID");
  return run(call, [&](Runtime& runtime) {
    const std::vector<int>& pes = runtime.teams.find(team_of(context)).pes;
    if (at(pe) >= pes.size()) refuse_pe(pe, static_cast<int>(pes.size()), "context's team");
    return pes[at(pe)];
  });
}

}  // namespace mullion::detail::shmem
