// OpenSHMEM: every PE throws dice, and counts their sums in a histogram whose bins are spread over all PEs.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

enum { dice = 10, bins = 6 * dice + 1, throws = 100000 };

static long totals[2];  // the throws, and their pips; a global variable is symmetric

int main(void) {
  shmem_init();
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();

  // Bin b lies on PE b % pes.
  long* const histogram = shmem_calloc((size_t)(bins / pes) + 1, sizeof *histogram);
  srand((unsigned)me + 1);
  for (int i = 0; i < throws; ++i) {
    int sum = 0;
    for (int die = 0; die < dice; ++die) sum += 1 + rand() % 6;
    shmem_atomic_inc(&histogram[sum / pes], sum % pes);
  }
  shmem_barrier_all();

  for (int bin = me; bin < bins; bin += pes) {
    totals[0] += histogram[bin / pes];
    totals[1] += histogram[bin / pes] * bin;
  }
  shmem_sum_reduce(SHMEM_TEAM_WORLD, totals, totals, 2);
  if (me == 0)
    printf("%ld throws of %d dice, with a mean of %.2f\n", totals[0], dice, (double)totals[1] / (double)totals[0]);

  shmem_free(histogram);
  shmem_finalize();
  return totals[0] == (long)throws * pes ? EXIT_SUCCESS : EXIT_FAILURE;
}
