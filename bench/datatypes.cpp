// Times collectives on 520 MB of a derived datatype, and prints the peak memory so far. It is a plain MPI program,
// which bench/datatypes runs without the drop-in and with it.
#include <mpi.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace {

constexpr int doubles = 65'000'000;

// Rank 0 prints the best time of the slowest rank, and the largest peak of any. False if a result is wrong.
template <class Call>
bool measure(const char* name, int length, int blocks, Call call) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int runs = doubles / length / blocks;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(runs, length, length + 1, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  const std::size_t extent = static_cast<std::size_t>(runs) * static_cast<std::size_t>(length + 1) - 1;
  std::vector<double> data(extent * static_cast<std::size_t>(blocks), rank);

  std::array<double, 2> figures{1e9, 0};
  for (int round = 0; round < 3; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    call(data.data(), type);
    MPI_Barrier(MPI_COMM_WORLD);
    figures[0] = std::min(figures[0], MPI_Wtime() - start);
  }
  MPI_Type_free(&type);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  figures[1] = static_cast<double>(usage.ru_maxrss) / 1024;
  MPI_Allreduce(MPI_IN_PLACE, figures.data(), 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("%-22s runs of %5d B: %6.1f ms, peak %6.1f MiB\n", name, 8 * length, 1000 * figures[0], figures[1]);
  return data[extent - 1] == 0 && data[static_cast<std::size_t>(length)] == rank;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool is_right = true;
  for (const int length : {1000, 13, 2}) {  // by growing memory, since a peak never falls
    is_right &= measure("MPI_Bcast", length, 1,
                        [](double* data, MPI_Datatype type) { MPI_Bcast(data, 1, type, 0, MPI_COMM_WORLD); });
    is_right &= measure("MPI_Allgather in place", length, ranks, [](double* data, MPI_Datatype type) {
      MPI_Allgather(MPI_IN_PLACE, 0, type, data, 1, type, MPI_COMM_WORLD);
    });
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
