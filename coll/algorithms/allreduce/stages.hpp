#pragma once

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::allreduce {

/// An algorithm that follows the nodes, cut into three, so that a node's GPUs can take over the first and the last.
/// Each leaves its results in the output. Together they give the whole algorithm's bits and send its messages between
/// nodes, so other nodes need not know. That holds if no node is larger than this one, and partial results are plain
/// elements.
struct Stages {
  Schedule::Recipe combine;  ///< on the node
  Schedule::Recipe cross;    ///< between the nodes, in place
  Schedule::Recipe share;    ///< on the node, in place
};

extern const Stages hierarchical_stages;
extern const Stages hierarchical_dbt_stages;
extern const Stages rails_stages;

/// Null if it has none.
inline const Stages* stages_of(const Algorithm& algorithm) {
  if (algorithm.recipe == hierarchical) return &hierarchical_stages;
  if (algorithm.recipe == hierarchical_dbt) return &hierarchical_dbt_stages;
  return algorithm.recipe == rails ? &rails_stages : nullptr;
}

/// The first and the last of those whose leaders speak for their nodes.
void combine_at_leader(Schedule& s);
void share_from_leader(Schedule& s);

}  // namespace mullion::detail::algorithms::allreduce
