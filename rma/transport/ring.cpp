#include "rma/transport/ring.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "lib/system/cpu.hpp"
#include "lib/type_map.hpp"

namespace mullion::detail {

/// The head of a ring. The bytes that its cells do not hold follow it.
struct Ring {
  // A message of up to 32 bytes touches only the first line. The second lets a small collective's header and data fit.
  struct alignas(2 * cache_line) Cell {
    std::atomic<std::uint32_t> ticket;  // the low bits of the packet's number
    std::uint32_t length;
    PacketHeader header;
    union {
      std::size_t offset;
      std::array<std::byte, 96> enclosed;
    };
  };
  static_assert(sizeof(Cell) == 2 * cache_line);

  Cell& cell(std::uint64_t ticket) { return cells[scattered_place(ticket, cells.size())]; }
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }

  alignas(flag_spacing) std::atomic<std::uint64_t> consumed;
  std::atomic<std::uint64_t> backlog;
  alignas(flag_spacing) std::array<Cell, RingWriter::most_packets> cells;
};

namespace {

// Most ranks exchange large messages with a few neighbours. One that hears from all of a large node must not pay as
// much for each.
constexpr std::size_t small_capacity = std::size_t{32} << 10U;
constexpr std::size_t large_capacity = std::size_t{1} << 20U;
constexpr std::size_t most_large_rings = 6;
constexpr std::size_t longest_packet = std::size_t{16} << 10U;

// The start of an inbox. For each rank a word follows, which says whether it uses its small ring.
struct InboxHead {
  static InboxHead& in(const Mapping& mapping) { return *reinterpret_cast<InboxHead*>(mapping.data()); }
  std::atomic<std::uint32_t>& is_used_by(std::size_t sender) {
    return reinterpret_cast<std::atomic<std::uint32_t>*>(this + 1)[sender];
  }

  Doorbell doorbell;
  alignas(cache_line) std::atomic<std::uint32_t> large_rings_taken;
  std::atomic<std::uint32_t> senders;
};

struct InboxLayout {
  static std::size_t ring_bytes(std::size_t capacity) { return round_up(sizeof(Ring) + capacity, page_size()); }

  [[nodiscard]] std::size_t large_rings() const { return std::min(ranks - 1, most_large_rings); }
  [[nodiscard]] std::size_t head_bytes() const {
    return round_up(sizeof(InboxHead) + ranks * sizeof(std::uint32_t), page_size());
  }
  [[nodiscard]] std::size_t small(std::size_t index) const { return head_bytes() + index * ring_bytes(small_capacity); }
  [[nodiscard]] std::size_t large(std::size_t index) const { return small(ranks) + index * ring_bytes(large_capacity); }
  [[nodiscard]] std::size_t bytes() const { return large(large_rings()); }

  std::size_t ranks;
};

// An inbox stays open, and a program may have thousands of teams. Half of the descriptors are left to it.
bool can_spare(const File& file) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && static_cast<rlim_t>(file.descriptor()) < limit.rlim_cur / 2;
}

}  // namespace

Inbox::Inbox(std::size_t ranks) : ranks_(ranks), file_(File::in_memory(InboxLayout{ranks}.bytes())) {
  if (can_spare(file_)) mapping_ = Mapping{file_, InboxLayout{ranks}.bytes()};
  if (mapping_.data() == nullptr) file_ = {};
}

std::size_t Inbox::senders() const { return mapping_.data() != nullptr ? InboxHead::in(mapping_).senders.load() : 0; }

bool Inbox::is_used_by(std::size_t sender) const {
  return mapping_.data() != nullptr && InboxHead::in(mapping_).is_used_by(sender).load() != 0;
}

Doorbell& Inbox::doorbell() const { return InboxHead::in(mapping_).doorbell; }

Doorbell& RingWriter::doorbell() const { return InboxHead::in(head_).doorbell; }

std::unique_ptr<RingWriter> RingWriter::open(const File::Address& inbox, std::size_t ranks, std::size_t sender) {
  const InboxLayout layout{ranks};
  const File file = File::at(inbox);
  auto writer = std::make_unique<RingWriter>();
  writer->head_ = Mapping{file, layout.head_bytes()};
  writer->small_ = Mapping{file, InboxLayout::ring_bytes(small_capacity), layout.small(sender)};
  if (writer->head_.data() == nullptr || writer->small_.data() == nullptr) return nullptr;
  writer->inbox_ = inbox;
  writer->ranks_ = ranks;
  writer->ring_ = reinterpret_cast<Ring*>(writer->small_.data());
  writer->capacity_ = small_capacity;
  writer->sender_ = sender;
  return writer;
}

// The receiver looks at a ring, and so gives it pages, only once it is used.
[[gnu::noinline]] void RingWriter::prepare_for(std::size_t bytes) {
  constexpr std::size_t shortest_for_large_ring = 1025;
  if (unprepared_from_ == 0) {
    InboxHead::in(head_).is_used_by(sender_).store(1);
    ++InboxHead::in(head_).senders;
    unprepared_from_ = shortest_for_large_ring;
  }
  if (bytes >= unprepared_from_ && make_room_up_to(written_)) move_to_large_ring();
}

// The small ring must have room for one more cell. The receiver's backlog starts anew with its next change.
void RingWriter::move_to_large_ring() {
  const InboxLayout layout{ranks_};
  const File file = File::at(inbox_);
  unprepared_from_ = no_room;
  const std::size_t index = InboxHead::in(head_).large_rings_taken++;
  if (index < layout.large_rings())
    large_ = Mapping{file, InboxLayout::ring_bytes(large_capacity), layout.large(index)};
  if (large_.data() == nullptr) return;
  write({.label = index, .kind = PacketHeader::Kind::new_ring}, {});
  ring_ = reinterpret_cast<Ring*>(large_.data());
  capacity_ = large_capacity;
  sent_ = known_consumed_ = written_ = 0;
}

bool RingWriter::has_room_up_to(std::uint64_t end) const {
  const std::uint64_t unread = sent_ - known_consumed_;
  return unread == 0 || (unread < most_packets && end - starts_[known_consumed_ % most_packets] <= capacity_);
}

// The receiver's line is read only when the ring seems full.
bool RingWriter::make_room_up_to(std::uint64_t end) {
  if (has_room_up_to(end)) return true;
  known_consumed_ = ring_->consumed.load(std::memory_order_acquire);  // pairs with release()
  known_backlog_ = ring_->backlog.load(std::memory_order_relaxed);
  return has_room_up_to(end);
}

bool RingWriter::is_backlogged() {
  if (known_backlog_ > large_capacity) known_backlog_ = ring_->backlog.load(std::memory_order_relaxed);
  return known_backlog_ > large_capacity;
}

// Packets are short enough that the receiver reads one while the next is written, and none wraps around.
std::size_t RingWriter::write(const PacketHeader& header, const PackedRange& source) {
  if (source.bytes >= unprepared_from_) [[unlikely]] {
    prepare_for(source.bytes);
  }
  const std::size_t offset = written_ & (capacity_ - 1);
  const std::size_t length = std::min({source.bytes, longest_packet, capacity_ - offset});
  const bool is_enclosed = length <= sizeof Ring::Cell::enclosed;
  const std::uint64_t end = written_ + (is_enclosed ? 0 : round_up(length, flag_spacing));
  if (!make_room_up_to(end)) return no_room;

  starts_[sent_ % most_packets] = std::exchange(written_, end);
  Ring::Cell& cell = ring_->cell(++sent_);
  std::byte* const place = is_enclosed ? cell.enclosed.data() : ring_->data() + offset;
  source.map != nullptr ? source.map->pack(source.data, source.position, {place, length})
                        : copier_.copy(place, source.data + source.position, length);
  if (!is_enclosed) cell.offset = offset;
  cell.header = header;
  cell.length = static_cast<std::uint32_t>(length);
  cell.ticket.store(static_cast<std::uint32_t>(sent_), std::memory_order_release);  // pairs with the load in peek()
  prefetch_to_write(&ring_->cell(sent_ + 2));  // for a burst. The receiver is about to poll the one before.
  return length;
}

RingReader::RingReader(const Inbox& inbox, std::size_t sender)
    : inbox_(inbox), ring_(reinterpret_cast<Ring*>(inbox.mapping_.data() + InboxLayout{inbox.ranks_}.small(sender))) {}

std::optional<Packet> RingReader::peek() {
  const Ring::Cell& cell = ring_->cell(received_ + 1);
  // pairs with the store in write()
  if (cell.ticket.load(std::memory_order_acquire) != static_cast<std::uint32_t>(received_ + 1)) {
    if (expects_two_lines_) __builtin_prefetch(&cell.enclosed.back());  // which then arrives with the first
    return std::nullopt;
  }
  if (cell.header.kind == PacketHeader::Kind::new_ring) [[unlikely]] {
    ring_ = reinterpret_cast<Ring*>(inbox_.mapping_.data() + InboxLayout{inbox_.ranks_}.large(cell.header.label));
    received_ = 0;
    return peek();
  }
  const bool is_enclosed = cell.length <= sizeof cell.enclosed;
  expects_two_lines_ = is_enclosed && cell.length > cache_line - offsetof(Ring::Cell, enclosed);
  __builtin_prefetch(&ring_->cell(received_ + 2));
  return Packet{cell.header, {is_enclosed ? cell.enclosed.data() : ring_->data() + cell.offset, cell.length}};
}

void RingReader::release() {
  ring_->consumed.store(++received_, std::memory_order_release);  // pairs with the load in make_room_up_to()
}

void RingReader::add_backlog(std::int64_t bytes) {
  backlog_ += bytes;
  ring_->backlog.store(static_cast<std::uint64_t>(backlog_), std::memory_order_relaxed);
}

}  // namespace mullion::detail
