include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/mullion)
foreach(target "" _headers _static _pmpi _pmpi_static _shmem _fortran _gpu _gpu_runtime _emulator)
  if(TARGET mullion${target})
    install(TARGETS mullion${target} EXPORT mullion-targets)
  endif()
endforeach()
if(TARGET mullion_command)
  install(TARGETS mullion_command mullion_report)
endif()
if(TARGET mullion_fortran)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/modules/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mullion/fortran)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/mullion)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/mullion)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/mullion TYPE INCLUDE)
install(EXPORT mullion-targets NAMESPACE mullion:: DESTINATION ${package_directory})

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/mullion-config.cmake.in mullion-config.cmake
                              INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(mullion-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/mullion-config.cmake ${PROJECT_BINARY_DIR}/mullion-config-version.cmake
              ${CMAKE_CURRENT_LIST_DIR}/Kernels.cmake ${CMAKE_CURRENT_LIST_DIR}/MpiIdentity.cmake
        DESTINATION ${package_directory})

# A .pc file finds the prefix from its own place, so that the installed tree can be moved.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
function(install_pkgconfig name description)
  cmake_parse_arguments(PARSE_ARGV 2 pc "" "" "REQUIRES;CFLAGS;LIBS;PRIVATE_LIBS")
  foreach(field REQUIRES CFLAGS LIBS PRIVATE_LIBS)
    list(JOIN pc_${field} " " pc_${field})
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/mullion.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

get_property(private_libraries GLOBAL PROPERTY mullion_private_libraries)
list(APPEND private_libraries -lstdc++ -lm -ldl -pthread)
install_pkgconfig(mullion "${PROJECT_DESCRIPTION}, for C99 and C++20"
  CFLAGS -I\${includedir} LIBS -lmullion PRIVATE_LIBS ${private_libraries})
install_pkgconfig(mullion-pmpi "Mullion's collectives in place of MPI's"
  LIBS -Wl,-u,MPI_Init,--push-state,--no-as-needed,-lmullion_pmpi,--pop-state PRIVATE_LIBS -lmullion ${private_libraries})
install_pkgconfig(mullion-shmem "OpenSHMEM 1.5 over Mullion" CFLAGS -I\${includedir}/mullion/shmem LIBS -lmullion_shmem)
if(TARGET mullion_fortran)
  install_pkgconfig(mullion-fortran "Mullion's Fortran module" CFLAGS -I\${includedir}/mullion/fortran LIBS -lmullion_fortran)
endif()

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
  install_pkgconfig(mullion-gpu "Mullion's streams, device regions and kernels, for ${mullion_platform}"
    REQUIRES mullion CFLAGS ${gpu_flags} LIBS -l${gpu_library} ${gpu_libraries})
endif()
