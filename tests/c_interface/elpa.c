/* A program for ELPA's C interface. It checks what every operation leaves, on grids and sizes that are drawn from the
 * seed in its first argument, and prints lines that must be the same for ELPA and for us.
 *
 * With the second argument `more` it also does what ELPA does not survive, or has only in later releases. */
#include <assert.h>
#include <elpa/elpa.h>

#include "support.h"

void Cblacs_pinfo(int*, int*);

/* ELPA has no generic name for one operation. */
#define SUFFIX_s f
#define SUFFIX_d d
#define SUFFIX_c fc
#define SUFFIX_z dc

typedef double complex Z;
static int rank, ranks, has_more;

#define SAY(...) (void)(rank == 0 && printf("= " __VA_ARGS__))
#define CODE(...) (error = 77, __VA_ARGS__, SAY(#__VA_ARGS__ ": %d\n", error))
#define SUCCEEDS(...) (error = 77, __VA_ARGS__, assert(error == ELPA_OK))

static Z hermitian(int i, int j) { return i == j ? creal(noise(i, j)) : i < j ? noise(i, j) : conj(noise(j, i)); }
static Z definite(int i, int j) { return 2 * (i == j) + hermitian(i + 999, j + 999) / 32; }
static Z upper(int i, int j) { return i <= j ? definite(i, j) : 0; }
static Z lower(int i, int j) { return i >= j ? definite(i, j) : 0; }
static Z identity(int i, int j) { return i == j; }

static Z* full(int m, int n, Formula formula) {
  Z* x = malloc((m * n + 1) * sizeof *x);
  for (int k = 0; k < m * n; ++k) x[k] = (T)formula(k % m, k / m);
  return x;
}

/* X·Y or Xᴴ·Y, which has m rows and n columns. This and the next free their arguments. */
static Z* times(char op, Z* x, Z* y, int m, int n, int inner) {
  Z* product = calloc(m * n + 1, sizeof *product);
  for (int k = 0; k < m * n; ++k)
    for (int l = 0; l < inner; ++l)
      product[k] += (op == 'N' ? x[k % m + l * m] : conj(x[l + k % m * inner])) * y[l + k / m * inner];
  free(x), free(y);
  return product;
}

static int are_close(Z* x, Z* y, int m, int n, char part) {
  int wrong = 0;
  for (int k = 0; k < m * n; ++k) wrong += in_part(part, k % m, k / m) && !(cabs(x[k] - y[k]) <= 20 * (m + 10) * EPSILON);
  free(x), free(y);
  return !wrong;
}

typedef struct {
  Grid grid;
  Layout layout;
  int n, nev;
  elpa_t handle;
} Problem;

static Array square(const Problem* p, Formula formula) { return make(p->grid, p->layout, p->n, 'A', formula); }

static void set_up(Problem* p, int by_communicators, int solver) {
  int error;
  Array a = square(p, identity);
  SUCCEEDS(p->handle = elpa_allocate(&error));
  MPI_Comm lines[2];
  for (int axis = 0; axis < 2; ++axis)
    MPI_Comm_split(p->grid.ranks, p->grid.position[1 - axis], p->grid.position[axis], lines + axis);
  const struct {
    const char* name;
    int value;
  } options[] = {{"na", p->n}, {"nev", p->nev}, {"nblk", a.desc[4]}, {"local_nrows", a.desc[8]},
                 {"local_ncols", a.local[1]}, {"mpi_comm_parent", MPI_Comm_c2f(p->grid.ranks)},
                 {"blacs_context", p->grid.context},
                 {by_communicators ? "mpi_comm_rows" : "process_row", by_communicators ? MPI_Comm_c2f(lines[0]) : p->grid.position[0]},
                 {by_communicators ? "mpi_comm_cols" : "process_col", by_communicators ? MPI_Comm_c2f(lines[1]) : p->grid.position[1]}};
  for (int k = 0; k < 9; ++k) SUCCEEDS(elpa_set(p->handle, options[k].name, options[k].value, &error));
  assert(elpa_setup(p->handle) == ELPA_OK);
  SUCCEEDS(elpa_set(p->handle, "solver", solver, &error));
  release(&a);
}

/* A·Q = B·Q·Λ and Qᴴ·B·Q = I. */
static void check_pairs(const Problem* p, Formula a, Formula b, const R* ev, const Array* q) {
  const int n = p->n, nev = p->nev;
  Z* scaled = gathered(q, 'A');
  for (int k = 0; k < n * nev; ++k) scaled[k] *= ev[k / n];
  assert(are_close(times('N', full(n, n, a), gathered(q, 'A'), n, nev, n), times('N', full(n, n, b), scaled, n, nev, n), n, nev, 'A'));
  Z* weighted = times('N', full(n, n, b), gathered(q, 'A'), n, nev, n);
  assert(are_close(times('C', gathered(q, 'A'), weighted, nev, nev, n), full(nev, nev, identity), nev, nev, 'A'));
  assert(!has_more || strays(q, 'A', 0, nev) == 0);
}

static void say_values(const char* name, const R* ev, int n) {
  double sum = 0;
  for (int k = 0; k < n; ++k) sum += (k + 1.0) / n * ev[k];
  SAY("%s: %.15g %.15g %.15g\n", name, ev[0], ev[n - 1], sum);
}

static void eigenproblems(const Problem* p) {
  int error, n = p->n;
  R* ev = malloc(n * sizeof *ev);
  Array a = square(p, hermitian), b = square(p, definite), q = square(p, noise);
  SUCCEEDS(elpa_eigenvectors(p->handle, a.entries, ev, q.entries, &error));
  check_pairs(p, hermitian, identity, ev, &q), say_values("eigenvectors", ev, n);
  release(&a), a = square(p, hermitian);
  SUCCEEDS(elpa_eigenvalues(p->handle, a.entries, ev, &error));
  say_values("eigenvalues", ev, n);
  for (int is_decomposed = 0; is_decomposed < 2; ++is_decomposed) {
    release(&a), a = square(p, hermitian);
    SUCCEEDS(elpa_generalized_eigenvectors(p->handle, a.entries, b.entries, ev, q.entries, is_decomposed, &error));
    check_pairs(p, hermitian, definite, ev, &q), say_values("generalized", ev, n);
    /* All of B is the inverse of its upper factor. */
    Z* half = times('N', full(n, n, definite), gathered(&b, 'U'), n, n, n);
    assert(are_close(times('C', gathered(&b, 'A'), half, n, n, n), full(n, n, identity), n, n, 'A'));
  }
  release(&a), a = square(p, hermitian);
  SUCCEEDS(JOIN(elpa_generalized_eigenvalues_, JOIN(SUFFIX_, TYPE))(p->handle, a.entries, b.entries, ev, 1, &error));
  say_values("generalized values", ev, n);
  assert(strays(&a, 'A', 0, n) + strays(&b, 'A', 0, n) == 0);
  release(&a), release(&b), release(&q), free(ev);
}

static void triangles(const Problem* p) {
  int error, n = p->n;
  Array a = square(p, definite);
  SUCCEEDS(elpa_cholesky(p->handle, a.entries, &error));
  assert(are_close(times('C', gathered(&a, 'A'), gathered(&a, 'U'), n, n, n), full(n, n, definite), n, n, 'A'));
  Z* factor = gathered(&a, 'A');
  SUCCEEDS(elpa_invert_triangular(p->handle, a.entries, &error));
  assert(are_close(times('N', factor, gathered(&a, 'A'), n, n, n), full(n, n, identity), n, n, 'A'));
  assert(strays(&a, 'A', 0, n) == 0);
  release(&a);
}

static void products(const Problem* p) {
  int error, n = p->n;
  for (int k = 0; k < 9; ++k) {
    const Formula formula = (Formula[]){noise, upper, lower}[k % 3];
    const int columns = has_more && k < 3 ? p->nev : n;
    Array a = square(p, formula), b = rectangle(p->grid, p->layout, n, columns, 'A', noise);
    Array c = rectangle(p->grid, p->layout, n, columns, 'A', identity);
    SUCCEEDS(elpa_hermitian_multiply(p->handle, "FUL"[k % 3], "FUL"[k / 3], columns, a.entries, b.entries, b.desc[8],
                                     b.local[1], c.entries, c.desc[8], c.local[1], &error));
    assert(are_close(times('C', full(n, n, formula), full(n, columns, noise), n, columns, n), gathered(&c, 'A'), n, columns, "AUL"[k / 3]));
#ifdef elpa_pxgemm_multiply
    if (k < 2 && columns == n) {
      const char adjoint = IS_COMPLEX ? 'C' : 'T';
      SUCCEEDS(elpa_pxgemm_multiply(p->handle, k ? adjoint : 'N', 'N', n, a.entries, b.entries, b.desc[8], b.local[1],
                                    c.entries, c.desc[8], c.local[1], &error));
      assert(are_close(times("NC"[k], full(n, n, formula), full(n, n, noise), n, n, n), gathered(&c, 'A'), n, n, 'A'));
    }
#endif
    assert(strays(&a, 'A', 0, 0) + strays(&b, 'A', 0, 0) + strays(&c, 'A', 0, n) == 0);
    release(&a), release(&b), release(&c);
  }
}

#if !IS_COMPLEX
static Z skew(int i, int j) { return i < j ? noise(i, j) : i > j ? -noise(j, i) : 0; }
static Z tridiagonal(int i, int j) { return abs(i - j) < 2 ? hermitian(i, j) : 0; }

static void real_problems(const Problem* p) {
  int error, n = p->n;
  R *ev = malloc(2 * n * sizeof *ev), *beside = ev + n;
  Array a = square(p, skew), q = square(p, noise);
  const int length = q.desc[8] * q.local[1];
  T* both = calloc(2 * length + 1, sizeof *both);
  SUCCEEDS(elpa_skew_eigenvectors(p->handle, a.entries, ev, both, &error));
  Array real = q, imaginary = q;
  real.entries = both, imaginary.entries = both + length;
  Z *z = gathered(&real, 'A'), *scaled = gathered(&imaginary, 'A');
  double squares = 0;
  for (int k = 0; k < n * p->nev; ++k) z[k] += I * scaled[k], scaled[k] = I * ev[k / n] * z[k], squares += pow(cabs(z[k]), 2);
  assert(fabs(squares / p->nev - 1) < 20 * n * EPSILON);
  assert(are_close(times('N', full(n, n, skew), z, n, p->nev, n), scaled, n, p->nev, 'A'));
  for (int k = 0; k < n; ++k) ev[k] = tridiagonal(k, k), beside[k] = tridiagonal(k, k + 1);
  SUCCEEDS(elpa_solve_tridiagonal(p->handle, ev, beside, q.entries, &error));
  check_pairs(p, tridiagonal, identity, ev, &q);
  release(&a), release(&q), free(ev), free(both);
}
#endif

static void options(void) {
  int error, value = 0;
  double real = 0;
  elpa_t handle = elpa_allocate(&error);
  CODE(elpa_set(handle, "no_such_name", 1, &error));
  CODE(elpa_set(handle, "na", -3, &error));
  CODE(elpa_set(handle, "na", 10, &error));
  CODE(elpa_set(handle, "na", 11, &error));
  CODE(elpa_set(handle, "nev", 11, &error));
  CODE(elpa_set(handle, "nblk", 0, &error));
  CODE(elpa_set(handle, "solver", 7, &error));
  CODE(elpa_get(handle, "solver", &value, &error), error += 100 * value);
  CODE(elpa_set(handle, "solver", ELPA_SOLVER_2STAGE, &error));
  CODE(elpa_get(handle, "solver", &value, &error), error += 100 * value);
  CODE(elpa_set(handle, "real_kernel", ELPA_2STAGE_REAL_GENERIC_SIMPLE, &error));
  CODE(elpa_get(handle, "real_kernel", &value, &error), error += 100 * value);
  CODE(elpa_set(handle, "thres_pd_double", 0.5, &error));
  CODE(elpa_get(handle, "thres_pd_double", &real, &error), error += 100 * real);
  CODE(elpa_get(handle, "no_such_name", &value, &error), error = error < 0);
  CODE(error = elpa_setup(handle) < 0);
  CODE(elpa_deallocate(handle, &error));
  for (int code = 0; code > -13; --code) SAY("%s: %d\n", elpa_strerr(code), code);
}

/* Every rank gets the code, and the handle stays fit for use. */
static void faults(const Problem* p) {
  int error;
  R* ev = malloc(p->n * sizeof *ev);
  Array a = square(p, hermitian), b = square(p, definite), q = square(p, noise);
  elpa_eigenvectors(p->handle, a.entries, rank ? ev : NULL, q.entries, &error), assert(error == ELPA_ERROR);
  elpa_hermitian_multiply(p->handle, 'F', 'F', -1, a.entries, b.entries, b.desc[8], b.local[1], q.entries, q.desc[8], q.local[1], &error);
  assert(error == ELPA_ERROR);
  set(&a, 0, p->n - 1, NAN);
  elpa_eigenvalues(p->handle, a.entries, ev, &error), assert(error == ELPA_ERROR);
  assert(strays(&a, 'A', 0, 0) + strays(&b, 'A', 0, 0) + strays(&q, 'A', 0, 0) == 0);
  set(&b, p->n - 1, p->n - 1, 0);
  elpa_invert_triangular(p->handle, b.entries, &error), assert(error == ELPA_ERROR);
  elpa_cholesky(p->handle, b.entries, &error), assert(error == ELPA_ERROR);
  elpa_autotune_t state = elpa_autotune_setup(p->handle, ELPA_AUTOTUNE_FAST, ELPA_AUTOTUNE_DOMAIN_ANY, &error);
  assert(error == ELPA_OK && elpa_autotune_step(p->handle, state, &error) == 0);
  SUCCEEDS(elpa_autotune_set_best(p->handle, state, &error));
  SUCCEEDS(elpa_autotune_deallocate(state, &error));
  release(&a), release(&b), release(&q), free(ev);
}

int main(int argc, char** argv) {
  int error;
  MPI_Init(&argc, &argv);
  Cblacs_pinfo(&rank, &ranks);
  unsigned seed = atoi(argv[1]);
  has_more = argc > 2;
  assert(elpa_init(20100101) == ELPA_ERROR_API_VERSION && elpa_init(20200417) == ELPA_OK);
  options();
  const int shapes[][2] = {{1, 1}, {1, 2}, {3, 1}, {2, 2}};
  for (int k = 0; k < (has_more ? 13 : 8); ++k) {
    const int* shape = shapes[(k + 3) % 4];
    const int block = k == 12 ? 96 : 1 << draw(&seed, 4), least = k == 12 ? 200 : has_more ? 1 : 4 * block + 8;
    Problem p = {blacs_grid(k % 3 ? "Column" : "Row", shape[0], shape[1]), {.block = {block, block}}, least + draw(&seed, 30), 0, NULL};
    p.nev = k % 2 ? p.n : 1 + draw(&seed, p.n), p.layout.padding = has_more * draw(&seed, 3);
    const int by_communicators = draw(&seed, 2);
    if (p.grid.context < 0) continue;
    set_up(&p, by_communicators, k % 2 ? ELPA_SOLVER_1STAGE : ELPA_SOLVER_2STAGE);
    if (has_more) faults(&p);
    eigenproblems(&p), triangles(&p), products(&p);
#if !IS_COMPLEX
    real_problems(&p);
#endif
    SUCCEEDS(elpa_deallocate(p.handle, &error));
  }
  SUCCEEDS(elpa_uninit(&error));
  return MPI_Finalize();
}
