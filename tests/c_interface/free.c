/* Ranks free their grids one after the other, under an MPI whose MPI_Comm_free waits for all. */
#include <stdatomic.h>

#include "factor.h"

static atomic_int live;

int MPI_Comm_dup(MPI_Comm old, MPI_Comm* made) {
  ++live;
  return PMPI_Comm_dup(old, made);
}

int MPI_Comm_split(MPI_Comm old, int color, int key, MPI_Comm* made) {
  live += color != MPI_UNDEFINED;
  return PMPI_Comm_split(old, color, key, made);
}

int MPI_Comm_free(MPI_Comm* comm) {
  --live;
  MPI_Barrier(*comm);
  return PMPI_Comm_free(comm);
}

int main(int argc, char** argv) {
  int level, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  /* Rank 1 keeps this one, which the others are done with. */
  const int kept = dlaf_create_grid(MPI_COMM_WORLD, 1, 3, 'R'), one_grid = live;
  if (rank != 1) dlaf_free_grid(kept);
  for (int turn = 0; turn < 8 * one_grid; ++turn) {
    Grid grid = {.shape = {1, 2 + turn % 2}, .position = {0, rank}};
    grid.context = dlaf_create_grid(MPI_COMM_WORLD, 1, grid.shape[1], 'R');
    if (rank < grid.shape[1]) assert(factor_on(grid) == 0);
    for (int k = 0; k < 3; ++k) {
      if (rank == k) dlaf_free_grid(grid.context);
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
  assert(live <= 6 * one_grid);
  dlaf_finalize();
  printf("passed\n");
  return MPI_Finalize();
}
