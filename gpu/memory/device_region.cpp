#include <mullion/gpu/device_region.hpp>

#include "gpu/runtime/runtime.hpp"
#include "gpu/team/device_team.hpp"
#include "rma/memory/region_state.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {
namespace {

class DeviceRegionState final : public RegionState {
 public:
  static const DeviceRegionState& of(const std::shared_ptr<RegionBase>& region, std::string_view what) {
    return static_cast<const DeviceRegionState&>(RegionState::of(region.get(), what));
  }

  DeviceRegionState(const Team& owner, Count count, std::size_t element_size) : RegionState(owner, RegionKind::shared) {
    team->context.monitor.enter({.bytes = element_size, .action = Action::device_allocation});
    gpu_ = &DeviceTeam::on_all_ranks(*team);
    free(gpu_->heap().dropped_everywhere());
    const DeviceHeap::Allocation allocation = gpu_->heap().allocate(count, element_size, *this);
    lease_ = allocation.id;
    parts_on_device_ = allocation.parts_on_device;
    try {
      std::vector<WholePart> parts;
      for (const auto [address, bytes] : allocation.parts) parts.push_back({{address, nullptr, {}}, bytes});
      place(lease_, 0, std::move(parts));
    } catch (...) {  // The heap must not keep this object's address.
      gpu_->heap().drop(lease_);
      throw;
    }
  }
  DeviceRegionState(const DeviceRegionState&) = delete;
  DeviceRegionState& operator=(const DeviceRegionState&) = delete;
  ~DeviceRegionState() {
    settle();
    if (open) gpu_->heap().drop(lease_);
  }

  [[nodiscard]] RegionOnDevice on_device() const { return {parts_on_device_, gpu_->alarm()}; }

  void put(const Part& part, std::size_t offset, std::span<const std::byte> bytes) const {
    if (part.address != nullptr) return gpu_runtime().copy(gpu_->device(), part.address + offset, bytes);
    gpu_->heap().proxy().put({part.rank, lease_, part.begin + offset}, bytes);
  }

  void get(const Part& part, std::size_t offset, std::span<std::byte> bytes) const {
    if (part.address != nullptr)
      return gpu_runtime().copy(gpu_->device(), bytes.data(), {part.address + offset, bytes.size()});
    gpu_->heap().proxy().get({part.rank, lease_, part.begin + offset}, bytes);
  }

  void close() const {
    settle();
    team->context.monitor.enter({.bytes = lease_, .action = Action::device_closing});
    meet(team->context);
    free(std::array{lease_});
  }

 private:
  // The runtime's own wait would not drive the relay.
  void free(std::span<const std::uint64_t> ids) const {
    if (ids.empty()) return;
    gpu_->settle();
    gpu_->heap().free(ids);
  }

  DeviceTeam* gpu_ = nullptr;  // while the region is open
  std::uint64_t lease_ = 0;
  const DevicePart* parts_on_device_ = nullptr;
};

}  // namespace

RegionView allocate_on_device(const Team& team, Count count, std::size_t element_size) {
  return {guarded(team, [&] { return std::make_shared<DeviceRegionState>(team, count, element_size); })};
}

void close_on_device(const RegionView& view) {
  if (!view.region || !view.region->open) return;
  guarded(*view.region->team, [&] { DeviceRegionState::of(view.region, "close").close(); });
}

RegionOnDevice region_on_device(const RegionView& view) {
  return DeviceRegionState::of(view.region, "handle").on_device();
}

void put_on_device(const Part& part, Count offset, std::span<const std::byte> bytes) {
  check_range("put", part, offset, bytes.size() / part.element_size);
  guarded(part, "put",
          [&] { DeviceRegionState::of(part.region, "put").put(part, offset.value() * part.element_size, bytes); });
}

void get_from_device(const Part& part, Count offset, std::span<std::byte> bytes) {
  check_range("get", part, offset, bytes.size() / part.element_size);
  guarded(part, "get",
          [&] { DeviceRegionState::of(part.region, "get").get(part, offset.value() * part.element_size, bytes); });
}

}  // namespace mullion::detail
