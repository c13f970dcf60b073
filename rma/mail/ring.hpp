#pragma once

#include <sys/types.h>

#include <array>
#include <memory>

#include "lib/kernels/publisher.hpp"
#include "lib/system/pages.hpp"
#include "rma/mail/pipe.hpp"

// The pipe within a node: a ring in memory of the sender's, which the receiver maps.
namespace mullion::detail {

struct Ring;

/// What the receiver needs to find a ring.
struct RingAddress {
  pid_t process = 0;
  int descriptor = -1;
  std::size_t capacity = 0;
};

class RingOutlet final : public Outlet {
 public:
  static constexpr std::size_t most_packets = 64;

  /// Holds `capacity` bytes, a power of two. Null if the memory cannot be had.
  static std::unique_ptr<RingOutlet> make(std::size_t capacity);

  RingOutlet(File file, Mapping mapping, std::size_t capacity);

  [[nodiscard]] RingAddress address() const;

  std::optional<std::size_t> offer(const Packet& packet) override;

 private:
  [[nodiscard]] bool has_room_up_to(std::uint64_t end) const;

  File file_;
  Mapping mapping_;
  Ring& ring_;
  std::size_t capacity_;
  std::uint64_t sent_ = 0;  // packets
  std::uint64_t known_consumed_ = 0;
  std::uint64_t written_ = 0;                         // bytes, over all laps
  std::array<std::uint64_t, most_packets> starts_{};  // written_ before each recent packet
  Publisher publisher_;
};

class RingInlet final : public Inlet {
 public:
  /// Null if the ring cannot be mapped.
  static std::unique_ptr<RingInlet> open(const RingAddress& address);

  explicit RingInlet(Mapping mapping);

  std::optional<Packet> peek() override;
  void release() override;

 private:
  Mapping mapping_;
  Ring& ring_;
  std::uint64_t received_ = 0;
};

}  // namespace mullion::detail
