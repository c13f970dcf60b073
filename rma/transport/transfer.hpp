#pragma once

#include "lib/text.hpp"
#include "rma/transport/transport.hpp"

namespace mullion::detail {

/// The state of a send, of a receive, or of a message that has arrived before its receive.
struct Transfer {
  enum class Stage : std::uint8_t {
    unmatched,  ///< A receive without a message, or a message without a receive.
    moving,     ///< Its bytes are on their way through a ring.
    moved       ///< Only MPI's requests may be left.
  };

  /// Whether MPI has done with its buffers. A failure is kept for the owner.
  bool has_left_mpi() noexcept {
    try {
      return packet.test() && body.test();
    } catch (const Error& error) {
      failure = error;
    } catch (const std::bad_alloc&) {
      failure = lack_of_memory(peer);
    }
    return false;
  }

  int peer = 0;
  PacketHeader header;  ///< of a send's next packet, or of the message that a receive has matched
  bool is_send = false;
  Stage stage = Stage::unmatched;
  SendMode mode = SendMode::buffered;
  std::optional<std::uint64_t> wanted_label;
  std::span<std::byte> bytes;  ///< A send only reads them. A receive that has none drops what comes.
  std::size_t done = 0;
  std::int64_t backlog = 0;     ///< what an unexpected message has added to its ring's
  std::vector<std::byte> copy;  ///< of a buffered or unexpected message
  std::vector<std::byte> wire;  ///< the packet that MPI sends
  std::shared_ptr<std::byte> owner;
  MpiRequest packet;
  MpiRequest body;
  std::optional<Error> failure;
};

}  // namespace mullion::detail
