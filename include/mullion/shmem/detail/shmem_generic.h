// The calls that choose a typed function by their arguments: overloads in C++, and macros in C11.
#ifndef MULLION_SHMEM_GENERIC_H
#define MULLION_SHMEM_GENERIC_H

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
// clang-format off
#if defined(__cplusplus) && !defined(MULLION_SHMEM_LIBRARY)

// An overload is the typed function's own symbol.
#define MULLION_SHMEM_OVERLOAD(result, context, type, name, parameters) \
  result shmem##name parameters __asm__("shmem" #context #type #name);
extern "C++" {
MULLION_SHMEM_FAMILIES(MULLION_SHMEM_ROWS_OF_, MULLION_SHMEM_DROP, MULLION_SHMEM_OVERLOAD)
int shmem_sync(shmem_team_t team) __asm__("shmem_team_sync");

// Before OpenSHMEM 1.4 these took volatile variables.
#define MULLION_SHMEM_VOLATILE_WAITS(with, T, N)                                                    \
  void shmem##N##_wait(volatile T* ivar, T cmp_value) __asm__("shmem" #N "_wait");                  \
  void shmem##N##_wait_until(volatile T* ivar, int cmp, T cmp_value) __asm__("shmem" #N "_wait_until");
MULLION_SHMEM_FLAGS(MULLION_SHMEM_VOLATILE_WAITS, MULLION_SHMEM_DROP, )
void shmem_set_lock(volatile long* lock) __asm__("shmem_set_lock");
int shmem_test_lock(volatile long* lock) __asm__("shmem_test_lock");
void shmem_clear_lock(volatile long* lock) __asm__("shmem_clear_lock");
}

#elif !defined(__cplusplus)
MULLION_SHMEM_ON_LONG(MULLION_SHMEM_DECLARE)
#endif

#if !defined(__cplusplus) && defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L

// There is no such function. A call with a context and a pointer of another type names it.
void mullion_shmem_has_no_such_type(void);

#define MULLION_SHMEM_CASES(T, function) , T*: function, const T*: function, volatile T*: function
#define MULLION_SHMEM_CASE(name, T, N) MULLION_SHMEM_CASES(T, shmem##N##name)
#define MULLION_SHMEM_CONTEXT_CASE(name, T, N) MULLION_SHMEM_CASES(T, shmem_ctx##N##name)

#define MULLION_SHMEM_BY_FIRST(TYPES, name, first, ...) _Generic((first) TYPES(MULLION_SHMEM_CASE, MULLION_SHMEM_DROP, name))
#define MULLION_SHMEM_BY_SECOND(TYPES, name, first, ...) MULLION_SHMEM_BY_FIRST(TYPES, name, __VA_ARGS__)

// By the second if the first is a context.
#define MULLION_SHMEM_EITHER(TYPES, name, first, second, ...)                                              \
  _Generic((first), shmem_ctx_t: _Generic((second) TYPES(MULLION_SHMEM_CONTEXT_CASE, MULLION_SHMEM_DROP, name), \
                                          default: mullion_shmem_has_no_such_type)                         \
           TYPES(MULLION_SHMEM_CASE, MULLION_SHMEM_DROP, name))

#define MULLION_SHMEM_SYNC(first, ...) _Generic((first), shmem_team_t: shmem_team_sync, default: shmem_sync)
#define shmem_sync(...) MULLION_SHMEM_SYNC(__VA_ARGS__, 0)(__VA_ARGS__)

#define shmem_put(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _put, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_get(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _get, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_p(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _p, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_g(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _g, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_iput(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _iput, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_iget(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _iget, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_put_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _put_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_get_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _get_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_put_signal(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _put_signal, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_put_signal_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_REALS, _put_signal_nbi, __VA_ARGS__, 0)(__VA_ARGS__)

#define shmem_atomic_fetch(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_ATOMS, _atomic_fetch, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_ATOMS, _atomic_fetch_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_swap(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_ATOMS, _atomic_swap, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_swap_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_ATOMS, _atomic_swap_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_set(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_ATOMS, _atomic_set, __VA_ARGS__, 0)(__VA_ARGS__)

#define shmem_atomic_compare_swap(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_compare_swap, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_compare_swap_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_inc(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_inc, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_inc(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_inc, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_inc_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_add(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_add, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_add(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_add, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_add_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_and(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_and, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_and(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_and, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_and_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_or(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_or, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_or(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_or, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_or_nbi, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_xor(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_xor, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_xor(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_xor, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) MULLION_SHMEM_EITHER(MULLION_SHMEM_WORDS, _atomic_fetch_xor_nbi, __VA_ARGS__, 0)(__VA_ARGS__)

#define shmem_wait_until(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait_until_all(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until_all, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait_until_any(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until_any, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait_until_some(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until_some, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait_until_all_vector(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until_all_vector, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait_until_any_vector(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until_any_vector, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait_until_some_vector(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait_until_some_vector, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test_all(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test_all, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test_any(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test_any, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test_some(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test_some, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test_all_vector(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test_all_vector, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test_any_vector(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test_any_vector, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_test_some_vector(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _test_some_vector, __VA_ARGS__, 0)(__VA_ARGS__)

#define shmem_broadcast(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _broadcast, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_collect(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _collect, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_fcollect(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _fcollect, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_alltoall(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _alltoall, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_alltoalls(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _alltoalls, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_max_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _max_reduce, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_min_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_REALS, _min_reduce, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_and_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_INTEGERS, _and_reduce, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_or_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_INTEGERS, _or_reduce, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_xor_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_INTEGERS, _xor_reduce, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_sum_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_NUMBERS, _sum_reduce, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_prod_reduce(...) MULLION_SHMEM_BY_SECOND(MULLION_SHMEM_NUMBERS, _prod_reduce, __VA_ARGS__, 0)(__VA_ARGS__)

// Deprecated.
#define shmem_fetch(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_ATOMS, _fetch, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_set(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_ATOMS, _set, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_swap(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_ATOMS, _swap, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_cswap(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_WORDS, _cswap, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_finc(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_WORDS, _finc, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_inc(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_WORDS, _inc, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_fadd(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_WORDS, _fadd, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_add(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_WORDS, _add, __VA_ARGS__, 0)(__VA_ARGS__)
#define shmem_wait(...) MULLION_SHMEM_BY_FIRST(MULLION_SHMEM_FLAGS, _wait, __VA_ARGS__, 0)(__VA_ARGS__)

#endif
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#endif
