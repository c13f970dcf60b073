#include "rma/mail/ring.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "lib/system/cpu.hpp"

namespace mullion::detail {

/// The head of the shared memory. The bytes that its envelopes do not hold follow it.
struct Ring {
  struct alignas(cache_line) Envelope {
    std::atomic<std::uint64_t> ticket;
    std::uint64_t whole_bytes;
    std::uint32_t bytes;
    DType type;
    union {
      std::size_t offset;
      std::array<std::byte, 40> enclosed;
    };
  };
  static_assert(sizeof(Envelope) == cache_line);

  Envelope& envelope(std::uint64_t ticket) { return envelopes[scattered_place(ticket, envelopes.size())]; }
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }

  alignas(flag_spacing) std::atomic<std::uint64_t> consumed;
  alignas(flag_spacing) std::array<Envelope, RingOutlet::most_packets> envelopes;
};

std::unique_ptr<RingOutlet> RingOutlet::make(std::size_t capacity) {
  const std::size_t bytes = round_up(sizeof(Ring) + capacity, page_size());
  File file = File::in_memory(bytes);
  Mapping mapping{file, bytes};
  if (mapping.data() == nullptr || !reserve_zeroed({mapping.data(), bytes})) return nullptr;
  return std::make_unique<RingOutlet>(std::move(file), std::move(mapping), capacity);
}

RingOutlet::RingOutlet(File file, Mapping mapping, std::size_t capacity)
    : file_(std::move(file)),
      mapping_(std::move(mapping)),
      ring_(*reinterpret_cast<Ring*>(mapping_.data())),
      capacity_(capacity) {}

RingAddress RingOutlet::address() const { return {getpid(), file_.descriptor(), capacity_}; }

bool RingOutlet::has_room_up_to(std::uint64_t end) const {
  const std::uint64_t unread = sent_ - known_consumed_;
  return unread == 0 || (unread < most_packets && end - starts_[known_consumed_ % most_packets] <= capacity_);
}

// Packets are short enough that the receiver reads one while the next is written, and none wraps around.
std::optional<std::size_t> RingOutlet::offer(const Packet& packet) {
  constexpr std::size_t longest_packet = std::size_t{16} << 10U;
  const std::size_t offset = written_ & (capacity_ - 1);
  const bool is_enclosed = packet.bytes.size() <= sizeof Ring::Envelope::enclosed;
  const std::size_t bytes = std::min({packet.bytes.size(), longest_packet, capacity_ - offset});
  const std::uint64_t end = written_ + (is_enclosed ? 0 : round_up(bytes, flag_spacing));
  if (!has_room_up_to(end)) {
    known_consumed_ = ring_.consumed.load(std::memory_order_acquire);  // pairs with release()
    if (!has_room_up_to(end)) return std::nullopt;
  }

  starts_[sent_ % most_packets] = std::exchange(written_, end);
  Ring::Envelope& envelope = ring_.envelope(++sent_);
  if (bytes <= sizeof envelope.enclosed) {
    copy_bytes(envelope.enclosed.data(), packet.bytes.data(), bytes);
  } else {
    publisher_.copy(ring_.data() + offset, packet.bytes.data(), bytes);
    envelope.offset = offset;
  }
  envelope.whole_bytes = packet.label.bytes;
  envelope.type = packet.label.type;
  envelope.bytes = static_cast<std::uint32_t>(bytes);
  envelope.ticket.store(sent_, std::memory_order_release);  // pairs with the load in peek()
  return bytes;
}

std::unique_ptr<RingInlet> RingInlet::open(const RingAddress& address) {
  Mapping mapping{File::in_memory_of(address.process, address.descriptor), sizeof(Ring) + address.capacity};
  return mapping.data() != nullptr ? std::make_unique<RingInlet>(std::move(mapping)) : nullptr;
}

RingInlet::RingInlet(Mapping mapping)
    : mapping_(std::move(mapping)), ring_(*reinterpret_cast<Ring*>(mapping_.data())) {}

std::optional<Packet> RingInlet::peek() {
  const Ring::Envelope& envelope = ring_.envelope(received_ + 1);
  if (envelope.ticket.load(std::memory_order_acquire) != received_ + 1) return std::nullopt;  // pairs with offer()
  const bool is_enclosed = envelope.bytes <= sizeof envelope.enclosed;
  return Packet{{envelope.whole_bytes, envelope.type},
                {is_enclosed ? envelope.enclosed.data() : ring_.data() + envelope.offset, envelope.bytes}};
}

void RingInlet::release() {
  ring_.consumed.store(++received_, std::memory_order_release);  // pairs with the load in offer()
}

}  // namespace mullion::detail
