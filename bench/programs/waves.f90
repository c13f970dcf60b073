! Heat spreads along a ring of columns, of which each image has some and puts its edges to its neighbours.
! A sine is an eigenvector of the stencil, so its height after any number of steps is known.
!
! usage: waves STEPS
program waves
  implicit none
  integer, parameter :: rows = 32, columns = 16
  double precision, parameter :: pi = acos(-1d0), rate = 1d-3
  double precision, allocatable :: heat(:, :)[:]
  double precision :: next(rows, columns), sine(columns), angle, error
  character(16) :: argument
  integer :: steps, step, column, left, right

  call get_command_argument(1, argument)
  read (argument, *) steps
  left = modulo(this_image() - 2, num_images()) + 1
  right = modulo(this_image(), num_images()) + 1
  angle = 2 * pi / (columns * num_images())
  sine = sin(angle * [((this_image() - 1) * columns + column, column = 1, columns)])
  allocate (heat(rows, 0:columns + 1)[*])
  heat(:, 1:columns) = spread(sine, 1, rows)

  do step = 1, steps
    sync all
    heat(:, 0)[right] = heat(:, columns)
    heat(:, columns + 1)[left] = heat(:, 1)
    sync all
    next = (1 - 2 * rate) * heat(:, 1:columns) + rate * (heat(:, :columns - 1) + heat(:, 2:))
    heat(:, 1:columns) = next
  end do

  error = maxval(abs(heat(:, 1:columns) - spread(sine, 1, rows) * (1 - 2 * rate * (1 - cos(angle)))**steps))
  call co_max(error)
  if (this_image() == 1) print '(a, es12.4)', 'answer error', error
end program
