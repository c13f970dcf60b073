#pragma once

#include <mullion/device/detail/platform.hpp>

#include <cstdint>

namespace mullion::device {

/// Who makes a call: one thread, or all threads of a whole wave or of a block, with the same arguments.
enum class Scope : std::uint8_t { thread, wave, block };

}  // namespace mullion::device

namespace mullion::detail::kernel {

/// The threads of a scope.
struct Crew {
  device::Scope scope;

  [[nodiscard]] __device__ __forceinline__ unsigned size() const {
    return scope == device::Scope::thread ? 1 : scope == device::Scope::wave ? wave_size() : block_threads();
  }
  [[nodiscard]] __device__ __forceinline__ unsigned member() const { return thread_in_block() % size(); }

  /// A barrier, which also keeps the compiler from moving accesses of any type across it.
  __device__ __forceinline__ void meet() const {
    asm volatile("" ::: "memory");
    if (scope == device::Scope::wave) sync_wave();
    if (scope == device::Scope::block) __syncthreads();
  }

  /// Returns once all GPUs see what all of them wrote.
  __device__ __forceinline__ void complete() const {
    __threadfence_system();  // pairs with the fence that follows a peer's wait
    meet();
  }

  [[nodiscard]] __device__ __forceinline__ bool any(bool condition) const {
    return scope == device::Scope::thread ? condition
           : scope == device::Scope::wave ? wave_any(condition)
                                          : block_any(condition);
  }
};

}  // namespace mullion::detail::kernel
