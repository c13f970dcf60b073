#include "gpu/runtime/runtime.hpp"

#include <algorithm>
#include <bit>
#include <thread>

#include "gpu/kernels/launch.hpp"
#include "gpu/runtime/waiting_kernels.hpp"
#include "lib/immortal.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t smallest_piece = 256;
constexpr std::size_t smallest_slab = std::size_t{256} << 10U;

// The runtimes carve less than this from blocks that they share, and a handle would stand for the whole block.
constexpr std::size_t sharing_unit = std::size_t{2} << 20U;

}  // namespace

GpuRuntime& gpu_runtime() {
  static Immortal<GpuRuntime> instance;
  return instance.value;
}

int GpuRuntime::device_count() {
  static const int known = [] {
    int count = 0;
    return succeeds(hipGetDeviceCount(&count)) ? count : 0;
  }();
  return known;
}

std::optional<Device> GpuRuntime::device_of(const void* address) {
  if (!is_started_ && !has_runtime_started()) return std::nullopt;
  if (!is_started_) is_started_ = true;
  if (device_count() == 0) return std::nullopt;
  const auto [kind, device] = attributes_of(address);
  return kind == PointerAttributes::Kind::device_only ? std::optional{device} : std::nullopt;
}

GpuRuntime::DeviceState::DeviceState(Device device)
    : identity(std::hash<std::string_view>{}(bus_id_of(device).data())) {
  const UsingDevice in_use{device};
  hipStream_t stream = nullptr;
  check_gpu(create_side_stream(&stream), "creating a stream");
  side_stream.reset(stream);
  check_gpu(hipStreamCreateWithFlags(&stream, hipStreamDefault), "creating a stream");
  following_stream.reset(stream);
  marker = make_event();
  check_gpu(hipDeviceGetAttribute(&multiprocessors, hipDeviceAttributeMultiprocessorCount, static_cast<int>(device)),
            "hipDeviceGetAttribute");
}

const GpuRuntime::DeviceState& GpuRuntime::state_of(Device device) {
  const std::lock_guard lock{mutex_};
  return devices_.try_emplace(device, device).first->second;
}

// Copies that the program makes later wait by themselves, so only an allocation's first use waits for the default
// stream. That gives up after a while, since a kernel there may be waiting for what follows this call.
void GpuRuntime::await_programs_copies(Device device, const void* buffer) {
  if (are_copies_synchronous(buffer)) return;
  const UsingDevice in_use{device};
  make_copies_synchronous(buffer);
  if (WaitingKernels::any_counted_runs()) return;
  const DeviceState& state = state_of(device);
  const auto latest = std::chrono::steady_clock::now() + longest_wait_for_program;
  check_gpu(hipEventRecord(state.marker.get(), state.following_stream.get()), "hipEventRecord");
  while (!is_finished(hipStreamQuery(state.following_stream.get()), "hipStreamQuery") &&
         std::chrono::steady_clock::now() < latest) {
    std::this_thread::yield();
  }
}

bool GpuRuntime::makes_single_passes(std::optional<Switch> setting) const {
  return setting == Switch::on || (setting != Switch::off && is_single_pass_proven());
}

bool GpuRuntime::may_use_peers(Device device) {
  if (WaitingKernels::any_may_run()) return false;
  const UsingDevice in_use{device};
  const DeviceState& state = state_of(device);
  std::call_once(state.loading, [&] { state.has_kernels = succeeds(load_kernels()); });
  return state.has_kernels;
}

std::optional<ExportedBuffer> GpuRuntime::export_buffer(Device device, std::span<const std::byte> buffer) {
  if (device_of(buffer.data()) != device) return std::nullopt;
  const UsingDevice in_use{device};
  return peer_buffers_.export_buffer(buffer);
}

void GpuRuntime::start_folds(Device device, const Folds& folds, hipStream_t stream) {
  check_gpu(launch_folds(folds, static_cast<unsigned>(state_of(device).multiprocessors), stream), "launching a kernel");
}

void GpuRuntime::fold(Device device, const Folds& folds) {
  const UsingDevice in_use{device};
  start_folds(device, folds, stream_of(device));
  check_gpu(hipStreamSynchronize(stream_of(device)), "hipStreamSynchronize");
}

void GpuRuntime::start_copy(Device device, std::byte* to, const std::byte* from, std::size_t bytes) {
  const UsingDevice in_use{device};
  if (bytes > 0) check_gpu(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream_of(device)), "hipMemcpyAsync");
}

void GpuRuntime::finish_copies(Device device) {
  const UsingDevice in_use{device};
  check_gpu(hipStreamSynchronize(stream_of(device)), "hipStreamSynchronize");
}

void GpuRuntime::copy(Device device, std::byte* to, std::span<const std::byte> from) {
  start_copy(device, to, from.data(), from.size());
  finish_copies(device);
}

void GpuRuntime::zero(Device device, std::span<std::byte> memory) {
  if (memory.empty()) return;
  const UsingDevice in_use{device};
  check_gpu(hipMemsetAsync(memory.data(), 0, memory.size(), stream_of(device)), "hipMemsetAsync");
  finish_copies(device);
}

DeviceMemory GpuRuntime::allocate_shareable(Device device, std::size_t bytes) {
  const UsingDevice in_use{device};
  void* start = nullptr;
  const std::size_t units = std::max<std::size_t>((bytes + sharing_unit - 1) / sharing_unit, 1);
  const std::string what = text("allocating ", bytes, " fine-grained bytes on the GPU");  // first, since it may throw
  check_gpu(allocate_coherent(&start, units * sharing_unit), what);
  DeviceMemory memory{static_cast<std::byte*>(start)};
  zero(device, {memory.get(), bytes});
  return memory;
}

PooledMemory GpuRuntime::take_pinned(Device device, std::size_t bytes) { return take(device, allocate_pinned, bytes); }
PooledMemory GpuRuntime::take_on(Device device, std::size_t bytes) { return take(device, hipMalloc, bytes); }
PooledMemory GpuRuntime::take_coherent(Device device, std::size_t bytes) {
  return take(device, allocate_coherent, bytes);
}

PooledMemory GpuRuntime::take(Device device, Allocator allocate, std::size_t bytes) {
  const std::size_t size = std::bit_ceil(std::max(bytes, smallest_piece));
  std::unique_lock lock{mutex_};
  std::vector<std::byte*>& spare = spare_[{device, allocate, size}];
  if (spare.empty()) {
    const UsingDevice in_use{device};
    const std::size_t slab_bytes = std::max(size, smallest_slab);
    const std::string what = text("allocating ", slab_bytes, " bytes for the GPU");
    spare.reserve(spare.capacity() + slab_bytes / size);  // so that nothing can fail once the slab is there
    void* slab = nullptr;
    lock.unlock();  // The runtime may wait for a kernel that needs the progress thread.
    check_gpu(allocate(&slab, slab_bytes), what);
    lock.lock();
    for (std::size_t offset = 0; offset < slab_bytes; offset += size)
      spare.push_back(static_cast<std::byte*>(slab) + offset);
  }
  std::byte* const piece = spare.back();
  spare.pop_back();
  lock.unlock();
  return {piece, [this, &spare](std::byte* returned) {
            const std::lock_guard again{mutex_};
            spare.push_back(returned);
          }};
}

std::span<const char* const> GpuRuntime::mpi_queries() const { return mpi_support_queries(); }

std::optional<std::string> unfit_for_kernel(const void* buffer, Device device) {
  const auto [kind, owner] = attributes_of(buffer);
  if (kind == PointerAttributes::Kind::host_only) return "is in ordinary host memory, which a kernel cannot reach";
  if (kind == PointerAttributes::Kind::both || owner == device) return std::nullopt;
  return text("is on GPU ", static_cast<int>(owner), ", but the call runs on GPU ", static_cast<int>(device));
}

}  // namespace mullion::detail
