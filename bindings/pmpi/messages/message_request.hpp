#pragma once

#include <exception>

#include "bindings/pmpi/messages/message.hpp"
#include "bindings/pmpi/request_work.hpp"

namespace mullion::detail {

/// A nonblocking or persistent send or receive, or both at once.
class MessageRequest final : public RequestWork {
 public:
  MessageRequest(MessageRouter& router, const MessageCall& call, const MessageRoute& route, Role role,
                 bool is_persistent)
      : RequestWork(router.communicators, *route.communicator, is_persistent), message_(router, call, route, role) {
    if (is_persistent && route.may_fall_back) message_.make_twin();
  }

  /// For a message that a matched probe has claimed.
  MessageRequest(MessageRouter& router, const MessageCall& call, const MessageRoute& route, TransportRequest claimed)
      : MessageRequest(router, call, route, Role::receive, false) {
    claimed_ = std::move(claimed);
  }

  /// For MPI_Isendrecv. The status is the receive's.
  MessageRequest(MessageRouter& router, const MessageCall& receive, const MessageRoute& route,
                 std::unique_ptr<ProgramMessage> send)
      : MessageRequest(router, receive, route, Role::receive, false) {
    send_ = std::move(send);
  }

  void start() override {
    failure_ = nullptr;
    if (send_) send_->start();
    claimed_ ? message_.resume(*std::exchange(claimed_, std::nullopt)) : message_.start();
    message_.go_on_alone();
  }

  [[nodiscard]] bool test() override;
  int finish(MPI_Status* status) override;
  bool cancel() override { return message_.cancel(), true; }
  Release let_go() override { return !send_ && message_.detach() ? Release::now : Release::once_finished; }
  void abandon() noexcept override { message_.detach(); }

 private:
  ProgramMessage message_;
  std::unique_ptr<ProgramMessage> send_;
  std::optional<TransportRequest> claimed_;
  unsigned idle_looks_ = 0;
  std::exception_ptr failure_;
};

}  // namespace mullion::detail
