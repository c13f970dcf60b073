target_sources(mullion_code PRIVATE collectives.cpp environment.cpp memory.cpp mpi_lifetime.cpp runtime.cpp teams.cpp)

add_library(mullion_shmem SHARED symbols/mpi_init.cpp symbols/typed.cpp symbols/untyped.cpp)
add_library(mullion::shmem ALIAS mullion_shmem)
mullion_configure_library(mullion_shmem)
target_link_libraries(mullion_shmem PRIVATE mullion ${CMAKE_DL_LIBS})
mullion_limit_exports(mullion_shmem exports_of_shmem.map)

# Not as a system's folder, which could come after the one with Open MPI's shmem.h.
target_include_directories(mullion_shmem INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/mullion/shmem>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/mullion/shmem>)
set_target_properties(mullion_shmem PROPERTIES EXPORT_NAME shmem EXPORT_NO_SYSTEM ON)
