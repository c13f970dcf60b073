# A plain MPI program, which must pass both without the drop-in and with it.
mullion_add_program(test_differential
  attributes.cpp buffer.cpp collectives.cpp constructors.cpp datatype.cpp derivations.cpp elements.cpp finalize.cpp
  lifetimes.cpp main.cpp moves.cpp mpi_faults.cpp operators.cpp pending.cpp program.cpp random_types.cpp reducing.cpp
  reduction.cpp trace.cpp transfer.cpp)
target_compile_features(test_differential PRIVATE cxx_std_20)
target_compile_options(test_differential PRIVATE -O1)
target_link_libraries(test_differential PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
