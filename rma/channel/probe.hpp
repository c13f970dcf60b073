#pragma once

#include <chrono>

#include "rma/channel/channel.hpp"
#include "rma/channel/slot_pool.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Collective. How long the slowest node's leader typically takes to pass a small message to the next leader.
/// All ranks get the same answer.
std::chrono::nanoseconds time_channel(TeamContext& context, Channel& channel, SlotPool& pool);

}  // namespace mullion::detail
