file(GLOB_RECURSE algorithms CONFIGURE_DEPENDS algorithms/*.cpp)

target_sources(mullion_code PRIVATE
  ${algorithms}
  api/deferred.cpp api/exact_sum.cpp api/gpu_calls.cpp api/joined_blocks.cpp api/neighborhood.cpp
  api/selection.cpp api/unknown_counts.cpp
  check/checker.cpp check/simulation.cpp check/single_pass.cpp
  execute/audit.cpp execute/board_executor.cpp execute/executor.cpp execute/executor_data.cpp
  execute/fifo_rounds.cpp execute/mapped_call.cpp execute/mapped_plan.cpp execute/plan_cache.cpp execute/recorder.cpp
  model/estimate.cpp
  schedule/board_plan.cpp schedule/graph.cpp schedule/knomial_pattern.cpp schedule/levels.cpp schedule/neighbors.cpp schedule/problem.cpp
  schedule/schedule.cpp schedule/tree.cpp
  select/defaults.cpp select/selector.cpp select/tuning.cpp
  call.cpp engine.cpp)
