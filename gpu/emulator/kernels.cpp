// Emulated kernels. A block runs on a thread of the host's, and each of its threads is a fiber.
#include <sched.h>

#include <atomic>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "gpu/emulator/emulator.hpp"
#include "lib/immortal.hpp"

constinit thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;
constinit thread_local int warpSize;

namespace mullion::emulator {
namespace {

namespace context = boost::context;

constexpr unsigned most_threads = 1024;
constexpr unsigned most_resident_blocks = 32;

unsigned volume_of(dim3 extent) { return extent.x * extent.y * extent.z; }
dim3 place_in(dim3 extent, unsigned n) { return {n % extent.x, n / extent.x % extent.y, n / extent.x / extent.y}; }

[[noreturn]] void crash(const char* reason) {
  std::fprintf(stderr, "mullion's GPU emulator: %s\n", reason);
  std::abort();
}

// Stacks are kept, since mapping one costs more than most kernels.
class Stacks {
 public:
  context::stack_context allocate() {
    Spare& spare = all_spare();
    const std::lock_guard lock{spare.mutex};
    if (spare.stacks.empty()) return context::protected_fixedsize_stack{std::size_t{128} << 10U}.allocate();
    const context::stack_context stack = spare.stacks.back();
    spare.stacks.pop_back();
    return stack;
  }

  void deallocate(const context::stack_context& stack) {
    const std::lock_guard lock{all_spare().mutex};
    all_spare().stacks.push_back(stack);
  }

 private:
  struct Spare {
    std::mutex mutex;
    std::vector<context::stack_context> stacks;
  };

  static Spare& all_spare() {
    static detail::Immortal<Spare> instance;
    return instance.value;
  }
};

// Runs one block. In each sweep every thread that can runs, in random order, to its next barrier or rest.
class Block {
 public:
  static inline thread_local Block* current = nullptr;

  Block(const std::function<void()>& kernel, std::uint64_t seed)
      : threads_(volume_of(blockDim)), waves_((threads_.size() + wave_size() - 1) / wave_size()), random_(seed) {
    for (unsigned n = 0; n < threads_.size(); ++n) {
      threads_[n].place = place_in(blockDim, n);
      threads_[n].wave = &waves_[n / wave_size()];
      threads_[n].fiber = {std::allocator_arg, Stacks{}, [this, &kernel](context::fiber&& scheduler) {
                             scheduler_ = std::move(scheduler);
                             kernel();
                             leave(*running_->wave);
                             leave(block_);
                             return std::move(scheduler_);
                           }};
      ++threads_[n].wave->members;
      ++block_.members;
      runnable_.push_back(&threads_[n]);
    }
  }

  void run() {
    current = this;
    for (std::vector<Thread*> sweep; !runnable_.empty(); sweep.clear()) {
      sweep.swap(runnable_);
      std::shuffle(sweep.begin(), sweep.end(), random_);
      for (Thread* const thread : sweep) {
        running_ = thread;
        threadIdx = thread->place;
        thread->fiber = std::move(thread->fiber).resume();
      }
      if (std::exchange(has_rested_, false)) sched_yield();
    }
    if (block_.members > 0) crash("a block's threads wait at different barriers");
  }

  bool meet_block(bool condition) { return meet(block_, condition); }
  bool meet_wave(bool condition) { return meet(*running_->wave, condition); }

  void rest() {
    has_rested_ = true;
    runnable_.push_back(running_);
    suspend();
  }

 private:
  struct Barrier;

  struct Thread {
    context::fiber fiber;
    dim3 place;
    Barrier* wave = nullptr;
    bool verdict = false;  // of its last barrier
  };

  struct Barrier {
    std::size_t members = 0;  // that have not ended
    std::vector<Thread*> waiting;
    bool any = false;
  };

  void suspend() { scheduler_ = std::move(scheduler_).resume(); }

  bool meet(Barrier& barrier, bool condition) {
    barrier.any |= condition;
    barrier.waiting.push_back(running_);
    open_if_complete(barrier);
    suspend();
    return running_->verdict;
  }

  void leave(Barrier& barrier) {
    --barrier.members;
    open_if_complete(barrier);
  }

  void open_if_complete(Barrier& barrier) {
    if (barrier.waiting.size() < barrier.members) return;
    for (Thread* const thread : barrier.waiting) {
      thread->verdict = barrier.any;
      runnable_.push_back(thread);
    }
    barrier.waiting.clear();
    barrier.any = false;
  }

  std::vector<Thread> threads_;
  std::vector<Barrier> waves_;
  Barrier block_;
  std::vector<Thread*> runnable_;
  Thread* running_ = nullptr;
  context::fiber scheduler_;
  std::minstd_rand random_;
  bool has_rested_ = false;
};

void run_grid(dim3 grid, dim3 block, const std::function<void()>& kernel, std::uint64_t seed) {
  const OpenMemory open;
  std::vector<unsigned> order(volume_of(grid));
  std::iota(order.begin(), order.end(), 0U);
  std::shuffle(order.begin(), order.end(), std::minstd_rand{seed});
  std::atomic<std::size_t> taken{0};
  const auto run_blocks = [&] {
    gridDim = grid;
    blockDim = block;
    warpSize = static_cast<int>(wave_size());
    for (std::size_t i = taken++; i < order.size(); i = taken++) {
      blockIdx = place_in(grid, order[i]);
      Block{kernel, seed + order[i]}.run();
    }
  };
  std::vector<std::jthread> helpers;
  for (unsigned i = 1; i < std::min(volume_of(grid), most_resident_blocks); ++i) helpers.emplace_back(run_blocks);
  run_blocks();
}

}  // namespace

hipError_t launch(dim3 grid, dim3 block, std::size_t shared_bytes, hipStream_t stream, std::function<void()> kernel) {
  if (machine().devices == 0) return noted(hipErrorNoDevice);
  if (volume_of(grid) == 0 || volume_of(block) == 0 || volume_of(block) > most_threads || shared_bytes > 0) {
    return noted(hipErrorInvalidConfiguration);
  }
  static std::atomic<std::uint64_t> launches{0};
  const std::uint64_t seed = (machine().seed + ++launches) * 0x9e3779b97f4a7c15U;
  enqueue(stream, [grid, block, seed, kernel = std::move(kernel)] { run_grid(grid, block, kernel, seed); });
  return hipSuccess;
}

bool block_any(bool condition) { return Block::current->meet_block(condition); }
bool wave_any(bool condition) { return Block::current->meet_wave(condition); }
void rest() { Block::current->rest(); }

}  // namespace mullion::emulator
