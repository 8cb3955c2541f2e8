! A program for ELPA's Fortran module. It finds the modes of a chain, and prints the lowest three.
program modes
  use mpi
  use elpa
  implicit none
  integer, parameter :: n = 200, nev = 3, block = 16
  class(elpa_t), pointer :: solver
  class(elpa_autotune_t), pointer :: tuning
  real(8), allocatable :: a(:, :), q(:, :)
  complex(8), allocatable :: h(:, :), s(:, :), z(:, :)
  real(8) :: values(n), halves(n), norms(nev)
  integer, allocatable :: mine(:)
  integer :: rank, ranks, error, i, j, choice

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  mine = pack([(i, i = 1, n)], [(mod((i - 1) / block, ranks) == rank, i = 1, n)])
  allocate(a(size(mine), n), q(size(mine), n), s(size(mine), n), z(size(mine), n))
  do j = 1, n
    a(:, j) = merge(2, 0, mine == j) - merge(1, 0, abs(mine - j) == 1)
    s(:, j) = merge(2, 0, mine == j)
  end do
  h = a

  if (elpa_init(20200417) /= elpa_ok) error stop 1
  solver => elpa_allocate(error)
  call solver%set("na", n, error)
  call solver%set("nev", nev, error)
  call solver%set("nblk", block, error)
  call solver%set("local_nrows", size(mine), error)
  call solver%set("local_ncols", n, error)
  call solver%set("mpi_comm_parent", mpi_comm_world, error)
  call solver%set("process_row", rank, error)
  call solver%set("process_col", 0, error)
  if (solver%setup() /= elpa_ok) error stop 2
  call solver%set("no_such_name", 1, error)
  if (error /= elpa_error_entry_not_found) error stop 3
  call solver%set("solver", elpa_solver_2stage, error)
  call solver%get("solver", choice, error)
  if (choice /= elpa_solver_2stage) error stop 4

  call solver%eigenvectors(a, values, q, error)
  if (error /= elpa_ok) error stop 5
  call mpi_allreduce(sum(q(:, :nev)**2, 1), norms, nev, mpi_real8, mpi_sum, mpi_comm_world, error)
  if (any(abs(norms - 1) > 1d-12)) error stop 6
  if (rank == 0) print "('mode ', i0, ': ', es0.12)", (i, values(i), i = 1, nev)

  ! ELPA itself would need a BLACS grid for the rest.
  if (command_argument_count() > 0) then
    tuning => solver%autotune_setup(elpa_autotune_fast, elpa_autotune_domain_any, error)
    if (solver%autotune_step(tuning, error)) error stop 7
    call solver%autotune_set_best(tuning, error)
    call elpa_autotune_deallocate(tuning, error)
    call solver%generalized_eigenvectors(h, s, halves, z, .false., error)
    if (error /= elpa_ok .or. any(abs(2 * halves - values) > 1d-12)) error stop 8
  end if
  call elpa_deallocate(solver, error)
  call elpa_uninit(error)
  call mpi_finalize(error)
end program
