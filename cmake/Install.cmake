include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/mullion)
install(TARGETS mullion mullion_pmpi EXPORT mullion-targets)
foreach(target mullion_gpu mullion_emulator)
  if(TARGET ${target})
    install(TARGETS ${target} EXPORT mullion-targets)
  endif()
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/mullion TYPE INCLUDE)
install(EXPORT mullion-targets NAMESPACE mullion:: DESTINATION ${package_directory})

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/mullion-config.cmake.in mullion-config.cmake
                              INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(mullion-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/mullion-config.cmake ${PROJECT_BINARY_DIR}/mullion-config-version.cmake
              ${CMAKE_CURRENT_LIST_DIR}/Kernels.cmake
        DESTINATION ${package_directory})

# The .pc file finds the prefix from its own place, so that the installed tree can be moved.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${CMAKE_CURRENT_LIST_DIR}/mullion.pc.in mullion.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mullion.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET mullion_gpu)
  get_target_property(gpu_library mullion_gpu OUTPUT_NAME)
  set(gpu_flags -I\${includedir}/mullion/platform/${mullion_platform})
  set(gpu_libraries ${mullion_runtime_libraries})
  if(mullion_platform STREQUAL hip)
    set(gpu_flags -D__HIP_PLATFORM_AMD__)
  elseif(mullion_platform STREQUAL emulator)
    set(gpu_libraries mullion_emulator)
  endif()
  if(mullion_runtime_include)
    list(APPEND gpu_flags -I${mullion_runtime_include})
  endif()
  list(TRANSFORM gpu_libraries REPLACE "^([^/].*)" "-l\\1")
  list(JOIN gpu_flags " " gpu_flags)
  list(JOIN gpu_libraries " " gpu_libraries)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/mullion-gpu.pc.in mullion-gpu.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/mullion-gpu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
