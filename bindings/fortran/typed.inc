! The rest of a module for the type ELEMENT, whose number in C is element_code. Such modules' generic names merge.
private
public :: mullion_broadcast, mullion_reduce, mullion_allreduce, mullion_reduce_scatter, mullion_scan, &
          mullion_exscan, mullion_allgather, mullion_alltoall, mullion_gather, mullion_scatter, mullion_allgatherv, &
          mullion_alltoallv, mullion_gatherv, mullion_scatterv, mullion_reduce_scatterv, mullion_send, &
          mullion_receive, mullion_region_create, mullion_region_part, mullion_put, mullion_get, mullion_put_signal, &
          mullion_wait_until, mullion_atomic_load, mullion_atomic_store, mullion_atomic_apply, &
          mullion_atomic_compare_exchange

interface mullion_broadcast
  module procedure typed_broadcast_in_place
end interface
interface mullion_reduce
  module procedure typed_reduce, typed_reduce_in_place
end interface
interface mullion_allreduce
  module procedure typed_allreduce, typed_allreduce_in_place
end interface
interface mullion_reduce_scatter
  module procedure typed_reduce_scatter
end interface
interface mullion_scan
  module procedure typed_scan
end interface
interface mullion_exscan
  module procedure typed_exscan
end interface
interface mullion_allgather
  module procedure typed_allgather
end interface
interface mullion_alltoall
  module procedure typed_alltoall
end interface
interface mullion_gather
  module procedure typed_gather
end interface
interface mullion_scatter
  module procedure typed_scatter
end interface
interface mullion_allgatherv
  module procedure typed_allgatherv
end interface
interface mullion_alltoallv
  module procedure typed_alltoallv
end interface
interface mullion_gatherv
  module procedure typed_gatherv
end interface
interface mullion_scatterv
  module procedure typed_scatterv
end interface
interface mullion_reduce_scatterv
  module procedure typed_reduce_scatterv
end interface
interface mullion_send
  module procedure typed_send
end interface
interface mullion_receive
  module procedure typed_receive
end interface
interface mullion_region_create
  module procedure typed_region_create
end interface
interface mullion_region_part
  module procedure typed_region_part
end interface
interface mullion_put
  module procedure typed_put
end interface
interface mullion_get
  module procedure typed_get
end interface
interface mullion_put_signal
  module procedure typed_put_signal
end interface
interface mullion_wait_until
  module procedure typed_wait_until
end interface
interface mullion_atomic_load
  module procedure typed_atomic_load
end interface
interface mullion_atomic_store
  module procedure typed_atomic_store
end interface
interface mullion_atomic_apply
  module procedure typed_atomic_apply
end interface
interface mullion_atomic_compare_exchange
  module procedure typed_atomic_compare_exchange
end interface

contains

#include "collectives.inc"
#include "regions.inc"
