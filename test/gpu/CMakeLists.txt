# Without a GPU or the emulator, these tests say that they are skipped.
add_test_program(test_gpu
  buffers_test.cpp collectives_test.cpp combine_test.cpp devices_test.cpp failure_test.cpp graphs_test.cpp
  in_kernel_test.cpp messages_test.cpp regions_test.cpp single_pass_test.cpp support.cpp)
mullion_target_kernels(test_gpu kernels.hip)
target_link_libraries(test_gpu PRIVATE mullion_gpu_code mullion_code test_support)

add_test_program(test_gpu_pmpi c_api_test.cpp drop_in_test.cpp)
target_link_libraries(test_gpu_pmpi PRIVATE mullion_pmpi test_profiler mullion mullion_gpu_runtime test_support)
add_dependencies(test_gpu_pmpi mullion_gpu)

set(by_peers test_gpu --gtest_filter=-NoGpu.*:TwoSockets.*:SinglePasses*:Combine.*)
set(across_nodes test_gpu --gtest_filter=-NoGpu.*:TwoSockets.*:SinglePasses*:Combine.*:*EveryOperator*)
set(drop_in test_gpu_pmpi --gtest_filter=DropInOnDevice.*:OnDeviceInC.*)
if(NOT mullion_platform STREQUAL emulator)
  mullion_add_mpi_test(gpu.1 RANKS 1 COMMAND test_gpu --gtest_filter=-NoGpu.*:TwoSockets.*:SinglePasses*)
  foreach(ranks 2 3 4 5)
    mullion_add_mpi_test(gpu.${ranks} RANKS ${ranks} COMMAND ${by_peers})
  endforeach()
endif()
foreach(ranks 2 3 5)  # apart from the tests that connect the world's GPUs, after which ordinary calls make none
  mullion_add_mpi_test(gpu.single_pass.${ranks} RANKS ${ranks} ENVIRONMENT MULLION_GPU_SINGLE_PASS=on
    COMMAND test_gpu --gtest_filter=SinglePasses.*)
endforeach()
foreach(per_node 2 3)
  mullion_add_mpi_test(gpu.single_pass.nodes_of_${per_node}.5 RANKS 5
    ENVIRONMENT MULLION_GPU_SINGLE_PASS=on MULLION_RANKS_PER_NODE=${per_node}
    COMMAND test_gpu --gtest_filter=SinglePassesOnNodes.*)
endforeach()
mullion_add_mpi_test(gpu.drop_in.nodes_of_2.4 RANKS 4 ENVIRONMENT MULLION_GPU_SINGLE_PASS=on MULLION_RANKS_PER_NODE=2
  COMMAND test_gpu_pmpi --gtest_filter=DropInOnNodes.*)
mullion_add_mpi_test(gpu.nodes_of_2.3 RANKS 3 WINDOWS ENVIRONMENT MULLION_RANKS_PER_NODE=2 COMMAND ${across_nodes})
mullion_add_mpi_test(gpu.threads.2 RANKS 2 ENVIRONMENT MULLION_RANKS_PER_NODE=1 MULLION_PROGRESS_THREAD=1
  COMMAND test_gpu --threads --gtest_filter=*Block*:*Order*:*Ring*:*Abort*:DeviceRegions.*)
mullion_add_mpi_test(gpu.drop_in.3 RANKS 3 COMMAND ${drop_in})
mullion_add_mpi_test(gpu.drop_in.nodes_of_1.2 RANKS 2 ENVIRONMENT MULLION_RANKS_PER_NODE=1 COMMAND ${drop_in})
mullion_add_mpi_test(gpu.drop_in.choice.2 RANKS 2 COMMAND test_gpu_pmpi --gtest_filter=DropInBeforeTheRuntime.*)
mullion_add_mpi_test(gpu.none.2 RANKS 2 ENVIRONMENT MULLION_EMULATOR_DEVICES=0 COMMAND test_gpu --gtest_filter=NoGpu.*)
if(NOT mullion_platform STREQUAL emulator)
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 900)

  set(compiler ${mullion_kernel_command})
  list(FILTER compiler EXCLUDE REGEX "^(--offload-arch|-gencode)")
  foreach(architecture IN LISTS mullion_architectures)
    add_test(NAME gpu.code.${architecture} COMMAND_EXPAND_LISTS
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_code ${architecture} ${compiler}
              "-I$<JOIN:$<FILTER:$<TARGET_PROPERTY:mullion_kernels,INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>,;-I>"
              "-D$<JOIN:$<TARGET_PROPERTY:mullion_kernels,COMPILE_DEFINITIONS>,;-D>")
    set_tests_properties(gpu.code.${architecture} PROPERTIES TIMEOUT 300)
  endforeach()
  return()
endif()

add_library(test_probes OBJECT EXCLUDE_FROM_ALL)  # for the linter
mullion_configure_target(test_probes)
mullion_target_kernels(test_probes probes.hip)
target_link_libraries(test_probes PRIVATE mullion_gpu)

foreach(wave 32 64)
  set(chosen ENVIRONMENT MULLION_EMULATOR_WAVE=${wave} MULLION_EMULATOR_SEED=${wave})
  mullion_add_mpi_test(gpu.wave_${wave}.1 RANKS 1 ${chosen} COMMAND test_gpu --gtest_filter=-NoGpu.*:TwoSockets.*:SinglePasses*)
  foreach(ranks 2 3 4 5)
    mullion_add_mpi_test(gpu.wave_${wave}.${ranks} RANKS ${ranks} ${chosen} COMMAND ${by_peers})
  endforeach()
endforeach()

set(a_few test_gpu --gtest_filter=*ByDefault*:*ChooseTheProtocol*:*Ring*:*BadRank*:DeviceRegions.*)
mullion_add_mpi_test(gpu.torn_lines.2 RANKS 2 ENVIRONMENT MULLION_EMULATOR_LINK=words COMMAND ${a_few})
mullion_add_mpi_test(gpu.no_link.2 RANKS 2 ENVIRONMENT MULLION_EMULATOR_LINK=none COMMAND ${a_few})
mullion_add_mpi_test(gpu.three_devices.4 RANKS 4 ENVIRONMENT MULLION_EMULATOR_DEVICES=3
  COMMAND test_gpu --gtest_filter=SinglePasses.*-*EveryOperator*:*Stream*)
mullion_add_mpi_test(gpu.no_single_pass.2 RANKS 2 ENVIRONMENT MULLION_GPU_SINGLE_PASS=off
  COMMAND test_gpu --gtest_filter=DeviceBuffers.*:Graphs.*)
mullion_add_mpi_test(gpu.drop_in.aware.2 RANKS 2 ENVIRONMENT MULLION_GPU_AWARE_MPI=on
  COMMAND test_gpu_pmpi --gtest_filter=DropInOverAnAwareMpi.*)
mullion_add_mpi_test(gpu.hosts_2,1 HOSTS 2,1 COMMAND ${a_few})
mullion_add_mpi_test(gpu.nearest.5 RANKS 5
  ENVIRONMENT MULLION_EMULATOR_DEVICES=4 HWLOC_XMLFILE=${CMAKE_CURRENT_SOURCE_DIR}/two_sockets.xml
  COMMAND test_gpu --gtest_filter=TwoSockets.*)

set(alone ${CMAKE_CURRENT_BINARY_DIR}/without_gpu)
file(MAKE_DIRECTORY ${alone})
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/libmullion.so ${alone}/libmullion.so.${PROJECT_VERSION_MAJOR} SYMBOLIC)
mullion_add_mpi_test(gpu.drop_in.unsupported.2 RANKS 2 ENVIRONMENT LD_LIBRARY_PATH=${alone}:$ENV{LD_LIBRARY_PATH}
  COMMAND test_gpu_pmpi --gtest_filter=DropInWithoutGpuSupport.*)

if(NOT mullion_is_sanitized)
  add_library(test_aware_mpi SHARED aware_mpi.cpp)
  mullion_configure_target(test_aware_mpi)
  target_link_libraries(test_aware_mpi PRIVATE mullion_emulator MPI::MPI_CXX ${CMAKE_DL_LIBS})
  # Two more arguments may follow: a setting, and what MPI then says of the pointers.
  function(add_awareness_test name setting given filter)
    mullion_add_mpi_test(gpu.aware_mpi.${name} RANKS 2 EXPECT "MPI was given ${given} device pointers${ARGV5}"
      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:test_aware_mpi> MULLION_RANKS_PER_NODE=1 MULLION_TRANSPORT=message
                  MULLION_GPU_AWARE_MPI=${setting} ${ARGV4}
      COMMAND test_gpu --gtest_filter=${filter})
  endfunction()
  add_awareness_test(streams auto "[1-9][0-9]+" *ByDefault*)
  add_awareness_test(unordered_writes auto "[1-9][0-9]+" *ByDefault* MULLION_EMULATOR_LINK=words ", 0 of them to write")
  add_awareness_test(buffers auto "[1-9][0-9]+" *ServeEvery*)
  add_awareness_test(messages auto "[1-9][0-9]+" *ServeSend*)
  add_awareness_test(regions auto "[1-9][0-9]+" *TakePuts*)
  add_awareness_test(off off 0 *ByDefault*:*ServeEveryCollective*:*ServeSend*:*TakePuts*)
endif()
