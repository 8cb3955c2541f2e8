/* What the drop-in spends. With the argument `messages`, rank 0 prints how many reductions it has started in the first
 * small call, in many more, and in a large one. With a block size, each rank prints how its peak memory has grown in
 * a large call, in percent of one array. */
#include <assert.h>

#include "calls.h"

static int reductions;

/* The drop-in's messages all start with one of these, and ScaLAPACK has no use for them. */
int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks, MPI_Request* request) {
  return ++reductions, PMPI_Iallreduce(in, out, count, type, op, ranks, request);
}

/* The drop-in is preloaded, so it gets ScaLAPACK's inner calls too. */
static int reductions_in(Call call, int routines) {
  reductions = 0;
  for (int routine = 0; routine < routines; ++routine) {
    Call c = call;
    if (!symbol(RTLD_DEFAULT, ROUTINES[routine].name)) continue;
    ROUTINES[routine].make(&c), invoke(symbol(RTLD_DEFAULT, ROUTINES[routine].name), &c), end_call(&c);
  }
  return reductions;
}

static long kibibytes(const char* field) {
  char line[99];
  FILE* status = fopen("/proc/self/status", "r");
  while (strncmp(fgets(line, sizeof line, status), field, strlen(field))) continue;
  fclose(status);
  return atol(line + strlen(field));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Call c = {.grid = blacs_grid("Row", 1, 2), .order = 40, .block = 8};
  if (!strcmp(argv[1], "messages")) {
    const int first = reductions_in(c, 1), later = reductions_in(c, ROUTINE_COUNT);
    c.order = 100;
    const int large = reductions_in(c, 1);
    if (c.grid.position[1] == 0) printf("%d %d %d\n", first, later, large > 0);
    return MPI_Finalize();
  }
  reductions_in(c, 1);
  c.order = 5000, c.block = atoi(argv[1]);
  potrf(&c);
  const long before = kibibytes("VmRSS:");
  invoke(symbol(RTLD_DEFAULT, "potrf"), &c);
  assert(c.info == 0);
  printf("%ld\n", (kibibytes("VmHWM:") - before) * 1024 * 100 / (long)(c.order * c.order / 2 * sizeof(T)));
  return MPI_Finalize();
}
