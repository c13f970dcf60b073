#pragma once

#include <chrono>

#include "bindings/pmpi/communicators.hpp"
#include "bindings/pmpi/datatypes.hpp"
#include "bindings/pmpi/flatten.hpp"
#include "bindings/pmpi/messages/fallback.hpp"
#include "bindings/pmpi/packer.hpp"
#include "bindings/pmpi/status.hpp"

namespace mullion::detail {

/// A send or a receive, as the program made it.
struct MessageCall {
  MpiBuffer buffer;
  int peer;
  int tag;
  MPI_Comm communicator;
};

enum class Direction : std::uint8_t { send, receive };

/// Where a message's other end is.
enum class Distance : std::uint8_t {
  nobody,      ///< MPI_PROC_NULL
  near,        ///< on this node, so it goes by the transport
  far,         ///< anywhere else, so it goes by MPI
  near_or_far  ///< MPI_ANY_SOURCE, on a communicator that spans nodes
};

struct MessageRoute {
  /// What a receive or a probe on it matches, with that tag.
  static LabelPattern pattern_for(int tag) { return {static_cast<std::uint32_t>(tag), tag != MPI_ANY_TAG}; }

  /// A message's label is its sender's rank in the communicator, and its tag.
  [[nodiscard]] std::uint64_t label_for(int tag) const {
    return static_cast<std::uint64_t>(communicator->rank) << 32U | static_cast<std::uint32_t>(tag);
  }
  static int source_in(std::uint64_t label) { return static_cast<int>(label >> 32U); }
  static int tag_in(std::uint64_t label) { return static_cast<int>(label & 0xffffffffU); }

  [[nodiscard]] Envelope envelope() const { return {communicator->id, peer, Tag::program}; }

  CommunicatorState* communicator = nullptr;  ///< null if all its messages are MPI's
  std::size_t bytes = 0;                      ///< of the buffer's data, unless it is far
  int peer = any_rank;                        ///< in MPI_COMM_WORLD
  Distance distance = Distance::far;
  bool is_dense = true;                ///< as far as is known without reading the datatype
  Verdict verdict = Verdict::handled;  ///< why it is far
  bool may_fall_back = false;
};

/// Decides which of the program's messages go by the transport. Both ends decide alike, from the communicator and
/// from where the two ranks are. Any thread may call it.
class MessageRouter {
 public:
  MessageRouter(Communicators& all, const Datatypes& datatypes, Packer& own_packer);

  /// For a probe, which has no buffer.
  MessageRoute route(MPI_Comm communicator, int peer, int tag, Direction direction) {
    CommunicatorState* const state = communicators.find(communicator);
    if (state == nullptr) return {.verdict = Verdict::refused};
    if (state->is_left_to_mpi() || Bypass::is_on())
      return {.verdict = state->is_left_to_mpi() ? state->verdict : Verdict::unseen};
    const Members::Places& places = state->members->places(communicators.teams().world_group(), world_.shape, rank_);
    if (places.is_alone) return {.verdict = Verdict::other_node};

    const bool receives = direction == Direction::receive;
    if ((tag < 0 || tag > largest_tag_) && !(receives && tag == MPI_ANY_TAG)) return {.verdict = Verdict::refused};
    MessageRoute found{state, 0, any_rank, Distance::near};
    if (peer >= 0 && peer < state->size) [[likely]] {
      found.peer = places.in_world[at(peer)];
    } else if (peer == MPI_PROC_NULL) {
      return {state, 0, any_rank, Distance::nobody};
    } else if (!receives || peer != MPI_ANY_SOURCE) {
      return {.verdict = Verdict::refused};
    }
    if (places.are_on_one_node) return found;

    found.may_fall_back = true;
    if (found.peer != any_rank && !world_.shape.same_node(found.peer, rank_)) {
      std::tie(found.distance, found.verdict) = std::pair{Distance::far, Verdict::other_node};
    } else if (has_fallen_back(found, tag, direction)) {
      std::tie(found.distance, found.verdict) = std::pair{Distance::far, Verdict::fell_back};
    } else if (found.peer == any_rank && !has_stopped_senders(*state)) {
      found.distance = Distance::near_or_far;
    }
    return found;
  }

  /// For a message with an end on this node. Those that were in a ring by then are received first.
  bool has_fallen_back(const MessageRoute& route, int tag, Direction direction) {
    if (direction == Direction::send) return transport.is_stopped_by(route.peer, route.communicator->id);
    return has_stopped_senders(*route.communicator) &&
           !transport.has_unmatched(route.envelope(), MessageRoute::pattern_for(tag));
  }

  bool has_stopped_senders(const CommunicatorState& state) { return transport.is_stopped_by(rank_, state.id); }

  /// Its ranks on this node, as MPI_COMM_WORLD numbers them.
  [[nodiscard]] std::vector<int> near_ranks_of(const CommunicatorState& communicator) const;

  /// A call that MPI would refuse is far, so that MPI reports it.
  MessageRoute route(const MessageCall& call, Direction direction) {
    MessageRoute found = route(call.communicator, call.peer, call.tag, direction);
    return found.distance == Distance::far || describe(call.buffer, found) ? found
                                                                           : MessageRoute{.verdict = Verdict::refused};
  }

  /// False if MPI would refuse the buffer.
  bool describe(const MpiBuffer& buffer, MessageRoute& route) const {
    MPI_Count size = 0;
    bool is_dense = false;
    if (const TypeInfo* const predefined = datatypes_.find(buffer.datatype)) [[likely]] {
      std::tie(size, is_dense) = std::pair{static_cast<MPI_Count>(predefined->size), predefined->dense};
    } else if (const FlatType* const known = known_flat_type(buffer.datatype)) {
      std::tie(size, is_dense) = std::pair{static_cast<MPI_Count>(known->map.size()), known->is_dense()};
    } else if (buffer.datatype == MPI_DATATYPE_NULL || buffer.datatype == MPI_Datatype{} ||
               PMPI_Type_size_x(buffer.datatype, &size) != MPI_SUCCESS) {
      return false;
    }
    if (size < 0 || buffer.count < 0 || __builtin_mul_overflow(size, buffer.count, &route.bytes)) return false;
    route.is_dense = is_dense || route.bytes == 0;
    return buffer.address != nullptr || route.bytes == 0 || is_displaced(buffer.datatype);
  }

  [[nodiscard]] bool would_mpi_refuse(const MpiBuffer& buffer) const {
    MessageRoute unused;
    return !describe(buffer, unused);
  }

  /// Whether a rank that is to wait for MPI had better do so by tests, since messages need its attention.
  [[nodiscard]] bool is_busy() const { return transport.is_scheduled() || held.any(); }

  /// Waits until `done()`. Now and then it tells `watch` for how long it has waited.
  template <class Done, class Watch>
  void wait(Done done, Watch watch) {
    constexpr unsigned looks_per_advance = 64;
    constexpr unsigned looks_per_watch = 1024;
    Wait wait{unhurried_};
    std::optional<Clock::time_point> since;
    for (unsigned looks = 1; !done(); ++looks) {
      wait.pause(any_rank);
      if (looks % looks_per_advance == 0) transport.advance();
      if (looks % looks_per_watch != 0) continue;
      const Clock::time_point now = Clock::now();
      watch(now - (since ? *since : since.emplace(now)));
    }
  }

  /// Warns of a stall, or throws for a timeout, if `waited` is too long for a wait to do `what`, as in "receive".
  void watch(std::chrono::nanoseconds waited, std::string_view what, const CommunicatorState& communicator, int peer,
             int tag);

  /// Fills in all of a status but its error. `status` may be null.
  void describe(MPI_Status* status, int source, int tag, std::size_t bytes) const {
    if (status == nullptr) return;
    replace_all_but_error(status, empty_status_);
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    PMPI_Status_set_elements_x(status, MPI_BYTE, static_cast<MPI_Count>(bytes));
  }

  Communicators& communicators;
  TaggedTransport& transport;
  Packer& packer;
  HeldReceives held{transport};
  std::optional<Fallback> fallback;  ///< there if the job spans nodes

 private:
  using Clock = std::chrono::steady_clock;

  const Datatypes& datatypes_;
  TeamContext& world_;
  const int rank_ = world_.rank();
  const int largest_tag_ = largest_tag();
  const MPI_Status empty_status_ = empty_status();
  Monitor unhurried_{0, {.polls_mpi = false}};
  std::atomic<Clock::time_point> next_warning_{};
};

/// One look at something that the program tests for, with what a wait would do between its looks.
bool look_once(Condition is_there);

}  // namespace mullion::detail
