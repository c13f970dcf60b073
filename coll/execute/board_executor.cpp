#include "coll/execute/board_executor.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t words_in_block = Board::capacity / sizeof(std::max_align_t);

}  // namespace

const BoardPlan& BoardExecutor::plan_for(Schedule::Recipe recipe, Collective collective, int root) {
  const std::pair key{reinterpret_cast<std::uintptr_t>(recipe), root};
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second;
  BoardPlan plan = BoardPlan::compile(recipe, shape_, rank_, collective, root);
  scratch_.resize(std::max(scratch_.size(), (plan.locals - BoardPlan::first_scratch) * words_in_block));
  return plans_.emplace(key, std::move(plan)).first->second;
}

void BoardExecutor::begin(Schedule::Recipe recipe, const Call& call, const CallId& id) {
  const Signature& signature = call.signature;
  plan_ = &plan_for(recipe, signature.collective, traits_of(signature.collective).rooted ? signature.root : 0);
  call_ = call;
  id_ = id;
  bytes_ = only_signals(signature.collective) ? 0 : signature.bytes;
  if (plan_->posts > board_.rings().for_length(bytes_))
    throw FlawedSchedule{Flaw::malformed, "a call has more posts than the board has rings"};
  if (call.in_place && signature.collective == Collective::broadcast && rank_ == signature.root)
    call_.output = const_cast<std::byte*>(call.input);  // which is then not written
  next_step_ = bytes_ > 0 || only_signals(signature.collective) ? 0 : plan_->steps.size();
  has_cells_ = false;
}

Progress BoardExecutor::advance() {
  const std::size_t first = next_step_;
  for (; next_step_ < plan_->steps.size(); ++next_step_) {
    const BoardPlan::Step& step = plan_->steps[next_step_];
    if ((step.posts > 0 && !may_post()) || !has_operands(step) || !may_send(step))
      return next_step_ > first ? Progress::some : Progress::none;
    run(step);
  }
  if (const std::optional<int> peer = shape_.nodes() > 1 ? channels_->dependent_peer() : std::nullopt) {
    awaited_ = *peer;
    return next_step_ > first ? Progress::some : Progress::none;
  }
  if (has_cells_ && !traits_of(call_.signature.collective).rooted) all_reached_ = id_.number;
  return Progress::finished;
}

// A rank that has reached a later call is done with the cells of an earlier one.
bool BoardExecutor::may_post() {
  if (has_cells_) return true;
  Use& last = uses_[id_.number % uses_.size()];
  if (last.plan != nullptr && last.number >= all_reached_) {
    for (const int reader : last.plan->readers) {
      std::uint64_t& reached = reached_[at(shape_.local_rank(reader))];
      if (reached <= last.number) reached = board_.reached_by(reader);
      if (reached <= last.number) return awaited_ = reader, false;
    }
  }
  last = {id_.number, plan_};
  return has_cells_ = true;
}

// It looks at all of them, so that their cache lines travel at once.
bool BoardExecutor::has_operands(const BoardPlan::Step& step) {
  awaited_ = any_rank;
  operands_.clear();
  for (const BoardPlan::Operand& operand : step.operands) {
    const std::byte* const data = find_operand(operand);
    if (data == nullptr && operand.peer) awaited_ = *operand.peer;
    operands_.push_back({data, Form::element});
  }
  return awaited_ == any_rank;
}

// Null if it has yet to come.
const std::byte* BoardExecutor::find_operand(const BoardPlan::Operand& operand) {
  static_assert(Board::capacity <= MessageHeader::most_enclosed, "a message has no bytes left to fetch");
  const auto& [peer, index] = operand;
  if (!peer) return address_of(index);
  if (!shape_.same_node(*peer, rank_)) {
    const Arrival* const arrival = channels_->to(*peer).peek({*peer}, id_);
    return arrival != nullptr ? arrival->data : nullptr;
  }
  const Board::Cell cell = board_.cell_for(*peer, id_, index, bytes_);
  return cell.has(id_) ? cell.payload(bytes_) : nullptr;
}

bool BoardExecutor::may_send(const BoardPlan::Step& step) {
  if (step.far_receivers.empty()) return true;
  for (const Link link : step.far_receivers) {
    if (!channels_->to(link.peer).has_credit(link)) return awaited_ = link.peer, false;
  }
  slot_ = channels_->pool().acquire(bytes_, SendPriority::oldest);
  if (slot_ == nullptr) awaited_ = channels_->pool().awaited_reader().value_or(any_rank);
  return slot_ != nullptr;
}

void BoardExecutor::run(const BoardPlan::Step& step) {
  const std::byte* result = bytes_ > 0 ? operands_.front().data : nullptr;
  if (bytes_ > 0 && operands_.size() > 1) {
    const Reduction& reduction = kernels_.reduction(call_.signature.type, Op{call_.signature.op});
    reduction.kernel({address_of(*step.target), Form::element, shape_.size()}, operands_,
                     bytes_ / reduction.element_size);
    result = address_of(*step.target);
  }
  if (!step.far_receivers.empty()) {
    copy_bytes(slot_->data(), result, bytes_);
    channels_->send_staged(step.far_receivers, *slot_, bytes_, {}, id_);
  }
  for (std::size_t post = step.first_post; post < step.first_post + step.posts; ++post) {
    const Board::Cell cell = board_.cell_for(rank_, id_, post, bytes_);
    if (bytes_ > 0) copier_.copy(cell.payload(bytes_), result, bytes_);
    cell.post(id_);
  }
  if (bytes_ > 0 && step.target && address_of(*step.target) != result)
    copy_bytes(address_of(*step.target), result, bytes_);
  for (const auto& [peer, post] : step.operands) {
    if (peer && !shape_.same_node(*peer, rank_)) channels_->to(*peer).release({*peer});
  }
}

std::byte* BoardExecutor::address_of(BoardPlan::Local local) {
  if (local == BoardPlan::input) return const_cast<std::byte*>(call_.input);
  if (local == BoardPlan::output) return call_.output;
  return reinterpret_cast<std::byte*>(&scratch_[(local - BoardPlan::first_scratch) * words_in_block]);
}

}  // namespace mullion::detail
