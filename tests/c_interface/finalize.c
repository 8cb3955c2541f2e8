/* A program on both libraries, and with -DTOOL a profiler that is linked after them. That counts the
 * threads that send messages, and those of them that are left when it gets MPI_Finalize. */
#ifdef TOOL
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static pthread_key_t has_sent;
static atomic_int senders, ended;

static void end(void* counter) { ++*(atomic_int*)counter; }

__attribute__((constructor)) static void begin(void) { pthread_key_create(&has_sent, end); }

int MPI_Isend(const void* from, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  senders += !pthread_getspecific(has_sent);
  pthread_setspecific(has_sent, &ended);
  return PMPI_Isend(from, count, type, to, tag, comm, request);
}

int MPI_Finalize(void) {
  printf("%d threads for MPI, and then %d\n", senders, senders - ended);
  return PMPI_Finalize();
}

#else
#include "factor.h"

void pdpotrf_();

int main(int argc, char** argv) {
  int level, one = 1, info = 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const Grid grid = known_grid(1, 2);
  Array a = make(grid, (Layout){{2, 2}, {0, 0}, {0, 0}, 0, 0}, 8, 'L', minimum);
  pdpotrf_("L", &a.n, a.entries, &one, &one, a.desc, &info);
  assert(info == 0 && factor_on(grid) == 0);
  return MPI_Finalize();
}
#endif
