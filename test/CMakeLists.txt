add_library(test_ucx_workaround SHARED support/ucx_workaround.c)
mullion_configure_target(test_ucx_workaround)

find_package(GTest CONFIG QUIET)
find_package(rapidcheck QUIET)
if(NOT GTest_FOUND OR NOT TARGET GTest::gmock OR NOT rapidcheck_FOUND)
  mullion_summarize("tests: only the examples, since GoogleTest, GoogleMock or RapidCheck was not found")
  return()
endif()
mullion_summarize("tests: built")

function(add_test_program target)
  mullion_add_program(${target} ${ARGN})
  # Less optimisation builds in half the time, and sanitizers make the difference far larger.
  if(mullion_is_sanitized)
    target_compile_options(${target} PRIVATE -O0)
  else()
    target_compile_options(${target} PRIVATE -O1)
  endif()
  target_link_libraries(${target} PRIVATE GTest::gmock rapidcheck)
endfunction()

# The harness itself.
add_test(NAME expect.output COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expect right echo wrong)
add_test(NAME expect.status COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/expect right sh -c "echo right && false")
set_tests_properties(expect.output expect.status PROPERTIES WILL_FAIL ON TIMEOUT 10)

# What needs no launcher.
add_test_program(test_serial
  lib/exact_total_test.cpp lib/float16_test.cpp lib/free_list_test.cpp lib/kernels_test.cpp lib/section_test.cpp
  lib/settings_test.cpp lib/tuning_file_test.cpp lib/type_map_test.cpp
  coll/checker_test.cpp coll/direct_test.cpp coll/formulas_test.cpp coll/hierarchy_test.cpp coll/selection_test.cpp
  coll/transfers_test.cpp
  rma/survey_test.cpp rma/slot_pool_test.cpp)
target_compile_definitions(test_serial PRIVATE MULLION_DOCS="${PROJECT_SOURCE_DIR}/docs" MULLION_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_serial PRIVATE mullion_code GTest::gtest_main)
function(add_test_on_two_cores name filter)
  add_test(NAME ${name} COMMAND sh -c [[
    export GTEST_TOTAL_SHARDS=2 GTEST_FILTER="$1"
    GTEST_SHARD_INDEX=0 "$0" &
    GTEST_SHARD_INDEX=1 "$0" && wait $!]] $<TARGET_FILE:test_serial> ${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS 2)
endfunction()
# These build the schedules of many teams, or of large ones.
set(sweeps Model.EveryFormula*:Manual.GivesEach*:Selection.NoSmallCall*:*DataCrosses*epyc*:DirectCalls.*)
add_test_on_two_cores(serial -*Catalogue*:${sweeps})
add_test_on_two_cores(sweeps ${sweeps})
add_test_on_two_cores(checker *Catalogue*)

# For ci/fuzz.
mullion_add_program(fuzz_target EXCLUDE_FROM_ALL fuzz/target.cpp)
target_link_libraries(fuzz_target PRIVATE mullion_code -fsanitize=fuzzer)

add_library(test_support OBJECT support/main.cpp support/model.cpp)
mullion_configure_target(test_support)
target_link_libraries(test_support PUBLIC mullion_headers GTest::gmock)

# The C++ API.
add_test_program(test_api
  chaos/chaos_test.cpp
  rma/failure_test.cpp rma/limits_test.cpp rma/messages_test.cpp rma/stall_test.cpp rma/team_test.cpp
  rma/transport_test.cpp
  coll/algorithms_test.cpp coll/arguments_test.cpp coll/board_test.cpp coll/collectives_test.cpp coll/deferred_test.cpp
  coll/files_test.cpp coll/neighbors_test.cpp coll/numbers_test.cpp coll/one_sided_test.cpp coll/operators_test.cpp
  coll/uneven_test.cpp)
target_link_libraries(test_api PRIVATE mullion_code test_support)
if(NOT mullion_is_sanitized)
  add_test(NAME exports COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports $<TARGET_FILE:mullion> $<TARGET_OBJECTS:test_api>)
  set_tests_properties(exports PROPERTIES TIMEOUT 60)
endif()

set(collectives --gtest_filter=Collectives.*:Algorithms.*:Numbers.*)
set(the_rest --gtest_filter=-Collectives.*:Algorithms.*:Numbers.*:Huge.*:Board.*:Bound.*:Chaos.*:Deaths.*:*Limits.*:Stalls.*)
foreach(transport auto rma message)
  set(chosen ENVIRONMENT MULLION_TRANSPORT=${transport})
  set(counts 1 2 3 8)
  if(transport STREQUAL auto)
    list(APPEND counts 4 5 6 7 9)
  elseif(transport STREQUAL rma)
    list(PREPEND chosen WINDOWS)
  endif()
  foreach(ranks IN LISTS counts)
    mullion_add_mpi_test(collectives.${transport}.${ranks} RANKS ${ranks} ${chosen} COMMAND test_api ${collectives})
  endforeach()
  foreach(ranks 1 2)
    mullion_add_mpi_test(teams.${transport}.${ranks} RANKS ${ranks} ${chosen} COMMAND test_api ${the_rest})
  endforeach()
endforeach()
mullion_add_mpi_test(collectives.auto.hosts_3,1,2 HOSTS 3,1,2 COMMAND test_api ${collectives})
mullion_add_mpi_test(collectives.auto.hosts_2,2 HOSTS 2,2 WINDOWS COMMAND test_api ${collectives})
mullion_add_mpi_test(collectives.rma.hosts_2,1 HOSTS 2,1 WINDOWS ENVIRONMENT MULLION_TRANSPORT=rma COMMAND test_api ${collectives})
mullion_add_mpi_test(collectives.auto.15 RANKS 15 COMMAND test_api --gtest_filter=EveryRadix.*)
mullion_add_mpi_test(collectives.auto.16 RANKS 16 COMMAND test_api --gtest_filter=Algorithms.*Ordinary*)
foreach(ranks 2 16 17)
  mullion_add_mpi_test(board.${ranks} RANKS ${ranks} COMMAND test_api --gtest_filter=Board.*)
endforeach()
mullion_add_mpi_test(collectives.huge.2 RANKS 2 COMMAND test_api --gtest_filter=Huge.*)
mullion_add_mpi_test(teams.bound.5 RANKS 5 ENVIRONMENT "HWLOC_SYNTHETIC=pack:1 l3:2 pu:1" COMMAND test_api --gtest_filter=Bound.*)
# Ranks that outnumber the cores get other algorithms, unless they are told of a machine.
set(on_the_board COMMAND test_api --gtest_filter=Board.*-*FullCell*)
if(MULLION_HWLOC_INCLUDE AND MULLION_HWLOC_LIBRARY AND NOT CMAKE_DISABLE_FIND_PACKAGE_hwloc)
  mullion_add_mpi_test(board.two_sockets.5 RANKS 5 ENVIRONMENT "MULLION_TOPOLOGY=pack:2 pu:3" COMMAND test_api --gtest_filter=Board.*)
  mullion_add_mpi_test(board.two_sockets.19 RANKS 19 ENVIRONMENT "MULLION_TOPOLOGY=pack:2 l3:3 pu:4" ${on_the_board})
  mullion_add_mpi_test(board.two_sockets.nodes_of_3.10 RANKS 10 ENVIRONMENT "MULLION_TOPOLOGY=pack:2 pu:2" MULLION_RANKS_PER_NODE=3
    COMMAND test_api --gtest_filter=Board.*:Algorithms.*Ordinary*-*FullCell*)
endif()
mullion_add_mpi_test(board.nodes_of_2.9 RANKS 9 ENVIRONMENT MULLION_RANKS_PER_NODE=2 ${on_the_board})
mullion_add_mpi_test(board.hosts_3,1,2 HOSTS 3,1,2 ${on_the_board})
mullion_add_mpi_test(collectives.auto.18 RANKS 18 COMMAND test_api --gtest_filter=Collectives.*Defaults*)
mullion_add_mpi_test(collectives.nodes_of_3.7 RANKS 7 ENVIRONMENT MULLION_RANKS_PER_NODE=3 COMMAND test_api ${collectives})
mullion_add_mpi_test(teams.auto.3 RANKS 3 COMMAND test_api ${the_rest})
mullion_add_mpi_test(teams.nodes_of_2.4 RANKS 4 WINDOWS ENVIRONMENT MULLION_RANKS_PER_NODE=2 COMMAND test_api ${the_rest})
mullion_add_mpi_test(teams.auto.hosts_2,1 HOSTS 2,1 WINDOWS COMMAND test_api ${the_rest})
mullion_add_mpi_test(no_flag.hosts_1,1 HOSTS 1,1 COMMAND test_api --gtest_filter=*NamesTheFlag*)
mullion_add_mpi_test(threads.2 RANKS 2 COMMAND test_api --threads --gtest_filter=*Threads*)
mullion_add_mpi_test(threads.hosts_1,1 HOSTS 1,1 COMMAND test_api --threads --gtest_filter=*Threads*)
mullion_add_mpi_test(collectives.checked.3 RANKS 3 ENVIRONMENT MULLION_CHECK=1 COMMAND test_api --gtest_filter=Collectives.*:Failures.*)

# Stalls, deaths and scarcity.
set(stalls test_api --gtest_filter=Stalls.*)
mullion_add_mpi_test(stalls.auto.3 RANKS 3 COMMAND ${stalls})
mullion_add_mpi_test(stalls.hosts_3,1,2 HOSTS 3,1,2 WINDOWS COMMAND ${stalls})
mullion_add_mpi_test(stalls.hosts_2,1 HOSTS 2,1 COMMAND test_api --gtest_filter=Stalls.*Timeout*:Stalls.*Once*)
mullion_add_mpi_test(stalls.message.3 RANKS 3 ENVIRONMENT MULLION_TRANSPORT=message COMMAND test_api --gtest_filter=Stalls.*Timeout*)
foreach(subject noticed tidy)
  add_test(NAME deaths.${subject} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kill_test ${subject} ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:test_api>)
  set_tests_properties(deaths.${subject} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77 ENVIRONMENT "${mullion_launcher_environment}")
endforeach()
set_tests_properties(deaths.tidy PROPERTIES RUN_SERIAL ON)  # It looks at all of /dev/shm.
foreach(isolation processes memory both)
  add_test(NAME containers.${isolation} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/container_test ${isolation} ${MPIEXEC_EXECUTABLE}
                                                ${PROJECT_BINARY_DIR}/bin)
  set_tests_properties(containers.${isolation} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77
                                                          ENVIRONMENT "${mullion_launcher_environment}")
endforeach()
mullion_add_mpi_test(limits.auto RANKS 2 COMMAND test_api --gtest_filter=*Limits.*)
mullion_add_mpi_test(limits.hosts_2,2 HOSTS 2,2 COMMAND test_api --gtest_filter=LowLimits.*)
mullion_add_mpi_test(small_shm.hosts_4 HOSTS 4 COMMAND test_api --gtest_filter=*Scarce*)
set_property(TEST small_shm.hosts_4 APPEND PROPERTY ENVIRONMENT HOSTS_SHM=64m)

# ci/chaos runs this for longer.
set(chaos test_api --gtest_filter=Chaos.*)
mullion_add_mpi_test(chaos.auto.3 RANKS 3 COMMAND ${chaos})
mullion_add_mpi_test(chaos.rma.2 RANKS 2 WINDOWS ENVIRONMENT MULLION_TRANSPORT=rma CHAOS_SEED=2 COMMAND ${chaos})
mullion_add_mpi_test(chaos.threads.2 RANKS 2 ENVIRONMENT CHAOS_SEED=3 COMMAND ${chaos} --threads)
mullion_add_mpi_test(chaos.hosts_2,1 HOSTS 2,1 WINDOWS ENVIRONMENT CHAOS_SEED=4 COMMAND ${chaos})

# Regions and their operations.
add_test_program(test_regions
  rma/regions/atomics_test.cpp rma/regions/heap_test.cpp rma/regions/one_sided_test.cpp rma/regions/random_test.cpp
  rma/regions/shared_test.cpp rma/regions/signal_test.cpp rma/regions/threads_test.cpp rma/regions/transfer_test.cpp
  rma/regions/view_test.cpp ../lib/system/pages.cpp)
target_link_libraries(test_regions PRIVATE mullion test_support)

set(everyday test_regions --gtest_filter=-Huge*:Many*)
set(by_rma ENVIRONMENT MULLION_TRANSPORT=rma)
foreach(ranks 1 2 3 5)
  mullion_add_mpi_test(regions.auto.${ranks} RANKS ${ranks} COMMAND ${everyday})
endforeach()
mullion_add_mpi_test(regions.rma.1 RANKS 1 ${by_rma} COMMAND ${everyday})
mullion_add_mpi_test(regions.rma.2 RANKS 2 WINDOWS ${by_rma} COMMAND ${everyday})
mullion_add_mpi_test(regions.rma.no_flag.3 RANKS 3 ${by_rma} COMMAND ${everyday})
mullion_add_mpi_test(regions.message.2 RANKS 2 ENVIRONMENT MULLION_TRANSPORT=message COMMAND ${everyday})
mullion_add_mpi_test(regions.nodes_of_2.4 RANKS 4 WINDOWS ENVIRONMENT MULLION_RANKS_PER_NODE=2 COMMAND ${everyday})
foreach(layout 1,1 2,1)
  mullion_add_mpi_test(regions.hosts_${layout} HOSTS ${layout} WINDOWS COMMAND ${everyday})
endforeach()
mullion_add_mpi_test(regions.limits.auto RANKS 2 COMMAND test_regions --gtest_filter=Many*)
mullion_add_mpi_test(regions.limits.rma RANKS 2 ${by_rma} COMMAND test_regions --gtest_filter=Huge*:Many*)
mullion_add_mpi_test(regions.threads.auto.2 RANKS 2 COMMAND test_regions --threads --gtest_filter=*Thread*)
mullion_add_mpi_test(regions.threads.rma.2 RANKS 2 ${by_rma} COMMAND test_regions --threads --gtest_filter=*Thread*)

add_subdirectory(bindings)
add_subdirectory(differential)
add_subdirectory(docs)
add_subdirectory(faults)
add_subdirectory(released)
add_subdirectory(shmem)
add_subdirectory(threads)

if(TARGET mullion_gpu)
  add_subdirectory(gpu)
endif()
