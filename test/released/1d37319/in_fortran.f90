! The Fortran module, as a user of this release wrote it.
program in_fortran
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi
  use mullion
  implicit none
  type(mullion_team) :: team, node
  type(mullion_region) :: words
  type(mullion_request) :: request
  integer(int64), pointer :: own(:)
  integer, allocatable :: everyone(:)
  real(real64), asynchronous :: sums(2)
  integer :: rank, ranks, last, i, status

  call MPI_Init(status)
  call mullion_team_create(MPI_COMM_WORLD, team, settings='timeout=100s')
  call mullion_team_node(team, node)
  rank = mullion_team_rank(team)
  ranks = mullion_team_size(node)

  allocate (everyone(ranks))
  call mullion_allgather(team, rank, everyone)
  if (any(everyone /= [(i, i=0, ranks - 1)])) error stop 'WRONG: allgather'
  last = rank
  call mullion_broadcast(team, last, ranks - 1)
  if (last /= ranks - 1) error stop 'WRONG: broadcast'
  sums = [1, 2]
  call mullion_allreduce(team, sums, op=mullion_sum, request=request)
  call mullion_wait(request)
  if (any(nint(sums) /= [ranks, 2 * ranks])) error stop 'WRONG: allreduce'
  call mullion_broadcast(team, last, ranks, status=status)
  if (status /= mullion_error_out_of_range .or. len(mullion_last_error()) == 0) error stop 'WRONG: a bad root'

  call mullion_region_create(team, 2, words, own)
  call mullion_put(words, modulo(rank + 1, ranks), 1, int(rank, int64))
  call mullion_atomic_apply(words, 0, 2, mullion_sum, 1_int64)
  call mullion_barrier(team)
  if (own(1) /= modulo(rank - 1, ranks) .or. own(2) /= merge(ranks, 0, rank == 0)) error stop 'WRONG: regions'

  call mullion_region_free(words)
  call mullion_team_free(node)
  call mullion_team_free(team)
  call MPI_Finalize(status)
end program
