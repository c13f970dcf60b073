#include <mullion/selection.hpp>

#include "coll/select/selector.hpp"
#include "lib/limits.hpp"
#include "rma/team/team_state.hpp"

namespace mullion {

std::string_view selected_algorithm(const Team& team, Collective collective, Count count, DType type, Op op) {
  using namespace detail;
  const TeamContext& context = TeamAccess::state_of(team).context;
  if (index_of(collective) >= collective_traits.size() || size_of(type) == 0) {
    fail(ErrorCode::invalid_argument, "selected_algorithm: there is no such collective or type");
  }
  if (count.value() > largest_size / at(context.size())) {
    fail(ErrorCode::out_of_range, "selected_algorithm: the count is ", count);
  }
  const std::size_t bytes = only_signals(collective) ? 0 : count.value() * size_of(type);
  return Selector{context.shape, context.settings, MemoryKind::host, context.tuned}
      .select(collective, bytes, traits_of(collective).reduces ? order_for(op.kind()) : Order::any)
      .algorithm->name;
}

}  // namespace mullion
