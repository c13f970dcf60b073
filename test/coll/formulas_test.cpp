// Holds the cost formulas to the schedules, and docs/algorithms.md to both.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "coll/select/defaults.hpp"
#include "lib/text.hpp"
#include "test/support/schedules.hpp"

namespace mullion::test {
namespace {

using detail::text;

// On this machine a formula's path is its steps, and its memory's time the bytes that a node's ranks move.
constexpr detail::Machine::LinkCost one_step{
    .latency = 1, .per_message = 0, .per_byte = 0, .per_reader = 0, .window = 1};
constexpr detail::Machine counting_machine{one_step, one_step, one_step, 1, 0, 0, 0, 0};

// What a formula should come to. A phase counts what its busiest rank sends or what it receives, whichever is more. So
// the sum over phases lies between the most that a rank moves one way, and both ways.
struct Counted {
  struct Most {
    double one_way = 0;
    double both_ways = 0;

    void include(double sent, double received) {
      one_way = std::max({one_way, sent, received});
      both_ways = std::max(both_ways, sent + received);
    }
  };

  Counted(const detail::Algorithm& algorithm, const detail::Shape& shape, std::size_t block) {
    // Notes and round trips, which are the channel's and not the schedule's, go with each put or get.
    const double steps_for_one = algorithm.abilities.is_one_sided ? 8 : 1;
    const double messages_for_one = algorithm.abilities.is_one_sided ? 5 : 1;
    const int root = detail::traits_of(algorithm.collective).rooted ? 1 : 0;
    const Messages call{algorithm, shape, block, detail::default_radix, root};
    steps = call.longest_chain() * steps_for_one;
    std::vector<std::array<double, 2>> counts(detail::at(shape.size()));  // sent and received, by rank
    std::vector<std::array<double, 2>> sizes = counts;
    for (const auto& [from, to, size] : call.all()) {
      for (const auto& [rank, way] : {std::pair{detail::at(from), 0U}, {detail::at(to), 1U}}) {
        counts[rank][way] += messages_for_one;
        sizes[rank][way] += static_cast<double>(size);
      }
      bytes_of_a_node += static_cast<double>(size) * shape.largest_node() / shape.size();
    }
    for (const auto& [sent, received] : counts) messages.include(sent, received);
    for (const auto& [sent, received] : sizes) bytes.include(sent, received);
  }

  double steps = 0;
  Most messages;
  Most bytes;
  double bytes_of_a_node = 0;
};

auto is_between(double low, double high) { return testing::AllOf(testing::Ge(low), testing::Le(high)); }

void expect_formula_near_schedules(const detail::Algorithm& algorithm, const detail::Shape& shape, std::size_t block) {
  SCOPED_TRACE(text(algorithm.collective, " ", algorithm.name, " of ", block, " bytes, ", shape.size(), " ranks on ",
                    shape.nodes(), " nodes"));
  // A formula takes every node to be as large as the largest, and in most phases every rank as busy as the busiest.
  const int ranks_if_full = shape.nodes() * shape.largest_node();
  const bool is_misled = algorithm.abilities.follows_nodes && ranks_if_full != shape.size();
  const double factor = is_misled ? 2 : 1.25;
  const double factor_for_a_node = 2.1;
  const Counted real{algorithm, shape, block};
  const Counted most =
      is_misled ? Counted{algorithm, detail::Shape::blocked(ranks_if_full, shape.largest_node()), block} : real;

  const auto cost =
      detail::Estimate::of(algorithm.cost, shape, static_cast<double>(block), detail::default_radix, counting_machine);
  EXPECT_THAT(cost.path, is_between(real.steps - 1, most.steps + 2));
  EXPECT_THAT(cost.messages, is_between(real.messages.one_way / factor, most.messages.both_ways * factor));
  EXPECT_THAT(cost.bytes, is_between(real.bytes.one_way / factor, most.bytes.both_ways * factor));
  EXPECT_THAT(cost.memory,
              is_between(real.bytes_of_a_node / factor_for_a_node, most.bytes_of_a_node * factor_for_a_node));
}

TEST(Model, EveryFormulaIsNearTheStepsMessagesAndBytesOfItsSchedules) {
  using detail::Shape;
  std::vector<detail::Locality> dealt(23);
  for (int rank = 0; rank < std::ssize(dealt); ++rank) dealt[detail::at(rank)].node = rank % 7 % 4;
  for (const Shape& shape : {Shape::blocked(2, 2), Shape::blocked(3, 3), Shape::blocked(7, 7), Shape::blocked(16, 16),
                             Shape::blocked(31, 31), Shape::blocked(48, 48, 4, 24), Shape::blocked(13, 1),
                             Shape::blocked(32, 1), Shape::blocked(8, 4), Shape::blocked(32, 4), Shape::blocked(35, 5),
                             Shape::blocked(22, 8), Shape::blocked(17, 16), Shape{dealt}}) {
    for (const detail::Algorithm& algorithm : detail::catalogue()) {
      // Selection passes over these without regard to their cost.
      if (!algorithm.serves(shape.size()) || (algorithm.abilities.follows_nodes && shape.largest_node() == 1)) continue;
      if (detail::only_signals(algorithm.collective)) {
        expect_formula_near_schedules(algorithm, shape, 0);
      } else {
        for (const std::size_t bytes : {200U, 1000003U}) expect_formula_near_schedules(algorithm, shape, bytes);
      }
    }
  }
}

std::string algorithms_manual() {
  std::ostringstream all;
  all << std::ifstream{MULLION_DOCS "/algorithms.md"}.rdbuf();
  return all.str();
}

// Evaluates a formula as the manual writes it, such as "2n (P - 1) / P + log_k N". An empty one is 0.
class Formula {
 public:
  Formula(std::string_view words, std::map<char, double> variables) : rest_(words), variables_(std::move(variables)) {}

  double sum() {
    double value = peek() == '\0' ? 0 : product();
    while (peek() == '+' || peek() == '-') value += take() == '+' ? product() : -product();
    return value;
  }

 private:
  double product() {
    double value = factor();
    while (std::string_view{"+-)\0", 4}.find(peek()) == std::string_view::npos)
      value *= skip("/") ? 1 / factor() : factor();
    return value;
  }

  double factor() {
    if (skip("log2")) return std::log2(factor());
    if (skip("log_k")) return std::log2(factor()) / std::log2(variables_.at('k'));
    if (skip("(")) {
      const double value = sum();
      EXPECT_TRUE(skip(")"));
      return value;
    }
    if (std::isdigit(peek()) == 0) return variables_.at(take());
    std::size_t digits = 0;
    const int number = std::stoi(std::string{rest_}, &digits);
    rest_.remove_prefix(digits);
    return number;
  }

  char peek() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_.front();
  }

  char take() {
    const char letter = peek();
    skip({&letter, 1});
    return letter;
  }

  bool skip(std::string_view word) {
    if (peek() == '\0' || !rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view rest_;
  std::map<char, double> variables_;
};

// The cells of the row that starts with this collective and number and name, or with none if it is the one above's.
std::vector<std::string> row_for(const std::string& manual, const detail::Algorithm& algorithm) {
  std::string collective;
  for (const std::string_view line : detail::split(manual, "\n")) {
    const std::vector<std::string_view> cells = detail::split(line, "|");
    if (cells.size() != 5) continue;
    if (!detail::tidy(cells[0]).empty()) collective = detail::tidy(cells[0]);
    if (collective == to_string(algorithm.collective) &&
        cells[1].starts_with(text(" ", algorithm.number, " `", algorithm.name, "`"))) {
      return {cells.begin(), cells.end()};
    }
  }
  return {};
}

// A v form without a row is listed by its number, and has the formulas of its plain form.
std::vector<std::string> formulas_for(const std::string& manual, const detail::Algorithm& algorithm) {
  if (auto own = row_for(manual, algorithm); !own.empty()) return own;
  EXPECT_THAT(manual, testing::ContainsRegex(text("\\| ", algorithm.collective, " \\|[^|]* ", algorithm.number, " `",
                                                  algorithm.name, "`")));
  return row_for(manual, *std::ranges::find(detail::catalogue(), algorithm.recipe, &detail::Algorithm::recipe));
}

TEST(Manual, GivesEachAlgorithmsStepsAndBytes) {
  struct Setting {
    int nodes;
    int ranks_per_node;
    int radix;
  };
  constexpr double n = 4096;
  const std::string manual = algorithms_manual();
  for (const detail::Algorithm& algorithm : detail::catalogue()) {
    const std::vector<std::string> row = formulas_for(manual, algorithm);
    ASSERT_EQ(row.size(), 5U) << text(algorithm.collective, " ", algorithm.name);
    if (algorithm.abilities.is_for_board) continue;  // Its row has no formulas. transfers_test.cpp counts its steps.
    for (const auto [nodes, m, k] : {Setting{4, 4, 4}, Setting{16, 4, 4}, Setting{8, 8, 8}}) {
      SCOPED_TRACE(text(algorithm.collective, " ", algorithm.name, " on ", nodes, " nodes of ", m, " with radix ", k));
      const std::map<char, double> variables{{'P', nodes * m}, {'N', nodes}, {'m', m}, {'k', k}, {'n', n}, {'d', 2}};
      const Messages messages{algorithm, detail::Shape::blocked(nodes * m, m), static_cast<std::size_t>(n), k};
      EXPECT_DOUBLE_EQ(messages.longest_chain(), Formula(row[2], variables).sum());
      EXPECT_DOUBLE_EQ(static_cast<double>(messages.most_bytes_sent()), Formula(row[3], variables).sum());
    }
  }
}

// Two significant digits.
std::string rounded_time(double nanoseconds) {
  const double digit = std::pow(10, std::floor(std::log10(nanoseconds)) - 1);
  const double rounded = std::round(nanoseconds / digit) * digit;
  std::ostringstream words;
  words << (rounded < 1e6   ? rounded / 1e3
            : rounded < 1e9 ? rounded / 1e6
                            : rounded / 1e9)
        << (rounded < 1e6   ? " µs"
            : rounded < 1e9 ? " ms"
                            : " s");
  return words.str();
}

// The manual's rows for the default algorithms, with what `describe` says of each one's cost.
template <class Describe>
void expect_predictions(std::span<const detail::Shape> shapes, Describe describe) {
  using enum Collective;
  constexpr std::array<std::pair<const char*, std::size_t>, 3> sizes{
      {{"8 B", 8}, {"16 KiB", 16384}, {"16 MiB", 16777216}}};
  std::string table;
  for (const Collective collective :
       {barrier, broadcast, reduce, allreduce, reduce_scatter, allgather, alltoall, gather, scatter, scan}) {
    const detail::CollectiveTraits& traits = detail::traits_of(collective);
    const std::size_t rows = collective == barrier ? 1 : has_all(traits.input) || has_all(traits.output) ? 2 : 3;
    for (const auto& [name, size] : std::span{sizes}.first(rows)) {
      const std::size_t bytes = collective == barrier ? 0 : size;
      table += text("| ", collective, bytes > 0 ? text(", ", name) : "", " |");
      for (const detail::Shape& shape : shapes) {
        const detail::Rating best = detail::ratings(collective, shape, bytes).front();
        table += text(" ", rounded_time(best.cost.nanoseconds()), ", `", best.algorithm->name, "`", describe(best.cost),
                      " |");
      }
      table += "\n";
    }
  }
  EXPECT_TRUE(algorithms_manual().find(table) != std::string::npos) << "docs/algorithms.md should have:\n" << table;
}

TEST(Manual, GivesTheModelsPredictionsForManyNodes) {
  expect_predictions(std::array{detail::Shape::blocked(128, 64, 8), detail::Shape::blocked(4096, 64, 8),
                                detail::Shape::blocked(131072, 64, 8)},
                     [](const detail::Estimate::Totals& /*cost*/) { return ""; });
}

TEST(Manual, GivesTheModelsPredictionsAndCountsForOneLargeNode) {
  expect_predictions(std::array{detail::Shape::blocked(32, 32, 8, 32), detail::Shape::blocked(128, 128, 8, 32),
                                detail::Shape::blocked(256, 256, 8, 32)},
                     [](const detail::Estimate::Totals& cost) {
                       return text(": ", std::lround(cost.lines), ", ", std::lround(cost.readers));
                     });
}

}  // namespace
}  // namespace mullion::test
