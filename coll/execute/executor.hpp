#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "coll/call.hpp"
#include "coll/execute/recorder.hpp"
#include "coll/schedule/graph.hpp"
#include "lib/device/staging.hpp"
#include "rma/channel/channels.hpp"

namespace mullion::detail {

/// A call's operator and type. Calls that only move data see bytes.
inline const Reduction& reduction_of(const Signature& signature, const CustomReduction* custom) {
  static constexpr Reduction bytes;
  if (custom != nullptr) return custom->sizes();
  return traits_of(signature.collective).reduces ? kernels().reduction(signature.type, Op{signature.op}) : bytes;
}

/// Exposes the buffers of a call, if its plan is one-sided. Those in device memory or with a map are left to be
/// staged.
Exposure expose_buffers(Channels& channels, const Call& call, const StepGraph& plan);

enum class Progress : std::uint8_t { none, some, finished };

/// Runs one plan at a time on the host. It keeps the steps whose dependencies are met in a list, and tries each in
/// turn, so a step that waits for a peer delays only those that depend on it.
class Executor {
 public:
  /// `recorder` may be null.
  Executor(Channels& channels, int rank, int ranks, const Recorder* recorder)
      : channels_(channels), recorder_(recorder), rank_(rank), ranks_(ranks) {}

  /// `plan` and `custom`, which may be null, must live until the call is finished.
  void begin(const Call& call, const CallId& id, const StepGraph& plan, const CustomReduction* custom);

  /// Does what can be done without waiting.
  Progress advance();

  /// Forgets a call that will not finish, once its channels write no more.
  void forget_call() {
    staging_.abandon();
    sources_.clear();
  }

  /// A rank for which the last advance() waited.
  [[nodiscard]] int awaited() const { return awaited_; }

  /// For device buffers. Between plans, others may use it.
  [[nodiscard]] Staging& staging() { return staging_; }

 private:
  using Bytes = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays): so that it is not zeroed

  struct StepState {
    std::size_t round = 0;    // the next to run
    std::size_t arrived = 0;  // sources that are there for it
    SlotPool::Slot* slot = nullptr;
    Protocol protocol = Protocol::staged;
    bool reserved = false;  // it has all that it needs to send
    bool active = false;
  };

  struct SourceState {
    Operand operand{};  // of a peer: the whole message
    std::byte* fetching_into = nullptr;
    Bytes landing;
  };

  // One step in one round.
  struct Work {
    const PlannedStep& step;
    StepState& state;
    SourceState* sources;
    std::size_t count;  // elements in all its blocks
    Form form;          // of its result
    bool copies;        // whether that is simply its one source
  };

  [[nodiscard]] bool is_ready(std::size_t index) const;
  void wake(std::size_t index);
  bool attempt(std::size_t index);
  bool attempt_on_record(std::size_t index);
  bool await_sources(const PlannedStep& step, StepState& state, std::size_t count);
  bool wait_for(int peer);
  bool await_loans(const PlannedStep& lender, std::size_t round);
  bool reserve(std::size_t index, const Work& work);
  bool fetch(const Work& work);
  void perform(const Work& work);
  bool copy_directly(const Work& work, std::size_t piece, std::size_t done);
  void produce(const Work& work, std::byte* packed);
  void send(const Work& work, const std::byte* data);
  void send(const Work& work, const Blocks& blocks);
  void reframe(const PlannedStep& step);
  bool is_settled();
  [[nodiscard]] SendPriority priority_of(std::size_t index);

  [[nodiscard]] Channel& channel_to(int peer) const { return exposed_ != nullptr ? *exposed_ : channels_.to(peer); }
  [[nodiscard]] std::size_t length_of(std::size_t count, std::size_t round) const;
  [[nodiscard]] bool continues(const PlannedStep& step, std::size_t round) const {
    return step.counts.size() == 1 && step.counts.front() > (round + 1) * plan_->slice;
  }
  [[nodiscard]] Form form_of(const Block& block) const;
  [[nodiscard]] const StagedBuffer& buffer_of(const Block& block) const {
    return buffers_[static_cast<std::size_t>(block.area)];
  }
  [[nodiscard]] std::size_t offset_of(const Block& block, std::size_t round) const;

  // Null if its buffer has a map.
  [[nodiscard]] std::byte* address_of(const Block& block, std::size_t round) const {
    return buffer_of(block).map == nullptr ? buffer_of(block).address + offset_of(block, round) : nullptr;
  }
  [[nodiscard]] std::size_t bytes_of(const Block& block, std::size_t round) const {
    return length_of(block.count, round) * reduction_->size_of(form_of(block));
  }
  const std::byte* readable(const Block& block, std::size_t round);
  std::byte* writable(const Block& block, std::size_t round);
  bool pack_into(std::byte* to, const Block& block, std::size_t round);
  [[nodiscard]] bool fetches_straight(const Work& work, Link link) const;
  [[nodiscard]] bool mpi_takes(Link link, const Work& work) const {
    return exposed_ == nullptr && channels_.takes_device_memory(link, bytes_of(work));
  }
  [[nodiscard]] std::size_t bytes_of(const Work& work) const { return work.count * reduction_->size_of(work.form); }
  Bytes take_buffer();

  Channels& channels_;
  const Recorder* recorder_;
  int rank_;
  int ranks_;

  CallId id_;
  const StepGraph* plan_ = nullptr;
  const Reduction* reduction_ = nullptr;
  const CustomReduction* custom_ = nullptr;
  ExposedChannel* exposed_ = nullptr;  // null unless the plan is one-sided
  Stores output_stores_ = Stores::cached;
  std::array<StagedBuffer, 3> buffers_{};  // by area
  Staging staging_;

  std::vector<StepState> steps_;
  std::vector<SourceState> sources_;
  std::vector<std::array<Ticket, rounds_in_flight>> loans_;  // by receiver and round; 0 for none
  std::vector<std::size_t> active_;
  std::size_t oldest_send_ = 0;  // an index into the plan's sending steps
  std::size_t oldest_send_round_ = 0;
  bool has_lent_ = false;
  int awaited_ = any_rank;

  std::vector<Operand> operands_;
  Bytes scratch_;
  std::size_t scratch_bytes_ = 0;
  std::vector<Bytes> spare_buffers_;
  std::size_t buffer_bytes_ = 0;  // of each of those: enough for any message of the plan
  std::size_t landings_ = 0;      // that sources hold
};

}  // namespace mullion::detail
