#include "bindings/pmpi/take.hpp"

#include <vector>

#include "bindings/pmpi/mirror.hpp"

namespace mullion::detail {
namespace {

// Packs what the collective reads of a buffer that is used in place.
void pack_in_place(Packer& packer, const Call& call, int rank, const Side& side, std::span<std::byte> packed) {
  const Collective collective = call.signature.collective;
  if (collective == Collective::allgather || collective == Collective::gather) {
    packer.pack(side.buffer, at(rank), 1, packed.subspan(at(rank) * side.block_bytes, side.block_bytes));
  } else if (collective != Collective::broadcast || rank == call.signature.root) {
    packer.pack(side.buffer, 0, side.blocks, packed);
  }
}

bool writes_output(const Call& call, int rank) {
  const Collective collective = call.signature.collective;
  const bool only_sends = collective == Collective::broadcast || collective == Collective::scatter;
  return !(call.in_place && only_sends && rank == call.signature.root);
}

}  // namespace

void run_awkward(DropIn& drop_in, TeamState& team, Call call, Side input, Side output,
                 void (*run)(Engine&, const Call&)) {
  // Only MPI can tell what memory this is, so it has to make the copies.
  if (has_foreign_gpu()) input.type.dense = output.type.dense = false;
  Packer& packer = *drop_in.packer;
  const int rank = team.roster.rank();
  std::vector<std::byte> packed_input;
  std::vector<std::byte> packed_output;
  std::optional<Mirror> mirrored_output;
  const auto hidden_blocks = [&](const Side& side) { return drop_in.hides_device_memory() ? side.blocks : 0; };
  try {
    if (input.blocks > 0 && output.blocks > 0 && input.block_bytes != output.block_bytes) {
      fail(ErrorCode::invalid_argument, "MPI_", traits_of(call.signature.collective).mpi_name, " on rank ", rank,
           ": a block is sent as ", input.block_bytes, " bytes but received as ", output.block_bytes,
           "; MPI requires the two to be equal");
    }
    // An input that overlaps the output is illegal, but common MPIs tolerate it and the other ranks cannot know.
    if (input.blocks > 0 && (!input.is_plain() || (output.is_plain() && overlap(input.bytes(), output.bytes())))) {
      packed_input.resize(input.bytes().size());
      packer.pack(Mirror{packer, input.buffer, hidden_blocks(input)}.buffer(), 0, input.blocks, packed_input);
      call.input = packed_input.data();
    }
    if (!output.is_plain()) {
      output.buffer = mirrored_output.emplace(packer, output.buffer, hidden_blocks(output)).buffer();
      packed_output.resize(output.bytes().size());
      call.output = packed_output.data();
      if (call.in_place) call.input = call.output;
      if (call.in_place) pack_in_place(packer, call, rank, output, packed_output);
    }
  } catch (...) {
    team.roster.monitor.refuse(call.signature.collective, call.signature.root);
    throw;
  }

  run(Engine::of(team), call);
  if (!mirrored_output || !writes_output(call, rank)) return;
  packer.unpack(output.buffer, output.blocks, packed_output);
  mirrored_output->write_back();
}

}  // namespace mullion::detail
