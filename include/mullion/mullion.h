/* Mullion's C API, for C99 and later. docs/c-and-fortran.md introduces it. Each function does what its C++ namesake
 * does. Counts and offsets are in elements. A function is collective only where it, or its section, says so. */
#ifndef MULLION_MULLION_H
#define MULLION_MULLION_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): it is C */
#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
#define MULLION_ENUM enum : int
extern "C" {
#else
#define MULLION_ENUM enum
#endif

/* Every enumeration grows only at its end. */

/* clang-format off */
/** What nearly every function returns. */
typedef MULLION_ENUM {
  MULLION_SUCCESS,
  MULLION_ERROR_INVALID_ARGUMENT, /**< Sizes, types or buffers that do not fit the call, or a null handle. */
  MULLION_ERROR_OUT_OF_RANGE,     /**< A rank, root, offset or count outside its bounds. */
  MULLION_ERROR_BAD_SETTING,      /**< A setting that does not parse, or on which ranks disagree. */
  MULLION_ERROR_OUT_OF_MEMORY,    /**< Some rank could not allocate, or a limit was reached. */
  MULLION_ERROR_UNSUPPORTED,      /**< The MPI underneath cannot do what was asked. */
  MULLION_ERROR_MISMATCH,         /**< Ranks made different collective calls. */
  MULLION_ERROR_TIMEOUT,          /**< A wait outlasted the timeout setting. */
  MULLION_ERROR_ABORTED,          /**< A rank aborted the team, left it early, or died. */
  MULLION_ERROR_MPI,              /**< MPI reported a failure, or is not running. */
  MULLION_ERROR_GPU               /**< The GPU's runtime reported a failure, or there is no GPU. */
} mullion_status;

/** Why this thread's last failed call failed, or "". It is valid until its next one fails. */
const char* mullion_last_error(void);

/** The type of an element. A located value is a struct of that value and an int. A pair is two of that type, the second
 * being the index. */
typedef MULLION_ENUM {
  MULLION_BYTE, MULLION_BOOLEAN,
  MULLION_INT8, MULLION_INT16, MULLION_INT32, MULLION_INT64,
  MULLION_UINT8, MULLION_UINT16, MULLION_UINT32, MULLION_UINT64,
  MULLION_FLOAT16, MULLION_BFLOAT16, MULLION_FLOAT32, MULLION_FLOAT64,
  MULLION_INT128, MULLION_UINT128, MULLION_LONG_DOUBLE,
  MULLION_COMPLEX64, MULLION_COMPLEX128, MULLION_COMPLEX_LONG_DOUBLE,
  MULLION_LOCATED_INT16, MULLION_LOCATED_INT32, MULLION_LOCATED_INT64,
  MULLION_LOCATED_FLOAT32, MULLION_LOCATED_FLOAT64, MULLION_LOCATED_LONG_DOUBLE,
  MULLION_LOCATED_FLOAT32_PAIR, MULLION_LOCATED_FLOAT64_PAIR
} mullion_type;

/** A reduction operator. docs/collectives.md says which types each takes. */
typedef MULLION_ENUM {
  MULLION_SUM, MULLION_PROD, MULLION_MIN, MULLION_MAX, MULLION_AVG,
  MULLION_LOGICAL_AND, MULLION_LOGICAL_OR, MULLION_LOGICAL_XOR,
  MULLION_BIT_AND, MULLION_BIT_OR, MULLION_BIT_XOR,
  MULLION_MINLOC, MULLION_MAXLOC
} mullion_op;

/** What mullion_put_signal() does to its flag. */
typedef MULLION_ENUM {MULLION_SIGNAL_SET, MULLION_SIGNAL_ADD} mullion_signal;

/** How an element, on the left, is compared with a value. */
typedef MULLION_ENUM {
  MULLION_EQUAL, MULLION_NOT_EQUAL, MULLION_GREATER, MULLION_GREATER_EQUAL, MULLION_LESS, MULLION_LESS_EQUAL
} mullion_compare;
/* clang-format on */

/* Handles. A function that makes one sets it to NULL if it fails. One that frees a handle sets it to NULL, takes NULL,
 * is not collective, and may be called in any order, even after MPI_Finalize. */
typedef struct mullion_team_handle* mullion_team;
typedef struct mullion_region_handle* mullion_region;
typedef struct mullion_lock_handle* mullion_lock;
typedef struct mullion_request_handle* mullion_request; /**< NULL once it is complete, which may be at once. */
typedef struct mullion_plan_handle* mullion_plan;

/* ---- Completion ---- */

/** An operation's last argument, from one of the five functions below. In a collective all ranks use the same one.
 * Buffers are borrowed until completion; lists of counts and offsets are copied. */
typedef struct {
  int opaque_kind;
  void* opaque_pointer;
} mullion_how;

/** Complete on return. */
mullion_how mullion_blocking(void);
/** Started, and complete at mullion_wait(). */
mullion_how mullion_nonblocking(mullion_request* request);
/** Started, and complete at mullion_team_quiet(). */
mullion_how mullion_detached(void);
/** Only prepared, for mullion_plan_start(). For collectives, sends and receives. */
mullion_how mullion_persistent(mullion_plan* plan);
/** In the order of a hipStream_t or cudaStream_t, on buffers in GPU memory. For collectives, sends and receives. */
mullion_how mullion_on_stream(void* stream);

/* These free a request that is complete or has failed, and set it to NULL. Its buffers may then be reused. */

/** Returns once the operation is complete. */
mullion_status mullion_wait(mullion_request* request);
/** Waits for all, and returns the first failure. */
mullion_status mullion_wait_all(mullion_request* requests, int64_t count);
/** Advances the operation without waiting. `is_complete` gets 1 or 0. */
mullion_status mullion_test(mullion_request* request, int* is_complete);

/** Makes the plan's call once more, on the same buffers. `how` is blocking, nonblocking or on a stream. It is
 * collective if the call is. */
mullion_status mullion_plan_start(mullion_plan plan, mullion_how how);
/** Its buffers may be freed once its last start is complete too. */
void mullion_plan_free(mullion_plan* plan);

/* ---- Teams ---- */

/** Collective. `settings` is NULL, or as in "timeout=5s; transport=message". MPI_COMM_NULL gives a NULL team. */
mullion_status mullion_team_create(MPI_Comm communicator, const char* settings, mullion_team* team);

/** One line that stands for this process. The text lasts until the thread's next call of this. */
mullion_status mullion_member_id(const char** id);
/** Collective over the processes with these ids, and no others. */
mullion_status mullion_team_from_ids(const char* const* ids, int count, const char* settings, mullion_team* team);

/** Collective. A negative colour gives a NULL team. */
mullion_status mullion_team_split(mullion_team team, int color, int key, mullion_team* part);
/** Collective. The ranks on this rank's node. */
mullion_status mullion_team_node(mullion_team team, mullion_team* node);
/** Waits for this rank's detached calls, unless a region, lock, plan or request keeps the team alive. */
void mullion_team_free(mullion_team* team);

/** This process's rank, and the number of ranks: -1 and 0 for a NULL team. */
int mullion_team_rank(mullion_team team);
int mullion_team_size(mullion_team team);

/** Advances pending work, without waiting. */
mullion_status mullion_team_progress(mullion_team team);
/** Ends this process's progress thread, if it has one. On MPICH, call this before MPI_Finalize. */
mullion_status mullion_stop_progress_thread(void);
/** Completes this rank's one-sided operations, and its detached sends and receives: all, or those with `rank`. The
 * first also completes the detached collectives. */
mullion_status mullion_team_quiet(mullion_team team);
mullion_status mullion_team_quiet_rank(mullion_team team, int rank);
/** Orders this rank's earlier operations on each rank, or on `rank`, before its later ones there. */
mullion_status mullion_team_fence(mullion_team team);
mullion_status mullion_team_fence_rank(mullion_team team, int rank);
/** Fails if the team is broken. */
mullion_status mullion_team_check(mullion_team team);
/** Breaks the team. Its other ranks fail with `reason`, which may be NULL. */
mullion_status mullion_team_abort(mullion_team team, const char* reason);

/* ---- Collectives ----
 * All ranks of the team call each, in the same order. `count` is that of one rank's block. Where `input` and `output`
 * are the same pointer, the call is in place, and that is the larger of the two buffers. What matters only at the root
 * may be NULL elsewhere. */

/** Is complete once every rank has called it. */
mullion_status mullion_barrier(mullion_team team, mullion_how how);
/** Is complete at the root once every rank has called it. */
mullion_status mullion_fanin(mullion_team team, int root, mullion_how how);
/** Is complete once the root has called it. */
mullion_status mullion_fanout(mullion_team team, int root, mullion_how how);
/** Copies the root's `data` into every other rank's. */
mullion_status mullion_broadcast(mullion_team team, void* data, int64_t count, mullion_type type, int root,
                                 mullion_how how);
/** Combines all ranks' inputs, element by element, into the root's `output`. */
mullion_status mullion_reduce(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                              mullion_op op, int root, mullion_how how);
/** Combines all ranks' inputs, element by element, into every rank's `output`. All get the same bits. */
mullion_status mullion_allreduce(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                                 mullion_op op, mullion_how how);
/** Combines all ranks' inputs, which hold one block for each rank, and gives block r of the result to rank r. */
mullion_status mullion_reduce_scatter(mullion_team team, const void* input, void* output, int64_t count,
                                      mullion_type type, mullion_op op, mullion_how how);
/** Combines the inputs of ranks 0 to r, element by element, into the `output` of rank r. Not with MULLION_AVG. */
mullion_status mullion_scan(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                            mullion_op op, mullion_how how);
/** The same for ranks 0 to r - 1. The `output` of rank 0 stays as it is. */
mullion_status mullion_exscan(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                              mullion_op op, mullion_how how);
/** Copies rank r's `input` into block r of every rank's `output`. */
mullion_status mullion_allgather(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                                 mullion_how how);
/** Copies block j of rank i's `input` into block i of rank j's `output`. */
mullion_status mullion_alltoall(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                                mullion_how how);
/** Copies rank r's `input` into block r of the root's `output`. */
mullion_status mullion_gather(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                              int root, mullion_how how);
/** Copies block r of the root's `input` into rank r's `output`. */
mullion_status mullion_scatter(mullion_team team, const void* input, void* output, int64_t count, mullion_type type,
                               int root, mullion_how how);

/* The v forms of those above, whose blocks may differ in size. Lists have an entry for each rank. Where `offsets` is
 * NULL, the blocks follow one another. */

/** The `input` of rank r has counts[r] elements. */
mullion_status mullion_allgatherv(mullion_team team, const void* input, void* output, const int64_t* counts,
                                  const int64_t* offsets, mullion_type type, mullion_how how);
/** In place, both buffers have the same counts and offsets. */
mullion_status mullion_alltoallv(mullion_team team, const void* input, const int64_t* input_counts,
                                 const int64_t* input_offsets, void* output, const int64_t* output_counts,
                                 const int64_t* output_offsets, mullion_type type, mullion_how how);
/** `count` is that of this rank's `input`. The lists matter only at the root. */
mullion_status mullion_gatherv(mullion_team team, const void* input, int64_t count, void* output, const int64_t* counts,
                               const int64_t* offsets, mullion_type type, int root, mullion_how how);
/** `count` is that of this rank's `output`. The lists matter only at the root. */
mullion_status mullion_scatterv(mullion_team team, const void* input, const int64_t* counts, const int64_t* offsets,
                                void* output, int64_t count, mullion_type type, int root, mullion_how how);
/** The `output` of rank r has counts[r] elements. */
mullion_status mullion_reduce_scatterv(mullion_team team, const void* input, const int64_t* counts,
                                       const int64_t* offsets, void* output, mullion_type type, mullion_op op,
                                       mullion_how how);

/** `sum` gets the sum of every element of every rank, rounded once. For MULLION_FLOAT32 and MULLION_FLOAT64. Counts may
 * differ by rank. It is complete on return. */
mullion_status mullion_exact_sum(mullion_team team, const void* values, int64_t count, mullion_type type, void* sum);

/* ---- Messages ----
 * One rank's n-th send to another is that rank's n-th receive from it, with the same count and type. */

/** Is complete once `input` may be reused, which may be only when the receive has begun. */
mullion_status mullion_send(mullion_team team, const void* input, int64_t count, mullion_type type, int to,
                            mullion_how how);
/** Fills `output` with the next message from rank `from`. */
mullion_status mullion_receive(mullion_team team, void* output, int64_t count, mullion_type type, int from,
                               mullion_how how);
/** A send and a receive, neither of which waits for the other. The buffers must not overlap. */
mullion_status mullion_sendrecv(mullion_team team, const void* input, int64_t input_count, int to, void* output,
                                int64_t output_count, int from, mullion_type type, mullion_how how);

/* ---- Regions ---- */

/** Collective. A zeroed part on every rank. `count` may differ by rank, or be 0. */
mullion_status mullion_region_create(mullion_team team, int64_t count, mullion_type type, mullion_region* region);
/** Collective. This rank's part is `memory`, which must stay where it is until the region is closed. */
mullion_status mullion_region_expose(mullion_team team, void* memory, int64_t count, mullion_type type,
                                     mullion_region* region);
/** A zeroed part on this rank alone. No other rank takes part. */
mullion_status mullion_region_create_one_sided(mullion_team team, int64_t count, mullion_type type,
                                               mullion_region* region);

/** Names a one-sided region to the team's other ranks. It is plain bytes: send it any way you like. */
typedef struct {
  uint64_t opaque[12];
} mullion_key;

/** The key of a one-sided region, for the rank that made it. It does not keep the region alive. */
mullion_status mullion_region_key(mullion_region region, mullion_key* key);
/** A handle that keeps another rank's one-sided region alive. `owner`, unless NULL, gets the rank with its one part. */
mullion_status mullion_region_open(mullion_team team, const mullion_key* key, mullion_type type, mullion_region* region,
                                   int* owner);

/** The part of `rank`. `data` gets NULL unless loads and stores reach it, as they do this rank's. Either may be NULL.
 */
mullion_status mullion_region_part(mullion_region region, int rank, void** data, int64_t* count);

/** Collective and optional: gives the memory back now. The handle must still be freed. Not for a one-sided region. */
mullion_status mullion_region_close(mullion_region region);
/** It may wait for this rank's one-sided operations on the region. The memory is reused once all ranks have let go. */
void mullion_region_free(mullion_region* region);

/* ---- One-sided operations ----
 * On `count` elements of the part of `rank`, from `offset` on. All values have the region's type. */

/** Writes `values`. Once it is complete they are visible at the target. */
mullion_status mullion_put(mullion_region region, int rank, int64_t offset, const void* values, int64_t count,
                           mullion_how how);
/** Fills `values`. */
mullion_status mullion_get(mullion_region region, int rank, int64_t offset, void* values, int64_t count,
                           mullion_how how);

/** The elements lie `stride` apart in the part, and `local_stride` apart in `values`. */
mullion_status mullion_put_strided(mullion_region region, int rank, int64_t offset, int64_t stride, const void* values,
                                   int64_t local_stride, int64_t count, mullion_how how);
mullion_status mullion_get_strided(mullion_region region, int rank, int64_t offset, int64_t stride, void* values,
                                   int64_t local_stride, int64_t count, mullion_how how);

/** A put, and then a flag on the same rank, in a region of 64-bit integers. Whoever sees the flag sees the values. */
mullion_status mullion_put_signal(mullion_region region, int rank, int64_t offset, const void* values, int64_t count,
                                  mullion_region flags, int64_t index, mullion_signal signal, uint64_t amount,
                                  mullion_how how);

/** Waits until `element compare *value`, for element `index` of this rank's part. Whatever a rank completed before it
 * updated the element is then visible. */
mullion_status mullion_wait_until(mullion_region region, int64_t index, mullion_compare compare, const void* value);
/** The same without waiting. It drives progress, and `holds` gets 1 or 0. */
mullion_status mullion_test_until(mullion_region region, int64_t index, mullion_compare compare, const void* value,
                                  int* holds);

/* Atomics, on integers of 8 to 64 bits, float and double. `before` gets what was there, unless it is NULL. */

/** Reads. */
mullion_status mullion_atomic_load(mullion_region region, int rank, int64_t offset, void* values, int64_t count,
                                   mullion_how how);
/** Writes. */
mullion_status mullion_atomic_store(mullion_region region, int rank, int64_t offset, const void* values, void* before,
                                    int64_t count, mullion_how how);
/** Replaces each element by `element op value`, with sum, prod, min, max, or on integers a bitwise operator. */
mullion_status mullion_atomic_apply(mullion_region region, int rank, int64_t offset, mullion_op op, const void* values,
                                    void* before, int64_t count, mullion_how how);
/** Writes `desired` to one element if that has the bits of `expected`. `swapped` gets 1 or 0, unless it is NULL.
 * It is complete on return. */
mullion_status mullion_atomic_compare_exchange(mullion_region region, int rank, int64_t offset, const void* expected,
                                               const void* desired, void* before, int* swapped);

/** Collective. A lock among the team's ranks, whose queue ends on rank `home`. */
mullion_status mullion_lock_create(mullion_team team, int home, mullion_lock* lock);
/** Waits for the lock. What its earlier holders wrote is then visible. */
mullion_status mullion_lock_acquire(mullion_lock lock);
/** Takes the lock if nobody holds it. `is_acquired` gets 1 or 0. */
mullion_status mullion_lock_try(mullion_lock lock, int* is_acquired);
/** Completes this rank's operations on the team's regions, and passes the lock on. */
mullion_status mullion_lock_release(mullion_lock lock);
/** It does not release the lock. */
void mullion_lock_free(mullion_lock* lock);

/* ---- GPUs ----
 * They need a build of Mullion for the GPU runtime that the program links, and no further library. */

/** How many GPUs this process can use. It is 0 where there is none that Mullion was built for. */
int mullion_gpu_device_count(void);
/** Collective. Makes the nearest GPU the thread's current one. `device` may be NULL. */
mullion_status mullion_gpu_use_nearest_device(mullion_team team, int* device);
/** Collective. As mullion_region_create(), in GPU memory. It takes only blocking puts and gets without a stride. */
mullion_status mullion_gpu_region_create(mullion_team team, int64_t count, mullion_type type, mullion_region* region);
/** Waits for all that is in the stream, and fails if the team is broken. */
mullion_status mullion_gpu_synchronize(mullion_team team, void* stream);

#ifdef __cplusplus
}
#endif
#undef MULLION_ENUM
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
