#pragma once

#include <hip/hip_runtime.h>

#include <array>
#include <cstddef>

namespace mullion::bench {

/// The least that an allreduce of floats between streams must do: the ranks meet, each sums its share of all inputs
/// into all outputs, and they meet again. It checks nothing, and takes only 2 or 4 ranks and multiples of 16 floats.
struct BareAllreduce {
  static constexpr unsigned most_ranks = 4;
  static constexpr unsigned most_blocks = 16;

  void start(unsigned rank, hipStream_t stream) const;

  unsigned ranks = 0;
  std::size_t count = 0;
  unsigned calls = 0;  ///< with this one
  std::array<const float*, most_ranks> inputs{};
  std::array<float*, most_ranks> outputs{};
  unsigned* arrivals = nullptr;  ///< `most_blocks * most_ranks` zeros
};

}  // namespace mullion::bench
