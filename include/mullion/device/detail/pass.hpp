#pragma once

#include <mullion/device/detail/lanes.hpp>
#include <mullion/settings.hpp>

#include <cstddef>

// A block goes over a step's data in passes. In each, a thread holds two units in its registers: twice 16 bytes of
// elements. This file moves them from and to this GPU's own memory. All threads of the block call its functions.
namespace mullion::detail::kernel {

inline constexpr unsigned most_step_threads = 512;

/// What a thread holds in one pass.
struct Pair {
  Value a;
  Value b;
};

/// Which units those are.
struct Pass {
  /// Under LL128 the threads of two lines share one unit fewer than they could hold, which makes room for two flags.
  __device__ __forceinline__ Pass(GpuProtocol protocol, std::size_t all_bytes) : bytes(all_bytes) {
    const unsigned thread = thread_in_block();
    const unsigned line = line_threads();
    const bool by_lines = protocol == GpuProtocol::ll128;
    width = by_lines ? block_threads() / line * (2 * line - 1) : 2 * block_threads();
    a = by_lines ? thread / line * (2 * line - 1) + thread % line : thread;
    b = !by_lines ? a + block_threads() : thread % line == line - 1 ? width : a + line;
  }

  [[nodiscard]] __device__ __forceinline__ bool is_due() const { return start < bytes; }
  __device__ __forceinline__ void advance() { start += width * sizeof(Vector); }

  /// Of the elements in this pass.
  [[nodiscard]] __device__ __forceinline__ unsigned length() const {
    return static_cast<unsigned>(bytes - start < width * sizeof(Vector) ? bytes - start : width * sizeof(Vector));
  }
  [[nodiscard]] __device__ __forceinline__ bool has(unsigned unit) const { return unit * sizeof(Vector) < length(); }
  [[nodiscard]] __device__ __forceinline__ std::size_t in_step(unsigned unit) const {
    return start / sizeof(Vector) + unit;
  }

  std::size_t bytes;      ///< of the step's elements
  std::size_t start = 0;  ///< how many of those lie before this pass
  unsigned width;         ///< units in a whole pass
  unsigned a;             ///< this thread's, within the pass
  unsigned b;
};

__device__ __forceinline__ Vector* shared_vectors() {
  __shared__ Vector vectors[2 * most_step_threads + 3];  // NOLINT(modernize-avoid-c-arrays)
  return vectors;
}

/// The 16 bytes that start `skew` bytes into `left`, for a skew from 1 to 15.
__device__ __forceinline__ Vector shifted(Vector left, Vector right, unsigned skew) {
  const std::uint64_t x = skew < 8 ? left.low : left.high;
  const std::uint64_t y = skew < 8 ? left.high : right.low;
  const std::uint64_t z = skew < 8 ? right.low : right.high;
  const unsigned bits = skew % 8 * 8;
  return bits == 0 ? Vector{x, y} : Vector{x >> bits | y << (64 - bits), y >> bits | z << (64 - bits)};
}

__device__ __forceinline__ Vector shifted(const Vector* vectors, unsigned skew) {
  return shifted(vectors[0], vectors[1], skew);
}

/// These store only the bytes from `begin` to `end`, which may lie beyond the vector.
__device__ __forceinline__ void store_bytes(void* to, Vector value, unsigned begin, unsigned end) {
  for (unsigned i = begin; i < end && i < sizeof(Vector); ++i) {
    static_cast<std::uint8_t*>(to)[i] = static_cast<std::uint8_t>((i < 8 ? value.low : value.high) >> (i % 8 * 8));
  }
}
__device__ __forceinline__ void store_part(Vector* to, Vector value, unsigned begin, unsigned end) {
  if (begin == 0 && end >= sizeof(Vector)) {
    *to = value;
  } else {
    store_bytes(to, value, begin, end);
  }
}

__device__ __forceinline__ unsigned skew_of(const void* address) {
  return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address) % sizeof(Vector));
}

/// It loads whole aligned vectors, and so a few bytes around the buffer, though never from another page.
__device__ __forceinline__ Pair load_elements(const std::byte* buffer, const Pass& pass) {
  const unsigned skew = skew_of(buffer);
  const auto* const vectors = reinterpret_cast<const Vector*>(buffer + pass.start - skew);
  Pair pair{};
  if (skew == 0) {
    if (pass.has(pass.a)) pair.a.first = vectors[pass.a];
    if (pass.has(pass.b)) pair.b.first = vectors[pass.b];
    return pair;
  }
  Vector* const stage = shared_vectors();
  for (unsigned i = thread_in_block(); i * sizeof(Vector) < skew + pass.length(); i += block_threads())
    stage[i] = vectors[i];
  __syncthreads();
  if (pass.has(pass.a)) pair.a.first = shifted(stage + pass.a, skew);
  if (pass.has(pass.b)) pair.b.first = shifted(stage + pass.b, skew);
  __syncthreads();
  return pair;
}

__device__ __forceinline__ void store_elements(std::byte* buffer, const Pass& pass, const Pair& pair) {
  const unsigned skew = skew_of(buffer);
  const unsigned end = skew + pass.length();
  auto* const vectors = reinterpret_cast<Vector*>(buffer + pass.start - skew);
  if (skew == 0) {
    if (pass.has(pass.a)) store_part(vectors + pass.a, pair.a.first, 0, end - 16 * pass.a);
    if (pass.has(pass.b)) store_part(vectors + pass.b, pair.b.first, 0, end - 16 * pass.b);
    return;
  }
  Vector* const stage = shared_vectors();
  if (pass.has(pass.a)) stage[1 + pass.a] = pair.a.first;
  if (pass.has(pass.b)) stage[1 + pass.b] = pair.b.first;
  __syncthreads();
  for (unsigned i = thread_in_block(); 16 * i < end; i += block_threads()) {
    store_part(vectors + i, shifted(stage + i, 16 - skew), i == 0 ? skew : 0, end - 16 * i);
  }
  __syncthreads();
}

// Partial results of twice the size lie in scratch, which is aligned and padded.

__device__ __forceinline__ Pair load_doubled(const std::byte* scratch, const Pass& pass) {
  const auto* const values = reinterpret_cast<const Value*>(scratch);
  return {pass.has(pass.a) ? values[pass.in_step(pass.a)] : Value{},
          pass.has(pass.b) ? values[pass.in_step(pass.b)] : Value{}};
}

__device__ __forceinline__ void store_doubled(std::byte* scratch, const Pass& pass, const Pair& pair) {
  auto* const values = reinterpret_cast<Value*>(scratch);
  if (pass.has(pass.a)) values[pass.in_step(pass.a)] = pair.a;
  if (pass.has(pass.b)) values[pass.in_step(pass.b)] = pair.b;
}

}  // namespace mullion::detail::kernel
