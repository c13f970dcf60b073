! The collectives, send and receive, on scalars or arrays of ELEMENT.

subroutine typed_broadcast_in_place(team, data, root, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(inout) :: data(..)
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, broadcast, element_code, array_of(data), &
                  request=request, stream=stream, status=status, root=root)
end subroutine

subroutine typed_reduce(team, input, output, op, root, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  type(mullion_op), intent(in) :: op
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, reduce, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, op=op, root=root)
end subroutine

subroutine typed_reduce_in_place(team, data, op, root, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(inout) :: data(..)
  type(mullion_op), intent(in) :: op
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, reduce, element_code, array_of(data), &
                  request=request, stream=stream, status=status, op=op, root=root)
end subroutine

subroutine typed_allreduce(team, input, output, op, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  type(mullion_op), intent(in) :: op
#include "completion.inc"
  call collective(team, allreduce, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, op=op)
end subroutine

subroutine typed_allreduce_in_place(team, data, op, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(inout) :: data(..)
  type(mullion_op), intent(in) :: op
#include "completion.inc"
  call collective(team, allreduce, element_code, array_of(data), &
                  request=request, stream=stream, status=status, op=op)
end subroutine

subroutine typed_reduce_scatter(team, input, output, op, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  type(mullion_op), intent(in) :: op
#include "completion.inc"
  call collective(team, reduce_scatter, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, op=op)
end subroutine

subroutine typed_scan(team, input, output, op, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  type(mullion_op), intent(in) :: op
#include "completion.inc"
  call collective(team, scan_inclusive, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, op=op)
end subroutine

subroutine typed_exscan(team, input, output, op, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  type(mullion_op), intent(in) :: op
#include "completion.inc"
  call collective(team, scan_exclusive, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, op=op)
end subroutine

subroutine typed_allgather(team, input, output, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
#include "completion.inc"
  call collective(team, allgather, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status)
end subroutine

subroutine typed_alltoall(team, input, output, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
#include "completion.inc"
  call collective(team, alltoall, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status)
end subroutine

subroutine typed_gather(team, input, output, root, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, gather, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, root=root)
end subroutine

subroutine typed_scatter(team, input, output, root, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, scatter, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, root=root)
end subroutine

subroutine typed_allgatherv(team, input, output, counts, offsets, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: counts(:)
  integer, intent(in), optional :: offsets(:)
#include "completion.inc"
  call collective(team, allgatherv, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, &
                  counts=counts, offsets=offsets)
end subroutine

subroutine typed_alltoallv(team, input, input_counts, output, counts, input_offsets, offsets, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: input_counts(:), counts(:)
  integer, intent(in), optional :: input_offsets(:), offsets(:)
#include "completion.inc"
  call collective(team, alltoallv, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, &
                  counts=counts, offsets=offsets, input_counts=input_counts, input_offsets=input_offsets)
end subroutine

subroutine typed_gatherv(team, input, output, counts, root, offsets, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: counts(:)
  integer, intent(in), optional :: offsets(:)
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, gatherv, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, root=root, &
                  counts=counts, offsets=offsets)
end subroutine

subroutine typed_scatterv(team, input, output, counts, root, offsets, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: counts(:)
  integer, intent(in), optional :: offsets(:)
  integer, intent(in) :: root
#include "completion.inc"
  call collective(team, scatterv, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, root=root, &
                  input_counts=counts, input_offsets=offsets)
end subroutine

subroutine typed_reduce_scatterv(team, input, output, counts, op, offsets, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: counts(:)
  integer, intent(in), optional :: offsets(:)
  type(mullion_op), intent(in) :: op
#include "completion.inc"
  call collective(team, reduce_scatterv, element_code, array_of(input), array_of(output), &
                  request=request, stream=stream, status=status, op=op, &
                  input_counts=counts, input_offsets=offsets)
end subroutine

subroutine typed_send(team, input, to, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(in) :: input(..)
  integer, intent(in) :: to
#include "completion.inc"
  type(array) :: own
  own = array_of(input)
  if (refused(own, c_null_ptr, status)) return
  call finish(c_send(team%handle, own%data, own%length, element_code, int(to, c_int), how(request, stream)), status)
end subroutine

subroutine typed_receive(team, output, from, request, stream, status)
  type(mullion_team), intent(in) :: team
  ELEMENT, target, asynchronous, intent(inout) :: output(..)
  integer, intent(in) :: from
#include "completion.inc"
  type(array) :: own
  own = array_of(output)
  if (refused(own, c_null_ptr, status)) return
  call finish(c_receive(team%handle, own%data, own%length, element_code, int(from, c_int), how(request, stream)), status)
end subroutine
