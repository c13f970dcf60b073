#include "test/gpu/kernels.hpp"

#include <mullion/device.hpp>

namespace mullion::test {
namespace {

using device::Context;
using device::Scope;
using device::Step;

__global__ void put_and_get_kernel(Scene scene, Copying how, const std::uint8_t* from, std::uint8_t* to) {
  const Context context{scene.team};
  const int right = (context.rank() + 1) % context.size();
  const auto remote = context.on(scene.bytes, right);
  const Scope scope = how.crowd == Crowd::thread ? Scope::thread
                      : how.crowd == Crowd::wave ? Scope::wave
                                                 : Scope::block;
  const unsigned crew = scope == Scope::thread ? 1
                        : scope == Scope::wave ? static_cast<unsigned>(warpSize)
                                               : test_threads;
  if (threadIdx.x < test_threads - crew) return;
  const std::size_t half = how.count / 2;
  if (how.is_nonblocking) {
    remote.put(how.offset, to, how.count, scope, Nonblocking{});  // what the fence must keep from winning
    context.fence(right);
    remote.put(how.offset, from, half, scope, Nonblocking{});
    remote.put(how.offset + half, from + half, how.count - half, scope, Nonblocking{});
  } else {
    remote.put(how.offset, from, how.count, scope);
  }
  if (!context.barrier(scope)) return;
  if (!how.is_nonblocking) return remote.get(how.offset, to, how.count, scope);
  remote.get(how.offset, to, how.count, scope, Nonblocking{});
  context.quiet(scope);
}

__global__ void signal_kernel(Scene scene, unsigned rounds, unsigned* errors) {
  __shared__ std::uint8_t letter[test_threads];  // NOLINT(modernize-avoid-c-arrays)
  const Context context{scene.team};
  const int right = (context.rank() + 1) % context.size();
  for (unsigned round = 1; round <= rounds; ++round) {
    letter[threadIdx.x] = static_cast<std::uint8_t>(round + threadIdx.x);
    const bool adds = round % 2 == 0;
    context.on(scene.bytes, right)
        .put_signal(round * test_threads, letter, test_threads, context.on(scene.words, right), 0,
                    adds ? Signal::add : Signal::set, adds ? 1 : round, Scope::block);
    if (!context.wait_until(scene.words, 0, Compare::greater_equal, round, Scope::block)) return;
    const std::uint8_t found = context.on(scene.bytes, context.rank()).get(round * test_threads + threadIdx.x);
    if (found != letter[threadIdx.x]) atomicAdd(errors, 1U);
  }
}

__global__ void contend_kernel(AtomicScene atomics) {
  const Context context{atomics.scene.team};
  const auto words = context.on(atomics.scene.words, 0);
  const auto bytes = context.on(atomics.scene.bytes, 0);
  const std::uint64_t* const own_words = context.on(atomics.scene.words, context.rank()).direct();
  const std::uint64_t ticket = words.fetch(0, Op::sum, 1);
  atomics.tickets[blockIdx.x * test_threads + threadIdx.x] = ticket;
  words.apply(1, Op::max, ticket);
  words.apply(2, Op::bit_or, std::uint64_t{1} << ticket % 64);
  context.on(atomics.scene.words, 0, own_words + 2).apply(1, Op::subtract, 2);
  for (std::uint64_t seen = words.load(4); !words.compare_exchange(4, seen, seen + 3).swapped;) seen = words.load(4);
  words.apply(6, Op::sum, words.exchange(5, ticket + 1));
  bytes.apply(1 + ticket % 2, Op::sum, ticket < 10 ? 1 : 0);
  if (ticket == 0) bytes.store(3, 9);
  context.on(atomics.floats, 0).apply(0, Op::sum, 0.5F);
}

__global__ void store_directly_kernel(Scene scene, std::uint8_t* is_null) {
  const Context context{scene.team};
  const auto remote = context.on(scene.words, static_cast<int>(threadIdx.x));
  is_null[threadIdx.x] = remote.direct() == nullptr ? 1 : 0;
  if (remote.direct() != nullptr) remote.direct()[context.rank()] = static_cast<std::uint64_t>(context.rank()) + 1;
}

__global__ void mistake_kernel(Scene scene, Mistake mistake, std::uint8_t* buffer) {
  const Context context{scene.team};
  const int rank = context.rank();
  const auto own = context.on(scene.bytes, rank);
  Step<std::uint8_t> step{scene.team, mistake == Mistake::step_too_long ? 1U << 20U : 5U + static_cast<unsigned>(rank)};
  switch (mistake) {
    case Mistake::no_such_rank: return context.on(scene.bytes, context.size()).put(0, 1);
    case Mistake::beyond_the_part: return own.put(own.size() - 1, buffer, 2, Scope::block);
    case Mistake::foreign_address: return context.on(scene.bytes, rank, own.direct() + own.size()).put(0, 1);
    case Mistake::last_rank: return context.on(scene.bytes, context.size() - 1).put(0, 1);
    case Mistake::endless_wait:
      *buffer = context.wait_until(scene.words, 0, Compare::equal, 1, Scope::wave) ? 1 : 2;
      return;
    case Mistake::lonely_barrier: *buffer = context.barrier() ? 1 : 2; return;
    case Mistake::step_too_long: step.read(buffer).to(1); break;
    case Mistake::step_to_itself: step.read(buffer).to(rank); break;
    case Mistake::step_of_own_count: rank == 0 ? step.from(1).write(buffer) : step.read(buffer).to(0); break;
  }
  step.run();
}

// It has a send, receive-reduce-sends, a receive-reduce-copy-send, receive-copy-sends and a receive.
__global__ void ring_kernel(gpu::TeamHandle team, GpuProtocol protocol, const BFloat16* input, BFloat16* output,
                            std::size_t count) {
  const Context context{team};
  const int ranks = context.size();
  const auto behind = [&](int hops) { return (context.rank() + 2 * ranks - hops) % ranks; };
  for (int i = 1; i < 2 * ranks; ++i) {
    const std::size_t at = (blockIdx.x * static_cast<unsigned>(ranks) + static_cast<unsigned>(behind(i))) * count;
    Step<BFloat16> step{team, count, protocol};
    if (i > 1) step.from(behind(1));
    if (i <= ranks) step.read(input + at).with(Op::avg);
    if (i >= ranks) step.write(output + at);
    if (i < 2 * ranks - 1) step.to(behind(ranks - 1));
    if (!step.run()) return;
  }
}

__global__ void star_kernel(gpu::TeamHandle team, GpuProtocol protocol, const int* input, int* output,
                            std::size_t count) {
  const Context context{team};
  if (context.rank() != 0 && !Step<int>{team, count, protocol}.read(input).to(0).run()) return;
  Step<int> step{team, count, protocol};
  context.rank() == 0 ? step.read(input).with(Op::max) : step.from(0);
  for (int peer = 1; peer < context.size() && context.rank() == 0; ++peer) step.from(peer).to(peer);
  step.write(output).write(output + count).run();
}

}  // namespace

void put_and_get(const Scene& scene, Copying how, const std::uint8_t* from, std::uint8_t* to) {
  hipLaunchKernelGGL(put_and_get_kernel, 1, test_threads, 0, scene.stream, scene, how, from, to);
}

void signal_around(const Scene& scene, unsigned rounds, unsigned* errors) {
  hipLaunchKernelGGL(signal_kernel, 1, test_threads, 0, scene.stream, scene, rounds, errors);
}

void contend(const AtomicScene& atomics) {
  hipLaunchKernelGGL(contend_kernel, 2, test_threads, 0, atomics.scene.stream, atomics);
}

void store_directly(const Scene& scene, std::uint8_t* is_null) {
  hipLaunchKernelGGL(store_directly_kernel, 1, static_cast<unsigned>(scene.team.size()), 0, scene.stream, scene,
                     is_null);
}

void make_mistake(const Scene& scene, Mistake mistake, std::uint8_t* buffer) {
  hipLaunchKernelGGL(mistake_kernel, 1, test_threads, 0, scene.stream, scene, mistake, buffer);
}

void average_around_ring(const Scene& scene, GpuProtocol protocol, const BFloat16* input, BFloat16* output,
                         std::size_t count) {
  hipLaunchKernelGGL(ring_kernel, 2, test_threads, 0, scene.stream, scene.team, protocol, input, output, count);
}

void maximum_by_star(const Scene& scene, GpuProtocol protocol, const int* input, int* output, std::size_t count) {
  hipLaunchKernelGGL(star_kernel, 1, dim3(32, 2), 0, scene.stream, scene.team, protocol, input, output, count);
}

}  // namespace mullion::test
