/* A ScaLAPACK of one 1x1 grid and one routine for order 1, whose integers are those of -DInt. */
#include <mpi.h>

void Cblacs_gridinfo(Int context, Int* rows, Int* cols, Int* row, Int* col) {
  *rows = *cols = context == 0 ? 1 : -1;
  *row = *col = context == 0 ? 0 : -1;
}

void Cblacs_get(Int context, Int what, Int* value) { *value = 0; }

MPI_Comm Cblacs2sys_handle(Int handle) { return MPI_COMM_SELF; }

void pdpotrf_(char* uplo, Int* n, double* a, Int* ia, Int* ja, Int* desca, Int* info) {
  *info = *n == 1 ? *a <= 0 : -2;
}
