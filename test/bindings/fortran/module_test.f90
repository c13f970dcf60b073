! The Fortran module. Each check is named by a sentence, which is printed if it does not hold.
program module_test
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use mpi_f08
  use mullion
  implicit none
  type(mullion_team) :: team
  integer :: rank, ranks, left, right, i
  logical :: all_hold = .true.

  call MPI_Init()
  call mullion_team_create(MPI_COMM_WORLD%MPI_VAL, team, 'timeout = 60s  ')
  rank = mullion_team_rank(team)
  ranks = mullion_team_size(team)
  right = modulo(rank + 1, ranks)
  left = modulo(rank - 1, ranks)

  call test_reductions()
  call test_moves()
  call test_uneven_blocks()
  call test_regions()
  call test_mistakes()

  call mullion_team_free(team)
  call mullion_stop_progress_thread()
  call MPI_Finalize()
  if (.not. all_hold) error stop 1

contains

  subroutine check(sentence, holds)
    character(*), intent(in) :: sentence
    logical, intent(in) :: holds
    if (.not. holds) print '(a, i0, 2a)', 'rank ', rank, ' FAILED: ', sentence
    all_hold = all_hold .and. holds
  end subroutine

  subroutine test_reductions()
    real(real64), asynchronous :: plane(2, 3)
    real(real32) :: largest
    complex(real64) :: wave
    complex(real32) :: ripple
    integer(int64) :: bits
    integer :: one(1)
    type(mullion_request) :: request
    type(mullion_team) :: part

    plane = 2 * rank
    call mullion_allreduce(team, plane, mullion_avg, request)
    call mullion_wait(request)
    call check('an array of any rank is reduced in place by a request', all(plane == ranks - 1))
    call mullion_allreduce(team, real(rank, real32), largest, mullion_max)
    call check('a scalar is a buffer', largest == ranks - 1)
    call mullion_allreduce(team, (1.0_real64, 2.0_real64), wave, mullion_sum)
    call mullion_allreduce(team, (2.0, 0.0), ripple, mullion_prod)
    call check('complex numbers add and multiply', aimag(wave) == 2 * ranks .and. real(ripple) == 2**ranks)
    bits = shiftl(1_int64, 40 + rank)
    call mullion_reduce(team, bits, mullion_bit_or, 0)
    call check('the root gets a reduction', rank /= 0 .or. bits == shiftl(2_int64**ranks - 1, 40))
    call mullion_scan(team, [1], one, mullion_sum)
    call check('a scan counts the ranks so far', one(1) == rank + 1)
    call mullion_exscan(team, [1], one, mullion_sum)
    call check('an exscan leaves this rank out', one(1) == max(rank, 1))
    call mullion_reduce_scatter(team, [(i + rank, i = 1, ranks)], one, mullion_min)
    call check('each rank gets its block of a reduction', one(1) == rank + 1)
    call mullion_team_split(team, modulo(rank, 2), 0, part)
    call check('a split numbers its ranks anew', mullion_team_rank(part) == rank / 2)
    call mullion_team_free(part)
  end subroutine

  subroutine test_moves()
    integer :: everyone(ranks)
    integer, asynchronous :: one
    type(mullion_request) :: request
    logical :: is_complete

    one = rank
    call mullion_broadcast(team, one, ranks - 1)
    call check('all get what the root has', one == ranks - 1)
    call mullion_allgather(team, rank, everyone)
    call check('an allgather is in rank order', all(everyone == [(i, i = 0, ranks - 1)]))
    call mullion_alltoall(team, [(10 * rank + i, i = 0, ranks - 1)], everyone)
    call check('an alltoall transposes', all(everyone == [(10 * i + rank, i = 0, ranks - 1)]))
    call mullion_gather(team, -rank, everyone, 0)
    call mullion_scatter(team, everyone, one, 0)
    call check('a scatter undoes a gather', one == -rank)
    call mullion_receive(team, one, left, request)
    call mullion_send(team, rank, right)
    do
      call mullion_test(request, is_complete)
      if (is_complete) exit
    end do
    call check('a message reaches its receiver', one == left)
  end subroutine

  ! Rank r has r elements.
  subroutine test_uneven_blocks()
    integer :: counts(ranks), everyone(ranks * (ranks - 1) / 2), own(rank), turned(ranks), j

    counts = [(i, i = 0, ranks - 1)]
    own = rank
    call mullion_allgatherv(team, own, everyone, counts)
    call check('uneven blocks follow one another', all(everyone == [((i, j = 1, i), i = 0, ranks - 1)]))
    own = -rank
    call mullion_gatherv(team, own, everyone, counts, 0)
    own = 0
    call mullion_scatterv(team, everyone, own, counts, 0)
    call check('a scatterv undoes a gatherv', all(own == -rank))
    everyone = 1
    call mullion_reduce_scatterv(team, everyone, own, counts, mullion_sum)
    call check('each rank gets its uneven block of a sum', all(own == ranks))
    call mullion_alltoallv(team, [(rank, i = 1, ranks)], [(1, i = 1, ranks)], turned, [(1, i = 1, ranks)], &
                           offsets=ranks - 1 - counts)
    call check('offsets count from 0', all(turned == ranks - 1 - counts))
  end subroutine

  subroutine test_regions()
    type(mullion_region) :: grid, flags
    real(real64), pointer :: cells(:)
    integer(int64), pointer :: marks(:)
    real(real64) :: pair(2)
    integer(int64) :: seen
    integer :: winners
    logical :: swapped

    call mullion_region_create(team, 4 + rank, grid, cells)
    call mullion_region_create(team, 4_int64, flags, marks)
    call check('a part is a zeroed array', size(cells) == 4 + rank .and. all(cells == 0))
    cells(1:2) = [0.5d0, dble(rank)]
    call mullion_barrier(team)
    call mullion_get(grid, right, 1, pair)
    call check('a get sees what was assigned to the array', all(pair == [0.5d0, dble(right)]))
    call mullion_put(grid, right, 3, dble(rank))
    call mullion_put_signal(grid, right, 4, [7d0], flags, 1, mullion_signal_add, 2)
    call mullion_wait_until(flags, 1, mullion_greater_equal, 2_int64)
    call check('an index counts from 1, and a signal follows its data', all(cells(3:4) == [left, 7]))

    call mullion_atomic_apply(flags, 0, 2, mullion_sum, 3_int64)
    call mullion_atomic_compare_exchange(flags, 0, 3, 0_int64, 1_int64, swapped)
    call mullion_atomic_store(flags, right, 4, 9_int64, seen)
    call mullion_allreduce(team, merge(1, 0, swapped), winners, mullion_sum)
    call check('one rank wins a swap, and a store gives what was there', winners == 1 .and. seen == 0)
    call mullion_atomic_load(flags, 0, 2, seen)
    call check('no atomic update is lost', seen == 3 * ranks)
    call mullion_region_close(grid)
    call mullion_region_free(grid)
    call mullion_region_free(flags)
  end subroutine

  logical function says(status, expected, words)
    integer, intent(in) :: status, expected
    character(*), intent(in) :: words
    character(:), allocatable :: message
    message = mullion_last_error()
    says = status == expected .and. index(message, words) > 0
  end function

  subroutine test_mistakes()
    type(mullion_region) :: grid
    type(mullion_team) :: other
    integer, pointer :: cells(:)
    integer :: numbers(6), status

    numbers = 1
    call mullion_allreduce(team, numbers(1:5:2), mullion_sum, status=status)
    call check('an array with gaps is refused', says(status, mullion_error_invalid_argument, 'not contiguous'))
    call mullion_allreduce(team, numbers(1:2), numbers(3:5), mullion_sum, status=status)
    call check('sizes must match', status == mullion_error_invalid_argument .and. all(numbers == 1))
    call mullion_team_create(MPI_COMM_WORLD%MPI_VAL, other, 'transport=pigeon', status)
    call check('a bad setting is named', says(status, mullion_error_bad_setting, 'pigeon'))
    call mullion_region_create(team, 2, grid, cells)
    call mullion_put(grid, right, 1, 1.0, status=status)
    call check('a region keeps its type', says(status, mullion_error_invalid_argument, 'holds int32, not float32'))
    call mullion_put(grid, right, 0, 1, status=status)
    call check('there is no index 0', status == mullion_error_out_of_range)
    call mullion_barrier(team, status=status)
    call check('the team and the region are as they were', status == mullion_success .and. all(cells == 0))
    call mullion_region_free(grid)
  end subroutine

end program
