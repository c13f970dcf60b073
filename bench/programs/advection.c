// Moves a field through a periodic cube by FFTW's parallel transforms, one cell in each step. It moves along the axis
// that the ranks divide, and must arrive unchanged.
//
// usage: advection SIDE STEPS
#include <complex.h>  // before FFTW's header, which then uses C's complex numbers
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// A rank's planes of the cube.
typedef struct {
  ptrdiff_t side, first, planes;
  fftw_complex* cells;
} Slab;

static fftw_complex value_at_start(ptrdiff_t side, ptrdiff_t plane, ptrdiff_t cell) {
  const double index = (double)(plane * side * side + cell);
  return cexp(I * 1e-3 * index * index);
}

static void fill(Slab slab) {
  const ptrdiff_t area = slab.side * slab.side;
  for (ptrdiff_t i = 0; i < slab.planes * area; ++i)
    slab.cells[i] = value_at_start(slab.side, slab.first + i / area, i % area);
}

// Also divides by the number of cells, which FFTW leaves to its caller.
static void shift_spectrum(Slab slab) {
  const ptrdiff_t area = slab.side * slab.side;
  for (ptrdiff_t plane = 0; plane < slab.planes; ++plane) {
    const double angle = 2 * M_PI * (double)(slab.first + plane) / (double)slab.side;
    const fftw_complex factor = cexp(I * angle) / (double)(area * slab.side);
    for (ptrdiff_t i = 0; i < area; ++i) slab.cells[plane * area + i] *= factor;
  }
}

static double squared_error(Slab slab, long steps) {
  const ptrdiff_t area = slab.side * slab.side;
  double sum = 0;
  for (ptrdiff_t i = 0; i < slab.planes * area; ++i) {
    const ptrdiff_t origin = (slab.first + i / area + steps) % slab.side;
    sum += pow(cabs(slab.cells[i] - value_at_start(slab.side, origin, i % area)), 2);
  }
  return sum;
}

static fftw_plan plan(Slab slab, int direction) {
  // A plan that FFTW chose by timing would differ from run to run.
  return fftw_mpi_plan_dft_3d(slab.side, slab.side, slab.side, slab.cells, slab.cells, MPI_COMM_WORLD, direction,
                              FFTW_ESTIMATE);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: advection SIDE STEPS\n", stderr);
    return 2;
  }
  Slab slab = {.side = strtol(argv[1], NULL, 10)};
  const long steps = strtol(argv[2], NULL, 10);
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  slab.cells = fftw_alloc_complex(
      (size_t)fftw_mpi_local_size_3d(slab.side, slab.side, slab.side, MPI_COMM_WORLD, &slab.planes, &slab.first));
  fftw_plan forward = plan(slab, FFTW_FORWARD), backward = plan(slab, FFTW_BACKWARD);

  fill(slab);
  for (long step = 0; step < steps; ++step) {
    fftw_execute(forward);
    shift_spectrum(slab);
    fftw_execute(backward);
  }
  const double mine = squared_error(slab, steps);
  double all = 0;
  MPI_Reduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) printf("answer error %.17g\n", sqrt(all));

  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  fftw_free(slab.cells);
  fftw_mpi_cleanup();
  MPI_Finalize();
  return 0;
}
