#include "bindings/pmpi/communicators.hpp"

#include <algorithm>

#include "lib/hash.hpp"

namespace mullion::detail {
namespace {

CommunicatorState state_of(MPI_Comm communicator, std::uint64_t id) {
  return {communicator, rank_in(communicator), ranks_in(communicator), id, std::make_shared<Members>(communicator)};
}

}  // namespace

Communicators::Making*& Communicators::Making::innermost() {
  [[gnu::tls_model("initial-exec")]] static thread_local Making* making = nullptr;
  return making;
}

// MPICH 4.0 leaves a deleted attribute in its list until the last is gone. A callback that asks for another attribute,
// or for the topology, would then read ours after it was freed.
Communicators::Freeing::Freeing(Communicators& all, MPI_Comm communicator)
    : all_(all), communicator_(communicator), outer_(std::exchange(innermost(), this)) {
  const CommunicatorState* const state = all.find(communicator);
  if (state != nullptr && state->members && state != &all.world_ && state != &all.self_)
    PMPI_Comm_delete_attr(communicator, all.key_);
}

Communicators::Freeing::~Freeing() {
  innermost() = outer_;
  if (state_ != nullptr) all_.note_freed(*state_);
}

Communicators::Freeing*& Communicators::Freeing::innermost() {
  [[gnu::tls_model("initial-exec")]] static thread_local Freeing* freeing = nullptr;
  return freeing;
}

Communicators::Freeing* Communicators::Freeing::of(MPI_Comm communicator) {
  Freeing* freeing = innermost();
  while (freeing != nullptr && freeing->communicator_ != communicator) freeing = freeing->outer_;
  return freeing;
}

Communicators::Communicators(Teams& teams)
    : teams_(teams),
      world_(state_of(MPI_COMM_WORLD, teams.world().context.id())),
      self_(state_of(MPI_COMM_SELF, derived_id(world_.id, 0))) {
  world_.team = &teams.world();
  check_mpi(PMPI_Comm_create_keyval(copy, forget, &key_, this), "MPI_Comm_create_keyval");
  for (CommunicatorState* const state : {&world_, &self_}) {
    check_mpi(PMPI_Comm_set_attr(state->handle, key_, state), "MPI_Comm_set_attr");
  }
}

[[gnu::noinline]] CommunicatorState* Communicators::look_up(MPI_Comm communicator) {
  if (communicator == MPI_COMM_SELF) return &self_;
  if (communicator == MPI_COMM_NULL || communicator == MPI_Comm{}) return nullptr;
  CommunicatorState* state = nullptr;
  int is_known = 0;
  if (Freeing* const freeing = Freeing::of(communicator); freeing != nullptr && freeing->state_ != nullptr) {
    state = freeing->state_;
  } else if (PMPI_Comm_get_attr(communicator, key_, static_cast<void*>(&state), &is_known) != MPI_SUCCESS) {
    return nullptr;
  } else if (is_known == 0) {
    return is_intercommunicator(communicator) ? &intercommunicator_ : &unseen_;
  }
  if (state->handle == MPI_COMM_NULL) state->handle = communicator;
  if (is_known != 0) shortcuts_.add(communicator, *state);
  return state;
}

void Communicators::adopt(MPI_Comm parent, MPI_Comm made) {
  CommunicatorState* const source = find(parent);
  const bool inherits = source != nullptr && !source->is_left_to_mpi();
  const std::uint64_t id = inherits ? source->next_child_id() : 0;
  if (made == MPI_COMM_NULL || is_intercommunicator(made)) return;

  auto state = std::make_unique<CommunicatorState>(state_of(made, id));
  // Found without a message, since another job's ranks may not have the drop-in at all.
  if (!inherits && std::ranges::count(state->members->in_world(teams_.world_group()), MPI_UNDEFINED) > 0) {
    state->verdict = Verdict::beyond_the_world;
  } else if (!inherits) {  // The program has no handle to it yet, so none of its calls can be in the way.
    state->id = derived_id(derived_id(~world_.id, at(world_.rank)), ++ids_proposed_);
    check_mpi(PMPI_Bcast(&state->id, 1, MPI_UINT64_T, 0, made), "MPI_Bcast");
  }
  check_mpi(PMPI_Comm_set_attr(made, key_, state.get()), "MPI_Comm_set_attr");
  std::ignore = state.release();  // until release()
}

std::optional<CommunicatorState> Communicators::next_duplicate(MPI_Comm parent) {
  CommunicatorState* const source = find(parent);
  return source != nullptr && source->members ? std::optional{source->make_child()} : std::nullopt;
}

int Communicators::copy(MPI_Comm parent, int /*key*/, void* /*extra*/, void* /*value*/, void* copied, int* is_copied) {
  Making* const making = Making::innermost();
  *is_copied = 0;
  if (making == nullptr || !making->duplicate_ || making->duplicate_->handle != parent) return MPI_SUCCESS;
  auto* const state = new (std::nothrow) CommunicatorState{*std::exchange(making->duplicate_, std::nullopt)};
  if (state == nullptr) return MPI_ERR_NO_MEM;
  state->handle = MPI_COMM_NULL;  // until its first use
  *static_cast<void**>(copied) = state;
  *is_copied = 1;
  return MPI_SUCCESS;
}

int Communicators::forget(MPI_Comm communicator, int /*key*/, void* value, void* extra) {
  Communicators& self = *static_cast<Communicators*>(extra);
  self.shortcuts_.forget(communicator);
  if (value == &self.world_ || value == &self.self_) return MPI_SUCCESS;
  auto* const state = static_cast<CommunicatorState*>(value);
  if (Freeing* const freeing = Freeing::of(communicator)) {
    freeing->state_ = state;
  } else {
    self.note_freed(*state);
  }
  return MPI_SUCCESS;
}

void Communicators::note_freed(CommunicatorState& state) noexcept {
  state.handle = MPI_COMM_NULL;
  release(state);
}

[[gnu::noinline]] void Communicators::end(CommunicatorState& state) noexcept {
  const std::unique_ptr<CommunicatorState> ended{&state};
  teams_.forget(state);
}

}  // namespace mullion::detail
