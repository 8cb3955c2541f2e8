// Applying the reflectors of bulge chasing to the rows of vectors E.
//
// At one position along the band, a few neighbouring sweeps are a *group*, whose product is
// I + Y V^H. A warp keeps a window of rows of 16 vectors in registers, and slides it upwards past
// all the groups of a position, eight rows at a time. It only sees real numbers: a complex row is
// two real ones, and a complex reflector v the two real ones v and i v.
//
// A real window is tall enough for the next position as well, which halves the traffic to memory.

constexpr int SWEEPS_WIDTH = 64, WINDOW = 17, GROUP = 8 / PARTS;
// The slices of eight rows that a group has, and the groups of one step.
constexpr int SLICES = SWEEPS_WIDTH * PARTS / 8 + 1, PAIR = 2 / PARTS;
// A block tells the next how far it has got after this many steps.
constexpr int TELLING = 8;

struct Step { Factor v[PAIR][SLICES][LANES], y[PAIR][SLICES][LANES]; };

struct Sweeps {
    // A column of reflectors for each sweep, and E transposed.
    Block<T> noted, vectors;
    Index width, positions;
    // The positions in one pass of the window, and the steps of a whole pass.
    Index together, steps;
    // The tickets, and then for each block how many rows at the end it is done with. They start at 0.
    Word* counters;
    Step* packed;

    // The row, in real numbers, at which a pass ends.
    __device__ Index top(Index pass) const { return pass * together * width * PARTS; }
    __device__ Index rows() const { return noted.rows * PARTS; }
    __device__ Index steps_of(Index pass) const { return least(steps, (rows() - top(pass) + 7) / 8); }
};

// A warp makes V and Y of one group.
KERNEL(pack_sweeps, Sweeps) {
    const Index item = Index(blockIdx.x) * WARPS + warp(), place = item % a.together;
    const Index step = item / a.together % a.steps, pass = item / a.together / a.steps;
    const Index position = pass * a.together + place, first = step * GROUP, top = position * a.width + first;
    if (pass * a.together >= a.positions || step >= a.steps_of(pass)) return;

    constexpr int ROWS = 3;
    Wide v[GROUP][ROWS], y[GROUP][ROWS];
    UNROLLED (int k = 0; k < GROUP; k++) {
        const bool exists = position < a.positions && first + k < a.noted.cols && top + k < a.noted.rows;
        const Wide tau = exists ? wide(a.noted(top + k, first + k)) : wide(0);
        UNROLLED (int r = 0; r < ROWS; r++) {
            const int i = lane() + LANES * r;
            const bool in_tail = exists && i > k && i < k + a.width && top + i < a.noted.rows;
            y[k][r] = v[k][r] = in_tail ? wide(a.noted(top + i, first + k)) : wide(exists && i == k ? 1 : 0);
        }
        UNROLLED (int l = 0; l < k; l++) {
            Wide overlap = wide(0);
            UNROLLED (int r = 0; r < ROWS; r++) overlap = overlap + conj(v[l][r]) * v[k][r];
            overlap = lane_sum(overlap);
            UNROLLED (int r = 0; r < ROWS; r++) y[k][r] = y[k][r] + y[l][r] * overlap;
        }
        UNROLLED (int r = 0; r < ROWS; r++) y[k][r] = wide(0) - y[k][r] * tau;
    }

    Step& packed = a.packed[pass * a.steps + step];
    const auto part = [](Wide x, int p, int q) { return p == q ? real(x) : p > q ? imag(x) : -imag(x); };
    UNROLLED (int r = 0; r < ROWS; r++)
        UNROLLED (int p = 0; p < PARTS; p++) {
            const int row = (lane() + LANES * r) * PARTS + p, slice = row / 8, i = row % 8;
            UNROLLED (int j = 0; j < 8; j++) {
                if (slice >= SLICES) continue;
                packed.v[place][slice][4 * j + i / 2].at[i % 2] = part(v[j / PARTS][r], p, j % PARTS);
                packed.y[place][slice][4 * i + j / 2].at[j % 2] = part(y[j / PARTS][r], p, j % PARTS);
            }
        }
}

// A block takes 128 vectors through one pass. It follows the block that has them in the pass before.
KERNEL(apply_sweeps, Sweeps) {
    __shared__ Step staged[2];
    const Index count = a.vectors.rows, across = (count + 16 * WARPS - 1) / (16 * WARPS);
    const Index number = take_ticket(a.counters), pass = number / across, top = a.top(pass), end = a.rows();
    Word* const done = a.counters + 1 + number;
    const Index leftmost = (number % across * WARPS + warp()) * 16, column = leftmost + lane() / 4;

    // Visits this lane's entries in the slice of rows that starts at `row`.
    Real* const corner = reinterpret_cast<Real*>(&a.vectors(column, 0));
    const auto for_slice = [&](Index row, auto visit) {
        UNROLLED (int k = 0; k < 2; k++) {
            const Index i = row + lane() % 4 * 2 + k;
            Real* const entry = corner + (PARTS == 2 ? i / 2 * 2 * a.vectors.stride + k : i * a.vectors.stride);
            UNROLLED (int r = 0; r < 2; r++)
                if (i < end && column + 8 * r < count) visit(entry[8 * r * PARTS], r, k);
        }
    };
    const auto load = [&](Index row) {
        Fragment slice = {};
        for_slice(row, [&](Real& entry, int r, int k) { slice.at[r][k] = entry; });
        return slice;
    };
    const auto put_back = [&](Index row, const Fragment& slice) {
        for_slice(row, [&](Real& entry, int r, int k) { entry = slice.at[r][k]; });
    };
    const auto stage = [&](Index step) { start_copying(staged[step % 2], a.packed[pass * a.steps + step]); };
    Word free = pass == 0 ? FINISHED : 0, told = 0;
    const auto await_rows_from = [&](Index row) {
        if (thread_number() == 0 && free < Word(end - row)) free = await(done - across, end - row);
        finish_copies();
        __syncthreads();
    };

    Index step = a.steps_of(pass) - 1;
    stage(step);
    await_rows_from(top + 8 * step);
    Fragment window[WINDOW];
    UNROLLED (int s = 0; s < WINDOW; s++) window[s] = load(top + 8 * (step + s));
    for (;; step--) {
        const Index row = top + 8 * step;
        await_rows_from(most(row - 8, top));
        if (const Index kept = row + 8 * WINDOW; thread_number() == 0 && step % TELLING == TELLING - 1 && kept < end)
            raise_by(done, end - kept - told), told = end - kept;
        Fragment next = {};
        if (step > 0) stage(step - 1), next = load(row - 8);

        UNROLLED (int place = 0; place < PAIR; place++) {
            if (place >= a.together || leftmost >= count) continue;
            const Step& group = staged[step % 2];
            Fragment* const rows = window + place * (SLICES - 1);
            Fragment w = {};
            UNROLLED (int s = SLICES - 1; s >= 0; s--) multiply_add(w, rows[s], group.v[place][s][lane()]);
            UNROLLED (int s = SLICES - 1; s >= 0; s--) multiply_add(rows[s], w, group.y[place][s][lane()]);
        }
        if (step == 0) break;
        put_back(row + 8 * (WINDOW - 1), window[WINDOW - 1]);
        UNROLLED (int s = WINDOW - 1; s > 0; s--) window[s] = window[s - 1];
        window[0] = next;
    }
    UNROLLED (int s = 0; s < WINDOW; s++) put_back(top + 8 * s, window[s]);
    __syncthreads();
    if (thread_number() == 0) raise_by(done, FINISHED);
}
