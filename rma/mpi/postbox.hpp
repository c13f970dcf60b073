#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "rma/mpi/handles.hpp"

namespace mullion::detail {

/// The streams of messages that one team keeps apart. The last two take one tag for each lane.
enum class Topic : std::uint8_t { setup, notice, letter, body = letter + 2 };
inline constexpr int tags_per_team = 8;

/// Where a rank receives: its rank in the carrying communicator, and the first of its tags.
struct Address {
  int rank = 0;
  int first_tag = 0;
};

enum class Handshake : std::uint8_t { none, on_receipt };

/// A team's point-to-point messages.
class Postbox {
 public:
  /// For a team that has `communicator` to itself.
  explicit Postbox(MPI_Comm communicator);

  /// For a team that borrows some tags of another team's communicator.
  Postbox(MPI_Comm carrier, int rank, std::vector<Address> addresses);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  MpiRequest send(int peer, Topic topic, std::span<const std::byte> bytes, Handshake handshake = Handshake::none) const;
  MpiRequest receive(int peer, Topic topic, std::span<std::byte> bytes) const;

  /// Receives one message of at most `bytes` from any peer, if there is one. Drives MPI's progress.
  [[nodiscard]] bool try_receive(Topic topic, std::span<std::byte> bytes) const;

  /// Drives MPI's progress.
  void progress() const;

  /// Receives and drops whatever has arrived on the communicator.
  void discard_arrivals() const;

 private:
  [[nodiscard]] Address address_of(int peer) const;

  MPI_Comm carrier_;
  int rank_;
  int size_;
  std::vector<Address> addresses_;  // empty if ranks are the carrier's, and tags start at 0
};

/// Sends copies of small messages, so that the sender need not stay to see them off.
class Outbox {
 public:
  void send(const Postbox& postbox, int peer, Topic topic, std::span<const std::byte> bytes, Handshake handshake);

  /// Whether all have gone. Drives MPI's progress.
  bool empty();

 private:
  struct Copy {
    std::vector<std::byte> bytes;
    MpiRequest request;
  };
  std::list<Copy> pending_;
};

}  // namespace mullion::detail
