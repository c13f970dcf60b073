// The `mullion` command's options, and its start and end under a launcher.
#include <mpi.h>
#include <CLI/CLI.hpp>

#include <cstdio>
#include <functional>
#include <set>

#include "bindings/command/commands.hpp"
#include "bindings/command/draw/pictures.hpp"
#include "bindings/command/output.hpp"
#include "bindings/shim/launcher.hpp"
#include "lib/limits.hpp"
#include "lib/settings/values.hpp"

namespace mullion::command {
namespace {

using detail::text;

constexpr int usage_error = 2;

std::size_t bytes_from(const char* option, const std::string& typed) {
  if (const std::optional<std::size_t> bytes = detail::parse_bytes(detail::tidy(typed))) return *bytes;
  throw CLI::ValidationError{text(option, " is ", detail::quoted(typed), "; use a size like 8, 64k or 1m")};
}

int ranks_from(const char* option, const std::string& typed) {
  using Ranks = detail::NumberBetween<1, detail::most_ranks>;
  if (const std::optional<int> ranks = Ranks::parse(detail::tidy(typed))) return *ranks;
  throw CLI::ValidationError{text(option, " is ", detail::quoted(typed), "; use ", Ranks::accepts())};
}

// One of the first `known`, by its own name or MPI's.
Collective collective_from(std::string_view typed, std::size_t known) {
  const std::string name = detail::tidy(typed);
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < known; ++i) {
    const detail::CollectiveTraits& traits = detail::collective_traits[i];
    const bool is_mpis = !traits.mpi_name.empty() && name == "mpi_" + detail::tidy(traits.mpi_name);
    if (is_mpis || detail::collective_called(name) == static_cast<Collective>(i)) return static_cast<Collective>(i);
    names.push_back(traits.name);
  }
  throw CLI::ValidationError{text(detail::quoted(typed), " is not a collective here; use ", detail::one_of(names))};
}

// An option whose value is kept as it was typed, and read once all are known.
struct Typed {
  Typed(CLI::App& command, const std::string& name, std::string fallback, const std::string& kind,
        const std::string& help)
      : value(std::move(fallback)), option(command.add_option(name, value, help)->type_name(kind)) {
    if (!value.empty()) option->default_str(value);
  }
  Typed(const Typed&) = delete;
  Typed& operator=(const Typed&) = delete;
  ~Typed() = default;

  // For an option that names a file, or stands alone.
  [[nodiscard]] std::optional<std::string> file_or(const std::string& fallback) const {
    return option->count() == 0 ? std::nullopt : std::optional{value.empty() ? fallback : value};
  }

  std::string value;
  CLI::Option* option;
};

struct ScopeOptions {
  explicit ScopeOptions(CLI::App& command)
      : collectives(command, "--collectives", "", "LIST", "Only these, as in allreduce,broadcast"),
        most_bytes(command, "--max-bytes", "16m", "SIZE", "The largest block") {}

  [[nodiscard]] Scope scope() const {
    std::set<Collective> chosen;
    for (const std::string_view name : detail::split(collectives.value, ", "))
      chosen.insert(collective_from(name, detail::basic_collective_count));
    const bool takes_all = chosen.empty();
    for (std::size_t i = 0; takes_all && i < detail::basic_collective_count; ++i)
      chosen.insert(static_cast<Collective>(i));
    return {{chosen.begin(), chosen.end()}, bytes_from("--max-bytes", most_bytes.value)};
  }

  Typed collectives;
  Typed most_bytes;
};

struct RunOptions {
  explicit RunOptions(CLI::App& command)
      : printed(
            command.add_flag("--report")->description("At the end, prints where the time went and what Mullion took")),
        json(command, "--report-json", "", "FILE", "Writes that report as JSON, or to the output for -") {}

  [[nodiscard]] ReportChoice report() const {
    const bool is_no_name = json.value.empty() || json.value.starts_with("--") ||
                            detail::FileName::parse(detail::trim(json.value)).value_or("") != json.value;
    if (json.option->count() > 0 && is_no_name)
      throw CLI::ValidationError{
          text("--report-json is ", detail::quoted(json.value), "; use a name like report.json")};
    return {printed->count() > 0, json.file_or("report.json")};
  }

  CLI::Option* printed;
  Typed json;
};

struct CompareOptions {
  explicit CompareOptions(CLI::App& command)
      : runs(command, "--runs", "20", "N", "Timed runs without the drop-in, and as many with it"),
        time(command, "--max-time", "10min", "TIME", "Starts no pair of runs that would end later, as in 90s or none") {
  }

  [[nodiscard]] RunBudget budget() const {
    using Runs = detail::NumberBetween<1, 100'000>;
    const std::optional<int> number = Runs::parse(detail::tidy(runs.value));
    const std::optional<std::chrono::nanoseconds> limit = detail::Duration::parse(detail::tidy(time.value));
    if (!number) throw CLI::ValidationError{text("--runs is ", detail::quoted(runs.value), "; use ", Runs::accepts())};
    if (limit) return {static_cast<std::size_t>(*number), *limit};
    throw CLI::ValidationError{
        text("--max-time is ", detail::quoted(time.value), "; use ", detail::Duration::accepts())};
  }

  Typed runs;
  Typed time;
};

struct ExplainOptions {
  explicit ExplainOptions(CLI::App& command)
      : collective(command, "collective", "", "NAME", "As in allreduce, or MPI_Allreduce"),
        ranks(command, "--ranks", "2", "N", "Ranks in the team"),
        ranks_per_node(command, "--ranks-per-node", "", "N", "All are on one node without it"),
        ranks_per_socket(command, "--ranks-per-socket", "", "N", "A node has one socket without it"),
        ranks_per_numa(command, "--ranks-per-numa", "", "N", "In a NUMA domain; all of a node without it"),
        ranks_per_cache(command, "--ranks-per-cache", "", "N", "That share a last-level cache; likewise"),
        bytes(command, "--bytes", "8", "SIZE", "In one rank's block, as in 64k or 1m"),
        svg(command, "--svg", "", "FILE",
            "Draws the schedule, to COLLECTIVE.svg if no file is named, or to - for the output"),
        algorithm(command, "--algorithm", "", "NAME", "Draws this one in place of the chosen one") {
    collective.option->required();
    svg.option->expected(0, 1);
    algorithm.option->needs(svg.option);
  }

  [[nodiscard]] Question question() const {
    const Collective named = collective_from(collective.value, detail::collective_traits.size());
    const auto ranks_or_zero = [](const char* name, const Typed& typed) {
      return typed.option->count() > 0 ? ranks_from(name, typed.value) : 0;
    };
    Question asked{named,
                   ranks_from("--ranks", ranks.value),
                   ranks_or_zero("--ranks-per-node", ranks_per_node),
                   ranks_or_zero("--ranks-per-socket", ranks_per_socket),
                   ranks_or_zero("--ranks-per-numa", ranks_per_numa),
                   ranks_or_zero("--ranks-per-cache", ranks_per_cache),
                   bytes_from("--bytes", bytes.value),
                   algorithm.value,
                   svg.file_or(text(named, ".svg"))};
    if (asked.svg && asked.ranks > most_ranks_drawn)
      throw CLI::ValidationError{text("--svg draws at most ", most_ranks_drawn, " ranks")};
    if (asked.bytes <= detail::largest_size / detail::at(asked.ranks)) return asked;
    throw CLI::ValidationError{"all ranks' blocks together may have 65536t bytes"};
  }

  Typed collective;
  Typed ranks;
  Typed ranks_per_node;
  Typed ranks_per_socket;
  Typed ranks_per_numa;
  Typed ranks_per_cache;
  Typed bytes;
  Typed svg;
  Typed algorithm;
};

int complain(const std::exception& failure, bool speaks) {
  if (speaks) std::fprintf(stderr, "mullion: %s\n", failure.what());
  return 1;
}

// An Error reaches all ranks, or only rank 0 when the others have finished. Anything else may leave them waiting.
int in_job(const std::function<int()>& work) {
  int rank = 0;
  int status = 0;
  PMPI_Init(nullptr, nullptr);
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    status = work();
  } catch (const Error& error) {
    status = complain(error, rank == 0);
  } catch (const std::exception& other) {
    PMPI_Abort(MPI_COMM_WORLD, complain(other, true));
  }
  PMPI_Finalize();
  return status;
}

// How many words are the command's own. A program's arguments must reach it untouched.
std::size_t own_words(CLI::App& app, std::span<char* const> words) {
  const std::string subcommand = words.size() < 2 ? "" : words[1];
  if (subcommand != "run" && subcommand != "compare") return words.size();
  std::size_t own = 2;
  while (own < words.size() && words[own][0] == '-' && std::string_view{words[own]} != "--") {
    const CLI::Option* const option = app.get_subcommand(subcommand)->get_option_no_throw(words[own++]);
    if (option != nullptr && option->get_items_expected_min() > 0) ++own;
  }
  return std::min(own, words.size());
}

int parse_and_run(std::span<char* const> words) {
  CLI::App app{"Faster MPI collectives for unmodified programs, and typed remote memory.", "mullion"};
  app.set_version_flag("--version", "mullion " MULLION_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Start all but explain and compare under mpiexec or srun, as in: mpiexec -n 4 mullion run --report ./app");

  CLI::App& running = *app.add_subcommand("run", "Runs an MPI program on Mullion's collectives and messages");
  const RunOptions run_options{running};
  const CLI::Option& is_baseline = *running.add_flag(without_drop_in_flag)->group("");  // hidden
  running.footer("The program and its arguments follow the options: mpiexec -n 4 mullion run --report ./app input.txt");
  CLI::App& comparing = *app.add_subcommand("compare", "Times a job without and with the drop-in, in turns");
  const CompareOptions compare_options{comparing};
  comparing.footer("The job's whole command follows the options: mullion compare -- mpiexec -n 4 ./app input.txt");
  const CLI::App& informing =
      *app.add_subcommand("info", "Shows the MPI, the nodes and the transports, and tries windows and atomics");
  CLI::App& explaining = *app.add_subcommand("explain", "Tells which algorithm a call gets, and why");
  const ExplainOptions explain_options{explaining};
  CLI::App& timing = *app.add_subcommand("bench", "Measures the drop-in against this site's MPI");
  const ScopeOptions bench_options{timing};
  const Typed csv{timing, "--csv", "", "FILE", "Writes all times as CSV, to the output if no file is named"};
  const Typed svg{timing, "--svg", "", "FILE", "Draws a chart, to speed-up.svg if no file is named"};
  const Typed page{timing, "--page", "", "FILE",
                   "Writes one page to send to us, to mullion-bench.txt if no file is named"};
  for (const Typed* const output : {&csv, &svg, &page}) output->option->expected(0, 1);
  CLI::App& tuning = *app.add_subcommand("tune", "Measures algorithms, channels and the MPI, and writes a tuning file");
  const Typed file{tuning, "file", "mullion.tuning", "FILE",
                   "Its sections for other numbers of ranks and nodes are kept"};
  const ScopeOptions tune_options{tuning};
  bool allows_noise = false;
  tuning.add_flag("--allow-noise", allows_noise, "Write rules even if other jobs disturb the timings");

  try {
    std::span program = words.subspan(own_words(app, words));
    app.parse(static_cast<int>(words.size() - program.size()), words.data());
    if (!program.empty() && std::string_view{program.front()} == "--") program = program.subspan(1);
    if (running && program.empty())
      throw CLI::ValidationError{"run needs a program, as in `mpiexec -n 4 mullion run ./app`"};
    if (running) return is_baseline ? run_without_drop_in(program) : run(program, run_options.report());
    if (comparing && program.empty())
      throw CLI::ValidationError{"compare needs a command, as in `mullion compare -- mpiexec -n 4 ./app`"};
    if (comparing) return compare_runs(program, compare_options.budget());
    if (informing) return in_job(info);
    if (explaining) return explain(explain_options.question());
    const Scope scope = (timing ? bench_options : tune_options).scope();
    const SpeedFiles files{csv.file_or(std::string{standard_output}), svg.file_or("speed-up.svg"),
                           page.file_or("mullion-bench.txt")};
    if (timing) return in_job([&] { return compare_speed(scope, files); });
    if (tuning) return in_job([&] { return tune(scope, allows_noise ? Noise::accepted : Noise::refused, file.value); });
    throw CLI::CallForHelp{};
  } catch (const CLI::Success& wish) {
    return detail::may_be_first_rank() ? app.exit(wish) : 0;
  } catch (const CLI::ParseError& mistake) {
    if (detail::may_be_first_rank())
      std::fprintf(stderr, "mullion: %s\nAdd --help to see the choices.\n", mistake.what());
    return usage_error;
  }
}

}  // namespace
}  // namespace mullion::command

int main(int argc, char** argv) {
  try {
    return mullion::command::parse_and_run({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& failure) {
    return mullion::command::complain(failure, true);
  }
}
