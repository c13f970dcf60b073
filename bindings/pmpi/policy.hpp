#pragma once

#include <mpi.h>

#include <cstddef>

#include "coll/schedule/neighbors.hpp"
#include "lib/shape.hpp"
#include "lib/signature.hpp"

// What makes a call one that the drop-in must take, or may leave to MPI. `mullion explain` asks too.
namespace mullion::detail {

/// Whether MPI may give another answer than ours, and not just another rounding. MPICH 4.0 and Open MPI 4.1 order some
/// unsigned types as signed, and lose NaNs. On one rank, MPICH 4.0's MPI_Allgatherv ignores the displacement.
constexpr bool mpi_may_err(Signature signature, int ranks) {
  if (signature.collective == Collective::allgatherv) return ranks == 1;
  const bool is_signed = signature.type >= DType::int8 && signature.type <= DType::int64;
  return (signature.op == Op::Kind::min || signature.op == Op::Kind::max) && !is_signed;
}

/// MPICH 4.0's MPI_Reduce of over 2 KiB leaves out rank 0's data if that is alone on its node, and some other rank is
/// not.
inline bool mpi_may_lose_first_rank(Collective collective, const Shape& shape) {
#ifdef MPICH_NUMVERSION
  constexpr bool is_mpich_4 = MPICH_NUMVERSION / 10000000 == 4;
#else
  constexpr bool is_mpich_4 = false;
#endif
  return is_mpich_4 && collective == Collective::reduce && shape.ranks_on(0).size() == 1 && shape.largest_node() > 1;
}

/// In a periodic dimension of one or two ranks, both neighbours are the same. MPI-4.1 says which block goes where, and
/// MPICH 4.0 and Open MPI 4.1 do not always agree with it. All ranks of a grid get the same answer.
inline bool mpi_may_swap_blocks(const Neighbors& neighbors) {
  const std::span<const int> peers = neighbors.sources();
  for (std::size_t i = 0; neighbors.is_cartesian() && i < peers.size(); i += 2) {
    if (peers[i] >= 0 && peers[i] == peers[i + 1]) return true;
  }
  return false;
}

/// In a persistent w form, Open MPI 5's Fortran layer takes the request for one of its own collectives', and writes
/// there.
#if OMPI_MAJOR_VERSION >= 5
inline constexpr bool mpi_writes_into_w_requests = true;
#else
inline constexpr bool mpi_writes_into_w_requests = false;
#endif

/// MPI's rounding differs from ours, and a reduction's bits must not change when its communicator gets a team of its
/// own. The program's own operator may round too.
constexpr bool rounds(Signature signature) {
  return traits_of(signature.collective).reduces &&
         (Op{Op::avg}.fits(signature.type) || signature.op >= Op::Kind::function);
}

/// Any MPI moves blocks of this size between nodes without a copy.
inline constexpr std::size_t smallest_large_block = std::size_t{128} << 10U;

constexpr bool may_be_large(const Signature& signature) {
  return signature.bytes >= smallest_large_block ||
         traits_of(signature.collective).counts == Counts::known_to_each_pair;
}

}  // namespace mullion::detail
