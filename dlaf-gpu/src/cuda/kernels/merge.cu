// What divide and conquer needs on the device. Both kernels are right on a grid of any size.

// `Source` and `Target` of dlaf-block.
struct Source { double numerator, pole, place, z, unused; };
struct Target { double is_root, at[4]; };

struct Coefficients {
    // A source for each row of Y, and then a target for each column.
    Block<double> table;
    Block<T> y;
};

struct Widening { Block<Real> x; Block<T> y; };

template <class Visit> __device__ inline void for_entries(const Block<T>& y, Visit visit) {
    for (Index j = Index(blockIdx.y) * WARPS + warp(); j < y.cols; j += Index(gridDim.y) * WARPS)
        for (Index i = Index(blockIdx.x) * LANES + lane(); i < y.rows; i += Index(gridDim.x) * LANES)
            set(y(i, j), visit(i, j), 0);
}

KERNEL(coefficients, Coefficients) {
    for_entries(a.y, [&](Index i, Index j) {
        const Source& source = reinterpret_cast<const Source&>(a.table(0, i));
        const Target& target = reinterpret_cast<const Target&>(a.table(0, a.y.rows + j));
        const double* at = target.at;
        if (target.is_root != 0) return source.numerator / (source.pole - at[0] - at[1]) * at[2];
        return source.place == at[1] ? at[3] : at[0] <= source.place && source.place < at[1] ? at[2] * source.z : 0;
    });
}

KERNEL(widen, Widening) {
    for_entries(a.y, [&](Index i, Index j) { return a.x(i, j); });
}
