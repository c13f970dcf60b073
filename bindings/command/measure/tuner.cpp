#include "bindings/command/measure/tuner.hpp"

#include "bindings/command/measure/race.hpp"
#include "bindings/command/site.hpp"
#include "coll/engine.hpp"
#include "lib/settings/values.hpp"

namespace mullion::command {
namespace {

using namespace detail;
using bench::Cell;

// Timings are noisy, so the default yields only to what is clearly faster.
bool clearly_beats(double seconds, double other) { return seconds < 0.88 * other; }

// Joins neighbouring sizes that got the same verdict.
class Ranges {
 public:
  void add(std::uint64_t low, std::uint64_t high, const std::string& key, const std::string& ending = {}) {
    if (entries_.empty() || entries_.back().key != key || entries_.back().ending != ending ||
        entries_.back().high + 1 != low) {
      entries_.push_back({key, ending, low, high});
    }
    entries_.back().high = high;
  }

  [[nodiscard]] std::string lines(Collective collective) const {
    std::string all;
    for (const auto& [key, ending, low, high] : entries_) {
      all += text(key, " = ", collective, ":", bytes_text(low), "-", high == Rule::infinity ? "inf" : bytes_text(high),
                  ending, "\n");
    }
    return all;
  }

 private:
  struct Entry {
    std::string key;
    std::string ending;
    std::uint64_t low;
    std::uint64_t high;
  };

  std::vector<Entry> entries_;
};

class Tuner {
 public:
  Tuner(const Team& team, const Scope& scope, Noise noise, Progress& progress)
      : team_(team),
        context_(context_of(team)),
        scope_(scope),
        load_(team, noise),
        progress_(progress),
        settings_(context_.settings) {}

  std::string section() {
    progress_.begin_step("channels", "");
    std::string lines = channel_lines();
    const Team plain = team_with(settings_);
    for (const Collective collective : scope_.collectives) lines += lines_for(collective, plain);
    return lines;
  }

 private:
  struct Challenger {
    const Algorithm* algorithm;
    int radix;
    std::string ending;  // of its rule
    Runner runner;
  };

  [[nodiscard]] Team team_with(const AllSettings& settings) const {
    return TeamAccess::make(context_.communicator(), settings);
  }

  [[nodiscard]] Cell cell_for(Collective collective, std::size_t bytes) const {
    return {team_, bench::Memory::ordinary, collective, bytes, context_.communicator()};
  }

  std::vector<double> quiet_race(Cell& cell, std::span<const Runner> runners, int rounds) const {
    std::vector<double> seconds;
    load_.repeat_until_quiet([&] { seconds = race(team_, cell, runners, rounds); });
    return seconds;
  }

  // Between nodes by a tuning file's channel, and within one by the transport.
  [[nodiscard]] AllSettings settings_for(ChannelKind kind) const {
    const Transport transport = kind == ChannelKind::shared ? Transport::automatic
                                : kind == ChannelKind::rma  ? Transport::rma
                                                            : Transport::message;
    AllSettings settings = settings_;
    const Shape& shape = context_.shape;
    settings.transport = shape.nodes() == 1 ? transport : Transport::automatic;
    if (shape.nodes() > 1)
      settings.tuning = std::make_shared<const TuningFile>(TuningFile{{{shape.size(), shape.nodes(), transport}}});
    return settings;
  }

  // A small allreduce's seconds and a large one's. Empty if that channel cannot be had.
  [[nodiscard]] std::vector<double> time_channel(ChannelKind kind) const {
    Team trial;
    try {
      trial = team_with(settings_for(kind));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      return {};
    }
    const int peer = context_.shape.nodes() > 1 ? context_.shape.ranks_on(1).front() : 1;
    const bool has_it = team_.rank() != 0 || TeamAccess::state_of(trial).channels.kind_for(peer) == kind;
    if (!allreduce(team_, has_it, Op::logical_and)) return {};
    std::vector<double> seconds;
    for (const std::size_t bytes : {std::size_t{8}, large_probe}) {
      Cell cell = cell_for(Collective::allreduce, bytes);
      seconds.push_back(quiet_race(cell, std::array{on_team(trial)}, 7).front());
    }
    return seconds;
  }

  std::string channel_lines() {
    const bool spans_nodes = context_.shape.nodes() > 1;
    std::string lines = text("# Channels ", spans_nodes ? "between nodes" : "within the node",
                             ", by an allreduce of 8 B and one of ", size_text(large_probe), ":\n");
    std::array<std::vector<double>, 3> seconds;
    constexpr std::array names{"shared", "rma", "message"};
    for (std::size_t kind = spans_nodes ? 1 : 0; kind < names.size(); ++kind) {
      const std::vector<double>& own = seconds[kind] = time_channel(static_cast<ChannelKind>(kind));
      lines += text("#   ", names[kind], ": ",
                    own.empty() ? "not available" : text(time_text(own[0]), ", ", time_text(own[1])), "\n");
    }
    if (!spans_nodes || settings_.transport != Transport::automatic) return lines;
    const auto& [shared, rma, message] = seconds;
    const bool by_rma = !rma.empty() && rma[0] * rma[1] < message[0] * message[1];
    settings_ = settings_for(by_rma ? ChannelKind::rma : ChannelKind::message);
    return lines + text("channel = ", by_rma ? "rma" : "message", "\n");
  }

  // The one-sided algorithms stay out: they would cost every team a window.
  [[nodiscard]] std::vector<Challenger> challengers_for(Collective collective) const {
    std::vector<Challenger> challengers;
    for (const Algorithm& algorithm : catalogue()) {
      const Abilities& abilities = algorithm.abilities;
      if (algorithm.collective != collective || abilities.is_one_sided || !algorithm.serves(team_.size())) continue;
      const int under_radix = abilities.follows_nodes ? context_.shape.nodes() : team_.size();
      for (const int radix : {default_radix, 2, 8}) {
        if (radix != default_radix && (!abilities.has_radix || under_radix <= std::min(radix, default_radix))) continue;
        const std::string ending = text(":@", algorithm.name, radix != default_radix ? text(":radix=", radix) : "");
        AllSettings settings = settings_;
        settings.tune = text(collective, ending);
        challengers.push_back({&algorithm, radix, ending, on_team(team_with(settings))});
      }
    }
    return challengers;
  }

  // The fastest in a short heat meets the default in a longer one. Null if that holds its own.
  const Challenger* winner_among(const std::vector<Challenger>& challengers, const Selection& usual,
                                 const Runner& plain, Cell& cell) const {
    std::vector<const Challenger*> rivals;
    std::vector<Runner> runners;
    for (const Challenger& challenger : challengers) {
      if (challenger.algorithm == usual.algorithm && challenger.radix == usual.radix) continue;
      rivals.push_back(&challenger);
      runners.push_back(challenger.runner);
    }
    runners.push_back(plain);
    const std::vector<double> heat = quiet_race(cell, runners, 3);
    const auto best = static_cast<std::size_t>(std::ranges::min_element(heat) - heat.begin());
    if (!clearly_beats(heat[best], heat.back())) return nullptr;
    const std::vector<double> rematch = quiet_race(cell, std::array{runners[best], plain}, 7);
    return clearly_beats(rematch.front(), rematch.back()) ? rivals[best] : nullptr;
  }

  std::string lines_for(Collective collective, const Team& plain) {
    const Selector& selector = Engine::of(TeamAccess::state_of(plain)).selector();
    const std::size_t weight = selector.weight_of(collective);
    const std::size_t board_limit =
        selector.board_limit(collective);  // A rule below it would take all larger calls off the board.
    const std::vector<std::size_t> sizes = sizes_for(scope_, collective, team_.size());
    const std::vector<Challenger> challengers =
        sizes.back() >= board_limit ? challengers_for(collective) : std::vector<Challenger>{};
    std::vector<std::vector<std::string>> rows{{"#", "block", "Mullion", "MPI", "by"}};
    Ranges rules;
    Ranges handovers;
    std::uint64_t low = 0;
    for (const std::size_t bytes : sizes) {
      progress_.begin_step(to_string(collective), size_text(bytes));
      Cell cell = cell_for(collective, bytes);
      const Selection usual = selector.select(collective, bytes);
      const Challenger* const winner =
          bytes >= board_limit ? winner_among(challengers, usual, on_team(plain), cell) : nullptr;
      const std::array finalists{winner != nullptr ? winner->runner : on_team(plain), system_mpi()};
      std::vector<double> seconds = quiet_race(cell, finalists, 7);
      if (clearly_beats(seconds[1], seconds[0])) seconds = quiet_race(cell, finalists, 7);

      // A verdict reaches about halfway to the next size, and beyond the last only if that is as far as any goes.
      const bool is_last = bytes == sizes.back() && (bytes == 0 || scope_.most_bytes >= Cell::largest);
      const std::uint64_t high = is_last ? Rule::infinity : 3 * bytes * weight;
      if (winner != nullptr)
        rules.add(std::max<std::uint64_t>(low, board_limit * weight), high, "rule", winner->ending);
      handovers.add(low, high, clearly_beats(seconds[1], seconds[0]) ? "leave" : "take");
      rows.push_back({"#", size_text(bytes), time_text(seconds[0]), time_text(seconds[1]),
                      winner != nullptr ? text(winner->ending.substr(2), ", in place of ", usual.algorithm->name)
                                        : text(usual.algorithm->name)});
      low = high + 1;
    }
    return text("\n# ", collective, "\n", plain_table(rows, "lrrrl"), rules.lines(collective),
                handovers.lines(collective));
  }

  static constexpr std::size_t large_probe = std::size_t{256} << 10U;

  const Team& team_;
  TeamContext& context_;
  const Scope& scope_;
  LoadGauge load_;
  Progress& progress_;
  AllSettings settings_;
};

}  // namespace

std::string tuned_section(const Team& team, const Scope& scope, Noise noise, Progress& progress) {
  const Shape& shape = context_of(team).shape;
  return text(TuningFile::heading(shape.size(), shape.nodes()), "\n# Measured by Mullion " MULLION_VERSION " beside ",
              mpi_name(), ".\n", Tuner{team, scope, noise, progress}.section());
}

}  // namespace mullion::command
