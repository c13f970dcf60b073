#pragma once

#include <algorithm>
#include <functional>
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

/// Whether MPI may give another answer than ours, and not just another rounding: MPICH 4.0 and Open MPI 4.1 order some
/// unsigned types as signed, and lose NaNs.
constexpr bool mpi_may_err(Signature signature) {
  const bool is_signed = signature.type >= DType::int8 && signature.type <= DType::int64;
  return (signature.op == Op::Kind::min || signature.op == Op::Kind::max) && !is_signed;
}

/// MPI moves large blocks between nodes without a copy, and if it is GPU-aware between GPUs without the host.
inline constexpr std::size_t smallest_left_to_mpi = std::size_t{128} << 10U;

/// Forwards a call with copies in place of its device buffers, which this MPI could not read.
int forward_from_host(Collective collective, const MpiCall& mpi, const std::function<int(const void*, void*)>& forward);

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
  bool must_not_switch = false;
  if constexpr (traits.reduces) {
    const std::optional<Op> op = Datatypes::translate(mpi.op);
    if (!op || !measure.type.reduces_with(*op)) return false;
    call.signature.type = measure.type.type;
    call.signature.op = op->kind();
    must_take |= mpi_may_err(call.signature);
    // MPI's rounding differs from ours, and a reduction's bits must not change when its communicator earns a team.
    must_not_switch = measure.type.type == DType::float32 || measure.type.type == DType::float64;
  }

  const Teams::Need need = must_take || must_not_switch ? Teams::Need::always : Teams::Need::if_earned;
  TeamState* const team = drop_in.teams->team_for(*record, call.signature.bytes, need);
  if (team == nullptr) return false;
  if (!must_take && call.signature.bytes >= smallest_left_to_mpi &&
      (team->roster.shape.nodes() > 1 || drop_in.has_gpu_aware_mpi()) &&
      !(must_not_switch && team->roster.settings.reproducible == true)) {
    return false;
  }

  const bool sizes_agree = input.blocks == 0 || output.blocks == 0 || input.block_bytes == output.block_bytes;
  if (sizes_agree && input.is_plain() && output.is_plain() && !overlap(input.bytes(), output.bytes()) &&
      !has_foreign_gpu()) [[likely]] {
    Engine::of(*team).run<C>(call);
  } else {
    run_awkward(drop_in, *team, call, input, output, [](Engine& engine, const Call& plain) { engine.run<C>(plain); });
  }
  return true;
}

/// Runs the call, or else `forward(send, receive)` with its two buffers, and returns MPI's status.
template <Collective C, class Forward>
int take_or(const MpiCall& mpi, Forward forward) {
  DropIn* const drop_in = DropIn::current();
  if (drop_in != nullptr) {
    try {
      const bool handled = !drop_in->skips(C) && try_run<C>(*drop_in, mpi);
      drop_in->report.count(C, handled);
      if (handled) return MPI_SUCCESS;
      if (may_have_gpu() && drop_in->hides_device_memory()) return forward_from_host(C, mpi, forward);
    } catch (const std::exception& failure) {
      drop_in->report.count(C, true);
      return DropIn::raise(mpi.communicator, failure);
    }
  }
  return forward(mpi.send.address, const_cast<void*>(mpi.receive.address));
}

}  // namespace mullion::detail
