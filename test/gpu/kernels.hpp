#pragma once

#include <hip/hip_runtime.h>
#include <mullion/gpu.hpp>

#include <cstdint>

// The tests' own kernels, apart from GoogleTest so that a GPU's compiler has little to read.
namespace mullion::test {

struct Scene {
  gpu::TeamHandle team;
  gpu::RegionHandle<std::uint8_t> bytes;
  gpu::RegionHandle<std::uint64_t> words;
  hipStream_t stream;
};

/// In blocks of 128 threads.
inline constexpr unsigned test_threads = 128;

enum class Crowd : std::uint8_t { thread, wave, block };

struct Copying {
  Crowd crowd;
  bool is_nonblocking;
  std::size_t offset;
  std::size_t count;
};

/// Puts `from` on the rank to the right. After a barrier, gets it back into `to`.
void put_and_get(const Scene& scene, Copying how, const std::uint8_t* from, std::uint8_t* to);

/// In each round, signals the rank to the right with data. `errors` counts what had not come with its signal.
void signal_around(const Scene& scene, unsigned rounds, unsigned* errors);

/// Every thread of two blocks applies atomics to rank 0's parts.
struct AtomicScene {
  Scene scene;
  gpu::RegionHandle<float> floats;
  std::uint64_t* tickets;  ///< what each thread fetched
};
void contend(const AtomicScene& atomics);

/// Stores this rank's number through each direct pointer, and notes which were null.
void store_directly(const Scene& scene, std::uint8_t* is_null);

enum class Mistake : std::uint8_t {
  no_such_rank,
  beyond_the_part,
  foreign_address,
  last_rank,
  endless_wait,
  lonely_barrier,
  step_too_long,
  step_to_itself,
  step_of_own_count,
};
void make_mistake(const Scene& scene, Mistake mistake, std::uint8_t* buffer);

/// An allreduce around a ring, of `count` elements for each block and rank.
void average_around_ring(const Scene& scene, GpuProtocol protocol, const BFloat16* input, BFloat16* output,
                         std::size_t count);

/// All send to rank 0, which gives all the maximum. They write it twice.
void maximum_by_star(const Scene& scene, GpuProtocol protocol, const int* input, int* output, std::size_t count);

}  // namespace mullion::test
