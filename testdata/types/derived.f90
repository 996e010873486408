! Arrays that count from one, a string, and an array that is a descriptor.
module derived
  type point
    integer(1) :: k
    real :: a(3, 0:4)
    character(len=7) :: s
    real, allocatable :: d(:)
    complex :: z
  end type
  type(point) :: origin
end module
