#include "gpu/runtime/peer_buffers.hpp"

#include <algorithm>
#include <cstring>

namespace mullion::detail {

static_assert(sizeof(hipIpcMemHandle_t) <= sizeof(ExportedBuffer::handle));

// A mapping keeps freed memory from going back to its GPU. So each new export looks whether any has been freed.
std::optional<ExportedBuffer> PeerBuffers::export_buffer(Device device, const std::byte* buffer) {
  const UsingDevice in_use{device};
  const std::optional<GpuAllocation> allocation = allocation_around(buffer);
  if (!allocation) return std::nullopt;
  const std::lock_guard lock{mutex_};
  auto known = std::ranges::find(exports_, *allocation, &Export::allocation);
  if (known == exports_.end()) {
    const auto is_freed = [](const Export& old) { return allocation_around(old.allocation.start) != old.allocation; };
    if (std::erase_if(exports_, is_freed) > 0) ++generation_;
    const IpcHandle made = ipc_handle_of(allocation->start);
    if (!made.is_valid) return std::nullopt;
    known = exports_.insert(exports_.end(), {*allocation, made.handle});
  }
  ExportedBuffer exported{process_, generation_, allocation->id, static_cast<std::size_t>(buffer - allocation->start)};
  std::memcpy(exported.handle.data(), &known->handle, sizeof known->handle);
  return exported;
}

PooledMemory PeerBuffers::map_buffer(Device device, const ExportedBuffer& buffer) {
  constexpr std::size_t most_mappings = 256;
  const UsingDevice in_use{device};
  const std::lock_guard lock{mutex_};
  mappings_.remove_if([&](const Mapping& old) {
    return old.buffer.process == buffer.process && old.buffer.generation < buffer.generation;
  });
  const auto known = std::ranges::find_if(mappings_, [&](const Mapping& old) {
    return old.device == device && old.buffer.process == buffer.process && old.buffer.allocation == buffer.allocation;
  });
  if (known != mappings_.end()) {
    mappings_.splice(mappings_.begin(), mappings_, known);
  } else {
    if (mappings_.size() == most_mappings) mappings_.pop_back();
    IpcHandle handle{.is_valid = true};
    std::memcpy(&handle.handle, buffer.handle.data(), sizeof handle.handle);
    PeerMemory start = map_peer_memory(handle);
    if (!start) return nullptr;
    mappings_.push_front({device, buffer, std::move(start)});
  }
  return {mappings_.front().start, mappings_.front().start.get() + buffer.offset};
}

}  // namespace mullion::detail
