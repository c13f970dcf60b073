#include "gpu/kernels/executor.hpp"
#include "gpu/kernels/launch.hpp"

namespace mullion::detail {
namespace kernel {

struct Operands {
  std::byte* const* buffers;  // the sources, and from most_operands on the destinations
  unsigned source_count;
  unsigned destination_count;

  [[nodiscard]] __device__ __forceinline__ unsigned sources() const { return source_count; }
  [[nodiscard]] __device__ __forceinline__ unsigned targets() const { return destination_count; }
  [[nodiscard]] __device__ __forceinline__ unsigned receivers() const { return 0; }
  [[nodiscard]] __device__ __forceinline__ End source(unsigned i) const { return {-1, buffers[i]}; }
  [[nodiscard]] __device__ __forceinline__ End target(unsigned i) const {
    return {-1, buffers[gpu::most_operands + i]};
  }
  [[nodiscard]] __device__ __forceinline__ int receiver(unsigned /*i*/) const { return -1; }
};

// Indexed where they are, the arguments would be copied to each thread's private memory on AMD. With two blocks on
// each multiprocessor, enough loads are under way to keep the memory busy.
__global__ void __launch_bounds__(executor_threads, 2) combine_buffers(const Combination given) {
  __shared__ std::byte* buffers[2 * gpu::most_operands];  // NOLINT(modernize-avoid-c-arrays)
  for (unsigned i = 0; i < gpu::most_operands && threadIdx.x == 0; ++i) {
    buffers[i] = const_cast<std::byte*>(given.sources[i]);
    buffers[gpu::most_operands + i] = given.destinations[i];
  }
  __syncthreads();
  const Operands operands{buffers, given.source_count, given.destination_count};
  FusedStep<Operands>{operands, {given.bytes}, given.arithmetic, {}, {}}.run_on_grid();
}

__global__ void __launch_bounds__(executor_threads) execute(const Execution execution) {
  __shared__ unsigned chosen;
  __shared__ Vector room[ProgramShape::shared_room / sizeof(Vector)];  // NOLINT(modernize-avoid-c-arrays)
  BlockExecutor{execution, chosen, reinterpret_cast<std::byte*>(room)}.run();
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

hipError_t launch_combination(const Combination& combination, unsigned most_blocks, hipStream_t stream) {
  constexpr std::size_t pass = 2 * sizeof(kernel::Vector) * kernel::executor_threads;
  const std::size_t passes = (combination.bytes + pass - 1) / pass;
  const unsigned blocks = passes < most_blocks ? static_cast<unsigned>(passes) : most_blocks;
  return launch(kernel::combine_buffers, blocks, kernel::executor_threads, stream, combination);
}

hipError_t launch_executor(const Execution& execution, hipStream_t stream) {
  return launch(kernel::execute, execution.shape.blocks, kernel::executor_threads, stream, execution);
}

hipError_t launch_clock_reading(std::uint64_t* ticks, hipStream_t stream) {
  return launch(kernel::read_clock, 1, 1, stream, ticks);
}

hipError_t load_kernels() {
  hipFuncAttributes attributes{};
  const hipError_t status = hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel::execute));
  if (status != hipSuccess) return status;
  return hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel::combine_buffers));
}

}  // namespace mullion::detail
