// Teams, collectives and messages in C++, as a user of this release wrote them.
#include <mullion/mullion.hpp>

#include <array>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

namespace {

using namespace mullion;
using namespace std::chrono_literals;
using Ints = std::vector<int>;

void expect(bool is_right, const char* what) {
  if (is_right) return;
  std::fprintf(stderr, "WRONG: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

Ints counting(int first, int count) {
  Ints numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

void use_even_blocks(const Team& team, int rank, int ranks) {
  const int total = ranks * (ranks - 1) / 2;
  barrier(team);
  fanin(team, 0);
  fanout(team, 0);
  int word = rank + 7;
  broadcast(team, word, ranks - 1);
  expect(word == ranks + 6, "broadcast");
  expect(allreduce(team, rank, Op::sum) == total, "allreduce");
  expect(allreduce(team, std::array{rank, -rank}, Op::max) == std::array{ranks - 1, 0}, "allreduce of an array");
  expect(reduce(team, Ints{rank}, Op::sum, 0) == (rank == 0 ? Ints{total} : Ints{}), "reduce");
  expect(reduce_scatter(team, counting(0, ranks), Op::sum) == Ints{rank * ranks}, "reduce_scatter");
  expect(scan(team, 1, Op::sum) == rank + 1 && exscan(team, 1, Op::sum) == rank, "the scans");
  expect(allgather(team, rank) == counting(0, ranks), "allgather");
  expect(gather(team, rank, 0) == (rank == 0 ? counting(0, ranks) : Ints{}), "gather");
  expect(scatter(team, counting(5, ranks), 0) == Ints{5 + rank}, "scatter");
  expect(alltoall(team, Ints(static_cast<std::size_t>(ranks), rank)) == counting(0, ranks), "alltoall");

  std::vector<float> mean(100'000, 3.0F);
  allreduce(team, inplace(mean), Op::avg);
  expect(mean.back() == 3.0F, "a large allreduce in place");
  expect(allreduce(team, Located<double>{1.0 - rank, rank}, Op::minloc).index == ranks - 1, "minloc");
  expect(allreduce(team, rank, [](int /*left*/, int right) { return right; }) == ranks - 1, "a function");
  expect(allreduce(team, rank, commutative(std::plus<int>{})) == total, "a commutative function");
  expect(exact_sum(team, std::array{1e100, 1.0, -1e100}) == ranks, "exact_sum");
}

void use_uneven_blocks(const Team& team, int rank, int ranks) {
  const Layout layout{counting(0, ranks)};
  const Ints all = counting(0, ranks * (ranks - 1) / 2);
  const Ints own = counting(rank * (rank - 1) / 2, rank);
  expect(allgatherv(team, own, layout) == all, "allgatherv");
  Ints whole(all.size());
  gatherv(team, own, whole, layout, 0);
  expect(rank != 0 || whole == all, "gatherv");
  Ints block(own.size());
  scatterv(team, all, layout, block, 0);
  expect(block == own, "scatterv");
  block.assign(block.size(), -1);
  reduce_scatterv(team, all, layout, block, Op::max);
  expect(block == own, "reduce_scatterv");
  const auto [data, received] = alltoallv(team, all, layout);
  expect(data.size() == own.size() * static_cast<std::size_t>(ranks), "alltoallv");
}

void use_each_way_of_calling(const Team& team, int rank, int ranks) {
  const Ints one{1};
  Ints sum{0};
  Future<int> future = allreduce(team, 2, Op::sum, nonblocking);
  Request request = allreduce(team, one, sum, Op::sum, nonblocking);
  wait_all(request, future);
  expect(future.wait() == 2 * ranks && sum[0] == ranks, "nonblocking calls");
  allreduce(team, inplace(sum), Op::sum, detached);
  team.quiet();
  expect(sum[0] == ranks * ranks, "a detached call");

  // Plans match in the order in which they are started, and not in that in which they were made.
  Ints first{1};
  Ints second{100};
  Plan of_first = allreduce(team, inplace(first), Op::sum, persistent);
  Plan of_second = allreduce(team, inplace(second), Op::sum, persistent);
  (rank == 0 ? of_first : of_second).start().wait();
  expect((rank == 0 ? first : second)[0] == 1 + 100 * (ranks - 1), "plans");

  const int right = (rank + 1) % ranks;
  const int left = (rank + ranks - 1) % ranks;
  const Ints name{rank};
  Ints heard{-1};
  sendrecv(team, name, right, heard, left);
  expect(heard[0] == left, "sendrecv");
  Request sent = send(team, name, left, nonblocking);
  receive(team, heard, right);
  sent.wait();
  expect(heard[0] == right, "send and receive");
}

void use_teams(const Team& team, int rank, int ranks) {
  const Team odd = team.split(rank % 2 == 1 ? 0 : -1, -rank);
  expect(odd ? odd.size() == ranks / 2 && allreduce(odd, 1, Op::sum) == ranks / 2 : rank % 2 == 0, "split");
  expect(team.node().size() == ranks, "node");
  expect(Team::from_ids(std::vector<std::string>{member_id()}).size() == 1, "from_ids");

  const Team tuned{MPI_COMM_WORLD, Settings{}.set("tune", "allreduce:0-inf:@ring").set("transport", "message")};
  expect(allreduce(tuned, 1, Op::sum) == ranks, "settings");
  try {
    fanout(team, ranks);
    expect(false, "a bad root");
  } catch (const Error& error) {
    expect(error.code() == ErrorCode::out_of_range, "the code of a bad root");
  }
  team.progress();
  team.check();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD, {.timeout = 100s}};
  for (const auto use : {use_even_blocks, use_uneven_blocks, use_each_way_of_calling, use_teams}) {
    use(team, team.rank(), team.size());
  }
  MPI_Finalize();
}
