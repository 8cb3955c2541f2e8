/* A program whose ScaLAPACK has 64-bit integers prints the `info` of an illegal call. */
#include <mpi.h>
#include <stdio.h>

void pdpotrf_();

int main(int argc, char** argv) {
  long order = -1, one = 1, descriptor[9] = {1, 0, 1, 1, 1, 1, 0, 0, 1}, info = 0;
  double entry = 1;
  MPI_Init(&argc, &argv);
  pdpotrf_("L", &order, &entry, &one, &one, descriptor, &info);
  printf("info %ld\n", info);
  return MPI_Finalize();
}
