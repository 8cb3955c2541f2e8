! Factors a diagonal matrix through libdlaf.so, on a grid of ScaLAPACK's.
program client
  use iso_c_binding
  implicit none
  interface
    subroutine dlaf_create_grid_from_blacs(context) bind(C)
      import
      integer(c_int), value :: context
    end subroutine
    subroutine dlaf_pdpotrf(uplo, n, a, ia, ja, desca, info) bind(C)
      import
      integer(c_signed_char), value :: uplo
      integer(c_int), value :: n, ia, ja
      real(c_double) :: a(*)
      integer(c_int) :: desca(9), info
    end subroutine
  end interface
  integer :: rank, ranks, context, desc(9), info
  real(c_double) :: a(2, 2), corner, expected(1, 1) = 9

  call blacs_pinfo(rank, ranks)
  call blacs_get(0, 0, context)
  call blacs_gridinit(context, 'R', 1, ranks)
  call descinit(desc, 2, 2, 1, 1, 0, 0, context, 2, info)
  call pdlaset('A', 2, 2, 0d0, 9d0, a, 1, 1, desc)
  call dlaf_create_grid_from_blacs(context)
  call dlaf_pdpotrf(iachar('L', c_signed_char), 2, a, 1, 1, desc, info)
  call pdelget('A', ' ', corner, a, 2, 2, desc)
  if (info == 0) call dpotrf('L', 1, expected, 1, info)
  if (info == 0 .and. abs(corner - expected(1, 1)) < 1d-14) print '(a)', 'passed'
  call blacs_exit(0)
end program
