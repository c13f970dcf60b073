#pragma once

#define MULLION_SHMEM_LIBRARY
#include <mullion/shmem/pshmem.h>
#include <mullion/completion.hpp>
#include <mullion/detail/atomic.hpp>
#include <mullion/op.hpp>

#include <atomic>
#include <cstddef>
#include <span>

// What libmullion.so does for libmullion_shmem.so, which has only OpenSHMEM's names and their shortest paths. `call` is
// the name of the program's call. A mistake or a failure ends the job with a message that begins with it.
namespace mullion::detail::shmem {

using Call = const char*;

/// What an access needs in order to go by loads and stores. Outside shmem_init and shmem_finalize the heap is empty.
struct NearHeap {
  std::byte* base = nullptr;
  std::atomic<std::size_t> bytes{0};
  std::atomic<std::size_t> bytes_with_atomics{0};  ///< the same if the processor's atomics serve, and else 0
  std::byte* const* bases = nullptr;               ///< by PE; null for one that this process does not map
  bool has_far_pes = false;
  int pes = -1;
  int own_pe = -1;
};
extern NearHeap near_heap;

// In runtime.cpp.
enum class Repeats : std::uint8_t { count, do_nothing };
void initialize(Call call, int thread_level, Repeats repeats) noexcept;
void finalize(Call call) noexcept;
int thread_level() noexcept;
[[noreturn]] void exit_all(int status);
[[noreturn]] void refuse(Call call, const char* what, long long value, const char* cause) noexcept;

// In mpi_lifetime.cpp. For the program's own MPI_Init and MPI_Finalize: whether to return without passing them on.
bool absorbs_mpi_init() noexcept;
bool absorbs_mpi_finalize() noexcept;

// In memory.cpp. A PE is one of the world's.
void* allocate(Call call, std::size_t bytes, std::size_t alignment) noexcept;
void* reallocate(Call call, void* block, std::size_t bytes) noexcept;
void deallocate(Call call, void* block) noexcept;
bool is_accessible(Call call, const void* address, int pe) noexcept;
void* pointer_to(Call call, const void* address, int pe) noexcept;

struct Elements {
  std::size_t count;
  std::size_t size;
};
struct Strides {
  std::ptrdiff_t to;
  std::ptrdiff_t from;
};
struct Flag {
  std::uint64_t* address;
  std::uint64_t value;
  int op;
};
void put(Call call, void* to, const void* from, Elements elements, int pe, Mode mode) noexcept;
void get(Call call, void* to, const void* from, Elements elements, int pe, Mode mode) noexcept;
void put_strided(Call call, void* to, const void* from, Strides strides, Elements elements, int pe) noexcept;
void get_strided(Call call, void* to, const void* from, Strides strides, Elements elements, int pe) noexcept;
void put_with_signal(Call call, void* to, const void* from, Elements elements, Flag flag, int pe) noexcept;

/// `operands` are the value and what is expected, and `result` may be null.
void update(Call call, AtomicOp op, std::span<std::byte> word, const void* operands, void* result, int pe,
            Mode mode) noexcept;

void wait(Call call, std::span<const std::byte> watched, Condition arrived) noexcept;
void note_miss(Call call, std::span<const std::byte> watched) noexcept;  ///< by a test
void poll() noexcept;
void send_gathered() noexcept;
void quiet(Call call) noexcept;

// In teams.cpp. Those that return a number return what the specification's functions do.
struct ActiveSet {
  int start;
  int log_stride;
  int size;
};
struct Split {
  const shmem_team_config_t* config;
  long mask;
  shmem_team_t* team;
};
shmem_team_t team_of(Call call, ActiveSet set) noexcept;
int own_pe_in(Call call, shmem_team_t team) noexcept;
int pes_in(Call call, shmem_team_t team) noexcept;
int read_config(Call call, shmem_team_t team, long mask, shmem_team_config_t* config) noexcept;
int translate(Call call, shmem_team_t from, int pe, shmem_team_t to) noexcept;
int split_strided(Call call, shmem_team_t parent, int start, int stride, int size, Split split) noexcept;
int split_2d(Call call, shmem_team_t parent, int width, Split row, Split column) noexcept;
void destroy(Call call, shmem_team_t team) noexcept;
int make_context(Call call, shmem_team_t team, shmem_ctx_t* context) noexcept;
shmem_team_t team_of(shmem_ctx_t context) noexcept;
int translate_to_world(Call call, shmem_ctx_t context, int pe) noexcept;

// In collectives.cpp.
enum class RootsCopy : std::uint8_t { written, untouched };
void synchronize(Call call, shmem_team_t team) noexcept;
inline void barrier(Call call, shmem_team_t team) noexcept { quiet(call), synchronize(call, team); }
void broadcast(Call call, shmem_team_t team, void* to, const void* from, Elements elements, int root,
               RootsCopy copy) noexcept;
void collect(Call call, shmem_team_t team, void* to, const void* from, Elements elements) noexcept;
void collect_evenly(Call call, shmem_team_t team, void* to, const void* from, Elements elements) noexcept;
void transpose(Call call, shmem_team_t team, void* to, const void* from, Strides strides, Elements elements) noexcept;
void reduce(Call call, shmem_team_t team, void* to, const void* from, std::size_t count, DType type,
            Op::Kind op) noexcept;

}  // namespace mullion::detail::shmem
