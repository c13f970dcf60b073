#pragma once

#include <mullion/detail/region.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "rma/memory/location.hpp"
#include "rma/team/guard.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

/// What the handles to a region share, whatever its kind. A derived destructor calls settle() first.
class RegionState : public RegionBase {
 public:
  RegionState(const RegionState&) = delete;
  RegionState& operator=(const RegionState&) = delete;

  /// An Error that names `what` if the handle is empty or the region closed.
  static RegionState& of(RegionBase* region, std::string_view what) {
    if (region == nullptr) fail(ErrorCode::invalid_argument, what, ": the handle is empty");
    if (!region->open) fail(ErrorCode::invalid_argument, what, ": the region is closed, by close() or MPI_Finalize");
    return static_cast<RegionState&>(*region);
  }

  [[nodiscard]] const TeamContext& context() const { return team->context; }
  [[nodiscard]] RegionKind kind() const { return kind_; }
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::size_t largest_part() const { return largest_part_; }

  [[nodiscard]] const WholePart& whole_part(int rank) const {
    static constexpr WholePart empty;
    const std::size_t index = at(rank - first_rank_);
    return index < parts_.size() ? parts_[index] : empty;
  }

  /// Returns once no operation of this process uses the region.
  void settle() const noexcept {  // NOLINT(bugprone-exception-escape): wait_out() heeds no team's failure
    if (borrowers.load() == 0 || team->is_forked()) return;
    if (departure_now() == Departure::by_exception) team->abandon_detached_calls();
    wait_out([&] {
      PendingWork::advance_all();
      return borrowers.load() == 0;
    });
  }

 protected:
  RegionState(const Team& owner, RegionKind kind) : handle_(TeamAccess::handle_of(owner)), kind_(kind) {
    team = &TeamAccess::state_of(owner);
  }
  ~RegionState() = default;

  /// `number` is unique in the team, and `parts` are those of consecutive ranks.
  void place(std::uint64_t number, int first_rank, std::vector<WholePart> parts) {
    id_ = context().id() + number;  // a team's id is random
    first_rank_ = first_rank;
    parts_ = std::move(parts);
    largest_part_ = std::ranges::max(parts_, {}, &WholePart::bytes).bytes;
  }

 private:
  std::shared_ptr<TeamState> handle_;
  RegionKind kind_;
  int first_rank_ = 0;
  std::vector<WholePart> parts_;
  std::size_t largest_part_ = 0;
  std::uint64_t id_ = 0;
};

/// For an operation called `what`.
template <class Action>
decltype(auto) guarded(const Part& part, std::string_view what, Action action) {
  return guarded(*RegionState::of(part.region.get(), what).team, action);
}

/// "float64", or "elements of 24 bytes"
std::string describe_elements(DType type, std::size_t element_size);

/// An Error that names `what` unless the part of `rank` is a whole number of such elements, and aligned for them.
void check_layout(std::string_view what, const RegionView& view, ElementLayout element, int rank);

/// Where an element of a part lies.
inline Location locate(const Part& part, std::size_t offset) {
  return static_cast<const RegionState&>(*part.region).whole_part(part.rank).start +
         (part.begin + offset * part.element_size);
}

}  // namespace mullion::detail
