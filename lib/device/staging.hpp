#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "lib/device/runtime.hpp"
#include "lib/type_map.hpp"

namespace mullion::detail {

/// A buffer that Staging has admitted. If it has a map, then offsets into it are positions in its packed form.
struct StagedBuffer {
  std::byte* address = nullptr;
  MemoryKind kind = MemoryKind::host;
  const TypeMap* map = nullptr;

  /// Whether host code can use it where it lies.
  [[nodiscard]] bool is_plain() const { return kind == MemoryKind::host && map == nullptr; }

  friend bool operator==(const StagedBuffer&, const StagedBuffer&) = default;
};

/// Lets host code work on a buffer that is in device memory or has gaps, a piece at a time, through copies. What is
/// written to a device goes back while the next piece is worked on. Other buffers pass through, at the cost of a
/// branch.
class Staging {
 public:
  /// Each buffer is shown to this first. `map` may be null. Otherwise the buffer must hold data, and the map must live
  /// until finish().
  StagedBuffer admit(const void* address, const TypeMap* map) {
    StagedBuffer buffer{displaced(address, 0), MemoryKind::host, map};
    if (may_have_gpu()) buffer.kind = find_kind(buffer);
    is_in_use_ |= !buffer.is_plain();
    return buffer;
  }

  // Where the host finds a piece, until write_back(). The same offset gets the same place.

  const std::byte* readable(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
    return buffer.is_plain() ? buffer.address + offset : bytes == 0 ? buffer.address : read(buffer, offset, bytes);
  }

  /// All the bytes must be written, unless they were readable before.
  std::byte* writable(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
    return buffer.is_plain() ? buffer.address + offset : bytes == 0 ? buffer.address : write(buffer, offset, bytes);
  }

  [[nodiscard]] bool has_copy_of(const StagedBuffer& buffer, std::size_t offset) {
    return find(buffer, offset, 0) != nullptr;
  }

  // The same four, for a buffer without a map.
  MemoryKind admit(const void* address) { return admit(address, nullptr).kind; }
  const std::byte* readable(MemoryKind kind, const std::byte* address, std::size_t bytes) {
    return readable({displaced(address, 0), kind}, 0, bytes);
  }
  std::byte* writable(MemoryKind kind, std::byte* address, std::size_t bytes) {
    return writable({address, kind}, 0, bytes);
  }
  [[nodiscard]] bool has_copy_of(const std::byte* address) {
    return has_copy_of({displaced(address, 0), MemoryKind::device}, 0);
  }

  // These copy a piece of a buffer that is not plain straight to or from the caller's memory. They ignore any copy of
  // it that has been made. A device may read `from` until await_writes().
  void load(const StagedBuffer& buffer, std::size_t offset, std::span<std::byte> to);
  void store(const StagedBuffer& buffer, std::size_t offset, std::span<const std::byte> from);

  /// As std::memmove, from `offset` to the buffer's start.
  void move_to_start(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes);

  /// Copies between two pieces of device memory, without the host.
  void copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes);

  /// A copy of a piece that stays on the device, and is complete.
  PooledMemory duplicate(const std::byte* from, std::size_t bytes);

  /// Sends what was written on its way.
  void write_back() {
    if (is_in_use_) start_writes();
  }

  /// Returns once it has arrived, so that MPI may write the same memory.
  void await_writes() {
    if (has_device_) await_copies();
  }

  /// Both of those. Buffers must then be admitted anew.
  void finish() {
    if (is_in_use_) end();
  }

  /// Returns once nothing more is written.
  void abandon() noexcept;

 private:
  struct HostCopy {
    StagedBuffer buffer;
    std::size_t offset;
    std::size_t bytes;
    PooledMemory memory;
    bool is_written = false;
  };

  MemoryKind find_kind(const StagedBuffer& buffer);
  HostCopy* find(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes);
  HostCopy& add_copy(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes);
  const std::byte* read(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes);
  std::byte* write(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes);
  void start_writes();
  void await_copies();
  void end();

  bool is_in_use_ = false;
  bool has_device_ = false;
  Device device_{};  // of the first device buffer
  std::vector<HostCopy> copies_;
  std::vector<PooledMemory> draining_;
};

}  // namespace mullion::detail
