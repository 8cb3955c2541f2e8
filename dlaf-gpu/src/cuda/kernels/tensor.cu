// Small products by a whole warp, on its tensor cores where it has them for double precision.
//
// A lane is number `lane() % 4` of quad `lane() / 4`.

// What a lane has of a 16 x 8 matrix: in rows quad and quad + 8, columns 2 * number and the next.
struct Fragment { double at[2][2]; };
// What it has of an 8 x 8 matrix: in column quad, rows 2 * number and the next.
struct alignas(16) Factor { double at[2]; };

// C += A B. The hardware counts the inner index in another order, which a sum does not notice.
__device__ inline void multiply_add(Fragment& c, const Fragment& a, const Factor& b) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(c.at[0][0]), "+d"(c.at[0][1]), "+d"(c.at[1][0]), "+d"(c.at[1][1])
        : "d"(a.at[0][0]), "d"(a.at[1][0]), "d"(a.at[0][1]), "d"(a.at[1][1]), "d"(b.at[0]), "d"(b.at[1]));
#else
    UNROLLED (int k = 0; k < 2; k++) {
#if __CUDA_ARCH__ >= 800
        UNROLLED (int r = 0; r < 2; r++)
            asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+d"(c.at[r][0]), "+d"(c.at[r][1]) : "d"(a.at[r][k]), "d"(b.at[k]));
#else
        for (int number = 0; number < 4; number++) {
            const double right[2] = {shuffle(b.at[k], lane() % 4 * 8 + number), shuffle(b.at[k], lane() % 4 * 8 + 4 + number)};
            UNROLLED (int r = 0; r < 2; r++) {
                const double left = shuffle(a.at[r][k], lane() / 4 * 4 + number);
                c.at[r][0] += left * right[0], c.at[r][1] += left * right[1];
            }
        }
#endif
    }
#endif
}

// Has the block start to copy some factors into its shared memory.
template <class Factors> __device__ inline void start_copying(Factors& to, const Factors& from) {
    constexpr int COUNT = sizeof(Factors) / sizeof(Factor);
    UNROLLED (int first = 0; first < COUNT; first += THREADS)
        if (const int k = first + thread_number(); first + THREADS <= COUNT || k < COUNT)
            start_copy(reinterpret_cast<Factor*>(&to) + k, reinterpret_cast<const Factor*>(&from) + k);
}
