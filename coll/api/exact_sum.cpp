#include <mullion/collectives.hpp>
#include <mullion/exact_sum.hpp>

#include <algorithm>

#include "lib/device/staging.hpp"
#include "lib/kernels/exact_total.hpp"
#include "rma/team/guard.hpp"

namespace mullion::detail {
namespace {

template <class T>
ExactTotal<T> total_of(std::span<const T> values) {
  constexpr std::size_t longest_piece = (std::size_t{1} << 20U) / sizeof(T);
  Staging staging;
  const MemoryKind kind = staging.admit(values.data());
  if (kind == MemoryKind::host) return ExactTotal<T>{values};
  ExactTotal<T> total{{}};
  for (std::size_t done = 0; done < values.size(); done += longest_piece) {
    const auto bytes = std::as_bytes(values.subspan(done, std::min(longest_piece, values.size() - done)));
    const auto* const piece = reinterpret_cast<const T*>(staging.readable(kind, bytes.data(), bytes.size()));
    total += ExactTotal<T>{{piece, bytes.size() / sizeof(T)}};
    staging.write_back();
  }
  return total;
}

template <class T>
T sum_over_team(const Team& team, std::span<const T> values) {
  ExactTotal<T> total = guarded(team, [&] { return total_of(values); });
  allreduce(team, inplace(total.words()), Op::sum);
  return total.rounded();
}

}  // namespace

float sum_exactly(const Team& team, std::span<const float> values) { return sum_over_team(team, values); }

double sum_exactly(const Team& team, std::span<const double> values) { return sum_over_team(team, values); }

}  // namespace mullion::detail
