// Pieces and parts of regions of any kind.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

#include "lib/kernels/kernels.hpp"
#include "rma/memory/region_state.hpp"

namespace mullion::detail {
namespace {

// How much of the view the part of `rank` has.
std::size_t bytes_in(const RegionView& view, const RegionState& region, int rank) {
  const std::size_t end = std::min(view.end, region.whole_part(rank).bytes);
  return end - std::min(view.begin, end);
}

}  // namespace

std::uint64_t id_of(const RegionView& view) {
  return view.region ? static_cast<const RegionState&>(*view.region).id() : 0;
}

RegionKind kind_of(const RegionView& view) { return RegionState::of(view.region.get(), "kind").kind(); }

void check_kind(const RegionView& view, RegionKind kind) {
  if (!view.region || kind_of(view) == kind) return;
  fail(ErrorCode::invalid_argument, kind == RegionKind::shared ? "SharedRegion: this region is one-sided"
                                                               : "OneSidedRegion: this region is symmetric");
}

bool is_broken(const Team& team) { return TeamAccess::state_of(team).context.monitor.is_broken(); }

std::string describe_elements(DType type, std::size_t element_size) {
  return size_of(type) == element_size ? text(type) : text("elements of ", element_size, " bytes");
}

std::string describe(const RegionView& view, DType type, std::size_t element_size) {
  if (!view.region) return "empty region";
  std::array<char, 17> id{};
  std::snprintf(id.data(), id.size(), "%016" PRIx64, id_of(view));
  if (!view.region->open) return text("region ", id.data(), ": closed");
  const RegionState& region = RegionState::of(view.region.get(), "to_string");
  const int rank = region.context().rank();
  return text(region.kind() == RegionKind::one_sided ? "one-sided " : "", "region ", id.data(), ": ",
              bytes_in(view, region, rank) / element_size, " ", describe_elements(type, element_size),
              view.begin > 0 ? text(" from byte ", view.begin) : "", " on rank ", rank);
}

std::span<std::byte> local_bytes(const RegionView& view) {
  const RegionState& region = RegionState::of(view.region.get(), "local");
  const int rank = region.context().rank();
  const std::size_t bytes = bytes_in(view, region, rank);
  return bytes == 0 ? std::span<std::byte>{} : std::span{region.whole_part(rank).start.address + view.begin, bytes};
}

Part part_of(const RegionView& view, int rank, std::size_t element_size) {
  const RegionState& region = RegionState::of(view.region.get(), "on");
  region.context().check_rank("the part of", rank);
  const std::size_t bytes = bytes_in(view, region, rank);
  const Location start = bytes > 0 ? region.whole_part(rank).start + view.begin : Location{};
  return {view.region, start.address, bytes / element_size, element_size, view.begin, rank, start.window == nullptr};
}

Part part_from(const RegionView& view, const void* address, int rank, std::size_t element_size) {
  const std::optional<std::size_t> offset = offset_in(local_bytes(view), {static_cast<const std::byte*>(address), 1});
  if (!offset || *offset % element_size != 0) {
    fail(ErrorCode::out_of_range, "on: the address is not that of an element in the part of rank ",
         RegionState::of(view.region.get(), "on").context().rank());
  }
  return part_of({view.region, view.begin + *offset, view.end}, rank, element_size);
}

Part find_part(const Team& team, const void* address, int rank, ElementLayout element) {
  TeamState& state = TeamAccess::state_of(team);
  const RegionView view = state.heap.view_from(address);
  if (!view.region) {
    fail(ErrorCode::out_of_range, "remote_at: on rank ", state.context.rank(),
         " the address lies in no SharedRegion of the team");
  }
  Part part = part_of(view, rank, element.size);
  if (part.count > 0 && locate(part, 0).target.offset % element.alignment != 0) {
    fail(ErrorCode::invalid_argument, "remote_at: byte ", view.begin, " in the part of rank ", rank,
         " is not aligned to ", element.alignment, " bytes");
  }
  return part;
}

// Counting a handle would delay the end of every wait by an atomic.
Part borrow_own_part(const RegionView& view, std::size_t element_size) {
  const int rank = RegionState::of(view.region.get(), "wait_until or test").context().rank();
  admit_thread();
  return part_of({{std::shared_ptr<void>{}, view.region.get()}, view.begin, view.end}, rank, element_size);
}

// Among equals it is the next rank's, so that ranks do not all start at the same one.
Parts parts_of(const RegionView& view) {
  const RegionState& region = RegionState::of(view.region.get(), "on_all");
  const int ranks = region.context().size();
  int smallest = (region.context().rank() + 1) % ranks;
  for (int rank = 0; rank < ranks; ++rank) {
    if (bytes_in(view, region, rank) < bytes_in(view, region, smallest)) smallest = rank;
  }
  return {ranks, smallest};
}

RegionView narrow(const RegionView& view, Count offset, Count count, std::size_t element_size) {
  const RegionState& region = RegionState::of(view.region.get(), "subregion");
  const std::size_t largest_end = std::min(view.end, region.largest_part());
  const std::size_t largest = (largest_end - view.begin) / element_size;
  if (offset.value() > largest || count.value() > largest - offset.value()) {
    fail(ErrorCode::out_of_range, "subregion on rank ", region.context().rank(), ": ", count, " elements at offset ",
         offset, " would lie outside the ", largest, " in the largest part");
  }
  const std::size_t begin = view.begin + offset.value() * element_size;
  const std::size_t end = begin + count.value() * element_size;
  return {view.region, begin, end == region.largest_part() ? RegionView::to_the_end : end};
}

void check_layout(std::string_view what, const RegionView& view, ElementLayout element, int rank) {
  const RegionState& region = RegionState::of(view.region.get(), what);
  const std::size_t bytes = bytes_in(view, region, rank);
  if (bytes % element.size != 0) {
    fail(ErrorCode::invalid_argument, what, ": the ", bytes, " bytes in the part of rank ", rank,
         " are not a whole number of elements of ", element.size);
  }
  const std::size_t start = region.whole_part(rank).start.target.offset + view.begin;
  if (bytes > 0 && (start % element.alignment != 0 || element.alignment > page_size())) {
    fail(ErrorCode::invalid_argument, what, ": the part of rank ", rank, ", from its byte ", view.begin,
         ", is not aligned to ", element.alignment, " bytes");
  }
}

void check_layout(const RegionView& view, ElementLayout element) {
  const int ranks = RegionState::of(view.region.get(), "as").context().size();
  for (int rank = 0; rank < ranks; ++rank) check_layout("as", view, element, rank);
}

void check_range(std::string_view what, const Part& part, Count offset, Count count) {
  const RegionState& region = RegionState::of(part.region.get(), what);
  if (offset.value() > part.count || count.value() > part.count - offset.value()) {
    fail(ErrorCode::out_of_range, what, " on rank ", region.context().rank(), ": ", count,
         count.value() == 1 ? " element" : " elements", " at offset ", offset, " would lie outside the ", part.count,
         " in the part of rank ", part.rank);
  }
}

}  // namespace mullion::detail
