/* The C API, as a user of this release wrote it. */
#include <mullion/mullion.h>
#include <stdio.h>
#include <string.h>

enum { most_ranks = 8 };

static void expect(int is_right, const char* what) {
  if (is_right) return;
  fprintf(stderr, "WRONG: %s. %s\n", what, mullion_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

#define TRY(call) expect((call) == MULLION_SUCCESS, #call)

static void use_collectives(mullion_team team, int rank, int ranks) {
  const mullion_how now = mullion_blocking();
  const int64_t ones[most_ranks] = {1, 1, 1, 1, 1, 1, 1, 1};
  int32_t all[most_ranks] = {0};
  int32_t own = rank;
  int32_t result = -1;
  TRY(mullion_allgather(team, &own, all, 1, MULLION_INT32, now));
  TRY(mullion_reduce_scatterv(team, all, ones, NULL, &result, MULLION_INT32, MULLION_SUM, now));
  expect(result == rank * ranks, "allgather and reduce_scatterv");
  TRY(mullion_alltoall(team, all, all, 1, MULLION_INT32, now));
  expect(all[0] == rank && all[ranks - 1] == rank, "alltoall in place");
  TRY(mullion_broadcast(team, &result, 1, MULLION_INT32, ranks - 1, now));
  expect(result == (ranks - 1) * ranks, "broadcast");

  mullion_plan plan = NULL;
  mullion_request request = NULL;
  TRY(mullion_scan(team, &own, &result, 1, MULLION_INT32, MULLION_SUM, mullion_persistent(&plan)));
  TRY(mullion_plan_start(plan, mullion_nonblocking(&request)));
  TRY(mullion_wait(&request));
  mullion_plan_free(&plan);
  expect(result == rank * (rank + 1) / 2, "a plan");
  TRY(mullion_sendrecv(team, &own, 1, (rank + 1) % ranks, &result, 1, (rank + ranks - 1) % ranks, MULLION_INT32, now));
  expect((result + 1) % ranks == rank, "sendrecv");
  expect(mullion_fanin(team, ranks, now) == MULLION_ERROR_OUT_OF_RANGE && strlen(mullion_last_error()) > 0, "an error");
}

static void use_regions(mullion_team team, int rank, int ranks) {
  const mullion_how now = mullion_blocking();
  const uint64_t one = 1;
  uint64_t seen = 0;
  mullion_region words = NULL;
  mullion_lock lock = NULL;
  TRY(mullion_region_create(team, 4, MULLION_UINT64, &words));
  TRY(mullion_lock_create(team, 0, &lock));
  TRY(mullion_atomic_apply(words, 0, 0, MULLION_SUM, &one, NULL, 1, mullion_detached()));
  TRY(mullion_lock_acquire(lock));
  TRY(mullion_get(words, 0, 1, &seen, 1, now));
  ++seen;
  TRY(mullion_put(words, 0, 1, &seen, 1, now));
  TRY(mullion_lock_release(lock));
  TRY(mullion_put_signal(words, (rank + 1) % ranks, 2, &one, 1, words, 3, MULLION_SIGNAL_SET, one, now));
  TRY(mullion_wait_until(words, 3, MULLION_EQUAL, &one));
  TRY(mullion_team_quiet(team));
  TRY(mullion_barrier(team, now));

  void* part = NULL;
  TRY(mullion_region_part(words, rank, &part, NULL));
  const uint64_t* const own = part;
  expect(own[2] == 1 && (rank != 0 || (own[0] == (uint64_t)ranks && own[1] == own[0])), "one-sided operations");
  TRY(mullion_region_close(words));
  mullion_lock_free(&lock);
  mullion_region_free(&words);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  mullion_team team = NULL;
  TRY(mullion_team_create(MPI_COMM_WORLD, "timeout=100s; check=1", &team));
  expect(mullion_team_size(team) <= most_ranks, "too many ranks");
  use_collectives(team, mullion_team_rank(team), mullion_team_size(team));
  use_regions(team, mullion_team_rank(team), mullion_team_size(team));
  mullion_team_free(&team);
  MPI_Finalize();
  return 0;
}
