! Some collectives and messages through one of MPI's three Fortran bindings, which BINDING chooses.
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

! The program's own operator. It appends the right operand's digit to the left one's digits, and so does not commute.
! An element is two integers: a number, and the power of ten just above it.
#if BINDING == 2008
subroutine append_digits(left_address, right_address, count, datatype)
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use mpi_f08, only: MPI_Datatype, MPI_2INTEGER, operator(/=)
  implicit none
  type(c_ptr), value :: left_address, right_address
  integer :: count
  type(MPI_Datatype) :: datatype
  integer, pointer :: left(:, :), right(:, :)
  call c_f_pointer(left_address, left, [2, count])
  call c_f_pointer(right_address, right, [2, count])
#else
subroutine append_digits(left, right, count, datatype)
  use mpi, only: MPI_2INTEGER
  implicit none
  integer :: count, datatype
  integer :: left(2, count), right(2, count)
#endif
  if (datatype /= MPI_2INTEGER) error stop 'the operator gets a datatype handle that the program did not pass'
  right(1, :) = left(1, :) * right(2, :) + right(1, :)
  right(2, :) = left(2, :) * right(2, :)
end subroutine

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

  call nonblocking_calls()
  call w_forms()
  call among_neighbours()
  call by_own_operator()
  call persistent_call()
  call matched_probe()
  call one_sided()
  call MPI_Finalize(status)
  if (.not. right) stop 1

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds .and. status == MPI_SUCCESS) return
    print *, 'WRONG on rank', rank, ': ', what
    right = .false.
  end subroutine

  ! In MPI_Testany, MPICH 4.0 adds 1 to MPI_UNDEFINED, and its mpi_f08 counts indices from 0.
  logical function gives_right_indices()
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
    integer :: length, ignored
    call MPI_Get_library_version(version, length, ignored)
    gives_right_indices = index(version, 'MPICH Version:' // achar(9) // '4.0') == 0
  end function

  ! Buffers that change behind the compiler's back are volatile, here and below.
  subroutine nonblocking_calls()
    HANDLE(MPI_Request) :: requests(4)
    integer, volatile :: mine(1), summed(1), told(1), received(1), gathered(ranks)
    integer :: previous, which, source
    logical :: flag, seen(4), is_null(4), checks_indices
#if BINDING == 2008
    type(MPI_Status) :: one, statuses(4)
#else
    integer :: one(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 4)
#endif
    previous = modulo(rank - 1, ranks)
    mine = rank + 1

    call MPI_Iallreduce(mine, summed, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1), status)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, status)
    call expect(summed(1) == ranks * (ranks + 1) / 2 .and. requests(1) == MPI_REQUEST_NULL, 'MPI_Wait')

    told = 10 + rank
    call MPI_Ibcast(told, 1, MPI_INTEGER, ranks - 1, MPI_COMM_WORLD, requests(1), status)
    call MPI_Irecv(received, 1, MPI_INTEGER, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, requests(2), status)
    requests(3) = MPI_REQUEST_NULL
    call MPI_Isend(mine, 1, MPI_INTEGER, modulo(rank + 1, ranks), 5, MPI_COMM_WORLD, requests(4), status)
    call MPI_Waitall(4, requests, statuses, status)
#if BINDING == 2008
    source = statuses(2)%MPI_SOURCE
#else
    source = statuses(MPI_SOURCE, 2)
#endif
    call expect(told(1) == 9 + ranks .and. received(1) == previous + 1 .and. source == previous, 'MPI_Waitall')
    call expect(all([(requests(i) == MPI_REQUEST_NULL, i = 1, 4)]), 'the handles after MPI_Waitall')

    received = 0
    call MPI_Irecv(received, 1, MPI_INTEGER, previous, 6, MPI_COMM_WORLD, requests(1), status)
    call MPI_Iallgather(mine, 1, MPI_INTEGER, gathered, 1, MPI_INTEGER, MPI_COMM_WORLD, requests(2), status)
    call MPI_Isend(mine, 1, MPI_INTEGER, modulo(rank + 1, ranks), 6, MPI_COMM_WORLD, requests(3), status)
    call MPI_Ibarrier(MPI_COMM_WORLD, requests(4), status)
    checks_indices = gives_right_indices()
    seen = .false.
    do while (.not. all(seen))
      call MPI_Testany(4, requests, which, flag, one, status)
      is_null = [(requests(i) == MPI_REQUEST_NULL, i = 1, 4)]
      call expect(count(is_null .neqv. seen) == merge(1, 0, flag), 'the handles after MPI_Testany')
      if (flag .and. checks_indices) call expect(which == findloc(is_null .neqv. seen, .true., 1), 'the index')
      seen = is_null
    end do
    call MPI_Testany(4, requests, which, flag, one, status)
    call expect(flag, 'the flag of MPI_Testany on null requests')
    if (checks_indices) call expect(which == MPI_UNDEFINED, 'the index of MPI_Testany on null requests')
    call expect(all(gathered == [(i, i = 1, ranks)]) .and. received(1) == previous + 1, 'MPI_Testany')
  end subroutine

  ! Each block is sent as two integers and received as a pair, in reverse order of ranks.
  subroutine w_forms()
    HANDLE(MPI_Datatype) :: integers(ranks), pairs(ranks)
    HANDLE(MPI_Request) :: request
    integer, volatile :: sent(2 * ranks), received(2 * ranks)
    integer :: twos(ranks), forwards(ranks), backwards(ranks), expected(2 * ranks)
    integers = MPI_INTEGER
    pairs = MPI_2INTEGER
    twos = 2
    backwards = places * 2 * storage_size(rank) / 8
    forwards = backwards(ranks:1:-1)
    sent = [(rank, i - 1, i = 1, ranks)]
    expected = [(ranks - i, rank, i = 1, ranks)]

    received = -1
    call MPI_Alltoallw(sent, twos, forwards, integers, received, ones, backwards, pairs, MPI_COMM_WORLD, status)
    call expect(all(received == expected), 'MPI_Alltoallw')

    received = -1
    call MPI_Ialltoallw(sent, twos, forwards, integers, received, ones, backwards, pairs, MPI_COMM_WORLD, request, status)
    call MPI_Wait(request, MPI_STATUS_IGNORE, status)
    call expect(all(received == expected), 'MPI_Ialltoallw')
  end subroutine

  ! The ranks form a line, so one block of each end stays as it is.
  subroutine among_neighbours()
    HANDLE(MPI_Comm) :: line
    integer :: sent(2), received(2)
    call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.false.], .false., line, status)
    sent = [10 * rank + 1, 10 * rank + 2]
    received = -1
    call MPI_Neighbor_alltoall(sent, 1, MPI_INTEGER, received, 1, MPI_INTEGER, line, status)
    call expect(received(1) == merge(-1, 10 * rank - 8, rank == 0), 'the block from below')
    call expect(received(2) == merge(-1, 10 * rank + 11, rank == ranks - 1), 'the block from above')
    call MPI_Comm_free(line, status)
  end subroutine

  subroutine by_own_operator()
    HANDLE(MPI_Op) :: append
    integer :: digit(2), number(2)
#if BINDING == 2008
    procedure(MPI_User_function) :: append_digits
#else
    external :: append_digits
#endif
    call MPI_Op_create(append_digits, .false., append, status)
    digit = [rank + 1, 10]
    call MPI_Reduce(digit, number, 1, MPI_2INTEGER, append, 0, MPI_COMM_WORLD, status)
    if (rank == 0) call expect(number(1) == sum([(i * 10**(ranks - i), i = 1, ranks)]), 'the program''s operator')
    call MPI_Op_free(append, status)
  end subroutine

  subroutine matched_probe()
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Message) :: message
    integer, volatile :: sent(3), received(5)
    integer :: length
#if BINDING == 2008
    type(MPI_Status) :: found
#else
    integer :: found(MPI_STATUS_SIZE)
#endif
    sent = rank
    received = -1
    call MPI_Ssend_init(sent, 3, MPI_INTEGER, modulo(rank + 1, ranks), 7, MPI_COMM_WORLD, request, status)
    call MPI_Start(request, status)
    call MPI_Mprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, message, found, status)
    call MPI_Get_count(found, MPI_INTEGER, length, status)
    call MPI_Mrecv(received, 5, MPI_INTEGER, message, found, status)
    call expect(length == 3 .and. count(received == modulo(rank - 1, ranks)) == 3, 'MPI_Mrecv')
    call expect(message == MPI_MESSAGE_NULL, 'the handle after MPI_Mrecv')
    call MPI_Wait(request, MPI_STATUS_IGNORE, status)
    call MPI_Request_free(request, status)
  end subroutine

  subroutine persistent_call()
    HANDLE(MPI_Request) :: request
    integer, volatile :: mine(2), summed(2)
    integer :: round
    ! The preprocessor cannot tell the MPIs apart. But Open MPI's module hides this constant with its own, and the
    ! compiler drops the branches that are not taken, whose functions the MPI may lack.
    integer, parameter :: OMPI_MAJOR_VERSION = 0
    block
#if BINDING == 2008
      use mpi_f08
#define MPIX_Allreduce_init MPIX_Allreduce_init_f08
#else
      use mpi
#endif
      if (MPI_VERSION >= 4 .or. OMPI_MAJOR_VERSION >= 5) then
        call MPI_Allreduce_init(mine, summed, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request, status)
      else if (OMPI_MAJOR_VERSION == 4) then
        call MPIX_Allreduce_init(mine, summed, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request, status)
      else
        if (rank == 0) print *, 'The persistent sum is skipped, since this MPI has none.'
        return
      end if
    end block
    do round = 1, 2
      mine = [round, rank]
      call MPI_Start(request, status)
      call MPI_Wait(request, MPI_STATUS_IGNORE, status)
      call expect(all(summed == [round * ranks, ranks * (ranks - 1) / 2]), 'the persistent sum')
    end do
    call MPI_Request_free(request, status)
    call expect(request == MPI_REQUEST_NULL, 'MPI_Request_free')
  end subroutine

  subroutine one_sided()
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    HANDLE(MPI_Win) :: window
    integer(MPI_ADDRESS_KIND) :: bytes, place, found
#if BINDING == 2008
    type(c_ptr) :: address
#else
    integer(MPI_ADDRESS_KIND) :: address
#endif
    type(c_ptr) :: base
    integer, pointer, volatile :: words(:)
    integer :: key
    logical :: is_there

    bytes = 16  ! MPICH 4.0 alone misplaces parts of other sizes than multiples of that.
    place = 2
    call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, window, status)
    call c_f_pointer(transfer(address, base), words, [3])
    words = -1
    call MPI_Win_fence(0, window, status)
    call MPI_Put(own, 1, MPI_INTEGER, mod(rank + 1, ranks), place, 1, MPI_INTEGER, window, status)
    call MPI_Win_fence(0, window, status)
    call expect(all(words == [-1, -1, mod(rank + ranks - 1, ranks)]), 'MPI_Put')
    call MPI_Win_get_attr(window, MPI_WIN_BASE, found, is_there, status)
    call expect(is_there .and. found == transfer(address, found), 'MPI_WIN_BASE')
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, found, is_there, status)
    call expect(is_there .and. found == 16, 'MPI_WIN_SIZE')
    call MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, found, is_there, status)
    call expect(is_there .and. found == 4, 'MPI_WIN_DISP_UNIT')
    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, key, place, status)
    call MPI_Win_set_attr(window, key, bytes, status)
    call MPI_Win_get_attr(window, key, found, is_there, status)
    call expect(is_there .and. found == 16, 'an attribute of the program')
    call MPI_Win_free(window, status)
    call expect(window == MPI_WIN_NULL, 'MPI_Win_free')

    call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, window, status)
    call MPI_Win_get_attr(window, key, found, is_there, status)
    call expect(.not. is_there, 'the attributes of the next window')
    call MPI_Win_free(window, status)
    call MPI_Win_free_keyval(key, status)
  end subroutine
end program
