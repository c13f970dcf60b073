#pragma once

#include "bindings/shmem/core.hpp"
#include "bindings/shmem/teams.hpp"
#include "lib/limits.hpp"
#include "rma/symmetric/symmetric_memory.hpp"

namespace mullion::detail::shmem {

/// All that lives from shmem_init to shmem_finalize.
struct Runtime {
  /// Collective.
  explicit Runtime(std::size_t least_heap_bytes) : memory(world, least_heap_bytes), teams(world, memory.heap) {}

  static inline Runtime* current = nullptr;

  Team world{MPI_COMM_WORLD};
  SymmetricMemory memory;
  PeTeams teams;
  bool explains = false;  ///< under SHMEM_DEBUG
};

/// "mullion: shmem_malloc on PE 3: ..."
void say(Call call, std::string_view what) noexcept;

[[noreturn]] void end_job(Call call, std::string_view cause) noexcept;

/// Returns `action(runtime)`, or ends the job.
template <class Action>
decltype(auto) run(Call call, Action action) noexcept {
  if (Runtime::current == nullptr) [[unlikely]] {
    end_job(call, near_heap.pes < 0 ? "shmem_init has not been called" : "shmem_finalize has been called");
  }
  try {
    return action(*Runtime::current);
  } catch (const std::exception& failure) {
    end_job(call, failure.what());
  }
}

inline std::size_t bytes_of(Elements elements) {
  if (elements.count > largest_size / 16)
    fail(ErrorCode::out_of_range, elements.count, " elements fit no memory; is the count negative?");
  return elements.count * elements.size;
}

inline std::span<std::byte> bytes_at(const void* address, std::size_t bytes) {
  return {static_cast<std::byte*>(const_cast<void*>(address)), bytes};
}

inline Strided strided(const void* address, std::ptrdiff_t stride, Elements elements) {
  Strided result{bytes_at(address, 0).data(), 0};
  if (__builtin_mul_overflow(stride, elements.size, &result.step))
    fail(ErrorCode::out_of_range, "the stride is ", stride);
  return result;
}

}  // namespace mullion::detail::shmem
