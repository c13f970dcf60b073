mullion_add_program(plain_mpi plain_mpi.c)
target_link_libraries(plain_mpi PRIVATE MPI::MPI_CXX m)

set(examples neighbours halo conjugate_gradients hash_table work_stealing)
foreach(example IN LISTS examples)
  mullion_add_program(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE mullion)
endforeach()

if(MULLION_BUILD_TESTS)
  foreach(example IN LISTS examples)
    foreach(ranks 1 3 8)
      mullion_add_mpi_test(example.${example}.${ranks} RANKS ${ranks} COMMAND ${example})
    endforeach()
    mullion_add_mpi_test(example.${example}.hosts_1,1 HOSTS 1,1 WINDOWS COMMAND ${example})
  endforeach()
  if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")  # a sanitizer's runtime must be the first library loaded
    mullion_add_mpi_test(example.plain_mpi.preloaded RANKS 3
      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:mullion_pmpi> MULLION_REPORT=1
      EXPECT "mullion: MPI_Allreduce handled [1-9][0-9]* forwarded 0" COMMAND plain_mpi 20)
  endif()
endif()
