// cuBLAS and cuSOLVER in plain loops, and an NVRTC that only passes the source on.

#include <algorithm>
#include <complex>
#include <cstring>
#include <string>

#include "mock.h"

constexpr int SUCCESS = 0, LOWER = 0, PLAIN = 0, TRANSPOSED = 1, LEFT = 0, UNIT = 1, POTRF_WORKSPACE = 100;

struct Handle {
    int device = current_device();
    Stream* stream = nullptr;

    Stream* checked() const { return require(device == current_device(), "the handle is of the current context"), stream; }
};

template <class T> T conjugate(T x) { return x; }
template <class R> std::complex<R> conjugate(std::complex<R> x) { return std::conj(x); }

// A matrix as an operation reads it, with so many rows and columns then.
template <class T> struct Operand {
    T* start;
    int rows, cols, stride, op = PLAIN;

    T& at(int i, int j) const { return start[i + size_t(j) * stride]; }
    T operator()(int i, int j) const { return op == PLAIN ? at(i, j) : op == TRANSPOSED ? at(j, i) : conjugate(at(j, i)); }
    Block block() const {
        require(rows > 0 && cols > 0 && stride > 0 && 0 <= op && op <= 2, "sizes and operations are legal");
        const size_t down = op == PLAIN ? rows : cols, across = op == PLAIN ? cols : rows;
        return {current_device(), start, down * sizeof(T), across, stride * sizeof(T)};
    }
};

// With a triangle, C is Hermitian and has only that.
template <class T> int product(Handle* handle, T alpha, Operand<T> a, Operand<T> b, T beta, Operand<T> c, int triangle = -1) {
    enqueue(handle->checked(), {a.block(), b.block(), c.block()}, [=] {
        for (int j = 0; j < c.cols; j++)
            for (int i = triangle == LOWER ? j : 0; i < (triangle > LOWER ? j + 1 : c.rows); i++) {
                T sum = 0;
                for (int k = 0; k < a.cols; k++) sum += a(i, k) * b(k, j);
                c.at(i, j) = beta == T(0) ? alpha * sum : alpha * sum + beta * c(i, j);
            }
    });
    return SUCCESS;
}

template <class T> int solve(Handle* handle, bool left, bool lower, bool unit, T alpha, Operand<T> a, Operand<T> x) {
    enqueue(handle->checked(), {a.block(), x.block()}, [=] {
        // From the right, it is the transposed problem.
        const auto entry = [&](int i, int k) { return left ? a(i, k) : a(k, i); };
        const auto row = [&](int step) { return (lower == (a.op == PLAIN)) == left ? step : a.rows - 1 - step; };
        for (int j = 0; j < (left ? x.cols : x.rows); j++) {
            const auto unknown = [&](int i) -> T& { return left ? x.at(i, j) : x.at(j, i); };
            for (int step = 0; step < a.rows; step++) {
                const int i = row(step);
                T rest = alpha * unknown(i);
                for (int k = 0; k < step; k++) rest -= entry(i, row(k)) * unknown(row(k));
                unknown(i) = unit ? rest : rest / entry(i, i);
            }
        }
    });
    return SUCCESS;
}

template <class T> int factor(Handle* handle, int triangle, Operand<T> a, T* workspace, int room, int* info) {
    require(triangle == LOWER && room >= POTRF_WORKSPACE, "potrf has the lower triangle, and its workspace");
    const Block extras[] = {Operand<T>{workspace, room, 1, room}.block(), Operand<int>{info, 1, 1, 1}.block()};
    enqueue(handle->checked(), {a.block(), extras[0], extras[1]}, [=] {
        std::fill_n(workspace, POTRF_WORKSPACE, T(NAN));
        *info = 0;
        for (int j = 0; j < a.rows; j++)
            for (int i = j; i < a.rows; i++) {
                T rest = a(i, j);
                for (int k = 0; k < j; k++) rest -= a(i, k) * conjugate(a(j, k));
                if (i == j && !(std::real(rest) > 0)) return void(*info = j + 1);
                a.at(i, j) = i == j ? T(std::sqrt(std::real(rest))) : rest / std::real(a(j, j));
            }
    });
    return SUCCESS;
}

#define ROUTINES(X, T, Real, rank_update, ADJOINT)                                                                       \
    int cublas##X##gemm_v2(Handle* handle, int op_a, int op_b, int m, int n, int k, const T* alpha, T* a, int lda, T* b, \
                           int ldb, const T* beta, T* c, int ldc) {                                                      \
        return product<T>(handle, *alpha, {a, m, k, lda, op_a}, {b, k, n, ldb, op_b}, *beta, {c, m, n, ldc});            \
    }                                                                                                                    \
    int cublas##X##rank_update(Handle* handle, int triangle, int op, int n, int k, const T* alpha, T* a, int lda, T* b,  \
                               int ldb, const Real* beta, T* c, int ldc) {                                               \
        require(op == PLAIN || op == ADJOINT, "a Hermitian update takes its factors plain, or as adjoints");             \
        return product<T>(handle, *alpha, {a, n, k, lda, op}, {b, k, n, ldb, ADJOINT - op}, *beta, {c, n, n, ldc}, triangle); \
    }                                                                                                                    \
    int cublas##X##trsm_v2(Handle* handle, int side, int triangle, int op, int diagonal, int m, int n, const T* alpha,   \
                           T* a, int lda, T* x, int ldx) {                                                               \
        const int order = side == LEFT ? m : n;                                                                          \
        return solve<T>(handle, side == LEFT, triangle == LOWER, diagonal == UNIT, *alpha, {a, order, order, lda, op},   \
                        {x, m, n, ldx});                                                                                 \
    }                                                                                                                    \
    int cusolverDn##X##potrf_bufferSize(Handle* handle, int, int n, T*, int lda, int* room) {                            \
        return handle->checked(), require(lda >= n, "the leading dimension is enough"), *room = POTRF_WORKSPACE, SUCCESS; \
    }                                                                                                                    \
    int cusolverDn##X##potrf(Handle* handle, int triangle, int n, T* a, int lda, T* workspace, int room, int* info) {    \
        return factor<T>(handle, triangle, {a, n, n, lda}, workspace, room, info);                                       \
    }

extern "C" {

ROUTINES(S, float, float, syrkx, 1)
ROUTINES(D, double, double, syrkx, 1)
ROUTINES(C, std::complex<float>, float, herkx, 2)
ROUTINES(Z, std::complex<double>, double, herkx, 2)

int cublasCreate_v2(Handle** handle) { return *handle = new Handle, SUCCESS; }
int cublasDestroy_v2(Handle* handle) { return handle->checked(), delete handle, SUCCESS; }
int cublasSetStream_v2(Handle* handle, Stream* stream) { return handle->checked(), handle->stream = stream, SUCCESS; }
int cublasSetPointerMode_v2(Handle*, int mode) { return require(mode == 0, "the factors are on the host"), SUCCESS; }
int cublasSetAtomicsMode(Handle*, int mode) { return require(mode == 0, "no atomics change the bits"), SUCCESS; }
int cublasSetMathMode(Handle*, int mode) { return require(mode == 0, "the precision is the full one"), SUCCESS; }

int cusolverDnCreate(Handle** handle) { return *handle = new Handle, SUCCESS; }
int cusolverDnDestroy(Handle* handle) { return handle->checked(), delete handle, SUCCESS; }
int cusolverDnSetStream(Handle* handle, Stream* stream) { return handle->checked(), handle->stream = stream, SUCCESS; }
int cusolverDnSetDeterministicMode(Handle*, int mode) { return require(mode == 1, "results are deterministic"), SUCCESS; }

int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, SUCCESS; }
int nvrtcGetSupportedArchs(int* capabilities) { return *capabilities = 80, SUCCESS; }
int nvrtcCreateProgram(std::string** program, const char* source, const char*, int, void*, void*) { return *program = new std::string(source), SUCCESS; }
int nvrtcDestroyProgram(std::string** program) { return delete *program, SUCCESS; }

int nvrtcCompileProgram(std::string* program, int count, const char* const* options) {
    const std::string name = "-DSCALAR=";
    for (const char* const* option = options; option < options + count; option++)
        if (std::string(*option).rfind(name, 0) == 0) program->insert(0, std::string(*option + name.size()) + "\n");
    return SUCCESS;
}

int nvrtcGetCUBINSize(std::string* program, size_t* bytes) { return *bytes = program->size() + 1, SUCCESS; }
int nvrtcGetCUBIN(std::string* program, char* image) { return std::strcpy(image, program->c_str()), SUCCESS; }

// The mock compiles everything, and for the very device.
int nvrtcGetProgramLogSize() { return require(false, "no log is asked for"), SUCCESS; }
int nvrtcGetProgramLog() { return nvrtcGetProgramLogSize(); }
int nvrtcGetPTXSize() { return require(false, "no PTX is asked for"), SUCCESS; }
int nvrtcGetPTX() { return nvrtcGetPTXSize(); }
}
