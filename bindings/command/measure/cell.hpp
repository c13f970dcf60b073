#pragma once

#include <mullion/mullion.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "lib/collective.hpp"
#include "lib/system/cpu.hpp"

namespace mullion::bench {

enum class Memory : std::uint8_t { ordinary, region };

/// How a cell departs from the grid's.
struct Variant {
  Op::Kind op = Op::Kind::sum;  ///< or max
  bool in_place = false;        ///< where the input and the output have one size
  std::size_t shift = 0;        ///< elements by which the input is misaligned, and the output twice as far
};

/// The buffers of one collective at one size, and the way to time calls on them.
template <class T>
class CellOf {
 public:
  static constexpr std::size_t largest = std::size_t{16} << 20U;

  /// `communicator` has the team's ranks.
  CellOf(const Team& team, Memory memory, Collective collective, std::size_t bytes,
         MPI_Comm communicator = MPI_COMM_WORLD, Variant variant = {})
      : team_(team),
        communicator_(communicator),
        collective_(collective),
        op_(variant.op),
        count_(bytes / sizeof(T)),
        rank_(team.rank()),
        ranks_(team.size()) {
    const detail::CollectiveTraits& traits = detail::traits_of(collective);
    const std::size_t inputs = count_ * detail::blocks_in(traits.input, ranks_, true);
    const std::size_t outputs = count_ * detail::blocks_in(traits.output, ranks_, true);
    if (memory == Memory::region) {
      regions_ = {SharedRegion<T>{team, inputs + variant.shift}, SharedRegion<T>{team, outputs + 2 * variant.shift}};
      input_ = regions_[0].local().last(inputs);
      output_ = regions_[1].local().last(outputs);
    } else {
      vectors_ = {std::vector<T>(inputs + variant.shift), std::vector<T>(outputs + 2 * variant.shift)};
      input_ = std::span{vectors_[0]}.last(inputs);
      output_ = std::span{vectors_[1]}.last(outputs);
    }
    if (collective == Collective::broadcast || variant.in_place) input_ = output_;
  }

  /// A call's arguments. The root changes from one call to the next.
  struct Arguments {
    const Team& team;
    Collective collective;
    std::span<T> input;
    std::span<T> output;
    int count;  ///< in one block
    int root;
    MPI_Comm communicator = MPI_COMM_WORLD;
  };

  [[nodiscard]] Arguments arguments(int root) const {
    return {team_, collective_, input_, output_, static_cast<int>(count_), root, communicator_};
  }

  /// The regions of the input and of the output, if the buffers are in any.
  [[nodiscard]] std::span<const SharedRegion<T>> regions() const { return regions_; }

  /// The mean seconds of `call(arguments)` and of reading its output. Small calls are timed as a batch, and others each
  /// by itself after a barrier, the same one for both sides. There are at most `limit`.
  template <class Call>
  double time(Call call, std::size_t limit = std::numeric_limits<std::size_t>::max()) {
    const std::size_t bytes = count_ * sizeof(T);
    const bool batched = bytes <= largest_batched;
    const std::size_t wanted = batched ? most_calls() : std::clamp<std::size_t>(largest / bytes, 4, most_calls() / 4);
    const auto ranks = static_cast<std::size_t>(ranks_);
    const std::size_t calls = std::min((wanted + ranks - 1) / ranks * ranks, limit);
    Clock::duration total{};
    barrier(team_);
    Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < calls; ++i) {
      prepare_next_call();
      if (!batched) {
        barrier(team_);
        start = Clock::now();
      }
      call(arguments(root_));
      read_output();
      if (!batched || i + 1 == calls) total += Clock::now() - start;
    }
    return std::chrono::duration<double>(total).count() / static_cast<double>(calls);
  }

  [[nodiscard]] bool is_right() const {
    const detail::CollectiveTraits& traits = detail::traits_of(collective_);
    const bool own_block = traits.input == detail::Extent::all || traits.input == detail::Extent::all_at_root;
    const bool from_root = collective_ == Collective::broadcast || collective_ == Collective::scatter;
    double all_offsets = 0;  // of the ranks' values from rank 0's
    for (int source = 0; source < ranks_; ++source) all_offsets += first_value(source) - first_value(0);
    for (std::size_t i = 0; i < count_ * detail::blocks_in(traits.output, ranks_, rank_ == root_); ++i) {
      const std::size_t index = i % count_ + (own_block ? static_cast<std::size_t>(rank_) * count_ : 0);
      const double expected = !traits.reduces        ? value(from_root ? root_ : static_cast<int>(i / count_), index)
                              : op_ == Op::Kind::max ? value(ranks_ - 1, index)
                                                     : value(0, index) * ranks_ + all_offsets;
      const double rounding = expected < 0x1p24 ? 0 : expected * ranks_ * 0x1p-24;  // of a float
      if (!(std::abs(static_cast<double>(output_[i]) - expected) <= rounding)) return false;
    }
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr bool is_narrow = sizeof(T) == 2;
  static constexpr std::size_t period = is_narrow ? 64 : 1021;  // of the values, whose sums must be exact
  static constexpr std::size_t largest_batched = 512;

  [[nodiscard]] double value(int rank, std::size_t index) const {
    return static_cast<int>(index % period) + first_value(rank);
  }
  [[nodiscard]] int first_value(int rank) const { return 3 * rank + calls_ % 8; }

  // An unchanged source would stay in its reader's cache, and calls with a fixed root would overlap each other.
  void prepare_next_call() {
    ++calls_;
    if (++root_ == ranks_) root_ = 0;
    if (rank_ != root_ && (collective_ == Collective::broadcast || collective_ == Collective::scatter)) return;
    const int first = first_value(rank_);
    for (std::size_t start = 0; start < input_.size(); start += period) {  // value(), in a loop that vectorises
      T* const run = &input_[start];
      const auto length = static_cast<int>(std::min(period, input_.size() - start));
      for (int i = 0; i < length; ++i) run[i] = whole_number(first + i);
    }
  }

  // A call that leaves its result in another core's cache, or in memory, has not finished moving it.
  void read_output() const {
    const std::size_t blocks = detail::blocks_in(detail::traits_of(collective_).output, ranks_, rank_ == root_);
    const auto* const bytes = reinterpret_cast<const volatile unsigned char*>(output_.data());
    for (std::size_t i = 0; i < blocks * count_ * sizeof(T); i += detail::cache_line) static_cast<void>(+bytes[i]);
  }

  // Converting to 16 bits would take longer than a small call.
  static T whole_number(int number) {
    if constexpr (is_narrow) {
      static constexpr auto table = [] {
        std::array<T, 256> all{};
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = T{static_cast<float>(i)};
        return all;
      }();
      return table[static_cast<std::size_t>(number)];
    } else {
      return static_cast<T>(number);
    }
  }

  [[nodiscard]] std::size_t most_calls() const { return ranks_ <= 2 ? 4000 : 400; }

  Team team_;
  MPI_Comm communicator_;
  Collective collective_;
  Op::Kind op_;
  std::size_t count_;
  int rank_;
  int ranks_;
  int root_ = 0;
  int calls_ = 0;
  std::vector<std::vector<T>> vectors_;
  std::vector<SharedRegion<T>> regions_;
  std::span<T> input_;
  std::span<T> output_;
};

using Cell = CellOf<float>;

/// Makes the call through the C++ API.
template <class How = Blocking>
auto call_api(const Cell::Arguments& a, How how = {}) {
  switch (a.collective) {
    case Collective::broadcast: return broadcast(a.team, a.output, a.root, how);
    case Collective::reduce: return reduce(a.team, a.input, a.output, Op::sum, a.root, how);
    case Collective::allreduce: return allreduce(a.team, a.input, a.output, Op::sum, how);
    case Collective::reduce_scatter: return reduce_scatter(a.team, a.input, a.output, Op::sum, how);
    case Collective::allgather: return allgather(a.team, a.input, a.output, how);
    case Collective::alltoall: return alltoall(a.team, a.input, a.output, how);
    case Collective::gather: return gather(a.team, a.input, a.output, a.root, how);
    case Collective::scatter: return scatter(a.team, a.input, a.output, a.root, how);
    default: return barrier(a.team, how);
  }
}

/// Makes the call by one of nine of MPI's functions in the order of Collective. `last` follows the communicator.
template <class Functions, class... Last>
void call_mpi(const Functions& functions, const Cell::Arguments& a, Last... last) {
  const auto& [barrier, broadcast, reduce, allreduce, reduce_scatter, allgather, alltoall, gather, scatter] = functions;
  const float* const in = a.input.data();
  float* const out = a.output.data();
  const int n = a.count;
  MPI_Comm all = a.communicator;
  switch (a.collective) {
    case Collective::broadcast: broadcast(out, n, MPI_FLOAT, a.root, all, last...); break;
    case Collective::reduce: reduce(in, out, n, MPI_FLOAT, MPI_SUM, a.root, all, last...); break;
    case Collective::allreduce: allreduce(in, out, n, MPI_FLOAT, MPI_SUM, all, last...); break;
    case Collective::reduce_scatter: reduce_scatter(in, out, n, MPI_FLOAT, MPI_SUM, all, last...); break;
    case Collective::allgather: allgather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, all, last...); break;
    case Collective::alltoall: alltoall(in, n, MPI_FLOAT, out, n, MPI_FLOAT, all, last...); break;
    case Collective::gather: gather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, a.root, all, last...); break;
    case Collective::scatter: scatter(in, n, MPI_FLOAT, out, n, MPI_FLOAT, a.root, all, last...); break;
    default: barrier(all, last...);
  }
}

/// Calls `visit(collective, bytes)` for barrier, and for eight collectives at eight sizes.
template <class Visit>
void for_each_cell(Visit visit) {
  visit(Collective::barrier, 0);
  for (std::size_t index = 1; index < detail::basic_collective_count; ++index) {
    for (std::size_t bytes = 8; bytes <= Cell::largest; bytes *= 8) visit(static_cast<Collective>(index), bytes);
  }
}

}  // namespace mullion::bench
