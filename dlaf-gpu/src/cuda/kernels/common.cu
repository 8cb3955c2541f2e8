// What all kernels share. Each program is compiled for one scalar type T, which `SCALAR` names.
//
// A kernel's one parameter has only fields of 8 bytes, so that neither side pads it.

typedef long long Index;
typedef unsigned long long Word;

// A thread block is LANES x WARPS threads.
constexpr int LANES = 32, WARPS = 8, THREADS = LANES * WARPS;

#define KERNEL(name, Parameter) extern "C" __global__ void __launch_bounds__(THREADS) name(const Parameter a)
// One that leaves enough registers for a second block on its processor.
#define KERNEL_TWICE_RESIDENT(name, Parameter) \
    extern "C" __global__ void __launch_bounds__(THREADS, 2) name(const Parameter a)
#define UNROLLED _Pragma("unroll") for

__device__ inline int lane() { return threadIdx.x; }
__device__ inline int warp() { return threadIdx.y; }
__device__ inline int thread_number() { return lane() + LANES * warp(); }

template <class R> struct alignas(2 * sizeof(R)) Complex { R re, im; };
typedef Complex<float> ComplexF32;
typedef Complex<double> ComplexF64;

template <class S> struct Traits { typedef S Real; typedef double Wide; };
template <class R> struct Traits<Complex<R>> { typedef R Real; typedef ComplexF64 Wide; };

typedef SCALAR T;
typedef Traits<T>::Real Real;
// Arithmetic is in double precision, whatever is stored.
typedef Traits<T>::Wide Wide;
constexpr int PARTS = sizeof(T) / sizeof(Real);

template <class R> __device__ inline double real(Complex<R> x) { return x.re; }
template <class R> __device__ inline double imag(Complex<R> x) { return x.im; }
template <class R> __device__ inline Complex<R> conj(Complex<R> x) { return {x.re, -x.im}; }
template <class R> __device__ inline void set(Complex<R>& x, double re, double im) { x.re = re, x.im = im; }
template <class R> __device__ inline double real(R x) { return x; }
template <class R> __device__ inline double imag(R) { return 0; }
template <class R> __device__ inline R conj(R x) { return x; }
template <class R> __device__ inline void set(R& x, double re, double) { x = re; }

__device__ inline Wide wide(double re, double im) { Wide x; set(x, re, im); return x; }
template <class S> __device__ inline Wide wide(S x) { return wide(real(x), imag(x)); }
__device__ inline void store(T& entry, Wide x) { set(entry, real(x), imag(x)); }
template <class S> __device__ inline double square(S x) { return real(x) * real(x) + imag(x) * imag(x); }

__device__ inline ComplexF64 operator+(ComplexF64 x, ComplexF64 y) { return {x.re + y.re, x.im + y.im}; }
__device__ inline ComplexF64 operator-(ComplexF64 x, ComplexF64 y) { return {x.re - y.re, x.im - y.im}; }
__device__ inline ComplexF64 operator*(ComplexF64 x, double y) { return {x.re * y, x.im * y}; }
__device__ inline ComplexF64 operator*(ComplexF64 x, ComplexF64 y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

__device__ inline Index least(Index x, Index y) { return x < y ? x : y; }
__device__ inline Index most(Index x, Index y) { return x > y ? x : y; }

// A column-major block of the device's memory.
template <class S> struct Block {
    S* entries;
    Index rows, cols, stride;
    __device__ S& operator()(Index i, Index j) const { return entries[i + j * stride]; }
};

__device__ inline ComplexF64 shuffle(ComplexF64 x, int lane) { return {shuffle(x.re, lane), shuffle(x.im, lane)}; }

// The sum over the lanes that differ only in the bits from `first` to `last`. All get the same bits.
template <class S> __device__ inline S lane_sum(S x, int first = 1, int last = LANES / 2) {
    UNROLLED (int bit = first; bit <= last; bit *= 2) x = x + shuffle(x, lane() ^ bit);
    return x;
}

// Eight sums over a warp, in nine shuffles. A lane gets sum number `lane() / 4`.
__device__ inline Wide eight_sums(Wide (&x)[8]) {
    UNROLLED (int half = 4; half > 0; half /= 2) {
        const bool upper = lane() & 4 * half;
        UNROLLED (int k = 0; k < half; k++)
            x[k] = (upper ? x[k + half] : x[k]) + shuffle(upper ? x[k] : x[k + half], lane() ^ 4 * half);
    }
    return lane_sum(x[0], 1, 2);
}

// Numbers the blocks in the order in which they start. A block that waits only for lower numbers
// waits for blocks that are running, so it cannot deadlock, however few fit on the device at once.
__device__ inline Index take_ticket(Word* tickets) {
    __shared__ Word ticket;
    if (thread_number() == 0) ticket = raise_by(tickets, 1);
    __syncthreads();
    return ticket;
}

// Says that a block has ended. It is above all other values of a counter.
constexpr Word FINISHED = Word(1) << 62;
