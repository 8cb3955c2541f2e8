/* Rank 1 exits while the other goes on calling: on its main thread between two calls, or on a second
 * one while the library's threads are computing. An exit handler finalizes libdlaf.so. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "factor.h"

static sem_t is_under_way;
static atomic_int messages_to_go = -1;

int MPI_Isend(const void* from, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (count > 9999 && --messages_to_go == 0) sem_post(&is_under_way);
  return PMPI_Isend(from, count, type, to, tag, comm, request);
}

static void* leave(void* unused) {
  sem_wait(&is_under_way);
  exit(7);
  return unused;
}

int main(int argc, char** argv) {
  int level, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const Grid grid = known_grid(1, 2);
#ifdef NATIVE
  atexit(dlaf_finalize);
#endif
  assert(factor_on(grid) == 0);
  if (rank == 1) {
    if (strcmp(argv[1], "main") == 0) exit(7);
    sem_init(&is_under_way, 0, 0);
    messages_to_go = 3;
    pthread_create(&(pthread_t){0}, NULL, leave, NULL);
  }
  for (;;) factor_of_order(grid, 1200);
}
