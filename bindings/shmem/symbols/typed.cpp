// The functions of each family in shmem_functions.h, for each of its types and widths.
#include "bindings/shmem/symbols/define.hpp"
#include "bindings/shmem/symbols/flags.hpp"

namespace mullion::detail::shmem {
namespace {

template <class T>
constexpr DType reduced_as = std::same_as<T, mullion_shmem_complexf>   ? DType::complex64
                             : std::same_as<T, mullion_shmem_complexd> ? DType::complex128
                                                                       : dtype_of<T>;

std::size_t count_of(Call call, int count) {
  if (count < 0) refuse(call, "the count", count, "is negative");
  return static_cast<std::size_t>(count);
}

}  // namespace
}  // namespace mullion::detail::shmem

using namespace mullion;
using namespace mullion::detail;
using namespace mullion::detail::shmem;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming, misc-unused-parameters)
// clang-format off
#define MULLION_BLOCKS(T, N, W, size, nbi, mode)                                                              \
  MULLION_DEFINE_ON_PE(void, N, _put##W##nbi, (T* dest, const T* source, size_t nelems),                      \
                       put_block<size>(call, dest, source, nelems, pe, mode))                                 \
  MULLION_DEFINE_ON_PE(void, N, _get##W##nbi, (T* dest, const T* source, size_t nelems),                      \
                       get_block<size>(call, dest, source, nelems, pe, mode))                                 \
  MULLION_DEFINE_ON_PE(void, N, _put##W##_signal##nbi,                                                        \
                       (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op), \
                       put_block_with_signal<size>(call, dest, source, nelems, {sig_addr, signal, sig_op}, pe))
#define MULLION_ALL_BLOCKS(T, N, W, size) \
  MULLION_BLOCKS(T, N, W, size, , Mode::blocking) MULLION_BLOCKS(T, N, W, size, _nbi, Mode::detached)
#define MULLION_STRIDES(T, N, W, size)                                                                             \
  MULLION_DEFINE_ON_PE(void, N, _iput##W, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
                       put_strided(call, dest, source, {dst, sst}, {nelems, size}, pe))                            \
  MULLION_DEFINE_ON_PE(void, N, _iget##W, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
                       get_strided(call, dest, source, {dst, sst}, {nelems, size}, pe))
#define MULLION_WIDTH(with, W) MULLION_ALL_BLOCKS(void, , W, W / 8) MULLION_STRIDES(void, , W, W / 8)
#define MULLION_FAMILY_TRANSFERS(with, T, N)                                              \
  MULLION_ALL_BLOCKS(T, N, , sizeof(T)) MULLION_STRIDES(T, N, , sizeof(T))                \
  MULLION_DEFINE_ON_PE(void, N, _p, (T* dest, T value), put_one(call, dest, value, pe))   \
  MULLION_DEFINE_ON_PE(T, N, _g, (const T* source), get_one(call, source, pe))

// The last arguments are the operand, and what is expected.
#define MULLION_FETCHING(T, N, name, op, parameters, target, ...)                                          \
  MULLION_DEFINE_ON_PE(T, N, name, parameters, fetch_one<AtomicOp::op, T>(call, target, pe, __VA_ARGS__))  \
  MULLION_DEFINE_ON_PE(void, N, name##_nbi, (T* fetch, MULLION_UNWRAP parameters),                         \
                       update_one<AtomicOp::op, T>(call, target, fetch, pe, Mode::detached, __VA_ARGS__))
#define MULLION_FAMILY_SWAPS(with, T, N)                                                                              \
  MULLION_FETCHING(T, N, _atomic_fetch, load, (const T* source), source, 0)                                           \
  MULLION_FETCHING(T, N, _atomic_swap, exchange, (T* dest, T value), dest, value)                                     \
  MULLION_DEFINE_ON_PE(void, N, _atomic_set, (T* dest, T value), apply_one<AtomicOp::store>(call, dest, pe, value))   \
  MULLION_DEFINE(T, shmem##N##_fetch, (const T* source, int pe), fetch_one<AtomicOp::load>(call, source, pe))         \
  MULLION_DEFINE(T, shmem##N##_swap, (T* dest, T value, int pe), fetch_one<AtomicOp::exchange>(call, dest, pe, value)) \
  MULLION_DEFINE(void, shmem##N##_set, (T* dest, T value, int pe), apply_one<AtomicOp::store>(call, dest, pe, value))
#define MULLION_OPERATOR(T, N, name, op, parameters, operand)                     \
  MULLION_FETCHING(T, N, _atomic_fetch##name, op, parameters, dest, operand)      \
  MULLION_DEFINE_ON_PE(void, N, _atomic##name, parameters, apply_one<AtomicOp::op, T>(call, dest, pe, operand))
#define MULLION_FAMILY_ARITHMETIC(with, T, N)                                                                        \
  MULLION_FETCHING(T, N, _atomic_compare_swap, compare_exchange, (T* dest, T cond, T value), dest, value, cond)      \
  MULLION_OPERATOR(T, N, _inc, sum, (T* dest), 1)                                                                    \
  MULLION_OPERATOR(T, N, _add, sum, (T* dest, T value), value)                                                       \
  MULLION_OPERATOR(T, N, _and, bit_and, (T* dest, T value), value)                                                   \
  MULLION_OPERATOR(T, N, _or, bit_or, (T* dest, T value), value)                                                     \
  MULLION_OPERATOR(T, N, _xor, bit_xor, (T* dest, T value), value)                                                   \
  MULLION_DEFINE(T, shmem##N##_cswap, (T* dest, T cond, T value, int pe),                                            \
                 fetch_one<AtomicOp::compare_exchange>(call, dest, pe, value, cond))                                 \
  MULLION_DEFINE(T, shmem##N##_finc, (T* dest, int pe), fetch_one<AtomicOp::sum, T>(call, dest, pe, 1))              \
  MULLION_DEFINE(void, shmem##N##_inc, (T* dest, int pe), apply_one<AtomicOp::sum, T>(call, dest, pe, 1))            \
  MULLION_DEFINE(T, shmem##N##_fadd, (T* dest, T value, int pe), fetch_one<AtomicOp::sum>(call, dest, pe, value))    \
  MULLION_DEFINE(void, shmem##N##_add, (T* dest, T value, int pe), apply_one<AtomicOp::sum>(call, dest, pe, value))

#define MULLION_ON_FLAGS(T, N, result, name, patience, question, ...)                                                    \
  MULLION_DEFINE(result, shmem##N##name, (T* ivars, __VA_ARGS__, const int* status, int cmp, T cmp_value),               \
                 Flags<T>(call, patience, ivars, nelems, status, cmp, &cmp_value, 0).question)                           \
  MULLION_DEFINE(result, shmem##N##name##_vector, (T* ivars, __VA_ARGS__, const int* status, int cmp, const T* cmp_values), \
                 Flags<T>(call, patience, ivars, nelems, status, cmp, cmp_values, 1).question)
#define MULLION_WAIT_OR_TEST(T, N, result, name, patience)                                  \
  MULLION_DEFINE(result, shmem##N##name, (T* ivar, int cmp, T cmp_value),                   \
                 Flags<T>(call, patience, ivar, 1, nullptr, cmp, &cmp_value, 0).all())      \
  MULLION_ON_FLAGS(T, N, result, name##_all, patience, all(), size_t nelems)                \
  MULLION_ON_FLAGS(T, N, size_t, name##_any, patience, any(), size_t nelems)                \
  MULLION_ON_FLAGS(T, N, size_t, name##_some, patience, some(indices), size_t nelems, size_t* indices)
#define MULLION_FAMILY_WAITS(with, T, N)                                                                              \
  MULLION_WAIT_OR_TEST(T, N, void, _wait_until, Patience::waits) MULLION_WAIT_OR_TEST(T, N, int, _test, Patience::tests) \
  MULLION_DEFINE(void, shmem##N##_wait, (T* ivar, T cmp_value), wait_for_one(call, ivar, SHMEM_CMP_NE, cmp_value))

#define MULLION_ON_TEAM(T, name, parameters, function, ...)                                     \
  MULLION_DEFINE(int, name, (shmem_team_t team, T* dest, const T* source, MULLION_UNWRAP parameters), \
                 shmem::function(call, team, dest, source, __VA_ARGS__), 0)
#define MULLION_ON_SET(T, name, parameters, function, ...)                                                           \
  MULLION_DEFINE(void, name, (T* dest, const T* source, MULLION_UNWRAP parameters, MULLION_SHMEM_ACTIVE_SET, long*), \
                 shmem::function(call, MULLION_ACTIVE_SET, dest, source, __VA_ARGS__))
#define MULLION_COLLECTIVES(ON, T, N, W, size, roots_copy)                                                        \
  ON(T, shmem##N##_broadcast##W, (size_t nelems, int PE_root), broadcast, {nelems, size}, PE_root, roots_copy)    \
  ON(T, shmem##N##_collect##W, (size_t nelems), collect, {nelems, size})                                          \
  ON(T, shmem##N##_fcollect##W, (size_t nelems), collect_evenly, {nelems, size})                                  \
  ON(T, shmem##N##_alltoall##W, (size_t nelems), transpose, {1, 1}, {nelems, size})                               \
  ON(T, shmem##N##_alltoalls##W, (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), transpose, {dst, sst}, {nelems, size})
#define MULLION_FAMILY_COLLECTIVES(with, T, N) MULLION_COLLECTIVES(MULLION_ON_TEAM, T, N, , sizeof(T), RootsCopy::written)
#define MULLION_SET_WIDTH(with, W) MULLION_COLLECTIVES(MULLION_ON_SET, void, , W, W / 8, RootsCopy::untouched)

#define MULLION_REDUCTION(T, N, name, op)                                                                           \
  MULLION_ON_TEAM(T, shmem##N##name##_reduce, (size_t nreduce), reduce, nreduce, reduced_as<T>, Op::Kind::op)       \
  MULLION_DEFINE(void, shmem##N##name##_to_all, (T* dest, const T* source, int nreduce, MULLION_SHMEM_ACTIVE_SET, T*, long*), \
                 shmem::reduce(call, MULLION_ACTIVE_SET, dest, source, count_of(call, nreduce), reduced_as<T>, Op::Kind::op))
#define MULLION_FAMILY_BITWISE_REDUCTIONS(with, T, N) \
  MULLION_REDUCTION(T, N, _and, bit_and) MULLION_REDUCTION(T, N, _or, bit_or) MULLION_REDUCTION(T, N, _xor, bit_xor)
#define MULLION_FAMILY_EXTREMA(with, T, N) MULLION_REDUCTION(T, N, _max, max) MULLION_REDUCTION(T, N, _min, min)
#define MULLION_FAMILY_SUMS(with, T, N) MULLION_REDUCTION(T, N, _sum, sum) MULLION_REDUCTION(T, N, _prod, prod)

extern "C" {
MULLION_SHMEM_FAMILIES(MULLION_FAMILY_, MULLION_SHMEM_KEEP, )
MULLION_ALL_BLOCKS(void, , mem, 1)
MULLION_SHMEM_WIDTHS(MULLION_WIDTH, )
MULLION_COLLECTIVES(MULLION_ON_TEAM, void, , mem, 1, RootsCopy::written)
MULLION_SHMEM_SET_WIDTHS(MULLION_SET_WIDTH, )
}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming, misc-unused-parameters)
