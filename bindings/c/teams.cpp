// Teams and locks in C.
#include <vector>

#include "bindings/c/boundary.hpp"
#include "coll/api/gpu_calls.hpp"
#include "lib/device/runtime.hpp"

using namespace mullion;
using namespace mullion::detail;

namespace {

Settings settings_from(const char* typed) {
  Settings settings;
  for (const std::string_view entry : split(typed != nullptr ? typed : "", ";\r\n")) {
    if (trim(entry).empty()) continue;
    const std::size_t sign = entry.find('=');
    if (sign == std::string_view::npos)
      fail(ErrorCode::bad_setting, detail::quoted(entry), " is not a setting like timeout=5s");
    settings.set(entry.substr(0, sign), entry.substr(sign + 1));
  }
  return settings;
}

template <class Make>
mullion_status make_team(mullion_team* result, Make make) {
  const mullion_status status = make_handle(result, [&] { return mullion_team_handle{make()}; });
  if (status == MULLION_SUCCESS && !(*result)->team) free_handle(result);
  return status;
}

const Lock& lock_of(mullion_lock lock) { return required(lock, "the lock").lock; }

}  // namespace

mullion_status mullion_team_create(MPI_Comm communicator, const char* settings, mullion_team* team) {
  return make_team(team, [&] { return Team{communicator, settings_from(settings)}; });
}

mullion_status mullion_member_id(const char** id) {
  thread_local std::string kept;
  return guarded([&] { required(id, "id") = (kept = member_id()).c_str(); });
}

mullion_status mullion_team_from_ids(const char* const* ids, int count, const char* settings, mullion_team* team) {
  return make_team(team, [&] {
    std::vector<std::string> copies(view_for(ids, count, DType::uint64).count);
    for (std::size_t i = 0; i < copies.size(); ++i) copies[i] = &required(ids[i], "an id");
    return Team::from_ids(copies, settings_from(settings));
  });
}

mullion_status mullion_team_split(mullion_team team, int color, int key, mullion_team* part) {
  return make_team(part, [&] { return team_of(team).split(color, key); });
}

mullion_status mullion_team_node(mullion_team team, mullion_team* node) {
  return make_team(node, [&] { return team_of(team).node(); });
}

void mullion_team_free(mullion_team* team) { free_handle(team); }

int mullion_team_rank(mullion_team team) { return team != nullptr ? team->team.rank() : -1; }

int mullion_team_size(mullion_team team) { return team != nullptr ? team->team.size() : 0; }

mullion_status mullion_team_progress(mullion_team team) {
  return guarded([&] { team_of(team).progress(); });
}

mullion_status mullion_stop_progress_thread(void) {
  return guarded([] { stop_progress_thread(); });
}

mullion_status mullion_team_quiet(mullion_team team) {
  return guarded([&] { team_of(team).quiet(); });
}

mullion_status mullion_team_quiet_rank(mullion_team team, int rank) {
  return guarded([&] { team_of(team).quiet(rank); });
}

mullion_status mullion_team_fence(mullion_team team) {
  return guarded([&] { team_of(team).fence(); });
}

mullion_status mullion_team_fence_rank(mullion_team team, int rank) {
  return guarded([&] { team_of(team).fence(rank); });
}

mullion_status mullion_team_check(mullion_team team) {
  return guarded([&] { team_of(team).check(); });
}

mullion_status mullion_team_abort(mullion_team team, const char* reason) {
  return guarded([&] { team_of(team).abort(reason != nullptr ? reason : ""); });
}

mullion_status mullion_lock_create(mullion_team team, int home, mullion_lock* lock) {
  return make_handle(lock, [&] { return mullion_lock_handle{Lock{team_of(team), home}}; });
}

mullion_status mullion_lock_acquire(mullion_lock lock) {
  return guarded([&] { lock_of(lock).lock(); });
}

mullion_status mullion_lock_try(mullion_lock lock, int* is_acquired) {
  return guarded([&] {
    int& answer = required(is_acquired, "is_acquired");
    answer = lock_of(lock).try_lock() ? 1 : 0;
  });
}

mullion_status mullion_lock_release(mullion_lock lock) {
  return guarded([&] { lock_of(lock).unlock(); });
}

void mullion_lock_free(mullion_lock* lock) { free_handle(lock); }

int mullion_gpu_device_count() {
  int count = 0;
  guarded([&] { count = visible_devices(); });
  return count;
}

mullion_status mullion_gpu_use_nearest_device(mullion_team team, int* device) {
  return guarded([&] {
    const int chosen = gpu_calls().use_nearest_device(team_of(team));
    if (device != nullptr) *device = chosen;
  });
}

mullion_status mullion_gpu_synchronize(mullion_team team, void* stream) {
  return guarded([&] { gpu_calls().synchronize(team_of(team), HowInC{mullion_on_stream(stream)}.stream()); });
}
