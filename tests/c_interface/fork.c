/* Forks before the library's first call, while it is making a grid and so holds its locks, and when
 * it is idle. */
#include <sys/wait.h>
#include <unistd.h>

#include "factor.h"

static Grid shared, own;
static int forks_in_next_copy;

static void call_in_a_child(void) {
  int status = 1;
  if (fork() == 0) {
    assert(factor_on(shared) == -10000);
#ifdef NATIVE
    assert(factor_on(own) == -10000);
    assert(dlaf_create_grid(MPI_COMM_WORLD, 1, 2, 'R') == -1);
    assert(grid_ordering(MPI_COMM_WORLD, 1, 2, 0, 0) == 0);
    dlaf_initialize(0, NULL, 0, NULL);
    dlaf_create_grid_from_blacs(shared.context);
    dlaf_free_grid(shared.context);
    dlaf_finalize();
#else
    /* This works without the drop-in too. */
    assert(factor_on(own) == 0);
#endif
    exit(0);
  }
  wait(&status);
  assert(status == 0);
  printf("child passed\n"), fflush(stdout);
}

int MPI_Comm_dup(MPI_Comm old, MPI_Comm* made) {
  if (forks_in_next_copy) forks_in_next_copy = 0, call_in_a_child();
  return PMPI_Comm_dup(old, made);
}

int main(int argc, char** argv) {
  int level, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  shared = blacs_grid("Row", 1, 2);
  if (fork() == 0) exit(factor_on(shared) != -10000);
  int status = 1;
  wait(&status);
  assert(status == 0);
  shared = known_grid(1, 2);
  for (int k = 0; k < 2; ++k) {
    Grid alone = {.shape = {1, 1}};
    Cblacs_get(0, 0, &alone.context);
    Cblacs_gridmap(&alone.context, &k, 1, 1, 1);
    if (k == rank) own = alone;
  }
  const Grid later = blacs_grid("Row", 2, 1);
#ifdef NATIVE
  dlaf_create_grid_from_blacs(own.context);
#endif
  assert(factor_on(shared) == 0 && factor_on(own) == 0);
  forks_in_next_copy = 1;
#ifdef NATIVE
  dlaf_create_grid_from_blacs(later.context);
#endif
  assert(factor_on(later) == 0);
  call_in_a_child();
  assert(factor_on(shared) == 0);
  return MPI_Finalize();
}
