#pragma once

#include <mullion/device/detail/pass.hpp>

#include "lib/device/folds.hpp"

// Folds, which all threads of a grid share. They need no barrier. Memory is far away, so each thread works on several
// vectors at once, and loads the next source's while it combines this one's.
namespace mullion::detail::kernel {

/// The vectors that one thread works on at once: those at `start`, `start + stride` and so on, up to `end`.
struct Tile {
  static constexpr unsigned width = 4;
  using Vectors = std::array<Vector, width>;
  using Values = std::array<Value, width>;

  [[nodiscard]] __device__ __forceinline__ std::size_t offset(unsigned i) const { return start + i * stride; }
  [[nodiscard]] __device__ __forceinline__ bool has(unsigned i) const { return offset(i) < end; }

  /// It loads whole aligned vectors, and so a few bytes around the buffer, though never from another page.
  [[nodiscard]] __device__ __forceinline__ Vectors load(const std::byte* buffer) const {
    const unsigned skew = skew_of(buffer + start);
    const auto aligned = [&](unsigned i) { return reinterpret_cast<const Vector*>(buffer + offset(i) - skew); };
    Vectors vectors{};
    for (unsigned i = 0; i < width; ++i) {
      if (has(i)) vectors[i] = *aligned(i);
    }
    if (skew == 0) return vectors;
    Vectors following{};
    for (unsigned i = 0; i < width; ++i) {
      if (offset(i) + sizeof(Vector) - skew < end) following[i] = aligned(i)[1];
    }
    for (unsigned i = 0; i < width; ++i) vectors[i] = shifted(vectors[i], following[i], skew);
    return vectors;
  }

  __device__ __forceinline__ void store(std::byte* buffer, const Values& values) const {
    const bool is_aligned = skew_of(buffer + start) == 0;
    for (unsigned i = 0; i < width; ++i) {
      if (is_aligned && offset(i) + sizeof(Vector) <= end) {
        *reinterpret_cast<Vector*>(buffer + offset(i)) = values[i].first;
      } else if (has(i)) {
        store_in_pieces(buffer + offset(i), values[i].first, end - offset(i));
      }
    }
  }

  static __device__ __attribute__((noinline)) void store_in_pieces(std::byte* to, Vector value, std::size_t room) {
    if (room >= sizeof(Vector) && skew_of(to) % sizeof(std::uint32_t) == 0) {
      *reinterpret_cast<Lanes<std::uint32_t>*>(to) = std::bit_cast<Lanes<std::uint32_t>>(value);
    } else {
      store_bytes(to, value, 0, room < sizeof(Vector) ? static_cast<unsigned>(room) : sizeof(Vector));
    }
  }

  std::size_t start;
  std::size_t stride;
  std::size_t end;
};

__device__ __forceinline__ void fold_tile(const Arithmetic& how, const Folds::Fold& fold, std::byte* const* buffers,
                                          const Tile& tile) {
  const bool copies = fold.sources == 1 && how.before == 1 && how.after == 1;
  Tile::Values outer[Brackets::deepest];  // NOLINT(modernize-avoid-c-arrays): the sums before each open bracket
  unsigned depth = 0;
  Tile::Values sum{};
  Tile::Vectors next = tile.load(buffers[0]);
  for (unsigned source = 0; source < fold.sources; ++source) {
    const Tile::Vectors loaded = next;
    if (source + 1 < fold.sources) next = tile.load(buffers[source + 1]);
    const bool opens = fold.brackets.opens_before(source);
    if (opens) outer[depth++] = sum;
    for (unsigned i = 0; i < Tile::width; ++i) {
      const Value value = copies ? Value{loaded[i], {}} : scale(how, widen(how, {loaded[i], {}}), 1, how.before);
      sum[i] = source == 0 || opens ? value : combine_values(how, sum[i], value);
    }
    for (unsigned left = fold.brackets.closing_after(source); left > 0; --left) {
      --depth;
      for (unsigned i = 0; i < Tile::width; ++i) sum[i] = combine_values(how, outer[depth][i], sum[i]);
    }
  }
  for (unsigned i = 0; i < Tile::width; ++i) sum[i] = copies ? sum[i] : finish(how, sum[i]);
  for (unsigned target = 0; target < fold.targets; ++target) tile.store(buffers[fold.sources + target], sum);
}

// The few elements before the first target's first whole vector are a tile of their own, so that the rest is aligned.
__device__ __forceinline__ void run_fold(const Arithmetic& how, const Folds::Fold& fold, std::byte* const* buffers) {
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x * sizeof(Vector);
  const unsigned gap = (sizeof(Vector) - skew_of(buffers[fold.sources])) % sizeof(Vector);
  const std::size_t head = gap < fold.bytes && gap % fold.granule == 0 ? gap : 0;
  const Tile first{head + thread * sizeof(Vector), stride, fold.bytes};
  bool is_head = thread == 0 && head > 0;
  for (Tile tile = is_head ? Tile{0, stride, head} : first; tile.has(0); is_head = false) {
    fold_tile(how, fold, buffers, tile);
    tile = is_head ? first : Tile{tile.offset(Tile::width), stride, fold.bytes};
  }
}

/// Copies and the commonest reduction share code of their own, in which all tests of the type and operator are gone.
__device__ __forceinline__ void run_folds(const Folds& folds) {
  const Arithmetic how = folds.arithmetic;
  const bool adds_floats = how.type == DType::float32 && how.op == Op::Kind::sum && how.before == 1 && how.after == 1;
  std::byte* const* buffers = folds.buffers.data();
  for (unsigned i = 0; i < folds.count; ++i) {
    const Folds::Fold fold = folds.folds[i];
    if (adds_floats || (how.type == DType::byte && fold.sources == 1)) {
      run_fold({DType::float32, Op::Kind::sum}, fold, buffers);
    } else {
      run_fold(how, fold, buffers);
    }
    buffers += fold.sources + fold.targets;
  }
}

}  // namespace mullion::detail::kernel
