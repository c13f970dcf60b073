! The C functions that the module calls.
interface
  integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
    import
    type(c_ptr), value :: text
  end function
  type(c_ptr) function c_last_error() bind(c, name='mullion_last_error')
    import
  end function
  type(completion) function c_blocking() bind(c, name='mullion_blocking')
    import
  end function
  type(completion) function c_nonblocking(request) bind(c, name='mullion_nonblocking')
    import
    type(c_ptr), value :: request
  end function
  type(completion) function c_on_stream(stream) bind(c, name='mullion_on_stream')
    import
    type(c_ptr), value :: stream
  end function
  integer(c_int) function c_wait(request) bind(c, name='mullion_wait')
    import
    type(c_ptr) :: request
  end function
  integer(c_int) function c_test(request, is_complete) bind(c, name='mullion_test')
    import
    type(c_ptr) :: request
    integer(c_int) :: is_complete
  end function
  integer(c_int) function c_team_create(communicator, settings, team) bind(c, name='mullion_fortran_team_create')
    import
    integer(c_int), value :: communicator
    character(kind=c_char), intent(in) :: settings(*)
    type(c_ptr) :: team
  end function
  integer(c_int) function c_team_split(team, color, key, part) bind(c, name='mullion_team_split')
    import
    type(c_ptr), value :: team
    integer(c_int), value :: color, key
    type(c_ptr) :: part
  end function
  integer(c_int) function c_team_node(team, node) bind(c, name='mullion_team_node')
    import
    type(c_ptr), value :: team
    type(c_ptr) :: node
  end function
  subroutine c_team_free(team) bind(c, name='mullion_team_free')
    import
    type(c_ptr) :: team
  end subroutine
  integer(c_int) function c_team_rank(team) bind(c, name='mullion_team_rank')
    import
    type(c_ptr), value :: team
  end function
  integer(c_int) function c_team_size(team) bind(c, name='mullion_team_size')
    import
    type(c_ptr), value :: team
  end function
  integer(c_int) function c_team_progress(team) bind(c, name='mullion_team_progress')
    import
    type(c_ptr), value :: team
  end function
  integer(c_int) function c_stop_progress_thread() bind(c, name='mullion_stop_progress_thread')
    import
  end function
  integer(c_int) function c_team_quiet(team) bind(c, name='mullion_team_quiet')
    import
    type(c_ptr), value :: team
  end function
  integer(c_int) function c_team_fence(team) bind(c, name='mullion_team_fence')
    import
    type(c_ptr), value :: team
  end function
  integer(c_int) function c_team_abort(team, reason) bind(c, name='mullion_team_abort')
    import
    type(c_ptr), value :: team
    character(kind=c_char), intent(in) :: reason(*)
  end function
  integer(c_int) function c_gpu_use_nearest_device(team, device) bind(c, name='mullion_gpu_use_nearest_device')
    import
    type(c_ptr), value :: team, device
  end function
  integer(c_int) function c_gpu_synchronize(team, stream) bind(c, name='mullion_gpu_synchronize')
    import
    type(c_ptr), value :: team, stream
  end function
  integer(c_int) function c_collective(team, kind, input, output, element, op, root, when) &
      bind(c, name='mullion_fortran_collective')
    import
    type(c_ptr), value :: team
    integer(c_int), value :: kind, element, op, root
    type(array), intent(in) :: input, output
    type(completion), value :: when
  end function
  integer(c_int) function c_check(values, element, region) bind(c, name='mullion_fortran_check')
    import
    type(array), intent(in) :: values
    integer(c_int), value :: element
    type(c_ptr), value :: region
  end function
  integer(c_int) function c_send(team, input, count, element, to, when) bind(c, name='mullion_send')
    import
    type(c_ptr), value :: team, input
    integer(c_int64_t), value :: count
    integer(c_int), value :: element, to
    type(completion), value :: when
  end function
  integer(c_int) function c_receive(team, output, count, element, from, when) bind(c, name='mullion_receive')
    import
    type(c_ptr), value :: team, output
    integer(c_int64_t), value :: count
    integer(c_int), value :: element, from
    type(completion), value :: when
  end function
  integer(c_int) function c_region_create(team, count, element, region) bind(c, name='mullion_region_create')
    import
    type(c_ptr), value :: team
    integer(c_int64_t), value :: count
    integer(c_int), value :: element
    type(c_ptr) :: region
  end function
  integer(c_int) function c_region_part(region, rank, data, count) bind(c, name='mullion_region_part')
    import
    type(c_ptr), value :: region
    integer(c_int), value :: rank
    type(c_ptr) :: data
    integer(c_int64_t) :: count
  end function
  integer(c_int) function c_region_close(region) bind(c, name='mullion_region_close')
    import
    type(c_ptr), value :: region
  end function
  subroutine c_region_free(region) bind(c, name='mullion_region_free')
    import
    type(c_ptr) :: region
  end subroutine
  integer(c_int) function c_put(region, rank, offset, values, count, when) bind(c, name='mullion_put')
    import
    type(c_ptr), value :: region, values
    integer(c_int), value :: rank
    integer(c_int64_t), value :: offset, count
    type(completion), value :: when
  end function
  integer(c_int) function c_get(region, rank, offset, values, count, when) bind(c, name='mullion_get')
    import
    type(c_ptr), value :: region, values
    integer(c_int), value :: rank
    integer(c_int64_t), value :: offset, count
    type(completion), value :: when
  end function
  integer(c_int) function c_put_signal(region, rank, offset, values, count, flags, flag, signal, amount, when) &
      bind(c, name='mullion_put_signal')
    import
    type(c_ptr), value :: region, values, flags
    integer(c_int), value :: rank, signal
    integer(c_int64_t), value :: offset, count, flag, amount
    type(completion), value :: when
  end function
  integer(c_int) function c_wait_until(region, offset, compare, awaited) bind(c, name='mullion_wait_until')
    import
    type(c_ptr), value :: region, awaited
    integer(c_int64_t), value :: offset
    integer(c_int), value :: compare
  end function
  integer(c_int) function c_atomic_load(region, rank, offset, values, count, when) bind(c, name='mullion_atomic_load')
    import
    type(c_ptr), value :: region, values
    integer(c_int), value :: rank
    integer(c_int64_t), value :: offset, count
    type(completion), value :: when
  end function
  integer(c_int) function c_atomic_store(region, rank, offset, values, before, count, when) &
      bind(c, name='mullion_atomic_store')
    import
    type(c_ptr), value :: region, values, before
    integer(c_int), value :: rank
    integer(c_int64_t), value :: offset, count
    type(completion), value :: when
  end function
  integer(c_int) function c_atomic_apply(region, rank, offset, op, values, before, count, when) &
      bind(c, name='mullion_atomic_apply')
    import
    type(c_ptr), value :: region, values, before
    integer(c_int), value :: rank, op
    integer(c_int64_t), value :: offset, count
    type(completion), value :: when
  end function
  integer(c_int) function c_atomic_compare_exchange(region, rank, offset, expected, desired, before, swapped) &
      bind(c, name='mullion_atomic_compare_exchange')
    import
    type(c_ptr), value :: region, expected, desired, before
    integer(c_int), value :: rank
    integer(c_int64_t), value :: offset
    integer(c_int) :: swapped
  end function
end interface
