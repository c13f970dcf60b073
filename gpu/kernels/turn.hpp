#pragma once

#include <mullion/device/detail/patience.hpp>

#include "gpu/kernels/code.hpp"

// How a team's kernels keep out of each other's way. All threads of a block call these.
namespace mullion::detail::kernel {

/// The host cannot order a call that is replayed from a graph. If another is running, this breaks the team, and is
/// false.
__device__ __forceinline__ bool begin_turn(const Turn& turn, const Vigil& vigil) {
  if (turn.name == 0) return true;
  const std::uint32_t occupant = threadIdx.x == 0 ? compare_and_swap(&turn.occupancy->occupant, 0U, turn.name) : 0;
  return !block_any(occupant != 0 && occupant != turn.name && !raise_alarm(vigil, {Fault::Kind::overlap}));
}

/// The kernel tells the host itself that it has ended, which spares each launch an event.
__device__ __forceinline__ void end_turn(const Turn& turn) {
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (gridDim.x > 1) {
    std::uint32_t& blocks_out = turn.occupancy->blocks_out[turn.number == 0 ? 1 : 0];
    __threadfence();  // pairs with the last block's fence below
    if (fetch_and_add(&blocks_out, 1U) + 1 < gridDim.x) return;
    store_fresh(&blocks_out, 0U);
  }
  if (turn.name != 0) store_fresh(&turn.occupancy->occupant, 0U);
  if (turn.number == 0) return;
  __threadfence_system();  // pairs with the host's acquire, and with the fence in await_turn()
  store_fresh(turn.finished, turn.number);
}

}  // namespace mullion::detail::kernel
