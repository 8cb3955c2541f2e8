/* Makes the arguments of ScaLAPACK's routines, for a test or a benchmark that calls both ScaLAPACK and the drop-in.
 * The drop-in is opened and not preloaded, since it would then catch ScaLAPACK's calls to itself. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "support.h"

#define QUOTE(word) #word
#define TEXT(macro) QUOTE(macro)
enum { MOST_ARGUMENTS = 24 };

/* What a caller may count on in an array after the call. */
typedef enum { VALUES, MAGNITUDES, NOTHING } Promise;

typedef struct {
  Grid grid;
  unsigned seed;
  /* A benchmark's order and block. In a test they are 0, and all is drawn from the seed. */
  int order, block;
  /* Whether to drop the offsets, margins and source ranks that are drawn. */
  int is_plain;

  int is_large, is_aligned, count, array_count, info, *pivots, value_count;
  Layout first_layout;
  void* arguments[MOST_ARGUMENTS];
  /* A letter, a size, an offset, a descriptor, the length of a work array, or 0. */
  char kinds[MOST_ARGUMENTS];
  void* owned[MOST_ARGUMENTS];
  Array arrays[3];
  char parts[3];
  Promise promises[3];
  T* taus;
  R* values;
} Call;

static void* symbol(void* library, const char* name) {
  char whole[32];
  snprintf(whole, sizeof whole, "p" TEXT(TYPE) "%s_", name);
  return dlsym(library, whole);
}

/* What follows the arguments stands for the lengths of the letters. */
static void invoke(void* function, const Call* c) {
  void* a[MOST_ARGUMENTS];
  for (int k = 0; k < MOST_ARGUMENTS; ++k) a[k] = k < c->count ? c->arguments[k] : (void*)1;
  ((void (*)())function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
                         a[14], a[15], a[16], a[17], a[18], a[19], a[20], a[21], a[22], a[23]);
}

static void end_call(Call* c) {
  for (int k = 0; k < c->array_count; ++k) release(c->arrays + k);
  for (int k = 0; k < c->count; ++k) free(c->owned[k]);
}

static void push(Call* c, char kind, void* argument) {
  c->kinds[c->count] = kind, c->arguments[c->count++] = argument;
}

static void* push_new(Call* c, char kind, size_t bytes) {
  void* argument = c->owned[c->count] = calloc(bytes + 1, 1);
  push(c, kind, argument);
  return argument;
}

/* A benchmark with a seed of 0 takes the first, and with 1 the second. */
static char letter(Call* c, const char* choices) {
  const int count = strlen(choices), index = c->order ? (int)c->seed % count : draw(&c->seed, count);
  *(char*)push_new(c, 'l', 1) = choices[index] + (!c->order && draw(&c->seed, 4) == 0 ? 'a' - 'A' : 0);
  return choices[index];
}

static int size(Call* c) {
  const int drawn = c->order ? c->order : c->is_large ? 200 + draw(&c->seed, 100) : draw(&c->seed, 30);
  return *(int*)push_new(c, 's', sizeof(int)) = drawn;
}

/* As a real number it is its real part. */
static T factor(Call* c) {
  const T choices[] = {(T)(0.75 - 0.5 * I), -1.5, 1, 0};
  return *(T*)push_new(c, 0, sizeof(T)) = choices[c->order ? 2 : draw(&c->seed, 4)];
}

/* Most calls outside PBLAS get square blocks, at whose corners all arrays start alike, since ScaLAPACK wants that. */
static Layout layout(Call* c) {
  /* A leading dimension that is a power of two would slow ScaLAPACK down. */
  if (c->order) return (Layout){{c->block, c->block}, {0, 0}, {0, 0}, 0, 8};
  Layout drawn = {.margin = draw(&c->seed, 3) * !c->is_plain, .padding = 3 * draw(&c->seed, 2)};
  for (int axis = 0; axis < 2; ++axis) {
    const int block = c->is_large ? 96 + draw(&c->seed, 9) : 1 + draw(&c->seed, 9), step = 1 + draw(&c->seed, 7);
    drawn.block[axis] = c->is_aligned && axis ? drawn.block[0] : block;
    drawn.source[axis] = draw(&c->seed, 6) * !c->is_plain;
    drawn.offset[axis] = draw(&c->seed, 3) * (c->is_aligned ? drawn.block[0] : step) * !c->is_plain;
  }
  if (c->array_count == 0) c->first_layout = drawn;
  return c->is_aligned ? c->first_layout : drawn;
}

static Array* matrix(Call* c, int m, int n, char part, Formula formula, Promise promise) {
  Array* a = c->arrays + c->array_count;
  *a = rectangle(c->grid, layout(c), m, n, part, formula);
  c->parts[c->array_count] = part, c->promises[c->array_count++] = promise;
  push(c, 0, a->entries), push(c, 'o', a->first), push(c, 'o', a->first + 1), push(c, 'd', a->desc);
  return a;
}

static void work_array(Call* c, size_t entry_bytes) {
  const int side = c->arrays->desc[2] + c->arrays->desc[3] + 4 * c->arrays->desc[4], length = side * side + 70000;
  push_new(c, 0, length * entry_bytes);
  *(int*)push_new(c, 'w', sizeof(int)) = length;
}

static void pivots(Call* c) {
  c->pivots = push_new(c, 0, (c->arrays->desc[2] + 4 * c->arrays->desc[4]) * sizeof(int));
}

static void values(Call* c, int count) {
  c->values = push_new(c, 0, (c->value_count = count) * sizeof(R));
}

static void info(Call* c) { push(c, 0, &c->info); }

static double complex unset(int i, int j) { return NAN * i * j; }

/* Either triangle is that of a definite matrix, and is well conditioned with any diagonal. */
static double complex dominant(int i, int j) { return i == j ? 2 + (i % 97) / 97.0 : noise(i, j) / 256; }

/* Its values are well apart, so that its vectors are too. */
static double complex spread(int i, int j) { return i == j ? 2 + i : noise(i, j) / 4 / (1 + abs(i - j)); }

/* Each column has one clear pivot, which is not on the diagonal. */
static int shuffled_rows;
static double complex shuffled(int i, int j) { return dominant((i + shuffled_rows / 3) % shuffled_rows, j); }

static double complex hermitian_noise(int i, int j) { return i == j ? creal(noise(i, j)) : noise(i, j); }

/* X, where op(X) is m by n. */
static void operand(Call* c, char op, int m, int n) {
  matrix(c, op == 'N' ? m : n, op == 'N' ? n : m, 'A', noise, VALUES);
}

static void target(Call* c, int m, int n, char part) {
  const Formula formula = factor(c) == 0 ? unset : part == 'A' ? noise : hermitian_noise;
  matrix(c, m, n, part, formula, VALUES);
}

static void gemm(Call* c) {
  const char op_a = letter(c, "NTC"), op_b = letter(c, "NTC");
  const int m = size(c), n = size(c), k = size(c);
  factor(c), operand(c, op_a, m, k), operand(c, op_b, k, n), target(c, m, n, 'A');
}

static void symm(Call* c) {
  const char side = letter(c, "LR"), uplo = letter(c, "LU");
  const int m = size(c), n = size(c), order = side == 'L' ? m : n;
  factor(c), matrix(c, order, order, uplo, noise, VALUES), operand(c, 'N', m, n), target(c, m, n, 'A');
}

static void rank_k(Call* c, const char* ops) {
  const char uplo = letter(c, "LU"), op = letter(c, IS_COMPLEX ? ops : "NTC");
  const int n = size(c), k = size(c);
  factor(c), operand(c, op, n, k), target(c, n, n, uplo);
}

static void syrk(Call* c) { rank_k(c, "NT"); }
static void herk(Call* c) { rank_k(c, "NC"); }

static void trsm(Call* c) {
  const char side = letter(c, "LR"), uplo = letter(c, "LU");
  letter(c, "NTC"), letter(c, c->order ? "N" : "NU");
  const int m = size(c), n = size(c), order = side == 'L' ? m : n;
  factor(c), matrix(c, order, order, uplo, dominant, VALUES), operand(c, 'N', m, n);
}

static void sum(Call* c, char op) {
  const int m = size(c), n = size(c);
  factor(c), operand(c, op, m, n), target(c, m, n, 'A');
}

static void tran(Call* c) { sum(c, 'T'); }
static void geadd(Call* c) { sum(c, letter(c, "NTC")); }

/* A benchmark with a seed of 1 changes the blocks. */
static void gemr2d(Call* c) {
  const int m = size(c), n = size(c);
  operand(c, 'N', m, n);
  c->block *= 1 + c->seed % 2;
  matrix(c, m, n, 'A', unset, VALUES), push(c, 0, &c->grid.context);
}

static void potrf(Call* c) {
  const char uplo = letter(c, "LU");
  const int n = size(c);
  matrix(c, n, n, uplo, dominant, VALUES), info(c);
}

static void potrs(Call* c) {
  const char uplo = letter(c, "LU");
  const int n = size(c), count = size(c);
  matrix(c, n, n, uplo, dominant, VALUES), operand(c, 'N', n, count), info(c);
}

static void trtri(Call* c) {
  const char uplo = letter(c, "LU");
  letter(c, c->order ? "N" : "NU");
  const int n = size(c);
  matrix(c, n, n, uplo, dominant, VALUES), info(c);
}

static void ngst(Call* c) {
  *(int*)push_new(c, 's', sizeof(int)) = 1;
  const char uplo = letter(c, "LU");
  const int n = size(c);
  matrix(c, n, n, uplo, hermitian_noise, VALUES), matrix(c, n, n, uplo, dominant, VALUES);
  values(c, 1), work_array(c, sizeof(T)), info(c);
}

static Array* pivoted(Call* c, int m, int n) {
  shuffled_rows = m;
  Array* a = matrix(c, m, n, 'A', c->order ? noise : shuffled, VALUES);
  pivots(c);
  return a;
}

/* ScaLAPACK makes the factors. */
static void factored(Call* c, int n) {
  Array* a = pivoted(c, n, n);
  int ignored;
  ((void (*)())symbol(RTLD_DEFAULT, "getrf"))(&n, &n, a->entries, a->first, a->first + 1, a->desc, c->pivots, &ignored);
  memcpy(a->before, a->entries, a->desc[8] * (size_t)a->local[1] * sizeof(T));
}

static void getrf(Call* c) {
  const int m = size(c), n = size(c);
  pivoted(c, m, n), info(c);
}

static void getrs(Call* c) {
  letter(c, "NTC");
  const int n = size(c), count = size(c);
  factored(c, n), operand(c, 'N', n, count), info(c);
}

static void gesv(Call* c) {
  const int n = size(c), count = size(c);
  pivoted(c, n, n), operand(c, 'N', n, count), info(c);
}

static void getri(Call* c) { factored(c, size(c)), work_array(c, sizeof(T)), work_array(c, sizeof(int)), info(c); }

static void geqrf(Call* c) {
  const int m = size(c), n = size(c);
  const Array* a = matrix(c, m, n, 'A', c->order ? noise : dominant, VALUES);
  c->taus = push_new(c, 0, a->desc[3] * sizeof(T));
  work_array(c, sizeof(T)), info(c);
}

static void gels(Call* c) {
  letter(c, IS_COMPLEX ? "NC" : "NT");
  const int m = size(c), n = size(c), count = size(c);
  matrix(c, m, n, 'A', c->order ? noise : dominant, VALUES), operand(c, 'N', m > n ? m : n, count);
  work_array(c, sizeof(T)), info(c);
}

static void eigenproblem(Call* c, const char* jobs) {
  letter(c, jobs);
  const char uplo = letter(c, "LU");
  const int n = size(c);
  matrix(c, n, n, uplo, c->order ? hermitian_noise : spread, NOTHING), values(c, n);
  /* `p?heev` does not normalize a vector of length 1. */
  matrix(c, n, n, 'A', unset, n > 1 ? MAGNITUDES : NOTHING), work_array(c, sizeof(T));
  if (IS_COMPLEX) work_array(c, sizeof(R));
}

static void syev(Call* c) { eigenproblem(c, "VN"), info(c); }
static void syevd(Call* c) { eigenproblem(c, "V"), work_array(c, sizeof(int)), info(c); }

static void gesvd(Call* c) {
  letter(c, "VN"), letter(c, "VN");
  const int m = size(c), n = size(c), k = m < n ? m : n;
  matrix(c, m, n, 'A', c->order ? noise : spread, NOTHING), values(c, k);
  matrix(c, m, k, 'A', unset, MAGNITUDES), matrix(c, k, n, 'A', unset, MAGNITUDES), work_array(c, sizeof(T));
  /* ScaLAPACK takes more than it documents. */
  if (IS_COMPLEX) push_new(c, 0, (99 + 16 * (m + n)) * sizeof(R));
  info(c);
}

typedef enum { PBLAS, COPY, SOLVER, SPECTRUM } Family;

static const struct {
  const char* name;
  void (*make)(Call*);
  Family family;
} ROUTINES[] = {
    {"gemm", gemm, PBLAS},           {"symm", symm, PBLAS},        {"hemm", symm, PBLAS},
    {"syrk", syrk, PBLAS},           {"herk", herk, PBLAS},        {"trsm", trsm, PBLAS},
    {"trmm", trsm, PBLAS},           {"tran", tran, PBLAS},        {"tranu", tran, PBLAS},
    {"tranc", tran, PBLAS},          {"geadd", geadd, PBLAS},      {"gemr2d", gemr2d, COPY},
    {"potrf", potrf, SOLVER},        {"potrs", potrs, SOLVER},     {"posv", potrs, SOLVER},
    {"potri", potrf, SOLVER},        {"trtri", trtri, SOLVER},     {TEXT(SY) "ngst", ngst, SPECTRUM},
    {"getrf", getrf, SOLVER},        {"getrs", getrs, SOLVER},     {"gesv", gesv, SOLVER},
    {"getri", getri, SOLVER},        {"geqrf", geqrf, SOLVER},     {"gels", gels, SOLVER},
    {TEXT(SY) "ev", syev, SPECTRUM}, {"gesvd", gesvd, SPECTRUM},   {TEXT(SY) "evd", syevd, SPECTRUM},
};
enum { ROUTINE_COUNT = sizeof ROUTINES / sizeof *ROUTINES };
