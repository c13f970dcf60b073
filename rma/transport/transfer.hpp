#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lib/chain.hpp"
#include "lib/text.hpp"
#include "lib/type_map.hpp"
#include "rma/mpi/handles.hpp"
#include "rma/transport/packet.hpp"

namespace mullion::detail {

enum class SendMode : std::uint8_t {
  buffered,     ///< The bytes are copied, and the send finishes once it needs this rank's help no more.
  synchronous,  ///< The same, but it finishes only once the receiver would find the message.
  standard,     ///< The bytes are borrowed, and must outlive an unfinished send, since MPI cannot take one back.
  matched,      ///< The same, but it finishes only once a receive has matched it. Only for a ring, or oneself.
  revocable,    ///< The bytes are borrowed only until the request is dropped.
  direct        ///< As standard, but only MPI touches either buffer. Both may be GPU memory, if MPI takes that.
};

/// What a send and a receive match by. The peer is a rank of the transport's.
struct Envelope {
  std::uint64_t context_id = 0;
  int peer = 0;  ///< A receive with Tag::program may have any_rank.
  Tag tag{};
};

/// Which messages of an envelope a receive matches: all, or those whose labels have the same low half as this one.
struct LabelPattern {
  [[nodiscard]] bool matches(std::uint64_t other) const {
    return !is_selective || static_cast<std::uint32_t>(other) == static_cast<std::uint32_t>(label);
  }

  std::uint64_t label = 0;
  bool is_selective = false;
};

/// The state of a send, of a receive, or of a message that has arrived before its receive.
struct Transfer {
  enum class Stage : std::uint8_t {
    posted,     ///< A receive without a message.
    arrived,    ///< A message without a receive.
    claimed,    ///< A message that a matched probe has set aside.
    queued,     ///< A send that has more to write to its ring.
    uncleared,  ///< A send that waits to be matched.
    moving,     ///< A receive whose bytes are on their way.
    moved,      ///< Only MPI's requests may be left.
    dropped     ///< It will never finish.
  };

  /// What it needs only if it goes by MPI.
  struct InMpi {
    /// Whether MPI has done with its buffers. A failure is kept for the owner.
    bool has_left(int peer) noexcept {
      try {
        return packet.test() && body.test();
      } catch (const Error& error) {
        failure = error;
      } catch (const std::bad_alloc&) {
        failure = lack_of_memory(peer);
      }
      return false;
    }

    std::vector<std::byte> wire;  ///< the packet that MPI sends
    std::shared_ptr<std::byte> owner;
    MpiRequest packet;
    MpiRequest body;
    std::optional<Error> failure;
    bool is_listed = false;  ///< in the transport's list of such
  };

  explicit Transfer(const Envelope& its) : envelope(its) {}

  [[nodiscard]] bool has_left_mpi() const noexcept { return !in_mpi || in_mpi->has_left(envelope.peer); }

  /// A send's bytes that are still to be written.
  [[nodiscard]] PackedRange rest() const { return {data, map ? &*map : nullptr, done, size - done}; }

  /// Has it work on a buffer of its own, for the whole message.
  void use_copy() {
    copy = std::make_unique_for_overwrite<std::byte[]>(size);  // NOLINT(*-c-arrays)
    data = copy.get();
    room = size;
    map.reset();
  }

  ChainHook<Transfer> in_queue;
  Envelope envelope;
  LabelPattern pattern{};    ///< of a receive
  std::uint64_t number = 0;  ///< its place among the posted receives, and once matched among its peer's handshakes
  std::uint64_t label = 0;   ///< of the message, like the next three
  std::size_t size = 0;
  std::uint16_t serial = 0;
  PacketHeader::Kind kind{};  ///< of a send's next packet, or else of the message's first
  Stage stage = Stage::moving;
  SendMode mode = SendMode::buffered;
  bool is_send = false;
  bool needs_label = false;  ///< A message without the pattern's label is received, but not written.
  std::uint8_t holders = 1;  ///< its request; the transport until it has moved; and MPI

  std::byte* data = nullptr;  ///< A send only reads it.
  std::size_t room = 0;       ///< A receive drops what comes after so many bytes.
  std::size_t done = 0;
  ChainHook<Transfer> by_label;  ///< set only in a Matcher, like the next
  ChainHook<Transfer> by_context;
  std::unique_ptr<std::byte[]> copy{};  // NOLINT(*-c-arrays): of a buffered or unexpected message
  std::unique_ptr<InMpi> in_mpi{};
  std::uint64_t place = Announcement::nowhere;  ///< of a message that was announced
  std::optional<TypeMap> map{};                 ///< if there is one, `data` is its origin
};

using TransferQueue = Chain<Transfer, &Transfer::in_queue>;

}  // namespace mullion::detail
