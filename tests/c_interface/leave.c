/* A freed grid ties no rank to the others, also while BLACS still has it. */
#include "factor.h"

int main(int argc, char** argv) {
  int level, rank;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const Grid grid = known_grid(1, 2);
  for (int k = 0; k < 2; ++k) {
    assert(factor_on(grid) == 0);
    dlaf_free_grid(grid.context);
    if (rank == k) dlaf_finalize();
    MPI_Barrier(MPI_COMM_WORLD);
    dlaf_create_grid_from_blacs(grid.context);
  }
  /* Only one rank frees it, and all learn of that. Then all make it again. */
  if (rank == 0) dlaf_free_grid(grid.context);
  assert(factor_on(grid) == -602);
  dlaf_create_grid_from_blacs(grid.context);
  assert(factor_on(grid) == 0);
  printf("passed\n");
  return MPI_Finalize();
}
