#pragma once

#include <atomic>
#include <optional>

#include "bindings/pmpi/communicators.hpp"
#include "bindings/pmpi/datatypes.hpp"
#include "bindings/pmpi/messages/claimed_messages.hpp"
#include "bindings/pmpi/packer.hpp"
#include "bindings/pmpi/report.hpp"
#include "bindings/pmpi/requests.hpp"
#include "bindings/pmpi/windows/windows.hpp"

namespace mullion::detail {

/// The drop-in's state, from MPI_Init to MPI_Finalize.
class DropIn {
 public:
  /// Collective over MPI_COMM_WORLD. If it cannot set itself up, rank 0 says why, and all calls are forwarded.
  static void start() noexcept;

  /// Null before MPI_Init, after MPI_Finalize has begun, and if start() failed.
  static DropIn* current() { return running.load(std::memory_order_acquire); }  // pairs with the store in start()

  /// Prints why a call failed, hands it to the communicator's error handler, and returns MPI's code for it.
  static int raise(MPI_Comm communicator, const std::exception& failure) noexcept;

  /// Hands one of MPI's codes to the communicator's error handler, and returns it.
  static int refuse(MPI_Comm communicator, int status) {
    PMPI_Comm_call_errhandler(communicator, status);
    return status;
  }

  [[nodiscard]] bool skips(CollectiveFunction function) const { return skipped_[index_of(function)]; }
  [[nodiscard]] Verdict reason_to_skip() const { return reason_to_skip_; }
  [[nodiscard]] DropInMode mode() const { return mode_; }

  /// Why nonblocking and persistent calls among a node's ranks stay MPI's, or Verdict::handled. The same on all ranks.
  [[nodiscard]] Verdict verdict_on_deferring() const { return verdict_on_deferring_; }

  /// Why all messages stay MPI's, or Verdict::handled. The same on all ranks.
  [[nodiscard]] Verdict verdict_on_messages() const { return verdict_on_messages_; }

  [[nodiscard]] bool may_fall_back() const { return messages && messages->fallback; }

  /// Whether MPI_Alloc_mem is the drop-in's.
  [[nodiscard]] bool allocates_memory() const {
    return windows && windows->verdict() == Verdict::handled && settings_->pmpi_alloc_mem == true;
  }

  /// For the report. It leaves out calls on the communicators that MPI and Mullion have made for themselves.
  void count_message(MessageFunction function, MPI_Comm communicator, Outcome outcome, Report::Clock::time_point start);

  /// Whether some rank began with a GPU's runtime loaded, and an MPI that takes its memory. The same on all ranks.
  [[nodiscard]] bool has_gpu_aware_mpi() const { return has_gpu_aware_mpi_; }

  /// Whether some rank began with a GPU's runtime loaded, and all such make single passes. The same on all ranks.
  [[nodiscard]] bool reduces_on_gpus() const { return reduces_on_gpus_; }

  /// Whether MPI must get copies of this rank's device buffers.
  [[nodiscard]] bool hides_device_memory() const;

  Report report;
  Datatypes datatypes;
  std::optional<Teams> teams;  ///< there unless all functions are skipped, like the next
  std::optional<Communicators> communicators;
  std::optional<Packer> packer;
  std::optional<Requests> requests;
  std::optional<Windows> windows;
  std::optional<MessageRouter> messages;  ///< there if messages are taken, like the next
  std::optional<ClaimedMessages> claimed;

 private:
  static int stop(MPI_Comm communicator, int key, void* value, void* extra);
  void set_up();
  [[nodiscard]] bool skips_all_deferred() const;
  Verdict prepare_to_defer(TeamState& world);
  [[nodiscard]] bool may_pass_device_memory() const;
  Verdict judge_messages(TeamContext& world);
  Verdict judge_windows(TeamState& world) const;
  bool start_background_thread(TeamContext& world);

  static inline std::atomic<DropIn*> running{nullptr};

  FunctionSet skipped_;
  Verdict reason_to_skip_ = Verdict::skipped;
  Verdict verdict_on_deferring_ = Verdict::handled;
  Verdict verdict_on_messages_ = Verdict::skipped;
  std::optional<ProgressThread> background_;
  DropInMode mode_ = DropInMode::on;
  const AllSettings* settings_ = nullptr;
  bool has_gpu_aware_mpi_ = false;
  bool reduces_on_gpus_ = false;
};

}  // namespace mullion::detail
