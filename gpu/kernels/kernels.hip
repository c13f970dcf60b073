#include "gpu/kernels/executor.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/single_pass.hpp"
#include "gpu/kernels/turn.hpp"

namespace mullion::detail {
namespace kernel {

constexpr unsigned fold_threads = executor_threads / 2;

// Without this, CUDA gives each thread a copy of an argument whose address is taken.
#if defined(__CUDACC__)
#define MULLION_GRID_CONSTANT __grid_constant__
#else
#define MULLION_GRID_CONSTANT
#endif

__device__ __forceinline__ const Folds& in_shared_memory(const Folds& given) {
  __shared__ std::uint64_t words[sizeof(Folds) / sizeof(std::uint64_t)];  // NOLINT(modernize-avoid-c-arrays)
  for (unsigned i = threadIdx.x; i < sizeof words / sizeof *words; i += blockDim.x)
    __builtin_memcpy(&words[i], reinterpret_cast<const std::uint64_t*>(&given) + i, sizeof *words);
  __syncthreads();
  return *reinterpret_cast<const Folds*>(words);
}

__global__ void __launch_bounds__(fold_threads) fold(const MULLION_GRID_CONSTANT Folds folds) {
  run_folds(in_shared_memory(folds));
}

__device__ __forceinline__ void run_program(const Execution& execution) {
  __shared__ unsigned chosen;
  __shared__ Vector room[ProgramShape::shared_room / sizeof(Vector)];  // NOLINT(modernize-avoid-c-arrays)
  BlockExecutor{execution, chosen, reinterpret_cast<std::byte*>(room)}.run();
}

__global__ void __launch_bounds__(executor_threads) execute(const Execution execution) {
  if (begin_turn(execution.turn, execution.vigil)) run_program(execution);
  end_turn(execution.turn);
}

struct EitherWay {
  Execution execution;
  SinglePassCode single_pass;
};

__global__ void __launch_bounds__(executor_threads) try_single_pass(const MULLION_GRID_CONSTANT EitherWay given) {
  const auto& [execution, code] = given;
  if (begin_turn(execution.turn, execution.vigil) &&
      run_single_pass(execution, code, in_shared_memory(code.folds)) == Meeting::disagreed &&
      blockIdx.x < execution.shape.blocks) {
    run_program(execution);
  }
  end_turn(execution.turn);
}

__global__ void await_turn(const Turn turn) {
  while (load_fresh(turn.finished) < turn.number) rest();
  __threadfence_system();  // pairs with the one in end_turn()
}

__global__ void read_clock(std::uint64_t* now) { *now = ticks(); }

}  // namespace kernel

namespace {

// Unlike the launch syntax, this does not mistake an earlier failure of the program's for its own.
template <class Argument>
hipError_t launch(void (*kernel)(Argument), unsigned blocks, unsigned threads, hipStream_t stream, Argument argument) {
#if defined(MULLION_EMULATOR)
  return emulator::launch(blocks, threads, 0, stream, [=] { kernel(argument); });
#else
  void* arguments = &argument;
  return hipLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, threads, &arguments, 0, stream);
#endif
}

}  // namespace

hipError_t launch_folds(const Folds& folds, unsigned multiprocessors, hipStream_t stream) {
  constexpr std::size_t bytes_of_block = kernel::Tile::width * sizeof(kernel::Vector) * kernel::fold_threads;
  constexpr std::size_t blocks_per_multiprocessor = 16;
  std::size_t longest = 0;
  for (const Folds::Fold& fold : folds.folds) longest = std::max(longest, fold.bytes);
  const std::size_t blocks = std::min(longest / bytes_of_block + 1, multiprocessors * blocks_per_multiprocessor);
  return launch(kernel::fold, static_cast<unsigned>(blocks), kernel::fold_threads, stream, folds);
}

hipError_t launch_executor(const Execution& execution, const SinglePassCode* single_pass, hipStream_t stream) {
  if (single_pass == nullptr)
    return launch(kernel::execute, execution.shape.blocks, kernel::executor_threads, stream, execution);
  return launch(kernel::try_single_pass, execution.fifos.blocks, kernel::executor_threads, stream,
                {execution, *single_pass});
}

hipError_t launch_wait(const Turn& turn, hipStream_t stream) { return launch(kernel::await_turn, 1, 1, stream, turn); }

hipError_t launch_clock_reading(std::uint64_t* ticks, hipStream_t stream) {
  return launch(kernel::read_clock, 1, 1, stream, ticks);
}

hipError_t load_kernels() {
  const auto address_of = [](auto* kernel) { return reinterpret_cast<const void*>(kernel); };
  for (const void* const kernel : {address_of(kernel::execute), address_of(kernel::try_single_pass),
                                   address_of(kernel::await_turn), address_of(kernel::fold)}) {
    hipFuncAttributes attributes{};
    if (const hipError_t status = hipFuncGetAttributes(&attributes, kernel); status != hipSuccess) return status;
  }
  return hipSuccess;
}

}  // namespace mullion::detail
