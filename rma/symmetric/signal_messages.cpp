#include "rma/symmetric/signal_messages.hpp"

#include <cstring>

#include "rma/memory/region_state.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{1} << 20U;

// The data follow it.
struct SignalHeader {
  struct Place {
    std::uint64_t region;  // its number in the team, or 0
    std::uint64_t offset;
  };

  Place data;
  Place flag;
  std::uint64_t value;
  std::uint64_t bytes;
  std::uint64_t number;  // from 1, among its origin's for this target
  int origin;
  std::uint32_t adds;
};
static_assert(sizeof(SignalHeader) + SignalMessages::longest_put <= MpiLink::most_enclosed);

SignalHeader header_of(std::span<const std::byte> message) {
  SignalHeader header{};
  std::memcpy(&header, message.data(), sizeof header);
  return header;
}

}  // namespace

void SignalMessages::Put::through_windows(int rank) const {
  if (!bytes.empty()) put(part_of(data, rank, 1), 0, local_of<const std::byte>(bytes), Mode::blocking);
  const auto word = RegionAccess::make<Remote<std::uint64_t>>(part_of(flag, rank, sizeof value));
  signal == Signal::add ? word.apply(0, Op::sum, value) : word.store(0, value);
}

// Every call of MPI's may poll the network. Only additions need one, to be atomic with those that come through a
// window.
void SignalMessages::Put::on_own_part(int rank) const {
  if (!bytes.empty()) move_bytes(local_bytes(data).data(), bytes.data(), bytes.size());
  const Location word = locate(part_of(flag, rank, sizeof value), 0);
  if (signal == Signal::set) return std::atomic_ref{*reinterpret_cast<std::uint64_t*>(word.address)}.store(value);
  std::atomic_thread_fence(std::memory_order_release);  // pairs with the load of whoever waits for the flag
  word.window->accumulate(word.target, 1, {AtomicOp::sum, DType::uint64, bytes_in(value).data(), nullptr});
  word.window->flush(rank);
}

SignalMessages::SignalMessages(const Team& team)
    : team_(TeamAccess::state_of(team)),
      words_(team, 2 * team.size()),
      inbox_(MpiLink::most_enclosed),
      counts_(at(team.size())) {
  log_.reserve(most_kept_bytes);
  schedule();
}

void SignalMessages::send(const Put& put, int rank) {
  const auto place_of = [&](const RegionView& view) {
    return SignalHeader::Place{view.region ? id_of(view) - team_.context.id() : 0, view.begin};
  };
  const std::lock_guard lock{mutex_};
  const std::size_t bytes = sizeof(SignalHeader) + put.bytes.size();
  if (log_.size() + bytes > most_kept_bytes) complete_kept(any_rank);
  const SignalHeader header{place_of(put.data),
                            place_of(put.flag),
                            put.value,
                            put.bytes.size(),
                            ++counts_[at(rank)],
                            team_.context.rank(),
                            put.signal == Signal::add ? 1U : 0U};
  for (const Message part : {bytes_in(header), put.bytes}) log_.insert(log_.end(), part.begin(), part.end());
  sends_.send(team_.context.endpoint, rank, Tag::signal, {kept_[rank].emplace_back(Message{log_}.last(bytes))});
  sends_.size();  // forgets those that have finished
}

void SignalMessages::complete(int rank) {
  const std::lock_guard lock{mutex_};
  complete_kept(rank);
}

void SignalMessages::complete_kept(int rank) {
  auto [entry, end] = rank == any_rank ? std::pair{kept_.begin(), kept_.end()} : kept_.equal_range(rank);
  for (; entry != end; entry = kept_.erase(entry)) complete_one(entry->first, entry->second);
  if (kept_.empty()) log_.clear();
}

// The words are read and written by get and put, since a network card's atomic might write back a stale value.
void SignalMessages::complete_one(int rank, const std::vector<Message>& messages) {
  const Remote<std::uint64_t> words = words_.on(rank);
  const int own = team_.context.rank();
  const std::uint64_t count = counts_[at(rank)];
  std::uint64_t progress = words.get(progress_of(own));
  if (progress != 2 * count) {
    words.put(taken_back_by(own), count);
    wait_until(team_.context.monitor, any_signaller, [&] { return (progress = words.get(progress_of(own))) % 2 == 0; });
  }
  for (const Message message : messages) {
    if (header_of(message).number > progress / 2) put_in(message).through_windows(rank);
  }
}

bool SignalMessages::advance() noexcept {
  try {
    if (team_.context.endpoint.try_receive(Tag::signal, inbox_)) receive(inbox_);
    return true;
  } catch (...) {
    team_.context.monitor.break_off_later_calls();
    return false;
  }
}

void SignalMessages::receive(Message message) const {
  const SignalHeader header = header_of(message);
  const std::span<std::uint64_t> words = words_.local();
  const std::atomic_ref progress{words[progress_of(header.origin)]};
  const std::uint64_t before = progress.exchange(2 * header.number - 1);
  const bool is_ours = std::atomic_ref{words[taken_back_by(header.origin)]}.load() < header.number;
  if (is_ours) put_in(message).on_own_part(team_.context.rank());
  progress.store(is_ours ? 2 * header.number : before);
}

SignalMessages::Put SignalMessages::put_in(Message message) const {
  const SignalHeader header = header_of(message);
  const auto view_of = [&](SignalHeader::Place place) {
    return RegionView{team_.heap.region(place.region), place.offset};
  };
  return {view_of(header.data), view_of(header.flag), message.subspan(sizeof header, header.bytes),
          header.adds != 0 ? Signal::add : Signal::set, header.value};
}

void SignalMessages::close() {
  withdraw();
  words_.close();
}

}  // namespace mullion::detail
