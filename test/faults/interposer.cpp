// The linker's --wrap sends the library's calls here. CMake finds the names of MPI's functions in its source.
#include "test/faults/interposer.hpp"

#include <execinfo.h>
#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

// The linker chooses the names.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wreserved-identifier"
#endif
// NOLINTBEGIN(readability-identifier-naming)
extern "C" const char __executable_start, etext;

namespace mullion::test {
namespace {

// Nothing here allocates.
struct Watch {
  bool is_on = false;
  bool refuses_files = false;
  std::optional<Site> doomed;
  std::optional<MPI_Request> doomed_request;
  const char* failed = nullptr;
  const Spy::Listener* listener = nullptr;
  std::array<Site, 8192> sites{};
  std::size_t site_count = 0;
  std::array<const char*, 128> ever_failed{};
};
thread_local constinit Watch watch;

std::atomic<std::int64_t> allocations;
std::atomic<std::int64_t> mappings;
std::atomic<std::int64_t> mpi_objects;

[[gnu::noinline]] Site site_here() {
  std::array<void*, 14> frames{};
  backtrace(frames.data(), frames.size());
  Site site = 0;
  for (const void* const frame : frames) {
    const auto* const code = static_cast<const char*>(frame);
    if (code >= &__executable_start && code < &etext)
      site = (site + Site(code - &__executable_start)) * 0x9e3779b97f4a7c15U;
  }
  return site;
}

bool is_doomed(Site site, const char* function) {
  const std::span known{watch.sites.data(), watch.site_count};
  if (!watch.doomed && std::ranges::count(known, site) == 0) watch.sites.at(watch.site_count++) = site;
  if (watch.doomed != site || watch.failed != nullptr) return false;
  watch.failed = function;
  *std::ranges::find_if(watch.ever_failed, [&](const char* other) { return other == nullptr || other == function; }) =
      function;
  return true;
}

bool fails(const char* function) { return watch.is_on && watch.failed == nullptr && is_doomed(site_here(), function); }

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

// Where a function that starts an operation puts its request.
MPI_Request* request_in(std::string_view name, const Arguments& arguments) {
  const std::size_t place = name == "Ibarrier"                                            ? 1
                            : is_one_of(name, {"Isend", "Issend", "Irecv", "Iallreduce"}) ? 6
                            : name == "Iallgather"                                        ? 7
                            : name == "Rget"                                              ? 8
                            : name == "Rget_accumulate"                                   ? 12
                                                                                          : 0;
  return place > 0 ? reinterpret_cast<MPI_Request*>(arguments[place]) : nullptr;  // NOLINT(performance-no-int-to-ptr)
}

int objects_made_by(std::string_view name) {
  if (is_one_of(name, {"Comm_free", "Win_free", "Group_free", "Type_free", "Errhandler_free"})) return -1;
  return name.starts_with("Type_create") || name.starts_with("Win_create") ||
         is_one_of(name, {"Comm_create", "Comm_create_group", "Comm_split", "Comm_split_type", "Comm_group",
                          "Group_incl", "Comm_get_errhandler", "Win_allocate_shared", "Type_contiguous"});
}

// Those that end something fail after they have done so. So do the questions that MPI can always answer.
bool fails_afterwards(std::string_view name) {
  return objects_made_by(name) < 0 || name.starts_with("Type_get") || name.starts_with("Type_size") ||
         name.ends_with("set_errhandler") ||
         is_one_of(name, {"Wait", "Cancel", "Test_cancelled", "Mrecv", "Recv", "Get_count", "Win_flush",
                          "Win_unlock_all", "Win_detach", "Initialized", "Finalized", "Query_thread",
                          "Get_library_version", "Win_get_name", "Comm_free_keyval"});
}

// A request fails in the MPI_Test that completes it. Which one that is depends on timing, so its site is its start's.
template <class Function>
int test(Function* real, const Arguments& arguments) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const bool is_the_one = watch.doomed_request == *reinterpret_cast<MPI_Request*>(arguments[0]);
  const int status = std::apply(real, arguments);
  if (!is_the_one || *reinterpret_cast<int*>(arguments[1]) == 0) return status;
  // NOLINTEND(performance-no-int-to-ptr)
  watch.doomed_request.reset();
  return MPI_ERR_OTHER;
}

template <class Function>
int call_or_fail(const char* function, Function* real, const Arguments& arguments) {
  const std::string_view name = function;
  if (name == "Test") return test(real, arguments);
  const bool is_failing = fails(function);
  if (is_failing && !fails_afterwards(name)) return MPI_ERR_OTHER;
  const int status = std::apply(real, arguments);
  if (status == MPI_SUCCESS) mpi_objects += objects_made_by(name);
  if (MPI_Request* const request = request_in(name, arguments); request != nullptr && fails("Test"))
    watch.doomed_request = *request;
  return is_failing ? MPI_ERR_OTHER : status;
}

template <class Function>
int intercept(const char* function, Function* real, const Arguments& arguments) {
  const int status = call_or_fail(function, real, arguments);
  if (watch.listener != nullptr) (*watch.listener)(function, arguments);
  return status;
}

// The emulator's own allocations stand for a driver's, and do not fail. A call that frees or waits does its work first.
template <class Function>
int intercept_gpu(const char* function, Function* real, const Arguments& arguments) {
  constexpr int invalid_value = 1;
  const bool is_failing = fails(function);
  if (is_failing && !is_one_of(function, {"hipFree", "hipIpcCloseMemHandle", "hipEventDestroy", "hipStreamSynchronize",
                                          "hipDeviceSynchronize"})) {
    return invalid_value;
  }
  const bool was_on = std::exchange(watch.is_on, false);
  const int status = std::apply(real, arguments);
  watch.is_on = was_on;
  return is_failing ? invalid_value : status;
}

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (fails("new") ||
      posix_memalign(&memory, std::max(alignment, sizeof(void*)), std::max<std::size_t>(bytes, 1)) != 0) {
    throw std::bad_alloc{};
  }
  ++allocations;
  return memory;
}

void deallocate(void* memory) {
  if (memory != nullptr) --allocations;
  std::free(memory);  // NOLINT(cppcoreguidelines-no-malloc)
}

}  // namespace

Interposition::Interposition(std::optional<Site> doomed) {
  watch.doomed = doomed;
  watch.failed = nullptr;
  watch.site_count = 0;
  watch.is_on = true;
}

Interposition::~Interposition() {
  watch.is_on = false;
  watch.doomed_request.reset();
}

RefusalOfSharedFiles::RefusalOfSharedFiles() { watch.refuses_files = true; }

RefusalOfSharedFiles::~RefusalOfSharedFiles() { watch.refuses_files = false; }

Spy::Spy(Listener listener) : listener_(std::move(listener)) { watch.listener = &listener_; }

Spy::~Spy() { watch.listener = nullptr; }

std::vector<Site> sites_passed() { return {watch.sites.begin(), watch.sites.begin() + watch.site_count}; }

const char* failed_function() { return watch.failed; }

std::vector<std::string> functions_never_failed() {
  std::vector<std::string> names{"new", "mmap", "memfd_create"};
#define MULLION_WRAP(name) names.emplace_back(#name);
#include "mpi_functions.inc"
#undef MULLION_WRAP
  for (const char* const name : watch.ever_failed) {
    if (name != nullptr) std::erase(names, name);
  }
  return names;
}

Holdings Holdings::now() {
  const std::int64_t files = std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
  return {test::allocations, test::mappings, files, test::mpi_objects};
}

#define MULLION_ARGUMENTS                                                                                     \
  Argument a, Argument b, Argument c, Argument d, Argument e, Argument f, Argument g, Argument h, Argument i, \
      Argument j, Argument k, Argument l, Argument m
#define MULLION_WRAP(name)                                                                \
  extern "C" [[gnu::weak]] int __real_PMPI_##name(MULLION_ARGUMENTS);                     \
  extern "C" int __wrap_PMPI_##name(MULLION_ARGUMENTS) {                                  \
    return intercept(#name, __real_PMPI_##name, {a, b, c, d, e, f, g, h, i, j, k, l, m}); \
  }
#include "mpi_functions.inc"

#define MULLION_WRAP_GPU(symbol, name)                                                     \
  extern "C" int __real_##symbol(MULLION_ARGUMENTS);                                       \
  extern "C" int __wrap_##symbol(MULLION_ARGUMENTS) {                                      \
    return intercept_gpu(#name, __real_##symbol, {a, b, c, d, e, f, g, h, i, j, k, l, m}); \
  }
#include "gpu_functions.inc"

extern "C" decltype(mmap) __real_mmap;
extern "C" void* __wrap_mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset) {
  if (watch.refuses_files && file >= 0) return MAP_FAILED;
  void* const address = fails("mmap") ? MAP_FAILED : __real_mmap(at, bytes, access, flags, file, offset);
  if (address != MAP_FAILED) ++mappings;
  return address;
}

extern "C" decltype(munmap) __real_munmap;
extern "C" int __wrap_munmap(void* at, std::size_t bytes) {
  --mappings;
  return __real_munmap(at, bytes);
}

extern "C" decltype(memfd_create) __real_memfd_create;
extern "C" int __wrap_memfd_create(const char* name, unsigned flags) {
  return fails("memfd_create") ? -1 : __real_memfd_create(name, flags);
}

}  // namespace mullion::test
// NOLINTEND(readability-identifier-naming)

void* operator new(std::size_t bytes) { return mullion::test::allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return mullion::test::allocate(bytes, static_cast<std::size_t>(alignment));
}
// A sanitizer's own versions of these would not come here.
void* operator new[](std::size_t bytes) { return operator new(bytes); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}
void operator delete[](void* memory) noexcept { mullion::test::deallocate(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { mullion::test::deallocate(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { mullion::test::deallocate(memory); }
void operator delete(void* memory) noexcept { mullion::test::deallocate(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { mullion::test::deallocate(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { mullion::test::deallocate(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  mullion::test::deallocate(memory);
}
