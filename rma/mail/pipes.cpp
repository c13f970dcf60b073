#include "rma/mail/pipes.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/device/staging.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t longest_body = std::size_t{256} << 10U;
constexpr std::size_t most_under_way = 8;

}  // namespace

struct MailHead {
  std::uint64_t whole_bytes = 0;
  std::uint32_t bytes = 0;
  DType type = DType::byte;
  bool names_ring = false;   // then the body is its address
  bool is_detached = false;  // then the body is a message of its own
  std::uint8_t unused = 0;
};

struct PeerInlet::Message {
  MailHead head;
  std::array<std::byte, longest_body> body;
};

PeerOutlet::PeerOutlet(const Postbox& postbox, int peer, std::unique_ptr<RingOutlet> ring)
    : postbox_(postbox), peer_(peer), ring_(std::move(ring)) {
  if (!ring_) return;
  const MailHead head{.names_ring = true};
  const RingAddress address = ring_->address();
  outbox_.send(postbox_, peer_, Topic::mail, bytes_in(head), Handshake::none, bytes_in(address));
}

std::optional<std::size_t> PeerOutlet::offer(const Packet& packet) {
  if (ring_) return ring_->offer(packet);
  if (outbox_.size() >= most_under_way) return std::nullopt;
  const std::span body = packet.bytes.first(std::min(packet.bytes.size(), longest_body));
  Staging staging;
  const bool is_detached = !body.empty() && staging.admit(body.data()) == MemoryKind::device;
  const MailHead head{packet.label.bytes, static_cast<std::uint32_t>(body.size()), packet.label.type, false,
                      is_detached};
  if (is_detached)
    outbox_.send(postbox_, peer_, Topic::mail_body, staging.duplicate(body.data(), body.size()), body.size());
  outbox_.send(postbox_, peer_, Topic::mail, bytes_in(head), Handshake::none,
               body.first(is_detached ? 0 : body.size()));
  return body.size();
}

PeerInlet::PeerInlet(const Postbox& postbox, int peer)
    : postbox_(postbox), peer_(peer), message_(std::make_unique_for_overwrite<Message>()) {}

PeerInlet::~PeerInlet() { request_.cancel(); }

std::optional<Packet> PeerInlet::peek() {
  if (ring_) return ring_->peek();
  if (!std::exchange(is_receiving_, true))
    request_ = postbox_.receive(peer_, Topic::mail, writable_bytes_in(*message_));
  if (!is_fetching_ && !request_.test()) return std::nullopt;
  const auto& [head, body] = *message_;
  if (head.is_detached) return Packet{{head.whole_bytes, head.type}, {}, head.bytes};
  if (!head.names_ring) return Packet{{head.whole_bytes, head.type}, {body.data(), head.bytes}};

  RingAddress address;
  std::memcpy(&address, body.data(), sizeof address);
  ring_ = RingInlet::open(address);
  if (!ring_) {
    fail(ErrorCode::out_of_memory, "receive: rank ", postbox_.rank(), " cannot map ", address.capacity,
         " bytes of rank ", peer_, "; check its limits on open files and address space");
  }
  message_.reset();
  return ring_->peek();
}

bool PeerInlet::fetch(std::span<std::byte> into) {
  if (!std::exchange(is_fetching_, true)) request_ = postbox_.receive(peer_, Topic::mail_body, into);
  return request_.test();
}

void PeerInlet::release() {
  if (ring_) ring_->release();
  is_receiving_ = is_fetching_ = false;
}

std::optional<std::size_t> Loop::offer(const Packet& packet) {
  copies_.emplace_back(packet.label, std::vector(packet.bytes.begin(), packet.bytes.end()));
  return packet.bytes.size();
}

std::optional<Packet> Loop::peek() {
  if (copies_.empty()) return std::nullopt;
  return Packet{copies_.front().first, copies_.front().second};
}

}  // namespace mullion::detail
