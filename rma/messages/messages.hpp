#pragma once

#include <mullion/detail/region.hpp>
#include <mullion/messages.hpp>

#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// An Error if the arguments do not fit each other or the team.
Exchange exchange_for(const TeamContext& context, const Halves& halves);

class PreparedExchange final : public Prepared {
 public:
  PreparedExchange(const Team& team, const Exchange& exchange);

  [[nodiscard]] std::unique_ptr<Pending> start(const std::shared_ptr<const Prepared>& self) const override;

  [[nodiscard]] TeamState& team() const { return *team_; }

  /// An Error if a buffer's region is closed.
  [[nodiscard]] const Exchange& exchange() const;

 private:
  std::shared_ptr<TeamState> team_;
  std::array<std::shared_ptr<RegionBase>, 2> regions_;
  Exchange exchange_;
};

}  // namespace mullion::detail
