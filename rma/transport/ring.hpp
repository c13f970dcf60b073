#pragma once

#include <array>
#include <optional>

#include "lib/kernels/adaptive_copy.hpp"
#include "lib/system/doorbell.hpp"
#include "lib/system/pages.hpp"
#include "rma/transport/packet.hpp"

// The transport's link within a node. Each rank has an inbox: a file in memory with a small ring for every rank of its
// machine, and a few large rings for the first senders that need one. Only a sender has anything to map later on, so
// one that cannot map goes by MPI, and the receiver never fails. A ring gets its pages when it is used.
namespace mullion::detail {

struct Ring;

class Inbox {
 public:
  Inbox() = default;

  /// For a machine of so many ranks. It has no address if the file cannot be had.
  explicit Inbox(std::size_t ranks);

  [[nodiscard]] File::Address address() const { return file_.address(); }

  /// How many ranks have taken to their rings, and whether the machine's rank `sender` has.
  [[nodiscard]] std::size_t senders() const;
  [[nodiscard]] bool is_used_by(std::size_t sender) const;

  /// For one that has an address.
  [[nodiscard]] Doorbell& doorbell() const;

 private:
  friend class RingReader;

  std::size_t ranks_ = 0;
  File file_;
  Mapping mapping_;
};

class RingWriter {
 public:
  static constexpr std::size_t most_packets = 64;

  /// The ring of the machine's rank `sender` in a peer's inbox. Null if it cannot be mapped.
  static std::unique_ptr<RingWriter> open(const File::Address& inbox, std::size_t ranks, std::size_t sender);

  static constexpr std::size_t no_room = ~std::size_t{0};

  /// Sends the header with the first bytes of the source, and returns how many, or no_room.
  std::size_t write(const PacketHeader& header, const PackedRange& source);

  /// Whether the receiver holds so much of what this rank has sent, in its heap, that more should wait for a receive.
  bool is_backlogged();

  /// The receiver's.
  [[nodiscard]] Doorbell& doorbell() const;

 private:
  [[nodiscard]] bool has_room_up_to(std::uint64_t end) const;
  bool make_room_up_to(std::uint64_t end);
  void prepare_for(std::size_t bytes);
  void move_to_large_ring();

  File::Address inbox_;
  std::size_t ranks_ = 0;
  std::size_t sender_ = 0;
  Mapping head_;
  Mapping small_;
  Mapping large_;
  std::size_t unprepared_from_ = 0;  // A packet of so many bytes is the first, or the first long one.
  Ring* ring_ = nullptr;
  std::size_t capacity_ = 0;
  std::uint64_t sent_ = 0;  // packets, like the next
  std::uint64_t known_consumed_ = 0;
  std::uint64_t known_backlog_ = 0;
  std::uint64_t written_ = 0;                         // bytes, over all laps
  std::array<std::uint64_t, most_packets> starts_{};  // written_ before each recent packet
  AdaptiveCopy copier_;
};

class RingReader {
 public:
  RingReader(const Inbox& inbox, std::size_t sender);

  /// The oldest packet. It stays where it is until release().
  std::optional<Packet> peek();
  void release();

  /// Tells the sender that this rank holds so many more of its bytes in the heap.
  void add_backlog(std::int64_t bytes);

 private:
  const Inbox& inbox_;
  Ring* ring_;
  std::uint64_t received_ = 0;
  std::int64_t backlog_ = 0;
  bool expects_two_lines_ = false;  // since the last packet had
};

}  // namespace mullion::detail
