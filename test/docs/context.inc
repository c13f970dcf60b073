! What the manual's Fortran samples take as given.
use mpi_f08
use mullion
implicit none
integer :: n = 1, right = 0
