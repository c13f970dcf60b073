# A project of a user's, which ci/package builds against an installed Mullion.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C CXX)

find_package(mullion REQUIRED)

add_executable(neighbours ../../examples/neighbours.cpp)
target_link_libraries(neighbours PRIVATE mullion::mullion)

add_executable(relinked ../../examples/plain_mpi.c)
target_link_libraries(relinked PRIVATE mullion::pmpi MPI::MPI_CXX m)

if(TARGET mullion::gpu)
  add_executable(halo_in_kernel)
  target_link_libraries(halo_in_kernel PRIVATE mullion::gpu)
  mullion_target_kernels(halo_in_kernel ../../examples/gpu/halo_in_kernel.hip)
endif()
