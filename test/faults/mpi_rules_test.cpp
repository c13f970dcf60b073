// What the library must ask of MPI, or must not, for the sake of MPIs and networks that the tests cannot run on.
#include <cstring>
#include <map>
#include <set>
#include <thread>

#include "lib/system/pages.hpp"
#include "rma/team/team_state.hpp"
#include "rma/team/team_window.hpp"
#include "test/faults/scene.hpp"

namespace mullion::test {
namespace {

template <class Handle>
Argument as_argument(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Argument>(handle);
  } else {
    return static_cast<std::uint32_t>(handle);
  }
}

// The upper half of a register that passes an int may hold anything.
template <class Handle>
bool is(Argument argument, Handle handle) {
  return (std::is_pointer_v<Handle> ? argument : static_cast<std::uint32_t>(argument)) == as_argument(handle);
}

// Open MPI's cm layer makes no progress in MPI_Iprobe.
TEST(MpiRules, ProgressIsDrivenByTestingARequest) {
  const Team team{MPI_COMM_WORLD, {.transport = Transport::automatic}};
  barrier(team);
  int tests = 0;
  const Spy spy{[&](std::string_view name, const Arguments& /*arguments*/) { tests += name == "Test" ? 1 : 0; }};
  team.progress();
  EXPECT_GT(std::exchange(tests, 0), 0);
  if (team.rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds{200});
  barrier(team);
  EXPECT_TRUE(team.rank() == 0 || tests > 0);
}

// The ucx component of Open MPI 4.1 takes no more.
TEST(MpiRules, ADynamicWindowGetsAtMost32Attachments) {
  constexpr std::size_t tried = 40;
  std::vector<std::byte> memory(2 * tried * detail::page_size());
  const Team team{MPI_COMM_WORLD};
  detail::Window window = detail::make_dynamic_window(detail::TeamAccess::state_of(team).context);
  ASSERT_TRUE(window);
  int asked = 0;
  const Spy spy{[&](std::string_view name, const Arguments& /*arguments*/) { asked += name == "Win_attach" ? 1 : 0; }};
  for (std::size_t i = 0; i < tried; ++i) {
    EXPECT_EQ(window.attach(std::span{memory}.subspan(2 * i * detail::page_size(), 8)), i < 32);
  }
  EXPECT_EQ(asked, 32);
  for (std::size_t i = 0; i < 32; ++i) window.detach(&memory[2 * i * detail::page_size()]);
  meet();
}

TEST(MpiRules, ThreadsThatMakeTeamsFromIdsUseTagsOfTheirOwnAndLeaveTheWorldsErrorHandler) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  std::array<int, 2> tags{};
  const auto make_teams = [](const std::vector<std::string>& ids, int& tag) {
    const Spy spy{[&](std::string_view name, const Arguments& arguments) {
      if (name == "Comm_create_group") tag = static_cast<int>(arguments[2]);
      EXPECT_FALSE(name == "Comm_set_errhandler" && is(arguments[0], MPI_COMM_WORLD));
    }};
    for (int round = 0; round < 10; ++round) EXPECT_EQ(allreduce(Team::from_ids(ids), 1, Op::sum), std::ssize(ids));
  };
  const std::vector<std::string> ids = all_ids();
  const std::vector<std::string> some =
      world().rank() == 0 ? std::vector{ids[0]} : std::vector(ids.begin() + 1, ids.end());
  std::thread other{make_teams, some, std::ref(tags[0])};
  make_teams(ids, tags[1]);
  other.join();
  EXPECT_NE(tags[0], tags[1]);
}

// MPI promises atomicity only between operations that name the same datatype. The MPIs here do better, so the window
// is given the name of a component that does not.
TEST(MpiRules, AllAtomicsOnAFloatNameOneDatatype) {
  if (!detail::is_open_mpi()) GTEST_SKIP() << "only Open MPI's windows tell their component by their name";
  const std::map<std::string_view, std::size_t> places{
      {"Accumulate", 2}, {"Get_accumulate", 2}, {"Fetch_and_op", 2}, {"Compare_and_swap", 3}};
  const Team team{MPI_COMM_WORLD, {.transport = Transport::rma}};
  std::set<Argument> datatypes;
  const Spy spy{[&](std::string_view name, const Arguments& arguments) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (name == "Win_get_name") std::memcpy(reinterpret_cast<char*>(arguments[1]), "ucx", sizeof "ucx");
    if (places.contains(name)) datatypes.insert(arguments[places.at(name)]);
  }};
  const SharedRegion<float> region{team, 2};
  const Remote<float> first = region.on(0);
  datatypes.clear();
  for (int round = 0; round < 10; ++round) {
    first.apply(0, Op::sum, 1.0F);
    for (float seen = first.load(0); !first.compare_exchange(0, seen, seen + 2).swapped;) seen = first.load(0);
    first.store(1, 5.0F);
  }
  EXPECT_THAT(datatypes, testing::ElementsAre(as_argument(MPI_UINT32_T)));
  barrier(team);
  EXPECT_EQ(first.load(0), static_cast<float>(30 * team.size()));
  barrier(team);
}

}  // namespace
}  // namespace mullion::test
