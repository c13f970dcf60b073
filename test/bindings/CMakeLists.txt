# The drop-in, by link order, in front of a profiler that counts what is forwarded to it.
add_library(test_profiler SHARED profiler.cpp)
mullion_configure_target(test_profiler)
target_link_libraries(test_profiler PRIVATE MPI::MPI_CXX)
target_compile_features(test_profiler PRIVATE cxx_std_20)
add_test_program(test_pmpi communicators_test.cpp datatypes_test.cpp drop_in_test.cpp messages_test.cpp
  mistakes_test.cpp pairs_test.cpp progress_test.cpp requests_test.cpp type_constructors_test.cpp v_forms_test.cpp
  wildcards_test.cpp windows/access_test.cpp windows/alloc_mem_test.cpp windows/epochs_test.cpp
  windows/lifetime_test.cpp c/collectives_test.cpp c/regions_test.cpp)
target_link_libraries(test_pmpi PRIVATE mullion_pmpi test_profiler mullion test_support)

set(drop_in test_pmpi --gtest_filter=-*InC.*:Mistakes.*:Recovery.*:Huge*:Stalled*:Wildcards.*:Windows*)
foreach(ranks 1 2 3 5)
  mullion_add_mpi_test(drop_in.on.${ranks} RANKS ${ranks} COMMAND ${drop_in})
endforeach()
mullion_add_mpi_test(drop_in.always.4 RANKS 4 ENVIRONMENT MULLION_PMPI=always COMMAND ${drop_in})
mullion_add_mpi_test(drop_in.always.2 RANKS 2 ENVIRONMENT MULLION_PMPI=always COMMAND ${drop_in})
set(datatypes COMMAND test_pmpi --gtest_filter=Datatypes.*:Pairs.*:VForms.*)
mullion_add_mpi_test(drop_in.datatypes.rma.3 RANKS 3 WINDOWS ENVIRONMENT MULLION_PMPI=always MULLION_TRANSPORT=rma ${datatypes})
mullion_add_mpi_test(drop_in.datatypes.one_sided.2 RANKS 2 WINDOWS
  ENVIRONMENT "MULLION_TUNE=alltoall,alltoallv:@onesided" ${datatypes})
mullion_add_mpi_test(drop_in.datatypes.relayed.4 RANKS 4 ENVIRONMENT MULLION_RANKS_PER_NODE=1 MULLION_PMPI=always ${datatypes})
add_test_program(test_taken_call taken_call_test.cpp)
target_link_libraries(test_taken_call PRIVATE mullion_code test_support)
mullion_add_mpi_test(drop_in.taken_call.2 RANKS 2 COMMAND test_taken_call)
mullion_add_mpi_test(drop_in.mistakes.3 RANKS 3 COMMAND test_pmpi --gtest_filter=Mistakes.*)
mullion_add_mpi_test(drop_in.lone_rank.hosts_2,1 HOSTS 2,1 COMMAND test_pmpi --gtest_filter=DropIn.ALargeReduction*)
mullion_add_mpi_test(drop_in.mistakes.hosts_2,1 HOSTS 2,1 COMMAND test_pmpi --gtest_filter=Mistakes.*)
mullion_add_mpi_test(drop_in.mistakes.checked.3 RANKS 3 ENVIRONMENT MULLION_CHECK=1
  COMMAND test_pmpi --gtest_filter=Mistakes.*:VForms.*)
set(recovery COMMAND test_pmpi --gtest_filter=Recovery.*)
foreach(ranks 2 3)
  mullion_add_mpi_test(drop_in.recovery.${ranks} RANKS ${ranks} ${recovery})
endforeach()
mullion_add_mpi_test(drop_in.recovery.18 RANKS 18 COMMAND test_pmpi --gtest_filter=Recovery.OnANew*)
foreach(transport rma message)
  mullion_add_mpi_test(drop_in.recovery.${transport}.2 RANKS 2 WINDOWS
    ENVIRONMENT MULLION_PMPI=always MULLION_TRANSPORT=${transport} ${recovery})
endforeach()
mullion_add_mpi_test(drop_in.recovery.hosts_2,1 HOSTS 2,1 ENVIRONMENT MULLION_PMPI=always ${recovery})
mullion_add_mpi_test(drop_in.reproducible.2 RANKS 2 ENVIRONMENT MULLION_REPRODUCIBLE=1 MULLION_RANKS_PER_NODE=1
  COMMAND test_pmpi --gtest_filter=*Reproducible*)
foreach(mode on always)
  mullion_add_mpi_test(drop_in.threads.${mode}.2 RANKS 2 ENVIRONMENT MULLION_PMPI=${mode}
    COMMAND test_pmpi --threads --gtest_filter=*Threads*:*SameBits*:*TooLong*)
endforeach()
mullion_add_mpi_test(drop_in.stalled_messages.2 RANKS 2
  ENVIRONMENT MULLION_STALL_WARNING=100ms MULLION_TIMEOUT=1s COMMAND test_pmpi --gtest_filter=Stalled*)
set(windows test_pmpi --gtest_filter=Windows*)
foreach(ranks 1 2 3 5)
  mullion_add_mpi_test(drop_in.windows.${ranks} RANKS ${ranks} ENVIRONMENT MULLION_PMPI_ALLOC_MEM=1 COMMAND ${windows})
endforeach()
mullion_add_mpi_test(drop_in.windows.threads.2 RANKS 2 COMMAND test_pmpi --threads --gtest_filter=Windows*-*Thousands*)
set(on_mpis_windows ${windows})
# MPICH 4.0 misplaces a part unless those before it are multiples of 16 bytes, and Open MPI 5.0 hangs in some of the tests.
if(NOT mullion_window_environment)
  set(on_mpis_windows test_pmpi --gtest_filter=Windows.CountDisplacements*:Windows.PutAndGet*)
endif()
mullion_add_mpi_test(drop_in.windows.skipped.2 RANKS 2 ENVIRONMENT MULLION_PMPI_SKIP=Windows MULLION_REPORT=1
  EXPECT "MPI_Put handled 0 forwarded [1-9]" COMMAND ${on_mpis_windows})
mullion_add_mpi_test(drop_in.windows.hosts_1,1 HOSTS 1,1 WINDOWS ENVIRONMENT MULLION_PMPI_ALLOC_MEM=1 COMMAND ${windows})
mullion_add_mpi_test(drop_in.windows.hosts_2,1 HOSTS 2,1 WINDOWS COMMAND test_pmpi --gtest_filter=*WithoutALock*)
set(wildcards --gtest_filter=Wildcards.*)
mullion_add_mpi_test(drop_in.wildcards.3 RANKS 3 COMMAND test_pmpi ${wildcards})
mullion_add_mpi_test(drop_in.wildcards.nodes_of_2.3 RANKS 3 ENVIRONMENT MULLION_RANKS_PER_NODE=2 MULLION_REPORT=1
  EXPECT "forwarded: since their receiver once had a receive from any source" COMMAND test_pmpi ${wildcards})
mullion_add_mpi_test(drop_in.wildcards.threads.3 RANKS 3 ENVIRONMENT MULLION_RANKS_PER_NODE=2
  COMMAND test_pmpi --threads ${wildcards})
mullion_add_mpi_test(drop_in.wildcards.hosts_2,1 HOSTS 2,1 WINDOWS COMMAND test_pmpi ${wildcards})
mullion_add_program(test_early_finalize early_finalize.c)
target_link_libraries(test_early_finalize PRIVATE mullion_pmpi MPI::MPI_CXX)
mullion_add_mpi_test(drop_in.wildcards.finalize.3 RANKS 3 ENVIRONMENT MULLION_RANKS_PER_NODE=2 COMMAND test_early_finalize)
foreach(layout 2,2 3,1,2)
  mullion_add_mpi_test(drop_in.always.hosts_${layout} HOSTS ${layout} ENVIRONMENT MULLION_PMPI=always COMMAND ${drop_in})
endforeach()
foreach(mode on always)
  mullion_add_mpi_test(drop_in.tuned.${mode}.2 RANKS 2
    ENVIRONMENT MULLION_PMPI=${mode} MULLION_TUNE_FILE=${PROJECT_SOURCE_DIR}/test/lib/version_1.tuning
    COMMAND test_pmpi --gtest_filter=*TuningFile*:*SameBits*)
endforeach()

function(add_report_test name case expected)
  mullion_add_mpi_test(drop_in.report.${name} RANKS 2 ENVIRONMENT MULLION_REPORT=1 ${ARGN} EXPECT "${expected}"
    COMMAND test_pmpi --gtest_filter=${case})
endfunction()
set(sums DropIn.SumsRightWhoeverTakesTheCall)
set(took " in [0-9]+ us, ")
add_report_test(on ${sums} "mullion: MPI_Allreduce handled 3 forwarded 1
mullion:   3 calls of 60 bytes${took}handled
mullion:   1 call${took}forwarded: for their operator or type\n")
add_report_test(off ${sums} "MPI_Allreduce handled 0 forwarded 4\nmullion:   4 calls${took}forwarded: since MULLION_PMPI is off\n"
  MULLION_PMPI=OFF)
add_report_test(skip ${sums} "handled 0 forwarded 4\nmullion:   4 calls${took}forwarded: since MULLION_PMPI_SKIP names the function\n"
  MULLION_PMPI_SKIP=bcast,MPI_Allreduce)
add_report_test(one_rank *OfASingleRank* "1 call${took}forwarded: on a communicator of one rank\n")
add_report_test(unseen *WasMadeByItsProfilingName* "2 calls${took}forwarded: on a communicator that the drop-in did not see being made\n")
add_report_test(intercommunicator *AnIntercommunicator* "1 call${took}forwarded: on an intercommunicator\n")
add_report_test(tuned *TuningFile* "1 call${took}forwarded: since the tuning file leaves them to MPI\n"
  MULLION_TUNE_FILE=${PROJECT_SOURCE_DIR}/test/lib/version_1.tuning)
add_report_test(across_nodes *ServedAtOnce* "1 call${took}forwarded: since MPI is as fast for large blocks across nodes\n"
  MULLION_RANKS_PER_NODE=1)
add_report_test(windows Windows.CountDisplacements* "MPI_Win_fence handled 2 forwarded 0.*MPI_Put handled 1 forwarded 0
mullion:   1 call of 1 bytes")
add_report_test(dynamic_window Windows.ThatAreDynamic* "MPI_Put handled 0 forwarded 1\n[^\n]*since the window is dynamic")
add_report_test(bad_value ${sums} "leaving all calls to MPI: MULLION_PMPI is .maybe.. use on, always or off" MULLION_PMPI=maybe)
add_report_test(near_miss ${sums} ".MULLION_TIMOUT. is not a setting. did you mean MULLION_TIMEOUT" MULLION_TIMOUT=1s)

# The C API.
foreach(ranks 1 2 3)
  mullion_add_mpi_test(c.${ranks} RANKS ${ranks} COMMAND test_pmpi --gtest_filter=*InC.*)
endforeach()
mullion_add_mpi_test(c.hosts_2,1 HOSTS 2,1 WINDOWS COMMAND test_pmpi --gtest_filter=*InC.*)

if(mullion_is_sanitized)
  set(preloading "")
else()
  set(preloading run report lateness compare)

  # plain_mpi makes 21 allreduces, and a barrier, a broadcast and a scatter.
  function(add_profiler_test place first second seen)
    mullion_add_mpi_test(drop_in.preloaded.profiler_${place} RANKS 2
      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:${first}>:$<TARGET_FILE:${second}> MULLION_REPORT=1 MULLION_PMPI_SKIP=bcast
                  PROFILER_SPEAKS=1
      EXPECT "Bcast handled 0 forwarded 1\n.*Allreduce handled 21 forwarded 0.*the profiler saw ${seen} calls"
      COMMAND plain_mpi 1)
  endfunction()
  add_profiler_test(first test_profiler mullion_pmpi 24)
  add_profiler_test(last mullion_pmpi test_profiler 1)
endif()

foreach(binding 1977 1990 2008)
  mullion_add_fortran_program(test_fortran_${binding} fortran/drop_in_test.F90 OPTIONS -DBINDING=${binding})
  if(TARGET test_fortran_${binding})
    mullion_add_mpi_test(drop_in.fortran_${binding}.3 RANKS 3
      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:mullion_pmpi>:$<TARGET_FILE:test_profiler> MULLION_REPORT=1 MULLION_PMPI_SKIP=scan
      EXPECT "Barrier handled 1 forwarded 0.*Allreduce handled 1 forwarded 0.*Scan handled 0 forwarded 1\n.*Allgatherv handled 1 forwarded 0.*Alltoallw handled 1 .*Neighbor_alltoall handled 1 .*Ibarrier handled 1 .*Iallreduce handled 1 .*Ialltoallw handled 1 "
      COMMAND test_fortran_${binding})
    mullion_add_mpi_test(drop_in.fortran_${binding}.always.2 RANKS 2
      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:mullion_pmpi> MULLION_REPORT=1 MULLION_PMPI=always
      EXPECT "Isend handled 2 forwarded 0.*Mprobe handled 1 forwarded 0.*Mrecv handled 1 forwarded 0.*MPI_Put handled 1 forwarded 0"
      COMMAND test_fortran_${binding})
  endif()
endforeach()

mullion_add_fortran_program(test_fortran_module fortran/module_test.f90 USES_MODULE OPTIONS -Wno-compare-reals)
if(TARGET test_fortran_module)
  foreach(ranks 1 3)
    mullion_add_mpi_test(fortran.${ranks} RANKS ${ranks} COMMAND test_fortran_module)
  endforeach()
endif()

if(TARGET mullion_command)
  target_sources(test_taken_call PRIVATE report_test.cpp)
  mullion_add_program(test_reported reported_program.c)
  target_link_libraries(test_reported PRIVATE MPI::MPI_CXX Threads::Threads)
  foreach(subject usage explain info bench tune noise quiet ${preloading})
    add_test(NAME command.${subject} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_test ${subject} ${MPIEXEC_EXECUTABLE}
                                             ${PROJECT_BINARY_DIR}/bin)
    set_tests_properties(command.${subject} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77
                                                       ENVIRONMENT "${mullion_launcher_environment}")
  endforeach()
  set_tests_properties(command.noise PROPERTIES RUN_SERIAL ON)  # It loads the machine.
  mullion_add_mpi_test(command.info.hosts_2,1 HOSTS 2,1 WINDOWS COMMAND mullion_command info
    EXPECT "3 ranks on 2 nodes.*rank 1 +shared memory\nrank 2 +MPI's.*yes  atomics.*yes  the program's own memory")
  mullion_add_mpi_test(command.tune.hosts_2,1 HOSTS 2,1 COMMAND mullion_command tune - --allow-noise --collectives bcast --max-bytes 8
    EXPECT "version = 1\n\n.2 ranks on 1 node.*3 ranks on 2 nodes.*channel = (rma|message)\n.*(take|leave) = broadcast:0-")
  if(mullion_window_environment)
    mullion_add_mpi_test(command.info.no_flag.hosts_1,1 HOSTS 1,1 COMMAND mullion_command info
      EXPECT "yes  collectives.*(no   windows[^\n]*\n[^\n]*--mca osc sm,pt2pt|yes  windows)")
  endif()
endif()
