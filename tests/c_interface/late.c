/* Rank 1 holds rank 0 up until that has warned of it, in the file that the argument names. */
#include <sched.h>

#include "factor.h"

static const char* warnings;

static void await_warning(const char* about) {
  for (;; sched_yield()) {
    char text[9999] = "";
    FILE* file = fopen(warnings, "r");
    const size_t length = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (file) fclose(file);
    if (length && strstr(text, about)) return;
  }
}

int main(int argc, char** argv) {
  int level, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  warnings = argv[1];
  if (rank == 0) assert(freopen(warnings, "w", stderr));
  /* No earlier run's warnings are left by now. */
  MPI_Barrier(MPI_COMM_WORLD);
  const Grid grid = known_grid(1, 2);
  if (rank == 1) await_warning("pdpotrf has made no progress");
  assert(factor_on(grid) == 0);
#ifdef NATIVE
  if (rank == 1) await_warning("ending the runtime has made no progress");
  dlaf_finalize();
#endif
  return MPI_Finalize();
}
