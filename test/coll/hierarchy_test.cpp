#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "coll/check/checker.hpp"
#include "coll/select/selector.hpp"
#include "lib/system/topology.hpp"
#include "test/support/schedules.hpp"

namespace mullion::test {
namespace {

using detail::at;
using detail::Locality;
using detail::Shape;

// A two-socket machine, and by plain arithmetic the domains of each core.
struct Server {
  const char* name;
  const char* description;
  int cores;
  int cores_in_outer;
  int cores_in_inner;
};

constexpr std::array servers{
    Server{"epyc_7763_nps4", "pack:2 group:4 [numa] l3:2 core:8 pu:1", 128, 16, 8},
    Server{"epyc_9654_nps1", "pack:2 [numa] l3:12 core:8 pu:1", 192, 96, 8},
    Server{"xeon_8480_snc4", "pack:2 l3:1 group:4 [numa] core:14 pu:1", 112, 56, 14},
    Server{"xeon_6148", "pack:2 [numa] l3:1 core:20 pu:1", 40, 20, 20},
};

detail::CpuMask cores_from(int first, int count) {
  detail::CpuMask mask{};
  for (int core = first; core < first + count; ++core) mask[at(core / 64)] |= std::uint64_t{1} << at(core % 64);
  return mask;
}

class Servers : public testing::TestWithParam<Server> {
 protected:
  void SetUp() override {
    if (!detail::Topology::is_available()) GTEST_SKIP() << "Mullion was built without hwloc";
  }

  // Ranks in no order on every fourth core of three such machines, of which the last is half full.
  [[nodiscard]] Shape shuffled_job() const {
    std::vector<Locality> localities;
    for (int core = 0; core < GetParam().cores * 5 / 2; core += 4) {
      localities.push_back(topology_.locality_for(cores_from(core % GetParam().cores, 1)));
      localities.back().node = core / GetParam().cores;
    }
    std::ranges::shuffle(localities, std::mt19937{});
    return Shape{localities};
  }

  detail::Topology topology_{GetParam().description};
};

TEST_P(Servers, CoresShareALocalityWhereTheyShareADomain) {
  const Server& server = GetParam();
  for (int core = 1; core < server.cores; ++core) {
    const Locality locality = topology_.locality_for(cores_from(core, 1));
    const Locality before = topology_.locality_for(cores_from(core - 1, 1));
    EXPECT_EQ(locality == before, core % server.cores_in_inner != 0) << core;
    EXPECT_EQ(locality.outer == before.outer, core % server.cores_in_outer != 0) << core;
    EXPECT_EQ(locality.socket == before.socket, core != server.cores / 2) << core;
  }
  EXPECT_EQ(topology_.locality_for(cores_from(0, server.cores)), Locality{});
  const Locality wide = topology_.locality_for(cores_from(server.cores_in_outer, server.cores_in_outer));
  EXPECT_EQ(wide.outer, server.cores_in_outer);
  EXPECT_EQ(wide.inner == Locality::several, server.cores_in_inner < server.cores_in_outer);
}

TEST_P(Servers, OneMessageOfAReductionLeavesEachCacheNumaDomainSocketAndNode) {
  const Shape shape = shuffled_job();
  const Messages messages{algorithm_called(Collective::reduce, "hierarchical"), shape, 100};
  for (const Locality::Level level : Locality::levels) {
    std::set<std::array<int, 4>> places;
    for (int rank = 0; rank < shape.size(); ++rank) {
      places.insert(shape.locality_of(rank).place(level));
    }
    const auto leaves = [&](const auto& message) {
      return shape.locality_of(message.from).place(level) != shape.locality_of(message.to).place(level);
    };
    EXPECT_EQ(std::ranges::count_if(messages.all(), leaves), std::ssize(places) - 1);
  }
}

TEST_P(Servers, DataCrossesBetweenNodesOnce) {
  constexpr std::size_t n = 48000;
  const Shape shape = shuffled_job();
  const auto expect_crossing = [&](Collective collective, const char* name, std::size_t expected) {
    const detail::Algorithm& algorithm = algorithm_called(collective, name);
    std::size_t bytes = 0;
    for (const Messages messages{algorithm, shape, n}; const auto& message : messages.all()) {
      if (!shape.same_node(message.from, message.to)) bytes += message.bytes;
    }
    EXPECT_EQ(bytes, expected) << to_string(collective) << " " << name;
    const auto flaw =
        find_flaw(algorithm, shape, detail::Problem{collective, 1001, detail::traits_of(collective).rooted ? 7 : 0});
    EXPECT_FALSE(flaw) << flaw->what();
  };
  const std::size_t others = at(shape.nodes() - 1);
  const std::size_t ranks = at(shape.size());
  std::size_t far_pairs = 0;
  for (int rank = 0; rank < shape.size(); ++rank) far_pairs += ranks - shape.node_ranks(rank).size();

  for (const char* name : {"hierarchical", "hierarchical_dbt"})
    expect_crossing(Collective::broadcast, name, others * n);
  for (const char* name : {"hierarchical", "hierarchical_dbt", "rails"})
    expect_crossing(Collective::reduce, name, others * n);
  for (const char* name : {"hierarchical_dbt", "rails"}) expect_crossing(Collective::allreduce, name, 2 * others * n);
  for (const char* name : {"hierarchical", "rails"}) expect_crossing(Collective::allgather, name, others * ranks * n);
  expect_crossing(Collective::reduce_scatter, "rails", others * ranks * n);
  for (const Collective collective : {Collective::gather, Collective::scatter})
    expect_crossing(collective, "hierarchical", (ranks - shape.node_ranks(0).size()) * n);
  expect_crossing(Collective::alltoall, "hierarchical", far_pairs * n);
}

TEST_P(Servers, ALargeReductionSpreadsItsTrafficOverAllRanks) {
  const Shape shape = shuffled_job();
  for (const Collective collective : {Collective::reduce, Collective::allreduce}) {
    constexpr std::size_t n = std::size_t{64} << 20U;
    std::vector<std::size_t> crossing(at(shape.size()));
    const Messages messages{*detail::Selector{shape, {}}.select(collective, n).algorithm, shape, n};
    for (const auto& [from, to, bytes] : messages.all()) {
      if (shape.same_node(from, to)) continue;
      crossing[at(from)] += bytes;
      crossing[at(to)] += bytes;
    }
    for (int rank = 0; rank < shape.size(); ++rank) {
      EXPECT_GT(crossing[at(rank)], 0U) << to_string(collective);
      EXPECT_LE(crossing[at(rank)], 5 * n / shape.node_ranks(rank).size()) << to_string(collective);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(TwoSocket, Servers, testing::ValuesIn(servers),
                         [](const auto& which) { return which.param.name; });

}  // namespace
}  // namespace mullion::test
