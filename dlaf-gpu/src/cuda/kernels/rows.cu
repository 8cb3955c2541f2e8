// What LU needs of whole rows. Both kernels are right on a grid of any size.

struct Swapping {
    // The words of `Move` in dlaf-block.
    Block<double> table;
    Block<T> old, fresh, rows;
    Index transposed;
};

struct Digesting { Block<T> x; Index left; Word* report; };

// No two moves have the same row, so each thread has its entries to itself.
KERNEL(swap_rows, Swapping) {
    for (Index j = Index(blockIdx.y) * WARPS + warp(); j < a.old.cols; j += Index(gridDim.y) * WARPS)
        for (Index i = Index(blockIdx.x) * LANES + lane(); i < a.old.rows; i += Index(gridDim.x) * LANES) {
            const Index row = Index(a.table(0, i)), top = Index(a.table(1, i));
            if (row >= 0) {
                T& entry = a.transposed ? a.rows(j, row) : a.rows(row, j);
                a.fresh(i, j) = entry;
                entry = a.old(top, j);
            } else if (top >= 0) {
                a.fresh(i, j) = a.old(top, j);
            } else {
                set(a.fresh(i, j), 0, 0);
            }
        }
}

// As in dlaf-block.
__device__ inline Word digest_term(double part, Index place) {
    const Word odd = 0x9e3779b97f4a7c15;
    Word bits = Word(__double_as_longlong(part + 0.0)) ^ Word(place) * odd;
    bits = (bits ^ bits >> 32) * odd;
    return (bits ^ bits >> 29) * odd;
}

KERNEL(row_digests, Digesting) {
    for (Index i = Index(blockIdx.x) * THREADS + thread_number(); i < a.x.rows; i += Index(gridDim.x) * THREADS) {
        Word digest = 0;
        for (Index j = 0; j < a.x.cols; j++) {
            digest += digest_term(real(a.x(i, j)), 2 * (a.left + j));
            if (PARTS == 2) digest += digest_term(imag(a.x(i, j)), 2 * (a.left + j) + 1);
        }
        a.report[i] = digest;
    }
}
