# A project of a user's, which ci/package builds against an installed Mullion.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C CXX)

find_package(mullion REQUIRED)

add_executable(neighbours ../../examples/neighbours.cpp)
target_link_libraries(neighbours PRIVATE mullion::mullion)

add_executable(relinked ../../examples/plain_mpi.c)
target_link_libraries(relinked PRIVATE mullion::pmpi MPI::MPI_CXX m)
