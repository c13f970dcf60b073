# The name says which runtime it needs, so that libmullion loads it only into a program that has that one.
add_library(mullion_gpu SHARED
  api/combine.cpp api/devices.cpp api/streams.cpp
  execute/launches.cpp execute/program.cpp execute/timeline.cpp
  memory/device_heap.cpp memory/device_region.cpp memory/porter.cpp
  runtime/handles.cpp runtime/runtime.cpp runtime/vendor.cpp
  team/connections.cpp team/device_team.cpp team/relay.cpp team/watch.cpp)
add_library(mullion::gpu ALIAS mullion_gpu)
mullion_configure_library(mullion_gpu)
set_target_properties(mullion_gpu PROPERTIES OUTPUT_NAME mullion_gpu_${mullion_platform}${mullion_runtime_version}
  EXPORT_NAME gpu EXPORT_PROPERTIES MULLION_KERNEL_COMMAND MULLION_KERNEL_COMMAND "${mullion_kernel_command}")
target_link_libraries(mullion_gpu PUBLIC mullion ${mullion_runtime_libraries})
target_link_options(mullion_gpu PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(mullion_gpu SYSTEM PUBLIC ${mullion_runtime_include})

# Where <hip/hip_runtime.h> is ours.
function(use_platform_header target)
  set(directory mullion/platform/${mullion_platform})
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/${directory}>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${directory}>)
endfunction()

if(mullion_platform STREQUAL hip)
  target_compile_definitions(mullion_gpu PUBLIC __HIP_PLATFORM_AMD__)
elseif(mullion_platform STREQUAL cuda)
  use_platform_header(mullion_gpu)
else()
  add_library(mullion_emulator SHARED emulator/devices.cpp emulator/kernels.cpp emulator/memory.cpp emulator/streams.cpp)
  mullion_configure_library(mullion_emulator)
  set_target_properties(mullion_emulator PROPERTIES EXPORT_NAME emulator)
  use_platform_header(mullion_emulator)
  target_compile_features(mullion_emulator PUBLIC cxx_std_20)
  target_compile_options(mullion_emulator INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
  target_link_libraries(mullion_emulator PRIVATE Boost::context Threads::Threads)
  target_link_libraries(mullion_gpu PUBLIC mullion_emulator)
endif()

mullion_target_kernels(mullion_gpu kernels/kernels.hip)
