#include "lib/device/staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace mullion::detail {
namespace {

template <class Visit>
void for_each_run_of(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes, Visit visit) {
  if (buffer.map == nullptr) return visit(buffer.address + offset, 0, bytes);
  buffer.map->for_each_run(
      offset, bytes, [&](TypeMap::Run run) { visit(displaced(buffer.address, run.offset), run.place, run.bytes); });
}

}  // namespace

MemoryKind Staging::find_kind(const StagedBuffer& buffer) {
  const std::byte* const start =
      buffer.map != nullptr ? TypeMap::Elements{buffer.map, buffer.address, 1}.reach().data() : buffer.address;
  const std::optional<Device> device = device_of(start);
  if (!device) return MemoryKind::host;
  device_runtime()->await_programs_copies(*device, start);
  if (!std::exchange(has_device_, true)) device_ = *device;
  return MemoryKind::device;
}

Staging::HostCopy* Staging::find(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
  const auto found = std::ranges::find_if(copies_, [&](const HostCopy& copy) {
    return copy.offset == offset && copy.buffer == buffer && copy.bytes >= bytes;
  });
  return found != copies_.end() ? &*found : nullptr;
}

Staging::HostCopy& Staging::add_copy(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
  PooledMemory memory = buffer.kind == MemoryKind::device
                            ? device_runtime()->take_pinned(device_, bytes)
                            : PooledMemory{static_cast<std::byte*>(operator new(bytes)),
                                           [](std::byte* start) { operator delete(start); }};
  return copies_.emplace_back(HostCopy{buffer, offset, bytes, std::move(memory)});
}

const std::byte* Staging::read(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
  if (const HostCopy* const known = find(buffer, offset, bytes)) return known->memory.get();
  std::byte* const copy = add_copy(buffer, offset, bytes).memory.get();
  load(buffer, offset, {copy, bytes});
  return copy;
}

std::byte* Staging::write(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
  HostCopy* const known = find(buffer, offset, bytes);
  HostCopy& copy = known != nullptr ? *known : add_copy(buffer, offset, bytes);
  copy.is_written = true;
  return copy.memory.get();
}

void Staging::load(const StagedBuffer& buffer, std::size_t offset, std::span<std::byte> to) {
  if (buffer.kind == MemoryKind::host) return buffer.map->pack(buffer.address, offset, to);
  for_each_run_of(buffer, offset, to.size(), [&](const std::byte* run, std::size_t place, std::size_t bytes) {
    device_runtime()->start_copy(device_, &to[place], run, bytes);
  });
  await_copies();
}

void Staging::store(const StagedBuffer& buffer, std::size_t offset, std::span<const std::byte> from) {
  if (buffer.kind == MemoryKind::host) return buffer.map->unpack(buffer.address, offset, from);
  for_each_run_of(buffer, offset, from.size(), [&](std::byte* run, std::size_t place, std::size_t bytes) {
    device_runtime()->start_copy(device_, run, &from[place], bytes);
  });
}

void Staging::move_to_start(const StagedBuffer& buffer, std::size_t offset, std::size_t bytes) {
  constexpr std::size_t longest_piece = std::size_t{1} << 20U;
  if (offset == 0) return;
  if (buffer.is_plain()) return void(std::memmove(buffer.address, buffer.address + offset, bytes));
  for (std::size_t done = 0; done < bytes; done += longest_piece) {
    start_writes();
    read(buffer, offset + done, std::min(longest_piece, bytes - done));
    copies_.back().offset = done;
    copies_.back().is_written = true;
  }
  start_writes();
}

void Staging::copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (to != from) device_runtime()->start_copy(device_, to, from, bytes);
}

PooledMemory Staging::duplicate(const std::byte* from, std::size_t bytes) {
  PooledMemory copy = device_runtime()->take_on(device_, bytes);
  copy_on_device(copy.get(), from, bytes);
  await_copies();
  return copy;
}

void Staging::start_writes() {
  constexpr std::size_t most_draining = 8;
  if (draining_.size() >= most_draining) await_copies();
  for (const HostCopy& copy : copies_) {
    if (!copy.is_written) continue;
    if (copy.buffer.kind == MemoryKind::device) draining_.push_back(copy.memory);
    store(copy.buffer, copy.offset, {copy.memory.get(), copy.bytes});
  }
  copies_.clear();
}

void Staging::await_copies() {
  device_runtime()->finish_copies(device_);
  draining_.clear();
}

void Staging::end() {
  start_writes();
  await_writes();
  is_in_use_ = has_device_ = false;
}

void Staging::abandon() noexcept {
  copies_.clear();
  try {
    finish();
  } catch (...) {  // The device has failed, and copies no more.
    is_in_use_ = has_device_ = false;
  }
}

}  // namespace mullion::detail
