#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coll/schedule/problem.hpp"
#include "coll/schedule/step.hpp"
#include "lib/shape.hpp"

namespace mullion::detail {

class Schedule;

/// Describes one step. Ranks are those of the schedule that made it.
class StepBuilder {
 public:
  /// Sources, in the order in which they are combined.
  StepBuilder& from(int peer);
  StepBuilder& from(std::span<const int> peers);
  StepBuilder& read(Blocks blocks);
  StepBuilder& read(Block block) { return read(Blocks{block}); }

  /// Every rank of the schedule in order, with `own` standing for this one.
  StepBuilder& from_all(Block own);

  StepBuilder& write(Blocks blocks);
  StepBuilder& write(Block block) { return write(Blocks{block}); }
  StepBuilder& to(int peer);
  StepBuilder& to(std::span<const int> peers);
  StepBuilder& to_all_others();

  /// A block that is overwritten later is normally copied out to be sent. Lending::always says that waiting for its
  /// readers before the overwrite cannot deadlock.
  StepBuilder& lend(Lending lending = Lending::always);

  /// Where both ends of a message lie in regions, the receiver normally reads it in place. This has the sender write it
  /// in place instead. Both say so, for one message of a link: the sender, and a step that does nothing but receive it.
  /// With Access::get it changes nothing.
  StepBuilder& by_put(Access access = Access::put);

  /// Runs a round only once all the lane's earlier steps have, though it may share no data with them.
  StepBuilder& after_earlier_steps();

  /// A step whose block is empty is normally left out. With this it still sends or receives a message, so that a peer
  /// with another count is noticed. Unlike a signal, that message is ordered only with the others of its link.
  StepBuilder& even_if_empty();

 private:
  friend class Schedule;
  StepBuilder(const Schedule& schedule, std::size_t index) : schedule_(schedule), index_(index) {}

  Step& step();

  const Schedule& schedule_;
  std::size_t index_;
};

/// What an algorithm writes one rank's steps into. It may be a view of some of the team's ranks, numbered from 0, or of
/// another lane; all views add to the same steps.
class Schedule {
 public:
  using Recipe = void (*)(Schedule&);

  /// The steps that `recipe` gives `rank`.
  static std::vector<Step> build(Recipe recipe, const Shape& shape, int rank, const Problem& problem);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int root() const { return root_; }
  [[nodiscard]] bool is_root() const { return rank_ == root_; }
  [[nodiscard]] const Shape& shape() const { return state_->shape; }  ///< the whole team's
  [[nodiscard]] bool in_place() const { return state_->problem.in_place; }
  [[nodiscard]] int radix() const { return state_->problem.radix; }
  [[nodiscard]] Access access() const { return state_->problem.access; }

  /// Around the ring, by at most size() hops.
  [[nodiscard]] int ahead(int hops) const { return (rank_ + hops) % size_; }
  [[nodiscard]] int behind(int hops) const { return rank_behind(rank_, hops, size_); }

  /// The call's whole buffers.
  [[nodiscard]] Block input() const { return state_->input; }
  [[nodiscard]] Block output() const { return state_->output; }

  /// One rank's share of them.
  [[nodiscard]] Block input_block(int rank) const {
    return state_->problem.share(input(), state_->problem.input_layout, rank, size_);
  }
  [[nodiscard]] Block output_block(int rank) const {
    return state_->problem.share(output(), state_->problem.output_layout, rank, size_);
  }

  /// In a neighbourhood collective: this rank's edges, and the blocks for a destination and from a source, by place.
  [[nodiscard]] const Neighbors& neighbors() const { return state_->problem.neighbors; }
  [[nodiscard]] Block sent_block(std::size_t place) const { return state_->problem.sent_block(place); }
  [[nodiscard]] Block received_block(std::size_t place) const { return state_->problem.received_block(place); }

  /// A new block as long as `like`.
  [[nodiscard]] Block scratch(Block like);
  [[nodiscard]] Blocks scratch(Blocks like);

  StepBuilder step();

  /// Steps that put a block into a new frame, and that take the block of `sender` out of one. See Framing.
  [[nodiscard]] Block frame(Block block);
  void unframe(Block frame, int sender, Block block);

  [[nodiscard]] Schedule on_lane(Lane lane) const;

  /// The ranks of this rank's node. Its root is the node's leader: the call's root if that is here.
  [[nodiscard]] Schedule node() const;

  /// Those of them that are on this rank's socket. Its root is the first.
  [[nodiscard]] Schedule socket() const;

  /// The nodes' leaders. Empty on other ranks.
  [[nodiscard]] std::optional<Schedule> across_nodes() const;

  /// The ranks that serve a rail, one on each node, of which this must be one. Its root is on the root's node.
  [[nodiscard]] Schedule on_rail(int rail) const;

  /// One of this view's ranks, as the team numbers it.
  [[nodiscard]] int in_team(int rank) const;

  /// Where one of this view's ranks runs.
  [[nodiscard]] const Locality& locality_of(int rank) const { return shape().locality_of(in_team(rank)); }

 private:
  friend class StepBuilder;

  struct State {
    const Shape& shape;
    int rank;
    const Problem& problem;
    Block input;
    Block output;
    std::size_t scratch_used = 0;
    std::vector<Step> steps{};
    std::vector<int> socket_ranks{};  // once a view has needed them
  };

  explicit Schedule(State& state)
      : state_(&state), rank_(state.rank), size_(state.shape.size()), root_(state.problem.root), team_root_(root_) {}

  [[nodiscard]] int team_rank(int peer) const;

  State* state_;
  std::span<const int> members_;  // of a node or a socket
  std::optional<int> rail_;
  int rank_;
  int size_;
  int root_;
  int team_root_;  // stands in for the view's own root
  Lane lane_ = Lane::first;
};

}  // namespace mullion::detail
