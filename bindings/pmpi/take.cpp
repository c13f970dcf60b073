#include "bindings/pmpi/take.hpp"

namespace mullion::detail {

void fail_to_prepare(TeamState& team, const Signature& signature) {
  Monitor& monitor = team.context.monitor;
  if (!monitor.may_fail_alone()) throw monitor.break_off_later_calls();
  monitor.refuse(signature.collective, signature.root);
  throw;
}

void run_taken(DropIn& drop_in, TeamState& team, const Operands& operands, RunTaken run) {
  TakenCall taken = prepare_on(team, operands.signature, [&] {
    return TakenCall{*drop_in.packer, operands, team.context.rank(), team.context.size()};
  });
  prepare_on(team, operands.signature, [&] { taken.start(); });
  run_on(team, [&](Engine& engine) { run(engine, taken); });
  taken.finish();
}

void run_taken(DropIn& drop_in, TeamState& team, MpiCall mpi, Signature signature, RunTaken run) {
  Operands operands{signature.collective, mpi, team.context.rank(), team.context.size()};
  prepare_on(team, signature, [&] {
    if (operands.describe(drop_in.datatypes) != Verdict::handled) fail_mpi(MPI_ERR_TYPE, "MPI_Type_size_x");
  });
  operands.signature = signature;
  run_taken(drop_in, team, operands, run);
}

}  // namespace mullion::detail
