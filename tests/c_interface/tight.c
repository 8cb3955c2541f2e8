/* Has ELPA's interface factor a matrix in small blocks, with address space left for less than a copy of it. */
#include <assert.h>
#include <elpa/elpa.h>
#include <sys/resource.h>

#include "support.h"

static double complex least(int i, int j) { return 1 + (i < j ? i : j); }

static void factor(Grid grid, int n, int is_tight) {
  int error;
  Array a = make(grid, (Layout){.block = {80, 80}}, n, 'A', least);
  elpa_t handle = elpa_allocate(&error);
  const char* names[] = {"na", "nblk", "local_nrows", "local_ncols", "mpi_comm_parent", "process_row", "process_col"};
  const int values[] = {n, 80, a.local[0], a.local[1], MPI_Comm_c2f(grid.ranks), 0, grid.position[1]};
  for (int k = 0; k < 7; ++k) elpa_set(handle, names[k], values[k], &error);
  assert(elpa_setup(handle) == ELPA_OK);
  rlim_t pages;
  assert(fscanf(fopen("/proc/self/statm", "r"), "%lu", &pages) == 1);
  const rlim_t limit = pages * 4096 + a.local[0] * (rlim_t)a.local[1] * sizeof(T) * 9 / 10;
  /* Under any limit, the first call sets aside the buffers of BLAS. */
  assert(setrlimit(RLIMIT_AS, &(struct rlimit){is_tight ? limit : 9 * limit, RLIM_INFINITY}) == 0);
  elpa_cholesky(handle, a.entries, &error);
  assert(error == ELPA_OK);
  FOR_EACH_ENTRY(&a, assert(!inside || a.entries[at] == (i <= j)))
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  elpa_init(20200417);
  const Grid grid = blacs_grid("Row", 1, 2);
  factor(grid, 300, 0), factor(grid, 8000, 1);
  return MPI_Finalize();
}
