#include "rma/channel/channels.hpp"

#include <bit>

#include "lib/text.hpp"
#include "rma/channel/message_channel.hpp"
#include "rma/channel/probe.hpp"
#include "rma/channel/rma_channel.hpp"
#include "rma/mpi/awareness.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/registry.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t kibibyte = 1024;

// On a node: a pool that does not fit the second-level cache, of slots small enough to overlap writing with reading.
constexpr PoolGeometry node_pool{27, 64 * kibibyte};
// Between nodes: slots large enough to hide a round trip.
constexpr PoolGeometry network_pool{6, 256 * kibibyte};
// Where memory is scarce, or teams may be many.
constexpr PoolGeometry small_pool{6, 32 * kibibyte};

// Channels that have to be in /dev/shm take at most this share of what is free there.
constexpr std::size_t channel_headroom = 4;

std::size_t credits_for(std::size_t node_size) {
  constexpr std::size_t envelope_budget = 64 * kibibyte;
  return std::clamp<std::size_t>(std::bit_floor(envelope_budget / (node_size * lane_count * cache_line)),
                                 fewest_credits, 64);
}

Rotation rotation_for(Sharing readers) {
  return readers == Sharing::node && !has_slow_last_cache() ? Rotation::round_robin : Rotation::lowest_first;
}

}  // namespace

// Offsets in one rank's part of the segment. Those that the rma channel uses are the same on all nodes.
struct Channels::Offsets {
  Offsets(const TeamContext& context, PoolGeometry geometry, bool is_remote)
      : pool(geometry),
        node_size(context.shape.node_ranks(context.rank()).size()),
        credits(credits_for(node_size)),
        rma_flags(round_up(pool.bytes(), flag_spacing)),
        status(rma_flags + (is_remote ? round_up(RmaChannel::flag_bytes(context.size()), flag_spacing) : 0)),
        board(status + sizeof(Status)),
        shared_flags(board + (context.transport() == Transport::rma ? 0 : Board::Rings::of(context.shape).bytes())),
        bytes(shared_flags + SharedChannel::flag_bytes(node_size, credits)) {}

  PoolGeometry pool;
  std::size_t node_size;
  std::size_t credits;
  std::size_t rma_flags;
  std::size_t status;
  std::size_t board;
  std::size_t shared_flags;
  std::size_t bytes;
};

void Channels::open() {
  const bool wants_messages = context_.transport() == Transport::message ||
                              (context_.transport() == Transport::rma && !context_.may_make_windows);
  if (context_.size() == 1 || wants_messages) return agree_on_messages();

  if (context_.transport() == Transport::rma) {
    const Offsets offsets{context_, network_pool, true};
    if (!allocate(offsets, Sharing::none))
      fail(ErrorCode::out_of_memory, "MULLION_TRANSPORT=rma: some rank has no memory for the team's channels");
    return open_remote(offsets);
  }

  const bool is_remote = context_.shape.nodes() > 1;
  for (const PoolGeometry geometry : {is_remote ? network_pool : node_pool, small_pool}) {
    const Offsets offsets{context_, geometry, is_remote};
    if (!allocate(offsets, Sharing::node)) continue;
    if (offsets.node_size > 1) open_shared(offsets);
    if (is_remote) open_remote(offsets);
    return;
  }
  agree_on_messages();
}

File Channels::make_node_file() const {
  return Segment::make_file(context_, Offsets{context_, node_pool, false}.bytes);
}

bool Channels::open_in(const File& node_file) {
  const Offsets offsets{context_, node_pool, false};
  std::optional<Segment> segment = Segment::in_file(context_, node_file, offsets.bytes);
  if (!segment) return false;
  use(std::move(*segment), offsets);
  open_shared(offsets);
  return true;
}

void Channels::open_for_messages() {
  if (!open_messages(small_pool)) throw lack_of_memory(context_.rank());
}

void Channels::agree_on_messages() {
  if (on_all_ranks(context_, open_messages(network_pool))) return;
  all_or_none(context_, [&] { open_for_messages(); });
}

bool Channels::open_messages(PoolGeometry geometry) {
  private_slots_ = {};
  private_slots_ = Mapping{geometry.bytes()};
  if (private_slots_.data() == nullptr) return false;
  pool_ = SlotPool{private_slots_.data(), geometry, Rotation::lowest_first};
  far_ = std::make_unique<MessageChannel>(context_.endpoint, context_.monitor);
  return true;
}

bool Channels::allocate(const Offsets& offsets, Sharing sharing) {
  std::optional<Segment> segment =
      sharing == Sharing::node ? Segment::on_demand(context_, offsets.bytes) : std::nullopt;
  const bool needs_pages = !segment || (context_.shape.nodes() > 1 && context_.may_make_windows);  // as a window does
  if (!segment) segment = Segment::allocate(context_, offsets.bytes, sharing, channel_headroom);
  if (!segment) return false;
  if (needs_pages && !on_all_ranks(context_, reserve_zeroed(segment->local()))) {
    segment->free();
    return false;
  }
  use(std::move(*segment), offsets);
  return true;
}

void Channels::use(Segment segment, const Offsets& offsets) {
  segment_ = std::move(segment);
  const Sharing granted = segment_.mapped(0) != nullptr ? Sharing::node : Sharing::none;
  pool_ = SlotPool{segment_.local().data(), offsets.pool, rotation_for(granted)};
}

void Channels::open_shared(const Offsets& offsets) {
  const Shape& shape = context_.shape;
  std::vector<SharedChannel::Member> members;
  std::vector<Board::Member> boards(at(shape.size()));
  std::vector<Monitor::Neighbour> neighbours;
  for (const int rank : shape.node_ranks(context_.rank())) {
    std::byte* const base = segment_.mapped(shape.local_rank(rank));
    const auto* const status = reinterpret_cast<const Status*>(base + offsets.status);
    members.push_back({base, base + offsets.shared_flags, status});
    boards[at(rank)] = {base + offsets.board, status};
    if (rank != context_.rank()) neighbours.push_back({rank, status});
  }

  Monitor& monitor = context_.monitor;
  monitor.use_node_memory(*reinterpret_cast<Status*>(segment_.local().data() + offsets.status), std::move(neighbours));
  const NodeMemory& lendable = lent_ ? static_cast<const NodeMemory&>(*lent_) : heap_;
  near_ = std::make_unique<SharedChannel>(context_.rank(), shape, members, offsets.credits, lendable, monitor);
  exposed_.use_node_memory(*near_);
  board_.emplace(context_.rank(), std::move(boards), Board::Rings::of(shape), monitor,
                 shape.socket_number(context_.rank()));
  monitor.wait_policy().polls_mpi = shape.nodes() > 1;
}

// Under `auto` the first team of a process that spans nodes times both channels, and later ones reuse its verdict.
// A tuning file's counts for more.
void Channels::open_remote(const Offsets& offsets) {
  const bool forced = context_.transport() == Transport::rma;
  std::optional<bool> known = forced ? true : registry().prefers_rma();
  if (!forced && context_.tuned != nullptr && context_.tuned->channel)
    known = context_.tuned->channel == Transport::rma;
  far_ = std::make_unique<MessageChannel>(context_.endpoint, context_.monitor);
  if (!on_all_ranks(context_, known != false && context_.may_make_windows)) return;

  if (!segment_.expose(context_)) {
    if (forced) fail(ErrorCode::unsupported, "MULLION_TRANSPORT=rma: MPI cannot make a window; ", window_advice());
    return registry().note_preference(false);
  }
  auto rma = std::make_unique<RmaChannel>(context_.endpoint, segment_.window(), segment_.local().data(),
                                          offsets.rma_flags, context_.monitor);
  if (!on_all_ranks(context_, known.has_value())) {
    const auto by_message = time_channel(context_, *far_, pool_);
    const bool faster = time_channel(context_, *rma, pool_) <= by_message;
    pool_ = SlotPool{segment_.local().data(), offsets.pool, rotation_for(near_ ? Sharing::node : Sharing::none)};
    registry().note_preference(faster);
    if (!faster) return segment_.withdraw();
  }
  far_ = std::move(rma);
  far_kind_ = ChannelKind::rma;
}

void Channels::close() {
  abandon();
  exposed_.close();
  board_.reset();
  near_.reset();
  far_.reset();
  far_kind_ = ChannelKind::message;
}

Protocol Channels::protocol_for(std::span<const Link> links, std::size_t bytes, const std::byte* lendable) const {
  const Channel& first = to(links.front().peer);
  const Protocol protocol = first.protocol_for(bytes, lendable);
  for (const Link link : links.subspan(1)) {
    const Channel& other = to(link.peer);
    if (&other != &first && other.protocol_for(bytes, lendable) != protocol) return Protocol::staged;
  }
  return protocol;
}

bool Channels::takes_device_memory(Link link, std::size_t bytes) const {
  return kind_for(link.peer) == ChannelKind::message && context_.endpoint.is_far(link.peer) &&
         bytes > MessageHeader::most_enclosed && mpi_takes_device_memory(context_.settings);
}

void Channels::send_staged(std::span<const Link> links, SlotPool::Slot& slot, std::size_t bytes, Contents contents,
                           const CallId& call) {
  if (far_) write_header(slot, {call, bytes, contents});
  for (const Link link : links) {
    Channel& channel = to(link.peer);
    slot.add_reader(channel, link,
                    channel.send(link, {{slot.data(), bytes}, contents, Protocol::staged, slot.stand_in.get()}, call));
  }
}

bool Channels::sends_finished() { return !far_ || far_->sends_finished(); }

void Channels::leave_failed_call(const CallId& call) {
  if (board_) board_->withdraw_offer(call);
  if (far_) far_->leave_failed_call();
  pool_.take_back_unsent();
}

}  // namespace mullion::detail
