// The grid: barrier, and eight collectives of floats at eight sizes. docs/performance.md gives the method.
#include <mullion/mullion.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "bench/contest.hpp"
#include "lib/collective.hpp"
#include "lib/text.hpp"

namespace mullion::bench {
namespace {

using detail::Collective;
using Clock = std::chrono::steady_clock;

constexpr std::size_t period = 1021;  // of the values
constexpr std::size_t largest_batched = 512;
constexpr std::size_t largest = std::size_t{16} << 20U;

struct MpiFunctions {
  decltype(&MPI_Barrier) barrier;
  decltype(&MPI_Bcast) broadcast;
  decltype(&MPI_Reduce) reduce;
  decltype(&MPI_Allreduce) allreduce;
  decltype(&MPI_Reduce_scatter_block) reduce_scatter;
  decltype(&MPI_Allgather) allgather;
  decltype(&MPI_Alltoall) alltoall;
  decltype(&MPI_Gather) gather;
  decltype(&MPI_Scatter) scatter;
};

constexpr MpiFunctions drop_in{MPI_Barrier,   MPI_Bcast,    MPI_Reduce, MPI_Allreduce, MPI_Reduce_scatter_block,
                               MPI_Allgather, MPI_Alltoall, MPI_Gather, MPI_Scatter};
constexpr MpiFunctions system_mpi{PMPI_Barrier,   PMPI_Bcast,    PMPI_Reduce, PMPI_Allreduce, PMPI_Reduce_scatter_block,
                                  PMPI_Allgather, PMPI_Alltoall, PMPI_Gather, PMPI_Scatter};

enum class Series : std::uint8_t { ordinary, region };

class Cell {
 public:
  Cell(const Team& team, Series series, Collective collective, std::size_t bytes)
      : team_(team), collective_(collective), count_(bytes / sizeof(float)), rank_(team.rank()), ranks_(team.size()) {
    const detail::CollectiveTraits& traits = detail::traits_of(collective);
    const std::size_t inputs = count_ * detail::blocks_in(traits.input, ranks_, true);
    const std::size_t outputs = count_ * detail::blocks_in(traits.output, ranks_, true);
    if (series == Series::region) {
      regions_ = {SharedRegion<float>{team, inputs}, SharedRegion<float>{team, outputs}};
      input_ = regions_[0].local();
      output_ = regions_[1].local();
    } else {
      vectors_ = {std::vector<float>(inputs), std::vector<float>(outputs)};
      input_ = vectors_[0];
      output_ = vectors_[1];
    }
    if (collective == Collective::broadcast) input_ = output_;
  }

  double time_mpi(const MpiFunctions& mpi) {
    return time([&] { call_mpi(mpi); });
  }

  double time_api() {
    return time([&] { call_api(); });
  }

  [[nodiscard]] bool is_right() const {
    const detail::CollectiveTraits& traits = detail::traits_of(collective_);
    const bool own_block = traits.input == detail::Extent::all || traits.input == detail::Extent::all_at_root;
    const bool from_root = collective_ == Collective::broadcast || collective_ == Collective::scatter;
    for (std::size_t i = 0; i < count_ * detail::blocks_in(traits.output, ranks_, rank_ == root_); ++i) {
      const std::size_t index = i % count_ + (own_block ? static_cast<std::size_t>(rank_) * count_ : 0);
      float expected = traits.reduces ? 0 : value(from_root ? root_ : static_cast<int>(i / count_), index);
      for (int source = 0; traits.reduces && source < ranks_; ++source) expected += value(source, index);
      if (output_[i] != expected) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] float value(int rank, std::size_t index) const {
    return static_cast<float>(static_cast<int>(index % period) + first_value(rank));
  }
  [[nodiscard]] int first_value(int rank) const { return 3 * rank + calls_ % 8; }

  // An unchanged source would stay in its reader's cache, and calls with a fixed root would overlap each other.
  void prepare_next_call() {
    ++calls_;
    if (++root_ == ranks_) root_ = 0;
    if (rank_ != root_ && (collective_ == Collective::broadcast || collective_ == Collective::scatter)) return;
    const int first = first_value(rank_);
    for (std::size_t start = 0; start < input_.size(); start += period) {  // value(), in a loop that vectorises
      float* const run = &input_[start];
      const auto length = static_cast<int>(std::min(period, input_.size() - start));
      for (int i = 0; i < length; ++i) run[i] = static_cast<float>(first + i);
    }
  }

  // Small calls are timed as a batch, and others each by itself after a barrier, the same one for both sides.
  template <class Call>
  double time(Call call) {
    const std::size_t bytes = count_ * sizeof(float);
    const bool batched = bytes <= largest_batched;
    const std::size_t wanted = batched ? most_calls() : std::clamp<std::size_t>(largest / bytes, 4, most_calls() / 4);
    const std::size_t calls = (wanted + static_cast<std::size_t>(ranks_) - 1) / static_cast<std::size_t>(ranks_) *
                              static_cast<std::size_t>(ranks_);
    Clock::duration total{};
    barrier(team_);
    Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < calls; ++i) {
      prepare_next_call();
      if (!batched) {
        barrier(team_);
        start = Clock::now();
      }
      call();
      if (!batched || i + 1 == calls) total += Clock::now() - start;
    }
    return std::chrono::duration<double>(total).count() / static_cast<double>(calls);
  }

  [[nodiscard]] std::size_t most_calls() const { return ranks_ <= 2 ? 4000 : 400; }

  void call_mpi(const MpiFunctions& mpi) const {
    const float* const in = input_.data();
    float* const out = output_.data();
    const auto n = static_cast<int>(count_);
    MPI_Comm world = MPI_COMM_WORLD;
    switch (collective_) {
      case Collective::barrier: mpi.barrier(world); break;
      case Collective::broadcast: mpi.broadcast(out, n, MPI_FLOAT, root_, world); break;
      case Collective::reduce: mpi.reduce(in, out, n, MPI_FLOAT, MPI_SUM, root_, world); break;
      case Collective::allreduce: mpi.allreduce(in, out, n, MPI_FLOAT, MPI_SUM, world); break;
      case Collective::reduce_scatter: mpi.reduce_scatter(in, out, n, MPI_FLOAT, MPI_SUM, world); break;
      case Collective::allgather: mpi.allgather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, world); break;
      case Collective::alltoall: mpi.alltoall(in, n, MPI_FLOAT, out, n, MPI_FLOAT, world); break;
      case Collective::gather: mpi.gather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, root_, world); break;
      case Collective::scatter: mpi.scatter(in, n, MPI_FLOAT, out, n, MPI_FLOAT, root_, world); break;
    }
  }

  void call_api() const {
    switch (collective_) {
      case Collective::barrier: return barrier(team_);
      case Collective::broadcast: return broadcast(team_, output_, root_);
      case Collective::reduce: return reduce(team_, input_, output_, Op::sum, root_);
      case Collective::allreduce: return allreduce(team_, input_, output_, Op::sum);
      case Collective::reduce_scatter: return reduce_scatter(team_, input_, output_, Op::sum);
      case Collective::allgather: return allgather(team_, input_, output_);
      case Collective::alltoall: return alltoall(team_, input_, output_);
      case Collective::gather: return gather(team_, input_, output_, root_);
      case Collective::scatter: return scatter(team_, input_, output_, root_);
    }
  }

  Team team_;
  Collective collective_;
  std::size_t count_;
  int rank_;
  int ranks_;
  int root_ = 0;
  int calls_ = 0;
  std::vector<std::vector<float>> vectors_;
  std::vector<SharedRegion<float>> regions_;
  std::span<float> input_;
  std::span<float> output_;
};

void add_series(const Team& team, Series series) {
  for (std::size_t index = 0; index < detail::collective_traits.size(); ++index) {
    const auto collective = static_cast<Collective>(index);
    const auto add = [&](std::size_t bytes) {
      add_cell(detail::text(series == Series::region ? "region/" : "ordinary/", collective, "/", bytes), [=] {
        const auto cell = std::make_shared<Cell>(team, series, collective, bytes);
        return Match{[=] { return series == Series::region ? cell->time_api() : cell->time_mpi(drop_in); },
                     [=] { return cell->time_mpi(system_mpi); }, [=] { return cell->is_right(); }};
      });
    };
    if (collective == Collective::barrier) add(0);
    for (std::size_t bytes = 8; collective != Collective::barrier && bytes <= largest; bytes *= 8) add(bytes);
  }
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const mullion::Team team{MPI_COMM_WORLD};
  add_series(team, mullion::bench::Series::ordinary);
  add_series(team, mullion::bench::Series::region);
  const int status = mullion::bench::run_cells(argc, argv);
  MPI_Finalize();
  return status;
}
