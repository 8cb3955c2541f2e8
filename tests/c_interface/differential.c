/* Makes the same random calls of ScaLAPACK and of the drop-in, and compares their codes, their results and all that
 * lies around those. Its arguments are the drop-in's path, a seed, the calls for each routine and grid, and
 * optionally one routine. For each routine it prints how many calls were legal and had any entries. */
#include "calls.h"

int Csys2blacs_handle(MPI_Comm);

static int rank, failures, pblas_code;
static Grid alone = {.shape = {1, 1}, .ranks = MPI_COMM_SELF};

/* These replace ScaLAPACK's own, which print, and in PBLAS abort. */
void pxerbla_(void) {}
void PB_Cwarn(void) {}
void PB_Cabort(int context, const char* routine, int code) { (void)context, (void)routine, pblas_code = code; }

/* Makes one argument illegal on all ranks. */
static void spoil(Call* c, int routine) {
  void (*make)(Call*) = ROUTINES[routine].make;
  /* After any other fault, these of ScaLAPACK's may crash or hang. */
  const char* kinds = make == syevd ? "l" : make == syev || make == gels ? "lw" : "lwsod";
  int k;
  do k = draw(&c->seed, c->count);
  while (!c->kinds[k] || !strchr(kinds, c->kinds[k]));
  int* number = c->arguments[k];
  const int entries[] = {0, 2, 3, 4, 5, 6, 7, 8}, entry = entries[draw(&c->seed, 8)];
  if (c->kinds[k] == 'l') *(char*)number = '?';
  else if (c->kinds[k] == 'd') number[entry] = entry == 6 || entry == 7 ? 9 : -2;
  else *number = c->kinds[k] == 's' ? -1 : c->kinds[k] == 'w' ? 0 : draw(&c->seed, 2) ? 0 : 9999;
}

static void run(Call* c, void* library, int routine, int is_spoilt) {
  c->is_large = draw(&c->seed, 10) == 0;
  c->is_aligned = draw(&c->seed, 8) < (ROUTINES[routine].family < SOLVER ? 2 : 7) || c->is_plain;
  ROUTINES[routine].make(c);
  Array kept[3];
  memcpy(kept, c->arrays, sizeof kept);
  if (is_spoilt) spoil(c, routine);
  pblas_code = 0;
  invoke(symbol(library, ROUTINES[routine].name), c);
  memcpy(c->arrays, kept, sizeof kept);
  c->info = c->info ? c->info : pblas_code;
}

/* The largest difference relative to the largest entry, or infinity where only one has NaN. It frees both. */
static double distance(double complex* ours, double complex* theirs, int count, Promise promise) {
  double worst = 0, largest = DBL_MIN;
  for (int k = 0; k < count && promise != NOTHING; ++k) {
    const double gap = promise == VALUES ? cabs(ours[k] - theirs[k]) : fabs(cabs(ours[k]) - cabs(theirs[k]));
    worst = isnan(cabs(ours[k])) != isnan(cabs(theirs[k])) ? INFINITY : fmax(worst, gap);
    largest = fmax(largest, cabs(theirs[k]));
  }
  free(ours), free(theirs);
  return worst / largest;
}

/* This rank's own pivots, scalar factors or values, each at its index. */
static double complex* vector(const Call* c, int count) {
  double complex* all = calloc(count + 1, sizeof *all);
  const Array* a = c->arrays;
  for (int k = 0; k < c->value_count; ++k) all[k] = c->values[k];
  for (int k = 0, axis = !c->pivots; k < a->local[axis] && !c->values; ++k) {
    const int index = global(a, axis, k) - a->first[axis] + 1;
    if (index >= 0 && index < count) all[index] = c->pivots ? c->pivots[k] : c->taus ? c->taus[k] : 0;
  }
  return all;
}

/* Returns whether the call was legal and had entries. */
static int compare(Grid grid, void* drop_in, int routine, unsigned seed) {
  const Family family = ROUTINES[routine].family;
  /* `p?gemr2d` ends the program for an illegal argument. */
  const int is_spoilt = seed % 4 == 0 && family != COPY;
  Call ours = {.grid = grid, .seed = seed}, theirs = ours;
  run(&ours, drop_in, routine, is_spoilt);
  /* These routines of ScaLAPACK's get many layouts and grids wrong. */
  if (family == SPECTRUM && !sum_over(&grid, ours.info != 0)) theirs.is_plain = 1, theirs.grid = alone;
  run(&theirs, RTLD_DEFAULT, routine, is_spoilt);

  const Array* a = ours.arrays;
  const int count = ours.values ? ours.value_count : a->m < a->n ? a->m : a->n;
  double error = ours.info < 0 ? 0 : distance(vector(&ours, count), vector(&theirs, count), count, VALUES);
  int written = 0, has_entries = 1;
  for (int k = 0; k < ours.array_count; ++k) {
    const Array *mine = ours.arrays + k, *other = theirs.arrays + k;
    const char part = ours.parts[k];
    has_entries &= mine->m * mine->n > 0;
    if (sum_over(&grid, ours.info < 0)) {
      /* ScaLAPACK's `p?posv` and `p?potri` may write in spite of an illegal argument. */
      written += strays(mine, part, 0, 0) && !strays(other, part, 0, 0);
      continue;
    }
    written += strays(mine, part, 0, mine->n);
    error = fmax(error, distance(gathered(mine, part), gathered(other, part), mine->m * mine->n, ours.promises[k]));
  }
  if (ours.info != theirs.info || written || error > 20 * EPSILON * (10 + a->m + a->n)) {
    printf("%s differs on rank %d of %dx%d with seed %u: info %d and %d, %d stray entries, error %g, A is %dx%d\n",
           ROUTINES[routine].name, rank, grid.shape[0], grid.shape[1], seed, ours.info, theirs.info, written, error,
           a->m, a->n);
    ++failures;
  }
  end_call(&ours), end_call(&theirs);
  return has_entries && !is_spoilt && ours.info >= 0;
}

/* Some of four ranks, in any order. */
static Grid any_grid(unsigned* seed) {
  const int shapes[][2] = {{1, 1}, {1, 2}, {2, 1}, {1, 3}, {2, 2}, {4, 1}}, *shape = shapes[draw(seed, 6)];
  int map[4];
  for (int k = 0, start = draw(seed, 4), step = 1 + 2 * draw(seed, 2); k < 4; ++k) map[k] = (start + k * step) % 4;
  Grid grid;
  Cblacs_get(0, 0, &grid.context);
  Cblacs_gridmap(&grid.context, map, shape[0], shape[0], shape[1]);
  Cblacs_gridinfo(grid.context, grid.shape, grid.shape + 1, grid.position, grid.position + 1);
  return grid;
}

/* The form of `p?gemr2d` for C, between grids that need have no rank in common. */
static void copy_between_grids(Grid all, void* drop_in, unsigned seed) {
  Call c = {.seed = seed, .is_large = seed % 5 == 0};
  const int m = size(&c) + 1, n = size(&c) + 1;
  Array arrays[2];
  for (int k = 0; k < 2; ++k) {
    const Grid grid = any_grid(&c.seed);
    const Layout drawn = layout(&c);
    arrays[k] = grid.context < 0 ? (Array){.desc = {1, -1}, .grid = grid} : rectangle(grid, drawn, m, n, 'A', k ? unset : noise);
  }
  const Array *a = arrays, *b = arrays + 1;
  ((void (*)())dlsym(drop_in, "Cp" TEXT(TYPE) "gemr2d"))(m, n, a->entries, a->first[0], a->first[1], a->desc, b->entries,
                                                        b->first[0], b->first[1], b->desc, all.context);
  int wrong = 0;
  FOR_EACH_ENTRY(b, wrong += inside ? b->entries[at] != (T)noise(i, j) : !isnan(creal(b->entries[at])))
  if (wrong) printf("gemr2d between grids has %d wrong entries with seed %u\n", wrong, seed), ++failures;
  for (int k = 0; k < 2; ++k)
    if (arrays[k].grid.context >= 0) Cblacs_gridexit(arrays[k].grid.context), release(arrays + k);
  end_call(&c);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  setbuf(stdout, NULL);
  Cblacs_get(0, 0, &alone.context);
  alone.context = Csys2blacs_handle(MPI_COMM_SELF);
  Cblacs_gridinit(&alone.context, "Row", 1, 1);
  void* drop_in = dlopen(argv[1], RTLD_NOW);
  if (!drop_in) MPI_Abort(MPI_COMM_WORLD, 2);
  const int shapes[][2] = {{1, 1}, {1, 2}, {3, 1}, {2, 2}}, calls = atoi(argv[3]);
  int legal[ROUTINE_COUNT] = {0};
  for (int shape = 0; shape < 4; ++shape) {
    const Grid grid = blacs_grid(shape % 2 ? "Column" : "Row", shapes[shape][0], shapes[shape][1]);
    for (int routine = 0; routine < ROUTINE_COUNT && grid.context >= 0; ++routine) {
      if (!symbol(RTLD_DEFAULT, ROUTINES[routine].name) || (argc > 4 && strcmp(argv[4], ROUTINES[routine].name))) continue;
      unsigned seed = 1000 * atoi(argv[2]) + 4 * routine + shape;
      for (int call = 0; call < calls; ++call) {
        legal[routine] += compare(grid, drop_in, routine, seed = scrambled(seed));
        if (ROUTINES[routine].family == COPY && shape == 3) copy_between_grids(grid, drop_in, seed), ++legal[routine];
      }
    }
  }
  for (int routine = 0; routine < ROUTINE_COUNT && rank == 0; ++routine)
    if (symbol(RTLD_DEFAULT, ROUTINES[routine].name)) printf("= p" TEXT(TYPE) "%s: %d\n", ROUTINES[routine].name, legal[routine]);
  MPI_Finalize();
  return failures > 0;
}
