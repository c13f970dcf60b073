#pragma once

#include <optional>

#include "test/support/model.hpp"
#include "test/support/support.hpp"

namespace mullion::test {

/// Makes the model's call through the public API.
inline void call_api(const Team& team, const Case& call, const Model& model) {
  const auto invoke = [&](const auto&... buffers) {
    switch (call.collective) {
      case Collective::barrier: return barrier(team);
      case Collective::broadcast:
        return call.in_place ? broadcast(team, model.output(), call.root)
                             : broadcast(team, model.input(), model.output(), call.root);
      case Collective::reduce: return reduce(team, buffers..., Op::sum, call.root);
      case Collective::allreduce: return allreduce(team, buffers..., Op::sum);
      case Collective::reduce_scatter: return reduce_scatter(team, buffers..., Op::sum);
      case Collective::allgather: return allgather(team, buffers...);
      case Collective::alltoall: return alltoall(team, buffers...);
      case Collective::gather: return gather(team, buffers..., call.root);
      case Collective::scatter: return scatter(team, buffers..., call.root);
    }
  };
  call.in_place ? invoke(inplace(model.output())) : invoke(model.input(), model.output());
}

inline testing::AssertionResult gives_right_result(const Team& team, const Case& call, std::span<Word> memory = {}) {
  const Model model{call, team.rank(), team.size(), memory};
  call_api(team, call, model);
  return model.is_right();
}

/// A region that holds a model of up to `count` words a block. Empty where the MPI needs a flag that it was not given.
inline std::optional<SharedRegion<Word>> region_for_models(const Team& team, std::size_t count) {
  try {
    return SharedRegion<Word>{team, Model::words_needed(count, team.size())};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return std::nullopt;
  }
}

inline constexpr const char* needs_windows = "this MPI needs a flag to make windows across hosts";

}  // namespace mullion::test
