// Counts the primes below a million. Each rank keeps a queue of ranges in one-sided regions of its own size, and the
// shares are unfair. A rank that has emptied its queue takes from the others', which do not stop to hand anything over.
#include <mullion/mullion.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

using namespace mullion;

namespace {

constexpr int limit = 1000000;
constexpr int primes_below_limit = 78498;
constexpr int task_size = 2000;

struct Task {
  int begin;
  int end;
};

struct QueueKeys {
  RegionKey tasks;
  RegionKey taken;
};

struct Queue {
  Remote<Task> tasks;
  Remote<int> taken;
};

struct Tally {
  int primes = 0;
  int stolen = 0;
};

int count_primes(Task task) {
  int count = 0;
  for (int number = std::max(task.begin, 2); number < task.end; ++number) {
    int divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    count += divisor * divisor > number ? 1 : 0;
  }
  return count;
}

// Rank 0 has three tasks in four, and all share the rest.
std::vector<Task> tasks_of(const Team& team) {
  std::vector<Task> tasks;
  for (int i = 0; i < limit / task_size; ++i) {
    if (team.rank() == (i % 4 == 0 ? i / 4 % team.size() : 0)) tasks.push_back({i * task_size, (i + 1) * task_size});
  }
  return tasks;
}

// Every rank's queue. The remotes keep the memory alive after its owner's handles are gone.
std::vector<Queue> open_queues(const Team& team) {
  const std::vector<Task> own = tasks_of(team);
  const OneSidedRegion<Task> tasks{team, own.size()};
  const OneSidedRegion<int> taken{team, 1};
  std::ranges::copy(own, tasks.local().begin());

  std::vector<Queue> queues;
  for (const QueueKeys& keys : allgather(team, QueueKeys{tasks.key(), taken.key()})) {
    queues.push_back({{team, keys.tasks}, {team, keys.taken}});
  }
  barrier(team);  // a key alone keeps nothing alive
  return queues;
}

Tally work(const Team& team) {
  const std::vector<Queue> queues = open_queues(team);
  Tally tally;
  for (int hops = 0; hops < team.size(); ++hops) {
    const auto& [tasks, taken] = queues[static_cast<std::size_t>((team.rank() + hops) % team.size())];
    for (int next = 0; (next = taken.fetch(0, Op::sum, 1)) < std::ssize(tasks);) {
      tally.primes += count_primes(tasks.get(next));
      tally.stolen += hops > 0 ? 1 : 0;
    }
  }
  return {allreduce(team, tally.primes, Op::sum), allreduce(team, tally.stolen, Op::sum)};
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD};
  const auto [primes, stolen] = work(team);
  const bool right = primes == primes_below_limit;
  if (team.rank() == 0)
    std::printf("%d primes is %s; %d tasks were stolen\n", primes, right ? "right" : "WRONG", stolen);
  MPI_Finalize();
  return right ? 0 : 1;
}
