#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "bindings/pmpi/aliasing.hpp"
#include "bindings/pmpi/drop_in.hpp"
#include "bindings/pmpi/mirror.hpp"
#include "bindings/pmpi/policy.hpp"
#include "bindings/pmpi/taken_call.hpp"
#include "bindings/pmpi/uneven_operands.hpp"

// Whether the drop-in takes a call. For a legal call the answer is the same on all ranks: it never depends on a
// datatype's layout or on a buffer. A call that MPI would refuse is left to MPI, which reports it in its own way.
namespace mullion::detail {

/// Whether `input` is the very block of `output` for which MPI wants MPI_IN_PLACE.
inline bool is_aliased(Collective collective, const Side& input, const Side& output, int rank) {
  const auto own_block = [rank](const Side& side) {
    return displaced(side.buffer.address, rank * static_cast<std::ptrdiff_t>(side.bytes_of(0)));
  };
  const bool is_gathered = collective == Collective::gather || collective == Collective::allgather;
  const void* const read = collective == Collective::scatter ? own_block(input) : input.buffer.address;
  const void* const written = is_gathered ? own_block(output) : output.buffer.address;
  return read == written && input.blocks > 0 && output.blocks > 0 && input.bytes_of(0) > 0 &&
         input.buffer.address != MPI_BOTTOM && input.buffer.datatype == output.buffer.datatype &&
         input.buffer.count == output.buffer.count && (input.type.dense || traits_of(collective).reduces);
}

/// These complete a call's operands. Verdict::handled unless it must be left to MPI for its arguments.
Verdict describe_uneven(DropIn& drop_in, UnevenOperands& operands, const CommunicatorState& record,
                        const UnevenMpiCall& mpi);

inline Verdict describe_equal(DropIn& drop_in, Collective collective, Operands& operands, int rank) {
  if (const Verdict verdict = operands.describe(drop_in.datatypes); verdict != Verdict::handled) return verdict;
  const Side& input = operands.input;
  operands.signature.bytes = input.blocks > 0 ? input.bytes_of(0) : operands.output.bytes_of(0);
  if (is_aliased(collective, input, operands.output, rank)) [[unlikely]] {
    if (mpi_refuses_aliasing(*drop_in.packer, collective, input.buffer.count)) return Verdict::refused;
  }
  return Verdict::handled;
}

/// Most calls with equal blocks need nothing that a TakenCall would own.
inline bool is_plain(const Operands& operands) {
  return operands.sizes_agree() && operands.input.is_plain() && operands.output.is_plain() &&
         !overlap(operands.input.bytes(), operands.output.bytes()) && !has_foreign_gpu() &&
         !operands.has_program_operator();
}

inline Call plain_call(const Operands& operands) {
  std::byte* const output = operands.output.bytes().data();
  return {operands.signature.rebuilt(), operands.in_place ? output : operands.input.bytes().data(), output,
          operands.in_place};
}

/// Runs `call` on the team. If it fails for what the ranks have passed, the team is left ready for the next.
template <class Run>
void run_on(TeamState& team, Run call) {
  try {
    call(Engine::of(team));
  } catch (...) {
    if (team.collectives && Engine::of(team).recover()) throw;
    team.pass_on_failure();
  }
}

/// Throws the exception being handled, by which a call has failed before it began. The ranks that wait for it learn so.
[[noreturn]] void fail_to_prepare(TeamState& team, const Signature& signature);

/// Runs `prepare`, which comes before a call on the team.
template <class Prepare>
auto prepare_on(TeamState& team, const Signature& signature, Prepare prepare) {
  try {
    return prepare();
  } catch (...) {
    fail_to_prepare(team, signature);
  }
}

/// Makes a TakenCall, and has `run` run it.
using RunTaken = void (*)(Engine&, const TakenCall&);
void run_taken(DropIn& drop_in, TeamState& team, const Operands& operands, RunTaken run);

/// The same for a call with equal blocks. It finds the operands again, so that a plain call never has to store them.
void run_taken(DropIn& drop_in, TeamState& team, MpiCall mpi, Signature signature, RunTaken run);

/// Why MPI is as fast, or Verdict::handled if it is not. A GPU-aware MPI moves large blocks between GPUs without the
/// host. But it reduces them on the host, which a single pass does not.
inline Verdict verdict_on_speed(const DropIn& drop_in, TeamState& team, const Signature& signature) {
  if (mpi_may_lose_first_rank(signature.collective, team.context.shape)) return Verdict::handled;
  const bool is_for_gpus = drop_in.reduces_on_gpus() && traits_of(signature.collective).reduces &&
                           MappedCall::serves(signature, team.context.shape);
  if (may_be_large(signature) && drop_in.has_gpu_aware_mpi() && !is_for_gpus) return Verdict::gpu_aware_mpi;
  if (team.context.tuned != nullptr) [[unlikely]] {
    const std::optional<bool> measured = Engine::of(team).selector().prefers_mpi(signature);
    if (measured) return *measured ? Verdict::tuned : Verdict::handled;
  }
  return may_be_large(signature) && team.context.shape.nodes() > 1 && !is_for_gpus ? Verdict::across_nodes
                                                                                   : Verdict::handled;
}

/// The team for a call whose arguments are good, or else why it is left to MPI.
struct TeamChoice {
  TeamState* team;
  Verdict verdict = Verdict::handled;
};
inline TeamChoice choose_team(DropIn& drop_in, CommunicatorState& record, Signature signature,
                              MpiForm form = MpiForm::blocking, const Neighbors* neighbors = nullptr) {
  const bool must_take = drop_in.mode() == DropInMode::always || mpi_may_err(signature, record.size) ||
                         (neighbors != nullptr && mpi_may_swap_blocks(*neighbors));
  if (record.team == nullptr && record.size == 1 && !must_take && !rounds(signature))
    return {nullptr, Verdict::one_rank};
  TeamState& team = form == MpiForm::blocking ? drop_in.teams->team_for(record, signature.collective)
                                              : drop_in.teams->team_at_once(record);
  const Verdict verdict = verdict_on_speed(drop_in, team, signature);
  if (verdict == Verdict::handled || must_take || (rounds(signature) && team.context.settings.reproducible == true)) {
    return {&team};
  }

  // The call takes a number all the same, for a rank that passed something else and so keeps it.
  if (form != MpiForm::blocking) signature.action = Action::started_collective;
  team.context.monitor.enter(signature);
  return {nullptr, verdict};
}

/// These run a call unless it is left to MPI. The first is for the v forms, and MPI_Reduce_scatter.
Outcome try_run_uneven(DropIn& drop_in, Collective collective, CommunicatorState& record, const UnevenMpiCall& mpi);

template <Collective C>
Outcome try_run(DropIn& drop_in, CommunicatorState& record, const MpiCall& mpi) {
  if (!traits_of(C).reduces && record.size == 1 && record.team == nullptr && drop_in.mode() != DropInMode::always)
    return {Verdict::one_rank};  // as choose_team() would say, after the cost of reading the datatypes
  Operands operands{C, mpi, record.rank, record.size};
  if (const Verdict verdict = describe_equal(drop_in, C, operands, record.rank); verdict != Verdict::handled)
    return {verdict};
  const Signature signature = operands.signature.rebuilt();
  const auto [team, verdict] = choose_team(drop_in, record, signature.rebuilt());
  if (team == nullptr) return {verdict};

  if (is_plain(operands)) [[likely]] {
    const Call call = plain_call(operands);
    run_on(*team, [&](Engine& engine) { engine.run<C>(call); });
  } else {
    run_taken(drop_in, *team, mpi, signature, [](Engine& engine, const TakenCall& taken) {
      taken.extras().custom ? engine.run(taken.call(), taken.extras()) : engine.run<C>(taken.call());
    });
  }
  if (record.is_in_call) Teams::credit_size(record, C, signature.bytes);
  return {Verdict::handled, operands.larger_bytes()};
}

/// Ends the loan of a team that a call has borrowed.
struct EndOfCall {
  ~EndOfCall() {
    if (communicator.is_in_call) teams.end_call(communicator);
  }
  Teams& teams;
  CommunicatorState& communicator;
};

/// Returns `attempt(record)`, unless the call is left to MPI for its function, its communicator or its root.
template <class Attempt>
Outcome judge(DropIn& drop_in, CollectiveFunction function, const MpiCall& mpi, Attempt attempt) {
  if (drop_in.skips(function)) return {drop_in.reason_to_skip()};
  CommunicatorState* const record = drop_in.communicators->find(mpi.communicator);
  if (record == nullptr) return {Verdict::refused};
  if (record->is_left_to_mpi()) return {record->verdict};
  if (function.form != MpiForm::blocking && record->size > 1) {
    if (!drop_in.teams->is_on_one_node(*record)) return {Verdict::deferred_by_mpi};
    if (drop_in.verdict_on_deferring() != Verdict::handled) return {drop_in.verdict_on_deferring()};
  }
  const EndOfCall end_of_call{*drop_in.teams, *record};
  const bool has_good_root = mpi.root >= 0 && mpi.root < record->size;
  const Outcome outcome = has_good_root ? attempt(*record) : Outcome{Verdict::refused};
  if (outcome.verdict == Verdict::refused) drop_in.teams->refuse(*record, function, has_good_root ? mpi.root : 0);
  return outcome;
}

template <Collective C, class MpiArguments>
Outcome judge_and_run(DropIn& drop_in, const MpiArguments& mpi) {
  return judge(drop_in, {C}, mpi, [&](CommunicatorState& record) {
    if constexpr (traits_of(C).counts == Counts::equal) {
      return try_run<C>(drop_in, record, mpi);
    } else {
      return try_run_uneven(drop_in, C, record, UnevenMpiCall{mpi});
    }
  });
}

/// Runs the call, or else `forward(send, receive)` with its two buffers, and returns MPI's status.
template <Collective C, class MpiArguments, class Forward>
int take_or(DropIn& drop_in, const MpiArguments& mpi, Forward forward) {
  const bool is_reported = drop_in.report.is_kept();
  const auto start = is_reported ? Report::Clock::now() : Report::Clock::time_point{};
  Outcome outcome{Verdict::handled};
  int status = MPI_SUCCESS;
  bool is_in_mpi = false;
  const auto call_mpi = [&](const void* send, void* receive) {
    is_in_mpi = true;
    const int result = forward(send, receive);
    is_in_mpi = false;
    return result;
  };
  try {
    outcome = judge_and_run<C>(drop_in, mpi);
    if (outcome.verdict != Verdict::handled && can_mirror(C) && may_have_gpu() && drop_in.hides_device_memory()) {
      status = forward_from_host(C, UnevenMpiCall{mpi}, call_mpi);
    } else if (outcome.verdict != Verdict::handled) {
      status = call_mpi(mpi.send.address, const_cast<void*>(mpi.receive.address));
    }
  } catch (const std::exception& failure) {
    if (is_in_mpi) throw;  // an error handler's
    status = DropIn::raise(mpi.communicator, failure);
  }
  if (is_reported) drop_in.report.count({{C}, mpi.communicator, mpi.op, mpi.send.datatype}, outcome, start);
  return status;
}

/// Makes a request for a nonblocking or persistent call, or else calls `forward`. Returns MPI's status.
int defer_or(DropIn& drop_in, CollectiveFunction function, const UnevenMpiCall& mpi, MPI_Request* request,
             const std::function<int()>& forward);

}  // namespace mullion::detail
