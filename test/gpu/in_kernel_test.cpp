#include <numeric>

#include "test/gpu/kernels.hpp"
#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

using testing::Each;

class InKernels : public Gpu {
 protected:
  struct Stage {
    Team team;
    gpu::DeviceRegion<std::uint8_t> bytes;
    gpu::DeviceRegion<std::uint64_t> words;
    Scene scene;
  };

  [[nodiscard]] Stage stage(const Settings& settings = {}) const {
    const Team team{MPI_COMM_WORLD, settings};
    const gpu::DeviceRegion<std::uint8_t> bytes{team, 4000};
    const gpu::DeviceRegion<std::uint64_t> words{team, 8};
    Stage made{team, bytes, words, {gpu::connect(team), bytes.handle(), words.handle(), stream()}};
    meet();
    return made;
  }

  // Rank 0 makes it.
  void expect_reported(Mistake mistake, ErrorCode code, const std::string& why, const Settings& settings = {}) const {
    const OnDevice<std::uint8_t> buffer{16, 1};
    const auto [team, bytes, words, scene] = stage(settings);
    if (rank == 0 || (rank == 1 && mistake == Mistake::step_of_own_count)) make_mistake(scene, mistake, buffer.data());
    if (rank == 0) expect_error(code, why, [&, &team = team] { finish(team); });
    EXPECT_GPU(hipStreamSynchronize(stream()));
    EXPECT_THAT(bytes.on(rank).get(0, 4000), Each(0));
    if (rank == 0 && code == ErrorCode::timeout) {
      EXPECT_EQ(buffer.values()[0], 2);
    }
    meet();
  }
};

class InKernelsOfOneNode : public InKernels {
 protected:
  void SetUp() override {
    InKernels::SetUp();
    if (!IsSkipped() && !gpus_reach_each_other()) GTEST_SKIP() << needs_reach;
  }
};

TEST_F(InKernelsOfOneNode, AThreadAWaveOrABlockPutsAndGetsAtAnyAlignment) {
  const auto [team, bytes, words, scene] = stage();
  const auto pattern_of = [](int owner) {
    std::vector<std::uint8_t> pattern(3000);
    std::iota(pattern.begin(), pattern.end(), owner + 1);
    return pattern;
  };
  const OnDevice<std::uint8_t> from{pattern_of(rank)};
  for (const Crowd crowd : {Crowd::thread, Crowd::wave, Crowd::block}) {
    for (const std::size_t offset : {0U, 3U, 4U, 8U, 17U}) {
      const Copying how{crowd, offset % 2 == (crowd == Crowd::wave ? 0 : 1), offset, offset == 3 ? 2U : 2999U};
      const std::size_t skew = offset == 17 ? 1 : 0;
      const OnDevice<std::uint8_t> to{3000};
      bytes.on(rank).put(0, std::vector<std::uint8_t>(4000));
      barrier(team);
      put_and_get(scene, how, from.data() + skew, to.data() + skew);
      finish(team);
      barrier(team);
      std::vector<std::uint8_t> in_part(4000);
      std::copy_n(&pattern_of(left)[skew], how.count, &in_part[offset]);
      std::vector<std::uint8_t> got_back(3000);
      std::copy_n(&pattern_of(rank)[skew], how.count, &got_back[skew]);
      EXPECT_TRUE(bytes.on(rank).get(0, 4000) == in_part) << offset;
      EXPECT_TRUE(to.values() == got_back) << offset;
    }
  }
}

TEST_F(InKernelsOfOneNode, WhoeverSeesASignalSeesItsData) {
  const auto [team, bytes, words, scene] = stage();
  const OnDevice<unsigned> errors{1};
  signal_around(scene, 25, errors.data());
  finish(team);
  EXPECT_EQ(errors.values()[0], 0U);
  EXPECT_EQ(words.on(rank).get(0), 25U);
  barrier(team);
}

TEST_F(InKernelsOfOneNode, AtomicsLoseNothing) {
  const auto [team, bytes, words, scene] = stage();
  const gpu::DeviceRegion<float> floats{team, 1};
  const std::uint64_t threads = 2 * test_threads * detail::at(ranks);
  const OnDevice<std::uint64_t> tickets{2 * test_threads};
  contend({scene, floats.handle(), tickets.data()});
  finish(team);
  std::vector<std::uint64_t> all(threads);
  allgather(team, tickets, all);
  std::ranges::sort(all);
  for (std::uint64_t i = 0; i < threads; ++i) ASSERT_EQ(all[i], i);
  const std::vector<std::uint64_t> found = words.on(0).get(0, 7);
  EXPECT_THAT(words.on(0).get(0, 5),
              testing::ElementsAre(threads, threads - 1, ~std::uint64_t{0}, 0 - 2 * threads, 3 * threads));
  EXPECT_EQ(found[5] + found[6], threads * (threads + 1) / 2);
  EXPECT_THAT(bytes.on(0).get(0, 5), testing::ElementsAre(0, 5, 5, 9, 0));
  EXPECT_EQ(floats.on(0).get(0), static_cast<float>(threads) / 2);
}

TEST_F(InKernels, ADirectPointerIsNullOnlyOutOfReach) {
  const auto [team, bytes, words, scene] = stage();
  const OnDevice<std::uint8_t> is_null{detail::at(ranks)};
  store_directly(scene, is_null.data());
  finish(team);
  barrier(team);
  for (int peer = 0; peer < ranks; ++peer) {
    const bool is_in_reach = words.on(peer).direct() != nullptr;
    EXPECT_EQ(is_null.values()[detail::at(peer)], is_in_reach ? 0 : 1);
    EXPECT_EQ(words.on(rank).get(peer), is_in_reach ? detail::at(peer) + 1 : 0);
  }
}

TEST_F(InKernels, ABadRankOrOffsetTouchesNothingAndIsAnErrorOnTheHost) {
  expect_reported(Mistake::no_such_rank, ErrorCode::out_of_range,
                  "a kernel on rank 0 asked for rank [1-9], but the team has ranks 0 to");
  expect_reported(Mistake::foreign_address, ErrorCode::out_of_range, "offset 4000");
  expect_reported(Mistake::beyond_the_part, ErrorCode::out_of_range,
                  "2 elements at offset 3999, outside the 4000 in the part of rank 0");
  if (gpus_reach_each_other()) return;
  expect_reported(Mistake::last_rank, ErrorCode::unsupported, "asked for rank [1-9], which is out of its reach");
  expect_reported(Mistake::lonely_barrier, ErrorCode::unsupported, "out of its reach");
}

TEST_F(InKernelsOfOneNode, AWaitTimesOut) {
  const Settings soon{.timeout = std::chrono::seconds{1}};
  if (ranks == 1)
    expect_reported(Mistake::endless_wait, ErrorCode::timeout, "rank 0 waited 1s .MULLION_TIMEOUT. for a signal", soon);
  if (ranks > 1)
    expect_reported(Mistake::lonely_barrier, ErrorCode::timeout, "rank 0 waited 1s .MULLION_TIMEOUT. for rank 1", soon);
}

TEST_F(InKernels, AWaitEndsWhenAnotherRankAborts) {
  const OnDevice<std::uint8_t> verdict{1};
  const auto [team, bytes, words, scene] = stage();
  make_mistake(scene, Mistake::endless_wait, verdict.data());
  if (rank == ranks - 1) team.abort("enough");
  finish(world());  // any wait will do
  EXPECT_EQ(verdict.values()[0], 2);
  expect_error(ErrorCode::aborted, "enough", [&, &team = team] { team.check(); });
}

TEST_F(InKernels, AWaitOnTheDefaultStreamDoesNotHoldUpAnOrdinaryCall) {
  const OnDevice<std::uint8_t> verdict{1};
  const OnDevice<int> data{5000, 1};
  const OnDevice<int> unused_so_far{5000};
  auto [team, bytes, words, scene] = stage();
  allreduce(team, inplace(data), Op::sum);  // so that the next allocate nothing
  scene.stream = nullptr;
  make_mistake(scene, Mistake::endless_wait, verdict.data());
  allreduce(team, data, unused_so_far, Op::sum);
  meet();
  team.abort("enough");
  EXPECT_THAT(unused_so_far.values(), Each(ranks * ranks));
}

TEST_F(InKernels, AWaitEndsWhenItsTeamIsDropped) {
  const OnDevice<std::uint8_t> verdict{1};
  make_mistake(stage().scene, Mistake::endless_wait, verdict.data());
  EXPECT_GPU(hipStreamSynchronize(stream()));
  EXPECT_EQ(verdict.values()[0], 2);
}

TEST_F(InKernels, AnotherTeamsRegionIsAnError) {
  const OnDevice<std::uint8_t> unused{1};
  const Stage theirs = stage();
  const Team team{MPI_COMM_WORLD};
  Scene scene = theirs.scene;
  scene.team = gpu::connect(team);
  meet();
  make_mistake(scene, Mistake::last_rank, unused.data());
  expect_error(ErrorCode::invalid_argument, "a region that is not one of its team's", [&] { finish(team); });
  meet();
  EXPECT_EQ(theirs.bytes.on(rank).get(0), 0);
}

TEST_F(InKernelsOfOneNode, ABadStepIsAnErrorOnTheHost) {
  expect_reported(Mistake::step_to_itself, ErrorCode::invalid_argument, "with itself or one rank twice");
  if (ranks == 1) return;
  expect_reported(Mistake::step_too_long, ErrorCode::out_of_range,
                  "a step of 1048576 elements, but one with peers takes at most");
  expect_reported(Mistake::step_of_own_count, ErrorCode::mismatch, "a step of 5 bytes, but rank 1 sent 6");
}

TEST_F(InKernelsOfOneNode, StepsMakeARingWhoseSumsStayUnrounded) {
  const auto [team, bytes, words, scene] = stage();
  for (const GpuProtocol protocol :
       {GpuProtocol::automatic, GpuProtocol::ll, GpuProtocol::ll128, GpuProtocol::simple}) {
    const std::size_t count = scene.team.capacity<BFloat16>(protocol) - (protocol == GpuProtocol::automatic ? 1 : 0);
    const std::size_t all = 2 * count * detail::at(ranks);
    const auto given = [](int owner, std::size_t i) { return owner == 0 ? 256 : static_cast<float>(i % 7); };
    std::vector<BFloat16> own(all);
    for (std::size_t i = 0; i < all; ++i) own[i] = BFloat16{given(rank, i)};
    const OnDevice<BFloat16> input{own};
    const OnDevice<BFloat16> output{all};
    average_around_ring(scene, protocol, input.data(), output.data(), count);
    finish(team);
    const std::vector<BFloat16> found = output.values();
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < all; ++i) {
      const BFloat16 expected{(256 + static_cast<float>(ranks - 1) * given(1, i)) / static_cast<float>(ranks)};
      wrong += static_cast<float>(found[i]) != static_cast<float>(expected) ? 1U : 0U;
    }
    EXPECT_EQ(wrong, 0U) << static_cast<int>(protocol);
  }
  barrier(team);
}

TEST_F(InKernelsOfOneNode, AStepHasSeveralPeersInAndOut) {
  const auto [team, bytes, words, scene] = stage();
  std::vector<int> own(1001);
  for (std::size_t i = 0; i < own.size(); ++i)
    own[i] = i % detail::at(ranks) == detail::at(rank) ? static_cast<int>(i) : -1;
  const OnDevice<int> input{own};
  for (const GpuProtocol protocol : {GpuProtocol::ll, GpuProtocol::ll128, GpuProtocol::simple}) {
    const OnDevice<int> output{2 * own.size()};
    maximum_by_star(scene, protocol, input.data(), output.data(), own.size());
    finish(team);
    std::vector<int> expected(2 * own.size());
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<int>(i % own.size());
    EXPECT_TRUE(output.values() == expected) << static_cast<int>(protocol);
  }
  barrier(team);
}

}  // namespace
}  // namespace mullion::test
