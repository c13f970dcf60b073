// The functions that belong to no family.
#include <cstring>

#include "bindings/shmem/symbols/define.hpp"
#include "bindings/shmem/symbols/queue_lock.hpp"

namespace mullion::detail::shmem {
namespace {

// No heap has room for a size that overflows.
void* allocate_array(Call call, std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  return allocate(call, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes, 1);
}

int initialize_with_threads(Call call, int requested, int* provided) {
  if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
    refuse(call, "the level", requested, "is none of SHMEM_THREAD_SINGLE to SHMEM_THREAD_MULTIPLE");
  initialize(call, requested, Repeats::count);
  if (provided != nullptr) *provided = thread_level();
  return 0;
}

// It is also the fence. Programs spin on their own memory with either.
void quiet_on(Call call, shmem_ctx_t context) {
  if (context != SHMEM_CTX_INVALID) quiet(call), note_read();
}

}  // namespace
}  // namespace mullion::detail::shmem

using namespace mullion::detail;
using namespace mullion::detail::shmem;

// NOLINTBEGIN(readability-identifier-naming, clang-diagnostic-reserved-identifier)
// clang-format off
extern "C" {
MULLION_DEFINE(void, shmem_init, (), initialize(call, SHMEM_THREAD_SINGLE, Repeats::count))
MULLION_DEFINE(int, shmem_init_thread, (int requested, int* provided), initialize_with_threads(call, requested, provided))
MULLION_DEFINE(void, shmem_query_thread, (int* provided), *provided = thread_level())
MULLION_DEFINE(void, shmem_finalize, (), finalize(call))
void pshmem_global_exit(int status) { exit_all(status); }
void shmem_global_exit(int status) __attribute__((weak, alias("pshmem_global_exit")));
MULLION_DEFINE(int, shmem_my_pe, (), near_heap.own_pe)
MULLION_DEFINE(int, shmem_n_pes, (), near_heap.pes)
MULLION_DEFINE(int, shmem_pe_accessible, (int pe), pe >= 0 && pe < near_heap.pes)
MULLION_DEFINE(int, shmem_addr_accessible, (const void* addr, int pe), is_accessible(call, addr, pe))
MULLION_DEFINE(void*, shmem_ptr, (const void* dest, int pe), pointer_to(call, dest, pe))
MULLION_DEFINE(void, shmem_info_get_version, (int* major, int* minor), *major = SHMEM_MAJOR_VERSION, *minor = SHMEM_MINOR_VERSION)
MULLION_DEFINE(void, shmem_info_get_name, (char* name), std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING))
MULLION_DEFINE(void, shmem_pcontrol, (int, ...), 0)

MULLION_DEFINE(void*, shmem_malloc, (size_t size), allocate(call, size, 1))
MULLION_DEFINE(void*, shmem_malloc_with_hints, (size_t size, long), allocate(call, size, 1))
MULLION_DEFINE(void*, shmem_calloc, (size_t count, size_t size), allocate_array(call, count, size))
MULLION_DEFINE(void*, shmem_align, (size_t alignment, size_t size), allocate(call, size, alignment))
MULLION_DEFINE(void*, shmem_realloc, (void* ptr, size_t size), reallocate(call, ptr, size))
MULLION_DEFINE(void, shmem_free, (void* ptr), deallocate(call, ptr))

MULLION_DEFINE(int, shmem_team_my_pe, (shmem_team_t team), own_pe_in(call, team))
MULLION_DEFINE(int, shmem_team_n_pes, (shmem_team_t team), pes_in(call, team))
MULLION_DEFINE(int, shmem_team_get_config, (shmem_team_t team, long config_mask, shmem_team_config_t* config),
               read_config(call, team, config_mask, config))
MULLION_DEFINE(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team),
               translate(call, src_team, src_pe, dest_team))
MULLION_DEFINE(int, shmem_team_split_strided,
               (shmem_team_t parent_team, int start, int stride, int size, const shmem_team_config_t* config,
                long config_mask, shmem_team_t* new_team),
               split_strided(call, parent_team, start, stride, size, {config, config_mask, new_team}))
MULLION_DEFINE(int, shmem_team_split_2d,
               (shmem_team_t parent_team, int xrange,
                const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,
                const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team),
               split_2d(call, parent_team, xrange, {xaxis_config, xaxis_mask, xaxis_team}, {yaxis_config, yaxis_mask, yaxis_team}))
MULLION_DEFINE(void, shmem_team_destroy, (shmem_team_t team), destroy(call, team))
MULLION_DEFINE(int, shmem_ctx_create, (long, shmem_ctx_t* ctx), make_context(call, SHMEM_TEAM_WORLD, ctx))
MULLION_DEFINE(int, shmem_team_create_ctx, (shmem_team_t team, long, shmem_ctx_t* ctx), make_context(call, team, ctx))
MULLION_DEFINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx), quiet_on(call, ctx))
MULLION_DEFINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team), (*team = team_of(ctx)) == SHMEM_TEAM_INVALID)

MULLION_DEFINE(void, shmem_fence, (), quiet_on(call, SHMEM_CTX_DEFAULT))
MULLION_DEFINE(void, shmem_ctx_fence, (shmem_ctx_t ctx), quiet_on(call, ctx))
MULLION_DEFINE(void, shmem_quiet, (), quiet_on(call, SHMEM_CTX_DEFAULT))
MULLION_DEFINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx), quiet_on(call, ctx))
MULLION_DEFINE(void, shmem_barrier_all, (), barrier(call, SHMEM_TEAM_WORLD))
MULLION_DEFINE(void, shmem_sync_all, (), synchronize(call, SHMEM_TEAM_WORLD))
MULLION_DEFINE(int, shmem_team_sync, (shmem_team_t team), synchronize(call, team), 0)
MULLION_DEFINE(uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr), fetch_one<AtomicOp::load>(call, sig_addr, near_heap.own_pe))
MULLION_DEFINE(uint64_t, shmem_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value),
               wait_for_one(call, sig_addr, cmp, cmp_value))
MULLION_DEFINE(void, shmem_set_lock, (long* lock), QueueLock(call, lock).lock())
MULLION_DEFINE(int, shmem_test_lock, (long* lock), !QueueLock(call, lock).try_lock())
MULLION_DEFINE(void, shmem_clear_lock, (long* lock), QueueLock(call, lock).unlock())

MULLION_DEFINE(void, start_pes, (int), initialize(call, SHMEM_THREAD_SINGLE, Repeats::do_nothing))
MULLION_DEFINE(int, _my_pe, (), near_heap.own_pe)
MULLION_DEFINE(int, _num_pes, (), near_heap.pes)
MULLION_DEFINE(void*, shmalloc, (size_t size), allocate(call, size, 1))
MULLION_DEFINE(void*, shmemalign, (size_t alignment, size_t size), allocate(call, size, alignment))
MULLION_DEFINE(void*, shrealloc, (void* ptr, size_t size), reallocate(call, ptr, size))
MULLION_DEFINE(void, shfree, (void* ptr), deallocate(call, ptr))
MULLION_DEFINE(void, shmem_barrier, (MULLION_SHMEM_ACTIVE_SET, long*), quiet(call), synchronize(call, MULLION_ACTIVE_SET))
MULLION_DEFINE(void, shmem_sync, (MULLION_SHMEM_ACTIVE_SET, long*), synchronize(call, MULLION_ACTIVE_SET))
MULLION_DEFINE(void, shmem_wait, (long* ivar, long cmp_value), wait_for_one(call, ivar, SHMEM_CMP_NE, cmp_value))
MULLION_DEFINE(void, shmem_wait_until, (long* ivar, int cmp, long cmp_value), wait_for_one(call, ivar, cmp, cmp_value))
MULLION_DEFINE(long, shmem_swap, (long* dest, long value, int pe), fetch_one<AtomicOp::exchange>(call, dest, pe, value))

// The processor keeps its caches coherent.
MULLION_DEFINE(void, shmem_clear_cache_inv, (), 0)
MULLION_DEFINE(void, shmem_set_cache_inv, (), 0)
MULLION_DEFINE(void, shmem_udcflush, (), 0)
MULLION_DEFINE(void, shmem_clear_cache_line_inv, (void*), 0)
MULLION_DEFINE(void, shmem_set_cache_line_inv, (void*), 0)
MULLION_DEFINE(void, shmem_udcflush_line, (void*), 0)
}
// clang-format on
// NOLINTEND(readability-identifier-naming, clang-diagnostic-reserved-identifier)
