#pragma once

#include <algorithm>
#include <optional>

#include "bindings/pmpi/drop_in.hpp"

// Whether the drop-in takes a call. For a legal call the answer is the same on all ranks: it never depends on a
// datatype's layout or on a buffer. A call that MPI would refuse is left to MPI, which reports it in its own way.
namespace mullion::detail {

struct MpiCall {
  MPI_Comm communicator;
  MpiBuffer send{};
  MpiBuffer receive{};
  int root = 0;
  MPI_Op op = MPI_OP_NULL;
};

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
    block_bytes = type.size * static_cast<std::size_t>(buffer.count);
    return buffer.address != nullptr || block_bytes == 0 || !type.dense;
  }

  [[nodiscard]] bool is_plain() const { return blocks == 0 || block_bytes == 0 || type.dense; }
};

/// Runs a call whose buffers have gaps, overlap, or disagree in size. In place, `output` is the one buffer.
void run_awkward(DropIn& drop_in, TeamState& team, Call call, Side input, Side output,
                 void (*run)(Engine&, const Call&));

/// Whether the system's MPI is the faster for this call, on a team that spans nodes.
bool is_better_left_to_mpi(Signature signature);

/// False if the call is left to MPI.
template <Collective C>
bool try_run(DropIn& drop_in, const MpiCall& mpi) {
  constexpr CollectiveTraits traits = traits_of(C);
  Teams::Record* const record = drop_in.teams->find(mpi.communicator);
  if (record == nullptr || record->foreign || mpi.root < 0 || mpi.root >= record->size) return false;

  const bool is_root = record->rank == mpi.root;
  Side input{mpi.send, {}, blocks_in(traits.input, record->size, is_root)};
  Side output{mpi.receive, {}, blocks_in(traits.output, record->size, is_root)};
  const bool in_place = (C == Collective::scatter ? mpi.receive : mpi.send).address == MPI_IN_PLACE &&
                        (is_root || !traits.rooted || C == Collective::broadcast);
  if (in_place) {
    output = {C == Collective::scatter ? mpi.send : mpi.receive, {}, std::max(input.blocks, output.blocks)};
    input.blocks = 0;
  }
  if (!input.describe(drop_in.datatypes) || !output.describe(drop_in.datatypes)) return false;

  const Side& measure = input.blocks > 0 ? input : output;
  Call call{{measure.block_bytes, mpi.root, Action::collective, C},
            (in_place ? output : input).bytes().data(),
            output.bytes().data(),
            in_place};
  bool must_take = drop_in.mode() == DropInMode::always;
  if constexpr (traits.reduces) {
    const std::optional<Op> op = Datatypes::translate(mpi.op);
    if (!op || !measure.type.reduces_with(*op)) return false;
    call.signature.type = measure.type.type;
    call.signature.op = op->kind();
    // MPI's rounding differs from ours, and a reduction's bits must not change when its communicator earns a team.
    must_take |= measure.type.type == DType::float32 || measure.type.type == DType::float64;
  }

  TeamState* const team =
      drop_in.teams->team_for(*record, call.signature.bytes, must_take ? Teams::Need::always : Teams::Need::if_earned);
  if (team == nullptr) return false;
  if (team->roster.shape.nodes() > 1 && drop_in.mode() == DropInMode::on && is_better_left_to_mpi(call.signature)) {
    return false;
  }

  const bool sizes_agree = input.blocks == 0 || output.blocks == 0 || input.block_bytes == output.block_bytes;
  if (sizes_agree && input.is_plain() && output.is_plain() && !overlap(input.bytes(), output.bytes())) [[likely]] {
    Engine::of(*team).run<C>(call);
  } else {
    run_awkward(drop_in, *team, call, input, output, [](Engine& engine, const Call& plain) { engine.run<C>(plain); });
  }
  return true;
}

/// MPI's status for the call, or empty if it is left to MPI.
template <Collective C>
[[gnu::flatten]] std::optional<int> take(const MpiCall& mpi) noexcept {
  DropIn* const drop_in = DropIn::current();
  if (drop_in == nullptr) return std::nullopt;
  std::optional<int> status;
  try {
    if (!drop_in->skips(C) && try_run<C>(*drop_in, mpi)) status = MPI_SUCCESS;
  } catch (const std::exception& failure) {
    status = DropIn::raise(mpi.communicator, failure);
  }
  drop_in->report.count(C, status.has_value());
  return status;
}

}  // namespace mullion::detail
