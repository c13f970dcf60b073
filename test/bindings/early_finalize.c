// For three ranks. Rank 0 is blocked in MPI with a receive from any source, after rank 1 has entered MPI_Finalize.
// Then it enters that itself, with another whose request it has freed.
#include <mpi.h>
#include <stddef.h>
#include <threads.h>

int main(void) {
  int rank = 0;
  int sender = -1;
  MPI_Comm ends = MPI_COMM_NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Init(NULL, NULL);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 0, 0, &ends);
  if (rank != 1) (void)thrd_sleep(&(struct timespec){.tv_nsec = (100L + 10L * rank) * 1000000}, NULL);
  if (rank == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    PMPI_Barrier(ends);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, copy, &request);
    MPI_Request_free(&request);
  } else if (rank == 2) {
    MPI_Ssend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    PMPI_Barrier(ends);
    (void)thrd_sleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    MPI_Ssend(NULL, 0, MPI_INT, 0, 0, copy);
  }
  if (rank != 1) MPI_Comm_free(&ends);
  MPI_Finalize();
  return sender == (rank == 0 ? 2 : -1) ? 0 : 1;
}
