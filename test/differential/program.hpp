#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

#include "test/differential/communicator.hpp"
#include "test/differential/options.hpp"
#include "test/differential/random.hpp"

namespace differential {

// What the steps of one program share. Every rank takes every step, and so the order of collectives is always legal.
struct Program {
  static constexpr std::size_t predefined = 2;

  const Options& options;

  // Every rank of the world must draw the same from this. Choices that depend on a communicator draw from a fork.
  Random random;

  // The world, MPI_COMM_SELF, and those made so far. The list is as long on every rank, member or not.
  std::vector<Communicator> communicators;
  int made = 0;
  int keyval = MPI_KEYVAL_INVALID;

  Communicator any_communicator() { return random.pick(communicators); }
  std::string next_name() { return "comm " + std::to_string(++made); }
};

// Runs the program that a seed stands for, and frees all that it made.
void run_program(const Options& options, std::uint64_t seed);

}  // namespace differential
