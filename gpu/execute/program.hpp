#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "coll/schedule/step.hpp"
#include "gpu/kernels/code.hpp"
#include "lib/device/runtime.hpp"
#include "rma/messages/queues.hpp"

namespace mullion::detail {

/// What joins two GPUs, worst first.
enum class FifoKind : std::uint8_t { relay, words, lines };

/// The hosts relay this many blocks' FIFOs.
inline constexpr unsigned most_relayed_blocks = 4;

/// How the blocks of a schedule become messages. Both ends of each come to the same.
struct Slicing {
  FifoKind fifo_kind = FifoKind::relay;
  GpuProtocol forced = GpuProtocol::automatic;
  FifoTable fifos{};
  std::size_t longest_slice = std::numeric_limits<std::size_t>::max();

  /// For a block of so many bytes on the wire.
  [[nodiscard]] GpuProtocol protocol_for(std::size_t bytes) const;
};

/// One rank's share of a call on a stream.
class Program {
 public:
  /// A collective's. The unit of its blocks is the element of `arithmetic`.
  Program(Device device, std::vector<Step> schedule, const Arithmetic& arithmetic, const Slicing& slicing);

  /// A send from the input, a receive into the output, or both. A rank sends to itself only what it receives at once.
  Program(Device device, int rank, const Exchange& exchange, const Slicing& outward, const Slicing& inward);

  [[nodiscard]] const ProgramShape& shape() const { return shape_; }
  [[nodiscard]] const std::byte* code() const { return code_.get(); }
  [[nodiscard]] std::span<const StepCode> steps() const { return steps_; }

  [[nodiscard]] std::span<const EndCode> sources_of(const StepCode& step) const {
    return std::span{ends_}.subspan(step.first_end, step.sources);
  }
  [[nodiscard]] std::span<const EndCode> receivers_of(const StepCode& step) const {
    return std::span{ends_}.subspan(step.first_end + step.sources + step.targets, step.receivers);
  }

  /// As in "receive-reduce-copy-send (ll128)".
  [[nodiscard]] std::string name_of(const StepCode& step) const;

 private:
  StepCode& add_step(std::size_t bytes, unsigned widening, const Slicing& slicing);
  void add_end(std::uint32_t& count, EndCode end);
  void finish(Device device);

  ProgramShape shape_;
  std::vector<EndCode> ends_;
  std::vector<StepCode> steps_;
  std::vector<DependencyCode> dependencies_;
  PooledMemory code_;
};

/// What the headers of a send's messages carry, and that in words.
std::uint32_t stamp_of(const TypeSignature& label);
std::string describe_stamp(std::uint32_t stamp);

}  // namespace mullion::detail
