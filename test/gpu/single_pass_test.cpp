// Calls in which the GPUs work on each other's buffers in place.
#include <functional>
#include <numeric>

#include "coll/algorithms/catalogue.hpp"
#include "coll/execute/fifo_rounds.hpp"
#include "gpu/runtime/runtime.hpp"
#include "test/gpu/support.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using testing::Each;

class SinglePasses : public Gpu {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    if (IsSkipped()) return;
    if (ranks == 1 || !gpus_reach_each_other()) GTEST_SKIP() << "it needs two GPUs that reach each other";
    if (!detail::gpu_runtime().makes_single_passes(
            detail::TeamAccess::state_of(world()).context.settings.gpu_single_pass))
      GTEST_SKIP() << "MULLION_GPU_SINGLE_PASS does not allow them";
  }

  // How many of the calls that `work` makes are single passes.
  static std::size_t count_in(const std::function<void(const Team&)>& work, Settings settings = {.gpu_blocks = 2}) {
    const std::string trace = trace_of(std::move(settings), work);
    std::size_t count = 0;
    for (std::size_t at = 0; (at = trace.find("single pass", at)) != std::string::npos; ++at) ++count;
    return count;
  }

  // Expects that `work` takes no data to the host, which only the emulator can tell.
  static void expect_on_gpus(const std::function<void()>& work) {
#if defined(MULLION_EMULATOR)
    const std::size_t before = emulator::bytes_copied_to_host();
    work();
    EXPECT_EQ(emulator::bytes_copied_to_host(), before);
#else
    work();
#endif
  }

  // Enough words for a single pass in an ordinary call.
  static std::size_t count_for(Collective collective) {
    return 2203 + (detail::traits_of(collective).rooted || detail::is_scan(collective)
                       ? (std::size_t{2} << 20U) / sizeof(Word)
                       : 0);
  }

  static constexpr std::array even_collectives{Collective::broadcast,      Collective::reduce,    Collective::allreduce,
                                               Collective::reduce_scatter, Collective::allgather, Collective::alltoall,
                                               Collective::gather,         Collective::scatter,   Collective::scan,
                                               Collective::exscan};
};

TEST_F(SinglePasses, ServeEveryCollectiveOfEqualBlocksUnlessItWouldOverwriteItsInput) {
  int turn = 0;
  for (const Collective collective : even_collectives) {
    for (const bool in_place : {false, true}) {
      const Case call{collective, count_for(collective), detail::traits_of(collective).rooted ? ++turn % ranks : 0,
                      in_place};
      const std::size_t passes = count_in([&](const Team& team) {
        Model model{call, rank, ranks};
        EXPECT_TRUE(is_right_on_device(model, [&] { call_api(team, call, model); }));
        Model again{call, rank, ranks};
        EXPECT_TRUE(is_right_on_device(again, [&] { call_api(team, call, again, nonblocking).wait(); }));
      });
      const bool may_race =
          detail::is_scan(collective) || collective == Collective::alltoall || collective == Collective::reduce_scatter;
      EXPECT_TRUE(passes == 2 || (in_place && may_race)) << to_string(collective) << (in_place ? " in place" : "");
    }
  }
}

// Each block has its own size, and a gap before it.
TEST_F(SinglePasses, ServeTheVForms) {
  for (const Collective collective :
       {Collective::allgatherv, Collective::alltoallv, Collective::gatherv, Collective::scatterv}) {
    const detail::CollectiveTraits& traits = detail::traits_of(collective);
    const int root = ranks - 1;
    const auto count = [&](int from, int to) {
      return count_for(collective) + detail::at((traits.input == detail::Extent::one ? 0 : 7 * to) + from);
    };
    const auto word = [&](int from, int to) { return 1 + 100 * from + (traits.input == detail::Extent::one ? 0 : to); };
    std::vector<int> input;
    std::vector<int> expected;
    const auto lay_out = [&](std::vector<int>& words, bool is_sent, detail::Extent extent, int only_peer) {
      std::vector<std::size_t> counts;
      std::vector<std::size_t> offsets;
      for (int peer = 0; peer < ranks; ++peer) {
        if (extent == detail::Extent::one ? peer != only_peer : traits.rooted && rank != root) continue;
        if (extent != detail::Extent::one) words.insert(words.end(), 3, 0);
        offsets.push_back(words.size());
        counts.push_back(is_sent ? count(rank, peer) : count(peer, rank));
        words.insert(words.end(), counts.back(), is_sent ? word(rank, peer) : word(peer, rank));
      }
      return Layout{counts, offsets};
    };
    const Layout dealt = lay_out(input, true, traits.input, root);
    const Layout collected = lay_out(expected, false, traits.output, root);
    const OnDevice<int> in{input};
    const auto call = [&](const Team& team, auto how) {
      const OnDevice<int> out{expected.size()};
      expect_on_gpus([&] {
        if (collective == Collective::allgatherv) allgatherv(team, in, out, collected, how);
        if (collective == Collective::alltoallv) alltoallv(team, in, dealt, out, collected, how);
        if (collective == Collective::gatherv) gatherv(team, in, out, collected, root, how);
        if (collective == Collective::scatterv) scatterv(team, in, dealt, out, root, how);
        team.quiet();
      });
      EXPECT_TRUE(out.values() == expected) << to_string(collective);
    };
    EXPECT_EQ(count_in([&](const Team& team) { call(team, Blocking{}), call(team, detached); }), 2U)
        << to_string(collective);
  }
}

TEST_F(SinglePasses, ServeAReduceScatterWithUnevenBlocks) {
  std::vector<std::size_t> counts(detail::at(ranks));
  for (std::size_t peer = 0; peer < counts.size(); ++peer) counts[peer] = peer == 1 ? 5 : 2000 + peer;
  const Layout layout{counts};
  const std::vector<std::byte> bytes = random_elements(DType::float32, layout.total(), static_cast<unsigned>(rank));
  const std::span input{reinterpret_cast<const float*>(bytes.data()), layout.total()};
  EXPECT_EQ(count_in([&](const Team& team) {
              std::vector<float> expected(counts[detail::at(rank)]);
              const OnDevice<float> in{input};
              const OnDevice<float> out{expected};
              expect_on_gpus([&] { reduce_scatterv(team, in, layout, out, Op::sum); });
              reduce_scatterv(team, input, layout, expected, Op::sum);
              EXPECT_TRUE(out.values() == expected);
            }),
            1U);
}

// A model has empty and small blocks too, so some of these calls are left to the host.
TEST_F(SinglePasses, LeaveTheVFormsRightWhateverTheirBlocks) {
  for (const Collective collective : {Collective::allgatherv, Collective::alltoallv, Collective::gatherv,
                                      Collective::scatterv, Collective::reduce_scatterv}) {
    for (const bool in_place : {false, true}) {
      for (const std::size_t count : {std::size_t{300}, 3 * count_for(collective)}) {
        const Case call{collective, count, detail::traits_of(collective).rooted ? ranks / 2 : 0, in_place};
        Model model{call, rank, ranks};
        EXPECT_TRUE(is_right_on_device(model, [&] { call_api(world(), call, model); }));
      }
    }
  }
}

TEST_F(SinglePasses, LeaveCountsThatDifferToThePlanWhichNamesThem) {
  const Team team{MPI_COMM_WORLD};
  const std::vector<std::size_t> counts(detail::at(ranks), 3000);
  std::vector<std::size_t> expected = counts;
  if (rank == 0) expected.back() -= 1;
  const OnDevice<int> in{3000 * detail::at(ranks)};
  const OnDevice<int> out{Layout{expected}.total()};
  expect_error(ErrorCode::mismatch, "alltoallv", [&] {
    alltoallv(team, in, Layout{counts}, out, Layout{expected}, nonblocking).wait();
    barrier(team);
  });
  meet();
}

// Either the last rank's memory cannot be exported, or nobody's.
TEST_F(SinglePasses, PassMemoryThatCannotBeExportedThroughFifos) {
  int turn = 0;
  for (const Collective collective : even_collectives) {
    const Source source = ++turn % 2 == 0 || rank == ranks - 1 ? Source::pool : Source::plain;
    const Case call{collective, count_for(collective), detail::traits_of(collective).rooted ? turn % ranks : 0,
                    collective == Collective::allgather};
    const std::size_t passes = count_in([&](const Team& team) {
      Model model{call, rank, ranks};
      EXPECT_TRUE(is_right_on_device(
          model, [&] { expect_on_gpus([&] { call_api(team, call, model); }); }, source));
    });
    EXPECT_EQ(passes, 1U) << to_string(collective);
  }
}

TEST_F(SinglePasses, TakeSeveralRoundsForMoreThanAFifoHolds) {
  if (ranks > 3) GTEST_SKIP() << "three ranks show it";
  const Case call{Collective::allreduce, detail::FifoRounds::fifo_bytes / sizeof(Word) / 2 + 77, 0, true};
  Model model{call, rank, ranks};
  EXPECT_TRUE(is_right_on_device(
      model, [&] { expect_on_gpus([&] { call_api(world(), call, model); }); },
      rank == 0 ? Source::plain : Source::pool));
}

// Rank 0 also receives into host memory, and then sends from memory that cannot be exported.
TEST_F(SinglePasses, CopyALongMessageStraightFromItsSendersBuffer) {
  const auto words_of = [](int sender) {
    std::vector<int> words(detail::most_sent_ahead / sizeof(int) + 3);
    std::iota(words.begin(), words.end(), sender);
    return words;
  };
  const OnDevice<int> sent{words_of(rank)};
  const OnDevice<int> received{sent.local().size()};
  expect_on_gpus([&] { sendrecv(world(), sent, right, received, left); });
  EXPECT_TRUE(received.values() == words_of(left));

  const OnDevice<int> pooled{words_of(rank + 9), rank == 0 ? Source::pool : Source::plain};
  std::vector<int> host(sent.local().size());
  sendrecv(world(), pooled, right, rank == 0 ? std::span{host} : received.local(), left);
  EXPECT_TRUE((rank == 0 ? host : received.values()) == words_of(left + 9));
}

TEST_F(SinglePasses, DoNotDeliverAMessageWhoseSenderHasGivenUp) {
  const Team team{MPI_COMM_WORLD, {.timeout = std::chrono::seconds{1}}};
  const OnDevice<char> data{detail::most_sent_ahead + 1};
  if (rank == 0) expect_error(ErrorCode::timeout, "rank 0 waited", [&] { send(team, data, 1); });
  meet();
  if (rank == 1) expect_error(ErrorCode::timeout, "rank 0 waited", [&] { receive(team, data, 0); });
  meet();
}

// The buffers are misaligned by a different number of elements on each rank.
TEST_F(SinglePasses, GiveTheBitsOfWhicheverAlgorithmTheHostWouldRun) {
  for (const detail::Algorithm& algorithm : detail::catalogue()) {
    const Collective collective = algorithm.collective;
    if (!algorithm.serves(ranks) || algorithm.abilities.is_one_sided || !detail::traits_of(collective).reduces ||
        collective == Collective::reduce_scatterv)
      continue;
    const bool is_small = !detail::traits_of(collective).rooted && !detail::is_scan(collective);
    const auto compare = [&](const Team& team) {
      EXPECT_TRUE(has_hosts_bits(team, collective, DType::float32, Op::sum, count_for(collective), detail::at(rank),
                                 Blocking{}));
      if (is_small) {
        EXPECT_TRUE(has_hosts_bits(team, collective, DType::float16, Op::avg, count_for(collective), 1, Blocking{}));
      }
    };
    SCOPED_TRACE(detail::text(collective, " by ", algorithm.name));
    EXPECT_EQ(count_in(compare, {.tune = detail::text(collective, ":@", algorithm.name, ":radix=2")}),
              is_small ? 2U : 1U);
  }
}

TEST_F(SinglePasses, GiveTheHostsBitsForEveryOperatorAndType) {
  for (const DType type : device_types) {
    for (const Op op : operators_on(type)) {
      EXPECT_TRUE(has_hosts_bits(world(), Collective::allreduce, type, op, 4200 / size_of(type), 0, Blocking{}))
          << to_string(op) << " on " << to_string(type);
    }
  }
}

// The runtime hands out the same addresses again. On odd rounds only rank 0 has a new buffer.
TEST_F(SinglePasses, StayRightWhenABufferIsFreedAndItsAddressUsedAgain) {
  EXPECT_EQ(count_in([&](const Team& team) {
              std::optional<OnDevice<int>> data;
              for (int round = 0; round < 6; ++round) {
                const std::vector<int> values(round < 4 ? 5000 : 600000, round);
                if (round % 2 == 0 || rank == 0) data.emplace(values.size());
                EXPECT_GPU(hipMemcpy(data->data(), values.data(), values.size() * sizeof(int), hipMemcpyHostToDevice));
                allreduce(team, inplace(*data), Op::sum);
                EXPECT_TRUE(data->values() == std::vector(values.size(), round * ranks)) << round;
              }
            }),
            6U);
}

TEST_F(SinglePasses, LetGoOfAPeersBufferThatWasFreed) {
#if defined(MULLION_EMULATOR)
  const OnDevice<char> kept{5000};
  allreduce(world(), inplace(kept), Op::max);
  const std::size_t before = emulator::bytes_mapped();
  std::optional<OnDevice<char>> freed{100000};
  allreduce(world(), inplace(*freed), Op::max);
  EXPECT_GE(emulator::bytes_mapped(), before + (rank == 0 ? 100000 : 0));
  freed.reset();
  for (int call = 0; call < 2; ++call) allreduce(world(), inplace(kept), Op::max);
  EXPECT_EQ(emulator::bytes_mapped(), before);
#else
  GTEST_SKIP() << "only the emulator counts mappings";
#endif
}

// Rank 0 must unmap a freed buffer while its kernel waits for ranks that wait for the single pass.
TEST_F(SinglePasses, DoNotWaitForAKernelThatWasStartedAfterThem) {
  const Team team{MPI_COMM_WORLD};
  barrier(team, on_stream());
  finish(team);
  const OnDevice<int> data{5000, 1};
  std::optional<OnDevice<int>> freed{5000};
  allreduce(team, inplace(*freed), Op::sum);
  freed.reset();
  if (rank != 0) meet();
  Request sum = allreduce(team, inplace(data), Op::sum, nonblocking);
  if (rank != 0) sum.wait();
  barrier(team, on_stream());
  if (rank == 0) meet();
  sum.wait();
  finish(team);
  EXPECT_THAT(data.values(), Each(ranks));
}

TEST_F(SinglePasses, LeaveSmallBroadcastsToARootThatDoesNotWait) {
  const OnDevice<int> data{5000, rank};
  if (rank != 0) meet();
  broadcast(world(), data, 0);
  if (rank == 0) meet();
  EXPECT_THAT(data.values(), Each(0));
}

// Only rank 1's call is large enough for its kernel to meet the others. No host looks on.
TEST_F(SinglePasses, OnAStreamNoticeAPeerWhoseCallIsTooSmallForOne) {
  const Team team{MPI_COMM_WORLD, {.gpu_blocks = 2}};
  const gpu::DeviceRegion<int> data{team, 3000};
  expect_error(ErrorCode::mismatch, "allreduce on a stream", [&] {
    allreduce(team, inplace(data.local().first(rank == 1 ? 3000 : 10)), Op::sum, on_stream());
    if (rank == 1) {
      EXPECT_GPU(hipStreamSynchronize(stream()));
    }
    finish(team);
  });
  meet();
}

TEST_F(SinglePasses, GiveWayWhenOneRankHasHostMemory) {
  EXPECT_EQ(count_in([&](const Team& team) {
              const OnDevice<int> device{5000, 1};
              std::vector<int> host(5000, 1);
              allreduce(team, inplace(rank == ranks - 1 ? std::span{host} : device.local()), Op::sum);
              EXPECT_THAT(rank == ranks - 1 ? host : device.values(), Each(ranks));
            }),
            0U);
}

TEST_F(SinglePasses, CopyNothingToTheHost) {
  const OnDevice<int> data{100000, 1};
  const Plan plan = allreduce(world(), inplace(data), Op::sum, persistent);
  expect_on_gpus([&] {
    allreduce(world(), inplace(data), Op::sum);
    plan.start().wait();
  });
  EXPECT_THAT(data.values(), Each(ranks * ranks));
}

// Rank 0 has offered its buffer, and has its Error before the others come.
TEST_F(SinglePasses, LeaveAloneTheBufferOfARankThatHasGivenUp) {
  const Team team{MPI_COMM_WORLD, {.timeout = std::chrono::seconds{1}}};
  const OnDevice<int> data{5000, 1};
  if (rank != 0) meet();
  expect_error(ErrorCode::timeout, "rank 0 waited", [&] { allreduce(team, inplace(data), Op::sum); });
  if (rank == 0) meet();
  meet();
  EXPECT_THAT(data.values(), Each(1));
}

TEST_F(SinglePasses, ServeCallsOnAStreamWhoseBuffersLieAlikeInRegions) {
  for (const Collective collective : even_collectives) {
    for (const bool in_place : {false, true}) {
      const Case call{collective, 3001, detail::traits_of(collective).rooted ? ranks - 1 : 0, in_place};
      const std::size_t passes = count_in([&](const Team& team) {
        Model model{call, rank, ranks};
        const gpu::DeviceRegion<Word> region{team, model.memory().size()};
        region.on(rank).put(0, model.memory());
        model.point_to(region.local().data());
        call_api(team, call, model, on_stream());
        finish(team);
        region.on(rank).get(0, model.memory());
        EXPECT_TRUE(model.is_right());
      });
      const bool must_be =
          collective == Collective::allreduce || collective == Collective::allgather ||
          (!in_place && (collective == Collective::alltoall || collective == Collective::reduce_scatter));
      EXPECT_TRUE(passes == 1 || !must_be) << to_string(collective) << (in_place ? " in place" : "");
    }
  }
}

TEST_F(SinglePasses, GiveWayOnAStreamWhenOneRanksBufferLiesElsewhere) {
  constexpr std::size_t count = 3000;
  EXPECT_EQ(count_in([&](const Team& team) {
              const gpu::DeviceRegion<int> region{team, count + 4};
              const OnDevice<int> plain{count, 1};
              const std::span<int> usual = region.local().first(count);
              for (const std::span<int> last : {region.local().last(count), plain.local(), usual}) {
                region.on(rank).put(0, std::vector(count + 4, 1));
                const std::span<int> data = rank == ranks - 1 ? last : usual;
                allreduce(team, inplace(data), Op::sum, on_stream());
                finish(team);
                std::vector<int> found(count);
                EXPECT_GPU(hipMemcpy(found.data(), data.data(), data.size_bytes(), hipMemcpyDeviceToHost));
                EXPECT_THAT(found, Each(ranks));
              }
            }),
            1U);
}

// The count of meetings comes round after 128 calls.
TEST_F(SinglePasses, OutlastTheCountOfTheirMeetings) {
  if (ranks > 2) GTEST_SKIP() << "two ranks show it";
  const Team team{MPI_COMM_WORLD, {.gpu_blocks = 1}};
  const gpu::DeviceRegion<std::uint64_t> data{team, 1100};
  data.on(rank).put(0, std::vector<std::uint64_t>(1100, detail::at(rank)));
  for (int call = 0; call < 130; ++call)
    allreduce(team, inplace(data), call < 100 ? Op{Op::max} : Op::sum, on_stream());
  finish(team);
  EXPECT_THAT(data.on(rank).get(0, 1100), Each(std::uint64_t{1} << 30U));
}

// The ranks must be on several nodes, of which the first is the largest.
class SinglePassesOnNodes : public SinglePasses {
 protected:
  void SetUp() override {
    Gpu::SetUp();  // NOLINT(bugprone-parent-virtual-call): the parent asks for one node
    if (!IsSkipped() && (shape.nodes() == 1 || shape.largest_node() == 1))
      GTEST_SKIP() << "it needs several nodes, with several ranks on one";
  }

  const detail::Shape& shape = detail::TeamAccess::state_of(world()).context.shape;
  const bool is_on_full_node = std::ssize(shape.node_ranks(rank)) == shape.largest_node();
};

TEST_F(SinglePassesOnNodes, GiveTheHostsBitsInEachAlgorithmThatFollowsTheNodes) {
  for (const char* const algorithm : {"hierarchical", "hierarchical_dbt", "rails"}) {
    const auto compare = [&](const Team& team) {
      EXPECT_TRUE(
          has_hosts_bits(team, Collective::allreduce, DType::float32, Op::sum, 70001, detail::at(rank), Blocking{}));
      EXPECT_TRUE(has_hosts_bits(team, Collective::allreduce, DType::float16, Op::avg, 5000, 0, Blocking{}));
    };
    EXPECT_EQ(count_in(compare, {.tune = detail::text("allreduce:@", algorithm)}), is_on_full_node ? 1U : 0U)
        << algorithm;
  }
}

TEST_F(SinglePassesOnNodes, MeetNodesWithHostMemoryOrMemoryThatCannotBeExported) {
  const Case call{Collective::allreduce, 100003, 0, true};
  const bool is_on_gpu = shape.node_of(rank) == 0;
  const std::size_t passes = count_in([&](const Team& team) {
    Model model{call, rank, ranks};
    const auto run = [&] { call_api(team, call, model, nonblocking).wait(); };
    EXPECT_TRUE(is_on_gpu ? is_right_on_device(model, run, rank == 1 ? Source::pool : Source::plain)
                          : (run(), model.is_right()));
  });
  EXPECT_EQ(passes, is_on_gpu ? 1U : 0U);
}

// Each rank reads only its own rail: to send it, or to add to it and then pass the sum on.
TEST_F(SinglePassesOnNodes, TakeOnlyTheNodesSumsToTheHost) {
#if defined(MULLION_EMULATOR)
  const Team team{MPI_COMM_WORLD, {.tune = "allreduce:@rails"}};
  const OnDevice<int> data{120000, 1};
  const std::size_t before = emulator::bytes_copied_to_host();
  allreduce(team, inplace(data), Op::sum);
  if (is_on_full_node) {
    EXPECT_LE(emulator::bytes_copied_to_host() - before,
              2 * data.local().size_bytes() / detail::at(shape.largest_node()));
  }
  EXPECT_THAT(data.values(), Each(ranks));
#else
  GTEST_SKIP() << "only the emulator counts copies";
#endif
}

}  // namespace
}  // namespace mullion::test
