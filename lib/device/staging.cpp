#include "lib/device/staging.hpp"

#include <algorithm>
#include <cstring>

namespace mullion::detail {

Staging::Room* Staging::find(const std::byte* address, std::size_t bytes) {
  const auto found =
      std::ranges::find_if(rooms_, [&](const Room& room) { return room.address == address && room.bytes >= bytes; });
  return found != rooms_.end() ? &*found : nullptr;
}

const std::byte* Staging::read(const std::byte* address, std::size_t bytes) {
  if (const Room* const known = find(address, bytes)) return known->memory.get();
  std::byte* const copy =
      rooms_.emplace_back(Room{address, bytes, device_runtime()->take_pinned(device_, bytes)}).memory.get();
  device_runtime()->start_copy(device_, copy, address, bytes);
  await_copies();
  return copy;
}

std::byte* Staging::write(std::byte* address, std::size_t bytes) {
  Room* room = find(address, bytes);
  if (room == nullptr) room = &rooms_.emplace_back(Room{address, bytes, device_runtime()->take_pinned(device_, bytes)});
  room->destination = address;
  return room->memory.get();
}

void Staging::move_down(MemoryKind kind, std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t longest_piece = std::size_t{1} << 20U;
  if (kind == MemoryKind::host) return void(std::memmove(to, from, bytes));
  for (std::size_t done = 0; done < bytes; done += longest_piece) {
    start_writes();
    read(from + done, std::min(longest_piece, bytes - done));
    rooms_.back().destination = to + done;
  }
  start_writes();
}

void Staging::copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (to != from) device_runtime()->start_copy(device_, to, from, bytes);
}

Allotment Staging::duplicate(const std::byte* from, std::size_t bytes) {
  Allotment copy = device_runtime()->take_on(device_, bytes);
  copy_on_device(copy.get(), from, bytes);
  await_copies();
  return copy;
}

void Staging::start_writes() {
  constexpr std::size_t most_draining = 8;
  if (draining_.size() >= most_draining) await_copies();
  for (const Room& room : rooms_) {
    if (room.destination == nullptr) continue;
    draining_.push_back(room.memory);
    device_runtime()->start_copy(device_, room.destination, room.memory.get(), room.bytes);
  }
  rooms_.clear();
}

void Staging::await_copies() {
  device_runtime()->finish_copies(device_);
  draining_.clear();
}

void Staging::end() {
  start_writes();
  await_copies();
  is_in_use_ = false;
}

void Staging::abandon() noexcept {
  rooms_.clear();
  try {
    finish();
  } catch (...) {  // The device has failed, and copies no more.
    is_in_use_ = false;
  }
}

}  // namespace mullion::detail
