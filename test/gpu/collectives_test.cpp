#include <filesystem>
#include <set>
#include <sstream>

#include "coll/algorithms/catalogue.hpp"
#include "test/gpu/support.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

constexpr std::array every_protocol{GpuProtocol::ll, GpuProtocol::ll128, GpuProtocol::simple};

class StreamCollectives : public Gpu {
 protected:
  testing::AssertionResult is_right_on_stream(const Team& team, Case call) const {
    call.in_place &= call.collective != Collective::reduce_scatterv;
    if (!detail::traits_of(call.collective).rooted) call.root = 0;
    Model model{call, rank, ranks};
    return is_right_on_device(model, [&] {
      call_api(team, call, model, on_stream());
      finish(team);
    });
  }

  // The names of the steps of an allreduce, and the blocks that ran them.
  [[nodiscard]] std::pair<std::string, std::set<std::string>> traced(Settings settings, std::size_t count) const {
    const std::string all = trace_of(std::move(settings), [&](const Team& team) {
      EXPECT_TRUE(is_right_on_stream(team, {Collective::allreduce, count}));
    });
    std::istringstream lines{all};
    std::set<std::string> tracks;
    for (std::string line; std::getline(lines, line);) {
      if (const std::size_t at = line.find("\"tid\":");
          at != std::string::npos && line.find("on a stream") != std::string::npos)
        tracks.insert(line.substr(at, line.find(',', at) - at));
    }
    return {all, tracks};
  }
};

TEST_F(StreamCollectives, AreAllRightUnderEachProtocol) {
  int turn = 0;
  for (const GpuProtocol protocol : every_protocol) {
    const Team team{MPI_COMM_WORLD, {.gpu_protocol = protocol, .gpu_blocks = 2}};
    for (const Collective collective : every_collective) {
      for (const std::size_t count : {0U, 3U, 2501U}) {
        ++turn;
        EXPECT_TRUE(is_right_on_stream(team, {collective, count, turn % ranks, turn % 2 == 0}))
            << static_cast<int>(protocol);
      }
    }
  }
}

TEST_F(StreamCollectives, FillWholeSlotsForMoreRoundsThanThereAreSlots) {
  for (const GpuProtocol protocol : every_protocol) {
    const Team team{MPI_COMM_WORLD, {.gpu_protocol = protocol, .gpu_blocks = 1}};
    const std::size_t count = protocol == GpuProtocol::ll ? 9001 : 90001;
    EXPECT_TRUE(is_right_on_stream(team, {Collective::broadcast, count, ranks - 1}));
    EXPECT_TRUE(has_hosts_bits(team, Collective::allreduce, DType::bfloat16, Op::avg, count, 1, on_stream()));
  }
}

TEST_F(StreamCollectives, AreRightByDefaultAtEverySize) {
  for (const std::size_t count : {1U, 2048U, 2049U, 70001U}) {
    for (const Collective collective : {Collective::allreduce, Collective::alltoall}) {
      EXPECT_TRUE(is_right_on_stream(world(), {collective, count}));
    }
  }
}

// Team n has the n-th algorithm of every collective.
TEST_F(StreamCollectives, RunEveryAlgorithmWithTheHostsBits) {
  for (std::size_t n = 0;; ++n) {
    std::vector<const detail::Algorithm*> chosen;
    std::array<std::size_t, every_collective.size()> seen{};
    std::string rules;
    for (const detail::Algorithm& algorithm : detail::catalogue()) {
      if (!algorithm.serves(ranks) || !is_modelled(algorithm.collective) || algorithm.abilities.is_host_only ||
          seen[detail::index_of(algorithm.collective)]++ != n)
        continue;
      chosen.push_back(&algorithm);
      rules += detail::text(algorithm.collective, ":@", algorithm.name, ":slice=256:radix=", 2 + n % 3, "#");
    }
    if (chosen.empty()) break;
    const Team team{MPI_COMM_WORLD,
                    {.tune = rules, .gpu_protocol = every_protocol[(n + detail::at(ranks)) % 3], .gpu_blocks = 2}};
    for (const detail::Algorithm* const algorithm : chosen) {
      const Collective collective = algorithm->collective;
      SCOPED_TRACE(detail::text(collective, " by ", algorithm->name));
      const std::size_t count = has_all(detail::traits_of(collective).input) ? 701 : 1501;
      ASSERT_EQ(selected_algorithm(team, collective, count, DType::uint32), algorithm->name);
      EXPECT_TRUE(is_right_on_stream(team, {collective, count, 1 % ranks, false}));
      EXPECT_TRUE(is_right_on_stream(team, {collective, 67, ranks - 1, true}));
      if (!detail::traits_of(collective).reduces) continue;
      EXPECT_TRUE(has_hosts_bits(team, collective, DType::float32, Op::sum, 301, 0, on_stream()));
      EXPECT_TRUE(has_hosts_bits(team, collective, DType::float16, detail::is_scan(collective) ? Op{Op::sum} : Op::avg,
                                 count, 1, on_stream()));
    }
  }
}

TEST_F(StreamCollectives, GiveTheHostsBitsForEveryOperatorAndType) {
  std::size_t turn = 0;
  for (const DType type : device_types) {
    for (const Op op : operators_on(type)) {
      EXPECT_TRUE(has_hosts_bits(world(), Collective::allreduce, type, op, 45, ++turn % 2, on_stream()))
          << to_string(op) << " on " << to_string(type);
    }
  }
}

// On the emulator LL's flags come round after 64 messages, and everywhere the headers' do after 256.
TEST_F(StreamCollectives, OutlastTheFlagsOfTheirFifos) {
  const Team team{MPI_COMM_WORLD, {.tune = "broadcast:@knomial", .gpu_blocks = 1}};
  constexpr std::size_t calls = 300;
  constexpr std::size_t longest = 2100;
  const auto count_in = [](std::size_t call) { return call % 64 == 5 ? 900 : call % 37 == 0 ? longest : 1; };
  std::vector<int> given(calls * longest);
  for (std::size_t call = 0; call < calls; ++call) std::fill_n(&given[call * longest], count_in(call), call + 1);
  const OnDevice<int> data{rank == 0 ? given : std::vector<int>(given.size())};
  for (std::size_t call = 0; call < calls; ++call)
    broadcast(team, data.local().subspan(call * longest, count_in(call)), 0, on_stream());
  finish(team);
  EXPECT_TRUE(data.values() == given);
}

TEST_F(StreamCollectives, KeepCallOrderAcrossStreamsAndStreamOrderWithinOne) {
  const std::array<OwnStream, 3> streams;
  const OnDevice<std::uint32_t> data{3000, 1};
  const OnDevice<std::uint32_t> copy{3000};
  std::uint32_t expected = 1;
  for (std::size_t call = 0; call < 9; ++call, expected *= static_cast<std::uint32_t>(ranks)) {
    allreduce(world(), inplace(data), Op::sum, gpu::on(streams[call % 3].get()));
  }
  EXPECT_GPU(
      hipMemcpyAsync(copy.data(), data.data(), data.local().size_bytes(), hipMemcpyDeviceToDevice, streams[2].get()));
  gpu::synchronize(world(), streams[2].get());
  EXPECT_THAT(copy.values(), testing::Each(expected));
}

// Rank 0's calls have returned before any other rank makes them.
TEST_F(StreamCollectives, DoNotBlockTheHost) {
  if (!gpus_reach_each_other() && !has_threads()) GTEST_SKIP() << "across nodes that needs the progress thread";
  const Team team{MPI_COMM_WORLD, {.progress_thread = has_threads()}};
  const OnDevice<int> data{50000, 1};
  gpu::connect(team);
  if (rank != 0) meet();
  allreduce(team, inplace(data), Op::sum, on_stream());
  allreduce(team, inplace(data), Op::sum, on_stream());
  if (rank == 0) meet();
  EXPECT_GPU(hipStreamSynchronize(stream()));
  team.check();
  EXPECT_THAT(data.values(), testing::Each(ranks * ranks));
}

TEST_F(StreamCollectives, StartFromAPlanAndOnTheDefaultStream) {
  const gpu::DeviceRegion<double> data{world(), 100};
  data.on(rank).put(0, std::vector<double>(100, 1));
  const Plan plan = allreduce(world(), inplace(data), Op::scaled_sum(2), persistent);
  plan.start(on_stream());
  plan.start(gpu::on(nullptr));
  gpu::synchronize(world(), nullptr);
  plan.start().wait();
  EXPECT_THAT(data.on(rank).get(0, 100), testing::Each(8.0 * ranks * ranks * ranks));
}

TEST_F(StreamCollectives, WriteNoTraceUnlessAsked) {
  for (const Settings& settings : {Settings{}, Settings{}.set("trace", "None")}) {
    EXPECT_TRUE(is_right_on_stream(Team{MPI_COMM_WORLD, settings}, {Collective::allreduce, 1}));
  }
  for (const auto& entry : std::filesystem::directory_iterator{"."}) EXPECT_NE(entry.path().extension(), ".json");
}

TEST_F(StreamCollectives, ChooseTheProtocolBySizeAndLinkAndKeepToTheirBlocks) {
  using testing::HasSubstr;
  if (ranks != 2 || !gpus_reach_each_other()) GTEST_SKIP() << "it is written for two GPUs that reach each other";
  const auto [small, one_track] = traced({}, 100);
  EXPECT_THAT(small, testing::ContainsRegex("allreduce on a stream #1: receive-reduce-copy[-a-z]* .ll.\""));
  EXPECT_EQ(one_track.size(), 1U);
  EXPECT_EQ(traced({.gpu_blocks = 3}, 100000).second.size(), 3U);
  EXPECT_THAT(traced({}, 1100000).first, HasSubstr("(simple)"));
  EXPECT_THAT(traced({.gpu_protocol = GpuProtocol::ll128}, 1).first, HasSubstr("(ll128)"));
#if defined(MULLION_EMULATOR)
  EXPECT_THAT(traced({}, 100000).first, HasSubstr(emulator::delivers_whole_lines() ? "(ll128)" : "(simple)"));
#endif
}

}  // namespace
}  // namespace mullion::test
