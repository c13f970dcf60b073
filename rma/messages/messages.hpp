#pragma once

#include <mullion/detail/region.hpp>
#include <mullion/messages.hpp>

#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// An Error if the arguments do not fit each other or the team.
Errand errand_for(const Roster& roster, const Halves& halves);

class PreparedErrand final : public Prepared {
 public:
  PreparedErrand(const Team& team, const Errand& errand);

  [[nodiscard]] std::unique_ptr<Pending> start(const std::shared_ptr<const Prepared>& self) const override;

  [[nodiscard]] TeamState& team() const { return *team_; }

  /// An Error if a buffer's region is closed.
  [[nodiscard]] const Errand& errand() const;

 private:
  std::shared_ptr<TeamState> team_;
  std::array<std::shared_ptr<RegionBase>, 2> regions_;
  Errand errand_;
};

}  // namespace mullion::detail
