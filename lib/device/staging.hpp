#pragma once

#include <cstddef>
#include <vector>

#include "lib/device/runtime.hpp"

namespace mullion::detail {

/// Lets host code work on device memory, a piece at a time, through copies in pinned memory. What is written goes back
/// while the next piece is worked on. Host memory passes through, at the cost of a branch.
class Staging {
 public:
  /// Each buffer is shown to this first.
  MemoryKind admit(const void* buffer) {
    const std::optional<Device> device = device_of(buffer);
    if (!device) return MemoryKind::host;
    if (!is_in_use_) device_ = *device;
    is_in_use_ = true;
    return MemoryKind::device;
  }

  // Where the host finds a piece, until write_back(). The same address gets the same place.

  const std::byte* readable(MemoryKind kind, const std::byte* address, std::size_t bytes) {
    return kind == MemoryKind::host || bytes == 0 ? address : read(address, bytes);
  }

  /// All the bytes must be written, unless they were readable before.
  std::byte* writable(MemoryKind kind, std::byte* address, std::size_t bytes) {
    return kind == MemoryKind::host || bytes == 0 ? address : write(address, bytes);
  }

  [[nodiscard]] bool has_copy_of(const std::byte* address) { return find(address, 0) != nullptr; }

  /// As std::memmove, to a lower address.
  void move_down(MemoryKind kind, std::byte* to, const std::byte* from, std::size_t bytes);

  /// Copies between two pieces of device memory, without the host.
  void copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes);

  /// A copy of a piece that stays on the device, and is complete.
  Allotment duplicate(const std::byte* from, std::size_t bytes);

  /// Sends what was written on its way.
  void write_back() {
    if (is_in_use_) start_writes();
  }

  /// Returns once it has arrived, so that MPI may write the same memory.
  void await_writes() {
    if (is_in_use_) await_copies();
  }

  /// Both of those. Buffers must then be admitted anew.
  void finish() {
    if (is_in_use_) end();
  }

  /// Returns once nothing more is written.
  void abandon() noexcept;

 private:
  struct Room {
    const std::byte* address;
    std::size_t bytes;
    Allotment memory;
    std::byte* destination = nullptr;  // if it was written
  };

  Room* find(const std::byte* address, std::size_t bytes);
  const std::byte* read(const std::byte* address, std::size_t bytes);
  std::byte* write(std::byte* address, std::size_t bytes);
  void start_writes();
  void await_copies();
  void end();

  bool is_in_use_ = false;
  Device device_{};
  std::vector<Room> rooms_;
  std::vector<Allotment> draining_;
};

}  // namespace mullion::detail
