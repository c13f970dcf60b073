#include <mullion/detail/region.hpp>

#include <cstring>

#include "lib/kernels/kernels.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {
namespace {

class RegionState : public RegionBase {
 public:
  RegionState(const Team& team, Count count, ElementLayout element)
      : team_(TeamAccess::handle_of(team)),
        element_size_(element.size),
        allocation_(TeamAccess::state_of(team).heap.allocate(count, element, *this)) {}
  RegionState(const RegionState&) = delete;
  RegionState& operator=(const RegionState&) = delete;
  ~RegionState() { team_->heap.drop(allocation_.id); }

  void close() const { team_->heap.free(allocation_.id); }

  [[nodiscard]] const Roster& roster() const { return team_->roster; }
  [[nodiscard]] std::size_t element_size() const { return element_size_; }
  [[nodiscard]] const Placement& placement(int rank) const { return allocation_.parts[at(rank)]; }
  [[nodiscard]] const Segment& segment(int rank) const { return team_->heap.segment(placement(rank).address.segment); }

  [[nodiscard]] std::span<std::byte> local() const { return team_->heap.memory_of(placement(roster().rank())); }

  // Where loads and stores reach the part of `rank`, if they should.
  [[nodiscard]] std::byte* mapped(int rank) const {
    const Roster& team = roster();
    if (placement(rank).bytes == 0 || !team.shape.same_node(rank, team.rank())) return nullptr;
    if (team.transport() == Transport::rma && team.size() > 1) return nullptr;
    if (rank == team.rank()) return local().data();
    return segment(rank).mapped(team.shape.local_rank(rank)) + placement(rank).address.offset;
  }

 private:
  std::shared_ptr<TeamState> team_;
  std::size_t element_size_;
  Heap::Allocation allocation_;
};

const RegionState& open_region(const RegionBase* region, std::string_view what) {
  if (region == nullptr) fail(ErrorCode::invalid_argument, what, ": the handle is empty");
  if (!region->open) fail(ErrorCode::invalid_argument, what, ": the region is closed, by close() or MPI_Finalize");
  return static_cast<const RegionState&>(*region);
}

// Bytes of one rank's part, reached by loads and stores or else through a window.
struct Access {
  std::byte* address = nullptr;
  const Window* window = nullptr;
  Target target;
};

Access checked_access(std::string_view what, const Part& part, Count offset, std::size_t bytes) {
  const RegionState& region = open_region(part.region.get(), what);
  const std::size_t length = bytes / region.element_size();
  if (offset.value() > part.count || length > part.count - offset.value()) {
    fail(ErrorCode::out_of_range, what, " on rank ", region.roster().rank(), ": ", length,
         length == 1 ? " element" : " elements", " at offset ", offset, " would lie outside the ", part.count,
         " in the part of rank ", part.rank);
  }
  if (bytes == 0) return {};
  const std::size_t skipped = offset.value() * region.element_size();
  if (part.address != nullptr) return {part.address + skipped, nullptr, {}};
  const std::size_t start = region.placement(part.rank).address.offset;
  return {nullptr, &region.segment(part.rank).window(), {part.rank, start + skipped}};
}

// A buffer may be a piece of the very region that it is put into.
void move_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (overlap({to, bytes}, {from, bytes})) {
    std::memmove(to, from, bytes);
  } else {
    copy_bytes(to, from, bytes);
  }
}

}  // namespace

std::shared_ptr<RegionBase> allocate_region(const Team& team, Count count, ElementLayout element) {
  return std::make_shared<RegionState>(team, count, element);
}

void close_region(RegionBase* region) {
  if (region != nullptr && region->open) open_region(region, "close").close();
}

std::span<std::byte> local_bytes(const RegionBase* region) { return open_region(region, "local").local(); }

Part part_of(const std::shared_ptr<RegionBase>& region, int rank) {
  const RegionState& state = open_region(region.get(), "on");
  if (rank < 0 || rank >= state.roster().size()) {
    fail(ErrorCode::out_of_range, "rank ", state.roster().rank(), " asked for the part of rank ", rank,
         ", but the team has ranks 0 to ", state.roster().size() - 1);
  }
  return {region, state.mapped(rank), state.placement(rank).bytes / state.element_size(), rank};
}

void put_bytes(const Part& part, Count offset, std::span<const std::byte> values) {
  const Access access = checked_access("put", part, offset, values.size());
  if (access.window != nullptr) access.window->put(access.target, values);
  if (access.address != nullptr) move_bytes(access.address, values.data(), values.size());
  std::atomic_thread_fence(std::memory_order_release);  // pairs with the fence in a get of a later write
}

void get_bytes(const Part& part, Count offset, std::span<std::byte> values) {
  const Access access = checked_access("get", part, offset, values.size());
  if (access.window != nullptr) access.window->get(access.target, values);
  if (access.address != nullptr) move_bytes(values.data(), access.address, values.size());
  std::atomic_thread_fence(std::memory_order_acquire);  // pairs with the fence in a put of an earlier write
}

}  // namespace mullion::detail
