file(GLOB_RECURSE algorithms CONFIGURE_DEPENDS algorithms/*.cpp)

target_sources(mullion PRIVATE
  ${algorithms}
  check/checker.cpp check/simulation.cpp
  execute/executor.cpp execute/executor_data.cpp execute/plan_cache.cpp
  schedule/graph.cpp schedule/schedule.cpp schedule/tree.cpp
  call.cpp engine.cpp selection.cpp)
