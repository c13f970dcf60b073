#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/kernels/kernels.hpp"
#include "lib/link.hpp"
#include "lib/signature.hpp"

namespace mullion::detail {

/// A message's number on its link, from 1. It is 64 bits wide, and so never wraps.
using Ticket = std::uint64_t;

/// How a message's bytes travel.
enum class Protocol : std::uint8_t {
  enclosed,  ///< Copied into the message itself, at once.
  staged,    ///< Read from one of the sender's slots.
  lent,      ///< Read where they lie. They must not change until the message is consumed.
};

/// What a message says about its bytes.
struct Contents {
  Form form = Form::element;
  bool continues = false;  ///< whether another slice of the same block follows
};

struct Payload {
  std::span<const std::byte> bytes;
  Contents contents{};
  Protocol protocol = Protocol::enclosed;
  const std::byte* on_device = nullptr;  ///< where the bytes really are, if their slot holds only the head
};

/// Where a payload goes in a block of the receiver's.
struct PutTarget {
  std::size_t offset = 0;
  std::size_t block_bytes = 0;  ///< as the sender has it
  Stores stores = Stores::cached;
};

struct Arrival {
  const std::byte* data = nullptr;  ///< Null if the bytes have yet to be fetched.
  std::size_t bytes = 0;
  Contents contents{};
};

/// Moves messages between this rank and some of its peers, in order on each link, with credits. Nothing here waits.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  /// The best way to carry `bytes`, which may be lent if `lendable`. Every channel with slots can carry them staged.
  [[nodiscard]] virtual Protocol protocol_for(std::size_t bytes, const std::byte* lendable) const = 0;

  virtual bool has_credit(Link link) = 0;

  /// Needs credit.
  virtual Ticket send(Link link, const Payload& payload, const CallId& call) = 0;

  /// Whether the bytes of this message, and of all before it on the link, may be overwritten.
  virtual bool is_consumed(Link link, Ticket ticket) = 0;

  /// Tells a peer whether it may write `block` during this call. It may if it can reach it.
  virtual void invite(Link /*link*/, std::span<std::byte> /*block*/, const CallId& /*call*/) {}

  /// Whether the peer has told this rank so, one way or the other.
  virtual bool has_answered(Link /*link*/, const CallId& /*call*/) { return true; }

  /// Sends a payload that may be lent by writing it into the block that the peer named. Empty if it named none, or one
  /// of another size; 0 if the payload is consumed already. Needs credit and an answer.
  virtual std::optional<Ticket> try_put(Link /*link*/, const Payload& /*payload*/, const PutTarget& /*target*/,
                                        const CallId& /*call*/) {
    return std::nullopt;
  }

  /// The link's next message, or null. Those that a failed call left over are dropped. Any other from a different call
  /// is an Error.
  virtual const Arrival* peek(Link link, const CallId& call) = 0;

  /// Brings the bytes of a message that arrived without them. Call it with the same arguments until it is true.
  virtual bool fetch(Link link, std::byte* into) = 0;

  /// Is done with the message that peek() gave.
  virtual void release(Link link) = 0;

  /// A peer that cannot finish receiving without this rank's help, if there is one.
  virtual std::optional<int> dependent_peer() = 0;

  /// Gives up all receives. On return nothing more is written.
  virtual void abandon() noexcept = 0;
};

}  // namespace mullion::detail
