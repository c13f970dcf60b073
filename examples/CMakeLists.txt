mullion_add_program(plain_mpi plain_mpi.c)
target_link_libraries(plain_mpi PRIVATE MPI::MPI_CXX m)

mullion_add_program(neighbours neighbours.cpp)
target_link_libraries(neighbours PRIVATE mullion)

if(MULLION_BUILD_TESTS)
  foreach(ranks 1 3)
    mullion_add_mpi_test(example.neighbours.${ranks} RANKS ${ranks} COMMAND neighbours)
  endforeach()
  if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")  # a sanitizer's runtime must be the first library loaded
    mullion_add_mpi_test(example.plain_mpi.preloaded RANKS 3
      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:mullion_pmpi> MULLION_REPORT=1
      EXPECT "mullion: MPI_Allreduce handled [1-9][0-9]* forwarded 0" COMMAND plain_mpi 20)
  endif()
endif()
