#pragma once

#include <algorithm>
#include <optional>

#include "bindings/pmpi/aliasing.hpp"
#include "bindings/pmpi/drop_in.hpp"
#include "bindings/pmpi/mirror.hpp"
#include "bindings/pmpi/policy.hpp"
#include "lib/limits.hpp"

// Whether the drop-in takes a call. For a legal call the answer is the same on all ranks: it never depends on a
// datatype's layout or on a buffer. A call that MPI would refuse is left to MPI, which reports it in its own way.
namespace mullion::detail {

/// One of a call's buffers, as this rank uses it.
struct Side {
  MpiBuffer buffer{};
  TypeInfo type{};
  std::size_t blocks = 0;  ///< 0 if it is not used
  std::size_t block_bytes = 0;

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(const_cast<void*>(buffer.address)), blocks * block_bytes};
  }

  /// False if MPI would refuse it.
  bool describe(const Datatypes& datatypes) {
    if (blocks == 0) return true;
    const std::optional<TypeInfo> info = datatypes.describe(buffer.datatype);
    if (!info || buffer.count < 0 || buffer.address == MPI_IN_PLACE) return false;
    type = *info;
    if (__builtin_mul_overflow(type.size, buffer.count, &block_bytes) || block_bytes > largest_size) return false;
    return buffer.address != nullptr || block_bytes == 0 || !type.dense;
  }

  /// For a reduction, whose pairs lie as C's structs do. A padded one is still copied, since its padding is the
  /// program's.
  void make_room_for_padding() {
    if (!type.dense && blocks > 0) block_bytes = size_of(type.type) * static_cast<std::size_t>(buffer.count);
  }

  [[nodiscard]] bool is_plain() const { return blocks == 0 || block_bytes == 0 || type.dense; }
};

/// Whether `input` is the very block of `output` for which MPI wants MPI_IN_PLACE.
template <Collective C>
bool is_aliased(const Side& input, const Side& output, int rank) {
  const auto own_block = [rank](const Side& side) {
    return displaced(side.buffer.address, rank * static_cast<MPI_Count>(side.block_bytes));
  };
  const bool is_gathered = C == Collective::gather || C == Collective::allgather;
  const void* const read = C == Collective::scatter ? own_block(input) : input.buffer.address;
  const void* const written = is_gathered ? own_block(output) : output.buffer.address;
  return read == written && input.blocks > 0 && output.blocks > 0 && input.block_bytes > 0 &&
         input.buffer.address != MPI_BOTTOM && input.buffer.datatype == output.buffer.datatype &&
         input.buffer.count == output.buffer.count && (input.type.dense || traits_of(C).reduces);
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

/// Runs a call whose buffers have gaps, overlap, or disagree in size. In place, `output` is the one buffer.
void run_awkward(DropIn& drop_in, TeamState& team, Call call, Side input, Side output,
                 void (*run)(Engine&, const Call&));

/// Why MPI is as fast, or Verdict::handled if it is not. A GPU-aware MPI moves large blocks between GPUs without the
/// host.
inline Verdict verdict_on_speed(const DropIn& drop_in, TeamState& team, const Signature& signature) {
  if (may_be_large(signature) && drop_in.has_gpu_aware_mpi()) return Verdict::gpu_aware_mpi;
  if (team.roster.tuned != nullptr) [[unlikely]] {
    const std::optional<bool> measured = Engine::of(team).selector().prefers_mpi(signature);
    if (measured) return *measured ? Verdict::tuned : Verdict::handled;
  }
  return may_be_large(signature) && team.roster.shape.nodes() > 1 ? Verdict::across_nodes : Verdict::handled;
}

/// The team for a call whose arguments are good, or else why it is left to MPI.
struct TeamChoice {
  TeamState* team;
  Verdict verdict = Verdict::handled;
};
inline TeamChoice choose_team(DropIn& drop_in, CommunicatorState& record, const Signature& signature) {
  const bool must_take = drop_in.mode() == DropInMode::always || mpi_may_err(signature, record.size);
  if (record.team == nullptr && record.size == 1 && !must_take && !rounds(signature))
    return {nullptr, Verdict::one_rank};
  TeamState& team = drop_in.teams->team_for(record, signature);
  Verdict verdict = verdict_on_speed(drop_in, team, signature);
  if (verdict == Verdict::handled && record.team == nullptr && signature.bytes >= smallest_large_block &&
      !rounds(signature)) {
    verdict = Verdict::newcomer;
  }
  if (verdict == Verdict::handled || must_take || (rounds(signature) && team.roster.settings.reproducible == true)) {
    return {&team};
  }

  // The call takes a number all the same, for a rank that passed something else and so keeps it.
  team.roster.monitor.enter(signature);
  return {nullptr, verdict};
}

/// These run a call unless it is left to MPI. The first is for the v forms, and MPI_Reduce_scatter.
Outcome try_run_uneven(DropIn& drop_in, Collective collective, CommunicatorState& record, const UnevenMpiCall& mpi);

template <Collective C>
Outcome try_run(DropIn& drop_in, CommunicatorState& record, const MpiCall& mpi) {
  constexpr CollectiveTraits traits = traits_of(C);
  const bool is_root = record.rank == mpi.root;
  Side input{mpi.send, {}, blocks_in(traits.input, record.size, is_root)};
  Side output{mpi.receive, {}, blocks_in(traits.output, record.size, is_root)};
  const bool in_place = (C == Collective::scatter ? mpi.receive : mpi.send).address == MPI_IN_PLACE &&
                        (is_root || !traits.rooted || C == Collective::broadcast);
  if (in_place) {
    output = {C == Collective::scatter ? mpi.send : mpi.receive, {}, std::max(input.blocks, output.blocks)};
    input.blocks = 0;
  }
  if (C == Collective::exscan && record.rank == 0 && !in_place) output.blocks = 0;
  if (!input.describe(drop_in.datatypes) || !output.describe(drop_in.datatypes)) return {Verdict::refused};

  const Side& measure = input.blocks > 0 ? input : output;
  Signature signature{0, mpi.root, Action::collective, C};
  if constexpr (traits.reduces) {
    const std::optional<Op::Kind> op = measure.type.reduction_for(mpi.op);
    if (!op) return {Verdict::no_kernel};
    signature.type = measure.type.type;
    signature.op = *op;
    input.make_room_for_padding();
    output.make_room_for_padding();
  }
  signature.bytes = measure.block_bytes;
  if (is_aliased<C>(input, output, record.rank) && mpi_refuses_aliasing(*drop_in.packer, C, mpi.send.count))
      [[unlikely]] {
    return {Verdict::refused};
  }
  const auto [team, verdict] = choose_team(drop_in, record, signature);
  if (team == nullptr) return {verdict};

  const Call call{signature, (in_place ? output : input).bytes().data(), output.bytes().data(), in_place};
  const bool sizes_agree = input.blocks == 0 || output.blocks == 0 || input.block_bytes == output.block_bytes;
  run_on(*team, [&, &state = *team](Engine& engine) {
    if (sizes_agree && input.is_plain() && output.is_plain() && !overlap(input.bytes(), output.bytes()) &&
        !has_foreign_gpu()) [[likely]] {
      engine.run<C>(call);
    } else {
      run_awkward(drop_in, state, call, input, output, [](Engine& same, const Call& plain) { same.run<C>(plain); });
    }
  });
  return {Verdict::handled, std::max(input.bytes().size(), output.bytes().size())};
}

template <Collective C, class MpiArguments>
Outcome judge_and_run(DropIn& drop_in, const MpiArguments& mpi) {
  if (drop_in.skips(C)) return {drop_in.reason_to_skip()};
  CommunicatorState* const record = drop_in.communicators->find(mpi.communicator);
  if (record == nullptr) return {Verdict::refused};
  if (record->is_left_to_mpi()) return {record->verdict};
  struct EndOfCall {
    ~EndOfCall() {
      if (communicator.is_in_call) teams.end_call(communicator);
    }
    Teams& teams;
    CommunicatorState& communicator;
  } const end_of_call{*drop_in.teams, *record};
  const bool has_good_root = mpi.root >= 0 && mpi.root < record->size;
  Outcome outcome{Verdict::refused};
  if (has_good_root) {
    if constexpr (traits_of(C).counts == Counts::equal) {
      outcome = try_run<C>(drop_in, *record, mpi);
    } else {
      outcome = try_run_uneven(drop_in, C, *record, mpi);
    }
  }
  if (outcome.verdict == Verdict::refused) drop_in.teams->refuse(*record, C, has_good_root ? mpi.root : 0);
  return outcome;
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
    if (outcome.verdict != Verdict::handled && may_have_gpu() && drop_in.hides_device_memory()) {
      status = forward_from_host(*drop_in.packer, C, UnevenMpiCall{mpi}, call_mpi);
    } else if (outcome.verdict != Verdict::handled) {
      status = call_mpi(mpi.send.address, const_cast<void*>(mpi.receive.address));
    }
  } catch (const std::exception& failure) {
    if (is_in_mpi) throw;  // an error handler's
    status = DropIn::raise(mpi.communicator, failure);
  }
  if (is_reported) drop_in.report.count(C, outcome, start);
  return status;
}

}  // namespace mullion::detail
