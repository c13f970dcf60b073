// The table of OpenSHMEM's functions. A row is G(result, name, parameters), or F(result, context, type, name,
// parameters) for shmem<context><type><name>. In a family, T is the type and N its name.
#ifndef MULLION_SHMEM_FUNCTIONS_H
#define MULLION_SHMEM_FUNCTIONS_H

#include "shmem_types.h"

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
// clang-format off
#define MULLION_SHMEM_FUNCTIONS(G, F)                                \
  MULLION_SHMEM_UNTYPED(G)                                           \
  MULLION_SHMEM_FAMILIES(MULLION_SHMEM_ROWS_OF_, MULLION_SHMEM_KEEP, F) \
  MULLION_SHMEM_ROWS_OF_BLOCKS(F, void, , mem)                       \
  MULLION_SHMEM_WIDTHS(MULLION_SHMEM_ROWS_OF_WIDTH, F)               \
  MULLION_SHMEM_ROWS_OF_TEAMS(F, void, , mem)                        \
  MULLION_SHMEM_SET_WIDTHS(MULLION_SHMEM_ROWS_OF_SETS, F)

#define MULLION_SHMEM_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

#define MULLION_SHMEM_UNTYPED(G)                                                                            \
  G(void, shmem_init, (void))                                                                               \
  G(int, shmem_init_thread, (int requested, int* provided))                                                 \
  G(void, shmem_query_thread, (int* provided))                                                              \
  G(void, shmem_finalize, (void))                                                                           \
  G(__attribute__((__noreturn__)) void, shmem_global_exit, (int status))                                    \
  G(int, shmem_my_pe, (void))                                                                               \
  G(int, shmem_n_pes, (void))                                                                               \
  G(int, shmem_pe_accessible, (int pe))                                                                     \
  G(int, shmem_addr_accessible, (const void* addr, int pe))                                                 \
  G(void*, shmem_ptr, (const void* dest, int pe))                                                           \
  G(void, shmem_info_get_version, (int* major, int* minor))                                                 \
  G(void, shmem_info_get_name, (char* name))                                                                \
  G(void, shmem_pcontrol, (int level, ...))                                                                 \
                                                                                                            \
  G(void*, shmem_malloc, (size_t size))                                                                     \
  G(void*, shmem_malloc_with_hints, (size_t size, long hints))                                              \
  G(void*, shmem_calloc, (size_t count, size_t size))                                                       \
  G(void*, shmem_align, (size_t alignment, size_t size))                                                    \
  G(void*, shmem_realloc, (void* ptr, size_t size))                                                         \
  G(void, shmem_free, (void* ptr))                                                                          \
                                                                                                            \
  G(int, shmem_team_my_pe, (shmem_team_t team))                                                             \
  G(int, shmem_team_n_pes, (shmem_team_t team))                                                             \
  G(int, shmem_team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t* config))         \
  G(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))              \
  G(int, shmem_team_split_strided, (shmem_team_t parent_team, int start, int stride, int size,              \
                                    const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team)) \
  G(int, shmem_team_split_2d, (shmem_team_t parent_team, int xrange,                                        \
                               const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,  \
                               const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team)) \
  G(void, shmem_team_destroy, (shmem_team_t team))                                                          \
  G(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx))                                                \
  G(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx))                        \
  G(void, shmem_ctx_destroy, (shmem_ctx_t ctx))                                                             \
  G(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team))                                         \
                                                                                                            \
  G(void, shmem_fence, (void))                                                                              \
  G(void, shmem_ctx_fence, (shmem_ctx_t ctx))                                                               \
  G(void, shmem_quiet, (void))                                                                              \
  G(void, shmem_ctx_quiet, (shmem_ctx_t ctx))                                                               \
  G(void, shmem_barrier_all, (void))                                                                        \
  G(void, shmem_sync_all, (void))                                                                           \
  G(int, shmem_team_sync, (shmem_team_t team))                                                              \
  G(uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr))                                               \
  G(uint64_t, shmem_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value))                   \
  G(void, shmem_set_lock, (long* lock))                                                                     \
  G(int, shmem_test_lock, (long* lock))                                                                     \
  G(void, shmem_clear_lock, (long* lock))                                                                   \
                                                                                                            \
  G(void, start_pes, (int npes))                                                                            \
  G(int, _my_pe, (void))                                                                                    \
  G(int, _num_pes, (void))                                                                                  \
  G(void*, shmalloc, (size_t size))                                                                         \
  G(void*, shmemalign, (size_t alignment, size_t size))                                                     \
  G(void*, shrealloc, (void* ptr, size_t size))                                                             \
  G(void, shfree, (void* ptr))                                                                              \
  G(void, shmem_barrier, (MULLION_SHMEM_ACTIVE_SET, long* pSync))                                           \
  G(void, shmem_sync, (MULLION_SHMEM_ACTIVE_SET, long* pSync))                                              \
  G(void, shmem_clear_cache_inv, (void))                                                                    \
  G(void, shmem_set_cache_inv, (void))                                                                      \
  G(void, shmem_udcflush, (void))                                                                           \
  G(void, shmem_clear_cache_line_inv, (void* dest))                                                         \
  G(void, shmem_set_cache_line_inv, (void* dest))                                                           \
  G(void, shmem_udcflush_line, (void* dest))

// Deprecated functions whose names are now those of generic calls.
#define MULLION_SHMEM_ON_LONG(G)                                 \
  G(void, shmem_wait, (long* ivar, long cmp_value))              \
  G(void, shmem_wait_until, (long* ivar, int cmp, long cmp_value)) \
  G(long, shmem_swap, (long* dest, long value, int pe))

// A function that acts on one PE, without a context and with one.
#define MULLION_SHMEM_ON_PE(F, result, N, name, ...) \
  F(result, , N, name, (__VA_ARGS__, int pe)) F(result, _ctx, N, name, (shmem_ctx_t ctx, __VA_ARGS__, int pe))

// W is the width in the name of an untyped one.
#define MULLION_SHMEM_ROWS_OF_BLOCKS(F, T, N, W)                                                  \
  MULLION_SHMEM_ON_PE(F, void, N, _put##W, T* dest, const T* source, size_t nelems)               \
  MULLION_SHMEM_ON_PE(F, void, N, _get##W, T* dest, const T* source, size_t nelems)               \
  MULLION_SHMEM_ON_PE(F, void, N, _put##W##_nbi, T* dest, const T* source, size_t nelems)         \
  MULLION_SHMEM_ON_PE(F, void, N, _get##W##_nbi, T* dest, const T* source, size_t nelems)         \
  MULLION_SHMEM_ON_PE(F, void, N, _put##W##_signal, T* dest, const T* source, size_t nelems,      \
                      uint64_t* sig_addr, uint64_t signal, int sig_op)                            \
  MULLION_SHMEM_ON_PE(F, void, N, _put##W##_signal_nbi, T* dest, const T* source, size_t nelems,  \
                      uint64_t* sig_addr, uint64_t signal, int sig_op)
#define MULLION_SHMEM_ROWS_OF_STRIDES(F, T, N, W)                                                                   \
  MULLION_SHMEM_ON_PE(F, void, N, _iput##W, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)  \
  MULLION_SHMEM_ON_PE(F, void, N, _iget##W, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)
#define MULLION_SHMEM_ROWS_OF_WIDTH(F, W) MULLION_SHMEM_ROWS_OF_BLOCKS(F, void, , W) MULLION_SHMEM_ROWS_OF_STRIDES(F, void, , W)
#define MULLION_SHMEM_ROWS_OF_TRANSFERS(F, T, N)                                    \
  MULLION_SHMEM_ROWS_OF_BLOCKS(F, T, N, ) MULLION_SHMEM_ROWS_OF_STRIDES(F, T, N, )  \
  MULLION_SHMEM_ON_PE(F, void, N, _p, T* dest, T value)                             \
  MULLION_SHMEM_ON_PE(F, T, N, _g, const T* source)

// The rows of each family that have no context are deprecated.
#define MULLION_SHMEM_FETCHING(F, T, N, name, ...) \
  MULLION_SHMEM_ON_PE(F, T, N, name, __VA_ARGS__) MULLION_SHMEM_ON_PE(F, void, N, name##_nbi, T* fetch, __VA_ARGS__)
#define MULLION_SHMEM_ROWS_OF_SWAPS(F, T, N)                         \
  MULLION_SHMEM_FETCHING(F, T, N, _atomic_fetch, const T* source)    \
  MULLION_SHMEM_FETCHING(F, T, N, _atomic_swap, T* dest, T value)    \
  MULLION_SHMEM_ON_PE(F, void, N, _atomic_set, T* dest, T value)     \
  F(T, , N, _fetch, (const T* source, int pe))                       \
  F(T, , N, _swap, (T* dest, T value, int pe))                       \
  F(void, , N, _set, (T* dest, T value, int pe))
#define MULLION_SHMEM_OPERATOR(F, T, N, op, ...)                     \
  MULLION_SHMEM_FETCHING(F, T, N, _atomic_fetch##op, __VA_ARGS__) MULLION_SHMEM_ON_PE(F, void, N, _atomic##op, __VA_ARGS__)
#define MULLION_SHMEM_ROWS_OF_ARITHMETIC(F, T, N)                                  \
  MULLION_SHMEM_FETCHING(F, T, N, _atomic_compare_swap, T* dest, T cond, T value)  \
  MULLION_SHMEM_OPERATOR(F, T, N, _inc, T* dest)                                   \
  MULLION_SHMEM_OPERATOR(F, T, N, _add, T* dest, T value)                          \
  MULLION_SHMEM_OPERATOR(F, T, N, _and, T* dest, T value)                          \
  MULLION_SHMEM_OPERATOR(F, T, N, _or, T* dest, T value)                           \
  MULLION_SHMEM_OPERATOR(F, T, N, _xor, T* dest, T value)                          \
  F(T, , N, _cswap, (T* dest, T cond, T value, int pe))                            \
  F(T, , N, _finc, (T* dest, int pe))                                              \
  F(void, , N, _inc, (T* dest, int pe))                                            \
  F(T, , N, _fadd, (T* dest, T value, int pe))                                     \
  F(void, , N, _add, (T* dest, T value, int pe))

#define MULLION_SHMEM_ON_FLAGS(F, T, N, result, name, ...)                                        \
  F(result, , N, name, (T* ivars, __VA_ARGS__, const int* status, int cmp, T cmp_value))          \
  F(result, , N, name##_vector, (T* ivars, __VA_ARGS__, const int* status, int cmp, const T* cmp_values))
#define MULLION_SHMEM_WAIT_OR_TEST(F, T, N, result, name)                      \
  F(result, , N, name, (T* ivar, int cmp, T cmp_value))                        \
  MULLION_SHMEM_ON_FLAGS(F, T, N, result, name##_all, size_t nelems)           \
  MULLION_SHMEM_ON_FLAGS(F, T, N, size_t, name##_any, size_t nelems)           \
  MULLION_SHMEM_ON_FLAGS(F, T, N, size_t, name##_some, size_t nelems, size_t* indices)
#define MULLION_SHMEM_ROWS_OF_WAITS(F, T, N)                                                        \
  MULLION_SHMEM_WAIT_OR_TEST(F, T, N, void, _wait_until) MULLION_SHMEM_WAIT_OR_TEST(F, T, N, int, _test) \
  F(void, , N, _wait, (T* ivar, T cmp_value))

#define MULLION_SHMEM_ROWS_OF_TEAMS(F, T, N, W)                                                            \
  F(int, , N, _broadcast##W, (shmem_team_t team, T* dest, const T* source, size_t nelems, int PE_root))    \
  F(int, , N, _collect##W, (shmem_team_t team, T* dest, const T* source, size_t nelems))                   \
  F(int, , N, _fcollect##W, (shmem_team_t team, T* dest, const T* source, size_t nelems))                  \
  F(int, , N, _alltoall##W, (shmem_team_t team, T* dest, const T* source, size_t nelems))                  \
  F(int, , N, _alltoalls##W, (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems))
#define MULLION_SHMEM_ROWS_OF_COLLECTIVES(F, T, N) MULLION_SHMEM_ROWS_OF_TEAMS(F, T, N, )

#define MULLION_SHMEM_ON_SET(F, name, ...) \
  F(void, , , name, (void* dest, const void* source, __VA_ARGS__, MULLION_SHMEM_ACTIVE_SET, long* pSync))
#define MULLION_SHMEM_ROWS_OF_SETS(F, W)                             \
  MULLION_SHMEM_ON_SET(F, _broadcast##W, size_t nelems, int PE_root) \
  MULLION_SHMEM_ON_SET(F, _collect##W, size_t nelems)                \
  MULLION_SHMEM_ON_SET(F, _fcollect##W, size_t nelems)               \
  MULLION_SHMEM_ON_SET(F, _alltoall##W, size_t nelems)               \
  MULLION_SHMEM_ON_SET(F, _alltoalls##W, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define MULLION_SHMEM_REDUCTION(F, T, N, op)                                                  \
  F(int, , N, op##_reduce, (shmem_team_t team, T* dest, const T* source, size_t nreduce))     \
  F(void, , N, op##_to_all, (T* dest, const T* source, int nreduce, MULLION_SHMEM_ACTIVE_SET, T* pWrk, long* pSync))
#define MULLION_SHMEM_ROWS_OF_BITWISE_REDUCTIONS(F, T, N) \
  MULLION_SHMEM_REDUCTION(F, T, N, _and) MULLION_SHMEM_REDUCTION(F, T, N, _or) MULLION_SHMEM_REDUCTION(F, T, N, _xor)
#define MULLION_SHMEM_ROWS_OF_EXTREMA(F, T, N) MULLION_SHMEM_REDUCTION(F, T, N, _max) MULLION_SHMEM_REDUCTION(F, T, N, _min)
#define MULLION_SHMEM_ROWS_OF_SUMS(F, T, N) MULLION_SHMEM_REDUCTION(F, T, N, _sum) MULLION_SHMEM_REDUCTION(F, T, N, _prod)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#endif
