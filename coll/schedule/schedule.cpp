#include "coll/schedule/schedule.hpp"

#include <algorithm>
#include <utility>

#include "lib/text.hpp"

namespace mullion::detail {
namespace {

// The ranks at the other end of one buffer's empty blocks.
std::vector<int> peers_to_signal(const Problem& problem, Extent extent, const Layout& layout, int rank) {
  std::vector<int> peers;
  if (!problem.signals_empty_blocks) return peers;
  if (extent == Extent::one && rank != problem.root && problem.count == 0) peers.push_back(problem.root);
  for (int peer = 0; at(peer) < layout.size(); ++peer) {
    if (peer != rank && layout.counts()[at(peer)] == 0) peers.push_back(peer);
  }
  return peers;
}

}  // namespace

Step& StepBuilder::step() { return schedule_.state_->steps[index_]; }

StepBuilder& StepBuilder::from(int peer) {
  step().sources.push_back({schedule_.team_rank(peer), {}});
  return *this;
}

StepBuilder& StepBuilder::from(std::span<const int> peers) {
  for (const int peer : peers) from(peer);
  return *this;
}

StepBuilder& StepBuilder::read(Blocks blocks) {
  step().sources.push_back({std::nullopt, std::move(blocks)});
  return *this;
}

StepBuilder& StepBuilder::from_all(Block own) {
  for (int rank = 0; rank < schedule_.size(); ++rank) rank == schedule_.rank() ? read(own) : from(rank);
  return *this;
}

StepBuilder& StepBuilder::write(Blocks blocks) {
  step().target = std::move(blocks);
  return *this;
}

StepBuilder& StepBuilder::to(int peer) {
  step().receivers.push_back(schedule_.team_rank(peer));
  return *this;
}

StepBuilder& StepBuilder::to(std::span<const int> peers) {
  for (const int peer : peers) to(peer);
  return *this;
}

StepBuilder& StepBuilder::to_all_others() {
  for (int hops = 1; hops < schedule_.size(); ++hops) to(schedule_.ahead(hops));
  return *this;
}

StepBuilder& StepBuilder::lend(Lending lending) {
  step().lending = lending;
  return *this;
}

StepBuilder& StepBuilder::by_put(Access access) {
  step().by_put = access == Access::put;
  return *this;
}

StepBuilder& StepBuilder::after_earlier_steps() {
  step().after_earlier_steps = true;
  return *this;
}

StepBuilder& StepBuilder::even_if_empty() {
  step().even_if_empty = true;
  return *this;
}

std::vector<Step> Schedule::build(Recipe recipe, const Shape& shape, int rank, const Problem& problem) {
  State state{shape, rank, problem, problem.input(rank, shape.size()), problem.output(rank, shape.size())};
  Schedule schedule{state};
  const CollectiveTraits& traits = traits_of(problem.collective);
  if (traits.is_neighborhood) {
    recipe(schedule);
  } else if (shape.size() > 1) {
    const std::vector<int> receivers = peers_to_signal(problem, traits.input, problem.input_layout, rank);
    const std::vector<int> senders = peers_to_signal(problem, traits.output, problem.output_layout, rank);
    if (!receivers.empty()) schedule.step().to(receivers).by_put();
    recipe(schedule);
    if (!senders.empty()) schedule.step().from(senders).by_put();
  } else if (problem.collective != Collective::exscan) {  // A copy, so that no algorithm need think of one rank.
    Block own = schedule.input_block(0);
    if (problem.scales) {
      const Block partial = schedule.scratch(own);
      schedule.step().read(std::exchange(own, partial)).write(partial);
    }
    schedule.step().read(own).write(schedule.output_block(0));
  }
  return std::move(state.steps);
}

Block Schedule::scratch(Block like) {
  const Block block{Area::scratch, state_->scratch_used, like.count};
  state_->scratch_used += like.count;
  return block;
}

Blocks Schedule::scratch(Blocks like) {
  for (Block& block : like) block = scratch(block);
  return like;
}

StepBuilder Schedule::step() {
  state_->steps.emplace_back().lane = lane_;
  return {*this, state_->steps.size() - 1};
}

Block Schedule::frame(Block block) {
  const Block made = scratch(Block{.count = Framing::bytes});
  step().write(made).step().framing = {block, std::nullopt};
  return made;
}

void Schedule::unframe(Block frame, int sender, Block block) {
  step().read(frame).step().framing = {block, team_rank(sender)};
}

Schedule Schedule::on_lane(Lane lane) const {
  Schedule view = *this;
  view.lane_ = lane;
  return view;
}

Schedule Schedule::node() const {
  const Shape& shape = state_->shape;
  const int root = state_->problem.root;
  Schedule view = *this;
  view.members_ = shape.node_ranks(state_->rank);
  view.size_ = static_cast<int>(view.members_.size());
  view.rank_ = shape.local_rank(state_->rank);
  view.team_root_ = shape.same_node(root, state_->rank) ? root : view.members_.front();
  view.root_ = shape.local_rank(view.team_root_);
  return view;
}

Schedule Schedule::socket() const {
  std::vector<int>& ranks = state_->socket_ranks;
  const auto is_here = [&](int rank) { return shape().socket_number(rank) == shape().socket_number(state_->rank); };
  if (ranks.empty()) std::ranges::copy_if(shape().node_ranks(state_->rank), std::back_inserter(ranks), is_here);
  Schedule view = *this;
  view.members_ = ranks;
  view.size_ = static_cast<int>(ranks.size());
  view.rank_ = static_cast<int>(std::ranges::find(ranks, state_->rank) - ranks.begin());
  view.team_root_ = ranks.front();
  view.root_ = 0;
  return view;
}

std::optional<Schedule> Schedule::across_nodes() const {
  if (!node().is_root()) return std::nullopt;
  Schedule view = on_rail(0);
  view.team_root_ = state_->problem.root;
  return view;
}

Schedule Schedule::on_rail(int rail) const {
  Schedule view = *this;
  view.members_ = {};
  view.rail_ = rail;
  view.size_ = shape().nodes();
  view.rank_ = shape().node_of(state_->rank);
  view.root_ = shape().node_of(state_->problem.root);
  view.team_root_ = shape().on_rail(view.root_, rail);
  return view;
}

int Schedule::in_team(int rank) const {
  if (rank == root_) return team_root_;
  return !members_.empty() ? members_[at(rank)] : rail_ ? shape().on_rail(rank, *rail_) : rank;
}

int Schedule::team_rank(int peer) const {
  if (peer < 0 || peer >= size_ || peer == rank_) {
    throw FlawedSchedule{Flaw::malformed, text("rank ", rank_, " of ", size_, " names rank ", peer, " as a peer")};
  }
  return in_team(peer);
}

}  // namespace mullion::detail
