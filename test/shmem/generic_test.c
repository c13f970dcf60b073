// Makes every generic call of C11 on every type that the specification gives it. Exits with 1 if a result is wrong.
#include <complex.h>
#include <mpp/shmem.h>
#include <shmemx.h>
#include <stdio.h>

static int failures;
static int me;
static int pes;
static int right;
static uint64_t signal_word;

static void expect(int holds, const char* type, int line) {
  if (!holds) fprintf(stderr, "FAILED on PE %d for %s, by line %d\n", me, type, line), ++failures;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define TRANSFERS(T) {                                                                    \
    static T cells[8];                                                                    \
    const T values[2] = {3, 4};                                                           \
    T got[4] = {0};                                                                       \
    shmem_put(cells, values, 1, right), shmem_put_nbi(context, cells + 1, values + 1, 1, right); \
    shmem_p(context, cells + 2, 5, right), shmem_iput(cells + 3, values, 2, 1, 2, right); \
    shmem_put_signal(cells + 6, values, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, right);     \
    shmem_put_signal_nbi(context, cells + 7, values, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, right); \
    shmem_ctx_quiet(context), shmem_barrier_all();                                        \
    shmem_get(context, got, cells, 1, right), shmem_get_nbi(got + 1, cells + 1, 1, right); \
    shmem_iget(got + 2, cells + 3, 1, 2, 2, right), shmem_quiet();                        \
    expect(got[0] == 3 && got[1] == 4 && got[2] == 3 && got[3] == 4, #T, __LINE__);       \
    expect(shmem_g((const T*)cells + 2, right) == 5 && shmem_g(context, cells + 6, right) == 3 && cells[7] == 3, #T, __LINE__); \
  }
#define COLLECTIVES(T) {                                                                  \
    static T source[16], dest[4][16];                                                     \
    for (int i = 0; i < 16; ++i) source[i] = (T)(me + i);                                 \
    shmem_broadcast(SHMEM_TEAM_WORLD, dest[0], source, 2, pes - 1);                       \
    shmem_collect(SHMEM_TEAM_WORLD, dest[1], source, 1), shmem_fcollect(SHMEM_TEAM_WORLD, dest[1] + 8, source, 1); \
    shmem_alltoall(SHMEM_TEAM_WORLD, dest[2], source, 1), shmem_alltoalls(SHMEM_TEAM_WORLD, dest[2] + 8, source, 1, 2, 1); \
    shmem_max_reduce(SHMEM_TEAM_WORLD, dest[3], source, 1), shmem_min_reduce(SHMEM_TEAM_WORLD, dest[3] + 1, source + 2, 1); \
    expect(dest[0][1] == (T)pes && dest[1][pes - 1] == (T)(pes - 1) && dest[1][7 + pes] == (T)(pes - 1), #T, __LINE__); \
    expect(dest[2][0] == (T)me && dest[2][8] == (T)(2 * me) && dest[3][0] == (T)(pes - 1) && dest[3][1] == 2, #T, __LINE__); \
  }
#define SUMS(T) {                                                                         \
    static T source = 2, dest[2];                                                         \
    shmem_sum_reduce(SHMEM_TEAM_WORLD, dest, &source, 1), shmem_prod_reduce(SHMEM_TEAM_WORLD, dest + 1, &source, 1); \
    expect(dest[0] == (T)(2 * pes) && dest[1] == (T)(1 << pes), #T, __LINE__);            \
  }
#define BITWISE_REDUCTIONS(T) {                                                           \
    static T source, dest[3];                                                             \
    source = (T)(64 | 1 << me);                                                           \
    shmem_or_reduce(SHMEM_TEAM_WORLD, dest, &source, 1), shmem_and_reduce(SHMEM_TEAM_WORLD, dest + 1, &source, 1); \
    shmem_xor_reduce(SHMEM_TEAM_WORLD, dest + 2, &source, 1);                             \
    expect(dest[0] == (T)(63 + (1 << pes)) && dest[1] == (pes == 1 ? 65 : 64) && dest[2] == (T)(pes % 2 * 64 + (1 << pes) - 1), #T, __LINE__); \
  }
#define SWAPS(T) {                                                                        \
    static T cell;                                                                        \
    T old[2];                                                                             \
    shmem_atomic_set(&cell, 1, right), shmem_fence();                                     \
    expect(shmem_atomic_swap(context, &cell, 2, right) == 1 && shmem_atomic_fetch(&cell, right) == 2, #T, __LINE__); \
    shmem_atomic_swap_nbi(old, &cell, 3, right), shmem_quiet();                           \
    shmem_atomic_fetch_nbi(context, old + 1, &cell, right), shmem_ctx_quiet(context);     \
    shmem_set(&cell, 4, right), shmem_fence();                                            \
    expect(old[0] == 2 && old[1] == 3 && shmem_swap(&cell, 5, right) == 4 && shmem_fetch(&cell, right) == 5, #T, __LINE__); \
  }
#define ARITHMETIC(T) {                                                                   \
    static T cell;                                                                        \
    T old[3];                                                                             \
    shmem_atomic_inc(&cell, right), shmem_atomic_add(context, &cell, 2, right), shmem_inc(&cell, right); \
    shmem_add(&cell, 2, right), shmem_ctx_quiet(context), shmem_quiet();                  \
    expect(shmem_atomic_fetch_inc(context, &cell, right) == 6 && shmem_atomic_fetch_add(&cell, 2, right) == 7, #T, __LINE__); \
    expect(shmem_finc(&cell, right) == 9 && shmem_fadd(&cell, 2, right) == 10 && shmem_cswap(&cell, 12, 1, right) == 12, #T, __LINE__); \
    shmem_atomic_fetch_inc_nbi(old, &cell, right), shmem_quiet();                         \
    shmem_atomic_fetch_add_nbi(old + 1, &cell, 2, right), shmem_quiet();                  \
    shmem_atomic_compare_swap_nbi(old + 2, &cell, 4, 5, right), shmem_quiet();            \
    expect(old[0] == 1 && old[1] == 2 && old[2] == 4 && shmem_atomic_compare_swap(&cell, 0, 0, right) == 5, #T, __LINE__); \
  }
#define BITWISE_ATOMICS(T) {                                                              \
    static T cell;                                                                        \
    T old[3];                                                                             \
    shmem_atomic_or(&cell, 15, right), shmem_fence(), shmem_atomic_and(&cell, 14, right), shmem_fence(); \
    shmem_atomic_xor(&cell, 3, right), shmem_fence();                                     \
    expect(shmem_atomic_fetch_or(&cell, 3, right) == 13 && shmem_atomic_fetch_and(&cell, 6, right) == 15, #T, __LINE__); \
    expect(shmem_atomic_fetch_xor(context, &cell, 3, right) == 6, #T, __LINE__);          \
    shmem_atomic_fetch_or_nbi(old, &cell, 3, right), shmem_quiet();                       \
    shmem_atomic_fetch_and_nbi(old + 1, &cell, 3, right), shmem_quiet();                  \
    shmem_atomic_fetch_xor_nbi(old + 2, &cell, 3, right), shmem_quiet();                  \
    expect(old[0] == 5 && old[1] == 7 && old[2] == 3, #T, __LINE__);                      \
  }
#define WAITS(T) {                                                                        \
    static T flags[2] = {0, 1};                                                           \
    T values[2] = {9, 1};                                                                 \
    size_t found[2];                                                                      \
    shmem_wait(flags, 1), shmem_wait_until(flags, SHMEM_CMP_EQ, 0), shmem_wait_until_all(flags, 2, NULL, SHMEM_CMP_LT, 2); \
    shmem_wait_until_all_vector(flags, 2, NULL, SHMEM_CMP_LE, values);                    \
    expect(shmem_wait_until_any(flags, 2, NULL, SHMEM_CMP_GT, 0) == 1 && shmem_test_any(flags, 2, NULL, SHMEM_CMP_EQ, 0) == 0, #T, __LINE__); \
    expect(shmem_wait_until_some(flags, 2, found, NULL, SHMEM_CMP_LT, 2) == 2 && shmem_test_some(flags, 2, found, NULL, SHMEM_CMP_EQ, 1) == 1, #T, __LINE__); \
    expect(shmem_wait_until_any_vector(flags, 2, NULL, SHMEM_CMP_EQ, values) == 1 && shmem_test_any_vector(flags, 2, NULL, SHMEM_CMP_NE, values) == 0, #T, __LINE__); \
    expect(shmem_wait_until_some_vector(flags, 2, found, NULL, SHMEM_CMP_LE, values) == 2 && shmem_test_some_vector(flags, 2, found, NULL, SHMEM_CMP_GT, values) == 0, #T, __LINE__); \
    expect(shmem_test(flags, SHMEM_CMP_EQ, 0) && !shmem_test_all(flags, 2, NULL, SHMEM_CMP_EQ, 0) && shmem_test_all_vector(flags, 2, NULL, SHMEM_CMP_LE, values), #T, __LINE__); \
  }

// The specification's tables.
#define BITWISE_AMO_TYPES(X) X(unsigned int) X(unsigned long) X(unsigned long long) X(int32_t) X(int64_t) X(uint32_t) X(uint64_t)
#define AMO_TYPES(X) BITWISE_AMO_TYPES(X) X(int) X(long) X(long long) X(size_t) X(ptrdiff_t)
#define NARROW_BITWISE_TYPES(X) X(unsigned char) X(unsigned short) X(int8_t) X(int16_t) X(uint8_t) X(uint16_t)
#define RMA_TYPES(X) AMO_TYPES(X) NARROW_BITWISE_TYPES(X) X(char) X(signed char) X(short) X(float) X(double) X(long double)

static void move_and_combine(shmem_ctx_t context) {
  RMA_TYPES(TRANSFERS)
  RMA_TYPES(COLLECTIVES)
  RMA_TYPES(SUMS) SUMS(float complex) SUMS(double complex)
  BITWISE_AMO_TYPES(BITWISE_REDUCTIONS) NARROW_BITWISE_TYPES(BITWISE_REDUCTIONS) BITWISE_REDUCTIONS(size_t)
}

static void update_and_wait(shmem_ctx_t context) {
  AMO_TYPES(SWAPS) SWAPS(float) SWAPS(double)
  AMO_TYPES(ARITHMETIC)
  BITWISE_AMO_TYPES(BITWISE_ATOMICS)
  AMO_TYPES(WAITS) WAITS(short) WAITS(unsigned short)
}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

int main(void) {
  static long work[SHMEM_BARRIER_SYNC_SIZE];
  shmem_init();
  me = shmem_my_pe();
  pes = shmem_n_pes();
  right = (me + 1) % pes;
  shmem_ctx_t context = SHMEM_CTX_INVALID;
  expect(pes <= 6 && shmem_ctx_create(0, &context) == 0, "the start", __LINE__);
  move_and_combine(context);
  update_and_wait(context);
  shmem_sync(0, 0, pes, work);
  expect(shmem_sync(SHMEM_TEAM_WORLD) == 0 && signal_word == UINT64_C(2) * 24, "the signals", __LINE__);
  shmem_finalize();
  return failures > 0;
}
