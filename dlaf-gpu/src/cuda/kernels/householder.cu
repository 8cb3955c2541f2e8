// Making one reflector, for a vector of any magnitude.

// `tail` is the sum of the squares after the first entry, each taken times `scale`. Tells whether it
// has to be found again, and gives the new scale.
__device__ inline bool needs_rescaling(double tail, double& scale) {
    const bool tiny = tail < 0x1p-100 && scale < 0x1p1000, huge = tail > 0x1p900 && scale == 1;
    if (tiny) scale = fmin(ldexp(scale, tail < 0x1p-1000 ? 500 : -ilogb(tail) / 2), 0x1p1000);
    if (huge) scale = 0x1p-600;
    return tiny || huge;
}

// H = I - tau v v^H has H^H x = beta e1, as in LAPACK. After its leading 1, v is x * scale * factor.
struct Reflector {
    Wide tau, factor;
    double beta;

    __device__ Reflector(Wide head, double tail, double scale) {
        tau = factor = wide(0), beta = real(head);
        if (tail == 0 && imag(head) == 0) return;
        // A head that is far above the tail is not scaled.
        double unit = scale, length = sqrt(square(head * scale) + tail), ratio = 1;
        if (length > 0x1p500) {
            unit = 1, ratio = 1 / scale;
            length = hypot(hypot(real(head), imag(head)), sqrt(tail) * ratio);
        }
        const double signed_length = -copysign(length, real(head)), inverse = 1 / signed_length;
        tau = wide(1) - head * unit * inverse;
        factor = conj(tau) * (-inverse / square(tau)) * ratio;
        beta = unit == 1 ? signed_length : signed_length / unit;
    }
};
