/* A Cholesky factorization, and then the program's own use of BLAS, of memory and of a child.
 * It prints the most address space that it has held, in KiB. */
#include <assert.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

void pdpotrf_(), dsyrk_();

static double complex least(int i, int j) { return 1 + (i < j ? i : j); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int n = 600, one = 1, info, ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Array a = make(blacs_grid("Row", 1, ranks), (Layout){{64, 64}, {0, 0}, {0, 0}, 0, 0}, n, 'L', least);
  pdpotrf_("L", &n, a.entries, &one, &one, a.desc, &info);
  assert(info == 0);
  FOR_EACH_ENTRY(&a, assert(!inside || i < j || a.entries[at] == 1))

  double *square = calloc(2 * n * n, sizeof(double)), unit = 1;
  assert(square);
  dsyrk_("L", "N", &n, &n, &unit, square, &n, &unit, square + n * n, &n);
  if (fork() == 0) _exit(0);
  wait(NULL);

  char line[99];
  for (FILE* status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    if (strncmp(line, "VmPeak:", 7) == 0) printf("%ld\n", atol(line + 7));
  return MPI_Finalize();
}
