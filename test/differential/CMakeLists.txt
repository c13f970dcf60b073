# A plain MPI program, which must pass both without the drop-in and with it.
mullion_add_program(test_differential
  attributes.cpp batches.cpp buffer.cpp collectives.cpp completion.cpp constructors.cpp datatype.cpp derivations.cpp
  elements.cpp finalize.cpp lifetimes.cpp main.cpp matching.cpp messages.cpp moves.cpp mpi_faults.cpp neighbourhood.cpp
  neighbours.cpp operation.cpp operators.cpp own_reduction.cpp pending.cpp predefined_reduction.cpp program.cpp
  random_types.cpp reducing.cpp reduction.cpp shifts.cpp topologies.cpp trace.cpp transfer.cpp windows.cpp)
target_compile_features(test_differential PRIVATE cxx_std_20)
target_compile_options(test_differential PRIVATE -O1)
target_link_libraries(test_differential PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})

# A sanitizer's runtime must be the first library loaded, so such a build links the drop-in, and has no run without it.
if(mullion_is_sanitized)
  target_link_libraries(test_differential PRIVATE mullion_pmpi)
else()
  add_dependencies(test_differential mullion_pmpi)
endif()

# add_differential_test(plain|on|always  RANKS <count> | HOSTS <layout>  <option>...)
function(add_differential_test mode placement ranks)
  if(mode STREQUAL plain AND mullion_is_sanitized)
    return()
  endif()
  set(name differential.${mode}.${ranks})
  set(preloaded $<TARGET_FILE:mullion_pmpi>)
  if(placement STREQUAL HOSTS)
    set(name differential.${mode}.hosts_${ranks})
    string(APPEND preloaded :$<TARGET_FILE:test_ucx_workaround>)
  endif()
  set(environment MULLION_PMPI=${mode})
  if(mode STREQUAL plain)
    set(environment "")
  elseif(NOT mullion_is_sanitized)
    list(APPEND environment LD_PRELOAD=${preloaded})
  endif()
  mullion_add_mpi_test(${name} ${placement} ${ranks} ENVIRONMENT ${environment} COMMAND test_differential ${ARGN})
endfunction()

add_differential_test(plain RANKS 2 --programs 7)
add_differential_test(on RANKS 1 --programs 15)
add_differential_test(on RANKS 2 --programs 22)
add_differential_test(on HOSTS 1,1 --seed 101 --programs 7)
add_differential_test(always RANKS 2 --seed 201 --programs 22)

# These also end after a second, since MPICH is slow with more ranks than cores.
set(briefly --programs 20 --seconds 1)
add_differential_test(plain RANKS 3 ${briefly})
add_differential_test(on RANKS 3 ${briefly})
add_differential_test(always RANKS 5 --seed 301 ${briefly})
add_differential_test(on HOSTS 2,1 --seed 501 ${briefly})
add_differential_test(always HOSTS 2,1 --seed 401 ${briefly})
