#include "gpu/memory/device_heap.hpp"

#include "gpu/runtime/runtime.hpp"
#include "lib/kernels/kernels.hpp"
#include "rma/memory/location.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {

DeviceHeap::DeviceHeap(TeamContext& context, Device device)
    : context_(context), device_(device), proxy_(context, device, [this](std::uint64_t id) { return start_of(id); }) {}

// Collective. If the runtime fails on one rank, all throw, since the others would go on to wait for it.
template <class Action>
void DeviceHeap::on_each_gpu(Action action) {
  all_or_none(context_, [&] {
    naming_rank(context_.rank(), [&] {
      const UsingDevice in_use{device_};
      action();
    });
  });
}

DeviceHeap::Allocation DeviceHeap::allocate(Count count, std::size_t element_size, RegionBase& region) {
  Allocation allocation = lease(count, element_size, &region);
  const bool reaches_all =
      std::ranges::all_of(allocation.parts, [](DevicePart part) { return part.address != nullptr; });
  try {
    const bool is_willing = gpu_runtime().makes_single_passes(context_.settings.gpu_single_pass);
    std::array<std::uint64_t, 2> votes{reaches_all ? 1U : 0U, reaches_all && is_willing ? 1U : 0U};
    minimum(context_, votes);
    if (votes[0] == 0) proxy_.schedule();
    const std::lock_guard lock{mutex_};
    if (votes[1] != 0) leases_.at(allocation.id).mapped_parts = allocation.parts;
    has_had_mapped_region_ |= votes[1] != 0;
  } catch (...) {
    drop(allocation.id);
    throw;
  }
  return allocation;
}

const DevicePart* DeviceHeap::allocate_for_kernels(std::size_t bytes) {
  return lease(bytes, 1, nullptr).parts_on_device;
}

DeviceHeap::Allocation DeviceHeap::lease(Count count, std::size_t element_size, RegionBase* region) {
  struct Offer {
    IpcHandle ipc_handle;
    std::size_t bytes;
  };
  const int rank = context_.rank();
  Lease added{{}, {}, {}, region};
  Offer own{};
  all_or_none(context_, [&] { own.bytes = bytes_asked("DeviceRegion", rank, count, {element_size, 1}); });
  on_each_gpu([&] {
    added.memory = gpu_runtime().allocate_shareable(device_, own.bytes);
    added.parts_on_device = gpu_runtime().take_on(device_, at(context_.size()) * sizeof(DevicePart));
    own.ipc_handle = ipc_handle_of(added.memory.get());
  });

  const std::vector<Offer> offers = gather_all(context_, own);
  Allocation allocation{++last_id_, {}, reinterpret_cast<const DevicePart*>(added.parts_on_device.get())};
  for (const Offer& offer : offers) allocation.parts.push_back({nullptr, offer.bytes});
  on_each_gpu([&] {
    for (const int peer : context_.shape.node_ranks(rank)) {
      allocation.parts[at(peer)].address =
          peer == rank ? added.memory.get()
                       : added.mappings.emplace_back(map_peer_memory(offers[at(peer)].ipc_handle)).get();
    }
    gpu_runtime().copy(device_, added.parts_on_device.get(), std::as_bytes(std::span{allocation.parts}));
  });
  const std::lock_guard lock{mutex_};
  leases_.emplace(allocation.id, std::move(added));
  return allocation;
}

std::optional<DeviceHeap::Place> DeviceHeap::find(const std::byte* address) {
  const std::lock_guard lock{mutex_};
  for (const auto& [id, lease] : leases_) {
    if (lease.mapped_parts.empty()) continue;
    const std::span<const std::byte> own{lease.memory.get(), lease.mapped_parts[at(context_.rank())].bytes};
    if (const std::optional<std::size_t> offset = offset_in(own, {address, 1}))
      return Place{id, *offset, lease.mapped_parts};
  }
  return std::nullopt;
}

void DeviceHeap::drop(std::uint64_t id) noexcept {
  const std::lock_guard lock{mutex_};
  const auto lease = leases_.find(id);
  if (lease == leases_.end()) return;
  lease->second.region = nullptr;
  lease->second.is_dropped = true;
}

std::vector<std::uint64_t> DeviceHeap::dropped_everywhere() {
  std::vector<std::uint64_t> ids;
  {
    const std::lock_guard lock{mutex_};
    for (const auto& [id, lease] : leases_) ids.push_back(lease.is_dropped ? id : 0);
  }
  if (!ids.empty()) minimum(context_, ids);
  std::erase(ids, 0);
  return ids;
}

void DeviceHeap::free(std::span<const std::uint64_t> ids) {
  on_each_gpu([&] {
    check_gpu(hipDeviceSynchronize(), "hipDeviceSynchronize");
    for (const std::uint64_t id : ids) unmap(leases_.at(id));
  });
  for (const std::uint64_t id : ids) {
    std::unique_lock lock{mutex_};
    const auto ended = leases_.extract(id);
    lock.unlock();
  }
}

void DeviceHeap::disconnect() noexcept {
  proxy_.close();
  try {
    const UsingDevice in_use{device_};
    succeeds(hipDeviceSynchronize());
  } catch (const Error&) {  // The runtime has gone, and its kernels with it.
  }
  for (auto& [id, lease] : leases_) unmap(lease);
}

void DeviceHeap::unmap(Lease& lease) {
  lease.mappings.clear();
  const std::lock_guard lock{mutex_};
  if (lease.region != nullptr) std::exchange(lease.region, nullptr)->open = false;
}

std::byte* DeviceHeap::start_of(std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  return leases_.at(id).memory.get();
}

}  // namespace mullion::detail
