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
#include "rma/mail/pipe.hpp"
#include "rma/memory/borrowing.hpp"
#include "rma/memory/one_sided_heap.hpp"
#include "rma/team/registry.hpp"
#include "rma/team/roster.hpp"

namespace mullion::detail {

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
class Mailroom final : public PendingWork {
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

  Mailroom(Roster& roster, const OneSidedHeap& heap);
  Mailroom(const Mailroom&) = delete;
  Mailroom& operator=(const Mailroom&) = delete;
  ~Mailroom() override;

  /// Empty if the errand is complete already. Unless it is blocking, any wait in the process advances it.
  std::optional<Slip> start(const Errand& errand, Mode mode);

  /// Whether wait() would return or throw at once.
  bool test(const Slip& slip);
  void wait(const Slip& slip);

  /// For the detached errands with `peer`, which may be any_rank.
  void wait_for_detached(int peer);

  /// These return once the errands use their buffers no more. An exception does not wait, but breaks the team.
  void let_go(const Slip& slip, Departure how) noexcept;
  void abandon_detached() noexcept;
  void let_go_of_all(Departure how) noexcept;

  bool advance() noexcept override;

  /// Whether MPI has done with all that this rank sent, read or not.
  bool sends_finished();

  /// For the team's end, once all sends have finished. Gives the pipes back.
  void close();

 private:
  struct Entry {
    Delivery delivery;
    Borrowing borrowing;
    std::optional<std::size_t> done{};  // bytes; empty before the first packet
    Staging staging{};
    MemoryKind kind = staging.admit(delivery.data);
  };

  // What goes to one peer, or what comes from it.
  struct Queue {
    int peer = 0;
    std::shared_ptr<Outlet> outlet{};
    std::shared_ptr<Inlet> inlet{};
    std::deque<Entry> entries{};
    std::uint64_t started = 0;
    std::uint64_t completed = 0;
    std::uint64_t last_detached = 0;
  };

  Queue& queue_to(int peer);
  Queue& queue_from(int peer);
  Slip::Place enqueue(Queue& queue, const Delivery& delivery, Mode mode);
  static const Queue* queue_behind(const Slip& slip);
  [[nodiscard]] const Queue* with_detached(int peer) const;
  template <class Awaited>
  void wait_while(Awaited awaited);
  template <class Awaited>
  void let_go_of(Awaited awaited, Departure how) noexcept;
  bool work();
  std::span<const std::byte> unsent(const Outlet& outlet, Entry& entry) const;
  bool push(Queue& queue, Entry& entry);
  bool pull(Queue& queue, Entry& entry);
  void look(const Queue* awaited, std::chrono::nanoseconds most_waited = std::chrono::nanoseconds::max()) noexcept;
  void check_room(const Errand& errand) const;
  void give_up() noexcept;

  Roster& roster_;
  const OneSidedHeap& heap_;
  std::atomic<bool> is_used_{false};

  std::mutex mutex_;  // for all below
  std::map<int, Queue> outgoing_;
  std::map<int, Queue> incoming_;
  std::vector<Queue*> busy_;
  std::size_t rings_made_ = 0;
  bool has_moved_ = false;
  bool is_lost_ = false;
  std::uint64_t idle_looks_ = 0;
  std::chrono::steady_clock::time_point idle_since_;
};

}  // namespace mullion::detail
