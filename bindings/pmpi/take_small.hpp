#pragma once

#include "bindings/pmpi/take.hpp"

// The commonest call is small, has one predefined datatype, and runs on its communicator's own team. For such a call
// take_or() would only run the engine, after asking much that cannot matter. This asks no more than whether it is one.
namespace mullion::detail {

/// Returns `run(call)` if both buffers are in order and need no more than their addresses, and else false. Operands,
/// or a Call that were returned, would go through memory.
template <Collective C>
bool run_if_plain(const Datatypes& datatypes, const CommunicatorState& record, const MpiCall& mpi, auto run) {
  if constexpr (C == Collective::barrier) return run(Call{{0, 0, Action::collective, C}});
  constexpr CollectiveTraits traits = traits_of(C);
  const bool is_root = record.rank == mpi.root;
  const bool in_place = passes_in_place(C, mpi, is_root);
  if (in_place && C == Collective::scatter) return false;
  const std::size_t sent = blocks_in(traits.input, record.size, is_root);
  const std::size_t inputs = in_place ? 0 : sent;
  const std::size_t outputs = std::max(blocks_in(traits.output, record.size, is_root), sent - inputs);
  const MPI_Count count = inputs > 0 ? mpi.send.count : mpi.receive.count;
  MPI_Datatype datatype = inputs > 0 ? mpi.send.datatype : mpi.receive.datatype;
  const auto is_in_order = [&](const MpiBuffer& buffer) {
    return buffer.count == count && buffer.datatype == datatype && buffer.address != nullptr &&
           buffer.address != MPI_IN_PLACE;
  };
  if (count <= 0 || count > MPI_Count{Board::capacity_for(2)}) return false;
  if ((inputs > 0 && !is_in_order(mpi.send)) || (outputs > 0 && !is_in_order(mpi.receive))) return false;
  const TypeInfo* const type = datatypes.find(datatype);
  if (type == nullptr || !type->dense) return false;

  const std::size_t bytes = static_cast<std::size_t>(count) * type->size;
  const std::span read{displaced(mpi.send.address, 0), inputs * bytes};
  const std::span written{displaced(mpi.receive.address, 0), outputs * bytes};
  const std::optional<Op::Kind> kind = traits.reduces ? type->reduction_for(mpi.op) : Signature{}.op;
  if (!kind || overlap(read, written)) return false;
  const DType element = traits.reduces ? type->type : Signature{}.type;
  return run(Call{{bytes, traits.rooted ? mpi.root : 0, Action::collective, C, element, *kind},
                  in_place ? written.data() : read.data(),
                  written.data(),
                  in_place});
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
