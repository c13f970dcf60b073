#pragma once

#include <mullion/mullion.hpp>

#include <mutex>
#include <vector>

#if defined(MULLION_SAMPLES_OF_GPU)
#include <hip/hip_runtime.h>
#include <mullion/device.hpp>
#else
#include "coll/schedule/schedule.hpp"
#endif

using namespace mullion;
using namespace std::chrono_literals;

/// What the manual's C++ samples take as given.
struct Context {
  Team team;
  int rank, left, right, to, from, home;
  std::size_t n, nx, ny, nz, offset, index, count, stride;
  std::uint64_t step;
#if defined(MULLION_SAMPLES_OF_GPU)
  hipStream_t stream;
  std::span<float> gradients, edge, halo, a, b, c, mean, copy, values, into;
#else
  std::vector<double> data, in, out, values, into, column;
  std::vector<Request> requests;
  SharedRegion<double> grid;
  Remote<double> east, west;
  detail::Schedule& s;
#endif
};
