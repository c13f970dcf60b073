#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <span>

#include "test/differential/trace.hpp"

namespace differential {

// Whole pages between two that may not be touched.
class GuardedMemory {
 public:
  explicit GuardedMemory(std::size_t least_bytes) : bytes_((least_bytes / page() + 1) * page()) {
    void* mapping = mmap(nullptr, bytes_ + 2 * page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) trace::fail("the test cannot map a buffer");
    first_ = static_cast<std::byte*>(mapping) + page();
    if (mprotect(first_, bytes_, PROT_READ | PROT_WRITE) != 0) trace::fail("the test cannot open a buffer");
  }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() { munmap(first_ - page(), bytes_ + 2 * page()); }

  std::span<std::byte> bytes() const { return {first_, bytes_}; }

 private:
  static std::size_t page() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

  std::size_t bytes_;
  std::byte* first_ = nullptr;
};

}  // namespace differential
