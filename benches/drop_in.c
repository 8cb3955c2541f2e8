/* Times ScaLAPACK's routines and the drop-in's in interleaved pairs. Its arguments are the drop-in's path, the rows of
 * the grid, the block size, the routines (such as `gemm,trsm`, or `all`) and some orders. */
#include "../tests/c_interface/calls.h"

enum { MOST_ROUNDS = 2001 };
static const double SECONDS = 0.4;

static double seconds(void* function, Call* c) {
  for (Array* a = c->arrays; a < c->arrays + c->array_count; ++a)
    memcpy(a->entries, a->before, a->desc[8] * (size_t)a->local[1] * sizeof(T));
  MPI_Barrier(MPI_COMM_WORLD);
  double time = -MPI_Wtime();
  invoke(function, c);
  time += MPI_Wtime();
  if (c->info != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return time;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* ScaLAPACK's time over the drop-in's: the median of at least three pairs, or of one that takes seconds. */
static double ratio(void* drop_in, int routine, Call call) {
  void* functions[] = {symbol(RTLD_DEFAULT, ROUTINES[routine].name), symbol(drop_in, ROUTINES[routine].name)};
  if (!drop_in || functions[0] == functions[1]) MPI_Abort(MPI_COMM_WORLD, 2);
  ROUTINES[routine].make(&call);
  double ratios[MOST_ROUNDS], times[2], spent = 0;
  int rounds = 0;
  for (; rounds < MOST_ROUNDS && spent < (rounds < 3 ? 4 : SECONDS); ++rounds) {
    for (int turn = 0; turn < 2; ++turn) {
      const int side = (turn + rounds) & 1;
      spent += times[side] = seconds(functions[side], &call);
    }
    ratios[rounds] = times[0] / times[1];
  }
  end_call(&call);
  qsort(ratios, rounds, sizeof *ratios, ascending);
  return (ratios[(rounds - 1) / 2] + ratios[rounds / 2]) / 2;
}

static int is_listed(const char* name, const char* list) {
  char item[16], items[256];
  snprintf(item, sizeof item, ",%s,", name), snprintf(items, sizeof items, ",%s,", list);
  return !strcmp(list, "all") || strstr(items, item);
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank != 0 && !freopen("/dev/null", "w", stdout)) return 1;
  void* drop_in = dlopen(argv[1], RTLD_NOW);
  Call call = {.grid = blacs_grid("Row", atoi(argv[2]), ranks / atoi(argv[2])), .block = atoi(argv[3])};
  printf("| Order |");
  for (int k = 5; k < argc; ++k) printf(" %s |", argv[k]);
  printf("\n|---|");
  for (int k = 5; k < argc; ++k) printf("---|");
  for (int routine = 0; routine < ROUTINE_COUNT; ++routine) {
    if (!symbol(RTLD_DEFAULT, ROUTINES[routine].name) || !is_listed(ROUTINES[routine].name, argv[4])) continue;
    printf("\n| `p" TEXT(TYPE) "%s` |", ROUTINES[routine].name);
    /* With the first of each argument's letters, and with the second. */
    for (int k = 5; k < argc; ++k)
      for (call.order = atoi(argv[k]), call.seed = 0; call.seed < 2; ++call.seed)
        printf(call.seed ? " %.2f |" : " %.2f,", ratio(drop_in, routine, call)), fflush(stdout);
  }
  printf("\n");
  return MPI_Finalize();
}
