#pragma once

#include <mullion/collective_kind.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bindings/command/measure/load.hpp"

// The subcommands of `mullion`. Each returns its exit status, or throws.
namespace mullion::command {

/// `words` are the program and its arguments, and a null pointer follows them. It returns only if that cannot start.
int run(std::span<char* const> words, bool reports);

struct Question {
  Collective collective = Collective::allreduce;
  int ranks = 2;
  int ranks_per_node = 0;  ///< 0 for all, as below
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
int compare_speed(const Scope& scope, const std::optional<std::string>& csv, const std::optional<std::string>& svg);

int tune(const Scope& scope, Noise noise, const std::string& path);

}  // namespace mullion::command
