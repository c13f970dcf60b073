// Regions and one-sided operations in C++, as a user of this release wrote them.
#include <mullion/mullion.hpp>

#include <array>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <vector>

namespace {

using namespace mullion;

void expect(bool is_right, const char* what) {
  if (is_right) return;
  std::fprintf(stderr, "WRONG: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void put_and_get(const Team& team, int right, int left) {
  SharedRegion<double> grid{team, 12};
  const Remote<double> east = grid.on(right);
  const std::vector<double> column(3, team.rank());
  east.put(0, 1.5);
  east.put(Section{1, {{3, 4}}}, column);
  Request done = east.put(Section::box({3, 4}, {0, 2}, {3, 1}), column, nonblocking);
  east.put(3, 2.5, detached);
  done.wait();
  team.quiet();
  barrier(team);
  expect(grid.local()[0] == 1.5 && grid.local()[9] == left && grid.local()[10] == left, "put");
  expect(east.get(3, nonblocking).wait() == 2.5 && east.get(0, 2) == std::vector{1.5, column[0]}, "get");
  expect(grid.subregion(4, 4).as<std::byte>().size() == 32, "pieces");
  grid.close();
}

void update(const Team& team, int right, int left) {
  const SharedRegion<std::int64_t> counters{team, 4};
  const Remote<std::int64_t> home = counters.on(0);
  const Lock lock{team, 0};
  home.apply(0, Op::sum, 2);
  home.apply(std::array{1, 1}, Op::sum, 1);
  const auto [swapped, seen] = home.compare_exchange(2, 0, 9);
  expect(seen == (swapped ? 0 : 9) && allreduce(team, swapped ? 1 : 0, Op::sum) == 1, "compare_exchange");
  {
    const std::lock_guard guard{lock};
    home.put(3, home.get(3) + 2);
  }
  barrier(team);
  for (const int offset : {0, 1, 3}) expect(home.load(offset) == 2 * team.size(), "atomics and locks");

  const SharedRegion<int> inbox{team, 1};
  const SharedRegion<std::uint64_t> flags{team, 2};
  inbox.on(right).put_signal(0, team.rank(), flags.on(right), 1, Signal::add, 1);
  expect(flags.wait_until_any(std::array{0, 1}, Compare::equal, 1) == 1 && inbox.local()[0] == left, "put_signal");
  expect(flags.wait_until(1, Compare::greater, 0) == 1 && !flags.test(0, Compare::not_equal, 0), "waits and tests");
}

void share_by_key_and_expose(const Team& team, int right, int /*left*/) {
  const OneSidedRegion<int> own{team, 1};
  own.local()[0] = team.rank();
  const std::vector<RegionKey> keys = allgather(team, own.key());
  expect(Remote<int>{team, keys[static_cast<std::size_t>(right)]}.get(0) == right, "a key");

  std::vector<int> field{team.rank()};
  SharedRegion<int> exposed = expose(team, field);
  expect(exposed.on(right).get(0) == right, "expose");
  exposed.close();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD};
  for (const auto use : {put_and_get, update, share_by_key_and_expose}) {
    use(team, (team.rank() + 1) % team.size(), (team.rank() + team.size() - 1) % team.size());
  }
  MPI_Finalize();
}
