#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace mullion::detail {

/// Wakes one thread. In shared memory, another process can ring it too. Memory that is zero holds a valid one.
/// Ringing it again before it has been cleared costs no system call.
class Doorbell {
 public:
  void ring() {
    if (is_rung_.exchange(1) == 0) syscall(SYS_futex, &is_rung_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }

  void ring_as_peer() {
    has_peer_rung_ = true;
    ring();
  }

  /// Whether a peer has rung since the last call.
  bool take_peers_ring() { return has_peer_rung_.exchange(false); }

  /// Sleeps until the next ring, unless `is_needed()`. Whoever makes that true must ring afterwards.
  template <class Condition>
  void sleep_unless(Condition is_needed) {
    is_rung_ = 0;
    if (has_peer_rung_ || is_needed()) return;
    while (is_rung_ == 0) syscall(SYS_futex, &is_rung_, FUTEX_WAIT, 0, nullptr, nullptr, 0);
  }

 private:
  std::atomic<std::uint32_t> is_rung_{0};
  std::atomic<bool> has_peer_rung_{false};
};

}  // namespace mullion::detail
