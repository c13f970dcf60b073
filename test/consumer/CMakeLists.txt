# A project of a user's, which ci/package builds against an installed Mullion, or with one fetched from MULLION_URL.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C CXX)

if(MULLION_URL)
  enable_testing()
  include(FetchContent)
  FetchContent_Declare(mullion GIT_REPOSITORY ${MULLION_URL} GIT_TAG main)
  FetchContent_MakeAvailable(mullion)
else()
  find_package(mullion REQUIRED)
endif()
find_package(MPI REQUIRED COMPONENTS CXX)
set(examples ${PROJECT_SOURCE_DIR}/../../examples)

add_executable(neighbours ${examples}/neighbours.cpp)
target_link_libraries(neighbours PRIVATE mullion::mullion)

add_executable(ring ${examples}/ring.c)
target_link_libraries(ring PRIVATE mullion::mullion)

add_executable(histogram ${examples}/histogram.c)
target_link_libraries(histogram PRIVATE MPI::MPI_CXX mullion::shmem)

add_executable(relinked ${examples}/plain_mpi.c)
target_link_libraries(relinked PRIVATE mullion::pmpi MPI::MPI_CXX m)

if(TARGET mullion::mullion_static AND NOT MULLION_URL)
  add_executable(ring_static ${examples}/ring.c)
  target_link_libraries(ring_static PRIVATE mullion::mullion_static)
  add_executable(relinked_static ${examples}/plain_mpi.c)
  target_link_libraries(relinked_static PRIVATE mullion::pmpi_static MPI::MPI_CXX m)
endif()

if(TARGET mullion::gpu)
  add_executable(halo_in_kernel)
  target_link_libraries(halo_in_kernel PRIVATE mullion::gpu)
  mullion_target_kernels(halo_in_kernel ${examples}/gpu/halo_in_kernel.hip)
endif()
