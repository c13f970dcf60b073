#pragma once

#include <mullion/collectives.hpp>

#include <array>
#include <span>
#include <vector>

// The collectives of collectives.hpp without an output: they return it. A result that only the root gets is empty
// elsewhere.
namespace mullion {

namespace detail {

template <class B>
concept VectorSource = InputBuffer<B> && VectorElement<ElementOf<B>>;

// A vector of `times` / `over` as many elements as `input`, filled by `call`.
template <class In, class Call>
std::vector<ElementOf<In>> into_vector(const In& input, int times, int over, Call call) {
  std::vector<ElementOf<In>> output(elements_of(input).size() * static_cast<std::size_t>(times) /
                                    static_cast<std::size_t>(over));
  call(output);
  return output;
}

}  // namespace detail

/// Returns the combination of all ranks' `value`.
template <Scalar T, OperatorFor<T> O>
[[nodiscard]] T allreduce(const Team& team, T value, O op) {
  allreduce(team, inplace(std::span{&value, 1}), op);
  return value;
}

/// Returns the combination of all ranks' `values`, element by element.
template <Element T, std::size_t N, OperatorFor<T> O>
[[nodiscard]] std::array<T, N> allreduce(const Team& team, std::array<T, N> values, O op) {
  allreduce(team, inplace(values), op);
  return values;
}

/// Returns the combination of all ranks' inputs, element by element.
template <detail::VectorSource In, OperatorFor<detail::ElementOf<In>> O>
[[nodiscard]] auto allreduce(const Team& team, const In& input, O op) {
  return detail::into_vector(input, 1, 1, [&](auto& output) { allreduce(team, input, output, op); });
}

/// Returns, at the root, the combination of all ranks' inputs.
template <detail::VectorSource In, OperatorFor<detail::ElementOf<In>> O>
[[nodiscard]] auto reduce(const Team& team, const In& input, O op, int root) {
  return detail::into_vector(input, team.rank() == root ? 1 : 0, 1,
                             [&](auto& output) { reduce(team, input, output, op, root); });
}

/// Returns this rank's block of the combination of all ranks' inputs.
template <detail::VectorSource In, OperatorFor<detail::ElementOf<In>> O>
[[nodiscard]] auto reduce_scatter(const Team& team, const In& input, O op) {
  return detail::into_vector(input, 1, team.size(), [&](auto& output) { reduce_scatter(team, input, output, op); });
}

/// Returns all ranks' inputs, one after the other.
template <detail::VectorSource In>
[[nodiscard]] auto allgather(const Team& team, const In& input) {
  return detail::into_vector(input, team.size(), 1, [&](auto& output) { allgather(team, input, output); });
}

/// Returns all ranks' values.
template <Scalar T>
[[nodiscard]] std::vector<T> allgather(const Team& team, const T& value) requires detail::VectorElement<T> {
  return allgather(team, std::span{&value, 1});
}

/// Returns this rank's block of every rank's input.
template <detail::VectorSource In>
[[nodiscard]] auto alltoall(const Team& team, const In& input) {
  return detail::into_vector(input, 1, 1, [&](auto& output) { alltoall(team, input, output); });
}

/// Returns, at the root, all ranks' inputs, one after the other.
template <detail::VectorSource In>
[[nodiscard]] auto gather(const Team& team, const In& input, int root) {
  return detail::into_vector(input, team.rank() == root ? team.size() : 0, 1,
                             [&](auto& output) { gather(team, input, output, root); });
}

/// Returns, at the root, all ranks' values.
template <Scalar T>
[[nodiscard]] std::vector<T> gather(const Team& team, const T& value, int root) requires detail::VectorElement<T> {
  return gather(team, std::span{&value, 1}, root);
}

/// Returns this rank's block of the root's input. Only the root knows its length, so that is broadcast first.
template <detail::VectorSource In>
[[nodiscard]] auto scatter(const Team& team, const In& input, int root) {
  std::size_t count = detail::elements_of(input).size() / static_cast<std::size_t>(team.size());
  broadcast(team, count, root);
  std::vector<detail::ElementOf<In>> output(count);
  scatter(team, input, output, root);
  return output;
}

}  // namespace mullion
