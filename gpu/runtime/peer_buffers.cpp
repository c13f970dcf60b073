#include "gpu/runtime/peer_buffers.hpp"

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

namespace mullion::detail {

static_assert(sizeof(hipIpcMemHandle_t) <= sizeof(ExportedBuffer::handle));

// A mapping keeps freed memory from going back to its GPU. So each export looks whether one of the others has been
// freed, and the first of an allocation looks at all.
std::optional<ExportedBuffer> PeerBuffers::export_buffer(std::span<const std::byte> buffer) {
  const std::optional<GpuAllocation> allocation = allocation_around(buffer.data());
  if (!allocation || allocation_around(&buffer.back()) != allocation) return std::nullopt;
  const std::lock_guard lock{mutex_};
  const auto is_freed = [](const Export& old) { return allocation_around(old.allocation.start) != old.allocation; };
  const bool is_new = std::ranges::find(exports_, *allocation, &Export::allocation) == exports_.end();
  if ((is_new || is_freed(exports_[++exports_made_ % exports_.size()])) && std::erase_if(exports_, is_freed) > 0)
    ++generation_;
  auto known = std::ranges::find(exports_, *allocation, &Export::allocation);
  if (known == exports_.end()) {
    const IpcHandle made = ipc_handle_of(allocation->start);
    if (!made.is_valid) return std::nullopt;
    known = exports_.insert(exports_.end(), {*allocation, made.handle});
  }
  ExportedBuffer exported{process_, generation_, allocation->id,
                          static_cast<std::size_t>(buffer.data() - allocation->start)};
  std::memcpy(exported.handle.data(), &known->handle, sizeof known->handle);
  return exported;
}

PooledMemory PeerBuffers::map_buffer(Device device, const ExportedBuffer& buffer) {
  constexpr std::size_t most_mappings = 256;
  const UsingDevice in_use{device};
  const std::lock_guard lock{mutex_};
  std::list<Mapping> unwanted;
  for (auto next = mappings_.begin(); next != mappings_.end();) {
    const auto old = next++;
    const bool may_be_freed = old->buffer.process == buffer.process && old->buffer.generation < buffer.generation;
    if (may_be_freed || (next == mappings_.end() && mappings_.size() > most_mappings))
      unwanted.splice(unwanted.end(), mappings_, old);
  }
  if (!unwanted.empty()) unmap(std::move(unwanted));
  const auto known = std::ranges::find_if(mappings_, [&](const Mapping& old) {
    return old.device == device && old.buffer.process == buffer.process && old.buffer.allocation == buffer.allocation;
  });
  if (known != mappings_.end()) {
    mappings_.splice(mappings_.begin(), mappings_, known);
  } else {
    IpcHandle handle{.is_valid = true};
    std::memcpy(&handle.handle, buffer.handle.data(), sizeof handle.handle);
    PeerMemory start = map_peer_memory(handle);
    if (!start) return nullptr;
    mappings_.push_front({device, buffer, std::move(start)});
  }
  return {mappings_.front().start, mappings_.front().start.get() + buffer.offset};
}

// Unmapping waits for all kernels, and one may be waiting for this call. So it is left to a thread.
void PeerBuffers::unmap(std::list<Mapping> mappings) {
  std::packaged_task<void()> task{[mappings = std::move(mappings)]() mutable {
    for (Mapping& mapping : mappings) {
      succeeds(hipSetDevice(static_cast<int>(mapping.device)));
      const BesideCapture beside_capture;
      mapping.start.reset();
    }
  }};
  const std::future<void> done = task.get_future();
  std::thread{std::move(task)}.detach();
  done.wait_for(longest_wait_for_program);
}

}  // namespace mullion::detail
