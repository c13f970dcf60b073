#include <mullion/detail/region.hpp>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "lib/kernels/kernels.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {
namespace {

class RegionState : public RegionBase {
 public:
  RegionState(const Team& team, Count count, ElementLayout element)
      : team_(TeamAccess::handle_of(team)),
        allocation_(TeamAccess::state_of(team).heap.allocate(count, element, *this)),
        largest_part_(std::ranges::max(allocation_.parts, {}, &Placement::bytes).bytes) {}
  RegionState(const RegionState&) = delete;
  RegionState& operator=(const RegionState&) = delete;
  ~RegionState() { team_->heap.drop(allocation_.id); }

  void close() const { team_->heap.free(allocation_.id); }

  [[nodiscard]] const Roster& roster() const { return team_->roster; }
  [[nodiscard]] std::uint64_t id() const { return roster().id + allocation_.id; }  // a team's id is random
  [[nodiscard]] std::size_t largest_part() const { return largest_part_; }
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
  Heap::Allocation allocation_;
  std::size_t largest_part_;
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
  check_range(what, part, offset, bytes / part.element_size);
  if (bytes == 0) return {};
  const std::size_t skipped = offset.value() * part.element_size;
  if (part.address != nullptr) return {part.address + skipped, nullptr, {}};
  const auto& region = static_cast<const RegionState&>(*part.region);
  const std::size_t start = region.placement(part.rank).address.offset + part.begin;
  return {nullptr, &region.segment(part.rank).window(), {part.rank, start + skipped}};
}

// How much of the view the part of `rank` has.
std::size_t bytes_in(const RegionView& view, const RegionState& region, int rank) {
  const std::size_t end = std::min(view.end, region.placement(rank).bytes);
  return end - std::min(view.begin, end);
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

RegionView allocate_region(const Team& team, Count count, ElementLayout element) {
  return {std::make_shared<RegionState>(team, count, element)};
}

void close_region(const RegionView& view) {
  if (view.region && view.region->open) open_region(view.region.get(), "close").close();
}

std::uint64_t id_of(const RegionView& view) {
  return view.region ? static_cast<const RegionState&>(*view.region).id() : 0;
}

std::string describe(const RegionView& view, DType type, std::size_t element_size) {
  if (!view.region) return "empty region";
  std::array<char, 17> id{};
  std::snprintf(id.data(), id.size(), "%016" PRIx64, id_of(view));
  if (!view.region->open) return text("region ", id.data(), ": closed");
  const RegionState& region = open_region(view.region.get(), "to_string");
  const int rank = region.roster().rank();
  return text("region ", id.data(), ": ", bytes_in(view, region, rank) / element_size, " ",
              size_of(type) == element_size ? text(type) : text("elements of ", element_size, " bytes"),
              view.begin > 0 ? text(" from byte ", view.begin) : "", " on rank ", rank);
}

std::span<std::byte> local_bytes(const RegionView& view) {
  const RegionState& region = open_region(view.region.get(), "local");
  const std::size_t bytes = bytes_in(view, region, region.roster().rank());
  return bytes == 0 ? std::span<std::byte>{} : region.local().subspan(view.begin, bytes);
}

Part part_of(const RegionView& view, int rank, std::size_t element_size) {
  const RegionState& region = open_region(view.region.get(), "on");
  if (rank < 0 || rank >= region.roster().size()) {
    fail(ErrorCode::out_of_range, "rank ", region.roster().rank(), " asked for the part of rank ", rank,
         ", but the team has ranks 0 to ", region.roster().size() - 1);
  }
  const std::size_t bytes = bytes_in(view, region, rank);
  std::byte* const whole = bytes > 0 ? region.mapped(rank) : nullptr;
  return {view.region, whole != nullptr ? whole + view.begin : nullptr, bytes / element_size, element_size, view.begin,
          rank};
}

RegionView narrow(const RegionView& view, Count offset, Count count, std::size_t element_size) {
  const RegionState& region = open_region(view.region.get(), "subregion");
  const std::size_t largest_end = std::min(view.end, region.largest_part());
  const std::size_t largest = (largest_end - view.begin) / element_size;
  if (offset.value() > largest || count.value() > largest - offset.value()) {
    fail(ErrorCode::out_of_range, "subregion on rank ", region.roster().rank(), ": ", count, " elements at offset ",
         offset, " would lie outside the ", largest, " in the largest part");
  }
  const std::size_t begin = view.begin + offset.value() * element_size;
  const std::size_t end = begin + count.value() * element_size;
  return {view.region, begin, end == region.largest_part() ? RegionView::to_the_end : end};
}

// Segments start on a page, so an offset in one is as aligned as its address.
void check_layout(const RegionView& view, ElementLayout element) {
  const RegionState& region = open_region(view.region.get(), "as");
  for (int rank = 0; rank < region.roster().size(); ++rank) {
    const std::size_t bytes = bytes_in(view, region, rank);
    if (bytes % element.size != 0) {
      fail(ErrorCode::invalid_argument, "as: the ", bytes, " bytes in the part of rank ", rank,
           " are not a whole number of elements of ", element.size);
    }
    const std::size_t start = region.placement(rank).address.offset + view.begin;
    if (bytes > 0 && (start % element.alignment != 0 || element.alignment > page_size())) {
      fail(ErrorCode::invalid_argument, "as: the part of rank ", rank, ", from its byte ", view.begin,
           ", is not aligned to ", element.alignment, " bytes");
    }
  }
}

void check_range(std::string_view what, const Part& part, Count offset, Count count) {
  const RegionState& region = open_region(part.region.get(), what);
  if (offset.value() > part.count || count.value() > part.count - offset.value()) {
    fail(ErrorCode::out_of_range, what, " on rank ", region.roster().rank(), ": ", count,
         count.value() == 1 ? " element" : " elements", " at offset ", offset, " would lie outside the ", part.count,
         " in the part of rank ", part.rank);
  }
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
