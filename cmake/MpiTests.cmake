# Running tests under either MPI's launcher, on this machine or on several hosts made on it.

execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher_version ERROR_QUIET)
set(mullion_launcher_environment "")
set(mullion_window_environment "")
if(launcher_version MATCHES "Open ?(MPI|RTE)")
  # Open MPI has to be told that root, and more ranks than cores, are meant. Another test may be running too.
  set(mullion_launcher_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none)
  if(launcher_version MATCHES "\\) [34]\\.")
    set(mullion_window_environment OMPI_MCA_osc=sm,pt2pt)
  endif()
endif()

# mullion_add_mpi_test(<name> RANKS <count> | HOSTS <layout>  [WINDOWS] [ENVIRONMENT <name=value>...]
#                      [EXPECT <regex>] COMMAND <target> <argument>...)
# WINDOWS gives the MPI whatever flag it needs to make windows across hosts. With EXPECT, the test must
# print a match as well as succeed. A test that exits with 77 is skipped.
function(mullion_add_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "WINDOWS" "RANKS;HOSTS;EXPECT" "ENVIRONMENT;COMMAND")
  list(POP_FRONT test_COMMAND target)
  if(test_WINDOWS)
    list(APPEND test_ENVIRONMENT ${mullion_window_environment})
  endif()
  set(file $<TARGET_FILE:${target}>)
  if(TARGET ${target})
    get_target_property(type ${target} TYPE)
  endif()
  if(type STREQUAL UTILITY)  # a Fortran program
    set(file ${PROJECT_BINARY_DIR}/bin/${target})
  endif()
  # The launcher does not get the settings or the preloaded libraries: only the ranks do.
  set(program env ${test_ENVIRONMENT} ${file} ${test_COMMAND})
  if(test_HOSTS)
    list(INSERT program 1 LD_PRELOAD=$<TARGET_FILE:test_ucx_workaround>)
    set(launcher ${PROJECT_SOURCE_DIR}/ci/hosts ${test_HOSTS} ${MPIEXEC_EXECUTABLE})
  else()
    set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${test_RANKS} ${MPIEXEC_PREFLAGS})
  endif()
  if(test_EXPECT)
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/test/expect "${test_EXPECT}" ${launcher} ${program})
  else()
    add_test(NAME ${name} COMMAND ${launcher} ${program})
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77 ENVIRONMENT "${mullion_launcher_environment}")
  if(test_HOSTS)
    set_tests_properties(${name} PROPERTIES LABELS hosts)
  endif()
endfunction()
