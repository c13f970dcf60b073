#include "lib/system/pages.hpp"

#include <sys/mman.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <limits>
#include <string>

namespace mullion::detail {
namespace {

constexpr std::size_t unknown = std::numeric_limits<std::size_t>::max();
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE of Linux 5.14, which older headers lack

std::byte* page_of(std::byte* address) { return address - reinterpret_cast<std::uintptr_t>(address) % page_size(); }

// When the kernel's own store finds no page, the result is an error and not a signal.
bool zero_through_kernel(std::span<std::byte> memory) {
  const File zeros{"/dev/zero"};
  while (!memory.empty()) {
    const ssize_t done = read(zeros.descriptor(), memory.data(), memory.size());
    if (done > 0) {
      memory = memory.subspan(static_cast<std::size_t>(done));
    } else if (done == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::size_t page_size() {
  static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

std::byte* next_page(std::byte* address) { return page_of(address + page_size() - 1); }

std::size_t free_memory() {
  std::ifstream file{"/proc/meminfo"};
  for (std::string word; file >> word;) {
    std::size_t kibibytes = 0;
    if (word == "MemAvailable:" && file >> kibibytes) return kibibytes * 1024;
  }
  return unknown;
}

std::size_t free_shared_memory() {
  struct statvfs status {};
  if (statvfs("/dev/shm", &status) != 0) return 0;
  return status.f_blocks == 0 ? unknown : status.f_bavail * status.f_frsize;  // a tmpfs without a limit has no blocks
}

bool reserve_zeroed(std::span<std::byte> memory) {
  if (memory.empty()) return true;
  std::byte* const first = page_of(memory.data());
  if (madvise(first, static_cast<std::size_t>(memory.data() - first) + memory.size(), populate_write) != 0) {
    return errno != EFAULT && errno != ENOMEM && zero_through_kernel(memory);
  }
  std::memset(memory.data(), 0, memory.size());
  return true;
}

std::span<std::byte> whole_pages(std::span<std::byte> memory) {
  if (memory.size() < page_size()) return {};
  return {next_page(memory.data()), page_of(memory.data() + memory.size())};
}

bool release_pages(std::span<std::byte> pages) {
  if (pages.empty() || madvise(pages.data(), pages.size(), MADV_REMOVE) == 0) return true;
  const bool is_private = errno == EINVAL;
  return madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0 && is_private;
}

Mapping::Mapping(std::size_t bytes) {
  void* const address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address != MAP_FAILED) pages_ = {static_cast<std::byte*>(address), Unmap{bytes}};
}

Mapping::Mapping(const File& file, std::size_t bytes, std::size_t offset) {
  void* const address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), static_cast<off_t>(offset));
  if (address != MAP_FAILED) pages_ = {static_cast<std::byte*>(address), Unmap{bytes}};
}

void Mapping::Unmap::operator()(std::byte* address) const { munmap(address, bytes); }

}  // namespace mullion::detail
