#pragma once

#include "bindings/pmpi/communicators.hpp"

namespace mullion::detail {

/// What one of the drop-in's requests stands for: a collective or a message. It holds its communicator's state, so the
/// program may free that meanwhile. Nothing here but finish() waits for another rank.
class RequestWork {
 public:
  RequestWork(Communicators& all, CommunicatorState& communicator, bool is_persistent)
      : all_(all), communicator_(communicator), is_persistent_(is_persistent) {
    all_.hold(communicator_);
  }
  RequestWork(const RequestWork&) = delete;
  RequestWork& operator=(const RequestWork&) = delete;
  virtual ~RequestWork() { all_.release(communicator_); }

  [[nodiscard]] bool is_persistent() const { return is_persistent_; }

  /// Where its errors go.
  [[nodiscard]] MPI_Comm communicator() const { return communicator_.handle_for_errors(); }

  virtual void start() = 0;

  /// Whether finish() would return or throw at once.
  [[nodiscard]] virtual bool test() = 0;

  /// Waits until it is complete, and may be called again. It throws, or returns MPI's code after the error handler has
  /// seen that. `status` is null, or an empty one to fill in.
  virtual int finish(MPI_Status* status) = 0;

  /// After finish(), whether that threw or not.
  virtual void deactivate() noexcept {}

  /// For MPI_Cancel on one that is active. False if the standard forbids that.
  virtual bool cancel() { return false; }

  /// What MPI_Request_free may do with one that is active.
  enum class Release : std::uint8_t { forbidden, now, once_finished };
  virtual Release let_go() { return Release::forbidden; }

  /// Stops one that is active, for MPI_Finalize.
  virtual void abandon() noexcept = 0;

 protected:
  Communicators& all_;
  CommunicatorState& communicator_;

 private:
  bool is_persistent_;
};

}  // namespace mullion::detail
