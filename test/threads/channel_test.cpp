// The shared channel and the board, with threads for ranks, under the thread sanitizer. It sees a missing ordering
// that x86 would hide.
#include <gtest/gtest.h>

#include <thread>

#include "rma/channel/board.hpp"
#include "rma/channel/shared_channel.hpp"
#include "rma/channel/slot_pool.hpp"

namespace mullion::test {
namespace {

using namespace detail;

constexpr std::size_t credits = 2;
constexpr PoolGeometry geometry{5, 2048};
constexpr std::size_t block_bytes = 2048;
constexpr std::uint64_t calls = 600;

struct Part {
  Status status{};
  alignas(flag_spacing) std::array<std::byte, geometry.bytes()> slots{};
  alignas(flag_spacing) std::array<std::byte, 8192> flags{};
  alignas(flag_spacing) std::array<std::byte, Board::Rings{}.bytes()> board{};
  std::array<std::byte, 2 * block_bytes> region{};  // an input and an output
};

class Regions final : public NodeMemory {
 public:
  Regions(std::span<Part> parts, int rank) : parts_(parts), own_(parts[at(rank)].region) {}

  [[nodiscard]] std::optional<HeapAddress> locate(std::span<const std::byte> bytes) const override {
    return HeapAddress{0, static_cast<std::size_t>(bytes.data() - own_.data())};
  }
  [[nodiscard]] std::byte* mapped(int local_rank, HeapAddress address) const override {
    return parts_[at(local_rank)].region.data() + address.offset;
  }

 private:
  std::span<Part> parts_;
  std::span<std::byte> own_;
};

std::byte byte_of(int rank, std::uint64_t call) { return static_cast<std::byte>(call * 7 + at(rank)); }

bool is_filled(const std::byte* data, std::size_t bytes, std::byte value) {
  return std::all_of(data, data + bytes, [&](std::byte found) { return found == value; });
}

struct Rank {
  Rank(std::span<Part> all, int own_rank) : parts(all), rank(own_rank) {
    std::vector<Monitor::Neighbour> neighbours;
    for (int other = 0; other < size; ++other) {
      if (other != rank) neighbours.push_back({other, &parts[at(other)].status});
    }
    monitor.use_node_memory(own.status, std::move(neighbours));
  }

  std::span<Part> parts;
  int rank;
  int size = static_cast<int>(parts.size());
  int left = rank_behind(rank, 1, size);
  int right = (rank + 1) % size;
  Part& own = parts[at(rank)];
  Monitor monitor{rank, {}};
};

template <class Work>
void on_threads(int ranks, Work work) {
  std::vector<Part> parts(at(ranks));
  std::vector<std::thread> threads;
  threads.reserve(parts.size());
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      Rank self{parts, rank};
      work(self);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// Each rank passes a block to its right: enclosed, staged, lent and put in turn.
void pass_blocks_around(Rank& self) {
  std::vector<SharedChannel::Member> members;
  members.reserve(self.parts.size());
  for (Part& part : self.parts) members.push_back({part.slots.data(), part.flags.data(), &part.status});
  const Shape shape = Shape::blocked(self.size, self.size);
  const Regions regions{self.parts, self.rank};
  ASSERT_LE(SharedChannel::flag_bytes(members.size(), credits), self.own.flags.size());
  SharedChannel channel{self.rank, shape, members, credits, regions, self.monitor};
  SlotPool pool{self.own.slots.data(), geometry, Rotation::round_robin};
  const Link from{self.left};
  const Link to{self.right};
  const auto await = [&](auto ready) { wait_until(self.monitor, any_rank, ready); };

  Ticket loan = 0;
  for (std::uint64_t number = 0; number < calls; ++number) {
    const CallId call = self.monitor.enter({});
    const std::uint64_t way = number / 10 % 4;
    const Protocol protocol = way == 0 ? Protocol::enclosed : way == 1 ? Protocol::staged : Protocol::lent;
    const std::size_t bytes = way == 0 ? 40 : block_bytes;
    if (way == 3) channel.invite(from, std::span{self.own.region}.last(block_bytes), call);

    SlotPool::Slot* slot = nullptr;
    await([&] { return channel.has_credit(to) && channel.is_consumed(to, loan); });
    if (protocol == Protocol::staged)
      await([&] { return (slot = pool.acquire(bytes, SendPriority::oldest)) != nullptr; });
    const std::span data{slot != nullptr ? slot->data() : self.own.region.data(), bytes};
    std::ranges::fill(data, byte_of(self.rank, number));
    if (way == 3) {
      await([&] { return channel.has_answered(to, call); });
      ASSERT_TRUE(channel.try_put(to, {data, {}, protocol}, {0, bytes}, call));
    } else {
      const Ticket ticket = channel.send(to, {data, {}, protocol}, call);
      if (slot != nullptr) slot->add_reader(channel, to, ticket);
      if (protocol == Protocol::lent) loan = ticket;
    }

    const Arrival* arrival = nullptr;
    await([&] { return (arrival = channel.peek(from, call)) != nullptr; });
    EXPECT_TRUE(is_filled(arrival->data, bytes, byte_of(self.left, number)));
    channel.release(from);
  }
}

// Long runs in which only rank 0 posts let it come round to cells that others may still read.
void use_the_board(Rank& self) {
  std::vector<Board::Member> members;
  members.reserve(self.parts.size());
  for (Part& part : self.parts) members.push_back({part.board.data(), &part.status});
  Board board{self.rank, std::move(members), {}, self.monitor};
  for (std::uint64_t number = 0; number < calls; ++number) {
    const CallId call = self.monitor.enter({});
    const bool all_post = number % 100 >= 80;
    const std::size_t bytes = number % 3 == 0 ? 8 : 500;
    if (all_post && self.size == 2 && bytes == 8) {
      board.offer(call, number + at(self.rank));
      EXPECT_EQ(board.take(call), number + at(self.left));
      continue;
    }
    if (all_post || self.rank == 0) {
      const std::span draft{board.draft(call, bytes), bytes};
      std::ranges::fill(draft, byte_of(self.rank, number));
      board.post(call, draft);
    }
    for (int peer = 0; peer < (all_post ? self.size : 1); ++peer) {
      EXPECT_TRUE(is_filled(board.read(peer, call, bytes), bytes, byte_of(peer, number)));
    }
    if (all_post) board.note_all_reached(call);
  }
}

TEST(BetweenThreads, TheSharedChannelOrdersEveryWayOfCarrying) {
  for (const int ranks : {2, 3}) on_threads(ranks, pass_blocks_around);
}

TEST(BetweenThreads, TheBoardOrdersItsCellsAndSwaps) {
  for (const int ranks : {2, 3}) on_threads(ranks, use_the_board);
}

TEST(BetweenThreads, ACauseReachesTheRanksThatWait) {
  on_threads(3, [](Rank& self) {
    self.monitor.enter({});
    if (self.rank == 0) return self.monitor.break_off({ErrorCode::aborted, "the reason"}, 1);
    EXPECT_THROW(wait_until(self.monitor, 0, [] { return false; }), Error);
    EXPECT_STREQ(self.own.status.cause().message.data(), "the reason");
  });
}

}  // namespace
}  // namespace mullion::test
