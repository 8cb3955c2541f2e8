// Householder QR of a panel. Each block has some rows, and for each column the blocks exchange one
// set of sums. They wait for each other, so the launch is cooperative: all run at once, or it fails.

constexpr int PANEL_WIDTH = 64;

struct Panel {
    Block<T> a, t;
    Index rows_each;
    // Whether a block's rows fit into its shared memory.
    Index staged;
    // How often blocks have come to an exchange. It starts at 0.
    Word* arrivals;
    // For odd and even exchanges: each block's sums, and then the row of the diagonal.
    Wide* shares;
};

// The columns are dealt to the warps, so that all have work until the end.
__device__ inline int own_column(int c) { return warp() + WARPS * c; }

// Turns tau on the diagonal and V^H V above it into T. Four threads have each row.
__device__ inline void complete_t(const Block<T>& t) {
    T* packed = static_cast<T*>(dynamic_shared());
    const int order = t.rows, i = thread_number() / 4, quarter = thread_number() % 4;
    const auto at = [&](int i, int j) -> T& { return packed[j * (j + 1) / 2 + i]; };
    for (int j = i + quarter; j < order; j += 4) at(i, j) = t(i, j);
    __syncthreads();
    for (int j = 1; j < order; j++) {
        Wide sum = wide(0);
        for (int k = i + quarter; k < j; k += 4) sum = sum - wide(at(i, k)) * wide(at(k, j));
        sum = lane_sum(sum, 1, 2) * wide(at(j, j));
        __syncthreads();
        if (quarter == 0 && i < j) store(at(i, j), sum);
        __syncwarp();
    }
    for (int j = quarter; i < order && j < order; j += 4) store(t(i, j), i <= j ? wide(at(i, j)) : wide(0));
}

KERNEL(geqrt, Panel) {
    // By column: its product with the reflector's tail, and its entry in the row of the diagonal.
    __shared__ Wide sums[PANEL_WIDTH], heads[PANEL_WIDTH];
    const int blocks = gridDim.x, cols = a.a.cols;
    const Index top = blockIdx.x * a.rows_each;
    const int rows = least(a.rows_each, a.a.rows - top);
    const Block<T> home = {&a.a(top, 0), rows, cols, a.a.stride};
    const Block<T> mine = a.staged ? Block<T>{static_cast<T*>(dynamic_shared()), rows, cols, rows} : home;
    const auto copy = [&](const Block<T>& from, const Block<T>& to) {
        for (int i = lane(); a.staged && i < rows; i += LANES)
            UNROLLED (int c = 0; c < 8; c++)
                if (own_column(c) < cols) to(i, own_column(c)) = from(i, own_column(c));
        __syncthreads();
    };
    copy(home, mine);

    Word exchanges = 0;
    for (int j = 0; j < a.t.rows; j++) {
        // The first block has all the rows of the diagonal.
        const bool has_head = blockIdx.x == 0;
        const int first = (has_head ? j + 1 : 0) + lane();
        double scale = 1;
        do {
            Wide* shares = a.shares + exchanges++ % 2 * (blocks + 1) * PANEL_WIDTH + 8 * warp();
            Wide products[8] = {};
            _Pragma("unroll 2") for (int i = first; i < rows; i += LANES) {
                const Wide x = conj(wide(mine(i, j))) * scale;
                UNROLLED (int c = 0; c < 8; c++) {
                    const int k = own_column(c);
                    if (k < cols) products[c] = products[c] + x * (k == j ? conj(x) : wide(mine(i, k)));
                }
            }
            const Wide share = eight_sums(products);
            if (lane() % 4 == 0) shares[blockIdx.x * PANEL_WIDTH + lane() / 4] = share;
            if (has_head && lane() < 8 && own_column(lane()) < cols)
                shares[blocks * PANEL_WIDTH + lane()] = wide(mine(j, own_column(lane())));
            __syncthreads();
            if (thread_number() == 0) raise_by(a.arrivals, 1), await(a.arrivals, exchanges * blocks);
            __syncthreads();

            // Every block adds the same numbers in the same order, so all take the same branches.
            const int c = lane() % 8;
            const Wide head = own_column(c) < cols ? shares[blocks * PANEL_WIDTH + c] : wide(0);
            Wide sum = wide(0);
            for (int from = lane() / 8; from < blocks; from += 4 * 12) {
                Wide terms[12];
                UNROLLED (int k = 0; k < 12; k++)
                    terms[k] = from + 4 * k < blocks ? shares[(from + 4 * k) * PANEL_WIDTH + c] : wide(0);
                UNROLLED (int k = 0; k < 12; k++) sum = sum + terms[k];
            }
            sum = lane_sum(sum, 8);
            if (lane() < 8) sums[own_column(c)] = sum, heads[own_column(c)] = head;
            __syncthreads();
        } while (needs_rescaling(real(sums[j]), scale));

        const Reflector h(heads[j], real(sums[j]), scale);
        const auto v_times = [&](int k) { return heads[k] + conj(h.factor) * sums[k]; };
        Wide steps[8];
        UNROLLED (int c = 0; c < 8; c++) steps[c] = conj(h.tau) * v_times(own_column(c));
        _Pragma("unroll 2") for (int i = first; i < rows; i += LANES) {
            const Wide v = wide(mine(i, j)) * scale * h.factor;
            Wide old[8];
            const auto changes = [&](int c) { return own_column(c) > j && own_column(c) < cols; };
            UNROLLED (int c = 0; c < 8; c++) old[c] = changes(c) ? wide(mine(i, own_column(c))) : wide(0);
            UNROLLED (int c = 0; c < 8; c++)
                if (changes(c)) store(mine(i, own_column(c)), old[c] - v * steps[c]);
        }
        if (const int k = thread_number(); has_head && k < cols) {
            if (k <= j) store(a.t(k, j), k < j ? conj(v_times(k)) : h.tau);
            if (k >= j) store(mine(j, k), k > j ? heads[k] - conj(h.tau) * v_times(k) : wide(h.beta));
        }
        __syncthreads();
        // From here on, no other warp reads this column.
        if (warp() == j % WARPS)
            for (int i = first; i < rows; i += LANES) store(mine(i, j), wide(mine(i, j)) * scale * h.factor);
        __syncwarp();
    }
    copy(mine, home);
    if (blockIdx.x == 0) complete_t(a.t);
}
