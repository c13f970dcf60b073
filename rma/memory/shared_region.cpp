#include "rma/memory/region_state.hpp"

namespace mullion::detail {
namespace {

class SharedState final : public RegionState {
 public:
  SharedState(const Team& owner, Count count, ElementLayout element, Pages pages)
      : RegionState(owner, RegionKind::shared) {
    adopt(team->heap.allocate(count, element, pages, *this));
  }
  SharedState(const Team& owner, std::span<std::byte> memory, ElementLayout element)
      : RegionState(owner, RegionKind::shared) {
    adopt(team->heap.expose(memory, element, *this));
  }
  SharedState(const SharedState&) = delete;
  SharedState& operator=(const SharedState&) = delete;
  ~SharedState() {  // NOLINT(bugprone-exception-escape): as settle()
    settle();
    team->heap.drop(lease_);
  }

  void close() const {
    settle();
    team->heap.free(lease_);
  }

 private:
  void adopt(Heap::Allocation allocation) {
    lease_ = allocation.id;
    place(lease_, 0, std::move(allocation.parts));
  }

  std::uint64_t lease_ = 0;
};

}  // namespace

RegionView allocate_shared(const Team& team, Count count, ElementLayout element, Pages pages) {
  return {guarded(team, [&] { return std::make_shared<SharedState>(team, count, element, pages); })};
}

RegionView expose_bytes(const Team& team, std::span<std::byte> memory, ElementLayout element) {
  return {guarded(team, [&] { return std::make_shared<SharedState>(team, memory, element); })};
}

void close_region(const RegionView& view) {
  if (!view.region || !view.region->open) return;
  guarded(*view.region->team, [&] { static_cast<const SharedState&>(*view.region).close(); });
}

}  // namespace mullion::detail
