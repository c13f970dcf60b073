#pragma once

#include <mullion/buffer.hpp>
#include <mullion/team.hpp>

#include <concepts>
#include <span>

namespace mullion {

namespace detail {
float sum_exactly(const Team& team, std::span<const float> values);
double sum_exactly(const Team& team, std::span<const double> values);

template <class T>
concept FloatOrDouble = std::same_as<T, float> || std::same_as<T, double>;
}  // namespace detail

/// Collective. The sum of every element of every rank, rounded once to nearest, so its bits depend on neither the order
/// nor the ranks. Counts may differ by rank. It is NaN if any element is, or if there are infinities of both signs.
template <InputBuffer B>
requires detail::FloatOrDouble<detail::ElementOf<const B>>
[[nodiscard]] auto exact_sum(const Team& team, const B& values) {
  return detail::sum_exactly(team, std::span<const detail::ElementOf<const B>>{detail::elements_of(values)});
}

/// The same for one value on each rank.
template <detail::FloatOrDouble T>
[[nodiscard]] T exact_sum(const Team& team, T value) {
  return exact_sum(team, std::span{&value, 1});
}

}  // namespace mullion
