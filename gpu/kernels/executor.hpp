#pragma once

#include <mullion/device/detail/fused.hpp>

#include "gpu/kernels/code.hpp"

namespace mullion::detail::kernel {

/// Runs one block's share of a program. A step runs once its dependencies allow, its messages have come and its
/// receivers have room, so a step that waits never delays another.
class BlockExecutor {
 public:
  static constexpr unsigned none = ~0U;

  /// All threads share `chosen` and `room`.
  __device__ __forceinline__ BlockExecutor(const Execution& execution, unsigned& chosen, std::byte* room)
      : execution_(execution), shape_(execution.shape), chosen_(chosen) {
    std::byte* const workspace = execution.workspace + blockIdx.x * shape_.workspace_of_block();
    code_ = shape_.scratch_offset() > 0 ? workspace : room;
    scratch_ = workspace + shape_.scratch_offset();
  }

  __device__ __forceinline__ void run() {
    load_code();
    if (block_any(has_failed(execution_.vigil))) return;
    for (std::uint64_t left = std::uint64_t{shape_.steps} * shape_.rounds; left > 0; --left) {
      if (!choose()) return;
      const unsigned index = chosen_;
      const unsigned round = rounds_done()[index];
      __syncthreads();
      if (threadIdx.x == 0) {
        rounds_done()[index] = round + 1;
        chosen_ = none;
      }
      if (has_slice(step_at(index), round) && !perform(index, round)) return;
      __syncthreads();
    }
  }

 private:
  /// A step in one round, for FusedStep.
  struct Slice {
    const BlockExecutor& executor;
    const StepCode& step;
    unsigned round;

    [[nodiscard]] __device__ __forceinline__ unsigned sources() const { return step.sources; }
    [[nodiscard]] __device__ __forceinline__ unsigned targets() const { return step.targets; }
    [[nodiscard]] __device__ __forceinline__ unsigned receivers() const { return step.receivers; }
    [[nodiscard]] __device__ __forceinline__ End source(unsigned i) const { return executor.locate(step, i, round); }
    [[nodiscard]] __device__ __forceinline__ End target(unsigned i) const { return source(step.sources + i); }
    [[nodiscard]] __device__ __forceinline__ int receiver(unsigned i) const {
      return executor.end_of(step, step.sources + step.targets + i).peer;
    }
  };

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* table_at(std::size_t offset) const {
    return reinterpret_cast<T*>(code_ + offset);
  }
  [[nodiscard]] __device__ __forceinline__ const StepCode& step_at(unsigned index) const {
    return table_at<StepCode>(shape_.steps_offset())[index];
  }
  [[nodiscard]] __device__ __forceinline__ const EndCode& end_of(const StepCode& step, unsigned i) const {
    return table_at<EndCode>(0)[step.first_end + i];
  }
  [[nodiscard]] __device__ __forceinline__ unsigned* rounds_done() const {
    return table_at<unsigned>(shape_.code_bytes());
  }

  __device__ __forceinline__ void load_code() const {
    const auto* const words = reinterpret_cast<const std::uint64_t*>(execution_.code);
    for (unsigned i = threadIdx.x; i < shape_.code_bytes() / sizeof *words; i += blockDim.x) {
      table_at<std::uint64_t>(0)[i] = load_fresh(words + i);
    }
    for (unsigned i = threadIdx.x; i < shape_.steps; i += blockDim.x) rounds_done()[i] = 0;
    if (threadIdx.x == 0) chosen_ = none;
  }

  [[nodiscard]] static __device__ __forceinline__ std::uint64_t start_of(const StepCode& step, unsigned round) {
    return (std::uint64_t{round} * step.blocks + blockIdx.x) * step.slice;
  }
  [[nodiscard]] static __device__ __forceinline__ bool has_slice(const StepCode& step, unsigned round) {
    return blockIdx.x < step.blocks && (start_of(step, round) < step.bytes || start_of(step, round) == 0);
  }

  [[nodiscard]] __device__ __forceinline__ End locate(const StepCode& step, unsigned i, unsigned round) const {
    const EndCode& end = end_of(step, i);
    if (end.kind == EndCode::Kind::peer) return {end.peer};
    if (end.kind == EndCode::Kind::scratch) {
      return {-1, scratch_ + round % shape_.frames * shape_.frame_bytes + end.offset,
              execution_.arithmetic.has_partials() ? Form::partial : Form::element};
    }
    // The checker proves that no step writes to the input.
    std::byte* const base =
        end.kind == EndCode::Kind::input ? const_cast<std::byte*>(execution_.input) : execution_.output;
    return {-1, base + end.offset + start_of(step, round)};
  }

  [[nodiscard]] __device__ __forceinline__ bool is_due(const StepCode& step, unsigned round) const {
    const DependencyCode* const after = table_at<DependencyCode>(shape_.dependencies_offset()) + step.first_dependency;
    for (unsigned i = 0; i < step.dependencies; ++i) {
      if (rounds_done()[after[i].step] + after[i].lag <= round) return false;
    }
    return round < shape_.rounds;
  }

  /// Negative if there is none.
  [[nodiscard]] __device__ __forceinline__ int awaited_by(const StepCode& step) const {
    for (unsigned i = 0; i < step.sources + step.targets + step.receivers; ++i) {
      const int peer = end_of(step, i).peer;
      if (peer < 0) continue;
      const Fifo& fifo = *execution_.fifos.at(peer, step.lane, blockIdx.x);
      if (!(i < step.sources ? has_message(fifo) : has_credit(fifo))) return peer;
    }
    return -1;
  }

  /// Each thread looks at some of the steps, and the first that can run is chosen. False if the team is broken.
  __device__ __forceinline__ bool choose() const {
    Patience patience{execution_.vigil};
    for (;;) {
      int awaited = -1;
      bool has_found = false;
      for (unsigned index = threadIdx.x; index < shape_.steps && !has_found; index += blockDim.x) {
        const StepCode& step = step_at(index);
        const unsigned round = rounds_done()[index];
        if (!is_due(step, round)) continue;
        awaited = has_slice(step, round) ? awaited_by(step) : -1;
        has_found = awaited < 0;
        if (has_found) atomicMin(&chosen_, index);
      }
      if (block_any(has_found)) return true;
      if (block_any(awaited >= 0 && !patience.goes_on(awaited))) return false;
    }
  }

  __device__ __forceinline__ bool perform(unsigned index, unsigned round) {
    const StepCode& step = step_at(index);
    const std::uint64_t left = step.bytes - start_of(step, round);
    const Terms terms{left < step.slice ? left : step.slice, step.protocol, step.lane, left > step.slice,
                      execution_.stamp ^ step.stamp};
    const bool is_timed = timestamps_taken_ < execution_.timestamps_of_block && threadIdx.x == 0;
    const std::uint64_t begin = is_timed ? ticks() : 0;
    const Slice slice{*this, step, round};
    if (!FusedStep<Slice>{slice, terms, execution_.arithmetic, execution_.fifos, execution_.vigil}.run()) return false;
    if (is_timed) {
      execution_.timestamps[blockIdx.x * execution_.timestamps_of_block + timestamps_taken_++] = {begin, ticks(),
                                                                                                  index};
    }
    return true;
  }

  const Execution& execution_;
  const ProgramShape& shape_;
  unsigned& chosen_;
  std::byte* code_;
  std::byte* scratch_;
  unsigned timestamps_taken_ = 0;
};

}  // namespace mullion::detail::kernel
