#pragma once

#include <optional>
#include <vector>

#include "rma/mpi/handles.hpp"
#include "rma/transport/packet.hpp"

namespace mullion::detail {

/// The transport's link to any rank, over a communicator of its own. A packet is one of MPI's messages, under its Tag,
/// so a rank that looks for one tag leaves the others in MPI. A detached body is another, which goes from buffer to
/// buffer.
class MpiLink {
 public:
  /// A packet holds up to this many bytes. A second message would cost more than copying them does.
  static constexpr std::size_t most_enclosed = std::size_t{64} << 10U;

  /// A body's serial is below this, so that it fits every MPI's tags.
  static constexpr int serials = 30'000;

  struct Arrival {
    [[nodiscard]] Packet packet() const;

    int peer;
    Tag tag;
    std::vector<std::byte> bytes;
    MpiRequest request{};
  };

  explicit MpiLink(Communicator own) : own_(std::move(own)) {}

  [[nodiscard]] MPI_Comm communicator() const { return own_.get(); }

  /// Collective over these ranks alone. Threads that call it at once must pass different ids.
  [[nodiscard]] Communicator communicator_of(std::span<const int> ranks, std::uint64_t id) const;

  /// `packet` is a header and its payload. With `awaits_reader` the send finishes only once the peer has looked for it.
  MpiRequest send_packet(int peer, Tag tag, std::span<const std::byte> packet, bool awaits_reader);

  /// A body's send always awaits its reader, so a serial is in use for just as long as its send is unfinished.
  MpiRequest send_body(int peer, int serial, std::span<const std::byte> body);
  MpiRequest receive_body(int peer, int serial, std::span<std::byte> body);

  /// The oldest packet with that tag from `peer`, which may be any_rank, or null. It stays until release().
  const Arrival* peek(int peer, Tag tag);
  void release(const Arrival& arrival);

  /// Receives and drops whatever has arrived. Returns how many more messages this rank has sent than received.
  std::int64_t discard_arrivals();

  /// If messages may be left, the communicator is never freed, so that no later one inherits them.
  void close(bool is_empty);

 private:
  MpiRequest send(int peer, int tag, std::span<const std::byte> bytes, bool awaits_reader);
  MpiRequest receive(int peer, int tag, std::span<std::byte> bytes);

  Communicator own_;
  std::int64_t balance_ = 0;       // messages sent, less those received
  std::vector<Arrival> arriving_;  // at most one for each peer and tag
};

}  // namespace mullion::detail
