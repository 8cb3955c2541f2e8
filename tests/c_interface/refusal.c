/* An MPI that refuses one rank an attribute key. Every rank prints what its call returns. */
#include <dlaf_c/factorization/cholesky.h>
#include <dlaf_c/grid.h>

#include "support.h"

static int refuses;

int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* end,
                           int* key, void* state) {
  return refuses ? MPI_ERR_INTERN : PMPI_Comm_create_keyval(copy, end, key, state);
}

static double complex identity(int i, int j) { return i == j; }

int main(int argc, char** argv) {
  int level, info = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const Grid grid = blacs_grid("Row", 1, 2);
  const Array a = make(grid, (Layout){{4, 4}, {0, 0}, {0, 0}, 0, 0}, 8, 'L', identity);
  refuses = grid.position[1];
  dlaf_create_grid_from_blacs(grid.context);
  dlaf_pdpotrf('L', a.n, a.entries, 1, 1, a.desc, &info);
  printf("info %d\n", info);
  return MPI_Finalize();
}
