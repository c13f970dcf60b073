#include "rma/messages/queues.hpp"

#include <algorithm>
#include <utility>

#include "lib/kernels/kernels.hpp"
#include "lib/limits.hpp"
#include "lib/text.hpp"
#include "rma/mpi/awareness.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

static_assert(dtype_count <= Loan::mark);

// A message goes in pieces, which bounds the copies that MPI or a GPU needs. An empty one has one piece.
constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
constexpr std::size_t most_pieces_under_way = 4;

std::size_t pieces_of(const MessageDescriptor& message) {
  return std::max<std::size_t>((message.label.bytes + piece_bytes - 1) / piece_bytes, 1);
}

std::span<std::byte> bytes_of(const MessageDescriptor& message) { return {message.data, message.label.bytes}; }

std::span<std::byte> piece_of(const MessageDescriptor& message, std::size_t index) {
  return {message.data + index * piece_bytes, std::min(piece_bytes, message.label.bytes - index * piece_bytes)};
}

std::string describe(const TypeSignature& label) {
  return label.type == DType::byte ? text(label.bytes, " bytes")
                                   : text(label.bytes / size_of(label.type), " ", label.type);
}

}  // namespace

std::optional<MessageQueues::PendingMessage> MessageQueues::start(const Exchange& exchange, Mode mode) {
  if (context_.monitor.is_broken()) context_.monitor.check();
  is_used_.store(true, std::memory_order_relaxed);
  PendingMessage pending;
  {
    const std::lock_guard lock{mutex_};
    if (!busy_.empty()) check_room(exchange);
    try {
      if (exchange.send) pending.places[0] = enqueue(outgoing_, *exchange.send, mode);
      if (exchange.receive) pending.places[1] = enqueue(incoming_, *exchange.receive, mode);
      work();
    } catch (...) {
      give_up();
      context_.monitor.check();
    }
    if (queue_behind(pending) == nullptr) return std::nullopt;
  }
  if (mode != Mode::blocking) schedule();
  return pending;
}

void MessageQueues::check_room(const Exchange& exchange) const {
  const auto check = [&](const std::map<int, Queue>& queues, const std::optional<MessageDescriptor>& message,
                         const char* what) {
    const auto queue = message ? queues.find(message->peer) : queues.end();
    if (queue == queues.end() || queue->second.entries.size() < most_calls_in_flight) return;
    fail(ErrorCode::out_of_memory, "rank ", context_.rank(), " has ", most_calls_in_flight, " unfinished ", what,
         " rank ", queue->first, ", which is as many as it can have; wait for some");
  };
  check(outgoing_, exchange.send, "sends to");
  check(incoming_, exchange.receive, "receives from");
}

bool MessageQueues::test(const PendingMessage& pending) {
  const std::lock_guard lock{mutex_};
  if (const Queue* const queue = queue_behind(pending)) {
    const std::chrono::nanoseconds waited = time_in_wait_for_any();
    waited.count() > 0 ? look(queue, waited) : look(nullptr);
  }
  return queue_behind(pending) == nullptr || is_lost_;
}

// The queue in which the exchange is still waiting, or null.
const MessageQueues::Queue* MessageQueues::queue_behind(const PendingMessage& pending) {
  for (const auto [queue, number] : pending.places) {
    if (queue != nullptr && queue->completed < number) return queue;
  }
  return nullptr;
}

const MessageQueues::Queue* MessageQueues::with_detached(int peer) const {
  const auto found = std::ranges::find_if(busy_, [&](const Queue* queue) {
    return (peer == any_rank || queue->peer == peer) && queue->completed < queue->last_detached;
  });
  return found != busy_.end() ? *found : nullptr;
}

// `awaited()` is a queue that must yet move, or null. The mutex is held for one look at a time, so that other threads
// can send meanwhile.
template <class Awaited>
void MessageQueues::wait_while(Awaited awaited) {
  bool has_begun = false;
  bool has_failed = false;
  wait_out([&] {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(has_begun, true)) idle_looks_ = 0;
    if (const Queue* queue = awaited()) look(queue);
    has_failed = awaited() != nullptr;
    return !has_failed || is_lost_;
  });
  if (has_failed) context_.monitor.check();
}

void MessageQueues::wait(const PendingMessage& pending) {
  wait_while([&] { return queue_behind(pending); });
}

void MessageQueues::wait_for_detached(int peer) {
  if (is_used_.load(std::memory_order_relaxed)) wait_while([&] { return with_detached(peer); });
}

template <class Awaited>
void MessageQueues::let_go_of(Awaited awaited, Departure how) noexcept {
  if (!is_used_.load(std::memory_order_relaxed)) return;
  try {
    if (how == Departure::orderly) return wait_while(awaited);
    const std::lock_guard lock{mutex_};
    // Its buffer may have been unwound already, so it gets no last try.
    if (is_lost_ || awaited() == nullptr) return;
    fail(ErrorCode::aborted, "an exception on rank ", context_.rank(), " abandoned a message ",
         awaited()->sends ? "to" : "from", " rank ", awaited()->peer);
  } catch (...) {  // Later calls will find the team broken.
    const std::lock_guard lock{mutex_};
    give_up();
  }
}

void MessageQueues::let_go(const PendingMessage& pending, Departure how) noexcept {
  let_go_of([&] { return queue_behind(pending); }, how);
}

void MessageQueues::abandon_detached() noexcept {
  let_go_of([&] { return with_detached(any_rank); }, Departure::by_exception);
}

void MessageQueues::let_go_of_all(Departure how) noexcept {
  let_go_of([&]() -> const Queue* { return busy_.empty() ? nullptr : busy_.front(); }, how);
}

bool MessageQueues::advance() noexcept {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) return true;
  look(nullptr);
  return !busy_.empty() && !is_lost_;
}

MessageQueues::PendingMessage::Place MessageQueues::enqueue(std::map<int, Queue>& queues,
                                                            const MessageDescriptor& message, Mode mode) {
  Queue& queue = queues.try_emplace(message.peer, message.peer, &queues == &outgoing_).first->second;
  if (busy_.size() == busy_.capacity()) busy_.reserve(2 * busy_.size() + 1);  // so that no entry is left unknown
  queue.entries.push_back({message, Borrowing{{message.region}}});
  if (queue.entries.size() == 1) busy_.push_back(&queue);
  ++queue.started;
  if (mode == Mode::detached) queue.last_detached = queue.started;
  return {&queue, queue.started};
}

// Returns whether anything moved.
bool MessageQueues::work() {
  bool has_ever_moved = false;
  do {
    has_moved_ = false;
    for (Queue* const queue : busy_) {
      std::deque<Entry>& entries = queue->entries;
      if (!(queue->sends ? push(*queue, entries.front()) : pull(*queue, entries.front()))) continue;
      entries.pop_front();
      ++queue->completed;
      has_moved_ = true;
    }
    std::erase_if(busy_, [](const Queue* queue) { return queue->entries.empty(); });
    has_ever_moved |= has_moved_;
  } while (has_moved_);
  return has_ever_moved;
}

// Whether MPI moves a piece of device memory itself.
bool MessageQueues::goes_straight(const Entry& entry, std::size_t bytes) const {
  return entry.kind == MemoryKind::device && bytes > MpiLink::most_enclosed &&
         context_.endpoint.is_far(entry.message.peer) && mpi_takes_device_memory(context_.settings);
}

// These three return whether the delivery is complete. The last two begin or end one piece.
bool MessageQueues::settle_loan(Entry& entry) {
  const Loan::Outcome outcome = entry.loan->advance();
  if (outcome == Loan::Outcome::declined) entry.loan.reset();
  has_moved_ |= outcome != Loan::Outcome::open;
  return outcome == Loan::Outcome::copied;
}

bool MessageQueues::push(Queue& queue, Entry& entry) {
  if (std::exchange(entry.may_lend, false))
    entry.loan = Loan::offer(context_, queue.peer, bytes_of(entry.message), entry.message.label.word());
  if (entry.loan) return settle_loan(entry);
  const std::size_t pieces = pieces_of(entry.message);
  const std::size_t most_under_way = entry.kind == MemoryKind::host ? most_pieces_under_way : 1;
  if (entry.pieces_begun < pieces && queue.sent.size() < most_under_way) {
    const std::span<std::byte> piece = piece_of(entry.message, entry.pieces_begun++);
    Outgoing message{piece, SendMode::revocable, entry.message.label.word()};
    entry.staging.write_back();
    if (goes_straight(entry, piece.size())) {
      message.owner = entry.staging.duplicate(piece.data(), piece.size());
      message.mode = SendMode::direct;
    }
    message.bytes = {
        message.owner ? message.owner.get() : entry.staging.readable(entry.kind, piece.data(), piece.size()),
        piece.size()};
    queue.sent.send(context_.endpoint, queue.peer, Tag::message, message);
    has_moved_ = true;
  }
  return entry.pieces_begun == pieces && queue.sent.empty();
}

bool MessageQueues::pull(Queue& queue, Entry& entry) {
  if (entry.loan) return settle_loan(entry);
  const TypeSignature& label = entry.message.label;
  if (!queue.awaited) {
    const std::span<std::byte> piece = piece_of(entry.message, entry.pieces_begun++);
    std::byte* const place = goes_straight(entry, piece.size())
                                 ? piece.data()
                                 : entry.staging.writable(entry.kind, piece.data(), piece.size());
    queue.awaited = context_.endpoint.receive(queue.peer, Tag::message, {place, piece.size()}, label.word());
  }
  if (!queue.awaited->test()) return false;
  if (const TypeSignature sent = TypeSignature::from_word(queue.awaited->label()); sent != label) {
    fail(ErrorCode::mismatch, "message #", queue.completed + 1, " from rank ", queue.peer, " to rank ", context_.rank(),
         ": the send has ", describe(sent), ", the receive ", describe(label));
  }
  const bool is_lent = (queue.awaited->label() & Loan::mark) != 0;
  queue.awaited.reset();
  has_moved_ = true;
  if (is_lent) {
    entry.staging.abandon();  // the first piece
    entry.staging.admit(entry.message.data);
    entry.pieces_begun = 0;
    entry.loan = Loan::consider(context_, queue.peer, bytes_of(entry.message));
    return false;
  }
  const bool is_complete = entry.pieces_begun == pieces_of(entry.message);
  is_complete ? entry.staging.finish() : entry.staging.write_back();
  return is_complete;
}

// Works, and now and then asks the monitor why nothing moves. Without `awaited` it asks about each queue in turn, and
// cannot time out.
void MessageQueues::look(const Queue* awaited, std::chrono::nanoseconds most_waited) noexcept {
  constexpr std::uint64_t looks_per_progress = 32;
  constexpr std::uint64_t looks_per_inspection = 256;
  try {
    if (is_lost_ || busy_.empty()) return;
    if (context_.monitor.is_broken()) return drop_all();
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
    context_.monitor.inspect_wait_for_message(awaited->sends ? "send to" : "receive from", awaited->peer,
                                              std::min<std::chrono::nanoseconds>(now - idle_since_, most_waited),
                                              timeout);
  } catch (...) {
    give_up();
  }
}

// Turns the exception being handled into the team's cause.
void MessageQueues::give_up() noexcept {
  context_.monitor.break_off_later_calls();
  drop_all();
}

// What was waiting stays incomplete for good.
void MessageQueues::drop_all() noexcept {
  is_lost_ = true;
  for (Queue* const queue : busy_) {
    queue->sent.clear();
    queue->awaited.reset();
    for (Entry& entry : queue->entries) entry.staging.abandon();
    queue->entries.clear();
  }
}

}  // namespace mullion::detail
