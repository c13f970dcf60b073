/* The C API. Each rank hands its right neighbour a number with a signal, and all add up what they were handed. */
#include <mullion/mullion.h>
#include <stdio.h>

static void check(mullion_status status) {
  if (status == MULLION_SUCCESS) return;
  fprintf(stderr, "%s\n", mullion_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  mullion_team team = NULL;
  mullion_region inbox = NULL;
  mullion_region flag = NULL;
  check(mullion_team_create(MPI_COMM_WORLD, NULL, &team));
  check(mullion_region_create(team, 1, MULLION_FLOAT64, &inbox));
  check(mullion_region_create(team, 1, MULLION_UINT64, &flag));
  const int rank = mullion_team_rank(team);
  const int ranks = mullion_team_size(team);

  const double number = rank + 1;
  const uint64_t raised = 1;
  check(mullion_put_signal(inbox, (rank + 1) % ranks, 0, &number, 1, flag, 0, MULLION_SIGNAL_SET, raised,
                           mullion_blocking()));
  check(mullion_wait_until(flag, 0, MULLION_EQUAL, &raised));

  void* handed = NULL;
  double total = 0;
  mullion_request request = NULL;
  check(mullion_region_part(inbox, rank, &handed, NULL));
  check(mullion_allreduce(team, handed, &total, 1, MULLION_FLOAT64, MULLION_SUM, mullion_nonblocking(&request)));
  check(mullion_wait(&request));

  const int right = 2 * total == ranks * (ranks + 1);
  if (rank == 0) printf("the total is %g, which is %s\n", total, right ? "right" : "WRONG");
  mullion_region_free(&flag);
  mullion_region_free(&inbox);
  mullion_team_free(&team);
  MPI_Finalize();
  return right ? 0 : 1;
}
