#pragma once

#include <memory>
#include <optional>
#include <span>

#include "lib/kernels/adaptive_copy.hpp"
#include "rma/channel/board.hpp"
#include "rma/channel/channel.hpp"
#include "rma/channel/exposed/exposed_channel.hpp"
#include "rma/channel/remote_channel.hpp"
#include "rma/channel/shared_channel.hpp"
#include "rma/channel/slot_pool.hpp"
#include "rma/memory/heap.hpp"
#include "rma/memory/lent_memory.hpp"
#include "rma/memory/segment.hpp"

namespace mullion::detail {

enum class ChannelKind : std::uint8_t { shared, rma, message };

/// All of a team's channels, the slots that they share, and the choice of one for each peer.
class Channels {
 public:
  Channels(TeamContext& context, const Heap& heap) : context_(context), heap_(heap), exposed_(context, heap) {}

  /// Before they are opened: has the node's ranks read each other's buffers in place if those lie in `memory`, and not
  /// in the team's own heap.
  void lend(const LentMemory& memory) { lent_.emplace(memory); }

  /// Collective. Opens the best channels that the settings, the MPI and the free memory allow.
  void open();

  /// For a team of several ranks on one node, in place of open(). Neither is collective: one rank makes the file, and
  /// each opens its channels in it. False if that cannot be mapped.
  [[nodiscard]] File make_node_file() const;
  [[nodiscard]] bool open_in(const File& node_file);

  /// Not collective. Opens the message channel alone, with few and small slots.
  void open_for_messages();

  /// For the team's end, once all ranks have arrived: stops using node memory and MPI.
  void close();

  [[nodiscard]] Channel& to(int peer) const { return is_near(peer) ? static_cast<Channel&>(*near_) : *far_; }

  /// To all peers, for the one-sided algorithms.
  [[nodiscard]] ExposedChannel& exposed() { return exposed_; }

  [[nodiscard]] ChannelKind kind_for(int peer) const { return is_near(peer) ? ChannelKind::shared : far_kind_; }

  /// Null unless all of the team shares memory. The same on all ranks.
  [[nodiscard]] Board* board() { return far_ ? nullptr : node_board(); }

  /// Null unless this rank shares memory with others. The same on all ranks of a node.
  [[nodiscard]] Board* node_board() { return board_ ? &*board_ : nullptr; }

  [[nodiscard]] SlotPool& pool() { return pool_; }
  [[nodiscard]] AdaptiveCopy& copier() { return copier_; }

  /// The best way to carry the same bytes on all these links.
  [[nodiscard]] Protocol protocol_for(std::span<const Link> links, std::size_t bytes, const std::byte* lendable) const;

  /// Whether so many bytes can be fetched into device memory, or sent from a slot's stand-in.
  [[nodiscard]] bool takes_device_memory(Link link, std::size_t bytes) const;

  /// Sends what has been written to `slot` on each link.
  void send_staged(std::span<const Link> links, SlotPool::Slot& slot, std::size_t bytes, Contents contents,
                   const CallId& call);

  /// A peer that cannot finish receiving without this rank's help, if there is one.
  std::optional<int> dependent_peer() { return far_ ? far_->dependent_peer() : std::nullopt; }

  /// Whether MPI has done with all that this rank sent, read or not.
  bool sends_finished();

  /// After a call that failed alone: gets ready for the next.
  void leave_failed_call(const CallId& call);

  /// For a wait: takes what such calls have left over on other nodes, whose ranks may be waiting for a slot.
  void drop_left_overs() {
    for (const int peer : context_.monitor.remote_failures()) far_->drop_left_overs_of(peer);
  }

  /// Gives up all receives.
  void abandon() noexcept {
    if (near_) near_->abandon();
    if (far_) far_->abandon();
    exposed_.abandon();
  }

 private:
  struct Offsets;

  [[nodiscard]] bool is_near(int peer) const {
    return near_ && (!far_ || context_.shape.same_node(peer, context_.rank()));
  }

  bool allocate(const Offsets& offsets, Sharing sharing);
  void use(Segment segment, const Offsets& offsets);
  void agree_on_messages();
  bool open_messages(PoolGeometry geometry);
  void open_shared(const Offsets& offsets);
  void open_remote(const Offsets& offsets);

  TeamContext& context_;
  const Heap& heap_;
  std::optional<LentMemory> lent_;
  std::optional<Board> board_;
  std::unique_ptr<SharedChannel> near_;
  std::unique_ptr<RemoteChannel> far_;
  ChannelKind far_kind_ = ChannelKind::message;
  SlotPool pool_;
  AdaptiveCopy copier_;
  Segment segment_;
  Mapping private_slots_;
  ExposedChannel exposed_;
};

}  // namespace mullion::detail
