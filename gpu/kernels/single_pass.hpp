#pragma once

#include <mullion/device/detail/fused.hpp>

#include "gpu/kernels/code.hpp"
#include "gpu/kernels/fold.hpp"

namespace mullion::detail::kernel {

enum class Meeting : std::uint8_t { agreed, disagreed, broken };

/// A barrier of this block with the block of the same number on every rank, at which they compare their layouts.
__device__ __forceinline__ Meeting meet_peers(const Execution& execution, const SinglePassCode& code) {
  const auto peer = static_cast<int>(threadIdx.x);
  bool is_whole = true;
  bool agrees = code.layout != SinglePassCode::no_layout;
  __syncthreads();
  if (peer < code.ranks && peer != code.rank) {
    Fifo& fifo = *execution.fifos.at(peer, FifoLane::first, blockIdx.x);
    const std::uint8_t number = ++fifo.meetings;
    const std::uint64_t said = code.layout << 8U | number;
    std::uint64_t heard = 0;
    __threadfence_system();  // pairs with the peer's fence below
    store_fresh(&fifo.theirs->meetings[number % 2], said);
    const auto has_come = [&] { return ((heard = load_fresh(&fifo.own->meetings[number % 2])) & 0xffU) == number; };
    is_whole = spin_until(execution.vigil, peer, [&] { return has_come() || has_message(fifo); });
    __threadfence_system();
    if (is_whole && (heard & 0xffU) != number) {  // A peer that sends without having come is in another call.
      is_whole = has_come() || raise_alarm(execution.vigil, {Fault::Kind::mismatch, peer});
      __threadfence_system();
    }
    agrees = agrees && heard == said;
  }
  if (!block_any(!is_whole || !agrees)) return Meeting::agreed;
  return block_any(!is_whole) ? Meeting::broken : Meeting::disagreed;
}

/// At the first meeting all inputs are ready and all outputs free. At the second, no peer uses this rank's buffers any
/// more. Unless the ranks agree, it touches no buffer.
__device__ __forceinline__ Meeting run_single_pass(const Execution& execution, const SinglePassCode& code,
                                                   const Folds& folds) {
  if (block_any(has_failed(execution.vigil))) return Meeting::broken;
  const bool is_timed = execution.timestamps_of_block > 0 && blockIdx.x == 0 && threadIdx.x == 0;
  if (const Meeting first = meet_peers(execution, code); first != Meeting::agreed) return first;
  const std::uint64_t begin = is_timed ? ticks() : 0;
  run_folds(folds);
  const Meeting last = meet_peers(execution, code);
  if (is_timed) execution.timestamps[0] = {begin, ticks(), execution.shape.steps};
  return last;
}

}  // namespace mullion::detail::kernel
