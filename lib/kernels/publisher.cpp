#include "lib/kernels/publisher.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "lib/system/cpu.hpp"

namespace mullion::detail {
namespace {

std::chrono::nanoseconds timed(CopyKernel kernel, std::byte* to, const std::byte* from, std::size_t bytes) {
  // The fences order nothing between threads: they keep earlier stores out of the time, and these stores in it.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const auto start = std::chrono::steady_clock::now();
  kernel(to, from, bytes);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return std::chrono::steady_clock::now() - start;
}

}  // namespace

void Publisher::trial(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t largest_sample = 4096;
  const std::size_t sample = std::min(bytes / 2, largest_sample) / cache_line * cache_line;
  const auto cached = timed(kernels().copy, to, from, sample);
  const auto streamed = timed(kernels().stream, to + sample, from + sample, sample);

  // Streaming also slows the reader, so it has to win clearly. A result that would change the choice is tried again.
  votes_ = std::clamp(votes_ + (cached > 2 * streamed ? 1 : -1), 0, most_votes);
  copies_until_trial_ = votes_ == 0 || votes_ == most_votes ? copies_between_trials : 2;
  (streaming() ? kernels().stream : kernels().copy)(to + 2 * sample, from + 2 * sample, bytes - 2 * sample);
}

}  // namespace mullion::detail
