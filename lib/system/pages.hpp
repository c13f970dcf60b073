#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "lib/system/file.hpp"

namespace mullion::detail {

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

std::size_t page_size();

/// The first page boundary at or after `address`.
std::byte* next_page(std::byte* address);

/// Bytes that this machine could still back with memory.
std::size_t free_memory();

/// Bytes that are free in /dev/shm, where the MPIs keep shared windows.
std::size_t free_shared_memory();

/// Backs `memory` with pages, and zeroes it. False if there are none, where a plain store would raise SIGBUS.
[[nodiscard]] bool reserve_zeroed(std::span<std::byte> memory);

/// The pages that lie wholly within `memory`.
std::span<std::byte> whole_pages(std::span<std::byte> memory);

/// Gives whole pages back to the system. True if they now read as zeros.
bool release_pages(std::span<std::byte> pages);

/// Pages that cost nothing until they are touched.
class Mapping {
 public:
  Mapping() = default;

  /// Private zeros. Empty if the address space cannot be had.
  explicit Mapping(std::size_t bytes);

  /// A file's bytes from a page boundary on, shared with whoever else maps them. Empty likewise, or if the file is not
  /// open.
  Mapping(const File& file, std::size_t bytes, std::size_t offset = 0);

  [[nodiscard]] std::byte* data() const { return pages_.get(); }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* address) const;
  };
  std::unique_ptr<std::byte, Unmap> pages_{nullptr, Unmap{0}};
};

}  // namespace mullion::detail
