#include <numeric>

#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

using StreamMessages = Gpu;

std::vector<short> head_from(int rank, std::size_t count) {
  std::vector<short> letter(count);
  for (std::size_t i = 0; i < count; ++i) letter[i] = static_cast<short>(i % 9973 + 7 * detail::at(rank));
  return letter;
}

TEST_F(StreamMessages, GoAroundARingAtAnySizeEachWay) {
  const Team team{MPI_COMM_WORLD, {.gpu_blocks = 2}};
  for (const std::size_t unit : {0U, 1U, 3001U, 170001U}) {
    const auto count_from = [&](int sender) { return unit * detail::at(1 + sender % 2); };
    const OnDevice<short> sent{head_from(rank, count_from(rank))};
    const OnDevice<short> received{count_from(left)};
    sendrecv(team, sent, right, received, left, on_stream());
    finish(team);
    EXPECT_TRUE(received.values() == head_from(left, count_from(left))) << unit;
  }
}

TEST_F(StreamMessages, MatchInOrderAndNeedNoOtherRank) {
  if (ranks == 1) GTEST_SKIP() << "it needs two ranks";
  const Team team{MPI_COMM_WORLD};
  const std::vector<short> letter = head_from(0, 9000);
  const OnDevice<short> data{rank == 0 ? letter : std::vector<short>(letter.size())};
  for (std::size_t start = 0; start < letter.size(); start += 1000) {
    const Buffer piece{data.data() + start, 1000, DType::int16};
    if (rank == 0) send(team, piece, ranks - 1, on_stream());
    if (rank == ranks - 1) receive(team, piece, 0, persistent).start(on_stream());
  }
  finish(team);
  EXPECT_EQ(data.values() == letter, rank == 0 || rank == ranks - 1);
}

TEST_F(StreamMessages, MayWaitWhileATeamIsMadeAndAnotherEnds) {
  if (ranks == 1 || !gpus_reach_each_other()) GTEST_SKIP() << "it needs two GPUs that reach each other";
  const OnDevice<int> data{1, rank};
  gpu::connect(world());
  gpu::connect(Team{MPI_COMM_WORLD});
  if (rank == 0) receive(world(), data, 1, on_stream());
  const Team next{MPI_COMM_WORLD};
  if (rank == 1) send(world(), data, 0, on_stream());
  finish();
  EXPECT_EQ(data.values()[0], std::max(rank, 1));
}

TEST_F(StreamMessages, RunInATeamMadeFromIdsOfSomeRanks) {
  const std::vector<std::string> all = all_ids();
  if (rank % 2 != 0) return;
  std::vector<std::string> ids;
  for (int member = (ranks - 1) / 2 * 2; member >= 0; member -= 2) ids.push_back(all[detail::at(member)]);
  const Team team = Team::from_ids(ids);
  const OnDevice<int> data{5, rank};
  broadcast(team, data, 0, on_stream());
  finish(team);
  EXPECT_THAT(data.values(), testing::Each((ranks - 1) / 2 * 2));
}

}  // namespace
}  // namespace mullion::test
