// What Global Arrays asks of ARMCI: the ranks draw tasks from a counter. A task gets a patch of one rank's matrix of
// ones, and adds it to a patch of that rank's sums. Every element's sum is known from the number of tasks.
//
// usage: patches TASKS
#include <armci.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 60, patch = 12, patches_in_row = side / patch, patches = patches_in_row * patches_in_row };

typedef struct {
  double ones[side][side];
  double sums[side][side];
  long counter;
} Part;

static long next_task(void* const* parts) {
  long task = 0;
  ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, &((Part*)parts[0])->counter, 1, 0);
  return task;
}

static void do_task(long task, void* const* parts, int ranks) {
  const int owner = (int)(task / patches % ranks);
  const long row = task % patches / patches_in_row * patch;
  const long column = task % patches_in_row * patch;
  Part* const part = parts[owner];
  double block[patch][patch];
  double scale = 1;
  int counts[] = {patch * sizeof(double), patch};
  int far_stride = side * sizeof(double);
  int near_stride = patch * sizeof(double);
  ARMCI_GetS(&part->ones[row][column], &far_stride, block, &near_stride, counts, 1, owner);
  ARMCI_AccS(ARMCI_ACC_DBL, &scale, block, &near_stride, &part->sums[row][column], &far_stride, counts, 1, owner);
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  ARMCI_Init();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long rounds = strtol(argv[1], NULL, 10) / patches / ranks;
  void** const parts = calloc((size_t)ranks, sizeof *parts);
  ARMCI_Malloc(parts, sizeof(Part));
  Part* const own = parts[rank];
  *own = (Part){.counter = 0};
  for (int i = 0; i < side * side; ++i) own->ones[i / side][i % side] = 1;
  ARMCI_Barrier();

  for (long task = next_task(parts); task < rounds * patches * ranks; task = next_task(parts))
    do_task(task, parts, ranks);
  ARMCI_Barrier();

  int wrong = 0;
  for (int i = 0; i < side * side; ++i) wrong += own->sums[i / side][i % side] != (double)rounds;
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("answer wrong %d\n", wrong);
  ARMCI_Free(own);
  free(parts);
  ARMCI_Finalize();
  MPI_Finalize();
  return 0;
}
