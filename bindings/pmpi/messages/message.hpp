#pragma once

#include <memory>

#include "bindings/pmpi/flatten.hpp"
#include "bindings/pmpi/messages/router.hpp"
#include "rma/mpi/datatype.hpp"

namespace mullion::detail {

/// What a message does on this rank. A send in the ready mode is a standard one.
enum class Role : std::uint8_t {
  receive,
  send,
  synchronous_send,
  buffered_send,
  replaced_send,  ///< Its buffer is free for a receive as soon as it has started.
};

constexpr Direction direction_of(Role role) { return role == Role::receive ? Direction::receive : Direction::send; }

/// One send or receive of the program's, by the transport or by MPI. It can be started again once it has finished. The
/// program may free its datatype meanwhile. Dropping an unfinished one cancels what can be cancelled.
class ProgramMessage {
 public:
  ProgramMessage(MessageRouter& router, const MessageCall& call, const MessageRoute& route, Role role)
      : router_(router), call_(call), route_(route), role_(role) {
    if (!route.is_dense || route.distance >= Distance::far) [[unlikely]] {
      prepare();
    }
  }
  ProgramMessage(const ProgramMessage&) = delete;
  ProgramMessage& operator=(const ProgramMessage&) = delete;
  ~ProgramMessage() {
    if (listing_.receive != nullptr) unlist();
    if (rare_) [[unlikely]] {
      end_rare();
    }
    if (twin_ != MPI_REQUEST_NULL) PMPI_Request_free(&twin_);
  }

  /// For a persistent one that a later start may have to give to MPI, when the program may have freed its communicator.
  /// Its twin is MPI's own persistent request for it, which holds on to that.
  void make_twin();

  void start() {
    is_cancelled_ = false;
    route_.may_fall_back ? start_or_fall_back() : start_as_routed();
  }

  /// In place of start(), for a message that a matched probe has claimed from the transport.
  void resume(TransportRequest claimed);

  /// For one that is not waited for at once: has it go on whatever the rank does next.
  void go_on_alone() {
    if (role_ == Role::receive && route_.distance != Distance::nobody) router_.transport.keep_advancing();
    if (listing_.receive != nullptr && router_.held.any()) router_.fallback->leave_alone(listing_);
  }

  [[nodiscard]] bool test() {
    if (listing_.receive != nullptr) return test_listed();
    return rare_ ? test_rare() : request_.test();
  }

  void wait() {
    if (!test()) wait_long();
  }

  /// As MessageRouter::watch().
  void watch(std::chrono::nanoseconds waited) const;

  /// After it has finished. Returns MPI's code, after the error handler has seen it. `status` may be null.
  int conclude(MPI_Status* status) {
    if (rare_ || is_cancelled_ || route_.distance != Distance::near) [[unlikely]] {
      return conclude_rare(status);
    }
    return role_ == Role::receive ? conclude_near(status) : MPI_SUCCESS;
  }

  void cancel();

  /// Lets it go on without this object, and returns true, if it can.
  bool detach();

  // For Fallback.
  [[nodiscard]] const CommunicatorState& communicator() const { return *route_.communicator; }
  [[nodiscard]] bool is_held() const { return rare_ && rare_->held.receive != nullptr; }
  void hand_over();

  // For HeldReceives.
  [[nodiscard]] bool is_unmatched() const { return request_.is_unmatched(); }
  void receive_by_mpi(MPI_Message* probed) noexcept;

 private:
  // What it needs only if MPI has a part in it, by moving it or by packing it.
  struct Rare {
    Datatype held_type;
    std::vector<std::byte> packed;
    bool is_packed = false;
    bool is_wildcard = false;  // and so counted in its communicator
    HeldReceives::Entry held;
    bool is_by_mpi = false;  // in this run, like all below
    bool is_unpacked = false;
    MPI_Request request = MPI_REQUEST_NULL;  // while MPI has not completed it
    MPI_Status status{};
    int result = MPI_SUCCESS;
  };

  void prepare();
  void start_as_routed() {
    if (rare_) [[unlikely]] {
      return start_rare();
    }
    if (route_.distance == Distance::near) start_near({displaced(call_.buffer.address, 0), route_.bytes});
  }
  void start_or_fall_back();
  void become_far();
  bool test_listed();
  void unlist() noexcept;
  void start_near(std::span<std::byte> bytes) {
    const TypeMap* const map = map_ ? &*map_ : nullptr;
    if (role_ == Role::receive) {
      request_ = router_.transport.receive(route_.envelope(), {bytes, MessageRoute::pattern_for(call_.tag), map});
      return;
    }
    const SendMode mode = role_ == Role::send               ? SendMode::standard
                          : role_ == Role::synchronous_send ? SendMode::matched
                                                            : SendMode::buffered;
    request_ = router_.transport.send(route_.envelope(),
                                      {.bytes = bytes, .mode = mode, .label = route_.label_for(call_.tag), .map = map});
    if (role_ == Role::buffered_send) request_.detach();
  }
  [[nodiscard]] std::span<std::byte> near_bytes();
  void start_rare();
  void send_by_mpi();
  void start_twin() noexcept;
  bool test_rare();
  void wait_long();
  int conclude_near(MPI_Status* status) const {
    const auto [label, bytes] = request_.receipt();
    if (bytes > route_.bytes) [[unlikely]] {
      return conclude_truncated(status);
    }
    router_.describe(status, MessageRoute::source_in(label), MessageRoute::tag_in(label), bytes);
    return MPI_SUCCESS;
  }
  int conclude_truncated(MPI_Status* status) const;
  int conclude_rare(MPI_Status* status);
  void unpack(std::size_t bytes);
  void end_rare() noexcept;

  MessageRouter& router_;
  MessageCall call_;
  MessageRoute route_;
  Role role_;
  bool is_cancelled_ = false;
  TransportRequest request_;
  std::unique_ptr<Rare> rare_;
  std::optional<TypeMap> map_;
  Fallback::Entry listing_;
  MPI_Request twin_ = MPI_REQUEST_NULL;
};

}  // namespace mullion::detail
