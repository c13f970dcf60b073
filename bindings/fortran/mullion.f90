! Mullion's Fortran API. docs/c-and-fortran.md describes it.
module mullion
  use mullion_core
  use mullion_int32
  use mullion_int64
  use mullion_float32
  use mullion_float64
  use mullion_complex64
  use mullion_complex128
  implicit none
  private

  public :: mullion_team, mullion_region, mullion_request, mullion_op, mullion_signal, mullion_compare
  public :: mullion_success, mullion_error_invalid_argument, mullion_error_out_of_range, mullion_error_bad_setting, &
            mullion_error_out_of_memory, mullion_error_unsupported, mullion_error_mismatch, mullion_error_timeout, &
            mullion_error_aborted, mullion_error_mpi, mullion_error_gpu, mullion_last_error
  public :: mullion_sum, mullion_prod, mullion_min, mullion_max, mullion_avg, mullion_bit_and, mullion_bit_or, &
            mullion_bit_xor, mullion_signal_set, mullion_signal_add, mullion_equal, mullion_not_equal, &
            mullion_greater, mullion_greater_equal, mullion_less, mullion_less_equal
  public :: mullion_team_create, mullion_team_split, mullion_team_node, mullion_team_free, mullion_team_rank, &
            mullion_team_size, mullion_team_progress, mullion_team_quiet, mullion_team_fence, mullion_team_abort, &
            mullion_gpu_use_nearest_device, mullion_gpu_synchronize, mullion_wait, mullion_test, mullion_barrier, &
            mullion_region_close, mullion_region_free, mullion_stop_progress_thread
  public :: mullion_broadcast, mullion_reduce, mullion_allreduce, mullion_reduce_scatter, mullion_scan, &
            mullion_exscan, mullion_allgather, mullion_alltoall, mullion_gather, mullion_scatter, &
            mullion_allgatherv, mullion_alltoallv, mullion_gatherv, mullion_scatterv, mullion_reduce_scatterv, &
            mullion_send, mullion_receive, mullion_region_create, mullion_region_part, mullion_put, mullion_get, &
            mullion_put_signal, mullion_wait_until, mullion_atomic_load, mullion_atomic_store, mullion_atomic_apply, &
            mullion_atomic_compare_exchange

contains

  ! Collective. With mpi_f08, pass a communicator's MPI_VAL. `settings` is as in 'timeout=5s; transport=message'.
  subroutine mullion_team_create(communicator, team, settings, status)
    integer, intent(in) :: communicator
    type(mullion_team), intent(out) :: team
    character(*), intent(in), optional :: settings
    integer, intent(out), optional :: status
    call finish(c_team_create(int(communicator, c_int), c_text(settings), team%handle), status)
  end subroutine

  ! Collective. A negative colour gives a team of size 0.
  subroutine mullion_team_split(team, color, key, part, status)
    type(mullion_team), intent(in) :: team
    integer, intent(in) :: color, key
    type(mullion_team), intent(out) :: part
    integer, intent(out), optional :: status
    call finish(c_team_split(team%handle, int(color, c_int), int(key, c_int), part%handle), status)
  end subroutine

  ! Collective.
  subroutine mullion_team_node(team, node, status)
    type(mullion_team), intent(in) :: team
    type(mullion_team), intent(out) :: node
    integer, intent(out), optional :: status
    call finish(c_team_node(team%handle, node%handle), status)
  end subroutine

  subroutine mullion_team_free(team)
    type(mullion_team), intent(inout) :: team
    call c_team_free(team%handle)
  end subroutine

  ! Ranks count from 0, as in MPI.
  integer function mullion_team_rank(team)
    type(mullion_team), intent(in) :: team
    mullion_team_rank = c_team_rank(team%handle)
  end function

  integer function mullion_team_size(team)
    type(mullion_team), intent(in) :: team
    mullion_team_size = c_team_size(team%handle)
  end function

  subroutine mullion_team_progress(team, status)
    type(mullion_team), intent(in) :: team
    integer, intent(out), optional :: status
    call finish(c_team_progress(team%handle), status)
  end subroutine

  subroutine mullion_stop_progress_thread(status)
    integer, intent(out), optional :: status
    call finish(c_stop_progress_thread(), status)
  end subroutine

  subroutine mullion_team_quiet(team, status)
    type(mullion_team), intent(in) :: team
    integer, intent(out), optional :: status
    call finish(c_team_quiet(team%handle), status)
  end subroutine

  subroutine mullion_team_fence(team, status)
    type(mullion_team), intent(in) :: team
    integer, intent(out), optional :: status
    call finish(c_team_fence(team%handle), status)
  end subroutine

  subroutine mullion_team_abort(team, reason, status)
    type(mullion_team), intent(in) :: team
    character(*), intent(in), optional :: reason
    integer, intent(out), optional :: status
    call finish(c_team_abort(team%handle, c_text(reason)), status)
  end subroutine

  subroutine mullion_gpu_use_nearest_device(team, status)
    type(mullion_team), intent(in) :: team
    integer, intent(out), optional :: status
    call finish(c_gpu_use_nearest_device(team%handle, c_null_ptr), status)
  end subroutine

  subroutine mullion_gpu_synchronize(team, stream, status)
    type(mullion_team), intent(in) :: team
    type(c_ptr), intent(in) :: stream
    integer, intent(out), optional :: status
    call finish(c_gpu_synchronize(team%handle, stream), status)
  end subroutine

  subroutine mullion_wait(request, status)
    type(mullion_request), intent(inout) :: request
    integer, intent(out), optional :: status
    call finish(c_wait(request%handle), status)
  end subroutine

  subroutine mullion_test(request, is_complete, status)
    type(mullion_request), intent(inout) :: request
    logical, intent(out) :: is_complete
    integer, intent(out), optional :: status
    integer(c_int) :: answer
    call finish(c_test(request%handle, answer), status)
    is_complete = answer /= 0
  end subroutine

  subroutine mullion_barrier(team, request, stream, status)
    type(mullion_team), intent(in) :: team
    include 'completion.inc'
    call collective(team, barrier, int32_type, array(), request=request, stream=stream, status=status)
  end subroutine

  ! Collective and optional: gives the memory back now. Its array pointers must not be used again.
  subroutine mullion_region_close(region, status)
    type(mullion_region), intent(in) :: region
    integer, intent(out), optional :: status
    call finish(c_region_close(region%handle), status)
  end subroutine

  subroutine mullion_region_free(region)
    type(mullion_region), intent(inout) :: region
    call c_region_free(region%handle)
  end subroutine

  function c_text(text)
    character(*), intent(in), optional :: text
    character(:), allocatable :: c_text
    c_text = c_null_char
    if (present(text)) c_text = trim(text)//c_null_char
  end function

end module
