# Every function of MPI's that the library's source names is wrapped.
file(GLOB_RECURSE sources ${PROJECT_SOURCE_DIR}/rma/*pp ${PROJECT_SOURCE_DIR}/bindings/pmpi/*pp)
set(functions "")
foreach(source IN LISTS sources)
  file(READ ${source} code)
  string(REGEX MATCHALL "PMPI_[A-Z][a-z][a-z_]*" found "${code}")
  list(APPEND functions ${found})
endforeach()
list(REMOVE_DUPLICATES functions)
list(TRANSFORM functions REPLACE "PMPI_(.*)" "MULLION_WRAP(\\1)\n" OUTPUT_VARIABLE lines)
list(JOIN lines "" lines)
file(CONFIGURE OUTPUT mpi_functions.inc CONTENT "${lines}")

# And so are those of the emulator that the library calls and that can fail, by the names that the linker knows.
set(symbols "")
if(mullion_platform STREQUAL emulator)
  set(symbols _Z12hipGetDevicePi _Z12hipSetDevicei _Z17hipGetDeviceCountPi _Z20hipDeviceGetPCIBusIdPcii
    _Z21hipDeviceGetAttributePi20hipDeviceAttribute_ti _Z20hipDeviceSynchronizev
    _Z9hipMallocPPvm _Z13hipHostMallocPPvmj _Z7hipFreePv _Z14hipMemcpyAsyncPvPKvm13hipMemcpyKindP12ihipStream_t
    _Z14hipMemsetAsyncPvimP12ihipStream_t _Z18hipIpcGetMemHandleP17hipIpcMemHandle_tPv
    _Z19hipIpcOpenMemHandlePPv17hipIpcMemHandle_tj _Z20hipIpcCloseMemHandlePv
    _Z24hipStreamCreateWithFlagsPP12ihipStream_tj _Z14hipStreamQueryP12ihipStream_t
    _Z20hipStreamSynchronizeP12ihipStream_t
    _Z20hipStreamIsCapturingP12ihipStream_tP22hipStreamCaptureStatus _Z23hipEventCreateWithFlagsPP11ihipEvent_tj
    _Z14hipEventRecordP11ihipEvent_tP12ihipStream_t _Z15hipEventDestroyP11ihipEvent_t)
endif()
set(lines "")
foreach(symbol IN LISTS symbols)
  string(REGEX MATCH "^_Z([0-9]+)(.*)" parts ${symbol})
  string(SUBSTRING ${CMAKE_MATCH_2} 0 ${CMAKE_MATCH_1} name)
  string(APPEND lines "MULLION_WRAP_GPU(${symbol}, ${name})\n")
endforeach()
file(CONFIGURE OUTPUT gpu_functions.inc CONTENT "${lines}")

add_test_program(test_faults c_api_test.cpp drop_in_test.cpp faults_test.cpp interposer.cpp mpi_rules_test.cpp scene.cpp)
list(APPEND functions ${symbols} mmap munmap memfd_create)
list(TRANSFORM functions PREPEND LINKER:--wrap=)
target_include_directories(test_faults PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(test_faults PRIVATE ${functions})
target_link_libraries(test_faults PRIVATE mullion_code test_support)

# ci/long runs every scene on each transport, and across hosts.
mullion_add_mpi_test(faults.auto.2 RANKS 2 WINDOWS ENVIRONMENT MULLION_PMPI=always
  COMMAND test_faults --gtest_filter=Faults.*-*Subteams*:*SharedFiles:*Stray*:*Gpu*)
mullion_add_mpi_test(faults.rma.2 RANKS 2 WINDOWS ENVIRONMENT MULLION_TRANSPORT=rma
  COMMAND test_faults --gtest_filter=*Operations:*DropIn)
mullion_add_mpi_test(mpi_rules.2 RANKS 2 WINDOWS COMMAND test_faults --gtest_filter=MpiRules.*-*Threads*)
mullion_add_mpi_test(mpi_rules.threads.3 RANKS 3 COMMAND test_faults --threads --gtest_filter=MpiRules.Threads*)
if(mullion_platform STREQUAL emulator)
  target_sources(test_faults PRIVATE gpu_test.cpp)
  target_link_libraries(test_faults PRIVATE mullion_gpu_code)
  mullion_add_mpi_test(faults.gpu.2 RANKS 2 COMMAND test_faults --gtest_filter=*Gpu*)
endif()
