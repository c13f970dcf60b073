#include "lib/settings/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/limits.hpp"
#include "lib/settings/values.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

enum class Scope : std::uint8_t { team, process };

struct Row {
  std::string_view variable;
  Scope scope;
  std::string_view fallback;
  std::string_view meaning;
  bool (*parse)(AllSettings&, std::string_view);
  std::optional<std::string> (*print)(const AllSettings&);
  std::string (*accepts)();
};

template <auto Field, class Value>
constexpr Row row(std::string_view variable, Scope scope, std::string_view fallback, std::string_view meaning) {
  const auto parse = [](AllSettings& settings, std::string_view typed) {
    settings.*Field = Value::parse(std::same_as<Value, FileName> ? std::string{trim(typed)} : tidy(typed));
    return (settings.*Field).has_value();
  };
  const auto print = [](const AllSettings& settings) {
    return settings.*Field ? std::optional{Value::print(*(settings.*Field))} : std::nullopt;
  };
  return {variable, scope, fallback, meaning, parse, print, &Value::accepts};
}

constexpr std::array<std::string_view, 3> transports{"auto", "rma", "message"};
constexpr std::array<std::string_view, 3> drop_in_modes{"on", "always", "off"};
constexpr std::array<std::string_view, 4> protocols{"auto", "ll", "ll128", "simple"};
constexpr std::array<std::string_view, 3> switches{"auto", "on", "off"};

constexpr std::array table{
    row<&Settings::transport, Choice<Transport, transports>>(
        "MULLION_TRANSPORT", Scope::team, "auto",
        "`auto`: shared memory within a node, and across nodes the faster of RMA and messages. `rma`: everything "
        "through MPI's RMA calls, even within a node. `message`: all collectives by MPI's send and receive."),
    row<&Settings::ranks_per_node, WholeNumber>(
        "MULLION_RANKS_PER_NODE", Scope::team, "0",
        "Treats a node as several, each of this many consecutive ranks of MPI_COMM_WORLD, for tests and experiments. "
        "0 leaves nodes whole."),
    row<&AllSettings::topology, SyntheticMachine>(
        "MULLION_TOPOLOGY", Scope::process, "none",
        "Chooses algorithms as if a machine's ranks were bound in turn to the cores of this one, for tests and "
        "experiments."),
    row<&Settings::timeout, Duration>("MULLION_TIMEOUT", Scope::team, "none",
                                      "A wait that sees no progress for this long is an Error, and breaks the team."),
    row<&Settings::stall_warning, Duration>("MULLION_STALL_WARNING", Scope::team, "5min",
                                            "After a wait has seen no progress for this long, one rank prints [whom it "
                                            "waits for](troubleshooting.md#stalls)."),
    row<&Settings::check, Flag>(
        "MULLION_CHECK", Scope::team, "0",
        "The ranks compare their arguments before any data moves. Every collective then costs a barrier more."),
    row<&Settings::heap_size, HeapSize>(
        "MULLION_HEAP_SIZE", Scope::team, "auto",
        "Fixes the bytes that each rank has for a team's symmetric regions, and likewise for its one-sided ones. Each "
        "heap is then made once, on first use. `auto`: they grow on demand."),
    row<&Settings::progress_thread, Flag>(
        "MULLION_PROGRESS_THREAD", Scope::team, "0",
        "Starts a thread that serves other ranks' operations, and advances this rank's, while the program computes. "
        "It needs MPI_THREAD_MULTIPLE. It does not apply to the drop-in, and OpenSHMEM has [a slower "
        "one](openshmem.md#progress) unless this is set."),
    row<&Settings::tune, TuningText>(
        "MULLION_TUNE", Scope::team, "none",
        "Chooses algorithms and their parameters, in the grammar of UCC's TUNE variables."),
    row<&Settings::tune_file, FileName>(
        "MULLION_TUNE_FILE", Scope::team, "none",
        "Loads [a tuning file](tuning.md), as `mullion tune` writes it. One rank reads it for all. The rules of "
        "`MULLION_TUNE` come first."),
    row<&Settings::reproducible, Flag>("MULLION_REPRODUCIBLE", Scope::team, "0",
                                       "A reduction's bits depend only on its inputs and the number of ranks: not on "
                                       "placement, tuning, count or release."),
    row<&Settings::gpu_protocol, Choice<GpuProtocol, protocols>>(
        "MULLION_GPU_PROTOCOL", Scope::team, "auto",
        "How calls on a stream move data [between a node's GPUs](gpu.md#protocols). `auto`: by size, and `ll128` only "
        "on links that are known to deliver whole lines."),
    row<&Settings::gpu_blocks, NumberBetween<1, most_gpu_blocks>>(
        "MULLION_GPU_BLOCKS", Scope::team, "16",
        "The most blocks of threads that a call on a stream uses, so that compute keeps the rest of the GPU."),
    row<&Settings::gpu_aware_mpi, Choice<GpuAwareMpi, switches>>(
        "MULLION_GPU_AWARE_MPI", Scope::team, "auto",
        "Whether MPI is given pointers to GPU memory, in place of copies in pinned memory. `auto`: if it says that it "
        "takes them."),
    row<&AllSettings::gpu_single_pass, Choice<Switch, switches>>(
        "MULLION_GPU_SINGLE_PASS", Scope::process, "auto",
        "Whether a node's GPUs may work on each other's buffers in place, in [a single pass](gpu.md#the-single-pass). "
        "`auto`: only on the emulator, since it has run on no GPU."),
    row<&Settings::trace, FileName>("MULLION_TRACE", Scope::team, "none",
                                    "Each rank writes [a timeline](tracing.md) of its calls and their steps, to this "
                                    "name with its rank and `.json` added."),
    row<&AllSettings::pmpi, Choice<DropInMode, drop_in_modes>>(
        "MULLION_PMPI", Scope::process, "on",
        "`on`: the drop-in may leave a call to MPI where that is faster. `always`: it takes every call that it can, as "
        "it also does with a timeout or `MULLION_CHECK`. `off`: it takes none."),
    row<&AllSettings::pmpi_skip, FunctionList>(
        "MULLION_PMPI_SKIP", Scope::process, "none",
        "Functions that the drop-in leaves to MPI, as in `allreduce,reduce`. A name covers the function's nonblocking "
        "and persistent forms, which can also be named alone, as in `iallreduce`."),
    row<&AllSettings::pmpi_alloc_mem, Flag>(
        "MULLION_PMPI_ALLOC_MEM", Scope::process, "0",
        "`MPI_Alloc_mem` gives memory that a node's ranks can map, so that the drop-in can take [windows](windows.md) "
        "over it. A forked child then shares that memory."),
    row<&AllSettings::report, Flag>(
        "MULLION_REPORT", Scope::process, "0",
        "In MPI_Finalize rank 0 prints [a report](report.md) to stderr: which calls the drop-in handled, and where the "
        "ranks' time went."),
    row<&AllSettings::report_json, FileName>(
        "MULLION_REPORT_JSON", Scope::process, "none",
        "In MPI_Finalize rank 0 writes that report to this file [as JSON](report.md#json), whether or not it is also "
        "printed. `-` is the standard output."),
};

constexpr std::string_view prefix = "mullion_";

std::string short_name(std::string_view variable) {
  const std::string name = tidy(variable);
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

void assign(const Row& setting, AllSettings& settings, std::string_view typed) {
  if (!setting.parse(settings, typed)) {
    fail(ErrorCode::bad_setting, setting.variable, " is ", quoted(typed), "; use ", setting.accepts());
  }
}

std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }
std::string_view value_of(std::string_view entry) {
  return entry.substr(std::min(name_of(entry).size() + 1, entry.size()));
}

}  // namespace

std::vector<std::string_view> environment() {
  std::vector<std::string_view> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

AllSettings read_settings(const Settings& given, std::span<const std::string_view> variables) {
  AllSettings settings{given};
  for (const Row& setting : table) {
    const auto entry = std::ranges::find(variables, setting.variable, name_of);
    if (const std::optional<std::string> own = setting.print(settings)) {
      assign(setting, settings, *own);  // held to the same bounds as text
    } else if (entry != variables.end() && !tidy(value_of(*entry)).empty()) {
      assign(setting, settings, value_of(*entry));
    }
  }
  return settings;
}

std::vector<std::optional<std::string>> settings_as_text(const AllSettings& settings) {
  std::vector<std::optional<std::string>> values;
  values.reserve(table.size());
  for (const Row& setting : table) values.push_back(setting.print(settings));
  return values;
}

void complete_settings(AllSettings& settings, int rank, std::span<const std::optional<SettingValue>> own_values) {
  for (std::size_t i = 0; i < table.size(); ++i) {
    const std::optional<std::string> own = table[i].print(settings);
    const std::optional<SettingValue>& other = own_values[i];
    if (own && other && *own != other->value) {
      fail(ErrorCode::bad_setting, table[i].variable, " is ", *own, " on rank ", rank, " but ", other->value,
           " on rank ", other->rank, "; give it one value, on any of the ranks");
    }
    if (!own) assign(table[i], settings, other ? other->value : table[i].fallback);
  }
}

std::vector<std::string> near_misses(std::span<const std::string_view> variables) {
  constexpr std::size_t most_typos = 2;
  constexpr std::size_t longest_name = 64;
  std::vector<std::string> warnings;
  for (const std::string_view entry : variables) {
    if (name_of(entry).size() > longest_name) continue;
    const std::string name = tidy(name_of(entry));
    if (edit_distance(std::string_view{name}.substr(0, prefix.size()), prefix) > 2 * most_typos) continue;
    const auto distance = [&](const Row& setting) { return edit_distance(name, tidy(setting.variable)); };
    const Row& nearest = *std::ranges::min_element(table, {}, distance);
    if (distance(nearest) <= most_typos && name_of(entry) != nearest.variable) {
      warnings.push_back(text(quoted(name_of(entry)), " is not a setting; did you mean ", nearest.variable, "?"));
    }
  }
  return warnings;
}

std::string settings_manual() {
  std::string page = "| Variable | In `Settings` | Values | Default | Meaning |\n|---|---|---|---|---|\n";
  for (const Row& setting : table) {
    const std::string field = setting.scope == Scope::team ? text("`", short_name(setting.variable), "`") : "";
    page += text("| `", setting.variable, "` | ", field, " | ", setting.accepts(), " | ", setting.fallback, " | ",
                 setting.meaning, " |\n");
  }
  return page;
}

}  // namespace mullion::detail

mullion::Settings& mullion::Settings::set(std::string_view name, std::string_view value) {
  using namespace detail;
  std::vector<std::string_view> choices;
  for (const Row& setting : table) {
    if (setting.scope != Scope::team) continue;
    choices.push_back(setting.variable);
    if (short_name(setting.variable) != short_name(name)) continue;
    AllSettings changed{*this};
    assign(setting, changed, value);
    *this = static_cast<const Settings&>(changed);
    return *this;
  }
  fail(ErrorCode::bad_setting, quoted(name), " is not a team's setting; use ", one_of(choices));
}
