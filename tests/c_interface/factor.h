/* One call with a known answer: of libdlaf.so with -DNATIVE, and otherwise of ScaLAPACK. */
#include <assert.h>

#include "support.h"

#ifdef NATIVE
#include <dlaf_c/factorization/cholesky.h>
#include <dlaf_c/grid.h>
#include <dlaf_c/init.h>
#else
void pdpotrf_();
#endif

static inline double complex minimum(int i, int j) { return 1 + (i < j ? i : j); }

/* Returns the `info` of a Cholesky factorization, and checks the factor if that is 0. */
static inline int factor_of_order(Grid grid, int n) {
  int one = 1, info = 1;
  Array a = make(grid, (Layout){{2, 2}, {0, 0}, {0, 0}, 0, 0}, n, 'L', minimum);
#ifdef NATIVE
  dlaf_pdpotrf('L', n, a.entries, one, one, a.desc, &info);
#else
  pdpotrf_("L", &n, a.entries, &one, &one, a.desc, &info);
#endif
  FOR_EACH_ENTRY(&a, assert(info || !inside || i < j || fabs(a.entries[at] - 1) < 1e-12))
  release(&a);
  return info;
}

static inline int factor_on(Grid grid) { return factor_of_order(grid, 12); }

/* A BLACS grid that the library knows. */
static inline Grid known_grid(int rows, int cols) {
  const Grid grid = blacs_grid("Row", rows, cols);
#ifdef NATIVE
  dlaf_create_grid_from_blacs(grid.context);
#endif
  return grid;
}
