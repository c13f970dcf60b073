// Legal inputs that an MPI itself gets wrong. Each is avoided only in the runs where it could reach that MPI.
#pragma once

namespace differential {

enum class Fault {
  // Open MPI 4.1 takes a vector whose stride is -1 byte to be contiguous.
  stride_of_minus_one_byte,
  // Open MPI 4.1 runs the parent's copy callbacks in MPI_Comm_create_group.
  create_group_copies_attributes,
  // Open MPI 4.1 compares MPI_UNSIGNED_LONG as signed in MPI_MIN and MPI_MAX.
  unsigned_long_order,
  // Open MPI 4.1 compares MPI_OFFSET as unsigned in MPI_MIN and MPI_MAX.
  offset_order,
  // Open MPI 4.1's sums of many 8-bit or 16-bit unsigned numbers saturate, where they should wrap.
  narrow_sums_saturate,
  // Open MPI 4.1 can hang in an MPI_Allgatherv whose ranks use datatypes of different sizes.
  type_sizes_differ,
  // In MPI_Gather and MPI_Scatter, Open MPI 4.1 keeps other ranks' blocks as further copies of this rank's type.
  // Those overlap if the type's copies interleave.
  interleaved_in_tree,

  // MPICH 4.0 compares all unsigned types as signed in MPI_MIN and MPI_MAX.
  unsigned_order,
  // MPICH 4.0 ignores the displacement in MPI_Allgatherv on one rank.
  lone_allgatherv,
  // On a communicator of one rank, MPICH 4.0 lets a receive with MPI_ANY_TAG take a collective's message.
  lone_any_tag,
  // MPICH 4.0 crashes in an MPI_Reduce of over 2 KiB in place, unless the root is rank 0.
  in_place_reduce,
  // MPICH 4.0 sends contiguous data in fragments of about 8 KiB. If one ends within an element, and the receiver's type
  // has gaps, it reports a truncated message.
  fragment_ends_in_element,
};

// `is_never_taken` says that the call reaches MPI even under MULLION_PMPI=always.
bool must_avoid(Fault fault, bool is_never_taken = false);

}  // namespace differential
