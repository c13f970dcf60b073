include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/mullion)
install(TARGETS mullion mullion_pmpi EXPORT mullion-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/mullion TYPE INCLUDE)
install(EXPORT mullion-targets NAMESPACE mullion:: DESTINATION ${package_directory})

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/mullion-config.cmake.in mullion-config.cmake
                              INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(mullion-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/mullion-config.cmake ${PROJECT_BINARY_DIR}/mullion-config-version.cmake
        DESTINATION ${package_directory})

# The .pc file finds the prefix from its own place, so that the installed tree can be moved.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${CMAKE_CURRENT_LIST_DIR}/mullion.pc.in mullion.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mullion.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
