#pragma once

#include <cstdint>
#include <limits>

namespace differential {

struct Options {
  static constexpr int no_limit = std::numeric_limits<int>::max();

  std::uint64_t seed = 1;  // of the first program; the next has the next number

  // Programs follow each other until either limit is reached.
  int programs = no_limit;
  int seconds = no_limit;

  int patience = 60;  // a call that takes more seconds is taken to hang
};

}  // namespace differential
