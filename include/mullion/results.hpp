#pragma once

#include <mullion/collectives.hpp>
#include <mullion/uneven.hpp>

#include <array>
#include <span>
#include <vector>

// The collectives without an output: they return it, or with `nonblocking` a Future of it. A result that only the root
// gets is empty elsewhere. A single value, or the std::array of an allreduce, is copied; any other input is borrowed
// until completion. Those that have no `how` only block.
namespace mullion {

/// What an alltoallv returns: the blocks of all ranks, one after another.
template <class T>
struct Received {
  std::vector<T> data;
  Layout layout;  ///< where each rank's block lies in `data`
};

namespace detail {

/// A Received of any type.
class Destination {
 public:
  template <class T>
  explicit Destination(Received<T>& received)
      : received_(&received), make_room_([](void* erased, const Layout& layout) -> void* {
          auto& own = *static_cast<Received<T>*>(erased);
          own.layout = layout;
          own.data.resize(layout.total());
          return own.data.data();
        }) {}

  /// Returns where the blocks go.
  [[nodiscard]] void* make_room(const Layout& layout) const { return make_room_(received_, layout); }

 private:
  void* received_;
  void* (*make_room_)(void*, const Layout&);
};

/// Returns null unless it is nonblocking and still under way.
std::unique_ptr<Pending> alltoallv_into(const Team& team, const View& input, RegionBase* region, const Layout& sent,
                                        const Destination& destination, Mode mode);

template <class B, class How>
concept VectorSource = InputBuffer<B> && VectorElement<ElementOf<B>> && Awaited<How> && MayBorrow<How, B>;

template <class In>
std::size_t blocks_of(const In& input, int times, int over = 1) {
  return elements_of(input).size() * static_cast<std::size_t>(times) / static_cast<std::size_t>(over);
}

// A vector of `count` elements like those of `In`, filled by `fill`.
template <class How, class In, class Fill>
auto into_vector(std::size_t count, Fill fill) {
  return awaited_result<How>(std::vector<ElementOf<In>>(count), fill);
}

}  // namespace detail

/// Returns the combination of all ranks' `value`.
template <Scalar T, OperatorFor<T> O, detail::Awaited How = Blocking>
[[nodiscard]] auto allreduce(const Team& team, T value, O op, How how = {}) {
  return detail::awaited_result<How>(value, [&](T& own) {
    return allreduce(team, inplace(std::span{&own, 1}), op, how);
  });
}

/// Returns the combination of all ranks' `values`, element by element.
template <Element T, std::size_t N, OperatorFor<T> O, detail::Awaited How = Blocking>
[[nodiscard]] auto allreduce(const Team& team, std::array<T, N> values, O op, How how = {}) {
  return detail::awaited_result<How>(values, [&](auto& own) { return allreduce(team, inplace(own), op, how); });
}

/// Returns the combination of all ranks' inputs, element by element.
template <InputBuffer In, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto allreduce(const Team& team, In&& input, O op, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, 1),
                                      [&](auto& output) { return allreduce(team, input, output, op, how); });
}

/// Returns, at the root, the combination of all ranks' `value`, and `T{}` on the other ranks.
template <Scalar T, OperatorFor<T> O>
[[nodiscard]] T reduce(const Team& team, T value, O op, int root) {
  T result{};
  reduce(team, std::span{&value, 1}, std::span{&result, 1}, op, root);
  return result;
}

/// Returns, at the root, the combination of all ranks' inputs.
template <InputBuffer In, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto reduce(const Team& team, In&& input, O op, int root, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, team.rank() == root ? 1 : 0),
                                      [&](auto& output) { return reduce(team, input, output, op, root, how); });
}

/// Returns this rank's block of the combination of all ranks' inputs.
template <InputBuffer In, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto reduce_scatter(const Team& team, In&& input, O op, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, 1, team.size()),
                                      [&](auto& output) { return reduce_scatter(team, input, output, op, how); });
}

/// Returns the combination of the `value` of ranks 0 to this one.
template <Scalar T, OperatorFor<T> O, detail::Awaited How = Blocking>
[[nodiscard]] auto scan(const Team& team, T value, O op, How how = {}) {
  return detail::awaited_result<How>(value, [&](T& own) { return scan(team, inplace(std::span{&own, 1}), op, how); });
}

/// The same element by element.
template <InputBuffer In, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto scan(const Team& team, In&& input, O op, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, 1),
                                      [&](auto& output) { return scan(team, input, output, op, how); });
}

/// Returns the combination of the `value` of the ranks before this one, and `T{}` on rank 0.
template <Scalar T, OperatorFor<T> O>
[[nodiscard]] T exscan(const Team& team, T value, O op) {
  T result{};
  exscan(team, std::span{&value, 1}, std::span{&result, 1}, op);
  return result;
}

/// The same element by element.
template <InputBuffer In, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto exscan(const Team& team, In&& input, O op, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, 1),
                                      [&](auto& output) { return exscan(team, input, output, op, how); });
}

/// Returns all ranks' inputs, one after the other.
template <InputBuffer In, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto allgather(const Team& team, In&& input, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, team.size()),
                                      [&](auto& output) { return allgather(team, input, output, how); });
}

/// Returns all ranks' values.
template <Scalar T, detail::Awaited How = Blocking>
requires detail::VectorElement<T>
[[nodiscard]] auto allgather(const Team& team, const T& value, How how = {}) {
  return detail::awaited_result<How>(std::vector<T>(static_cast<std::size_t>(team.size()), value),
                                     [&](auto& values) { return allgather(team, inplace(values), how); });
}

/// Returns all ranks' inputs, where `layout` puts them.
template <InputBuffer In, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto allgatherv(const Team& team, In&& input, const Layout& layout, How how = {}) {
  return detail::into_vector<How, In>(layout.reach(),
                                      [&](auto& output) { return allgatherv(team, input, output, layout, how); });
}

/// Returns this rank's block of every rank's input.
template <InputBuffer In, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto alltoall(const Team& team, In&& input, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, 1),
                                      [&](auto& output) { return alltoall(team, input, output, how); });
}

/// Returns, at the root, all ranks' inputs, one after the other.
template <InputBuffer In, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto gather(const Team& team, In&& input, int root, How how = {}) {
  return detail::into_vector<How, In>(detail::blocks_of(input, team.rank() == root ? team.size() : 0),
                                      [&](auto& output) { return gather(team, input, output, root, how); });
}

/// Returns, at the root, all ranks' values.
template <Scalar T>
[[nodiscard]] std::vector<T> gather(const Team& team, const T& value, int root) requires detail::VectorElement<T> {
  return gather(team, std::span{&value, 1}, root);
}

/// Returns this rank's block of the root's input. Only the root knows its length, so that is broadcast first.
template <detail::VectorSource<Blocking> In>
[[nodiscard]] auto scatter(const Team& team, const In& input, int root) {
  std::size_t count = detail::blocks_of(input, 1, team.size());
  if (root >= 0 && root < team.size()) broadcast(team, count, root);
  return detail::into_vector<Blocking, In>(count, [&](auto& output) { scatter(team, input, output, root); });
}

/// Sends block r of `input` to rank r, which need not know its count, and returns what all ranks sent to this one.
/// Ranks that have nothing for each other exchange no message, besides those of one barrier.
template <InputBuffer In, class How = Blocking>
requires detail::VectorSource<In, How>
[[nodiscard]] auto alltoallv(const Team& team, In&& input, const Layout& sent, How /*how*/ = {}) {
  return detail::awaited_result<How>(Received<detail::ElementOf<In>>{}, [&](auto& received) {
    return detail::outcome<How>(detail::alltoallv_into(team, detail::view_of(detail::elements_of(input)),
                                                       detail::region_behind(input), sent,
                                                       detail::Destination{received}, detail::mode_of<How>));
  });
}

}  // namespace mullion
