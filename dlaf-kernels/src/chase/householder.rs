//! Making one reflector.

use crate::Scalar;

/// Turns x into the v of `H = I − τ·v·vᴴ`, with `Hᴴ·x = β·e₁` for a real β. Returns τ and β.
#[inline(always)]
pub(super) fn householder<T: Scalar>(x: &mut [T]) -> (T, T) {
    let squares = |x: &[T]| {
        let (whole, rest) = x.as_chunks::<8>();
        let mut sums = [0.0; 8];
        sums[0] = rest.iter().map(|x| x.to_complex().norm_sqr()).sum::<f64>();
        whole.iter().for_each(|x| (0..8).for_each(|k| sums[k] += x[k].to_complex().norm_sqr()));
        sums.into_iter().sum::<f64>()
    };
    let (mut tail, mut scale) = (squares(&x[1..]), 1.0);
    if tail == 0.0 && x[0].is_real() && x[1..].iter().all(T::is_zero) {
        return (T::zero(), std::mem::replace(&mut x[0], T::one()));
    }
    // What is left of a matrix of low rank is rounding noise, which can be of any smallness.
    let (tiny, lift) = if T::SINGLE { (1e-50, 2_f64.powi(80)) } else { (1e-250, 2_f64.powi(600)) };
    if tail + x[0].to_complex().norm_sqr() < tiny {
        x.iter_mut().for_each(|x| *x = T::from_complex(x.to_complex() * lift));
        (tail, scale) = (squares(&x[1..]), lift);
    }
    let head = x[0].to_complex();
    let beta = -(head.norm_sqr() + tail).sqrt().copysign(head.re);
    let factor = T::from_complex((head - beta).inv());
    x.iter_mut().for_each(|x| *x *= factor);
    x[0] = T::one();
    (T::from_complex((beta - head) / beta), T::from_complex((beta / scale).into()))
}
