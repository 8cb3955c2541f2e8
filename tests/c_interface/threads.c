/* Two threads of each rank work on a grid each. With -DNATIVE they make those by dlaf_create_grid,
 * and otherwise the drop-in meets BLACS's for the first time. */
#include <pthread.h>
#include <semaphore.h>

#include "factor.h"

enum { ROUNDS = 20 };
static int rank, ranks;
static Grid grids[2];
static sem_t has_begun;
static _Thread_local int leads;
static _Atomic int making;

/* A thread is in the library once it has asked for a reduction or for a new communicator. */
static void begin(void) {
  if (leads) sem_post(&has_begun);
  leads = 0;
}

/* Open MPI can hang when two threads of a process make communicators at once. */
#define ALONE(call) \
  begin(); \
  assert(++making == 1); \
  const int code = call; \
  --making; \
  return code

int MPI_Comm_dup(MPI_Comm old, MPI_Comm* made) { ALONE(PMPI_Comm_dup(old, made)); }

int MPI_Comm_split(MPI_Comm old, int color, int key, MPI_Comm* made) {
  ALONE(PMPI_Comm_split(old, color, key, made));
}

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  begin();
  return PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  begin();
  return PMPI_Iallreduce(from, to, count, type, op, comm, request);
}

static void* factor(void* which) {
  Grid grid = *(Grid*)which;
#ifdef NATIVE
  grid.context = dlaf_create_grid(grid.ranks, grid.shape[0], grid.shape[1], 'R');
#endif
  assert(factor_on(grid) == 0);
  return NULL;
}

static void* lead(void* grid) {
  leads = 1;
  return factor(grid);
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  sem_init(&has_begun, 0, 0);
  for (int turn = 0; turn < ROUNDS; ++turn) {
    grids[0] = blacs_grid("Row", 1, ranks), grids[1] = blacs_grid("Row", ranks, 1);
    pthread_t other;
    if (turn > 1) {
      pthread_create(&other, NULL, factor, grids + rank % 2);
      factor(grids + !(rank % 2));
      pthread_join(other, NULL);
    } else if (rank == 0) {
      /* One thread is already waiting on the grid that the other ranks come to last. */
      pthread_create(&other, NULL, lead, grids + turn);
      sem_wait(&has_begun);
      factor(grids + !turn);
      pthread_join(other, NULL);
    } else {
      factor(grids + !turn), factor(grids + turn);
    }
#ifdef NATIVE
    dlaf_finalize();
#endif
    for (int k = 0; k < 2; ++k) Cblacs_gridexit(grids[k].context), MPI_Comm_free(&grids[k].ranks);
  }
  printf("passed\n");
  return MPI_Finalize();
}
