# mullion_identify_mpi(<prefix> <language>) says which MPI the target MPI::MPI_<language> is, by the macros of its mpi.h. It sets
#   <prefix>_name  such as openmpi, mpich or intelmpi, or mpi for one that it does not know;
#   <prefix>_abi   which is the same for MPIs whose binaries may be exchanged, such as MPICH and its derivatives.
# The program is not run, so this works for a cross compiler too.
function(mullion_identify_mpi prefix language)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/mullion_mpi)
  file(WRITE ${folder}/identity.cpp [[
#include <mpi.h>
#if defined(OPEN_MPI)
#define IDENTITY "openmpi openmpi"
#elif defined(I_MPI_VERSION)
#define IDENTITY "intelmpi mpich"
#elif defined(CRAY_MPICH_VERSION)
#define IDENTITY "craympich mpich"
#elif defined(MVAPICH_VERSION) || defined(MVAPICH2_VERSION)
#define IDENTITY "mvapich mpich"
#elif defined(MPICH_VERSION)
#define IDENTITY "mpich mpich"
#else
#define IDENTITY "mpi mpi"
#endif
extern const char identity[] = "MPI identity: " IDENTITY;
]])
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(mullion_mpi_compiles ${folder} ${folder}/identity.cpp LINK_LIBRARIES MPI::MPI_${language}
              COMPILE_DEFINITIONS -fno-lto COPY_FILE ${folder}/identity.a OUTPUT_VARIABLE output)
  if(NOT mullion_mpi_compiles)
    message(FATAL_ERROR "The mpi.h of ${MPI_${language}_COMPILER} does not compile:\n${output}")
  endif()
  file(STRINGS ${folder}/identity.a line REGEX "MPI identity: ")
  string(REGEX MATCH "identity: ([a-z]+) ([a-z]+)" line "${line}")
  set(${prefix}_name ${CMAKE_MATCH_1} PARENT_SCOPE)
  set(${prefix}_abi ${CMAKE_MATCH_2} PARENT_SCOPE)
endfunction()
