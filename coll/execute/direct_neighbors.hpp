#pragma once

#include <array>
#include <cstring>

#include "coll/call.hpp"
#include "lib/device/staging.hpp"
#include "lib/text.hpp"
#include "rma/channel/board.hpp"

namespace mullion::detail {

/// Which edges of a neighbourhood call go over the board. All edges from one rank to another do so together, if they
/// fit that rank's share of a cell. Both ends can tell, though neither knows the other's neighbourhood.
class EdgeBundles {
 public:
  struct Bundle {
    std::size_t edges;
    std::size_t bytes;
  };

  /// Comes before each block in a cell.
  using Length = std::uint16_t;

  /// The most bytes that one cell's bundles may have.
  static constexpr std::size_t capacity = Board::capacity - Board::most_ranks * sizeof(std::uint64_t);

  /// The team has at most Board::most_ranks.
  explicit EdgeBundles(const Extras& extras) : neighbors_(*extras.neighbors) {
    for (int rank = 0; rank < neighbors_.ranks(); ++rank) sent_[at(rank)] = expected_[at(rank)] = {};
    const auto add = [](Bundle& bundle, std::size_t bytes) { bundle = {bundle.edges + 1, bundle.bytes + bytes}; };
    for (std::size_t place = 0; const int rank : neighbors_.destinations()) {
      if (rank >= 0) add(sent_[at(rank)], extras.bytes_sent(place));
      ++place;
    }
    for (std::size_t place = 0; const int rank : neighbors_.sources()) {
      if (rank >= 0) add(expected_[at(rank)], extras.bytes_received(place));
      ++place;
    }
  }

  [[nodiscard]] Bundle to(int rank) const { return sent_[at(rank)]; }
  [[nodiscard]] Bundle from(int rank) const { return expected_[at(rank)]; }

  static std::size_t room_for(Bundle bundle) { return bundle.edges * sizeof(Length) + bundle.bytes; }
  [[nodiscard]] bool fits(Bundle bundle) const { return room_for(bundle) * at(neighbors_.ranks() - 1) <= capacity; }

  /// Whether any edges are left for a plan, and which.
  [[nodiscard]] bool has_left_overs() const {
    for (int rank = 0; rank < neighbors_.ranks(); ++rank) {
      if (!fits(to(rank)) || !fits(from(rank))) return true;
    }
    return false;
  }
  [[nodiscard]] Neighbors left_over() const {
    return neighbors_.without([&](int rank) { return fits(from(rank)); }, [&](int rank) { return fits(to(rank)); });
  }

 private:
  const Neighbors& neighbors_;
  std::array<Bundle, Board::most_ranks> sent_;
  std::array<Bundle, Board::most_ranks> expected_;
};

/// The small bundles of one blocking neighbourhood call, over the board. A sender's cell lists the size of its bundle
/// for each other rank, and holds the small ones. A rank reads only the cells of its sources.
class NeighborDirectCall {
 public:
  NeighborDirectCall(Board& board, Monitor& monitor, Staging& staging, const Extras& extras, const CallId& id)
      : board_(board),
        monitor_(monitor),
        staging_(staging),
        extras_(extras),
        neighbors_(*extras.neighbors),
        id_(id),
        bundles_(extras) {}

  void post(const StagedBuffer& input) {
    std::byte* const cell = board_.draft(id_, 0);
    std::array<std::byte*, Board::most_ranks> next;
    std::size_t end = list_bytes();
    for (int peer = 0; peer < neighbors_.ranks(); ++peer) {
      if (peer == neighbors_.rank()) continue;
      const Bundle bundle = bundles_.to(peer);
      const Entry entry = entry_for(bundle, end);
      std::memcpy(cell + entry_offset(neighbors_.rank(), peer), &entry, sizeof entry);
      next[at(peer)] = cell + end;
      if (bundles_.fits(bundle)) end += EdgeBundles::room_for(bundle);
    }
    for (std::size_t place = 0; place < neighbors_.destinations().size(); ++place) {
      const int peer = neighbors_.destinations()[place];
      if (!neighbors_.is_peer(peer) || !bundles_.fits(bundles_.to(peer))) continue;
      const auto bytes = static_cast<Length>(extras_.bytes_sent(place));
      std::byte*& to = next[at(peer)];
      std::memcpy(to, &bytes, sizeof bytes);
      copy_bytes(to + sizeof bytes, sent_block(input, place), bytes);
      to += sizeof bytes + bytes;
    }
    board_.post(id_, {cell, end});
  }

  void finish(const StagedBuffer& input, const StagedBuffer& output) {
    for (const auto [destination, source] : neighbors_.loops()) {
      if (!bundles_.fits(bundles_.to(neighbors_.rank()))) break;
      copy_bytes(received_block(output, source), sent_block(input, destination), extras_.bytes_received(source));
    }
    std::array<const std::byte*, Board::most_ranks> next{};
    for (std::size_t n = 0; n < neighbors_.sources().size(); ++n) {
      const std::size_t place = neighbors_.arrival(n);
      const int peer = neighbors_.sources()[place];
      if (!neighbors_.is_peer(peer)) continue;
      const std::byte*& from = next[at(peer)];
      if (from == nullptr) from = await_bundle(peer);
      if (!bundles_.fits(bundles_.from(peer))) continue;
      const std::size_t bytes = extras_.bytes_received(place);
      Length sent = 0;
      std::memcpy(&sent, from, sizeof sent);
      check_bytes(peer, sent, bytes);
      copy_bytes(received_block(output, place), from + sizeof sent, bytes);
      from += sizeof sent + bytes;
    }
  }

  [[nodiscard]] bool has_left_overs() const { return bundles_.has_left_overs(); }

 private:
  using Bundle = EdgeBundles::Bundle;
  using Length = EdgeBundles::Length;

  // The counts of a bundle that fits are whole. A plan compares those of the others again.
  struct Entry {
    std::uint64_t start : 13;
    std::uint64_t edges : 11;
    std::uint64_t bytes : 40;
  };

  static Entry entry_for(Bundle bundle, std::size_t start) {
    return {start & 0x1fffU, bundle.edges & 0x7ffU, bundle.bytes & 0xff'ffff'ffffU};
  }

  static std::size_t entry_offset(int sender, int receiver) {
    return at(receiver < sender ? receiver : receiver - 1) * sizeof(Entry);
  }
  [[nodiscard]] std::size_t list_bytes() const { return at(neighbors_.ranks() - 1) * sizeof(Entry); }

  const std::byte* sent_block(const StagedBuffer& input, std::size_t place) {
    const std::size_t bytes = extras_.bytes_sent(place);
    return staging_.readable(input, offset_of(extras_.input, has_one_input() ? 0 : place, bytes), bytes);
  }
  std::byte* received_block(const StagedBuffer& output, std::size_t place) {
    const std::size_t bytes = extras_.bytes_received(place);
    return staging_.writable(output, offset_of(extras_.output, place, bytes), bytes);
  }
  [[nodiscard]] bool has_one_input() const { return traits_of(id_.signature.collective).input == Extent::one; }
  [[nodiscard]] std::size_t offset_of(const Layout* layout, std::size_t place, std::size_t bytes) const {
    return layout != nullptr && bytes > 0 ? layout->offsets()[place] * extras_.element_size : place * bytes;
  }

  // A large bundle's entry is read too: its sender may have taken it to be small, and would then run no plan.
  const std::byte* await_bundle(int peer) {
    const Bundle expected = bundles_.from(peer);
    const std::size_t room = bundles_.fits(expected) ? EdgeBundles::room_for(expected) : 0;
    const std::byte* const cell = board_.read(peer, id_, 0, list_bytes() + room);
    Entry entry{};
    std::memcpy(&entry, cell + entry_offset(peer, neighbors_.rank()), sizeof entry);
    const Entry wanted = entry_for(expected, 0);
    if (entry.edges != wanted.edges) [[unlikely]] {
      monitor_.fail_call({ErrorCode::mismatch,
                          text(id_, ": rank ", peer, " has rank ", neighbors_.rank(), " as ", std::size_t{entry.edges},
                               " of its destinations, but is ", expected.edges, " of that rank's sources")});
    }
    check_bytes(peer, entry.bytes, wanted.bytes);
    return cell + entry.start;
  }

  void check_bytes(int peer, std::size_t sent, std::size_t expected) {
    if (sent != expected) [[unlikely]] {
      monitor_.fail_call(count_mismatch(id_, {peer, sent}, {neighbors_.rank(), expected}));
    }
  }

  Board& board_;
  Monitor& monitor_;
  Staging& staging_;
  const Extras& extras_;
  const Neighbors& neighbors_;
  const CallId& id_;
  EdgeBundles bundles_;
};

}  // namespace mullion::detail
