! The handles and constants, the C functions behind them, and what turns Fortran's arguments into C's.
module mullion_core
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  type :: mullion_team
    type(c_ptr) :: handle = c_null_ptr
  end type
  type :: mullion_region
    type(c_ptr) :: handle = c_null_ptr
  end type
  type :: mullion_request
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! As in mullion.h.
  enum, bind(c)
    enumerator :: mullion_success, mullion_error_invalid_argument, mullion_error_out_of_range, &
                  mullion_error_bad_setting, mullion_error_out_of_memory, mullion_error_unsupported, &
                  mullion_error_mismatch, mullion_error_timeout, mullion_error_aborted, mullion_error_mpi, &
                  mullion_error_gpu
  end enum
  integer(c_int), parameter :: int32_type = 4, int64_type = 5, float32_type = 12, float64_type = 13, &
                               complex64_type = 17, complex128_type = 18

  type :: mullion_op
    integer(c_int) :: code
  end type
  type(mullion_op), parameter :: mullion_sum = mullion_op(0), mullion_prod = mullion_op(1), &
    mullion_min = mullion_op(2), mullion_max = mullion_op(3), mullion_avg = mullion_op(4), &
    mullion_bit_and = mullion_op(8), mullion_bit_or = mullion_op(9), mullion_bit_xor = mullion_op(10)

  type :: mullion_signal
    integer(c_int) :: code
  end type
  type(mullion_signal), parameter :: mullion_signal_set = mullion_signal(0), mullion_signal_add = mullion_signal(1)

  type :: mullion_compare
    integer(c_int) :: code
  end type
  type(mullion_compare), parameter :: mullion_equal = mullion_compare(0), mullion_not_equal = mullion_compare(1), &
    mullion_greater = mullion_compare(2), mullion_greater_equal = mullion_compare(3), &
    mullion_less = mullion_compare(4), mullion_less_equal = mullion_compare(5)

  ! As in collective_kind.hpp.
  enum, bind(c)
    enumerator :: barrier, broadcast, reduce, allreduce, reduce_scatter, allgather, alltoall, gather, scatter, fanin, &
                  fanout, scan_inclusive, scan_exclusive, allgatherv, alltoallv, gatherv, scatterv, reduce_scatterv
  end enum

  type, bind(c) :: completion
    integer(c_int) :: kind
    type(c_ptr) :: pointer
  end type

  ! As in bindings/c/for_fortran.cpp.
  type, bind(c) :: array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: length = 0
    type(c_ptr) :: counts = c_null_ptr, offsets = c_null_ptr
    integer(c_int64_t) :: shortest_list = 0
  end type

  include 'interfaces.inc'

contains

  ! Why this thread's last failed call failed.
  function mullion_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
    message = transfer(letters, repeat(' ', size(letters)))
  end function

  ! A failure ends the program, unless the caller has asked for the status.
  subroutine finish(code, status)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) then
      status = code
    else if (code /= mullion_success) then
      write (error_unit, '(2a)') 'mullion: ', mullion_last_error()
      error stop 1
    end if
  end subroutine

  function how(request, stream)
    type(mullion_request), target, optional :: request
    type(c_ptr), intent(in), optional :: stream
    type(completion) :: how
    how = c_blocking()
    if (present(request)) how = c_nonblocking(c_loc(request%handle))
    if (present(stream)) how = c_on_stream(stream)
  end function

  function array_of(data) result(described)
    type(*), target, optional :: data(..)
    type(array) :: described
    if (.not. present(data)) return
    described%length = size(data, kind=c_int64_t)
    if (described%length == 0) return
    described%length = merge(described%length, -1_c_int64_t, is_contiguous(data))
    if (described%length > 0) described%data = c_loc(data)
  end function

  ! An integer of either usual kind. Anything else is out of every range.
  elemental integer(c_int64_t) function wide(number)
    class(*), intent(in) :: number
    wide = -huge(wide)
    select type (number)
    type is (integer(c_int32_t))
      wide = number
    type is (integer(c_int64_t))
      wide = number
    end select
  end function

  ! Without an output it is in place. `counts` and `offsets` are the output's.
  subroutine collective(team, kind, element, input, output, op, root, request, stream, status, counts, offsets, &
                        input_counts, input_offsets)
    type(mullion_team), intent(in) :: team
    integer(c_int), intent(in) :: kind, element
    type(array), value :: input
    type(array), intent(in), optional :: output
    type(mullion_op), intent(in), optional :: op
    integer, intent(in), optional :: root
    type(mullion_request), target, optional :: request
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: status
    integer, intent(in), optional :: counts(:), offsets(:), input_counts(:), input_offsets(:)
    integer(c_int64_t), allocatable, target :: output_lists(:), input_lists(:)
    type(array) :: written
    integer(c_int) :: op_code, root_rank

    written = input
    if (present(output)) written = output
    if (present(counts)) call cut(written, output_lists, counts, offsets)
    if (present(input_counts)) call cut(input, input_lists, input_counts, input_offsets)
    op_code = 0
    if (present(op)) op_code = op%code
    root_rank = 0
    if (present(root)) root_rank = int(root, c_int)
    call finish(c_collective(team%handle, kind, input, written, element, op_code, root_rank, how(request, stream)), &
                status)
  end subroutine

  subroutine cut(buffer, lists, counts, offsets)
    type(array), intent(inout) :: buffer
    integer(c_int64_t), allocatable, target, intent(out) :: lists(:)
    integer, intent(in) :: counts(:)
    integer, intent(in), optional :: offsets(:)
    buffer%shortest_list = size(counts)
    if (present(offsets)) buffer%shortest_list = min(size(counts), size(offsets))
    if (buffer%shortest_list == 0) return
    lists = counts
    if (present(offsets)) lists = [counts, offsets]
    buffer%counts = c_loc(lists)
    if (present(offsets)) buffer%offsets = c_loc(lists(size(counts) + 1))
  end subroutine

end module
