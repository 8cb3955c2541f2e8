/* Times `elpa_eigenvectors` in ELPA and in libdlaf_elpa.so, in interleaved rounds. Its arguments are the paths of the
 * two libraries and an order. ELPA gets the best of its two solvers, two block sizes and two grids. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "../tests/c_interface/support.h"

enum { ROUNDS = 3 };

static double complex hermitian(int i, int j) { return i == j ? creal(noise(i, j)) : i < j ? noise(i, j) : conj(noise(j, i)); }

#define CALL(result, name, ...) ((result(*)())dlsym(library, name))(__VA_ARGS__)

/* It also gives the lowest eigenvalue. */
static double seconds(void* library, Grid grid, int n, int block, int solver, double* lowest) {
  const Layout layout = {.block = {block, block}};
  Array a = make(grid, layout, n, 'A', hermitian), q = make(grid, layout, n, 'A', hermitian);
  R* values = malloc(n * sizeof *values);
  int error = CALL(int, "elpa_init", 20200417);
  void* handle = CALL(void*, "elpa_allocate", &error);
  const char* names[] = {"na", "nev", "nblk", "local_nrows", "local_ncols", "mpi_comm_parent", "process_row", "process_col"};
  const int settings[] = {n, n, block, a.local[0], a.local[1], MPI_Comm_c2f(grid.ranks), grid.position[0], grid.position[1]};
  for (int k = 0; k < 8; ++k) CALL(void, "elpa_set_integer", handle, names[k], settings[k], &error);
  if (CALL(int, "elpa_setup", handle) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  CALL(void, "elpa_set_integer", handle, "solver", solver, &error);
  MPI_Barrier(MPI_COMM_WORLD);
  double time = -MPI_Wtime();
  const char* operations[] = {"elpa_eigenvectors_float", "elpa_eigenvectors_double", "elpa_eigenvectors_float_complex",
                              "elpa_eigenvectors_double_complex"};
  CALL(void, operations[JOIN(CODE_, TYPE)], handle, a.entries, values, q.entries, &error);
  time += MPI_Wtime();
  if (error != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  *lowest = values[0];
  CALL(void, "elpa_deallocate", handle, &error);
  release(&a), release(&q), free(values);
  return time;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank != 0 && !freopen("/dev/null", "w", stdout)) return 1;
  void* libraries[] = {dlopen(argv[1], RTLD_NOW), dlopen(argv[2], RTLD_NOW)};
  if (!libraries[0] || !libraries[1]) return fprintf(stderr, "%s\n", dlerror()), 1;
  const Grid grids[] = {blacs_grid("Row", 1, ranks), blacs_grid("Row", ranks, 1)};
  const int n = atoi(argv[3]);
  int best = 0;
  double least = INFINITY, lowest[2], times[2];
  for (int k = 0; k < 8; ++k) {
    const double time = seconds(libraries[0], grids[k / 4], n, k / 2 % 2 ? 64 : 32, 1 + k % 2, lowest);
    if (time < least) least = time, best = k;
  }
  const Grid grid = grids[best / 4];
  const int block = best / 2 % 2 ? 64 : 32, solver = 1 + best % 2;
  printf("Order %d, solver %d, blocks of %d, grid %dx%d:", n, solver, block, grid.shape[0], grid.shape[1]);
  for (int round = 0; round < ROUNDS; ++round) {
    for (int turn = 0; turn < 2; ++turn) {
      const int side = (turn + round) % 2;
      times[side] = seconds(libraries[side], grid, n, block, solver, lowest + side);
    }
    if (fabs(lowest[1] / lowest[0] - 1) > n * EPSILON) MPI_Abort(MPI_COMM_WORLD, 2);
    printf(" %.2f s / %.2f s = %.2f;", times[0], times[1], times[0] / times[1]);
  }
  printf("\n");
  return MPI_Finalize();
}
