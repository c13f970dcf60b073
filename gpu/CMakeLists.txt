# Its tests and benchmark link the code as it is, beside mullion_code.
add_library(mullion_gpu_code OBJECT
  api/combine.cpp api/devices.cpp api/registration.cpp api/streams.cpp
  execute/launches.cpp execute/program.cpp execute/timeline.cpp
  memory/device_heap.cpp memory/device_region.cpp memory/device_proxy.cpp
  runtime/handles.cpp runtime/peer_buffers.cpp runtime/runtime.cpp runtime/vendor.cpp runtime/waiting_kernels.cpp
  team/connections.cpp team/device_team.cpp team/relay.cpp team/watch.cpp)
add_library(mullion_kernels STATIC)
add_library(mullion_gpu_runtime INTERFACE)
mullion_configure_library(mullion_gpu_code)
mullion_configure_library(mullion_kernels)
set_target_properties(mullion_kernels PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(mullion_gpu_runtime PROPERTIES EXPORT_NAME gpu_runtime)
target_link_libraries(mullion_gpu_runtime INTERFACE mullion_headers ${mullion_runtime_libraries})
target_include_directories(mullion_gpu_runtime SYSTEM INTERFACE ${mullion_runtime_include})
target_link_libraries(mullion_kernels PUBLIC mullion_gpu_runtime)
target_link_libraries(mullion_gpu_code PUBLIC mullion_kernels)

# The name says which runtime it needs, so that libmullion loads it only into a program that has that one.
add_library(mullion_gpu SHARED)
add_library(mullion::gpu ALIAS mullion_gpu)
mullion_configure_library(mullion_gpu)
set_target_properties(mullion_gpu PROPERTIES OUTPUT_NAME mullion_gpu_${mullion_platform}${mullion_runtime_version}
  EXPORT_NAME gpu EXPORT_PROPERTIES MULLION_KERNEL_COMMAND MULLION_KERNEL_COMMAND "${mullion_kernel_command}")
target_link_libraries(mullion_gpu PUBLIC mullion mullion_gpu_runtime PRIVATE mullion_gpu_code)
mullion_limit_exports(mullion_gpu exports_of_gpu.map)

# Where <hip/hip_runtime.h> is ours.
function(use_platform_header target scope)
  set(directory mullion/platform/${mullion_platform})
  target_include_directories(${target} SYSTEM ${scope} $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/${directory}>
                                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${directory}>)
endfunction()

if(mullion_platform STREQUAL hip)
  target_compile_definitions(mullion_gpu_runtime INTERFACE __HIP_PLATFORM_AMD__)
elseif(mullion_platform STREQUAL cuda)
  use_platform_header(mullion_gpu_runtime INTERFACE)
else()
  add_library(mullion_emulator SHARED
    emulator/devices.cpp emulator/graphs.cpp emulator/kernels.cpp emulator/memory.cpp emulator/streams.cpp)
  mullion_configure_library(mullion_emulator)
  set_target_properties(mullion_emulator PROPERTIES EXPORT_NAME emulator)
  use_platform_header(mullion_emulator PUBLIC)
  target_compile_features(mullion_emulator PUBLIC cxx_std_20)
  target_compile_options(mullion_emulator INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
  target_link_libraries(mullion_emulator PRIVATE Boost::context Threads::Threads)
  target_link_libraries(mullion_gpu_runtime INTERFACE mullion_emulator)
endif()

mullion_target_kernels(mullion_kernels kernels/kernels.hip)
