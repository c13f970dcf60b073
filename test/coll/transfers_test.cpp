// Counts the cache lines that a call moves on machines that we cannot time, from its real plans and their posts.
// docs/large-nodes.md gives the method, and its tables are held to these counts.
#include <gmock/gmock.h>

#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>

#include "coll/algorithms/patterns.hpp"
#include "coll/schedule/board_plan.hpp"
#include "coll/select/selector.hpp"
#include "lib/system/topology.hpp"
#include "lib/text.hpp"
#include "test/support/schedules.hpp"

namespace mullion::test {
namespace {

using namespace detail;

// A line stays within a cache, within a socket, or neither. It keeps both cores' ports busy for so many ticks, and
// arrives after eight times as many.
constexpr std::array<std::size_t, 3> gaps{1, 3, 6};
constexpr std::size_t lines_in_flight = 8;

std::size_t distance(const Shape& shape, int one, int other) {
  const Locality& a = shape.locality_of(one);
  const Locality& b = shape.locality_of(other);
  return a == b ? 0 : a.socket == b.socket ? 1 : 2;
}

// When something is done, and the transfers that led up to it, by distance.
struct Path {
  std::size_t ticks = 0;
  std::array<int, gaps.size()> transfers{};
};

// One call of at most a line, which all ranks enter at once.
class Transfers {
 public:
  Transfers(Schedule::Recipe recipe, const Shape& shape, Collective collective)
      : shape_(shape), cores_(at(shape.size())) {
    for (int rank = 0; rank < shape.size(); ++rank)
      cores_[at(rank)].plan = BoardPlan::compile(recipe, shape, rank, collective, 0);
    while (const std::optional<int> rank = earliest_ready()) run_step(*rank);
  }

  Path longest;
  int lines_across_sockets = 0;
  std::map<std::pair<int, std::size_t>, std::set<int>> sockets_that_poll;  // by a post's rank and number

 private:
  struct Core {
    BoardPlan plan;
    std::size_t next_step = 0;
    Path now;
    std::vector<Path> posts;
    std::array<std::set<std::size_t>, 2> busy;  // the ticks at which it fetches, and at which it serves
  };

  [[nodiscard]] std::optional<int> earliest_ready() const {
    std::optional<std::pair<std::size_t, int>> earliest;
    for (int rank = 0; rank < shape_.size(); ++rank) {
      const Core& core = cores_[at(rank)];
      if (core.next_step == core.plan.steps.size()) continue;
      std::size_t ready = core.now.ticks;
      for (const auto& [peer, post] : core.plan.steps[core.next_step].operands) {
        if (peer)
          ready = std::max(ready, post < cores_[at(*peer)].posts.size() ? cores_[at(*peer)].posts[post].ticks : never);
      }
      if (ready != never && (!earliest || ready < earliest->first)) earliest = {ready, rank};
    }
    return earliest ? std::optional{earliest->second} : std::nullopt;
  }

  void run_step(int rank) {
    Core& core = cores_[at(rank)];
    const BoardPlan::Step& step = core.plan.steps[core.next_step++];
    const Path start = core.now;
    std::vector operands = step.operands;
    std::rotate(operands.begin(), std::ranges::find_if(operands, [](const auto& operand) { return !operand.peer; }),
                operands.end());
    for (const auto& [peer, post] : operands) {
      if (!peer) continue;
      const Path& posted = cores_[at(*peer)].posts[post];
      const Path arrival = fetch(rank, *peer, posted.ticks >= start.ticks ? posted : start);
      if (arrival.ticks > core.now.ticks) core.now = arrival;
      sockets_that_poll[{*peer, post}].insert(shape_.locality_of(rank).socket);
    }
    core.posts.insert(core.posts.end(), step.posts, core.now);
    if (core.now.ticks > longest.ticks) longest = core.now;
  }

  Path fetch(int reader, int writer, Path path) {
    const std::size_t far = distance(shape_, reader, writer);
    const std::array ports{cores_[at(reader)].busy.data(), &cores_[at(writer)].busy[1]};
    const auto is_busy = [&](const auto* port) {
      return port->lower_bound(path.ticks) != port->lower_bound(path.ticks + gaps[far]);
    };
    while (std::ranges::any_of(ports, is_busy)) ++path.ticks;
    for (std::size_t tick = 0; tick < gaps[far]; ++tick) {
      for (auto* const port : ports) port->insert(path.ticks + tick);
    }
    path.ticks += lines_in_flight * gaps[far];
    ++path.transfers[far];
    lines_across_sockets += far == 2 ? 1 : 0;
    return path;
  }

  static constexpr std::size_t never = ~std::size_t{0};
  const Shape& shape_;
  std::vector<Core> cores_;
};

// Rank 0's word must reach all others. If every transfer were within a cache, the ranks that know it at each tick would
// grow as below. And each rank at some distance from rank 0 has at least one transfer of that distance on its way.
std::size_t lower_bound_for(const Shape& shape) {
  std::size_t bound = 0;
  for (std::size_t far = 0; far < gaps.size(); ++far) {
    int ranks = 0;
    for (int rank = 1; rank < shape.size(); ++rank) ranks += distance(shape, 0, rank) >= far ? 1 : 0;
    std::vector<int> knowing(lines_in_flight, 1);
    while (knowing.back() <= ranks) knowing.push_back(knowing.back() + knowing[knowing.size() - lines_in_flight]);
    if (ranks > 0) bound = std::max(bound, knowing.size() - 1 + lines_in_flight * (gaps[far] - gaps[0]));
  }
  return bound;
}

void down_a_binomial_tree(Schedule& s) { broadcast_down(s, knomial_tree(s, 2), s.input(), s.output()); }

void up_and_down_a_binomial_tree(Schedule& s) {
  reduce_up(s, knomial_tree(s, 2), s.input(), s.output());
  broadcast_down(s, knomial_tree(s, 2), s.output(), s.output());
}

struct Job {
  std::string name;
  Shape shape;
};

// Round robin, neighbouring ranks are on different sockets.
std::vector<Job> jobs() {
  std::vector<Job> all;
  for (const auto& [name, description, sockets] : {std::tuple{"2 x 64 in 16 caches", "pack:2 [numa] l3:8 pu:8", 2},
                                                   {"2 x 56 in two caches", "pack:2 [numa] l3:1 pu:56", 2},
                                                   {"72 in one cache", "pack:1 [numa] l3:1 pu:72", 1}}) {
    const Topology machine{description};
    for (int turn = 1; turn <= sockets; ++turn) {
      std::vector<Locality> localities(at(machine.cores()));
      for (int rank = 0; rank < machine.cores(); ++rank)
        localities[at(rank)] = machine.locality_of_core(rank % turn * (machine.cores() / turn) + rank / turn);
      all.push_back({text(name, sockets == 1 ? "" : turn == 1 ? ", in blocks" : ", round robin"), Shape{localities}});
    }
  }
  return all;
}

const Algorithm& default_for(Collective collective, const Shape& shape, std::size_t bytes) {
  return *Selector{shape, {}}.select(collective, bytes).algorithm;
}

std::size_t bytes_across_sockets(Collective collective, const Shape& shape, std::size_t bytes) {
  std::size_t crossing = 0;
  for (const Messages call{default_for(collective, shape, bytes), shape, bytes}; const auto& message : call.all())
    crossing +=
        shape.same_node(message.from, message.to) && distance(shape, message.from, message.to) == 2 ? message.bytes : 0;
  return crossing;
}

class LargeNodes : public testing::Test {
 protected:
  void SetUp() override {
    if (!Topology::is_available()) GTEST_SKIP() << "Mullion was built without hwloc";
  }

  static void expect_in_manual(const std::string& rows) {
    std::ostringstream manual;
    manual << std::ifstream{MULLION_DOCS "/large-nodes.md"}.rdbuf();
    EXPECT_TRUE(manual.str().find(rows) != std::string::npos) << "docs/large-nodes.md should have:\n" << rows;
  }
};

// Eight ranks in one cache: the root serves one reader a tick, and the last one's line takes eight.
TEST_F(LargeNodes, TheCountsAreThoseOfPlainArithmeticOnASmallMachine) {
  const Shape shape = Shape::blocked(8, 8);
  EXPECT_EQ(Transfers(algorithms::broadcast::linear, shape, Collective::broadcast).longest.ticks, 6 + 8U);
  EXPECT_EQ(lower_bound_for(shape), 6 + 8U);
  EXPECT_THAT(Transfers(down_a_binomial_tree, shape, Collective::broadcast).longest.transfers,
              testing::ElementsAre(3, 0, 0));
}

TEST_F(LargeNodes, NoLineIsPolledFromTwoSocketsAndNoOtherAlgorithmForTheBoardHasAShorterPath) {
  for (const auto& [name, shape] : jobs()) {
    for (const Collective collective :
         {Collective::barrier, Collective::broadcast, Collective::reduce, Collective::allreduce}) {
      SCOPED_TRACE(text(collective, " on ", name));
      const Transfers ours{default_for(collective, shape, 8).recipe, shape, collective};
      for (const auto& [post, sockets] : ours.sockets_that_poll) EXPECT_EQ(sockets.size(), 1U);
      for (const char* const other : {"linear", "hierarchical"})
        EXPECT_LE(ours.longest.ticks,
                  Transfers(algorithm_called(collective, other).recipe, shape, collective).longest.ticks);
    }
  }
}

TEST_F(LargeNodes, TheManualHasTheCountsOfSmallCalls) {
  std::ostringstream rows;
  rows << std::fixed << std::setprecision(2);
  for (const auto& [name, shape] : jobs()) {
    const auto bound = static_cast<double>(lower_bound_for(shape));
    for (const Collective collective : {Collective::broadcast, Collective::barrier, Collective::allreduce}) {
      const Transfers ours{default_for(collective, shape, 8).recipe, shape, collective};
      const Transfers tree{collective == Collective::broadcast ? down_a_binomial_tree : up_and_down_a_binomial_tree,
                           shape, collective};
      EXPECT_LE(static_cast<double>(ours.longest.ticks), 1.25 * bound) << text(collective, " on ", name);
      rows << "| " << (collective == Collective::broadcast ? name + " | " : "| ") << to_string(collective) << " | "
           << lower_bound_for(shape);
      for (const Transfers* const call : {&ours, &tree}) {
        const auto [near, middle, far] = call->longest.transfers;
        rows << " | " << near << " + " << middle << " + " << far << " | "
             << static_cast<double>(call->longest.ticks) / bound << " | " << call->lines_across_sockets;
      }
      rows << " |\n";
    }
  }
  expect_in_manual(rows.str());
}

TEST_F(LargeNodes, LargerDataCrossesBetweenSocketsNoMoreOftenThanItMust) {
  for (const auto& [name, shape] : jobs()) {
    for (const auto& [collective, ways] :
         {std::pair{Collective::broadcast, 1U}, {Collective::reduce, 1U}, {Collective::allreduce, 2U}}) {
      for (const std::size_t bytes : {264U, 4096U, 65536U, 1U << 24U}) {
        EXPECT_EQ(bytes_across_sockets(collective, shape, bytes), ways * bytes * at(shape.most_sockets() - 1))
            << text(collective, " on ", name);
      }
    }
  }
}

// Each socket needs all that the other has, or its sum.
TEST_F(LargeNodes, TheBlocksOfALargeAllgatherOrReduceScatterCrossBetweenSocketsOnce) {
  constexpr std::size_t bytes = 65536;
  for (const auto& [name, shape] : jobs()) {
    for (const Collective collective : {Collective::allgather, Collective::reduce_scatter}) {
      EXPECT_EQ(bytes_across_sockets(collective, shape, bytes), bytes * at(shape.size() * (shape.most_sockets() - 1)))
          << text(collective, " on ", name);
    }
  }
}

TEST_F(LargeNodes, OnSeveralNodesALargeAllreduceCrossesBetweenEachOnesSocketsOnceEachWay) {
  constexpr std::size_t bytes = 1U << 24U;
  for (const auto& [name, one_node] : jobs()) {
    std::vector<Locality> localities;
    for (int rank = 0; rank < 3 * one_node.size(); ++rank)
      localities.emplace_back(one_node.locality_of(rank % one_node.size())).node = rank / one_node.size();
    EXPECT_EQ(bytes_across_sockets(Collective::allreduce, Shape{localities}, bytes),
              3 * (2 * bytes) * at(one_node.most_sockets() - 1))
        << name;
  }
}

}  // namespace
}  // namespace mullion::test
