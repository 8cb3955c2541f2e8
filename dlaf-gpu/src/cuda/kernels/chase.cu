// Bulge chasing, with a block for each sweep. A step works on the two squares that lie beside the
// rows from f on, and needs the sweep before to be one step further:
//
//          f-b   f            B := B H'  for the reflector H' of the step before
//     f   [  B  ][ D ]        H from the first column of B
//     f+b                     B := H^H B,  D := H^H D H
//
// Both squares stay in registers. A warp has eight columns of each, and a lane two rows.

constexpr int CHASE_WIDTH = 64;

struct Chase {
    // A row of reflectors for each sweep, and below those each column from the diagonal down.
    Block<T> band;
    // The first of those columns, and then the leg.
    Index origin, order, width, first, start, end, skew;
    // The tickets, and then the steps that each sweep has done. They start at 0.
    Word* counters;
};

// A vector, of which each warp has a copy.
struct ByRows {
    Wide at[2];

    // Its entries for the warp's columns.
    __device__ void for_columns(Wide (&entries)[8]) const {
        const Wide half = warp() < WARPS / 2 ? at[0] : at[1];
        UNROLLED (int c = 0; c < 8; c++) entries[c] = shuffle(half, (8 * warp() + c) % LANES);
    }
};

// Each warp's part of a product of a square with a vector.
struct Shares {
    Wide of[WARPS][CHASE_WIDTH];

    __device__ void give(const Wide (&square)[2][8], const Wide (&vector)[8]) {
        UNROLLED (int r = 0; r < 2; r++) {
            Wide sum = wide(0);
            UNROLLED (int c = 0; c < 8; c++) sum = sum + square[r][c] * vector[c];
            of[warp()][lane() + LANES * r] = sum;
        }
    }

    __device__ Wide total(int r) const {
        Wide sum = wide(0);
        UNROLLED (int w = 0; w < WARPS; w++) sum = sum + of[w][lane() + LANES * r];
        return sum;
    }
};

KERNEL(chase, Chase) {
    __shared__ Shares b_times, d_times;
    __shared__ Wide mirrored[CHASE_WIDTH];
    const Index number = take_ticket(a.counters), sweep = a.first + number, order = a.order;
    Word* const done = a.counters + 1 + number;
    const int width = a.width, left = 8 * warp();
    // With these, rows and columns are those of the whole matrix.
    const Block<T> notes = {&a.band(0, -a.origin), gridDim.x, order, a.band.stride};
    const Block<T> matrix = {&notes(gridDim.x, 0), order, order, a.band.stride - 1};

    Wide before[8] = {}, tau_before = wide(0);
    Word step = (most(a.start - number * a.skew - sweep - 1, 0) + width - 1) / width, ahead = number == 0 ? FINISHED : 0;
    const Index start = sweep + 1 + step * width, end = least(a.end - number * a.skew, order);
    // Earlier launches have made the steps before. The next sweep needs none that this one leaves to later ones.
    if (thread_number() == 0) raise_by(done, start < end ? step : FINISHED);
    if (step > 0 && start < end) {
        tau_before = wide(notes(number, start - width));
        UNROLLED (int c = 0; c < 8; c++)
            if (left + c < width) before[c] = left + c == 0 ? wide(1) : wide(notes(number, start - width + left + c));
    }
    for (Index f = start; f < end; f += width, step++) {
        if (thread_number() == 0 && ahead < step + 2) ahead = await(done - 1, step + 2);
        __syncthreads();

        // In the first step, B is only the column that the sweep clears.
        const int rows = least(width, order - f), b_cols = step == 0 ? 1 : width;
        T* const first_column = &matrix(f + lane(), f - b_cols);
        T* const b_start = first_column + left * matrix.stride;
        T* const d_start = &matrix(f + lane(), f + left);
        const auto row = [](int r) { return lane() + LANES * r; };
        const auto in_b = [&](int r, int c) { return row(r) < rows && left + c < b_cols; };
        const auto in_d = [&](int r, int c) { return row(r) < rows && left + c <= row(r); };
        const auto on_diagonal = [&](int r, int c) { return left + c == row(r); };
        Wide b[2][8], d[2][8], columns[8], dots[8];
        ByRows v, x;
        UNROLLED (int r = 0; r < 2; r++) {
            v.at[r] = row(r) < rows ? wide(first_column[LANES * r]) : wide(0);
            UNROLLED (int c = 0; c < 8; c++)
                b[r][c] = in_b(r, c) ? wide(b_start[LANES * r + c * matrix.stride]) : wide(0);
        }
        UNROLLED (int r = 0; r < 2; r++)
            UNROLLED (int c = 0; c < 8; c++)
                d[r][c] = in_d(r, c) ? wide(d_start[LANES * r + c * matrix.stride]) : wide(0);

        // B H' = B - x before^H
        b_times.give(b, before);
        __syncthreads();
        UNROLLED (int r = 0; r < 2; r++) x.at[r] = b_times.total(r) * tau_before, v.at[r] = v.at[r] - x.at[r];

        const Wide head = shuffle(v.at[0], 0);
        if (lane() == 0) v.at[0] = wide(0);
        double scale = 1, tail;
        do tail = lane_sum(square(v.at[0] * scale) + square(v.at[1] * scale));
        while (needs_rescaling(tail, scale));
        const Reflector h(head, tail, scale);
        UNROLLED (int r = 0; r < 2; r++) v.at[r] = row(r) == 0 ? wide(1) : v.at[r] * scale * h.factor;

        UNROLLED (int c = 0; c < 8; c++) {
            UNROLLED (int r = 0; r < 2; r++) b[r][c] = b[r][c] - x.at[r] * conj(before[c]);
            dots[c] = conj(v.at[0]) * b[0][c] + conj(v.at[1]) * b[1][c];
        }
        const Wide v_times_b = conj(h.tau) * eight_sums(dots);
        UNROLLED (int c = 0; c < 8; c++) {
            const Wide factor = shuffle(v_times_b, 4 * c);
            UNROLLED (int r = 0; r < 2; r++) {
                const Wide entry = left + c > 0 ? b[r][c] - v.at[r] * factor : wide(row(r) == 0 ? h.beta : 0);
                if (in_b(r, c)) store(b_start[LANES * r + c * matrix.stride], entry);
            }
        }

        // H^H D H = D + x v^H + v x^H, where x starts as D v.
        v.for_columns(before), tau_before = h.tau;
        UNROLLED (int c = 0; c < 8; c++) {
            dots[c] = wide(0);
            UNROLLED (int r = 0; r < 2; r++) {
                if (on_diagonal(r, c)) d[r][c] = wide(real(d[r][c]));
                else dots[c] = dots[c] + conj(d[r][c]) * v.at[r];
            }
        }
        d_times.give(d, before);
        const Wide upper = eight_sums(dots);
        if (lane() % 4 == 0) mirrored[left + lane() / 4] = upper;
        __syncthreads();
        UNROLLED (int r = 0; r < 2; r++) x.at[r] = d_times.total(r) + mirrored[row(r)];
        const double half = square(h.tau) / 2 * lane_sum(real(conj(v.at[0]) * x.at[0] + conj(v.at[1]) * x.at[1]));
        UNROLLED (int r = 0; r < 2; r++) x.at[r] = v.at[r] * half - h.tau * x.at[r];
        x.for_columns(columns);
        UNROLLED (int r = 0; r < 2; r++)
            UNROLLED (int c = 0; c < 8; c++) {
                const Wide entry = d[r][c] + x.at[r] * conj(before[c]) + v.at[r] * conj(columns[c]);
                if (in_d(r, c)) store(d_start[LANES * r + c * matrix.stride], on_diagonal(r, c) ? wide(real(entry)) : entry);
            }
        __syncthreads();
        if (thread_number() == 0) raise_by(done, f + width < end ? 1 : FINISHED);
        UNROLLED (int r = 0; r < 2; r++)
            if (warp() == WARPS - 1 && row(r) < rows) store(notes(number, f + row(r)), row(r) == 0 ? h.tau : v.at[r]);
    }
}
