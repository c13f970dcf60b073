// What the Fortran module needs beyond mullion.h. Unlike C, it knows its arrays' lengths, types and strides.
#include "bindings/c/collectives.hpp"
#include "bindings/c/regions.hpp"

using namespace mullion;
using namespace mullion::detail;

namespace {

// As in bindings/fortran/core.f90.
struct FortranArray {
  const void* data;
  std::int64_t length;  // negative if it has gaps or an assumed size, as gfortran 12 says of an empty expression too
  const std::int64_t* counts;
  const std::int64_t* offsets;
  std::int64_t shortest_list;
};

void check_array(const FortranArray& array, int ranks = 0) {
  if (array.length < 0) {
    fail(ErrorCode::invalid_argument,
         "an array is not contiguous, or has no known size; pass a copy in a variable, or for a(*) a section a(1:n)");
  }
  if (array.counts != nullptr && array.shortest_list < ranks) {
    fail(ErrorCode::invalid_argument, "a list of counts or offsets has ", array.shortest_list, " entries for ", ranks,
         " ranks");
  }
}

}  // namespace

extern "C" {

mullion_status mullion_fortran_team_create(MPI_Fint communicator, const char* settings, mullion_team* team) {
  return mullion_team_create(mpi_is_running() ? PMPI_Comm_f2c(communicator) : MPI_COMM_NULL, settings, team);
}

mullion_status mullion_fortran_collective(mullion_team team, int collective, const FortranArray* input,
                                          const FortranArray* output, mullion_type type, mullion_op op, int root,
                                          mullion_how how) {
  const mullion_status status = guarded([&] {
    admitted(team_of(team), [&] {
      check_array(*input, team->team.size());
      check_array(*output, team->team.size());
    });
  });
  const auto in_c = [](const FortranArray& array) {
    return BufferInC{array.data, 0, array.counts, array.offsets, array.length};
  };
  if (status != MULLION_SUCCESS) return status;
  return call_from_c(team, {static_cast<Collective>(collective), in_c(*input), in_c(*output), type, op, root}, how);
}

// For a call that is not collective. `region` may be null.
mullion_status mullion_fortran_check(const FortranArray* array, mullion_type type, mullion_region region) {
  return guarded([&] {
    check_array(*array);
    if (region != nullptr && region->type != dtype_for(type)) {
      fail(ErrorCode::invalid_argument, "the region holds ", region->type, ", not ", dtype_for(type));
    }
  });
}
}
