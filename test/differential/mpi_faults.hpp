// Legal inputs that an MPI itself gets wrong. Each is avoided only in the runs where it could reach that MPI.
#pragma once

namespace differential {

// Each is described beside its row in mpi_faults.cpp.
enum class Fault {
  stride_of_minus_one_byte,
  unsigned_order,
  unsigned_long_order,
  narrow_sums_saturate,
  type_sizes_differ,
  lone_allgatherv,
  offset_order,
  lone_any_tag,
  in_place_reduce,
  create_group_copies_attributes,
  interleaved_in_tree,
};

bool must_avoid(Fault fault);

}  // namespace differential
