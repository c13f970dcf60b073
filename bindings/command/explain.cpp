// `mullion explain`. It needs no MPI, and reads the same settings as a job would.
#include "bindings/command/commands.hpp"
#include "bindings/command/draw/pictures.hpp"
#include "bindings/command/output.hpp"
#include "bindings/command/site.hpp"
#include "bindings/pmpi/policy.hpp"
#include "coll/select/defaults.hpp"

namespace mullion::command {
namespace {

using namespace detail;

Shape shape_for(const Question& question) {
  const int on_a_node = question.ranks_per_node > 0 ? question.ranks_per_node : question.ranks;
  return Shape::blocked(question.ranks, on_a_node, question.ranks_per_cache, question.ranks_per_numa,
                        question.ranks_per_socket);
}

class Explanation {
 public:
  explicit Explanation(const Question& question)
      : traits_(traits_of(question.collective)),
        block_(only_signals(question.collective) ? 0 : question.bytes),
        bytes_(traits_.counts == Counts::known_to_all ? block_ * at(question.ranks) : block_),
        settings_(settings_with_tuning()),
        shape_(shape_for(question)),
        selector_(shape_, settings_, MemoryKind::host, settings_.section_for(shape_)),
        selection_(selector_.select(question.collective, traits_.counts == Counts::known_to_each_pair ? 1 : bytes_)),
        ratings_(ratings(question.collective, shape_, bytes_)) {}

  [[nodiscard]] std::string call() const {
    return text(traits_.name, traits_.input == Extent::none ? "" : text(" of ", size_text(block_)),
                has_all(traits_.input) || has_all(traits_.output) ? " a block" : "", ", ", shape_text(shape_));
  }

  [[nodiscard]] std::string words() const {
    std::vector<std::vector<std::string>> rows{{"algorithm", "predicted", "lines read", "readers", "note"}};
    for (const Rating& rating : ratings_)
      rows.push_back({text(rating.algorithm->name), time_text(rating.cost.nanoseconds() * 1e-9),
                      fixed(rating.cost.lines, 0), fixed(rating.cost.readers, 0), note_on(rating)});
    return text(call(), ": ", in_tone(Tone::good, selection_.algorithm->name),
                selection_.radix != default_radix ? text(", with radix ", selection_.radix) : "", "\nWhy: ", reason(),
                ".\n", drop_in_line(), "\n", table_text(rows, "lrrrl"),
                "\nThe times are the cost model's, for a reference machine. `mullion tune` measures this one.\n");
  }

  [[nodiscard]] std::string picture(const std::string& algorithm) const {
    Selection drawn = selection_;
    if (!algorithm.empty()) drawn = {&algorithm_called(algorithm)};
    return draw_schedule(drawn, shape_, text(traits_.name, " by ", drawn.algorithm->name, ", ", shape_text(shape_)));
  }

 private:
  static AllSettings settings_with_tuning() {
    AllSettings settings = read_settings({}, environment());
    const std::string path = settings.tune_file.value_or("");
    if (!path.empty())
      settings.tuning = std::make_shared<const TuningFile>(TuningFile::parse(TuningFile::read(path), path));
    return settings;
  }

  [[nodiscard]] const Algorithm& algorithm_called(const std::string& typed) const {
    std::vector<std::string_view> names;
    for (const Rating& rating : ratings_) {
      if (!rating.algorithm->serves(shape_.size())) continue;
      if (rating.algorithm->name == tidy(typed)) return *rating.algorithm;
      names.push_back(rating.algorithm->name);
    }
    fail(ErrorCode::invalid_argument, "--algorithm is ", detail::quoted(typed), "; use ", one_of(names));
  }

  [[nodiscard]] bool must_keep_order() const { return settings_.reproducible == true && traits_.reduces; }

  [[nodiscard]] std::string reason() const {
    const Algorithm& chosen = *selection_.algorithm;
    if (const Rule* const rule = selector_.rule_for(chosen, bytes_); rule != nullptr && rule->score > 0) {
      return text("the rule ", detail::quoted(rule->text), " names it");
    }
    if (shape_.size() == 1) return "on one rank every algorithm is a copy";
    if (must_keep_order()) return "MULLION_REPRODUCIBLE fixes the order in which it combines";
    if (block_ < selector_.direct_limit(chosen.collective))
      return "the call is so small that it takes one step, on the node's board";
    if (block_ < selector_.board_limit(chosen.collective))
      return "the call is so small that it goes by steps over each node's board";
    if (traits_.counts == Counts::known_to_each_pair)
      return "no rank knows all blocks' sizes, so the choice cannot depend on them";
    if (std::ranges::find(ratings_, &chosen, &Rating::algorithm)->measured_best)
      return "it measured best for such calls on a small team";
    const bool all_are_flawed =
        std::ranges::none_of(ratings_, [](const Rating& rating) { return rating.objection.empty(); });
    return all_are_flawed ? "each has a drawback, and the model predicts it to be the fastest"
                          : "the model predicts it to be the fastest of those without a note";
  }

  // Empty if the drop-in takes the call.
  [[nodiscard]] std::string drop_in_line() const {
    const Collective collective = selection_.algorithm->collective;
    const std::string_view cause = cause_of_leaving({block_, 0, Action::collective, collective});
    return cause.empty() ? ""
                         : text("The drop-in ", in_tone(Tone::bad, "leaves this call to MPI"), ", since ", cause,
                                ". The choice above is for Mullion's own API.\n");
  }

  [[nodiscard]] std::string_view cause_of_leaving(const Signature& call) const {
    if (settings_.pmpi == DropInMode::off) return "MULLION_PMPI is off";
    if (settings_.pmpi_skip.value_or(FunctionSet{})[index_of(call.collective)]) return "MULLION_PMPI_SKIP names it";
    if (settings_.pmpi == DropInMode::always || settings_.is_watchful() || must_keep_order()) return "";
    if (const std::optional<bool> measured = selector_.prefers_mpi(call))
      return *measured ? "the tuning file says so" : "";
    return may_be_large(call) && shape_.nodes() > 1 ? "MPI is as fast for large blocks across nodes" : "";
  }

  [[nodiscard]] std::string note_on(const Rating& rating) const {
    const Algorithm& algorithm = *rating.algorithm;
    if (&algorithm == selection_.algorithm) return drop_in_line().empty() ? "chosen" : "chosen, but not by the drop-in";
    if (!algorithm.serves(shape_.size())) return "needs an even number of ranks";
    if (must_keep_order() && algorithm.abilities.order != Order::fixed) return "not reproducible";
    const Rule* const rule = selector_.rule_for(algorithm, bytes_);
    return rule != nullptr && rule->score == 0 ? text("barred by ", detail::quoted(rule->text))
                                               : text(rating.objection);
  }

  const CollectiveTraits& traits_;
  std::size_t block_;
  std::size_t bytes_;  // as in a signature
  AllSettings settings_;
  Shape shape_;
  Selector selector_;
  Selection selection_;
  std::vector<Rating> ratings_;
};

}  // namespace

int explain(const Question& question) {
  const Explanation explanation{question};
  if (question.svg) write_output(*question.svg, explanation.picture(question.algorithm));
  if (question.svg == standard_output) return 0;
  print(explanation.words());
  if (question.svg) print(text("The schedule is drawn in ", detail::quoted(*question.svg), ".\n"));
  return 0;
}

}  // namespace mullion::command
