#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "rma/mail/pipe.hpp"
#include "rma/mail/ring.hpp"
#include "rma/mpi/postbox.hpp"

// The pipes to other ranks start as MPI's messages, of which the first may name a ring that takes over.
namespace mullion::detail {

class PeerOutlet final : public Outlet {
 public:
  /// `ring` may be null.
  PeerOutlet(const Postbox& postbox, int peer, std::unique_ptr<RingOutlet> ring);

  std::optional<std::size_t> offer(const Packet& packet) override;
  [[nodiscard]] bool goes_by_mpi() const override { return !ring_; }
  bool is_clear() override { return outbox_.empty(); }

 private:
  const Postbox& postbox_;
  int peer_;
  std::unique_ptr<RingOutlet> ring_;
  Outbox outbox_;
};

class PeerInlet final : public Inlet {
 public:
  PeerInlet(const Postbox& postbox, int peer);
  PeerInlet(const PeerInlet&) = delete;
  PeerInlet& operator=(const PeerInlet&) = delete;
  ~PeerInlet() override;

  std::optional<Packet> peek() override;
  bool fetch(std::span<std::byte> into) override;
  void release() override;

 private:
  struct Message;

  const Postbox& postbox_;
  int peer_;
  std::unique_ptr<RingInlet> ring_;
  std::unique_ptr<Message> message_;
  MpiRequest request_;
  bool is_receiving_ = false;
  bool is_fetching_ = false;
};

/// Both ends of the pipe from a rank to itself. It is never full, so a send can come before its receive.
class Loop final : public Outlet, public Inlet {
 public:
  std::optional<std::size_t> offer(const Packet& packet) override;
  std::optional<Packet> peek() override;
  void release() override { copies_.pop_front(); }

 private:
  std::deque<std::pair<Label, std::vector<std::byte>>> copies_;
};

}  // namespace mullion::detail
