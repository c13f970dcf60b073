#pragma once

#include <hip/hip_runtime.h>
#include <mullion/detail/alarm.hpp>
#include <mullion/detail/arithmetic.hpp>
#include <mullion/detail/fifo.hpp>

#include <cstddef>
#include <cstdint>

#include "lib/device/folds.hpp"

// One rank's steps, as the executor's kernel reads them. The slices of a step are dealt out in turn to some blocks of
// threads. Each block runs its rounds as the host's executor does, and needs nothing of the others.
namespace mullion::detail {

/// A source, a target or a receiver.
struct EndCode {
  enum class Kind : std::uint8_t { peer, input, output, scratch };

  Kind kind = Kind::peer;
  int peer = -1;
  std::uint64_t offset = 0;  ///< in bytes; for scratch, within a frame
};

/// See Dependency.
struct DependencyCode {
  std::uint32_t step = 0;
  std::uint32_t lag = 0;
};

struct StepCode {
  std::uint64_t bytes = 0;  ///< of its elements
  std::uint32_t slice = 0;  ///< likewise
  std::uint32_t stamp = 0;
  std::uint32_t first_end = 0;  ///< Its sources, targets and receivers follow each other.
  std::uint32_t sources = 0;
  std::uint32_t targets = 0;
  std::uint32_t receivers = 0;
  std::uint32_t first_dependency = 0;
  std::uint32_t dependencies = 0;
  std::uint8_t blocks = 1;
  GpuProtocol protocol = GpuProtocol::simple;
  FifoLane lane = FifoLane::first;

  /// A step without bytes still has one, for its signal.
  [[nodiscard]] constexpr std::uint64_t slices() const { return bytes == 0 ? 1 : (bytes + slice - 1) / slice; }

  /// How many of those fall to a block.
  [[nodiscard]] constexpr std::uint64_t slices_of(unsigned block) const {
    return block < blocks ? (slices() + blocks - 1 - block) / blocks : 0;
  }
};

/// The ends, steps and dependencies lie in one piece of memory, in that order.
struct ProgramShape {
  /// A program is copied to the block's shared memory if it fits, and else to the start of its workspace.
#if defined(MULLION_EMULATOR)
  static constexpr std::size_t shared_room = 512;  // so that tests see both
#else
  static constexpr std::size_t shared_room = std::size_t{8} << 10U;
#endif

  std::uint32_t ends = 0;
  std::uint32_t steps = 0;
  std::uint32_t dependencies = 0;
  std::uint32_t blocks = 0;
  std::uint32_t rounds = 0;  ///< of the busiest block
  std::uint32_t frames = 0;  ///< of scratch, in each block
  std::uint64_t frame_bytes = 0;

  [[nodiscard]] constexpr std::size_t steps_offset() const { return ends * sizeof(EndCode); }
  [[nodiscard]] constexpr std::size_t dependencies_offset() const { return steps_offset() + steps * sizeof(StepCode); }
  [[nodiscard]] constexpr std::size_t code_bytes() const {
    return dependencies_offset() + dependencies * sizeof(DependencyCode);
  }

  /// With a count of rounds for each step.
  [[nodiscard]] constexpr std::size_t copy_bytes() const {
    return (code_bytes() + steps * sizeof(std::uint32_t) + 255) / 256 * 256;
  }
  [[nodiscard]] constexpr std::size_t scratch_offset() const { return copy_bytes() > shared_room ? copy_bytes() : 0; }
  [[nodiscard]] constexpr std::size_t workspace_of_block() const { return scratch_offset() + frames * frame_bytes; }
};

/// When a block ran a step, in ticks of the device's clock. All zeros if it is not filled in.
struct Timestamp {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t step = 0;  ///< one past the last for a single pass
};

/// What a team's kernels keep in device memory, to tell when one has ended and whether two overlap.
struct Occupancy {
  std::array<std::uint32_t, 2> blocks_out;  ///< of a kernel that is in no graph, and of one that is
  std::uint32_t occupant;                   ///< 0 for none
};

/// A kernel's place among its team's.
struct Turn {
  Occupancy* occupancy = nullptr;
  std::uint64_t* finished = nullptr;  ///< in pinned memory. The last block to end writes `number` there.
  std::uint64_t number = 0;           ///< 0 in a graph
  std::uint32_t name = 0;             ///< by which it occupies the team; 0 until the team has a call in a graph
};

/// A call's other way, where the ranks' buffers may all lie in regions. The kernels meet and compare their layouts. If
/// all have the same one, they run their folds in place of the program.
struct SinglePassCode {
  static constexpr std::size_t smallest = std::size_t{8} << 10U;  ///< of a call's blocks
  static constexpr std::uint64_t no_layout = 0;

  int rank = 0;
  int ranks = 0;
  std::uint64_t layout = no_layout;  ///< a hash of the call, and of where its buffers lie
  Folds folds{};
};

/// The executor's arguments.
struct Execution {
  ProgramShape shape{};
  const std::byte* code = nullptr;  ///< in pinned memory
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  Arithmetic arithmetic{};
  std::uint32_t stamp = 0;
  FifoTable fifos{};
  Vigil vigil{};
  std::byte* workspace = nullptr;
  Timestamp* timestamps = nullptr;
  std::uint32_t timestamps_of_block = 0;
  Turn turn{};
};

}  // namespace mullion::detail
