#pragma once

#include <mpi.h>

#include <dlaf_c/utils.h>

/* Makes a grid of the first nprow * npcol ranks, in row-major order for 'R' or 'r', and in
 * column-major order for 'C' or 'c'. Collective over the communicator, which may be freed afterwards.
 * Returns a context that is none of BLACS's, or -1 on the ranks left over and for bad arguments,
 * such as any other letter. */
DLAF_EXTERN_C int dlaf_create_grid(MPI_Comm comm, int nprow, int npcol, char order) DLAF_NOEXCEPT;

/* Makes a context unknown again. This waits for no other rank, and may come after MPI_Finalize. */
DLAF_EXTERN_C void dlaf_free_grid(int context) DLAF_NOEXCEPT;
DLAF_EXTERN_C void dlaf_free_all_grids(void) DLAF_NOEXCEPT;

/* 'C' if the ranks have these positions in column-major order, else 'R' if they do in row-major
 * order, else 0. Collective over the communicator. */
DLAF_EXTERN_C char grid_ordering(MPI_Comm comm, int nprow, int npcol, int myprow,
                                 int mypcol) DLAF_NOEXCEPT;

#ifdef DLAF_WITH_SCALAPACK
/* Makes a BLACS context known. Collective over its grid, and cheap to repeat. */
DLAF_EXTERN_C void dlaf_create_grid_from_blacs(int context) DLAF_NOEXCEPT;
#endif
