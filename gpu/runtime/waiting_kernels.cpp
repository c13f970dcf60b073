#include "gpu/runtime/waiting_kernels.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "gpu/runtime/runtime.hpp"
#include "lib/immortal.hpp"

namespace mullion::detail {
namespace {

struct AllWaitingKernels {
  std::mutex mutex;
  std::vector<const WaitingKernels*> teams;
};

AllWaitingKernels& all_waiting_kernels() {
  static Immortal<AllWaitingKernels> instance;
  return instance.value;
}

template <class Test>
bool any_team(Test test) {
  const std::lock_guard lock{all_waiting_kernels().mutex};
  return std::ranges::any_of(all_waiting_kernels().teams, test);
}

}  // namespace

WaitingKernels::WaitingKernels(Device device) : finished_(gpu_runtime().take_pinned(device, sizeof(std::uint64_t))) {
  finished_word() = 0;
  const std::lock_guard lock{all_waiting_kernels().mutex};
  all_waiting_kernels().teams.push_back(this);
}

WaitingKernels::~WaitingKernels() {
  const std::lock_guard lock{all_waiting_kernels().mutex};
  std::erase(all_waiting_kernels().teams, this);
}

bool WaitingKernels::any_counted_runs() { return any_team(&WaitingKernels::are_running); }

bool WaitingKernels::any_may_run() {
  return any_team([](const WaitingKernels* team) { return team->has_uncounted || team->are_running(); });
}

}  // namespace mullion::detail
