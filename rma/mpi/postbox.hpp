#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "rma/mpi/handles.hpp"

namespace mullion::detail {

/// The streams of messages that one team keeps apart. Letters and bodies take one tag for each lane. Those from
/// `greeting` on are the GPUs', and only for a team that has its communicator to itself.
enum class Topic : std::uint8_t {
  setup,
  notice,
  mail,
  census,
  note,
  copy,
  letter,
  body = letter + 2,
  mail_body = body + 2,
  audit,
  greeting = 13,
  order,
  cargo,
  answer,
  relayed  ///< one tag for each FIFO of a pair
};
inline constexpr int tags_per_team = static_cast<int>(Topic::greeting);

/// Where a rank receives: its rank in the carrying communicator, and the first of its tags.
struct Address {
  int rank = 0;
  int first_tag = 0;
};

/// A record as the bytes of a message.
template <class Record>
std::span<const std::byte> bytes_in(const Record& record) {
  return std::as_bytes(std::span{&record, 1});
}
template <class Record>
std::span<std::byte> writable_bytes_in(Record& record) {
  return std::as_writable_bytes(std::span{&record, 1});
}

enum class Handshake : std::uint8_t { none, on_receipt };

/// A team's point-to-point messages.
class Postbox {
 public:
  /// For a team that has `communicator` to itself.
  explicit Postbox(MPI_Comm communicator);

  /// For a team that borrows some tags of another team's communicator.
  Postbox(const Postbox& carrier, int rank, std::vector<Address> addresses);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  MpiRequest send(int peer, Topic topic, std::span<const std::byte> bytes, Handshake handshake = Handshake::none) const;
  MpiRequest receive(int peer, Topic topic, std::span<std::byte> bytes) const;

  /// Receives one message of at most `bytes` from any peer, if there is one.
  [[nodiscard]] bool try_receive(Topic topic, std::span<std::byte> bytes) const;

  /// Receives and drops whatever has arrived on the communicator.
  void discard_arrivals() const;

  /// Once no receive is open, the sum of this over the communicator's ranks is how many messages are under way.
  [[nodiscard]] std::int64_t balance() const { return *balance_; }

 private:
  [[nodiscard]] Address address_of(int peer) const;

  MPI_Comm carrier_;
  int rank_;
  int size_;
  std::vector<Address> addresses_;  // empty if ranks are the carrier's, and tags start at 0
  std::shared_ptr<MessageBalance> balance_;
};

/// Sends copies of small messages, so that the sender need not stay to see them off.
class Outbox {
 public:
  Outbox() = default;
  Outbox(Outbox&&) = default;
  Outbox& operator=(Outbox&&) = default;

  /// Copies that MPI may still read are kept for good.
  ~Outbox();

  /// Sends `head` and `body` as one message.
  void send(const Postbox& postbox, int peer, Topic topic, std::span<const std::byte> head, Handshake handshake,
            std::span<const std::byte> body = {});

  /// Sends a copy that the caller has made.
  void send(const Postbox& postbox, int peer, Topic topic, std::shared_ptr<std::byte> copy, std::size_t bytes);

  /// How many have yet to go. Drives MPI's progress.
  std::size_t size();
  bool empty() { return size() == 0; }

  /// The receiver of the oldest of those.
  [[nodiscard]] int oldest_peer() const { return pending_.front().peer; }

 private:
  struct Copy {
    int peer;
    std::vector<std::byte> bytes;
    MpiRequest request;
    std::shared_ptr<std::byte> given{};
  };
  std::list<Copy> pending_;
};

}  // namespace mullion::detail
