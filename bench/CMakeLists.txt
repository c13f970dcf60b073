find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  mullion_summarize("benchmarks: left out, since Google Benchmark was not found")
  return()
endif()
mullion_summarize("benchmarks: built")

mullion_add_program(bench_grid grid.cpp contest.cpp)
target_link_libraries(bench_grid PRIVATE mullion_pmpi mullion benchmark::benchmark)
