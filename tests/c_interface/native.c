/* Tests libdlaf.so on problems whose answers are known. It needs at least four ranks. */
#define _GNU_SOURCE
#include <ctype.h>
#include <dlaf_c/eigensolver/eigensolver.h>
#include <dlaf_c/eigensolver/gen_eigensolver.h>
#include <dlaf_c/factorization/cholesky.h>
#include <dlaf_c/grid.h>
#include <dlaf_c/init.h>
#include <dlaf_c/inverse/cholesky.h>
#include <fenv.h>
#include <float.h>

#include "support.h"

#if IS_COMPLEX
#define KIND hermitian
#else
#define KIND symmetric
#endif
#define NATIVE(name) JOIN(JOIN(dlaf_, name), JOIN(_, TYPE))
#define SOLVER(name) NATIVE(JOIN(KIND, name))
#define LIKE(name) JOIN(JOIN(dlaf_p, TYPE), name)
#define LIKE_SOLVER(name) LIKE(JOIN(SY, name))
#define DESCRIBE(a) make_dlaf_descriptor((a).n, (a).n, (a).first[0], (a).first[1], (a).desc)
#define OWN(a) (a).entries, DESCRIBE(a)
#define FOUR(a) (a).entries, (a).first[0], (a).first[1], (a).desc

#define EXPECT(found, expected)                                                                    \
  do {                                                                                             \
    const double value = (found);                                                                  \
    if (!(fabs(value - (expected)) <= TOLERANCE)) {                                                \
      fprintf(stderr, "line %d: %s is %g, not %g\n", __LINE__, #found, value, (double)(expected)); \
      MPI_Abort(MPI_COMM_WORLD, 1);                                                                \
    }                                                                                              \
  } while (0)

enum { N = 23 };
#define TOLERANCE (30 * N * (sizeof(R) == 4 ? FLT_EPSILON : DBL_EPSILON))
static const double ANGLE = 3.14159265358979323846 / (N + 1);

/* The Hermitian matrices are real ones with their rows and columns turned by the same phases. */
static double complex turned(int i, int j, double value) { return phase(i) * conj(phase(j)) * value; }
static double complex minimum(int i, int j) { return turned(i, j, 1 + (i < j ? i : j)); }
static double complex its_factor(int i, int j) { return turned(i, j, 1); }
static double complex chain(int i, int j) { return turned(i, j, i == j ? 2 : -(abs(i - j) == 1)); }
static double complex its_inverse(int i, int j) { return chain(i, j) - (i == N - 1 && j == N - 1); }
static double complex four(int i, int j) { return 4 * (i == j); }
static double complex two(int i, int j) { return 2 * (i == j); }

static void expect_triangle(const Array* a, char uplo, Formula formula) {
  FOR_EACH_ENTRY(a, if (inside && in_part(uplo, i, j)) EXPECT(cabs(a->entries[at] - formula(i, j)), 0))
  EXPECT(strays(a, uplo, 0, N), 0);
}

static void factor_and_invert(Grid grid, Layout layout, char uplo, int is_native) {
  int info = 1;
  Array a = make(grid, layout, N, uplo, minimum);
  if (is_native) info = NATIVE(cholesky_factorization)(grid.context, uplo, OWN(a));
  else LIKE(potrf)(uplo, N, FOUR(a), &info);
  EXPECT(info, 0);
  expect_triangle(&a, uplo, its_factor);
  if (is_native) info = NATIVE(inverse_from_cholesky_factor)(grid.context, uplo, OWN(a));
  else LIKE(potri)(uplo, N, FOUR(a), &info);
  EXPECT(info, 0);
  expect_triangle(&a, uplo, its_inverse);
  release(&a);
}

/* Each of the twelve eigensolvers. */
static void solve(Grid grid, const Layout layouts[3], char uplo, int form) {
  const int c = grid.context, kind = form % 3, is_partial = form / 3 % 2;
  const SizeType begin = is_partial ? 4 : 0, end = is_partial ? 11 : N;
  Array a = make(grid, layouts[0], N, uplo, chain), z = make(grid, layouts[2], N, 'A', two);
  Array b = make(grid, layouts[1], N, uplo, kind == 1 ? four : two);
  R w[N];
  int info = 1;
  switch (form) {
    case 0: info = SOLVER(_eigensolver)(c, uplo, OWN(a), w, OWN(z)); break;
    case 1: info = SOLVER(_generalized_eigensolver)(c, uplo, OWN(a), OWN(b), w, OWN(z)); break;
    case 2: info = SOLVER(_generalized_eigensolver_factorized)(c, uplo, OWN(a), OWN(b), w, OWN(z)); break;
    case 3: info = SOLVER(_eigensolver_partial_spectrum)(c, uplo, OWN(a), w, OWN(z), begin, end); break;
    case 4: info = SOLVER(_generalized_eigensolver_partial_spectrum)(c, uplo, OWN(a), OWN(b), w, OWN(z), begin, end); break;
    case 5: info = SOLVER(_generalized_eigensolver_partial_spectrum_factorized)(c, uplo, OWN(a), OWN(b), w, OWN(z), begin, end); break;
    case 6: LIKE_SOLVER(evd)(uplo, N, FOUR(a), w, FOUR(z), &info); break;
    case 7: LIKE_SOLVER(gvd)(uplo, N, FOUR(a), FOUR(b), w, FOUR(z), &info); break;
    case 8: LIKE_SOLVER(gvd_factorized)(uplo, N, FOUR(a), FOUR(b), w, FOUR(z), &info); break;
    case 9: LIKE_SOLVER(evd_partial_spectrum)(uplo, N, FOUR(a), w, FOUR(z), begin + 1, end, &info); break;
    case 10: LIKE_SOLVER(gvd_partial_spectrum)(uplo, N, FOUR(a), FOUR(b), w, FOUR(z), begin + 1, end, &info); break;
    case 11: LIKE_SOLVER(gvd_partial_spectrum_factorized)(uplo, N, FOUR(a), FOUR(b), w, FOUR(z), begin + 1, end, &info); break;
  }
  EXPECT(info, 0);
  const double metric = kind ? 4 : 1;
  for (int k = 0; k < N; ++k) EXPECT(w[k], (2 - 2 * cos((k + 1) * ANGLE)) / metric);
  for (int k = begin; k < end; ++k) {
    double complex overlap = 0;
    FOR_EACH_ENTRY(&z, if (inside && j == k) overlap += conj(phase(i)) * sin((i + 1) * (k + 1) * ANGLE) * z.entries[at])
    EXPECT(hypot(sum_over(&grid, creal(overlap)), sum_over(&grid, cimag(overlap))) * sqrt(2 * metric / (N + 1)), 1);
  }
  EXPECT(strays(&z, 'A', begin, end) + strays(&a, uplo, 0, N), 0);
  expect_triangle(&b, uplo, two);
  release(&a), release(&b), release(&z);
}

static void faults(Grid grid) {
  const Layout layout = {{4, 4}, {0, 0}, {0, 0}, 0, 0};
  const int c = grid.context, is_first = grid.position[0] + grid.position[1] == 0;
  Array a = make(grid, layout, N, 'L', chain), b = make(grid, layout, N, 'L', four);
  Array z = make(grid, layout, N, 'A', two);
  struct DLAF_descriptor bad = DESCRIBE(a);
  R w[N];
  int info;
#define EXPECT_INFO(call, expected) call; EXPECT(info, expected)
  EXPECT(NATIVE(cholesky_factorization)(12345, 'L', OWN(a)), -1);
  EXPECT(NATIVE(cholesky_factorization)(c, 'x', OWN(a)), -2);
  EXPECT(NATIVE(cholesky_factorization)(c, is_first ? 'U' : 'L', OWN(a)), -2);
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', is_first ? NULL : a.entries, bad), -3);
  bad.ld -= is_first;
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', a.entries, bad), -409);
  bad.jsrc = -1;
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', a.entries, bad), -406);
  bad.mb = 0;
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', a.entries, bad), -403);
  bad.n -= 1;
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', a.entries, bad), -402);
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', a.entries, make_dlaf_descriptor(N, N, 1, 1, NULL)), -403);
  EXPECT(SOLVER(_eigensolver)(c, 'L', OWN(a), is_first ? NULL : w, OWN(z)), -5);
  EXPECT(SOLVER(_eigensolver_partial_spectrum)(c, 'L', OWN(a), w, OWN(z), -1, 3), -8);
  EXPECT(SOLVER(_eigensolver_partial_spectrum)(c, 'L', OWN(a), w, OWN(z), 0, N + 1), -9);
  EXPECT(SOLVER(_eigensolver_partial_spectrum)(c, 'L', OWN(a), w, OWN(z), 3, 3), 0);
  EXPECT_INFO(LIKE(potrf)('L', N + 1, FOUR(a), &info), -2);
  EXPECT_INFO(LIKE(potrf)('L', N - is_first, FOUR(a), &info), -2);
  EXPECT_INFO(LIKE(potrf)('L', 0, NULL, 1, 1, a.desc, &info), 0);
  EXPECT_INFO(LIKE(potrf)('L', N, a.entries, 0, 1, a.desc, &info), -4);
  EXPECT_INFO(LIKE(potrf)('L', N, a.entries, 1, 1, NULL, &info), -6);
  EXPECT_INFO(LIKE_SOLVER(evd)('L', N, FOUR(a), w, z.entries, 1, 1, NULL, &info), -11);
  EXPECT_INFO(LIKE_SOLVER(evd_partial_spectrum)('L', N, FOUR(a), w, FOUR(z), 0, 3, &info), -12);
  LIKE(potrf)('x', N, FOUR(a), NULL);

  set(&b, 8, 8, 0);
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', OWN(b)), 9);
  EXPECT(NATIVE(inverse_from_cholesky_factor)(c, 'L', OWN(b)), 9);
  EXPECT(SOLVER(_generalized_eigensolver)(c, 'L', OWN(a), OWN(b), w, OWN(z)), N + 9);
  EXPECT(SOLVER(_generalized_eigensolver_factorized)(c, 'L', OWN(a), OWN(b), w, OWN(z)), N + 9);
  set(&b, 5, 2, IS_COMPLEX ? NAN : INFINITY);
  EXPECT(NATIVE(cholesky_factorization)(c, 'L', OWN(b)), 6);
  EXPECT(SOLVER(_eigensolver)(c, 'L', OWN(b), w, OWN(z)), -3);
  EXPECT(SOLVER(_generalized_eigensolver)(c, 'L', OWN(a), OWN(b), w, OWN(z)), -5);
  EXPECT(strays(&a, 'A', 0, 0) + strays(&b, 'A', 0, 0) + strays(&z, 'A', 0, 0), 0);
  release(&a), release(&b), release(&z);
}

static void everything(Grid grid, char uplo) {
  const Layout layouts[] = {{{4, 3}, {1, 0}, {5, 2}, 3, 2}, {{5, 5}, {0, 1}, {0, 0}, 0, 0},
                            {{2, 7}, {1, 1}, {1, 9}, 1, 1}, {{64, 64}, {0, 0}, {0, 0}, 0, 0},
                            {{1, 1}, {0, 0}, {3, 3}, 0, 0}};
  for (int form = 0; form < 12; ++form) solve(grid, layouts + form / 2 % 3, uplo, form);
  for (int k = 0; k < 4; ++k) factor_and_invert(grid, layouts[k], uplo, k % 2);
  faults(grid);
}

int main(int argc, char** argv) {
  int rank, ranks, level;
  const char* options[] = {"program", "--pika:bind=none", "--pika:threads=2", NULL};
  const int levels[] = {MPI_THREAD_MULTIPLE, MPI_THREAD_SINGLE, MPI_THREAD_SERIALIZED, MPI_THREAD_FUNNELED};
  dlaf_finalize();
  MPI_Init_thread(&argc, &argv, levels[JOIN(CODE_, TYPE)], &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  dlaf_initialize(4, options, 0, NULL);
  dlaf_initialize(4, options, 0, NULL);

  /* As in a Fortran program's debugging build. */
  feenableexcept(FE_INVALID | FE_DIVBYZERO);
  const int traps = fegetexcept();

  EXPECT(dlaf_create_grid(MPI_COMM_WORLD, ranks, 2, 'R'), -1);
  EXPECT(dlaf_create_grid(MPI_COMM_WORLD, 1 + !rank, 2, 'R'), -1);
  for (const char* order = "xN "; *order; ++order) EXPECT(dlaf_create_grid(MPI_COMM_WORLD, 2, 2, *order), -1);
  EXPECT(dlaf_create_grid(MPI_COMM_WORLD, 2, 2, 0), -1);
  EXPECT(dlaf_create_grid(MPI_COMM_WORLD, 2, 2, rank ? 'R' : 'c'), -1);
  EXPECT(grid_ordering(MPI_COMM_WORLD, 1, ranks, 0, rank), 'C');
  EXPECT(grid_ordering(MPI_COMM_WORLD, 1, ranks, 0, ranks - 1 - rank), 0);
  for (const char* order = "crCR"; *order; ++order) {
    /* The last two are in a different case on each rank. */
    Grid grid = blacs_grid(order, 2, 2);
    grid.context = dlaf_create_grid(MPI_COMM_WORLD, 2, 2, rank % 2 ? tolower(*order) : *order);
    if (grid.context >= 0) factor_and_invert(grid, (Layout){{4, 4}, {0, 0}, {0, 0}, 0, 0}, rank % 2 ? 'l' : 'L', 1);
    dlaf_free_grid(grid.context);
  }
  int own = -1;
  for (const char* order = "CR"; *order; ++order) {
    Grid grid = blacs_grid(order, 2, 2), native = grid;
    native.context = own = dlaf_create_grid(MPI_COMM_WORLD, 2, 2, *order);
    EXPECT(grid_ordering(MPI_COMM_WORLD, 2, 2, grid.position[0], grid.position[1]), *order);
    EXPECT(own < 0, grid.context < 0);
    dlaf_create_grid_from_blacs(grid.context);
    dlaf_create_grid_from_blacs(grid.context);
    if (grid.context >= 0) {
      const Layout layout = {{4, 4}, {0, 0}, {0, 0}, 0, 0};
      everything(*order == 'C' ? native : grid, *order == 'C' ? 'L' : 'u');
      factor_and_invert(*order == 'C' ? grid : native, layout, 'U', 1);
      /* The library starts again, on a BLACS grid that it has met before. */
      if (*order == 'C') dlaf_finalize();
      dlaf_create_grid_from_blacs(grid.context);
      factor_and_invert(grid, layout, 'L', 0);
      dlaf_free_grid(grid.context);
      int info;
      LIKE(potrf)('L', 0, NULL, 1, 1, (int[9]){1, grid.context, 0, 0, 1, 1, 0, 0, 1}, &info);
      EXPECT(info, -602);
      Cblacs_gridexit(grid.context);
    }
    MPI_Comm_free(&grid.ranks);
  }
  EXPECT(fegetexcept(), traps);
  MPI_Finalize();
  dlaf_free_grid(own);
  dlaf_finalize();
  dlaf_finalize();
  printf("passed\n");
  return 0;
}
