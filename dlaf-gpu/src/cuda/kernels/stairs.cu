// C := A B + beta C for a narrow B, where only a staircase of A's entries counts.
//
// Each entry of A is used by one warp, which loads it straight into registers. A block has 128 rows
// and a stretch of the depth, and a second kernel adds up the stretches in their order. The tensor
// cores see a complex column as two real ones.

// The entries of the depth in one stage, the columns of B that a block has, and its rows.
constexpr int DEPTH = 32 / PARTS, BREADTH = 64 / PARTS, HEIGHT = 16 * WARPS;

struct Stage { Factor of[4][8][LANES]; };

// `Cycle` of dlaf-block.
struct Cycle {
    Index first, skipped, block, gap;

    __device__ Index place_of(Index local) const { return first + local + (skipped + local) / block * gap; }

    __device__ Index count_before(Index place) const {
        const Index distance = most(place - first, 0) + skipped;
        return distance / (block + gap) * block + least(distance % (block + gap), block) - skipped;
    }
};

struct Operand {
    const T* entries;
    Index row_step, column_step, conjugate;
};

struct Interval { Index start, end; };

struct Stairs {
    Operand a, b;
    Block<T> c;
    Cycle rows, cols;
    Index below, adds, depth, stretch;
    Stage* packed;
    // For each stretch, a matrix like C.
    Wide* sums;

    __device__ Index stages() const { return (depth + DEPTH - 1) / DEPTH; }
    __device__ Index breadths() const { return (c.cols + BREADTH - 1) / BREADTH; }
    __device__ Wide& sum(Index part, Index i, Index j) const { return sums[i + (j + part * c.cols) * c.rows]; }

    // The columns that count in any of the rows from `first` to `last`.
    __device__ Interval counted(Index first, Index last) const {
        const Index step = least(cols.count_before(rows.place_of(below ? last : first) + 1), depth);
        return below ? Interval{0, step} : Interval{step, depth};
    }

    __device__ Interval counted_by_block(Index top) const { return counted(top, least(top + HEIGHT, c.rows) - 1); }
};

// A block packs one stage of one breadth.
KERNEL(pack_narrow, Stairs) {
    const Index stage = blockIdx.x % a.stages(), j = blockIdx.x / a.stages() * BREADTH + (8 * warp() + lane() / 4) / PARTS;
    UNROLLED (int slice = 0; slice < 4; slice++)
        UNROLLED (int k = 0; k < 2; k++) {
            const Index i = stage * DEPTH + lane() % 4 + (PARTS == 2 ? 4 * slice : 8 * slice + 4 * k);
            Wide entry = i < a.depth && j < a.c.cols ? wide(a.b.entries[i * a.b.row_step + j * a.b.column_step]) : wide(0);
            if (a.b.conjugate) entry = conj(entry);
            if (PARTS == 2 && k == 1) entry = entry * wide(0, a.a.conjugate ? -1 : 1);
            a.packed[blockIdx.x].of[slice][warp()][lane()].at[k] = lane() / 4 % PARTS ? imag(entry) : real(entry);
        }
}

KERNEL_TWICE_RESIDENT(multiply_stairs, Stairs) {
    __shared__ Stage staged[2];
    const Index breadth = blockIdx.x % a.breadths(), top = blockIdx.x / a.breadths() * HEIGHT;
    const Interval all = a.counted_by_block(top);
    const Index start = most(all.start / DEPTH * DEPTH, blockIdx.y * a.stretch);
    const int length = least(all.end, (blockIdx.y + 1) * a.stretch) - start;
    if (length <= 0) return;

    // This lane's two rows, from its first column on, and which of those columns count.
    const Index row = top + 16 * warp() + lane() / 4, column = start + lane() % 4;
    const T* const entries = a.a.entries + row * a.a.row_step + column * a.a.column_step;
    int from[2], to[2];
    UNROLLED (int r = 0; r < 2; r++) {
        const Interval own = row + 8 * r < a.c.rows ? a.counted(row + 8 * r, row + 8 * r) : Interval{0, 0};
        from[r] = own.start - column, to[r] = least(own.end, start + length) - column;
    }
    const auto load = [&](int offset) {
        Fragment slice;
        UNROLLED (int r = 0; r < 2; r++)
            UNROLLED (int k = 0; k < 2 / PARTS; k++) {
                const int j = offset + 4 * k;
                const Wide entry = from[r] <= j && j < to[r] ? wide(entries[8 * r * a.a.row_step + j * a.a.column_step]) : wide(0);
                slice.at[r][k] = real(entry);
                if (PARTS == 2) slice.at[r][1] = imag(entry);
            }
        return slice;
    };
    const Stage* const packed = a.packed + breadth * a.stages() + start / DEPTH;

    // Each slice is loaded a whole stage before it is used.
    Fragment sums[8] = {}, slices[4];
    start_copying(staged[0], packed[0]);
    UNROLLED (int slice = 0; slice < 4; slice++) slices[slice] = load(slice * DEPTH / 4);
    for (int stage = 0; stage * DEPTH < length; stage++) {
        finish_copies();
        __syncthreads();
        if ((stage + 1) * DEPTH < length) start_copying(staged[(stage + 1) % 2], packed[stage + 1]);
        UNROLLED (int slice = 0; slice < 4; slice++) {
            UNROLLED (int n = 0; n < 8; n++) multiply_add(sums[n], slices[slice], staged[stage % 2].of[slice][n][lane()]);
            slices[slice] = load((stage + 1) * DEPTH + slice * DEPTH / 4);
        }
    }
    UNROLLED (int n = 0; n < 8; n++)
        UNROLLED (int r = 0; r < 2; r++)
            UNROLLED (int k = 0; k < 2 / PARTS; k++) {
                const Index j = breadth * BREADTH + (8 * n + lane() % 4 * 2 + k) / PARTS;
                if (row + 8 * r < a.c.rows && j < a.c.cols) a.sum(blockIdx.y, row + 8 * r, j) = wide(sums[n].at[r][k], sums[n].at[r][1]);
            }
}

// A block has 32 rows and 8 columns.
KERNEL(add_stretches, Stairs) {
    const Index across = (a.c.cols + WARPS - 1) / WARPS;
    const Index i = blockIdx.x / across * LANES + lane(), j = blockIdx.x % across * WARPS + warp();
    if (i >= a.c.rows || j >= a.c.cols) return;
    const Interval all = a.counted_by_block(i / HEIGHT * HEIGHT);
    Wide sum = a.adds ? wide(a.c(i, j)) : wide(0);
    const int end = all.start < all.end ? (all.end + a.stretch - 1) / a.stretch : 0;
    _Pragma("unroll 4") for (int part = all.start / a.stretch; part < end; part++) sum = sum + a.sum(part, i, j);
    store(a.c(i, j), sum);
}
