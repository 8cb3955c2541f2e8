/* Block-cyclic arrays for the tests in C, in the scalar type that -DTYPE=s, d, c or z chooses. */
#include <complex.h>
#include <float.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define CODE_s 0
#define CODE_d 1
#define CODE_c 2
#define CODE_z 3
#define IS_COMPLEX (JOIN(CODE_, TYPE) >= 2)
#if JOIN(CODE_, TYPE) % 2
typedef double R;
#else
typedef float R;
#endif
#if IS_COMPLEX && JOIN(CODE_, TYPE) % 2
typedef double complex T;
#elif IS_COMPLEX
typedef float complex T;
#else
typedef R T;
#endif
#define EPSILON (sizeof(R) == 4 ? FLT_EPSILON : DBL_EPSILON)
#if IS_COMPLEX
#define SY he
#else
#define SY sy
#endif

void Cblacs_get(int, int, int*);
void Cblacs_gridinit(int*, const char*, int, int);
void Cblacs_gridmap(int*, int*, int, int, int);
void Cblacs_gridinfo(int, int*, int*, int*, int*);
void Cblacs_gridexit(int);

typedef struct {
  int context, shape[2], position[2];
  MPI_Comm ranks;
} Grid;

/* An array in which the region of m rows and n columns lies at `first`, counting from 1. */
typedef struct {
  T *entries, *before;
  int m, n, first[2], desc[9], local[2];
  Grid grid;
} Array;

typedef struct {
  int block[2], source[2], offset[2], margin, padding;
} Layout;

typedef double complex (*Formula)(int i, int j);

/* A BLACS grid of the first ranks. The others get a context of -1. */
static inline Grid blacs_grid(const char* order, int rows, int cols) {
  Grid grid;
  Cblacs_get(0, 0, &grid.context);
  Cblacs_gridinit(&grid.context, order, rows, cols);
  Cblacs_gridinfo(grid.context, grid.shape, grid.shape + 1, grid.position, grid.position + 1);
  MPI_Comm_split(MPI_COMM_WORLD, grid.context < 0, 0, &grid.ranks);
  return grid;
}

/* The row or column, counting from 0 in the whole array, that is this rank's k-th. */
static inline int global(const Array* a, int axis, int k) {
  const int block = a->desc[4 + axis], ranks = a->grid.shape[axis];
  const int turn = (a->grid.position[axis] + ranks - a->desc[6 + axis]) % ranks;
  return (k / block * ranks + turn) * block + k % block;
}

/* Runs a statement with `at` for each local entry, padding too, and (i, j) for its place relative
 * to the region. `inside` says whether it is in the region. */
#define FOR_EACH_ENTRY(a, ...)                                                                \
  for (int at = 0; at < (a)->desc[8] * (a)->local[1]; ++at) {                                 \
    const int i = global(a, 0, at % (a)->desc[8]) - (a)->first[0] + 1;                        \
    const int j = global(a, 1, at / (a)->desc[8]) - (a)->first[1] + 1;                        \
    const int inside = i >= 0 && j >= 0 && i < (a)->m && j < (a)->n;                          \
    __VA_ARGS__;                                                                              \
  }

static inline int in_part(char part, int i, int j) {
  return part == 'A' || (part == 'L' || part == 'l' ? i >= j : i <= j);
}

/* Has the formula in a triangle of the region, or in 'A'll of it, and NaN everywhere else. */
static inline Array rectangle(Grid grid, Layout layout, int m, int n, char part, Formula formula) {
  Array a = {.m = m, .n = n, .grid = grid, .desc = {1, grid.context}};
  for (int axis = 0; axis < 2; ++axis) {
    a.first[axis] = layout.offset[axis] + 1;
    a.desc[2 + axis] = layout.offset[axis] + (axis ? n : m) + layout.margin;
    a.desc[4 + axis] = layout.block[axis];
    a.desc[6 + axis] = layout.source[axis] % grid.shape[axis];
    while (global(&a, axis, a.local[axis]) < a.desc[2 + axis]) ++a.local[axis];
  }
  a.desc[8] = (a.local[0] ? a.local[0] : 1) + layout.padding;
  /* OpenBLAS's complex `gemv` reads up to a column too far. */
  const size_t bytes = a.desc[8] * (size_t)a.local[1] * sizeof(T), spare = a.desc[8] * sizeof(T);
  a.entries = malloc(bytes + spare), a.before = malloc(bytes + spare);
  FOR_EACH_ENTRY(&a, a.entries[at] = inside && in_part(part, i, j) ? (T)formula(i, j) : (T)NAN)
  memcpy(a.before, a.entries, bytes);
  return a;
}

static inline Array make(Grid grid, Layout layout, int n, char part, Formula formula) {
  return rectangle(grid, layout, n, n, part, formula);
}

static inline void release(Array* a) {
  free(a->entries), free(a->before);
}

/* Sets an entry of the region on the rank that has it. */
static inline void set(Array* a, int row, int col, T value) {
  FOR_EACH_ENTRY(a, if (inside && i == row && j == col) a->entries[at] = a->before[at] = value)
}

static inline double sum_over(const Grid* grid, double mine) {
  MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_DOUBLE, MPI_SUM, grid->ranks);
  return mine;
}

/* How many entries have changed outside a part of the region's columns from `begin` to `end`. */
static inline int strays(const Array* a, char part, int begin, int end) {
  int count = 0;
  FOR_EACH_ENTRY(a, count += !(inside && in_part(part, i, j) && j >= begin && j < end) &&
                             memcmp(a->entries + at, a->before + at, sizeof(T)))
  return (int)sum_over(&a->grid, count);
}

/* All of the region, column by column, with zeros outside a part. */
static inline double complex* gathered(const Array* a, char part) {
  double complex* whole = calloc(a->m * (size_t)a->n + 1, sizeof *whole);
  FOR_EACH_ENTRY(a, if (inside && in_part(part, i, j)) whole[i + j * a->m] = a->entries[at])
  MPI_Allreduce(MPI_IN_PLACE, whole, 2 * a->m * a->n, MPI_DOUBLE, MPI_SUM, a->grid.ranks);
  return whole;
}

static inline unsigned scrambled(unsigned bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 2654435761u + 1;
  return bits ^ bits >> 16;
}

/* The next number below `bound` of the sequence that `seed` starts. */
static inline int draw(unsigned* seed, int bound) {
  return (*seed = scrambled(*seed)) % bound;
}

/* Each part is between -1 and 1. */
static inline double complex noise(int i, int j) {
  const unsigned bits = scrambled(i * 65537u + j);
  return (bits % 65536 + 0.5) / 32768 - 1 + IS_COMPLEX * I * ((bits / 65536 + 0.5) / 32768 - 1);
}

static inline double complex phase(int k) {
  return IS_COMPLEX ? cexp(I * k) : k % 3 ? 1 : -1;
}
