#pragma once

#include <mullion/detail/pending.hpp>

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "lib/device/staging.hpp"
#include "rma/memory/borrowing.hpp"
#include "rma/messages/loan.hpp"
#include "rma/team/team_context.hpp"
#include "rma/team/team_work.hpp"

namespace mullion::detail {

/// What a send and its receive must agree on.
struct TypeSignature {
  static TypeSignature from_word(std::uint64_t word) { return {word >> 7U, static_cast<DType>(word % Loan::mark)}; }
  [[nodiscard]] std::uint64_t word() const { return bytes << 7U | static_cast<std::uint64_t>(type); }

  std::uint64_t bytes = 0;
  DType type = DType::byte;

  friend bool operator==(const TypeSignature&, const TypeSignature&) = default;
};

/// One send or one receive.
struct MessageDescriptor {
  int peer = 0;
  std::byte* data = nullptr;  ///< A send only reads it.
  TypeSignature label;
  RegionBase* region = nullptr;
};

/// A send, a receive, or both at once.
struct Exchange {
  std::optional<MessageDescriptor> send;
  std::optional<MessageDescriptor> receive;
};

/// A team's sends and receives. Those between two ranks match in order, apart from the team's collectives and from
/// every other pair's. Any thread may call it.
class MessageQueues final : public TeamWork {
  struct Queue;

 public:
  /// Stands for an exchange that was started.
  struct PendingMessage {
    struct Place {
      const Queue* queue = nullptr;
      std::uint64_t number = 0;
    };
    std::array<Place, 2> places;
  };

  explicit MessageQueues(TeamContext& context) : context_(context) {}
  MessageQueues(const MessageQueues&) = delete;
  MessageQueues& operator=(const MessageQueues&) = delete;
  ~MessageQueues() override { withdraw(); }

  /// Empty if the exchange is complete already. Unless it is blocking, any wait in the process advances it.
  std::optional<PendingMessage> start(const Exchange& exchange, Mode mode);

  /// Whether wait() would return or throw at once.
  bool test(const PendingMessage& pending);
  void wait(const PendingMessage& pending);

  /// Returns once the exchange uses its buffers no more. An exception does not wait, but breaks the team.
  void let_go(const PendingMessage& pending, Departure how) noexcept;

  void wait_for_detached(int peer) override;
  void abandon_detached() noexcept override;
  void let_go_of_all(Departure how) noexcept override;
  bool advance() noexcept override;

 private:
  struct Entry {
    MessageDescriptor message;
    Borrowing borrowing;
    std::size_t pieces_begun = 0;
    Staging staging{};
    MemoryKind kind = staging.admit(message.data);
    bool may_lend = kind == MemoryKind::device;
    std::unique_ptr<Loan> loan{};
  };

  // What goes to one peer, or what comes from it.
  struct Queue {
    Queue(int other, bool is_outgoing) : peer(other), sends(is_outgoing) {}

    int peer;
    bool sends;
    std::deque<Entry> entries{};
    SendQueue sent{};  // pieces of the first entry, like the next
    std::optional<TransportRequest> awaited{};
    std::uint64_t started = 0;
    std::uint64_t completed = 0;
    std::uint64_t last_detached = 0;
  };

  PendingMessage::Place enqueue(std::map<int, Queue>& queues, const MessageDescriptor& message, Mode mode);
  static const Queue* queue_behind(const PendingMessage& pending);
  [[nodiscard]] const Queue* with_detached(int peer) const;
  template <class Awaited>
  void wait_while(Awaited awaited);
  template <class Awaited>
  void let_go_of(Awaited awaited, Departure how) noexcept;
  bool work();
  [[nodiscard]] bool goes_straight(const Entry& entry, std::size_t bytes) const;
  bool settle_loan(Entry& entry);
  bool push(Queue& queue, Entry& entry);
  bool pull(Queue& queue, Entry& entry);
  void look(const Queue* awaited, std::chrono::nanoseconds most_waited = std::chrono::nanoseconds::max()) noexcept;
  void check_room(const Exchange& exchange) const;
  void give_up() noexcept;
  void drop_all() noexcept;

  TeamContext& context_;
  std::atomic<bool> is_used_{false};

  std::mutex mutex_;  // for all below
  std::map<int, Queue> outgoing_;
  std::map<int, Queue> incoming_;
  std::vector<Queue*> busy_;
  bool has_moved_ = false;
  bool is_lost_ = false;
  std::uint64_t idle_looks_ = 0;
  std::chrono::steady_clock::time_point idle_since_;
};

}  // namespace mullion::detail
