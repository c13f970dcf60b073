! The Fortran module. Heat spreads round a ring, whose pieces are the parts of a region, and none of it is lost.
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use mullion
  implicit none
  integer, parameter :: n = 16
  type(mullion_team) :: team
  type(mullion_region) :: ring
  real(real64), pointer :: u(:)  ! n cells, between two that the neighbours fill
  real(real64) :: total, coldest
  integer :: rank, ranks, step
  logical :: right

  call MPI_Init()
  call mullion_team_create(MPI_COMM_WORLD%MPI_VAL, team)
  rank = mullion_team_rank(team)
  ranks = mullion_team_size(team)
  call mullion_region_create(team, n + 2, ring, u)
  if (rank == 0) u(2) = 100

  do step = 1, n * ranks
    call mullion_put(ring, modulo(rank + 1, ranks), 1, u(n + 1))
    call mullion_put(ring, modulo(rank - 1, ranks), n + 2, u(2))
    call mullion_barrier(team)
    u(2:n + 1) = (u(1:n) + 2 * u(2:n + 1) + u(3:n + 2)) / 4
    call mullion_barrier(team)
  end do

  call mullion_allreduce(team, sum(u(2:n + 1)), total, mullion_sum)
  call mullion_allreduce(team, minval(u(2:n + 1)), coldest, mullion_min)
  right = abs(total - 100) < 1d-9 .and. coldest > 0
  if (rank == 0) print '(a, f0.3, 2a)', 'the total heat is ', total, ', which is ', merge('right', 'WRONG', right)
  call mullion_region_free(ring)
  call mullion_team_free(team)
  call MPI_Finalize()
  if (.not. right) error stop 1
end program
