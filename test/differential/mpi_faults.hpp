// Legal inputs that an MPI itself gets wrong. Each is avoided only in the runs where it could reach that MPI.
#pragma once

namespace differential {

enum class Fault {
  // Open MPI 4.1 takes a vector whose stride is -1 byte to be contiguous.
  stride_of_minus_one_byte,
  // Open MPI 4.1 runs the parent's copy callbacks in MPI_Comm_create_group.
  create_group_copies_attributes,
  // It copies the parent's topology there too, though the ranks differ.
  create_group_copies_topology,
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
  // Open MPI 4.1 crashes if a communicator is freed while a collective is pending on it.
  communicator_freed_while_pending,
  // Open MPI 4.1 multiplies the displacements of MPI_Alltoallw on one rank by the extents.
  lone_alltoallw,
  // On a communicator with a topology, a pending w form of Open MPI 4.1 holds on to the wrong number of its datatypes.
  types_of_w_form_freed,
  // Open MPI 4.1's persistent collectives do not hold on to their datatypes and operator.
  handles_of_persistent_freed,
  // Open MPI 4.1 can mix up the messages of MPI_Comm_idup with those of a nonblocking collective on its parent.
  collective_beside_idup,
  // In a periodic dimension of 1 or 2 ranks, Open MPI 4.1's neighbourhood all-to-alls swap the two blocks unless they
  // are blocking.
  deferred_order_in_grid,
  // Open MPI 4.1's MPI_Neighbor_allgather and MPI_Neighbor_alltoall heed a count even if there is no edge for it.
  count_without_edges,
  // Open MPI 4.1's MPI_Ireduce overruns a buffer of its own if the datatype's data does not start at 0.
  deferred_reduce_with_margin,
  // So does its large MPI_Allreduce.
  allreduce_with_margin,

  // MPICH 4.0 compares all unsigned types as signed in MPI_MIN and MPI_MAX.
  unsigned_order,
  // MPICH 4.0 ignores the displacement in MPI_Allgatherv on one rank.
  lone_allgatherv,
  // On a communicator of one rank, MPICH 4.0 lets a receive with MPI_ANY_TAG take a collective's message.
  lone_any_tag,
  // On one rank, an all-to-all in place now and then fails MPICH 4.0's assertion on the size of what it unpacks.
  lone_alltoall_in_place,
  // Once some 770 datatypes have existed at once, MPICH 4.0 packs too few bytes of some that have no gaps. The count
  // that it loses follows from the type's handle. MPI_Sendrecv_replace and MPI_Bsend pack.
  packing_by_handle,
  // MPICH 4.0's MPI_Reduce_scatter in place can fail an assertion if a rank's block is longer than all before it.
  uneven_scatter_in_place,
  // Across hosts, MPICH 4.0's MPI_Reduce by the program's operator is wrong if the datatype starts before its data.
  reduce_with_margin,
  // MPICH 4.0's MPI_Reduce of over 2 KiB leaves out rank 0's data if that is alone on its node, and another rank is
  // not.
  lone_first_rank_in_reduce,
  // MPICH 4.0 crashes in an MPI_Reduce of over 2 KiB in place, unless the root is rank 0.
  in_place_reduce,
  // MPICH 4.0 sends contiguous data in fragments of about 8 KiB. If one ends within an element, and the receiver's type
  // has gaps, it reports a truncated message.
  fragment_ends_in_element,
  // MPICH 4.0's MPI_Neighbor_alltoall reverses the blocks that come from one rank. Its v and w forms keep their order,
  // which is wrong in a periodic dimension of 1 or 2 ranks.
  order_of_repeated_edges,
  // MPICH 4.0's MPI_Alltoallv in place reports a truncated message for some structs.
  v_form_in_place,
  // MPICH 4.0 takes an inactive persistent collective to be active. A wait for one that was never started hangs.
  inactive_collective,
  // MPICH 4.0's MPI_Gather_init reads the root's block at once, and not at each start.
  gather_reads_at_init,
  // MPICH 4.0's reduce-scatters by an operator that does not commute step by the true extent, and not the extent.
  ordered_reduce_scatter,
  // MPICH 4.0's MPI_Scatter_init can deliver wrong bytes from its second start on.
  scatter_started_again,
  // MPICH 4.0's MPI_Allgather_init drops a reference to the receiver's datatype at each start.
  allgather_releases_type,
  // MPICH 4.0 can hang in a large MPI_Allgatherv if its ranks use different datatypes.
  large_allgatherv,
  // MPICH 4.0's MPI_Neighbor_alltoallw gets the counts wrong if a rank's two degrees differ. Its _c form is right.
  w_form_of_unequal_degrees,
  // MPICH 4.0's MPI_Testall reports MPI_ERR_IN_STATUS for a persistent collective that has succeeded.
  testall_of_persistent,
  // Without statuses, it can abort on an array of over 64 requests that holds a collective's.
  long_testall,
  // MPICH 4.0 gives an MPI_Irecv from MPI_PROC_NULL the source 0 and the tag 0.
  status_of_null_receive,
  // MPICH 4.0's MPI_Testany leaves the status as it is if no request is active.
  testany_leaves_status,

  // MPI_Ialltoallv, MPI_Ialltoallw and their persistent forms fail in place. Open MPI 4.1 overruns a buffer of its own,
  // and hangs later if a rank had nothing to exchange. MPICH 4.0 reports a truncated message for some structs.
  deferred_v_form_in_place,
};

// `may_be_forwarded` says that the call may reach MPI even under MULLION_PMPI=always.
bool must_avoid(Fault fault, bool may_be_forwarded = false);

// Whether the drop-in sees several nodes, or is told to act so. learn_placement() sets it, and is collective.
inline bool world_spans_nodes = false;
void learn_placement();

}  // namespace differential
