// Carries out the steps that its arguments name, in order: for the tests of how a job begins and ends.
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long global[2];
static const long constant = 1;

static void use_shmem(void) {
  const int pes = shmem_n_pes();
  long* const sum = shmem_calloc(1, sizeof *sum);
  shmem_long_p(global, 1, (shmem_my_pe() + 1) % pes);
  shmem_barrier_all();
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sum, global, 1);
  if (*sum != pes) abort();
  shmem_free(sum);
}

static void use_mpi(void) {
  int size = 0;
  int sum = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (sum != size) abort();
}

// The last PE calls no library until PE 0 has set its flag.
static void spin(void) {
  const int last = shmem_n_pes() - 1;
  if (shmem_my_pe() == 0) shmem_long_atomic_set(global + 1, 1, last), shmem_quiet();
  while (shmem_my_pe() == last && __atomic_load_n(global + 1, __ATOMIC_ACQUIRE) == 0) {
  }
}

static void say_farewell(void) {
  printf("farewell");
  shmem_finalize();
}

// The last PE makes it, and the others wait.
static void make_mistake(const char* name) {
  long on_stack = 0;
  long* const block = shmem_calloc(1, sizeof *block);
  const int pes = shmem_n_pes();
  shmem_team_t team = SHMEM_TEAM_INVALID;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team);
  shmem_team_destroy(team);
  if (shmem_my_pe() == 0) printf("unflushed");
  if (shmem_my_pe() == pes - 1) {
    if (strcmp(name, "team") == 0) shmem_team_sync(team);
    if (strcmp(name, "stack") == 0) shmem_long_p(&on_stack, 1, 0);
    if (strcmp(name, "constant") == 0) shmem_long_atomic_inc((long*)&constant, 0);
    if (strcmp(name, "overrun") == 0) shmem_getmem(&on_stack, block, (size_t)1 << 40U, 0);
    if (strcmp(name, "pe") == 0) shmem_long_atomic_add(block, 1, pes);
    if (strcmp(name, "negative_pe") == 0) shmem_long_g(global, -1);
    if (strcmp(name, "unaligned") == 0) shmem_int_atomic_inc((int*)((char*)block + 2), 0);
    if (strcmp(name, "wait") == 0) shmem_long_wait_until(&on_stack, SHMEM_CMP_EQ, 1);
    if (strcmp(name, "free") == 0) shmem_free(global);
    if (strcmp(name, "set") == 0) shmem_barrier(0, 1, pes, global);
    if (strcmp(name, "root") == 0) shmem_long_broadcast(SHMEM_TEAM_WORLD, block, block, 1, pes);
    if (strcmp(name, "lock") == 0) shmem_clear_lock(global);
    if (strcmp(name, "stall") == 0) shmem_long_wait_until(block, SHMEM_CMP_EQ, 1);
    if (strcmp(name, "exit") == 0) atexit(say_farewell), shmem_global_exit(3);
    if (strcmp(name, "exit_well") == 0) shmem_global_exit(0);
    if (strcmp(name, "exit_alone") == 0) puts("leaving"), exit(4);
  }
  shmem_long_wait_until(block, SHMEM_CMP_EQ, 1);
}

int main(int argc, char** argv) {
  int provided = 0;
  for (int i = 1; i < argc; ++i) {
    const char* const step = argv[i];
    if (strcmp(step, "shmem_init") == 0) shmem_init();
    if (strcmp(step, "start_pes") == 0) start_pes(0);
    if (strcmp(step, "shmem") == 0) use_shmem();
    if (strcmp(step, "spin") == 0) spin();
    if (strcmp(step, "shmem_finalize") == 0) shmem_finalize();
    if (strcmp(step, "MPI_Init") == 0) MPI_Init(NULL, NULL);
    if (strcmp(step, "MPI_Init_thread") == 0) MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    if (strcmp(step, "mpi") == 0) use_mpi();
    if (strcmp(step, "MPI_Finalize") == 0) MPI_Finalize();
    if (strcmp(step, "mistake") == 0) make_mistake(argv[++i]);
  }
  puts("all steps done");
  return 0;
}
