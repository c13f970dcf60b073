/* An ordinary MPI program that knows nothing of Mullion: a strong-scaled power iteration, in which collectives take
 * most of the time. It finds the largest eigenvalue of I + u u^T, which is 1 + |u|^2.
 *
 * usage: plain_mpi [repetitions] */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { local_size = 16, iterations = 10 };

static double dot(const double* a, const double* b) {
  double sum = 0;
  for (int i = 0; i < local_size; ++i) sum += a[i] * b[i];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

static double largest_eigenvalue(const double* u) {
  double x[local_size];
  double norm = 0;
  for (int i = 0; i < local_size; ++i) x[i] = 1;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const double along_u = dot(u, x);
    for (int i = 0; i < local_size; ++i) x[i] += along_u * u[i];
    norm = sqrt(dot(x, x));
    const double scale = 1 / norm;
    for (int i = 0; i < local_size; ++i) x[i] *= scale;
  }
  return norm;
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long repetitions = argc > 1 ? strtol(argv[1], NULL, 10) : 100000;
  double* whole = malloc((size_t)ranks * sizeof(double[local_size]));
  if (whole == NULL) return MPI_Abort(MPI_COMM_WORLD, 1);

  int wrong = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long repetition = 0; repetition < repetitions; ++repetition) {
    const int root = (int)(repetition % ranks);
    double expected = 1;
    for (int i = 0; rank == root && i < ranks * local_size; ++i) {
      whole[i] = (double)(1 + (i + repetition) % 3);
      expected += whole[i] * whole[i];
    }
    double u[local_size];
    MPI_Scatter(whole, local_size, MPI_DOUBLE, u, local_size, MPI_DOUBLE, root, MPI_COMM_WORLD);
    MPI_Bcast(&expected, 1, MPI_DOUBLE, root, MPI_COMM_WORLD);
    wrong |= !(fabs(largest_eigenvalue(u) - expected) < 1e-9 * expected);
  }
  const double seconds = MPI_Wtime() - start;

  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  if (rank == 0) printf("%.3f s on %d ranks, results %s\n", seconds, ranks, wrong ? "WRONG" : "right");
  free(whole);
  MPI_Finalize();
  return wrong;
}
