// A plain MPI program's collectives on GPU buffers through the drop-in, against MPI's own. An MPI that does not say
// that it takes GPU memory gets copies in pinned memory, as a program would give it. docs/gpu.md gives the method.
#include <array>
#include <chrono>
#include <cstdio>

#include "bench/harness/contest.hpp"
#include "bench/harness/device_array.hpp"
#include "bench/harness/system_mpi.hpp"
#include "lib/text.hpp"

namespace mullion::bench {
namespace {

constexpr std::size_t largest = std::size_t{64} << 20U;

struct Library {
  decltype(&MPI_Allreduce) allreduce;
  decltype(&MPI_Reduce_scatter_block) reduce_scatter;
  decltype(&MPI_Allgather) allgather;
  decltype(&MPI_Alltoall) alltoall;
};
const Library ours{&MPI_Allreduce, &MPI_Reduce_scatter_block, &MPI_Allgather, &MPI_Alltoall};
const Library theirs{MULLION_MPIS_OWN(MPI_Allreduce), MULLION_MPIS_OWN(MPI_Reduce_scatter_block),
                     MULLION_MPIS_OWN(MPI_Allgather), MULLION_MPIS_OWN(MPI_Alltoall)};

struct Operation {
  const char* name;
  bool has_input_for_each;
  bool has_output_from_each;
  int (*call)(const Library& library, const float* input, float* output, int count);
};

constexpr std::array<Operation, 4> operations{{
    {"allreduce", false, false,
     [](const Library& l, const float* in, float* out, int n) {
       return l.allreduce(in, out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
     }},
    {"reduce_scatter", true, false,
     [](const Library& l, const float* in, float* out, int n) {
       return l.reduce_scatter(in, out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
     }},
    {"allgather", false, true,
     [](const Library& l, const float* in, float* out, int n) {
       return l.allgather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, MPI_COMM_WORLD);
     }},
    {"alltoall", true, true,
     [](const Library& l, const float* in, float* out, int n) {
       return l.alltoall(in, n, MPI_FLOAT, out, n, MPI_FLOAT, MPI_COMM_WORLD);
     }},
}};

bool is_gpu_aware() {
  return std::ranges::any_of(std::array{"MPIX_Query_cuda_support", "MPIX_Query_rocm_support", "MPIX_Query_hip_support"},
                             [](const char* name) {
                               auto* const query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
                               return query != nullptr && query() != 0;
                             });
}

Round round_of(std::size_t bytes, std::function<void()> call) {
  return [calls = bytes >= largest / 16 ? 2 : 10, call = std::move(call)] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / calls;
  };
}

// `bytes` are those of the larger buffer. `pinned` has room for two of those.
Match match_for(Operation operation, std::size_t bytes, float* pinned) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const auto ranks = static_cast<std::size_t>(size);
  const std::size_t block =
      bytes / sizeof(float) / (operation.has_input_for_each || operation.has_output_from_each ? ranks : 1);
  const auto count = static_cast<int>(block);
  const DeviceArray<float> input{block * (operation.has_input_for_each ? ranks : 1), 1};
  const DeviceArray<float> output{block * (operation.has_output_from_each ? ranks : 1), 0};
  const auto directly = [=](const Library& library) {
    return round_of(bytes, [=] { operation.call(library, input.data(), output.data(), count); });
  };
  const Round by_copies = round_of(bytes, [=] {
    float* const result = pinned + input.elements().size();
    must(hipMemcpy(pinned, input.data(), input.elements().size_bytes(), hipMemcpyDeviceToHost));
    operation.call(theirs, pinned, result, count);
    must(hipMemcpy(output.data(), result, output.elements().size_bytes(), hipMemcpyHostToDevice));
  });
  return {directly(ours), pinned == nullptr ? directly(theirs) : by_copies,
          [=] { return output.held(operation.has_output_from_each ? 1 : static_cast<float>(ranks)); }};
}

void add_cells() {
  float* pinned = nullptr;
  if (!is_gpu_aware()) must(hipHostMalloc(&pinned, 2 * largest));
  for (const Operation& operation : operations) {
    for (std::size_t bytes = 1024; bytes <= largest; bytes *= 4)
      add_cell(detail::text(operation.name, "/", bytes >> 10U, "k"),
               [=] { return match_for(operation, bytes, pinned); });
  }
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int devices = 0;
  int status = 2;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0 || hipSetDevice(rank % devices) != hipSuccess) {
    std::puts("skipped: this benchmark needs a GPU");
  } else {
#if defined(MULLION_EMULATOR)
    std::puts("These times are the emulator's, and say nothing of a GPU.");
#endif
    if (rank == 0)
      std::printf("GPUs: %d. The rival is %s.\n", devices,
                  mullion::bench::is_gpu_aware() ? "MPI on GPU memory" : "MPI on copies");
    mullion::bench::add_cells();
    status = mullion::bench::run_cells(argc, argv);
  }
  MPI_Finalize();
  return status;
}
