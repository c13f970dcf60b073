#pragma once

#include <mullion/collective_kind.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bindings/command/measure/load.hpp"

// The subcommands of `mullion`. Each returns its exit status, or throws.
namespace mullion::command {

/// Where a program is sought whose name has no slash. Open MPI's launcher also looks in the current folder.
enum class Search : std::uint8_t { as_shell, as_launcher };

/// `words` are a program and its arguments, and a null pointer follows them. It returns only if that cannot start.
int execute(std::span<char* const> words, Search search);

struct ReportChoice {
  bool is_printed = false;
  std::optional<std::string> json;
};

/// As execute(), with the drop-in.
int run(std::span<char* const> words, const ReportChoice& report);

/// For `mullion compare` alone, whose ranks should start in the same way with and without the drop-in.
inline constexpr const char* without_drop_in_flag = "--internal-without-drop-in";
int run_without_drop_in(std::span<char* const> words);

struct RunBudget {
  std::size_t runs = 0;             ///< each way
  std::chrono::nanoseconds time{};  ///< zero for no limit
};

/// `words` are a whole job's command, with its launcher.
int compare_runs(std::span<char* const> words, const RunBudget& budget);

struct Question {
  Collective collective = Collective::allreduce;
  int ranks = 2;
  int ranks_per_node = 0;  ///< 0 for all, as below
  int ranks_per_socket = 0;
  int ranks_per_numa = 0;
  int ranks_per_cache = 0;
  std::size_t bytes = 0;
  std::string algorithm;  ///< to draw, if not the chosen one
  std::optional<std::string> svg;
};
int explain(const Question& question);

// These are collective over MPI_COMM_WORLD, and rank 0 speaks.

int info();

/// Which cells are measured.
struct Scope {
  std::vector<Collective> collectives;
  std::size_t most_bytes = 0;
};

/// A file of "-" is the standard output, and then stands in place of the text.
struct SpeedFiles {
  std::optional<std::string> csv;
  std::optional<std::string> svg;
  std::optional<std::string> page;
};
int compare_speed(const Scope& scope, const SpeedFiles& files);

int tune(const Scope& scope, Noise noise, const std::string& path);

}  // namespace mullion::command
