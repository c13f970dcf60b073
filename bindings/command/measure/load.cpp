#include "bindings/command/measure/load.hpp"

#include <mullion/results.hpp>

#include <chrono>
#include <ctime>

#include "lib/system/cpu.hpp"
#include "lib/text.hpp"

namespace mullion::command {

LoadGauge::LoadGauge(const Team& team, Noise noise)
    : team_(team),
      node_(team.node()),
      noise_(noise),
      cores_(detail::count_cpus(allreduce(node_, detail::allowed_cpus(), Op::bit_or))) {}

void LoadGauge::repeat_until_quiet(const std::function<void()>& measure) const {
  using Seconds = std::chrono::duration<double>;
  constexpr double quiet_share = 0.85;  // One busy process leaves a rank on its core a half.
  constexpr Seconds wait_policy{5};
  const auto now = std::chrono::steady_clock::now;
  const auto deadline = now() + wait_policy;
  for (;;) {
    const auto start = now();
    const std::clock_t ticks = std::clock();
    measure();
    if (noise_ == Noise::accepted) return;
    const Seconds ran{static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC};
    const double share = least_share(ran / (now() - start));
    if (share >= quiet_share) return;
    if (allreduce(team_, now() < deadline, Op::logical_and)) continue;
    detail::fail(ErrorCode::timeout, "the timings are too noisy to tune by: other jobs took ",
                 static_cast<int>(100 * (1 - share)),
                 "% of a core's time. Nothing was written. Run it on idle nodes, or pass --allow-noise");
  }
}

double LoadGauge::least_share(double own_share) const {
  const double share = node_.size() > cores_ ? allreduce(node_, own_share, Op::sum) / cores_ : own_share;
  return allreduce(team_, share, Op::min);
}

}  // namespace mullion::command
