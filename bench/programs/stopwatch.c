// A library to preload, which makes each rank print the time from the end of MPI_Init to the start of MPI_Finalize.
//
// It comes after the drop-in in LD_PRELOAD, so that the time includes the drop-in's set-up and clean-up. The clock is
// stopped by an attribute of MPI_COMM_SELF: MPI_Finalize deletes those first of all, and the oldest of them last.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static long long started;

static long long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static int stop(MPI_Comm self, int key, void* value, void* state) {
  (void)self, (void)key, (void)value, (void)state;
  fprintf(stderr, "stopwatch: %lld us\n", microseconds() - started);
  return MPI_SUCCESS;
}

static int start_after(int status) {
  if (status != MPI_SUCCESS) return status;
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  started = microseconds();
  return status;
}

// Open MPI's Fortran layer calls the PMPI_ names, so both are replaced.
int PMPI_Init(int* argc, char*** argv) {
  int (*const next)(int*, char***) = dlsym(RTLD_NEXT, "PMPI_Init");
  return start_after(next(argc, argv));
}

int PMPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  int (*const next)(int*, char***, int, int*) = dlsym(RTLD_NEXT, "PMPI_Init_thread");
  return start_after(next(argc, argv, required, provided));
}

// A call of the functions above would go through the drop-in again, which an alias does not.
int MPI_Init(int* argc, char*** argv) __attribute__((alias("PMPI_Init")));
int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) __attribute__((alias("PMPI_Init_thread")));
