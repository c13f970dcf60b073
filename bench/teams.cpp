// What a team costs in time and memory, against the calls of MPI's that it makes.
#include <ctime>
#include <list>

#include "bench/harness/memory.hpp"
#include "bench/harness/words.hpp"

namespace mullion::bench {
namespace {

class MpisShare {
 public:
  MpisShare() {
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create(MPI_COMM_WORLD, group, &all_);
    MPI_Group_free(&group);
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node_);
  }
  MpisShare(const MpisShare&) = delete;
  MpisShare& operator=(const MpisShare&) = delete;
  ~MpisShare() {
    MPI_Comm_free(&node_);
    MPI_Comm_free(&all_);
  }

 private:
  MPI_Comm all_ = MPI_COMM_NULL;
  MPI_Comm node_ = MPI_COMM_NULL;
};

// With a first call, which sets up the team's engine.
struct UsedTeam {
  UsedTeam() { barrier(team); }
  Team team{MPI_COMM_WORLD};
};

struct UsedSubteam {
  UsedSubteam() { barrier(team); }
  Team team = world().split(0);
};

class MpisSplit {
 public:
  MpisSplit() {
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part_);
    MPI_Barrier(part_);
  }
  MpisSplit(const MpisSplit&) = delete;
  MpisSplit& operator=(const MpisSplit&) = delete;
  ~MpisSplit() { MPI_Comm_free(&part_); }

 private:
  MPI_Comm part_ = MPI_COMM_NULL;
};

constexpr std::size_t held_at_once = 16;

template <class Thing>
double seconds_to_make() {
  const Team ends_dropped_teams{MPI_COMM_WORLD};
  std::list<Thing> held;
  barrier(world());
  return mean_seconds(held_at_once, [&](std::size_t /*i*/) { held.emplace_back(); });
}

// Where ranks share cores, the time that passes is the sum of theirs. With a core for each, it would be about this.
void print_processor_time() {
  const Team ends_dropped_teams{MPI_COMM_WORLD};
  std::list<UsedTeam> held;
  const std::clock_t start = std::clock();
  while (held.size() < held_at_once) held.emplace_back();
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / held_at_once;
  const double slowest = on_slowest_rank(seconds);
  if (world().rank() == 0)
    std::printf("| the busiest rank's processor time in making a team | %.2f ms |\n", slowest * 1e3);
}

void print_memory() {
  std::vector<float> data(std::size_t{1} << 20U, 1);
  std::list<UsedTeam> held(1);
  allreduce(held.back().team, inplace(data), Op::max);
  const long before = proportional_kibibytes();
  for (std::size_t i = 0; i < held_at_once; ++i) allreduce(held.emplace_back().team, inplace(data), Op::max);
  const long each = (proportional_kibibytes() - before) / long{held_at_once};
  if (world().rank() == 0) std::printf("| a team's memory, MPI's included | %ld KiB a rank |\n", each);
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  using namespace mullion::bench;
  MPI_Init(&argc, &argv);
  print_memory();
  print_processor_time();
  add_cell("team/making/0", [] {
    return Match{seconds_to_make<UsedTeam>, seconds_to_make<MpisShare>, [] { return true; }};
  });
  add_cell("team/splitting/0", [] {
    return Match{seconds_to_make<UsedSubteam>, seconds_to_make<MpisSplit>, [] { return true; }};
  });
  const int status = run_cells(argc, argv);
  MPI_Finalize();
  return status;
}
