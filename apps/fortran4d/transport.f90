! u_t + v . grad u = D lap u on the periodic unit cube in four dimensions, by centred
! differences and Heun's method. The last two axes are divided among the ranks.
!
! It reads transport.nml, and each rank writes u.NNNN with two records: the grid's size and the
! bounds of the rank's block, and then the block.
program transport
  implicit none
  include 'mpif.h'
  integer, parameter :: dp = kind(1d0)
  real(dp), parameter :: pi = acos(-1d0)

  integer :: n(4), steps
  real(dp) :: velocity(4), diffusion, end_time
  namelist /model/ n, steps, velocity, diffusion, end_time

  integer :: cart, rank, lo(4), hi(4), step, unit, ierr
  real(dp), allocatable :: u(:, :, :, :), guess(:, :, :, :)
  real(dp) :: dt
  character(len=16) :: name

  call MPI_Init(ierr)
  open (newunit=unit, file='transport.nml', status='old', action='read')
  read (unit, nml=model)
  close (unit)
  call divide_grid()

  allocate (u(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3), lo(4):hi(4)))
  call set_initial_values()
  dt = end_time/steps
  do step = 1, steps
    guess = u + dt*slope(u)
    u = (u + guess + dt*slope(guess))/2
  end do

  write (name, '(a, i4.4)') 'u.', rank
  open (newunit=unit, file=name, form='unformatted', status='replace')
  write (unit) n, lo, hi
  write (unit) u
  close (unit)
  call MPI_Finalize(ierr)

contains

  subroutine divide_grid()
    integer :: ranks, parts(4), place(4)

    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
    parts = [1, 1, 0, 0]
    call MPI_Dims_create(ranks, 4, parts, ierr)
    if (any(parts > n)) error stop 'too many ranks for this grid'
    call MPI_Cart_create(MPI_COMM_WORLD, 4, parts, spread(.true., 1, 4), .false., cart, ierr)
    call MPI_Comm_rank(cart, rank, ierr)
    call MPI_Cart_coords(cart, rank, 4, place, ierr)
    lo = n*place/parts + 1
    hi = n*(place + 1)/parts
  end subroutine

  subroutine set_initial_values()
    integer :: i, j, k, l

    do concurrent(i=lo(1):hi(1), j=lo(2):hi(2), k=lo(3):hi(3), l=lo(4):hi(4))
      u(i, j, k, l) = product(1 + sin(2*pi*([i, j, k, l] - 1)/n)/2)
    end do
  end subroutine

  function slope(w)
    real(dp), intent(in) :: w(:, :, :, :)
    real(dp), allocatable :: slope(:, :, :, :), above(:, :, :, :), below(:, :, :, :)
    integer :: axis

    slope = 0*w
    do axis = 1, 4
      above = neighbours(w, axis, 1)
      below = neighbours(w, axis, -1)
      slope = slope - velocity(axis)*n(axis)*(above - below)/2 &
              + diffusion*n(axis)**2*(above - 2*w + below)
    end do
  end function

  ! The value one point along an axis. What wraps around the block comes from the next rank.
  function neighbours(w, axis, shift)
    real(dp), intent(in) :: w(:, :, :, :)
    integer, intent(in) :: axis, shift
    real(dp), allocatable :: neighbours(:, :, :, :), face(:, :, :, :)
    integer :: a(4), b(4), from, to

    neighbours = cshift(w, shift, axis)
    a = 1
    b = shape(w)
    if (shift > 0) a(axis) = b(axis)
    b(axis) = a(axis)
    face = neighbours(a(1):b(1), a(2):b(2), a(3):b(3), a(4):b(4))
    call MPI_Cart_shift(cart, axis - 1, -shift, from, to, ierr)
    call MPI_Sendrecv_replace(face, size(face), MPI_DOUBLE_PRECISION, to, 0, from, 0, cart, &
                              MPI_STATUS_IGNORE, ierr)
    neighbours(a(1):b(1), a(2):b(2), a(3):b(3), a(4):b(4)) = face
  end function

end program
