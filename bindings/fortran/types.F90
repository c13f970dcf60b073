! The same procedures for each type of element.

module mullion_int32
  use mullion_core
  implicit none
  integer(c_int), parameter :: element_code = int32_type
#define ELEMENT integer(c_int32_t)
#include "typed.inc"
#undef ELEMENT
end module

module mullion_int64
  use mullion_core
  implicit none
  integer(c_int), parameter :: element_code = int64_type
#define ELEMENT integer(c_int64_t)
#include "typed.inc"
#undef ELEMENT
end module

module mullion_float32
  use mullion_core
  implicit none
  integer(c_int), parameter :: element_code = float32_type
#define ELEMENT real(c_float)
#include "typed.inc"
#undef ELEMENT
end module

module mullion_float64
  use mullion_core
  implicit none
  integer(c_int), parameter :: element_code = float64_type
#define ELEMENT real(c_double)
#include "typed.inc"
#undef ELEMENT
end module

module mullion_complex64
  use mullion_core
  implicit none
  integer(c_int), parameter :: element_code = complex64_type
#define ELEMENT complex(c_float_complex)
#include "typed.inc"
#undef ELEMENT
end module

module mullion_complex128
  use mullion_core
  implicit none
  integer(c_int), parameter :: element_code = complex128_type
#define ELEMENT complex(c_double_complex)
#include "typed.inc"
#undef ELEMENT
end module
