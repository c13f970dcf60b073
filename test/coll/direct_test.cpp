// Runs the board's hand-written calls on the checker's symbols, with all ranks in one thread. Every word of every
// buffer must end as the proven plan leaves it, so the two combine the same blocks in the same order and grouping.
#include "coll/execute/direct.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <random>

#include "coll/check/simulation.hpp"
#include "coll/execute/board_executor.hpp"
#include "coll/execute/direct_uneven.hpp"
#include "coll/select/defaults.hpp"
#include "coll/select/selector.hpp"
#include "lib/system/pages.hpp"
#include "lib/text.hpp"
#include "test/support/schedules.hpp"

namespace mullion::detail {
namespace {

// The only place that knows how a board is set up.
class BoardRank {
 public:
  struct Memory {
    explicit Memory(Board::Rings rings) : cells(rings.bytes()) {}

    Status status{};
    Mapping cells;
  };

  BoardRank(int rank, std::deque<Memory>& all, const Shape& shape)
      : monitor_(rank, {.timeout = std::chrono::seconds{1}}),
        board_(rank, members_of(all), Board::Rings::of(shape), monitor_, shape.socket_number(rank)) {
    monitor_.use_node_memory(all[at(rank)].status, {});
  }

  Monitor& monitor() { return monitor_; }
  Board* board() { return &board_; }
  AdaptiveCopy& copier() { return copier_; }

 private:
  static std::vector<Board::Member> members_of(std::deque<Memory>& all) {
    std::vector<Board::Member> members;
    members.reserve(all.size());
    for (Memory& memory : all) members.push_back({memory.cells.data(), &memory.status});
    return members;
  }

  Monitor monitor_;
  Board board_;
  AdaptiveCopy copier_;
};

// A word holds the symbol of its block, and its position there.
using Tag = std::uint32_t;
constexpr unsigned position_bits = 14;
constexpr Tag position_mask = (1U << position_bits) - 1;
constexpr Tag untouched = ~Tag{0};

Symbols current_symbols;

Tag tag_of(Symbols::Symbol symbol, std::size_t position) {
  return static_cast<Tag>(symbol << position_bits | position);
}

void combine_tags(Result result, std::span<const Operand> operands, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::optional<Symbols::Symbol> sum;
    for (const Operand& operand : operands) {
      Tag tag = 0;
      std::memcpy(&tag, operand.data + i * sizeof tag, sizeof tag);
      ASSERT_EQ(tag & position_mask, i) << "an operand is not a block";
      const Symbols::Symbol symbol = tag >> position_bits;
      sum = sum ? current_symbols.combine(*sum, symbol) : symbol;
    }
    const Tag tag = tag_of(sum.value_or(0), i);
    std::memcpy(result.data + i * sizeof tag, &tag, sizeof tag);
  }
}

const Kernels& symbolic_kernels() {
  static const Kernels table = [] {
    Kernels made;
    for (auto& by_operator : made.reductions) by_operator.fill({combine_tags, sizeof(Tag), sizeof(Tag)});
    return made;
  }();
  return table;
}

// One rank's buffers, with a word to spare after each. In place, the first serves as both.
class TaggedBuffers {
 public:
  TaggedBuffers(const Problem& problem, int rank, int ranks) : in_place_(problem.in_place) {
    const Block input = problem.input(rank, ranks);
    for (const Block whole : {input, problem.output(rank, ranks)}) {
      std::vector<Tag>& words = area(whole.area);
      words.resize(std::max(words.size(), whole.offset + whole.count + 1), untouched);
    }
    const CollectiveTraits& traits = traits_of(problem.collective);
    const bool has_blocks = has_all(traits.input) && input.count > 0;
    const int peers = traits.is_neighborhood ? static_cast<int>(problem.neighbors.destinations().size()) : ranks;
    for (int peer = 0; peer < (has_blocks ? peers : 1); ++peer) {
      const Block block = !has_blocks              ? input
                          : traits.is_neighborhood ? problem.sent_block(at(peer))
                                                   : problem.share(input, problem.input_layout, peer, ranks);
      fill(block, current_symbols.contribution({rank, block.offset - input.offset, block.count}));
    }
  }

  void write(const RankResult& result) {
    for (const auto& [start, value] : result.written) {
      if (start.first == Area::output) fill({Area::output, start.second, value.count}, value.symbol);
    }
  }

  std::vector<Tag>& area(Area which) { return areas_[which == Area::output && !in_place_ ? 1 : 0]; }
  std::byte* bytes(Area which) { return reinterpret_cast<std::byte*>(area(which).data()); }

 private:
  void fill(Block block, Symbols::Symbol symbol) {
    for (std::size_t i = 0; i < block.count; ++i) area(block.area)[block.offset + i] = tag_of(symbol, i);
  }

  bool in_place_;
  std::array<std::vector<Tag>, 2> areas_;
};

class BoardTeam {
 public:
  explicit BoardTeam(Shape shape) : shape_(std::move(shape)) {
    const Board::Rings rings = Board::Rings::of(shape_);
    for (int rank = 0; rank < size(); ++rank) memory_.emplace_back(rings);
    for (int rank = 0; rank < size(); ++rank) {
      BoardRank& added = ranks_.emplace_back(rank, memory_, shape_);
      executors_.emplace_back(*added.board(), added.copier(), nullptr, shape_, rank, symbolic_kernels());
    }
  }

  [[nodiscard]] int size() const { return shape_.size(); }

  // The most words that a block may have for a call to go over the board. In a v form, that all may have together.
  [[nodiscard]] std::size_t most_words(Collective collective) const {
    return (selector_.board_limit(collective) - 1) / sizeof(Tag);
  }

  // The problems count in words.
  template <Collective C>
  void expect_as_planned(const std::vector<Problem>& problems) {
    const Problem& first = problems.front();
    SCOPED_TRACE(text(C, " on ", size(), " ranks, root ", first.root, ", count ", first.count,
                      first.in_place ? ", in place" : ""));
    constexpr Counts counts = traits_of(C).counts;
    const std::size_t words = counts == Counts::equal ? first.count
                              : counts == Counts::known_to_all
                                  ? first.input_layout.total() + first.output_layout.total()
                                  : 1;
    ASSERT_LE(words, most_words(C));
    algorithm_ = selector_.select(C, words * sizeof(Tag)).algorithm;
    const std::optional<Schedule::Recipe> steps = steps_on_board(C, shape_, words * sizeof(Tag));
    ASSERT_TRUE(steps ? algorithm_->recipe == steps : algorithm_->abilities.is_direct);

    current_symbols = {};
    buffers_.clear();
    calls_.clear();
    ids_.clear();
    for (int rank = 0; rank < size(); ++rank) buffers_.emplace_back(problems[at(rank)], rank, size());
    std::vector<TaggedBuffers> expected = buffers_;
    run_plans(problems, expected);
    for (int rank = 0; rank < size(); ++rank) {
      TaggedBuffers& own = buffers_[at(rank)];
      calls_.push_back({{words * sizeof(Tag), first.root, Action::collective, C, DType::uint32},
                        own.bytes(Area::input),
                        own.bytes(Area::output),
                        first.in_place});
      ids_.push_back(ranks_[at(rank)].monitor().enter(calls_.back().signature));
    }
    if (steps) {
      run_by_steps();
    } else if constexpr (counts == Counts::equal) {
      run_even<C>();
    } else {
      run_uneven(problems);
    }
    for (int rank = 0; rank < size(); ++rank) {
      for (const Area area : {Area::input, Area::output}) {
        std::vector<Tag>& found = buffers_[at(rank)].area(area);
        std::vector<Tag>& wanted = expected[at(rank)].area(area);
        if (C == Collective::reduce_scatterv && first.in_place) {  // which promises nothing beyond the result
          for (std::vector<Tag>* all : {&found, &wanted}) all->resize(problems[at(rank)].count);
        }
        ASSERT_EQ(found, wanted) << "on rank " << rank;
      }
    }
  }

 private:
  void run_plans(const std::vector<Problem>& problems, std::vector<TaggedBuffers>& buffers) {
    std::vector<StepGraph> plans(at(size()));
    for (int rank = 0; rank < size(); ++rank) plans[at(rank)] = algorithm_->plan(shape_, rank, problems[at(rank)]);
    const std::vector<RankResult> results = simulate(plans, problems, current_symbols);
    for (int rank = 0; rank < size(); ++rank) buffers[at(rank)].write(results[at(rank)]);
  }

  // The ranks take turns to come last. Nobody may leave a barrier before that one has come.
  template <Collective C>
  void run_even() {
    std::vector<DirectCall<C, symbolic_kernels>> direct;
    direct.reserve(at(size()));
    for (int rank = 0; rank < size(); ++rank)
      direct.emplace_back(ranks_[at(rank)], rank, size(), calls_[at(rank)], ids_[at(rank)]);
    auto& last = direct[ids_.front().number % direct.size()];
    for (auto& call : direct) {
      if (&call != &last) call.post();
    }
    for (auto& call : direct) EXPECT_TRUE(C != Collective::barrier || &call == &last || call.delays_finish());
    last.post();
    for (auto& call : direct) {
      ASSERT_FALSE(call.delays_finish());
      call.finish();
    }
  }

  // The same.
  void run_by_steps() {
    std::vector<BoardExecutor*> running;
    const auto begin = [&](std::size_t rank) {
      running.emplace_back(&executors_[rank])->begin(algorithm_->recipe, calls_[rank], ids_[rank]);
    };
    const auto run_while_any_moves = [&] {
      for (bool has_moved = true; std::exchange(has_moved, false);) {
        std::erase_if(running, [&](BoardExecutor* executor) {
          const Progress progress = executor->advance();
          has_moved |= progress != Progress::none;
          return progress == Progress::finished;
        });
      }
    };
    const std::size_t last = ids_.front().number % at(size());
    for (std::size_t rank = 0; rank < at(size()); ++rank) {
      if (rank != last) begin(rank);
    }
    run_while_any_moves();
    EXPECT_TRUE(algorithm_->collective != Collective::barrier || std::ssize(running) == size() - 1);
    begin(last);
    run_while_any_moves();
    ASSERT_TRUE(running.empty());
  }

  // What the board leaves over goes by a plan, as in the engine.
  void run_uneven(const std::vector<Problem>& problems) {
    const auto pointer_to = [](const Layout& layout) { return layout.size() > 0 ? &layout : nullptr; };
    Staging staging;
    std::deque<Extras> extras;
    std::vector<UnevenDirectCall> direct;
    for (int rank = 0; rank < size(); ++rank) {
      const Problem& problem = problems[at(rank)];
      BoardRank& own = ranks_[at(rank)];
      extras.push_back({pointer_to(problem.input_layout),
                        pointer_to(problem.output_layout),
                        problem.count,
                        sizeof(Tag),
                        {},
                        false,
                        &problem.neighbors,
                        problem.received_count});
      direct.emplace_back(own, own.monitor(), staging, rank, size(), calls_[at(rank)], extras.back(), ids_[at(rank)]);
      direct.back().run<UnevenDirectCall::Half::first>();
    }
    std::vector<Problem> rest = problems;
    bool has_rest = false;
    for (std::size_t rank = 0; rank < rest.size(); ++rank) {
      using enum UnevenDirectCall::LeftOver;
      const auto left_over = direct[rank].run<UnevenDirectCall::Half::second, symbolic_kernels>();
      has_rest |= left_over != nothing;
      if (traits_of(rest[rank].collective).is_neighborhood) {
        rest[rank].neighbors = left_over == nothing ? Neighbors{} : EdgeBundles{extras[rank]}.left_over();
        continue;
      }
      if (left_over == everything) continue;
      const auto large_blocks_of = [&](const Layout* layout) {
        return left_over == large_blocks || layout == nullptr ? direct[rank].large_blocks_of(layout)
                                                              : Layout{std::vector<std::size_t>(rest.size())};
      };
      rest[rank].input_layout = large_blocks_of(extras[rank].input);
      rest[rank].output_layout = large_blocks_of(extras[rank].output);
      rest[rank].count = left_over == large_blocks ? direct[rank].if_large(extras[rank].own) : 0;
    }
    if (has_rest) run_plans(rest, buffers_);
  }

  Shape shape_;
  Selector selector_{shape_, {}};
  std::deque<BoardRank::Memory> memory_;
  std::deque<BoardRank> ranks_;
  std::deque<BoardExecutor> executors_;

  // Of the current call, and by rank.
  const Algorithm* algorithm_ = nullptr;
  std::vector<TaggedBuffers> buffers_;
  std::vector<Call> calls_;
  std::vector<CallId> ids_;
};

// Up to two words are swapped by a team of two, and up to 14 lie beside a cell's flag.
template <Collective C>
void expect_every_call_as_planned(BoardTeam& team) {
  constexpr CollectiveTraits traits = traits_of(C);
  const int ranks = team.size();
  const std::size_t most = team.most_words(C);
  const std::size_t most_for_a_peer = UnevenDirectCall::capacity / at(ranks - 1) / sizeof(Tag);
  for (int root = 0; root < (traits.rooted ? ranks : 1) && !testing::Test::HasFailure(); ++root) {
    for (const bool in_place : {false, true}) {
      const auto expect = [&](std::size_t count, std::array<std::size_t, 4> counts) {
        team.expect_as_planned<C>(test::by_rank({C, count, root, in_place}, ranks, counts));
      };
      if (C == Collective::barrier) {
        for (int last = 0; last < ranks; ++last) expect(0, {});
      } else if (traits.counts == Counts::equal) {
        for (const std::size_t count : {0U, 1U, 2U, 3U, 15U}) expect(count, {});
        if (root == ranks / 2 || !traits.rooted) expect(most, {});
      } else if (traits.counts == Counts::known_to_all) {
        expect(0, {0, 3, 100, 1});
        const int period = C == Collective::allgatherv && !in_place ? 2 : 4;  // of by_rank()'s counts
        for (std::size_t i = 0; i < 4; ++i) {                                 // As few blocks as can be fill the cell.
          std::array<std::size_t, 4> counts{};
          counts[i] = most / at((ranks + period - 1) / period);
          expect(0, counts);
        }
      } else {
        expect(0, {0, 3, 2, 1});
        expect(0, {0, most_for_a_peer + 1, most_for_a_peer, 1});
        expect(0, {most_for_a_peer + 1, most_for_a_peer, 0, most_for_a_peer + 2});
      }
    }
  }
}

// The counts make bundles that just fit, and others that just do not.
template <Collective C>
void expect_every_graph_as_planned(BoardTeam& team) {
  const std::size_t most = (EdgeBundles::capacity / at(team.size() - 1) - sizeof(EdgeBundles::Length)) / sizeof(Tag);
  std::mt19937 random{at(team.size())};
  for (const auto& graph : {test::grid_of({team.size(), 1}, {1, 1}), test::random_graph(team.size(), random)}) {
    team.expect_as_planned<C>(test::on_graph({C, 1}, graph, {0, 3, 2, 1}));
    team.expect_as_planned<C>(test::on_graph({C, most}, graph, {most, most + 1, 0, 1}));
  }
}

template <std::size_t... Index>
void expect_every_collective_as_planned(BoardTeam& team, std::index_sequence<Index...> /*all*/) {
  const auto expect = [&]<Collective C>() {
    if constexpr (traits_of(C).is_neighborhood) {
      expect_every_graph_as_planned<C>(team);
    } else if constexpr (index_of(C) < basic_collective_count || traits_of(C).counts != Counts::equal) {
      expect_every_call_as_planned<C>(team);
    } else {
      EXPECT_EQ(Selector(Shape::blocked(team.size(), team.size()), {}).direct_limit(C), 0U) << to_string(C);
    }
  };
  (expect.template operator()<static_cast<Collective>(Index)>(), ...);
}

TEST(DirectCalls, GiveWhatTheProvenPlansGiveForEveryCollectiveTeamRootAndForm) {
  for (int ranks = 2; ranks <= Board::most_ranks && !HasFailure(); ++ranks) {
    BoardTeam team{Shape::blocked(ranks, ranks, 0, 0, ranks % 2 == 0 ? ranks : 2)};  // on one socket, or on several
    expect_every_collective_as_planned(team, std::make_index_sequence<collective_traits.size()>{});
  }
}

TEST(DirectCalls, AreReadFromAnotherLineOnEachSocket) {
  const Shape shape = Shape::blocked(6, 6, 0, 0, 2);
  std::deque<BoardRank::Memory> memory;
  std::deque<BoardRank> ranks;
  for (int rank = 0; rank < shape.size(); ++rank) memory.emplace_back(Board::Rings::of(shape));
  for (int rank = 0; rank < shape.size(); ++rank) ranks.emplace_back(rank, memory, shape);
  const CallId call = ranks[0].monitor().enter({});
  Board& writer = *ranks[0].board();
  writer.post(call, {writer.draft(call, 8), 8});
  const auto line_of = [&](int rank) {
    return reinterpret_cast<std::uintptr_t>(ranks[at(rank)].board()->read(0, call, 8)) / cache_line;
  };
  for (int rank = 1; rank < shape.size(); ++rank) {
    for (int other = 1; other < rank; ++other) EXPECT_EQ(line_of(rank) == line_of(other), rank / 2 == other / 2);
  }
}

// 64 words fill a short cell.
template <Collective... All>
void expect_large_team_as_planned(BoardTeam&& team, std::mt19937& random) {
  const auto expect = [&]<Collective C>() {
    for (const std::size_t wanted : {0U, 1U, 14U, 15U, 64U, 65U, 1024U}) {
      const std::size_t count = C == Collective::barrier ? 0 : std::min(wanted, team.most_words(C));
      for (const bool in_place : {false, true}) {
        const int root = traits_of(C).rooted ? static_cast<int>(random() % at(team.size())) : 0;
        team.expect_as_planned<C>(test::by_rank({C, count, root, in_place}, team.size(), {}));
      }
    }
  };
  (expect.template operator()<All>(), ...);
}

TEST(CallsByStepsOnTheBoard, GiveWhatTheProvenPlansGiveWhereverTheRanksRun) {
  using enum Collective;
  std::mt19937 random{18};
  for (const int ranks : {17, 23, 40, 64, 72, 130}) {
    for (const int sockets : {0, 1, 2, 4, 11}) {
      std::vector<Locality> localities(at(ranks));
      for (Locality& locality : localities) {
        const auto core = static_cast<int>(random() % 1000);
        if (sockets > 0 && core >= 20) locality = {0, core / sockets % 3, core % 7, core % sockets};
      }
      SCOPED_TRACE(text(sockets, " sockets"));
      expect_large_team_as_planned<barrier, broadcast, reduce, allreduce>(BoardTeam{Shape{localities}}, random);
    }
    for (const int in_cache : {4, 8, 12}) {
      expect_large_team_as_planned<barrier, broadcast, allreduce>(
          BoardTeam{Shape::blocked(ranks, ranks, in_cache, 0, 24)}, random);
    }
    const Shape crowded{std::vector(at(ranks), Locality{.is_crowded = true})};
    expect_large_team_as_planned<barrier, broadcast, reduce, allreduce>(BoardTeam{crowded}, random);
    if (ranks <= Board::most_crowded_ranks)
      expect_large_team_as_planned<reduce_scatter, allgather, alltoall, gather, scatter>(BoardTeam{crowded}, random);
  }
}

}  // namespace
}  // namespace mullion::detail
