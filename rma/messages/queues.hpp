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
#include "rma/team/roster.hpp"
#include "rma/team/team_work.hpp"

namespace mullion::detail {

/// What a send and its receive must agree on.
struct Label {
  static Label from_word(std::uint64_t word) { return {word >> 7U, static_cast<DType>(word & 127U)}; }
  [[nodiscard]] std::uint64_t word() const { return bytes << 7U | static_cast<std::uint64_t>(type); }

  std::uint64_t bytes = 0;
  DType type = DType::byte;

  friend bool operator==(const Label&, const Label&) = default;
};

/// One send or one receive.
struct Delivery {
  int peer = 0;
  std::byte* data = nullptr;  ///< A send only reads it.
  Label label;
  RegionBase* region = nullptr;
};

/// A send, a receive, or both at once.
struct Errand {
  std::optional<Delivery> send;
  std::optional<Delivery> receive;
};

/// A team's sends and receives. Those between two ranks match in order, apart from the team's collectives and from
/// every other pair's. Any thread may call it.
class Mailroom final : public TeamWork {
  struct Queue;

 public:
  /// Stands for an errand that was started.
  struct Slip {
    struct Place {
      const Queue* queue = nullptr;
      std::uint64_t number = 0;
    };
    std::array<Place, 2> places;
  };

  explicit Mailroom(Roster& roster) : roster_(roster) {}
  Mailroom(const Mailroom&) = delete;
  Mailroom& operator=(const Mailroom&) = delete;
  ~Mailroom() override { withdraw(); }

  /// Empty if the errand is complete already. Unless it is blocking, any wait in the process advances it.
  std::optional<Slip> start(const Errand& errand, Mode mode);

  /// Whether wait() would return or throw at once.
  bool test(const Slip& slip);
  void wait(const Slip& slip);

  /// Returns once the errand uses its buffers no more. An exception does not wait, but breaks the team.
  void let_go(const Slip& slip, Departure how) noexcept;

  void wait_for_detached(int peer) override;
  void abandon_detached() noexcept override;
  void let_go_of_all(Departure how) noexcept override;
  bool advance() noexcept override;

 private:
  struct Entry {
    Delivery delivery;
    Borrowing borrowing;
    std::size_t pieces_begun = 0;
    Staging staging{};
    MemoryKind kind = staging.admit(delivery.data);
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

  Slip::Place enqueue(std::map<int, Queue>& queues, const Delivery& delivery, Mode mode);
  static const Queue* queue_behind(const Slip& slip);
  [[nodiscard]] const Queue* with_detached(int peer) const;
  template <class Awaited>
  void wait_while(Awaited awaited);
  template <class Awaited>
  void let_go_of(Awaited awaited, Departure how) noexcept;
  bool work();
  [[nodiscard]] bool goes_straight(const Entry& entry, std::size_t bytes) const;
  bool push(Queue& queue, Entry& entry);
  bool pull(Queue& queue, Entry& entry);
  void look(const Queue* awaited, std::chrono::nanoseconds most_waited = std::chrono::nanoseconds::max()) noexcept;
  void check_room(const Errand& errand) const;
  void give_up() noexcept;
  void drop_all() noexcept;

  Roster& roster_;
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
