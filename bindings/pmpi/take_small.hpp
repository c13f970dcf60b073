#pragma once

#include "bindings/pmpi/take.hpp"

// The commonest call is small, has one predefined datatype, and runs on its communicator's own team. For such a call
// take_or() would only run the engine, after asking much that cannot matter. This asks no more than whether it is one.
namespace mullion::detail {

/// Returns `run(call)` if both buffers are in order and need no more than their addresses, and else false. A Call that
/// were returned would go through memory.
template <Collective C>
bool run_if_plain(const Datatypes& datatypes, const CommunicatorState& record, const MpiCall& mpi, auto run) {
  if constexpr (C == Collective::barrier) return run(Call{{0, 0, Action::collective, C}});
  const Operands operands{C, mpi, record.rank, record.size};
  const Side& input = operands.input;
  const Side& output = operands.output;
  const MPI_Count count = input.blocks > 0 ? input.buffer.count : output.buffer.count;
  MPI_Datatype datatype = input.blocks > 0 ? input.buffer.datatype : output.buffer.datatype;
  const auto is_in_order = [&](const Side& side) {
    return side.blocks == 0 || (side.buffer.count == count && side.buffer.datatype == datatype &&
                                side.buffer.address != nullptr && side.buffer.address != MPI_IN_PLACE);
  };
  if (count <= 0 || count > MPI_Count{Board::capacity_for(2)} || !is_in_order(input) || !is_in_order(output))
    return false;
  const TypeInfo* const type = datatypes.find(datatype);
  if (type == nullptr || !type->dense) return false;

  const std::size_t bytes = static_cast<std::size_t>(count) * type->size;
  const std::span read{displaced(input.buffer.address, 0), input.blocks * bytes};
  const std::span written{displaced(output.buffer.address, 0), output.blocks * bytes};
  constexpr bool reduces = traits_of(C).reduces;
  const std::optional<Op::Kind> kind = reduces ? type->reduction_for(mpi.op) : Signature{}.op;
  if (!kind || overlap(read, written)) return false;
  return run(Call{{bytes, traits_of(C).rooted ? mpi.root : 0, Action::collective, C,
                   reduces ? type->type : Signature{}.type, *kind},
                  operands.in_place ? written.data() : read.data(),
                  written.data(),
                  operands.in_place});
}

/// Runs the call if it is such a one. It throws if that fails.
template <Collective C>
bool take_if_small(DropIn& drop_in, const MpiCall& mpi) {
  if (drop_in.report.is_kept() || drop_in.skips({C})) return false;
  const CommunicatorState* const record = drop_in.communicators->find_at_once(mpi.communicator);
  if (record == nullptr || record->is_left_to_mpi() || record->team == nullptr) return false;
  TeamState& team = *record->team;
  if (!team.collectives || team.context.tuned != nullptr || has_foreign_gpu()) return false;
  if (traits_of(C).rooted && (mpi.root < 0 || mpi.root >= record->size)) return false;
  return run_if_plain<C>(drop_in.datatypes, *record, mpi, [&](const Call& call) {
    if (!Engine::of(team).has_shortcut_for(C, call.signature.bytes)) return false;
    run_on(team, [&](Engine& engine) { engine.run<C>(call); });
    return true;
  });
}

}  // namespace mullion::detail
