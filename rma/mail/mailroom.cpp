#include "rma/mail/mailroom.hpp"

#include <algorithm>
#include <utility>

#include "lib/limits.hpp"
#include "lib/text.hpp"
#include "rma/mail/pipes.hpp"
#include "rma/mpi/awareness.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

// Most ranks send to a few neighbours. One that sends to all of a large node must not pay as much for each.
constexpr std::size_t large_rings = 6;
constexpr std::size_t large_ring_bytes = std::size_t{1} << 20U;
constexpr std::size_t small_ring_bytes = std::size_t{32} << 10U;

std::string describe(const Label& label) {
  return label.type == DType::byte ? text(label.bytes, " bytes")
                                   : text(label.bytes / size_of(label.type), " ", label.type);
}

}  // namespace

Mailroom::Mailroom(Roster& roster, const OneSidedHeap& heap) : roster_(roster), heap_(heap) {}

Mailroom::~Mailroom() { registry().withdraw(*this); }

std::optional<Mailroom::Slip> Mailroom::start(const Errand& errand, Mode mode) {
  if (roster_.monitor.is_broken()) roster_.monitor.check();
  is_used_.store(true, std::memory_order_relaxed);
  Slip slip;
  {
    const std::lock_guard lock{mutex_};
    if (!busy_.empty()) check_room(errand);
    try {
      if (errand.send) slip.places[0] = enqueue(queue_to(errand.send->peer), *errand.send, mode);
      if (errand.receive) slip.places[1] = enqueue(queue_from(errand.receive->peer), *errand.receive, mode);
      work();
    } catch (...) {
      give_up();
      roster_.monitor.check();
    }
    if (queue_behind(slip) == nullptr) return std::nullopt;
  }
  if (mode != Mode::blocking) registry().add_pending(*this);
  return slip;
}

void Mailroom::check_room(const Errand& errand) const {
  const auto check = [&](const std::map<int, Queue>& queues, const std::optional<Delivery>& delivery,
                         const char* what) {
    const auto queue = delivery ? queues.find(delivery->peer) : queues.end();
    if (queue == queues.end() || queue->second.entries.size() < most_calls_in_flight) return;
    fail(ErrorCode::out_of_memory, "rank ", roster_.rank(), " has ", most_calls_in_flight, " unfinished ", what,
         " rank ", queue->first, ", which is as many as it can have; wait for some");
  };
  check(outgoing_, errand.send, "sends to");
  check(incoming_, errand.receive, "receives from");
}

bool Mailroom::test(const Slip& slip) {
  const std::lock_guard lock{mutex_};
  if (const Queue* const queue = queue_behind(slip)) {
    const std::chrono::nanoseconds waited = time_in_wait_for_any();
    waited.count() > 0 ? look(queue, waited) : look(nullptr);
  }
  return queue_behind(slip) == nullptr || is_lost_;
}

// The queue in which the errand is still waiting, or null.
const Mailroom::Queue* Mailroom::queue_behind(const Slip& slip) {
  for (const auto [queue, number] : slip.places) {
    if (queue != nullptr && queue->completed < number) return queue;
  }
  return nullptr;
}

const Mailroom::Queue* Mailroom::with_detached(int peer) const {
  const auto found = std::ranges::find_if(busy_, [&](const Queue* queue) {
    return (peer == any_rank || queue->peer == peer) && queue->completed < queue->last_detached;
  });
  return found != busy_.end() ? *found : nullptr;
}

// `awaited()` is a queue that must yet move, or null. The mutex is held for one look at a time, so that other threads
// can send meanwhile.
template <class Awaited>
void Mailroom::wait_while(Awaited awaited) {
  bool has_begun = false;
  bool has_failed = false;
  wait_out([&] {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(has_begun, true)) idle_looks_ = 0;
    if (const Queue* queue = awaited()) look(queue);
    has_failed = awaited() != nullptr;
    return !has_failed || is_lost_;
  });
  if (has_failed) roster_.monitor.check();
}

void Mailroom::wait(const Slip& slip) {
  wait_while([&] { return queue_behind(slip); });
}

void Mailroom::wait_for_detached(int peer) {
  if (is_used_.load(std::memory_order_relaxed)) wait_while([&] { return with_detached(peer); });
}

template <class Awaited>
void Mailroom::let_go_of(Awaited awaited, Departure how) noexcept {
  if (!is_used_.load(std::memory_order_relaxed)) return;
  try {
    if (how == Departure::orderly) return wait_while(awaited);
    const std::lock_guard lock{mutex_};
    // Its buffer may have been unwound already, so it gets no last try.
    if (is_lost_ || awaited() == nullptr) return;
    fail(ErrorCode::aborted, "an exception on rank ", roster_.rank(), " abandoned a message ",
         awaited()->outlet ? "to" : "from", " rank ", awaited()->peer);
  } catch (...) {  // Later calls will find the team broken.
    const std::lock_guard lock{mutex_};
    give_up();
  }
}

void Mailroom::let_go(const Slip& slip, Departure how) noexcept {
  let_go_of([&] { return queue_behind(slip); }, how);
}

void Mailroom::abandon_detached() noexcept {
  let_go_of([&] { return with_detached(any_rank); }, Departure::by_exception);
}

void Mailroom::let_go_of_all(Departure how) noexcept {
  let_go_of([&]() -> const Queue* { return busy_.empty() ? nullptr : busy_.front(); }, how);
}

bool Mailroom::advance() noexcept {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) return true;
  look(nullptr);
  return !busy_.empty() && !is_lost_;
}

bool Mailroom::sends_finished() {
  const std::lock_guard lock{mutex_};
  return std::ranges::all_of(outgoing_, [](auto& entry) { return entry.second.outlet->is_clear(); });
}

// The queues stay, since a request may still ask about one.
void Mailroom::close() {
  const std::lock_guard lock{mutex_};
  for (auto& [peer, queue] : outgoing_) queue.outlet.reset();
  for (auto& [peer, queue] : incoming_) queue.inlet.reset();
}

Mailroom::Queue& Mailroom::queue_to(int peer) {
  if (const auto known = outgoing_.find(peer); known != outgoing_.end()) return known->second;
  if (peer == roster_.rank()) {
    const auto loop = std::make_shared<Loop>();
    incoming_.emplace(peer, Queue{.peer = peer, .inlet = loop});
    return outgoing_.emplace(peer, Queue{.peer = peer, .outlet = loop}).first->second;
  }
  std::unique_ptr<RingOutlet> ring;
  if (roster_.transport() == Transport::automatic && heap_.can_map(peer)) {
    ring = RingOutlet::make(rings_made_++ < large_rings ? large_ring_bytes : small_ring_bytes);
  }
  auto outlet = std::make_shared<PeerOutlet>(roster_.postbox, peer, std::move(ring));
  return outgoing_.emplace(peer, Queue{.peer = peer, .outlet = std::move(outlet)}).first->second;
}

Mailroom::Queue& Mailroom::queue_from(int peer) {
  if (peer == roster_.rank()) queue_to(peer);
  if (const auto known = incoming_.find(peer); known != incoming_.end()) return known->second;
  return incoming_.emplace(peer, Queue{.peer = peer, .inlet = std::make_shared<PeerInlet>(roster_.postbox, peer)})
      .first->second;
}

Mailroom::Slip::Place Mailroom::enqueue(Queue& queue, const Delivery& delivery, Mode mode) {
  if (busy_.size() == busy_.capacity()) busy_.reserve(2 * busy_.size() + 1);  // so that no entry is left unknown
  queue.entries.push_back({delivery, Borrowing{{delivery.region}}});
  if (queue.entries.size() == 1) busy_.push_back(&queue);
  ++queue.started;
  if (mode == Mode::detached) queue.last_detached = queue.started;
  return {&queue, queue.started};
}

// Returns whether anything moved.
bool Mailroom::work() {
  bool has_ever_moved = false;
  do {
    has_moved_ = false;
    for (Queue* const queue : busy_) {
      std::deque<Entry>& entries = queue->entries;
      if (!(queue->outlet ? push(*queue, entries.front()) : pull(*queue, entries.front()))) continue;
      entries.pop_front();
      ++queue->completed;
      has_moved_ = true;
    }
    std::erase_if(busy_, [](const Queue* queue) { return queue->entries.empty(); });
    has_ever_moved |= has_moved_;
  } while (has_moved_);
  return has_ever_moved;
}

// The rest of a send, or of staged memory the rest of a piece.
std::span<const std::byte> Mailroom::unsent(const Outlet& outlet, Entry& entry) const {
  constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
  const auto& [peer, data, label, region] = entry.delivery;
  const std::size_t done = entry.done.value_or(0);
  if (entry.kind == MemoryKind::host || (outlet.goes_by_mpi() && mpi_takes_device_memory(roster_.settings))) {
    return {data + done, label.bytes - done};
  }
  const std::size_t start = done - done % piece_bytes;
  const std::size_t length = std::min(piece_bytes, label.bytes - start);
  if (!entry.staging.has_copy_of(data + start)) entry.staging.write_back();
  return std::span{entry.staging.readable(entry.kind, data + start, length), length}.subspan(done - start);
}

// These two move one packet, and return whether the delivery is complete.
bool Mailroom::push(Queue& queue, Entry& entry) {
  const Label& label = entry.delivery.label;
  if (entry.done != label.bytes) {
    const std::size_t done = entry.done.value_or(0);
    const std::optional<std::size_t> taken = queue.outlet->offer({label, unsent(*queue.outlet, entry)});
    if (!taken) return false;
    entry.done = done + *taken;
    has_moved_ = true;
  }
  return entry.done == label.bytes && queue.outlet->is_clear();
}

bool Mailroom::pull(Queue& queue, Entry& entry) {
  const auto& [peer, data, label, region] = entry.delivery;
  const std::optional<Packet> packet = queue.inlet->peek();
  if (!packet) return false;
  if (packet->label != label) {
    fail(ErrorCode::mismatch, "message #", queue.completed + 1, " from rank ", peer, " to rank ", roster_.rank(),
         ": the send has ", describe(packet->label), ", the receive ", describe(label));
  }
  const std::size_t done = entry.done.value_or(0);
  const bool is_detached = packet->detached_bytes > 0;
  const std::size_t bytes = is_detached ? packet->detached_bytes : packet->bytes.size();
  const bool goes_straight = is_detached && mpi_takes_device_memory(roster_.settings);
  std::byte* const place = goes_straight ? data + done : entry.staging.writable(entry.kind, data + done, bytes);
  if (is_detached && !queue.inlet->fetch({place, bytes})) return false;
  if (!is_detached) copy_bytes(place, packet->bytes.data(), bytes);
  entry.done = done + bytes;
  entry.done == label.bytes ? entry.staging.finish() : entry.staging.write_back();
  queue.inlet->release();
  has_moved_ = true;
  return entry.done == label.bytes;
}

// Works, and now and then asks the monitor why nothing moves. Without `awaited` it asks about each queue in turn, and
// cannot time out.
void Mailroom::look(const Queue* awaited, std::chrono::nanoseconds most_waited) noexcept {
  constexpr std::uint64_t looks_per_progress = 32;
  constexpr std::uint64_t looks_per_inspection = 256;
  try {
    if (is_lost_ || busy_.empty()) return;
    if (roster_.monitor.is_broken()) roster_.monitor.check();
    idle_looks_ = work() ? 0 : idle_looks_ + 1;
    // In wait_any(), looks with and without `awaited` alternate, so a count could always fall to the same kind.
    const bool is_overdue = most_waited > std::chrono::milliseconds{1} &&
                            most_waited < std::chrono::nanoseconds::max() && idle_looks_ > looks_per_progress;
    if (idle_looks_ == 0 || (idle_looks_ % looks_per_progress != 0 && !is_overdue)) return;
    drive_mpi();
    const auto now = std::chrono::steady_clock::now();
    if (idle_looks_ == looks_per_progress) idle_since_ = now;
    if (awaited == nullptr && idle_looks_ % looks_per_inspection != 0) return;
    const auto timeout = awaited != nullptr ? Monitor::Timeout::heeded : Monitor::Timeout::ignored;
    if (awaited == nullptr) awaited = busy_[idle_looks_ / looks_per_inspection % busy_.size()];
    roster_.monitor.inspect_wait_for_mail(awaited->outlet ? "send to" : "receive from", awaited->peer,
                                          std::min<std::chrono::nanoseconds>(now - idle_since_, most_waited), timeout);
  } catch (...) {
    give_up();
  }
}

// Turns the exception being handled into the team's cause. What was waiting stays incomplete for good.
void Mailroom::give_up() noexcept {
  roster_.monitor.break_off_for_exception(roster_.monitor.current().number + 1);
  is_lost_ = true;
  for (Queue* const queue : busy_) {
    queue->inlet.reset();
    for (Entry& entry : queue->entries) entry.staging.abandon();
    queue->entries.clear();
  }
}

}  // namespace mullion::detail
