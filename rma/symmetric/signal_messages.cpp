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
  std::uint32_t bytes;
  std::uint32_t number;  // from 1, among its origin's for this target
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

SignalMessages::SignalMessages(const Team& team)
    : team_(TeamAccess::state_of(team)),
      turns_(team, team.size()),
      inbox_(MpiLink::most_enclosed),
      counts_(at(team.size())) {
  schedule();
}

void SignalMessages::send(const Put& put, int rank) {
  const auto place_of = [&](const RegionView& view) {
    return SignalHeader::Place{view.region ? id_of(view) - team_.context.id() : 0, view.begin};
  };
  std::unique_lock lock{mutex_};
  const SignalHeader header{place_of(put.data),
                            place_of(put.flag),
                            put.value,
                            static_cast<std::uint32_t>(put.bytes.size()),
                            ++counts_[at(rank)],
                            team_.context.rank(),
                            put.signal == Signal::add ? 1U : 0U};
  Message& message = kept_[rank].emplace_back(sizeof header + put.bytes.size());
  std::ranges::copy(put.bytes, std::ranges::copy(bytes_in(header), message.begin()).out);
  sends_.send(team_.context.endpoint, rank, Tag::signal, {message});
  sends_.size();  // forgets those that have finished
  if ((kept_bytes_ += message.size()) < most_kept_bytes) return;
  lock.unlock();
  complete(any_rank);
}

void SignalMessages::complete(int rank) {
  const std::lock_guard lock{mutex_};
  auto [entry, end] = rank == any_rank ? std::pair{kept_.begin(), kept_.end()} : kept_.equal_range(rank);
  for (; entry != end; entry = kept_.erase(entry)) complete_one(entry->first, entry->second);
}

void SignalMessages::complete_one(int rank, const std::vector<Message>& messages) {
  const Remote<std::uint32_t> turns = turns_.on(rank);
  const int own = team_.context.rank();
  const std::uint32_t all_done = 2 * counts_[at(rank)];
  std::uint32_t seen = turns.load(own);
  wait_until(team_.context.monitor, any_signaller, [&] {
    if (seen == all_done) return true;
    const std::uint32_t expected = seen + seen % 2;  // once the target has finished the one in hand
    seen = turns.compare_exchange(own, expected, all_done).seen;
    return seen == expected;
  });
  for (const Message& message : std::span{messages}.last((all_done - seen) / 2)) put_in(message).through_windows(rank);
  for (const Message& message : messages) kept_bytes_ -= message.size();
}

bool SignalMessages::advance() noexcept {
  try {
    while (team_.context.endpoint.try_receive(Tag::signal, inbox_)) receive(inbox_);
    return true;
  } catch (...) {
    team_.context.monitor.break_off_for_exception(team_.context.monitor.current().number + 1);
    return false;
  }
}

void SignalMessages::receive(std::span<const std::byte> message) const {
  const SignalHeader header = header_of(message);
  const std::uint32_t done = 2 * header.number;
  const Remote<std::uint32_t> turns = turns_.on(team_.context.rank());
  if (!turns.compare_exchange(header.origin, done - 2, done - 1).swapped) return;
  put_in(message).through_windows(team_.context.rank());
  turns.store(header.origin, done);
}

SignalMessages::Put SignalMessages::put_in(std::span<const std::byte> message) const {
  const SignalHeader header = header_of(message);
  const auto view_of = [&](SignalHeader::Place place) {
    return RegionView{team_.heap.region(place.region), place.offset};
  };
  return {view_of(header.data), view_of(header.flag), message.subspan(sizeof header, header.bytes),
          header.adds != 0 ? Signal::add : Signal::set, header.value};
}

void SignalMessages::close() {
  withdraw();
  turns_.close();
}

}  // namespace mullion::detail
