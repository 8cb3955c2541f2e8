/* ELPA's C interface, as libdlaf_elpa.so has it.
 *
 * After elpa_init and elpa_allocate, set "na", "nev", "nblk", "local_nrows", "local_ncols" and "mpi_comm_parent",
 * and either "process_row" and "process_col" or "mpi_comm_rows" and "mpi_comm_cols". Communicators are given as
 * MPI_Comm_c2f makes them. Then call elpa_setup.
 *
 * That, the operations and elpa_deallocate are collective. An array is this rank's column-major part of a matrix
 * in square blocks, the first of which is on rank (0, 0). An operation that fails gives all ranks ELPA_ERROR, and
 * says why on standard error.
 */
#pragma once

#include <limits.h>

#include <elpa/elpa_constants.h>
#include <elpa/elpa_version.h>

#ifdef __cplusplus
#include <complex>
#define ELPA_COMPLEX(real) std::complex<real>
extern "C" {
#else
#include <complex.h>
#define ELPA_COMPLEX(real) real _Complex
#endif

typedef struct elpa_struct* elpa_t;
typedef struct elpa_autotune_struct* elpa_autotune_t;

int elpa_init(int api_version);
void elpa_uninit(int* error);
const char* elpa_strerr(int error);
elpa_t elpa_allocate(int* error);
void elpa_deallocate(elpa_t handle, int* error);
int elpa_setup(elpa_t handle);

void elpa_set_integer(elpa_t handle, const char* name, int value, int* error);
void elpa_set_float(elpa_t handle, const char* name, float value, int* error);
void elpa_set_double(elpa_t handle, const char* name, double value, int* error);
void elpa_get_integer(elpa_t handle, const char* name, int* value, int* error);
void elpa_get_float(elpa_t handle, const char* name, float* value, int* error);
void elpa_get_double(elpa_t handle, const char* name, double* value, int* error);
void elpa_print_settings(elpa_t handle, int* error);
void elpa_store_settings(elpa_t handle, const char* path, int* error);
void elpa_load_settings(elpa_t handle, const char* path, int* error);

/* These succeed and do nothing. The first step of autotuning returns 0, which says that it has ended. */
int elpa_setup_gpu(elpa_t handle);
void elpa_timer_start(elpa_t handle, const char* name);
void elpa_timer_stop(elpa_t handle, const char* name);
void elpa_print_times(elpa_t handle, const char* name);
void elpa_autotune_set_api_version(elpa_t handle, int api_version, int* error);
elpa_autotune_t elpa_autotune_setup(elpa_t handle, int level, int domain, int* error);
int elpa_autotune_step(elpa_t handle, elpa_autotune_t state, int* error);
void elpa_autotune_set_best(elpa_t handle, elpa_autotune_t state, int* error);
void elpa_autotune_print_best(elpa_t handle, elpa_autotune_t state, int* error);
void elpa_autotune_print_state(elpa_t handle, elpa_autotune_t state, int* error);
void elpa_autotune_save_state(elpa_t handle, elpa_autotune_t state, const char* path, int* error);
void elpa_autotune_load_state(elpa_t handle, elpa_autotune_t state, const char* path, int* error);
void elpa_autotune_deallocate(elpa_autotune_t state, int* error);

/* An operation has three names, such as elpa_cholesky_d, elpa_cholesky_a_h_a_d and elpa_cholesky_double. In C++
 * it is also overloaded as elpa_cholesky, and in C that is a macro. */
#ifdef __cplusplus
#define ELPA_OVERLOAD(name, word, parameters, arguments) \
  extern "C++" inline void elpa_##name parameters { elpa_##name##_##word arguments; }
#else
#define ELPA_OVERLOAD(name, word, parameters, arguments)
#endif
#define ELPA_OPERATION(name, brief, x, word, parameters, arguments)                                  \
  void elpa_##brief##_##x parameters, elpa_##brief##_a_h_a_##x parameters, elpa_##name##_##word parameters; \
  ELPA_OVERLOAD(name, word, parameters, arguments)

#define ELPA_PRODUCT(name, T, x, word)                                                                         \
  ELPA_OPERATION(name, name, x, word,                                                                          \
                 (elpa_t handle, char first, char second, int ncb, T* a, T* b, int nrows_b, int ncols_b, T* c, \
                  int nrows_c, int ncols_c, int* error),                                                       \
                 (handle, first, second, ncb, a, b, nrows_b, ncols_b, c, nrows_c, ncols_c, error))

#define ELPA_OPERATIONS(T, R, x, word)                                                                               \
  /* All na eigenvalues in ascending order, and the first nev vectors. The upper triangle of A is destroyed. */      \
  ELPA_OPERATION(eigenvectors, eigenvectors, x, word, (elpa_t handle, T* a, R* ev, T* q, int* error),                \
                 (handle, a, ev, q, error))                                                                          \
  ELPA_OPERATION(eigenvalues, eigenvalues, x, word, (elpa_t handle, T* a, R* ev, int* error), (handle, a, ev, error)) \
  /* A is destroyed. B ends as the inverse of its upper Cholesky factor, and may be passed as that again. */         \
  ELPA_OPERATION(generalized_eigenvectors, generalized_eigenvectors, x, word,                                        \
                 (elpa_t handle, T* a, T* b, R* ev, T* q, int is_already_decomposed, int* error),                    \
                 (handle, a, b, ev, q, is_already_decomposed, error))                                                \
  ELPA_OPERATION(generalized_eigenvalues, generalized_eigenvalues, x, word,                                          \
                 (elpa_t handle, T* a, T* b, R* ev, int is_already_decomposed, int* error),                          \
                 (handle, a, b, ev, is_already_decomposed, error))                                                   \
  /* The upper factor, with zeros below it. */                                                                       \
  ELPA_OPERATION(cholesky, cholesky, x, word, (elpa_t handle, T* a, int* error), (handle, a, error))                 \
  /* The inverse of an upper triangle. */                                                                            \
  ELPA_OPERATION(invert_triangular, invert_trm, x, word, (elpa_t handle, T* a, int* error), (handle, a, error))      \
  /* C = A^H B, with ncb columns. A is a triangle if the first letter is 'U' or 'L'. All of C is written. */         \
  ELPA_PRODUCT(hermitian_multiply, T, x, word)                                                                       \
  /* C = op(A) op(B), where each letter is 'N', 'T' or 'C'. */                                                       \
  ELPA_PRODUCT(pxgemm_multiply, T, x, word)

#define ELPA_REAL_OPERATIONS(T, x, word)                                                                             \
  /* A z = i ev z for a skew-symmetric A. In q, a whole array of real parts comes before one of imaginary parts. */  \
  ELPA_OPERATION(skew_eigenvectors, skew_eigenvectors, x, word, (elpa_t handle, T* a, T* ev, T* q, int* error),      \
                 (handle, a, ev, q, error))                                                                          \
  ELPA_OPERATION(skew_eigenvalues, skew_eigenvalues, x, word, (elpa_t handle, T* a, T* ev, int* error),              \
                 (handle, a, ev, error))                                                                             \
  /* Every rank has the diagonal d, which gets the eigenvalues, and the entries e beside it. */                      \
  ELPA_OPERATION(solve_tridiagonal, solve_tridiagonal, x, word, (elpa_t handle, T* d, T* e, T* q, int* error),       \
                 (handle, d, e, q, error))

ELPA_OPERATIONS(float, float, f, float)
ELPA_OPERATIONS(double, double, d, double)
ELPA_OPERATIONS(ELPA_COMPLEX(float), float, fc, float_complex)
ELPA_OPERATIONS(ELPA_COMPLEX(double), double, dc, double_complex)
ELPA_REAL_OPERATIONS(float, f, float)
ELPA_REAL_OPERATIONS(double, d, double)

#ifdef __cplusplus
}

#define ELPA_ACCESSORS(T, word)                                                  \
  inline void elpa_set(elpa_t handle, const char* name, T value, int* error) {  \
    elpa_set_##word(handle, name, value, error);                                 \
  }                                                                              \
  inline void elpa_get(elpa_t handle, const char* name, T* value, int* error) { \
    elpa_get_##word(handle, name, value, error);                                 \
  }
ELPA_ACCESSORS(int, integer)
ELPA_ACCESSORS(float, float)
ELPA_ACCESSORS(double, double)
#else
#define ELPA_BY_VALUE(name, value) \
  _Generic((value), int: elpa_##name##_integer, float: elpa_##name##_float, double: elpa_##name##_double)
#define elpa_set(handle, name, value, error) ELPA_BY_VALUE(set, value)(handle, name, value, error)
#define elpa_get(handle, name, value, error) ELPA_BY_VALUE(get, *(value))(handle, name, value, error)

#define ELPA_BY_REAL(name, a) _Generic((a), float*: elpa_##name##_float, double*: elpa_##name##_double)
#define ELPA_BY_SCALAR(name, a)                                              \
  _Generic((a), float*: elpa_##name##_float, double*: elpa_##name##_double, \
           float _Complex*: elpa_##name##_float_complex, double _Complex*: elpa_##name##_double_complex)
#define elpa_eigenvectors(handle, a, ...) ELPA_BY_SCALAR(eigenvectors, a)(handle, a, __VA_ARGS__)
#define elpa_eigenvalues(handle, a, ...) ELPA_BY_SCALAR(eigenvalues, a)(handle, a, __VA_ARGS__)
#define elpa_generalized_eigenvectors(handle, a, ...) ELPA_BY_SCALAR(generalized_eigenvectors, a)(handle, a, __VA_ARGS__)
#define elpa_generalized_eigenvalues(handle, a, ...) ELPA_BY_SCALAR(generalized_eigenvalues, a)(handle, a, __VA_ARGS__)
#define elpa_cholesky(handle, a, ...) ELPA_BY_SCALAR(cholesky, a)(handle, a, __VA_ARGS__)
#define elpa_invert_triangular(handle, a, ...) ELPA_BY_SCALAR(invert_triangular, a)(handle, a, __VA_ARGS__)
#define elpa_hermitian_multiply(handle, first, second, ncb, a, ...) \
  ELPA_BY_SCALAR(hermitian_multiply, a)(handle, first, second, ncb, a, __VA_ARGS__)
#define elpa_pxgemm_multiply(handle, first, second, ncb, a, ...) \
  ELPA_BY_SCALAR(pxgemm_multiply, a)(handle, first, second, ncb, a, __VA_ARGS__)
#define elpa_skew_eigenvectors(handle, a, ...) ELPA_BY_REAL(skew_eigenvectors, a)(handle, a, __VA_ARGS__)
#define elpa_skew_eigenvalues(handle, a, ...) ELPA_BY_REAL(skew_eigenvalues, a)(handle, a, __VA_ARGS__)
#define elpa_solve_tridiagonal(handle, d, ...) ELPA_BY_REAL(solve_tridiagonal, d)(handle, d, __VA_ARGS__)
#endif
