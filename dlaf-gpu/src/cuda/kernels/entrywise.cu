// The operations on single entries that cuBLAS lacks. Each is right on a grid of any size.

// A block works on one TILE x TILE part at a time.
constexpr int TILE = LANES, LINES = WARPS;

struct Entrywise {
    Index rows, cols;   // of Y, and of X as it is read
    Index first, last;  // the entries (i, j) that count have first <= i - j <= last
    Word x, x_stride, y, y_stride, report;
    Index transposed, conjugate, real_edge, squares, largest;
    double alpha_re, alpha_im, beta_re, beta_im;
};

__device__ inline Word bits_of_magnitude(double x) { return Word(__double_as_longlong(x)) << 1 >> 1; }
__device__ inline bool is_finite(double x) { return bits_of_magnitude(x) >> 52 != 0x7ff; }
__device__ inline void raise_to(Word& most, Word word) { most = word > most ? word : most; }

__device__ inline bool counts(const Entrywise& a, Index i, Index j) {
    return i < a.rows && j < a.cols && a.first <= i - j && i - j <= a.last;
}

// Whether nothing counts in the part that starts at (i, j). A block's threads agree on this.
__device__ inline bool misses(const Entrywise& a, Index i, Index j) {
    return i - j + TILE <= a.first || i - j - TILE >= a.last;
}

// Calls `visit(i, j, entry)` for this thread's entries of X in the part that starts at (top, left).
// Neighbouring threads read neighbouring addresses, whether or not X is transposed.
template <class Visit>
__device__ inline void read_part(const Entrywise& a, Index top, Index left, Visit visit) {
    const T* x = reinterpret_cast<const T*>(a.x);
    for (int line = threadIdx.y; line < TILE; line += LINES) {
        const Index i = top + (a.transposed ? line : threadIdx.x);
        const Index j = left + (a.transposed ? threadIdx.x : line);
        if (counts(a, i, j)) visit(i, j, x[a.transposed ? j + i * a.x_stride : i + j * a.x_stride]);
    }
}

// Calls `visit(top, left)` for each part that falls to this block.
template <class Visit> __device__ inline void for_parts(const Entrywise& a, Visit visit) {
    for (Index left = Index(blockIdx.y) * TILE; left < a.cols; left += Index(gridDim.y) * TILE)
        for (Index top = Index(blockIdx.x) * TILE; top < a.rows; top += Index(gridDim.x) * TILE)
            if (!misses(a, top, left)) visit(top, left);
}

__device__ inline ComplexF64 times(double re, double im, T x) {
    if (im == 0) return {re * real(x), re * imag(x)};
    return {re * real(x) - im * imag(x), re * imag(x) + im * real(x)};
}

__device__ inline void update(const Entrywise& a, T x, T& y) {
    const bool with_x = a.alpha_re != 0 || a.alpha_im != 0, with_y = a.beta_re != 0 || a.beta_im != 0;
    if (a.conjugate) x = conj(x);
    // Arithmetic, and even a change of precision, may alter the bits of a NaN.
    if (!with_y && a.alpha_re == 1 && a.alpha_im == 0) {
        y = x;
    } else if (with_x || a.beta_re != 1 || a.beta_im != 0) {
        ComplexF64 sum = {0, 0};
        if (with_x) sum = times(a.alpha_re, a.alpha_im, x);
        if (with_y) {
            const ComplexF64 old = times(a.beta_re, a.beta_im, y);
            sum = with_x ? ComplexF64{sum.re + old.re, sum.im + old.im} : old;
        }
        set(y, sum.re, sum.im);
    }
}

KERNEL(combine, Entrywise) {
    // The extra column spreads each row over all banks.
    __shared__ T turned[TILE][TILE + 1];
    const T* x = reinterpret_cast<const T*>(a.x);
    T* y = reinterpret_cast<T*>(a.y);
    for_parts(a, [&](Index top, Index left) {
        if (a.transposed) {
            read_part(a, top, left, [&](Index i, Index j, T entry) { turned[j - left][i - top] = entry; });
            __syncthreads();
        }
        for (int line = threadIdx.y; line < TILE; line += LINES) {
            const Index i = top + threadIdx.x, j = left + line;
            if (!counts(a, i, j)) continue;
            T entry;
            if (a.transposed) entry = turned[line][threadIdx.x];
            else if (x) entry = x[i + j * a.x_stride];
            else set(entry, 1, 0);
            update(a, entry, y[i + j * a.y_stride]);
        }
        if (a.transposed) __syncthreads();
    });
}

KERNEL(scale_lines, Entrywise) {
    const T* x = reinterpret_cast<const T*>(a.x);
    T* y = reinterpret_cast<T*>(a.y);
    for_parts(a, [&](Index top, Index left) {
        for (int line = threadIdx.y; line < TILE; line += LINES) {
            const Index i = top + threadIdx.x, j = left + line;
            if (!counts(a, i, j)) continue;
            const T factor = x[a.transposed ? j : i];
            const ComplexF64 scaled = times(real(factor), imag(factor), y[i + j * a.y_stride]);
            set(y[i + j * a.y_stride], scaled.re, scaled.im);
        }
    });
}

KERNEL(real_diagonal, Entrywise) {
    T* y = reinterpret_cast<T*>(a.y);
    const Index step = Index(gridDim.x) * THREADS;
    for (Index i = Index(blockIdx.x) * THREADS + thread_number(); i < a.rows && i < a.cols; i += step)
        reinterpret_cast<Real*>(y + i + i * a.y_stride)[1] = 0;
}

KERNEL(survey, Entrywise) {
    __shared__ Word found[4][THREADS];
    Word own[4] = {0, 0, 0, 0};
    for_parts(a, [&](Index top, Index left) {
        read_part(a, top, left, [&](Index i, Index j, T entry) {
            const bool on_edge = i - j == a.first;
            const double re = real(entry), im = on_edge && a.real_edge ? 0 : imag(entry);
            const Word position = ~(Word(j) << 32 | Word(i));
            if (is_finite(re)) raise_to(own[0], bits_of_magnitude(re));
            if (is_finite(im)) raise_to(own[0], bits_of_magnitude(im));
            if (!is_finite(re) || !is_finite(im)) raise_to(own[1], position);
            if (on_edge && re == 0 && im == 0) raise_to(own[2], position);
            if (on_edge && !(re > 0 && is_finite(re))) raise_to(own[3], position);
        });
    });
    const int thread = thread_number();
    for (int k = 0; k < 4; k++) found[k][thread] = own[k];
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (thread < half)
            for (int k = 0; k < 4; k++) raise_to(found[k][thread], found[k][thread + half]);
    }
    if (thread == 0)
        for (int k = 0; k < 4; k++)
            if (found[k][0]) atomicMax(reinterpret_cast<Word*>(a.report) + k, found[k][0]);
}

// All threads make the terms, and then one for each column adds them in the order of the rows.
KERNEL(column_sums, Entrywise) {
    __shared__ double terms[TILE][TILE + 1];
    const bool adds = threadIdx.y == 0;
    for (Index left = Index(blockIdx.x) * TILE; left < a.cols; left += Index(gridDim.x) * TILE) {
        const Index column = left + threadIdx.x;
        double sum = 0;
        for (Index top = 0; top < a.rows; top += TILE) {
            if (misses(a, top, left)) continue;
            read_part(a, top, left, [&](Index i, Index j, T entry) {
                const double re = a.alpha_re * real(entry);
                const double im = a.alpha_re * (i - j == a.first && a.real_edge ? 0 : imag(entry));
                // `hypot` would hide a NaN beside an infinity.
                const bool squared = a.squares || re != re || im != im;
                terms[j - left][i - top] = squared ? re * re + im * im : im == 0 ? fabs(re) : hypot(re, im);
            });
            __syncthreads();
            for (int k = 0; adds && k < TILE; k++) {
                if (!counts(a, top + k, column)) continue;
                const double term = terms[threadIdx.x][k], both = sum + term;
                sum = !a.largest || both != both ? both : term > sum ? term : sum;
            }
            __syncthreads();
        }
        if (adds && column < a.cols) reinterpret_cast<double*>(a.report)[column] = sum;
    }
}
