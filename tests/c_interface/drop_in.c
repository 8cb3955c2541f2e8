/* Calls ScaLAPACK in the ways that its own tests leave out, and prints a line of numbers for each.
 * The lines must be the same with the drop-in as without.
 *
 * ScaLAPACK's eigensolvers get offsets and source ranks wrong, and its p?sygst an offset off the
 * diagonal. The argument `plain` avoids those. The numbers do not depend on the layout.
 *
 * With the argument `graded`, it prints the lowest eigenvalues of some graded problems instead. */
#include "support.h"

#define ROUTINE(name) JOIN(JOIN(JOIN(p, TYPE), name), _)
#define HERMITIAN(name) ROUTINE(JOIN(SY, name))
void ROUTINE(potrf)(), ROUTINE(potri)(), ROUTINE(trtri)(), HERMITIAN(gst)(), HERMITIAN(ngst)();
void HERMITIAN(evd)(), HERMITIAN(evr)(), HERMITIAN(evx)(), HERMITIAN(gvx)();

#define ARRAY(a) (a).entries, (a).first, (a).first + 1, (a).desc
#if IS_COMPLEX
#define WORK work, lengths, real_work, lengths + 1, integer_work, lengths + 2
#else
#define WORK work, lengths, integer_work, lengths + 2
#endif

enum { ROOM = 200000, MOST = 64 };
static T work[ROOM];
static R real_work[ROOM], lowest;
static int integer_work[ROOM], rank;
static const size_t LETTER = 1;

/* Definite, with eigenvalues that are well apart, so that its vectors are too. */
static double complex formula_a(int i, int j) {
  return i == j ? 2.0 + i : phase(i) * conj(phase(j)) * 0.3 / (1 + abs(i - j));
}

static double complex formula_b(int i, int j) {
  return i == j ? 2 : phase(2 * i) * conj(phase(2 * j)) * 0.2 * pow(0.3, abs(i - j));
}

/* Sums up some columns of a region. Of vectors, which have no fixed phase, only the sizes count. */
static double digest(const Array* a, char part, int columns) {
  double sum = 0;
  FOR_EACH_ENTRY(a, if (inside && j < columns && in_part(part, i, j)) {
    const double complex x = a->entries[at];
    sum += (1 + (3 * i + 7 * j) % 11) * (part == 'A' ? creal(x * conj(x)) : creal(x) + 2 * cimag(x));
  })
  return sum_over(&a->grid, sum);
}

/* One line. The ranks must agree on `info`. */
static void say(const Grid* grid, const char* name, int info, int count, const double* numbers) {
  const double ranks = sum_over(grid, 1), spread = sum_over(grid, fabs(info - sum_over(grid, info) / ranks));
  if (rank != 0) return;
  printf("= %s: %d %g", name, info, spread);
  for (int k = 0; k < count; ++k) printf(" %.15g", numbers[k]);
  printf("\n");
}
#define SAY(grid, name, info, ...) \
  say(&(grid), name, info, sizeof(double[]){__VA_ARGS__} / sizeof(double), (double[]){__VA_ARGS__})

static void triangles(Grid grid, Layout layout, int n, const char* uplo) {
  int info, lengths[] = {ROOM};
  Array b = make(grid, layout, n, *uplo, formula_b);
  ROUTINE(potrf)(uplo, &n, ARRAY(b), &info, LETTER);
  SAY(grid, "potrf", info, digest(&b, *uplo, n), strays(&b, *uplo, 0, n));
  for (int k = 0; k < 6; ++k) {
    Array a = make(grid, layout, n, *uplo, formula_a);
    int type = 1 + k % 3;
    R scale = 0;
    if (k < 3) HERMITIAN(gst)(&type, uplo, &n, ARRAY(a), ARRAY(b), &scale, &info, LETTER);
    else HERMITIAN(ngst)(&type, uplo, &n, ARRAY(a), ARRAY(b), &scale, work, lengths, &info, LETTER);
    SAY(grid, k < 3 ? "gst" : "ngst", info, scale, digest(&a, *uplo, n), strays(&a, *uplo, 0, n));
    release(&a);
  }
  ROUTINE(potri)(uplo, &n, ARRAY(b), &info, LETTER);
  SAY(grid, "potri", info, digest(&b, *uplo, n), strays(&b, *uplo, 0, n));
  release(&b);
  for (const char* diag = "Nu"; *diag; ++diag) {
    Array a = make(grid, layout, n, *uplo, formula_a);
    ROUTINE(trtri)(uplo, diag, &n, ARRAY(a), &info, LETTER, LETTER);
    SAY(grid, "trtri", info, digest(&a, *uplo, n), strays(&a, *uplo, 0, n));
    release(&a);
  }
}

typedef struct {
  char solver, jobz, range, uplo;
  int n, type, il, iu, lengths[3];
  R vl, vu;
  Array a, b, z;
  R tolerance;
} Problem;

static Problem problem(Grid grid, Layout layout, int n, char solver, char range, char uplo) {
  return (Problem){solver, 'V', range, uplo, n, 1, 1 + n / 4, n - n / 2, {ROOM, ROOM, ROOM}, 3.4, 9.4,
                   make(grid, layout, n, uplo, formula_a), make(grid, layout, n, uplo, formula_b),
                   make(grid, layout, n, 'A', formula_b), 0};
}

/* Prints nothing without a name. Returns `info`. */
static int solve(const char* name, Problem p) {
  int info, m = p.n, nz = p.n, *lengths = p.lengths, ifail[MOST] = {0}, clusters[MOST] = {0};
  R w[MOST] = {0}, gaps[MOST], tolerance = p.tolerance, orfac = -1;
  work[0] = real_work[0] = integer_work[0] = 0;
#define SELECTION &p.vl, &p.vu, &p.il, &p.iu
  if (p.solver == 'd')
    HERMITIAN(evd)(&p.jobz, &p.uplo, &p.n, ARRAY(p.a), w, ARRAY(p.z), WORK, &info, LETTER, LETTER);
  if (p.solver == 'r')
    HERMITIAN(evr)(&p.jobz, &p.range, &p.uplo, &p.n, ARRAY(p.a), SELECTION, &m, &nz, w, ARRAY(p.z),
                   WORK, &info, LETTER, LETTER, LETTER);
  if (p.solver == 'x')
    HERMITIAN(evx)(&p.jobz, &p.range, &p.uplo, &p.n, ARRAY(p.a), SELECTION, &tolerance, &m, &nz, w,
                   &orfac, ARRAY(p.z), WORK, ifail, clusters, gaps, &info, LETTER, LETTER, LETTER);
  if (p.solver == 'g')
    HERMITIAN(gvx)(&p.type, &p.jobz, &p.range, &p.uplo, &p.n, ARRAY(p.a), ARRAY(p.b), SELECTION,
                   &tolerance, &m, &nz, w, &orfac, ARRAY(p.z), WORK, ifail, clusters, gaps, &info,
                   LETTER, LETTER, LETTER);
  const int columns = p.jobz == 'V' ? nz : 0;
  double values = 0;
  lowest = w[0];
  for (int k = 0; k < m && info == 0; ++k) values += (k + 1) * w[k];
  if (!name) {}
  else if (info != 0) SAY(p.a.grid, name, info, ifail[0]);
  else if (lengths[0] == -1) SAY(p.a.grid, name, info, creal(work[0]), real_work[0], integer_work[0]);
  else SAY(p.a.grid, name, info, m, columns, values, ifail[0], clusters[0], digest(&p.z, 'A', columns),
           digest(&p.b, p.uplo, p.n), strays(&p.a, p.uplo, 0, p.n), strays(&p.b, p.uplo, 0, p.n),
           strays(&p.z, 'A', 0, columns));
  release(&p.a), release(&p.b), release(&p.z);
  return info;
}

static void eigenproblems(Grid grid, Layout layout, int n, char uplo) {
  solve("evd", problem(grid, layout, n, 'd', 'A', uplo));
  for (int k = 0; k < 18; ++k) {
    Problem p = problem(grid, layout, n, "rxg"[k % 3], "AIV"[k / 3 % 3], uplo);
    p.jobz = "VN"[k / 9], p.type = 1 + (k / 3 + k / 9) % 3;
    solve((char[]){p.solver, p.jobz, p.range, 0}, p);
  }
}

#define SPOILT(solver, range, ...) \
  { Problem p = problem(grid, layout, 20, solver, range, 'L'); __VA_ARGS__; solve(#__VA_ARGS__, p); }
#define SPOILT_TRIANGLE(routine, ...)                                 \
  {                                                                   \
    int n = 20, info;                                                 \
    char uplo = 'L';                                                  \
    Array a = make(grid, layout, n, uplo, formula_a);                 \
    __VA_ARGS__;                                                      \
    ROUTINE(routine)(&uplo, &n, ARRAY(a), &info, LETTER);             \
    SAY(grid, #routine " " #__VA_ARGS__, info, strays(&a, 'L', 0, 20)); \
    release(&a);                                                      \
  }

static void faults(Grid grid) {
  const Layout layout = {{4, 4}, {0, 0}, {0, 0}, 4, 0};
  const int is_last = grid.position[0] + grid.position[1] == grid.shape[0] + grid.shape[1] - 2;
  SPOILT_TRIANGLE(potrf, set(&a, 13, 13, -1))
  SPOILT_TRIANGLE(potrf, a.first[0] = a.first[1] = 5; n = 16; set(&a, 6, 6, 0))
  SPOILT_TRIANGLE(potri, set(&a, 9, 9, 0))
  SPOILT_TRIANGLE(potrf, uplo = 'x')
  SPOILT_TRIANGLE(potrf, n = -1)
  SPOILT_TRIANGLE(potrf, n = 25)
  SPOILT_TRIANGLE(potrf, n -= is_last)
  SPOILT_TRIANGLE(potrf, a.first[0] = 0)
  SPOILT_TRIANGLE(potri, a.first[0] = a.first[1] = 2)
  SPOILT_TRIANGLE(potrf, a.desc[0] = 2)
  SPOILT_TRIANGLE(potrf, a.desc[1] = 77)
  SPOILT_TRIANGLE(potrf, a.desc[5] = 8; a.local[1] = 0)
  SPOILT_TRIANGLE(potrf, a.desc[6] = 9; a.local[1] = 0)
  SPOILT_TRIANGLE(potrf, a.desc[8] -= is_last; a.local[1] = 0)
  for (const char* solver = "drxg"; *solver; ++solver) {
    SPOILT(*solver, 'A', p.lengths[0] = p.lengths[1] = p.lengths[2] = -1)
    SPOILT(*solver, 'A', p.lengths[0] = 4)
    SPOILT(*solver, 'A', p.jobz = 'x')
    SPOILT(*solver, 'A', p.a.first[0] = p.a.first[1] = 2)
    SPOILT(*solver, 'A', p.z.desc[2] += 1; p.z.desc[8] += 1)
  }
  SPOILT('d', 'A', p.jobz = 'N')
  SPOILT('x', 'I', p.iu = 21)
  SPOILT('x', 'V', p.vu = p.vl)
  SPOILT('x', 'V', p.vl = 100; p.vu = 200)
  SPOILT('g', 'A', p.type = 4)
  SPOILT('g', 'A', set(&p.b, 6, 6, -1))
}

/* The least length of each work array that is not refused, by bisection. */
static void least_lengths(Grid grid) {
  const Layout layout = {{4, 4}, {0, 0}, {0, 0}, 0, 0};
  const char* const forms[] = {"dVA", "rVA", "rNI", "xVA", "xVI", "xNA", "gVI", "gNV"};
  for (int k = 0; k < 24; k += IS_COMPLEX || k % 3 ? 1 : 2) {
    const char* form = forms[k / 3];
    int refused = 3, accepted = 1 << 14;
    while (accepted - refused > 1) {
      Problem p = problem(grid, layout, 14, form[0], form[2], 'L');
      const int length = p.lengths[k % 3] = (refused + accepted) / 2;
      p.jobz = form[1];
      *(solve(NULL, p) < 0 ? &refused : &accepted) = length;
    }
    SAY(grid, form, 0, k % 3, accepted);
  }
}

static double complex decaying(int i, int j) {
  return pow(1e5, i + j) * pow(0.5, abs(i - j));
}

/* Hydrogen in Gaussians. */
static double complex overlap(int i, int j) {
  return pow(2 * sqrt(pow(3, i + j)) / (pow(3, i) + pow(3, j)), 1.5);
}

static double complex hamiltonian(int i, int j) {
  const double p = 0.0004 * pow(3, i + j), t = 0.02 * (pow(3, i) + pow(3, j));
  return overlap(i, j) * (3 * p / t - 2 * sqrt(t / M_PI));
}

/* A rod in 50 linear elements, whose last node is held by a penalty. */
static double complex stiffness(int i, int j) {
  return i + j == 98 ? 1e20 : i == j ? 100 : abs(i - j) == 1 ? -50 : 0;
}

static double complex mass(int i, int j) {
  return (i + j == 98 ? 2 : i == j ? 4 : abs(i - j) == 1) / 300.0;
}

static void graded(Grid grid) {
  const Layout layout = {{4, 4}, {0, 0}, {0, 0}, 0, 0};
  const struct {
    const char *name, *solvers;
    int n;
    Formula a, b;
  } inputs[] = {{"3x3", "drxX", 3, decaying, decaying}, {"stiffness", "drxX", 50, stiffness, mass},
                {"hydrogen", "gG", 32, hamiltonian, overlap}, {"rod", "gG", 50, stiffness, mass}};
  for (int k = 0; k < 8; ++k) {
    const int n = inputs[k / 2].n;
    const char uplo = "UL"[k % 2];
    /* A capital stands for the least tolerance. */
    for (const char* solver = inputs[k / 2].solvers; *solver; ++solver) {
      Problem p = problem(grid, layout, n, *solver | 32, 'A', uplo);
      release(&p.a), release(&p.b);
      p.a = make(grid, layout, n, uplo, inputs[k / 2].a), p.b = make(grid, layout, n, uplo, inputs[k / 2].b);
      p.jobz = *solver == 'd' ? 'V' : 'N';
      p.tolerance = *solver & 32 ? 0 : 2 * (sizeof(R) == 4 ? FLT_MIN : DBL_MIN);
      const int info = solve(NULL, p);
      char name[32];
      sprintf(name, "%s %c %c", inputs[k / 2].name, uplo, *solver);
      SAY(grid, name, info, lowest);
    }
  }
  /* The tolerance alone sends nothing to ScaLAPACK. */
  Problem p = problem(grid, layout, 20, 'g', 'A', 'U');
  p.tolerance = 2 * FLT_MIN;
  if (solve(NULL, p) != 0) MPI_Abort(MPI_COMM_WORLD, 3);
}

int main(int argc, char** argv) {
  int ranks, level;
  const int plain = argc > 1 && !strcmp(argv[1], "plain");
  const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED};
  MPI_Init_thread(&argc, &argv, levels[JOIN(CODE_, TYPE)], &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 1 && !strcmp(argv[1], "graded")) {
    graded(blacs_grid("Row", 1, ranks));
    return MPI_Finalize();
  }
  /* BLACS gives all these the same number, and all but one leave out some ranks. */
  const int shapes[][2] = {{1, 1}, {1, 2}, {3, 1}, {2, 2}};
  for (int k = 0; k < 4 && shapes[k][0] * shapes[k][1] <= ranks; ++k) {
    Grid grid = blacs_grid(k % 2 ? "Column" : "Row", shapes[k][0], shapes[k][1]);
    if (grid.context >= 0) {
      const int block = 3 + 2 * k, n = 37 - 7 * k;
      const Layout simple = {{block, block}, {0, 0}, {0, 0}, 0, 0};
      const Layout shifted = {{block, block}, {1, 1}, {2 * block, plain ? 2 * block : block}, 5, 3};
      triangles(grid, shifted, n, k % 2 ? "L" : "u");
      triangles(grid, simple, 2, k % 2 ? "U" : "l");
      eigenproblems(grid, plain ? simple : shifted, n, k % 2 ? 'U' : 'L');
      if (k > 0) faults(grid);
      if (k == 1) least_lengths(grid);
      Cblacs_gridexit(grid.context);
    } else {
      int n = 5, one = 1, desc[9] = {1, -1}, info;
      ROUTINE(potrf)("L", &n, NULL, &one, &one, desc, &info, LETTER);
      if (info != -602) MPI_Abort(MPI_COMM_WORLD, 3);
    }
    MPI_Comm_free(&grid.ranks);
  }
  return MPI_Finalize();
}
