// Emulated memory. A device's is a file in memory, mapped once for kernels and once for copies.
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/emulator/emulator.hpp"
#include "lib/immortal.hpp"
#include "lib/system/file.hpp"

namespace mullion::emulator {
namespace {

using detail::File;

constexpr std::size_t largest_allocation = std::size_t{4} << 30U;
constexpr std::size_t littered_bytes = std::size_t{64} << 10U;  // of new memory, so that nothing counts on zeros
constexpr int open_access = PROT_READ | PROT_WRITE;

struct Unmap {
  std::size_t bytes;
  void operator()(std::byte* start) const { munmap(start, bytes); }
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

Mapping map_file(const File& file, std::size_t bytes, int access) {
  void* const start = mmap(nullptr, bytes, access, MAP_SHARED, file.descriptor(), 0);
  return {start != MAP_FAILED ? static_cast<std::byte*>(start) : nullptr, {bytes}};
}

struct Allocation {
  hipPointerAttribute_t attributes;
  std::size_t bytes;
  File file;
  Mapping for_kernels;
  Mapping for_copies;
  std::uint64_t id = 0;
  mutable bool has_synchronous_copies = false;
  mutable bool is_from_pool = false;
};

// Where a copy finds some bytes.
struct Place {
  std::byte* address;
  hipMemoryType type;
};

class Memory {
 public:
  hipError_t add(void** start, File file, std::size_t bytes, hipMemoryType type) {
    Allocation added{{type, 0}, bytes, std::move(file), {}, {}};
    if (const hipError_t error = hipGetDevice(&added.attributes.device)) return error;
    const std::lock_guard lock{mutex_};
    added.for_kernels =
        map_file(added.file, bytes, type != hipMemoryTypeDevice || kernels_ > 0 ? open_access : PROT_NONE);
    added.for_copies = map_file(added.file, bytes, open_access);
    if (!added.for_kernels || !added.for_copies) return noted(hipErrorOutOfMemory);
    *start = added.for_kernels.get();
    added.id = ++last_id_;
    allocations_.emplace(*start, std::move(added));
    return hipSuccess;
  }

  hipError_t remove(void* start) {
    const std::lock_guard lock{mutex_};
    return start == nullptr || allocations_.erase(start) == 1 ? hipSuccess : noted(hipErrorInvalidValue);
  }

  // Gives what `read` makes of the allocation around `address`, which is null if there is none, and of the offset.
  template <class Read>
  auto look_at(const void* address, Read read) {
    const std::lock_guard lock{mutex_};
    const auto next = allocations_.upper_bound(address);
    if (next == allocations_.begin()) return read(nullptr, 0);
    const auto& [start, allocation] = *std::prev(next);
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    return read(offset < allocation.bytes ? &allocation : nullptr, offset);
  }

  // Empty if they run over the end of an allocation.
  std::optional<Place> locate(const void* address, std::size_t bytes) {
    return look_at(address, [&](const Allocation* allocation, std::size_t offset) -> std::optional<Place> {
      if (allocation == nullptr)
        return Place{static_cast<std::byte*>(const_cast<void*>(address)), hipMemoryTypeUnregistered};
      if (bytes > allocation->bytes - offset) return std::nullopt;
      return Place{allocation->for_copies.get() + offset, allocation->attributes.type};
    });
  }

  void count_kernels(int change) {
    const std::lock_guard lock{mutex_};
    const bool was_open = kernels_ > 0;
    kernels_ += change;
    if (was_open == (kernels_ > 0)) return;
    for (const auto& [start, allocation] : allocations_) {
      if (allocation.attributes.type != hipMemoryTypeDevice) continue;
      mprotect(allocation.for_kernels.get(), allocation.bytes, was_open ? PROT_NONE : open_access);
    }
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Allocation> allocations_;
  std::uint64_t last_id_ = 0;
  int kernels_ = 0;
};

std::atomic<std::size_t> allocations_made{0};
std::atomic<std::size_t> copied_to_host{0};
std::atomic<std::size_t> mapped_of_others{0};

Memory& all_memory() {
  static detail::Immortal<Memory> instance;
  return instance.value;
}

hipError_t allocate(void** start, std::size_t bytes, hipMemoryType type) {
  *start = nullptr;
  if (const hipError_t error = check_captures()) return error;
  if (bytes == 0) return hipSuccess;
  ++allocations_made;
  if (bytes > largest_allocation) return noted(hipErrorOutOfMemory);
  if (const hipError_t error = all_memory().add(start, File::in_memory(bytes), bytes, type)) return error;
  std::memset(all_memory().locate(*start, bytes)->address, 0xa5, std::min(bytes, littered_bytes));
  return hipSuccess;
}

// Zeros take no memory, which keeps the FIFOs cheap.
void fill(Place place, int value, std::size_t bytes) {
  const bool may_release = value == 0 && place.type == hipMemoryTypeDevice;
  const std::size_t pages = bytes - bytes % static_cast<std::size_t>(getpagesize());
  const std::size_t done = may_release && madvise(place.address, pages, MADV_REMOVE) == 0 ? pages : 0;
  std::memset(place.address + done, value, bytes - done);
}

}  // namespace

OpenMemory::OpenMemory() { all_memory().count_kernels(1); }
OpenMemory::~OpenMemory() { all_memory().count_kernels(-1); }

std::pair<std::byte*, std::uint64_t> allocation_around(const void* address) {
  return all_memory().look_at(address, [](const Allocation* allocation, std::size_t /*offset*/) {
    return allocation != nullptr ? std::pair{allocation->for_kernels.get(), allocation->id}
                                 : std::pair<std::byte*, std::uint64_t>{};
  });
}

bool are_copies_synchronous(const void* address) {
  return all_memory().look_at(address, [](const Allocation* allocation, std::size_t /*offset*/) {
    return allocation != nullptr && allocation->has_synchronous_copies;
  });
}

void make_copies_synchronous(const void* address) {
  all_memory().look_at(address, [](const Allocation* allocation, std::size_t /*offset*/) {
    if (allocation != nullptr) allocation->has_synchronous_copies = true;
  });
}

std::size_t allocations() { return allocations_made; }
std::size_t bytes_mapped() { return mapped_of_others; }
std::size_t bytes_copied_to_host() { return copied_to_host; }

}  // namespace mullion::emulator

using namespace mullion::emulator;

hipError_t hipMalloc(void** memory, std::size_t bytes) { return allocate(memory, bytes, hipMemoryTypeDevice); }
hipError_t hipMallocManaged(void** memory, std::size_t bytes) { return allocate(memory, bytes, hipMemoryTypeManaged); }
hipError_t hipHostMalloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return allocate(memory, bytes, hipMemoryTypeHost);
}

// As with CUDA, such memory has no handle for other processes.
hipError_t hipMallocAsync(void** memory, std::size_t bytes, hipStream_t /*stream*/) {
  const hipError_t error = hipMalloc(memory, bytes);
  all_memory().look_at(*memory, [](const Allocation* allocation, std::size_t /*offset*/) {
    if (allocation != nullptr) allocation->is_from_pool = true;
  });
  return error;
}

// As on a GPU, freeing waits for all streams.
hipError_t hipFree(void* memory) {
  hipDeviceSynchronize();
  return all_memory().remove(memory);
}
hipError_t hipHostFree(void* memory) { return hipFree(memory); }

hipError_t hipIpcCloseMemHandle(void* memory) {
  mapped_of_others -= all_memory().look_at(memory, [](const Allocation* allocation, std::size_t /*offset*/) {
    return allocation != nullptr ? allocation->bytes : 0;
  });
  return hipFree(memory);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  if (machine().devices == 0) return noted(hipErrorNoDevice);
  *attributes = all_memory().look_at(address, [](const Allocation* allocation, std::size_t /*offset*/) {
    return allocation != nullptr ? allocation->attributes : hipPointerAttribute_t{hipMemoryTypeUnregistered, -1};
  });
  return hipSuccess;
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* memory) {
  return all_memory().look_at(memory, [&](const Allocation* allocation, std::size_t offset) {
    if (allocation == nullptr || offset != 0 || allocation->is_from_pool) return noted(hipErrorInvalidValue);
    *handle = {getpid(), allocation->file.descriptor(), allocation->bytes};
    return hipSuccess;
  });
}

hipError_t hipIpcOpenMemHandle(void** memory, hipIpcMemHandle_t handle, unsigned /*flags*/) {
  if (machine().interconnect == Interconnect::none || handle.process == getpid()) return noted(hipErrorMapFailed);
  File file = File::in_memory_of(handle.process, handle.descriptor);
  if (!file) return noted(hipErrorMapFailed);
  mapped_of_others += handle.bytes;
  return all_memory().add(memory, std::move(file), handle.bytes, hipMemoryTypeDevice);
}

// As on a GPU, it waits if either end is ordinary memory.
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind /*kind*/, hipStream_t stream) {
  if (bytes == 0) return hipSuccess;
  const std::optional<Place> target = all_memory().locate(to, bytes);
  const std::optional<Place> source = all_memory().locate(from, bytes);
  if (!target || !source) return noted(hipErrorInvalidValue);
  if (source->type == hipMemoryTypeDevice && target->type != hipMemoryTypeDevice) copied_to_host += bytes;
  enqueue(stream, [=] { std::memcpy(target->address, source->address, bytes); });
  const bool waits = target->type == hipMemoryTypeUnregistered || source->type == hipMemoryTypeUnregistered;
  return waits ? hipStreamSynchronize(stream) : hipSuccess;
}

// As on a GPU, a copy between devices returns before it has landed.
hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
  const hipError_t error = hipMemcpyAsync(to, from, bytes, kind);
  const bool returns_early =
      kind == hipMemcpyDeviceToDevice && !are_copies_synchronous(to) && !are_copies_synchronous(from);
  return error != hipSuccess || returns_early ? error : hipStreamSynchronize(nullptr);
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream) {
  if (bytes == 0) return hipSuccess;
  const std::optional<Place> target = all_memory().locate(to, bytes);
  if (!target || target->type == hipMemoryTypeUnregistered) return noted(hipErrorInvalidValue);
  enqueue(stream, [=] { fill(*target, value, bytes); });
  return hipSuccess;
}

hipError_t hipMemset(void* to, int value, std::size_t bytes) {
  const hipError_t error = hipMemsetAsync(to, value, bytes);
  return error == hipSuccess && are_copies_synchronous(to) ? hipStreamSynchronize(nullptr) : error;
}
