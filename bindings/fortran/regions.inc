! Regions of ELEMENT, and their operations. An index counts from 1, like that of the array which shows a part.

subroutine typed_region_create(team, count, region, part, status)
  type(mullion_team), intent(in) :: team
  class(*), intent(in) :: count
  type(mullion_region), intent(out) :: region
  ELEMENT, pointer, intent(out) :: part(:)
  integer, intent(out), optional :: status
  part => null()
  call finish(c_region_create(team%handle, wide(count), element_code, region%handle), status)
  if (c_associated(region%handle)) call typed_region_part(region, int(c_team_rank(team%handle)), part, status)
end subroutine

subroutine typed_region_part(region, rank, part, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  ELEMENT, pointer, intent(out) :: part(:)
  integer, intent(out), optional :: status
  ELEMENT, target, save :: nothing(0)
  type(c_ptr) :: data
  integer(c_int64_t) :: count
  part => null()
  data = c_null_ptr
  count = -1
  if (refused(array(), region%handle, status)) return
  call finish(c_region_part(region%handle, int(rank, c_int), data, count), status)
  if (count == 0) part => nothing
  if (c_associated(data)) call c_f_pointer(data, part, [count])
end subroutine

subroutine typed_put(region, rank, index, values, request, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  class(*), intent(in) :: index
  ELEMENT, target, asynchronous, intent(in) :: values(..)
  type(mullion_request), target, optional :: request
  integer, intent(out), optional :: status
  type(array) :: own
  own = array_of(values)
  if (refused(own, region%handle, status)) return
  call finish(c_put(region%handle, int(rank, c_int), wide(index) - 1, own%data, own%length, how(request)), status)
end subroutine

subroutine typed_get(region, rank, index, values, request, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  class(*), intent(in) :: index
  ELEMENT, target, asynchronous, intent(inout) :: values(..)
  type(mullion_request), target, optional :: request
  integer, intent(out), optional :: status
  type(array) :: own
  own = array_of(values)
  if (refused(own, region%handle, status)) return
  call finish(c_get(region%handle, int(rank, c_int), wide(index) - 1, own%data, own%length, how(request)), status)
end subroutine

subroutine typed_put_signal(region, rank, index, values, flags, flag, signal, amount, request, status)
  type(mullion_region), intent(in) :: region, flags
  integer, intent(in) :: rank
  class(*), intent(in) :: index, flag, amount
  ELEMENT, target, asynchronous, intent(in) :: values(..)
  type(mullion_signal), intent(in) :: signal
  type(mullion_request), target, optional :: request
  integer, intent(out), optional :: status
  type(array) :: own
  own = array_of(values)
  if (refused(own, region%handle, status)) return
  call finish(c_put_signal(region%handle, int(rank, c_int), wide(index) - 1, own%data, own%length, flags%handle, &
                           wide(flag) - 1, signal%code, wide(amount), how(request)), status)
end subroutine

subroutine typed_wait_until(region, index, compare, value, status)
  type(mullion_region), intent(in) :: region
  class(*), intent(in) :: index
  type(mullion_compare), intent(in) :: compare
  ELEMENT, target, intent(in) :: value
  integer, intent(out), optional :: status
  if (refused(array(), region%handle, status)) return
  call finish(c_wait_until(region%handle, wide(index) - 1, compare%code, c_loc(value)), status)
end subroutine

subroutine typed_atomic_load(region, rank, index, value, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  class(*), intent(in) :: index
  ELEMENT, target, intent(out) :: value
  integer, intent(out), optional :: status
  if (refused(array(), region%handle, status)) return
  call finish(c_atomic_load(region%handle, int(rank, c_int), wide(index) - 1, c_loc(value), 1_c_int64_t, how()), status)
end subroutine

subroutine typed_atomic_store(region, rank, index, value, before, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  class(*), intent(in) :: index
  ELEMENT, target, intent(in) :: value
  ELEMENT, target, intent(out), optional :: before
  integer, intent(out), optional :: status
  if (refused(array(), region%handle, status)) return
  call finish(c_atomic_store(region%handle, int(rank, c_int), wide(index) - 1, c_loc(value), place_of(before), &
                             1_c_int64_t, how()), status)
end subroutine

subroutine typed_atomic_apply(region, rank, index, op, value, before, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  class(*), intent(in) :: index
  type(mullion_op), intent(in) :: op
  ELEMENT, target, intent(in) :: value
  ELEMENT, target, intent(out), optional :: before
  integer, intent(out), optional :: status
  if (refused(array(), region%handle, status)) return
  call finish(c_atomic_apply(region%handle, int(rank, c_int), wide(index) - 1, op%code, c_loc(value), place_of(before), &
                             1_c_int64_t, how()), status)
end subroutine

subroutine typed_atomic_compare_exchange(region, rank, index, expected, desired, swapped, before, status)
  type(mullion_region), intent(in) :: region
  integer, intent(in) :: rank
  class(*), intent(in) :: index
  ELEMENT, target, intent(in) :: expected, desired
  logical, intent(out) :: swapped
  ELEMENT, target, intent(out), optional :: before
  integer, intent(out), optional :: status
  integer(c_int) :: has_swapped
  swapped = .false.
  has_swapped = 0
  if (refused(array(), region%handle, status)) return
  call finish(c_atomic_compare_exchange(region%handle, int(rank, c_int), wide(index) - 1, c_loc(expected), &
                                        c_loc(desired), place_of(before), has_swapped), status)
  swapped = has_swapped /= 0
end subroutine

type(c_ptr) function place_of(value)
  ELEMENT, target, optional :: value
  place_of = c_null_ptr
  if (present(value)) place_of = c_loc(value)
end function

! Whether the array has gaps, or the region holds another type.
logical function refused(own, region, status)
  type(array), intent(in) :: own
  type(c_ptr), intent(in) :: region
  integer, intent(out), optional :: status
  integer(c_int) :: code
  code = c_check(own, element_code, region)
  call finish(code, status)
  refused = code /= mullion_success
end function
