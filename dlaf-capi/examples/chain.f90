! The lowest modes of a chain of springs. It knows only ScaLAPACK, and the order of the libraries
! has dlaf serve its call.
!
!   mpifort chain.f90 -L$PREFIX/lib -Wl,-rpath,$PREFIX/lib -ldlaf_scalapack -lscalapack-openmpi -o chain
!   DLAF_SCALAPACK_REPORT=1 mpirun -n 2 ./chain
program chain
  implicit none
  integer, parameter :: n = 3000, nb = 64
  integer, external :: numroc
  integer :: rank, ranks, context, desc(9), info, j, liwork(1)
  integer, allocatable :: iwork(:)
  double precision :: w(n), lwork(1)
  double precision, allocatable :: a(:, :), z(:, :), work(:)

  call blacs_pinfo(rank, ranks)
  call blacs_get(0, 0, context)
  call blacs_gridinit(context, 'R', 1, ranks)
  call descinit(desc, n, n, nb, nb, 0, 0, context, n, info)

  allocate (a(n, numroc(n, nb, rank, 0, ranks)), source=0d0)
  allocate (z, mold=a)
  do j = 1, n
    call pdelset(a, j, j, desc, 2d0)
    if (j < n) call pdelset(a, j + 1, j, desc, -1d0)
  end do

  call pdsyevd('V', 'L', n, a, 1, 1, desc, w, z, 1, 1, desc, lwork, -1, liwork, -1, info)
  allocate (work(int(lwork(1))), iwork(liwork(1)))
  call pdsyevd('V', 'L', n, a, 1, 1, desc, w, z, 1, 1, desc, work, size(work), iwork, size(iwork), info)
  if (info /= 0) error stop 'pdsyevd has failed'
  if (rank == 0) print '(a, i0, a, es12.6)', ('mode ', j, ': ', w(j), j = 1, 3)

  call blacs_gridexit(context)
  call blacs_exit(0)
end program
