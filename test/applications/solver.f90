! An ordinary Fortran program: it relaxes a vector under a dense operator, and prints two sums at each step. It works on
! a communicator of its own, which the drop-in serves in several ways as the calls add up.
!
! usage: solver FIRST_STEP LAST_STEP     After step 1 it starts from the file `state`, which every run leaves.
program solver
  use mpi
  implicit none
  integer, parameter :: n = 700
  integer :: comm, rank, ranks, status, first, last, step, i, unit
  double precision :: own(n), column_sums(n), norm, mean
  double precision, allocatable :: whole(:, :)

  call MPI_Init(status)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, status)
  call MPI_Comm_rank(comm, rank, status)
  call MPI_Comm_size(comm, ranks, status)
  first = argument(1)
  last = argument(2)
  whole = reshape([(sin(dble(i)), i = 1, n * ranks)], [n, ranks])
  if (first > 1 .and. rank == 0) then
    open (newunit=unit, file='state', form='unformatted', status='old')
    read (unit) whole
    close (unit)
  end if
  call MPI_Bcast(whole, n * ranks, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, status)
  own = whole(:, rank + 1)

  do step = first, last
    call MPI_Allreduce(own, column_sums, n, MPI_DOUBLE_PRECISION, MPI_SUM, comm, status)
    own = own + cshift(column_sums, rank) / (7 * ranks) + cos(dble(step + rank)) / 100
    call MPI_Allreduce(sum(own**2), norm, 1, MPI_DOUBLE_PRECISION, MPI_SUM, comm, status)
    own = own / sqrt(norm)
    call MPI_Reduce(sum(own) / (n * ranks), mean, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, comm, status)
    if (rank == 0) print '(i4, 2es25.16)', step, norm, mean
  end do

  call MPI_Allgather(own, n, MPI_DOUBLE_PRECISION, whole, n, MPI_DOUBLE_PRECISION, comm, status)
  if (rank == 0) then
    open (newunit=unit, file='state', form='unformatted', status='replace')
    write (unit) whole
    close (unit)
  end if
  call MPI_Finalize(status)

contains

  integer function argument(position)
    integer, intent(in) :: position
    character(16) :: word
    call get_command_argument(position, word)
    read (word, *) argument
  end function

end program
