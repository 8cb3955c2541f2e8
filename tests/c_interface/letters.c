/* Calls of the drop-in with every letter in lower case, and then with one that means nothing. */
#include "factor.h"

void pdtrtri_(), pdsyevr_();

static double complex diagonal(int i, int j) { return i == j ? 1 + i : 0; }
static double complex chain(int i, int j) { return i == j ? 7 : j == i + 1 ? -1 : 0; }

int main(int argc, char** argv) {
  static double work[9999], w[8], from = 1.5, to = 4.5;
  static int n = 8, one = 1, two = 2, length = 9999, integers[9999], found, vectors, info;
  MPI_Init(&argc, &argv);
  const Grid grid = blacs_grid("Row", 1, 2);
  const Layout layout = {{2, 2}, {0, 0}, {0, 0}, 0, 0};

  for (const char* diag = "unx"; *diag; ++diag) {
    Array a = make(grid, layout, n, 'U', chain);
    pdtrtri_("u", diag, &n, a.entries, &one, &one, a.desc, &info);
    assert(info == (*diag == 'x' ? -2 : 0));
    const double beside = *diag == 'u' ? 1 : *diag == 'n' ? 1. / 49 : -1;
    FOR_EACH_ENTRY(&a, assert(!inside || j != i + 1 || fabs(a.entries[at] - beside) < 1e-14))
  }

  const struct { const char* letters; int info, found; } calls[] = {
      {"val", 0, 8}, {"niu", 0, 2}, {"vvl", 0, 3}, {"xal", -1, 0}, {"vxl", -2, 0}, {"vax", -3, 0}};
  for (int k = 0; k < 6; ++k) {
    const char* letters = calls[k].letters;
    Array a = make(grid, layout, n, letters[2], diagonal), z = make(grid, layout, n, 'A', chain);
    pdsyevr_(letters, letters + 1, letters + 2, &n, a.entries, &one, &one, a.desc, &from, &to, &one,
             &two, &found, &vectors, w, z.entries, &one, &one, z.desc, work, &length, integers,
             &length, &info);
    assert(info == calls[k].info && (info || found == calls[k].found));
    assert((strays(&z, 'A', 0, 0) > 0) == (!info && *letters == 'v'));
  }
  return MPI_Finalize();
}
