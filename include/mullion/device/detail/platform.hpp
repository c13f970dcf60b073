#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

// All that kernels need differently on AMD, on NVIDIA and on the emulator.
namespace mullion::detail::kernel {

/// What one thread loads or stores at once.
struct alignas(16) Vector {
  std::uint64_t low;
  std::uint64_t high;
};

// load_fresh() and store_fresh() pass all caches that another GPU cannot see. Where all threads of a wave call
// load_line() or store_line(), each `line_threads()` neighbours move one whole line, whose last word is its flag.

#if defined(MULLION_EMULATOR)

inline constexpr unsigned executor_threads = 128;
inline constexpr unsigned spins_per_look = 8;
inline constexpr std::uint64_t ll_flag_period = 64;  // so that tests see it wrap

inline unsigned wave_size() { return emulator::wave_size(); }
inline unsigned line_threads() { return wave_size() == 32 ? 8 : 4; }
inline bool wave_any(bool condition) { return emulator::wave_any(condition); }
inline void sync_wave() { wave_any(false); }
inline void rest() { emulator::rest(); }
inline std::uint64_t ticks() { return emulator::nanoseconds(); }

inline Vector load_fresh(const Vector* from) {
  const std::uint64_t high = __atomic_load_n(&from->high, __ATOMIC_ACQUIRE);  // pairs with the release below
  return {__atomic_load_n(&from->low, __ATOMIC_RELAXED), high};
}
inline void store_fresh(Vector* to, Vector value) {
  __atomic_store_n(&to->low, value.low, __ATOMIC_RELAXED);
  __atomic_store_n(&to->high, value.high, __ATOMIC_RELEASE);
}

// A line seems whole if its flag is written last and read first.
inline bool holds_flag(const Vector* place) {
  return (reinterpret_cast<std::uintptr_t>(place + 1) / sizeof(Vector)) % line_threads() == 0;
}
inline Vector load_line(const Vector* from, bool is_active) {
  const Vector early = is_active && holds_flag(from) ? load_fresh(from) : Vector{};
  sync_wave();
  return is_active && !holds_flag(from) ? load_fresh(from) : early;
}
inline void store_line(Vector* to, Vector value, bool is_active) {
  if (is_active && !holds_flag(to)) store_fresh(to, value);
  sync_wave();
  if (is_active && holds_flag(to)) store_fresh(to, value);
}

#else

inline constexpr unsigned executor_threads = 512;
inline constexpr unsigned spins_per_look = 1024;
inline constexpr std::uint64_t ll_flag_period = std::uint64_t{1} << 30U;

__device__ __forceinline__ void rest() {}

#if defined(__CUDACC__)

__device__ __forceinline__ unsigned wave_size() { return 32; }
__device__ __forceinline__ unsigned line_threads() { return 8; }
__device__ __forceinline__ bool wave_any(bool condition) { return __any_sync(~0U, condition) != 0; }
__device__ __forceinline__ void sync_wave() { __syncwarp(); }

__device__ __forceinline__ std::uint64_t ticks() {
  std::uint64_t nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__device__ __forceinline__ Vector load_fresh(const Vector* from) {
  Vector value;
  asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(value.low), "=l"(value.high)
               : "l"(__cvta_generic_to_global(from))
               : "memory");
  return value;
}
__device__ __forceinline__ void store_fresh(Vector* to, Vector value) {
  asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(__cvta_generic_to_global(to)), "l"(value.low),
               "l"(value.high)
               : "memory");
}

#else

__device__ __forceinline__ unsigned wave_size() { return static_cast<unsigned>(warpSize); }
__device__ __forceinline__ unsigned line_threads() { return 4; }
__device__ __forceinline__ bool wave_any(bool condition) { return __any(condition) != 0; }

__device__ __forceinline__ std::uint64_t ticks() {
#if defined(__HIP_DEVICE_COMPILE__)  // HIP 5.2 declares it only then
  return static_cast<std::uint64_t>(wall_clock64());
#else
  return 0;
#endif
}

__device__ __forceinline__ void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");  // pairs with the other threads' acquire below
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Volatile, since the compiler may take a nontemporal load out of a loop. In address space 1 it is one instruction.
using Words = std::uint64_t __attribute__((ext_vector_type(2)));
using FreshWords = volatile Words __attribute__((address_space(1)));

__device__ __forceinline__ Vector load_fresh(const Vector* from) {
  const Words words = *reinterpret_cast<const FreshWords*>(reinterpret_cast<std::uintptr_t>(from));
  return {words.x, words.y};
}
__device__ __forceinline__ void store_fresh(Vector* to, Vector value) {
  *reinterpret_cast<FreshWords*>(reinterpret_cast<std::uintptr_t>(to)) = Words{value.low, value.high};
}

#endif

__device__ __forceinline__ Vector load_line(const Vector* from, bool is_active) {
  sync_wave();
  return is_active ? load_fresh(from) : Vector{};
}
__device__ __forceinline__ void store_line(Vector* to, Vector value, bool is_active) {
  sync_wave();
  if (is_active) store_fresh(to, value);
}

#endif

template <class Word>
__device__ __forceinline__ Word load_fresh(const Word* from) {
  return *static_cast<const volatile Word*>(from);
}
template <class Word>
__device__ __forceinline__ void store_fresh(Word* to, Word value) {
  *static_cast<volatile Word*>(to) = value;
}

// On words of 4 or 8 bytes, atomic among all GPUs, and without order. Both return what was there.
#if defined(__CUDACC__)
template <class Word>
using CudaWord = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;

template <class Word>
__device__ __forceinline__ Word compare_and_swap(Word* word, Word expected, Word desired) {
  return atomicCAS_system(reinterpret_cast<CudaWord<Word>*>(word), CudaWord<Word>{expected}, CudaWord<Word>{desired});
}
template <class Word>
__device__ __forceinline__ Word fetch_and_add(Word* word, Word amount) {
  return atomicAdd_system(reinterpret_cast<CudaWord<Word>*>(word), CudaWord<Word>{amount});
}
#else
template <class Word>
__device__ __forceinline__ Word compare_and_swap(Word* word, Word expected, Word desired) {
  __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
template <class Word>
__device__ __forceinline__ Word fetch_and_add(Word* word, Word amount) {
  return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}
#endif

__device__ __forceinline__ unsigned thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ __forceinline__ unsigned block_in_grid() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

/// A barrier of the block.
__device__ __forceinline__ bool block_any(bool condition) { return __syncthreads_or(condition ? 1 : 0) != 0; }

}  // namespace mullion::detail::kernel
