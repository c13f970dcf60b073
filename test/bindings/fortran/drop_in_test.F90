! Some collectives through one of MPI's three Fortran bindings, which BINDING chooses.
program collectives
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 1990
  use mpi
#endif
  implicit none
#if BINDING == 1977
  include 'mpif.h'
#endif
  integer :: rank, ranks, status, i
  integer :: own(1), before(1)
  integer, allocatable :: everyone(:), ones(:), places(:)
  double precision :: total(2)
  logical :: right

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  ones = [(1, i = 1, ranks)]
  places = [(ranks - i, i = 1, ranks)]
  allocate (everyone(ranks))

  total = [0.5d0, dble(rank)]
  own = rank
  call MPI_Barrier(MPI_COMM_WORLD, status)
  call MPI_Allreduce(MPI_IN_PLACE, total, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, status)
  call MPI_Scan(own, before, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
  call MPI_Allgatherv(own, 1, MPI_INTEGER, everyone, ones, places, MPI_INTEGER, MPI_COMM_WORLD, status)

  right = status == MPI_SUCCESS .and. all(total == [0.5d0 * ranks, 0.5d0 * ranks * (ranks - 1)]) &
          .and. before(1) == rank * (rank + 1) / 2 .and. all(everyone == places)
  if (.not. right) print *, 'WRONG on rank', rank
  call MPI_Finalize(status)
  if (.not. right) stop 1
end program
