#pragma once

#include <memory>
#include <optional>

#include "lib/device/runtime.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// One end of a long message in GPU memory, which a receiver on the same node copies straight from the sender's buffer.
///
/// In place of the first piece the sender sends a marked label, and then what maps its buffer. The receiver answers
/// whether it has copied that. If so, the sender confirms that it has held the buffer until then. If not, it sends the
/// pieces.
class Loan {
 public:
  enum class Outcome : std::uint8_t { open, copied, declined };

  /// The bit of a label that announces one.
  static constexpr std::uint64_t mark = 64;

  /// Null if the message cannot go this way.
  static std::unique_ptr<Loan> offer(const TeamContext& context, int peer, std::span<std::byte> bytes,
                                     std::uint64_t label);

  /// For a receive that has found the mark.
  static std::unique_ptr<Loan> consider(const TeamContext& context, int peer, std::span<std::byte> bytes);

  /// Does what can be done without waiting for the peer.
  Outcome advance();

  Loan(const TeamContext& context, int peer, std::span<std::byte> bytes)
      : context_(context), bytes_(bytes), peer_(peer) {}

 private:
  enum class Awaited : std::uint8_t { buffer, answer, confirmation, nothing };

  [[nodiscard]] std::optional<Device> usable_device() const;
  [[nodiscard]] bool copy() const;
  void send(Tag tag, std::span<const std::byte> bytes, std::uint64_t label = 0);
  void await(Awaited what, Tag tag, std::span<std::byte> into);

  const TeamContext& context_;
  std::span<std::byte> bytes_;
  int peer_;
  ExportedBuffer buffer_;
  bool is_copied_ = false;
  Awaited awaited_ = Awaited::nothing;
  TransportRequest receive_;
  SendQueue sent_;
};

}  // namespace mullion::detail
