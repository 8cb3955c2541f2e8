/* What all headers of dlaf's C interface share.
 *
 * Calls block, and are collective over their grid. Arrays are column-major, in host memory.
 * Letters may have either case, and an unknown one is an illegal argument.
 * A routine returns its `info`, or stores it, and it is the same on all ranks of the grid:
 *
 *   0                  success
 *   -i                 argument i is illegal, null or not the same on all ranks, or is a matrix
 *                      that holds NaN or infinity, except in Cholesky
 *   -(100 i + j)       entry j of descriptor i is
 *   above 0            as the routine says
 *   DLAF_INFO_FAILURE  anything else, such as no memory; the cause goes to standard error
 *
 * Unless it is DLAF_INFO_FAILURE, a call that fails has written nothing else.
 */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
#include <complex>
#define DLAF_EXTERN_C extern "C"
#define DLAF_NOEXCEPT noexcept
typedef std::complex<float> dlaf_complex_c;
typedef std::complex<double> dlaf_complex_z;
#else
#include <complex.h>
#define DLAF_EXTERN_C
#define DLAF_NOEXCEPT
typedef float _Complex dlaf_complex_c;
typedef double _Complex dlaf_complex_z;
#endif

#include <dlaf_c/desc.h>

typedef ptrdiff_t SizeType;

#define DLAF_INFO_FAILURE (-10000)

/* Expands DECLARE(letter, scalar, its real type, kind, the kind's short form) for each type. */
#define DLAF_FOR_EACH_TYPE(DECLARE)                \
  DECLARE(s, float, float, symmetric, sy)          \
  DECLARE(d, double, double, symmetric, sy)        \
  DECLARE(c, dlaf_complex_c, float, hermitian, he) \
  DECLARE(z, dlaf_complex_z, double, hermitian, he)

/* The m x n region that starts at (i, j), counting from 1, of an array of ScaLAPACK's. */
DLAF_EXTERN_C struct DLAF_descriptor make_dlaf_descriptor(int m, int n, int i, int j,
                                                          const int desc[9]) DLAF_NOEXCEPT;
