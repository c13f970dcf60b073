#include <mullion/collectives.hpp>
#include <mullion/exact_sum.hpp>

#include "lib/kernels/exact_total.hpp"

namespace mullion::detail {
namespace {

template <class T>
T sum_over_team(const Team& team, std::span<const T> values) {
  ExactTotal<T> total{values};
  allreduce(team, inplace(total.words()), Op::sum);
  return total.rounded();
}

}  // namespace

float sum_exactly(const Team& team, std::span<const float> values) { return sum_over_team(team, values); }

double sum_exactly(const Team& team, std::span<const double> values) { return sum_over_team(team, values); }

}  // namespace mullion::detail
