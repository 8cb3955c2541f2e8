//! The eigenproblem of a diagonal matrix plus one of rank one, `diag(d) + z·zᵀ`.
//!
//! The *poles* d ascend strictly, and no *weight* z² is zero. Eigenvalue j is the root of
//! `f(λ) = 1 + Σ zᵢ²/(dᵢ − λ)` that lies between poles j and j + 1. Everything here is plain
//! arithmetic in a fixed order, so all instruction sets give the same bits.

use std::ops::Range;

use dlaf_block::{Source, Target};

use super::Kernels;
use crate::Scalar;
use crate::scalar::real;

/// A long sum is this many strands side by side, which lets its loop use vectors.
const STRANDS: usize = 64;
/// After this many steps, every other one halves the bracket.
const PATIENCE: usize = 12;

/// A root, as its nearest pole and the distance from that. So `dᵢ − λ` suffers no cancellation.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Root {
    pub pole: f64,
    pub offset: f64,
}

impl Root {
    pub fn value(self) -> f64 {
        self.pole + self.offset
    }

    /// `pole − λ`
    #[inline(always)]
    pub fn distance_to(self, pole: f64) -> f64 {
        (pole - self.pole) - self.offset
    }
}

/// Joins N terms for each index of `0..len`. `terms` gives those of some of the indices.
#[inline(always)]
fn fold<const N: usize, I: Iterator<Item = [f64; N]>>(
    len: usize,
    (unit, join): (f64, impl Fn(f64, f64) -> f64),
    terms: impl Fn(Range<usize>) -> I,
) -> [f64; N] {
    let mut strands = [[unit; STRANDS]; N];
    for first in (0..len).step_by(STRANDS) {
        for (lane, terms) in (0..STRANDS).zip(terms(first..len.min(first + STRANDS))) {
            (0..N).for_each(|k| strands[k][lane] = join(strands[k][lane], terms[k]));
        }
    }
    let mut totals = [unit; N];
    for (total, strand) in totals.iter_mut().zip(&mut strands) {
        for half in (0..STRANDS.ilog2()).rev().map(|level| 1 << level) {
            (0..half).for_each(|lane| strand[lane] = join(strand[lane], strand[lane + half]));
        }
        *total = strand[0];
    }
    totals
}

/// Some poles' part of f, and of its slope.
#[inline(always)]
fn evaluate(poles: &[f64], weights: &[f64], at: Root) -> [f64; 2] {
    let term = |(&pole, weight): (&f64, &f64)| {
        let reciprocal = 1.0 / at.distance_to(pole);
        [weight * reciprocal, weight * reciprocal * reciprocal]
    };
    fold(poles.len(), (0.0, |a, b| a + b), |some| {
        poles[some.clone()].iter().zip(&weights[some]).map(term)
    })
}

/// The solution between `low` and `high` of `c − own/x + other/(gap − x) = 0`.
fn solve_model(c: f64, (own, other, gap): (f64, f64, f64), (low, high): (f64, f64)) -> Option<f64> {
    let (linear, constant) = (c * gap + own + other, own * gap);
    let q = (linear + (linear * linear - 4.0 * c * constant).abs().sqrt().copysign(linear)) / 2.0;
    [constant / q, q / c].into_iter().find(|&x| low < x && x < high)
}

/// Halfway between two numbers of one sign, counting the numbers between them.
fn bisect(low: f64, high: f64) -> f64 {
    let magnitude =
        f64::from_bits(low.abs().max(1e-200).to_bits().midpoint(high.abs().max(1e-200).to_bits()));
    magnitude.copysign(low + high)
}

impl Kernels {
    /// Root j, or nothing if it does not converge.
    ///
    /// Each step fits f and its slope with two poles, and solves that model. The nearest pole
    /// either keeps its own weight, or stands for all on its side; when one choice makes slow
    /// progress, the other is taken. A bracket guards both.
    pub fn secular_root(&self, poles: &[f64], weights: &[f64], j: usize) -> Option<Root> {
        let last = poles.len() - 1;
        if last == 0 {
            return Some(Root { pole: poles[0], offset: weights[0] });
        }
        let reach = if j < last {
            poles[j + 1] - poles[j]
        } else {
            weights.iter().sum::<f64>() * (1.0 + 1e-10)
        };
        let (mut origin, mut x, mut bracket) = (j, reach / 2.0, (0.0, reach));
        let (mut lumped, mut before) = (false, f64::NAN);
        let tolerance = (4.0 + (poles.len() as f64).sqrt() / 4.0) * f64::EPSILON;
        for step in 0..PATIENCE + 2 * u64::BITS as usize {
            // The two nearest poles are kept out of the sums, since the first step may change sides.
            let (at, pair) = (Root { pole: poles[origin], offset: x }, j.min(last - 1));
            let [left, right] = self.vectorized(
                #[inline(always)]
                || {
                    [
                        evaluate(&poles[..pair], weights, at),
                        evaluate(&poles[pair + 2..], &weights[pair + 2..], at),
                    ]
                },
            );
            let term = |i: usize| weights[i] / at.distance_to(poles[i]);
            let f = 1.0 + (left[0] + right[0]) + (term(pair) + term(pair + 1));
            if f.abs()
                <= tolerance * (1.0 + right[0] - left[0] + term(pair).abs() + term(pair + 1).abs())
            {
                return f.is_finite().then_some(at);
            }
            if step == 0 && f < 0.0 && j < last {
                (origin, x, bracket) = (j + 1, x - reach, (-reach, 0.0));
            }
            bracket = if f < 0.0 { (x, bracket.1) } else { (bracket.0, x) };
            lumped ^= f * before > 0.0 && f.abs() > before.abs() / 10.0;
            before = f;

            let neighbour = 2 * pair + 1 - origin;
            let (gap, (near, far)) = (
                poles[neighbour] - poles[origin],
                if origin == pair { (left, right) } else { (right, left) },
            );
            let (own, other) = if lumped { (near[1], far[1]) } else { (0.0, near[1] + far[1]) };
            let c = 1.0 + (left[0] + right[0]) + own * x - other * (gap - x);
            let model = (
                weights[origin] + own * x * x,
                weights[neighbour] + other * (gap - x) * (gap - x),
                gap,
            );
            let guess = solve_model(c, model, bracket).filter(|_| step < PATIENCE || step % 2 == 1);
            let next = guess.unwrap_or_else(|| bisect(bracket.0, bracket.1));
            if !(bracket.0 < next && next < bracket.1) {
                return f.is_finite().then_some(Root { pole: poles[origin], offset: x });
            }
            x = next;
        }
        None
    }

    /// The zᵢ for which the computed roots are exact, up to a common factor. Eigenvectors made from
    /// these are orthogonal however close the roots are (Gu and Eisenstat).
    pub fn secular_component(&self, poles: &[f64], roots: &[Root], i: usize) -> f64 {
        let pole = poles[i];
        let factor = |(other, root): (&f64, &Root)| [root.distance_to(pole) / (pole - other)];
        let product = |others: &[f64], roots: &[Root]| {
            let factors =
                |some: Range<usize>| others[some.clone()].iter().zip(&roots[some]).map(factor);
            self.vectorized(
                #[inline(always)]
                || fold(others.len(), (1.0, |a, b| a * b), factors)[0],
            )
        };
        let others = product(&poles[..i], roots) * product(&poles[i + 1..], &roots[i + 1..]);
        (-roots[i].distance_to(poles[i]) * others).sqrt()
    }

    /// For the eigenvector `u = (zᵢ/(dᵢ − λ))`: one over its length, and its products with two rows
    /// after it has been scaled by that.
    pub fn secular_vector(
        &self,
        poles: &[f64],
        z: &[f64],
        root: Root,
        rows: [&[f64]; 2],
    ) -> [f64; 3] {
        let term = |((&pole, z), (first, last)): ((&f64, &f64), (&f64, &f64))| {
            let u = z / root.distance_to(pole);
            [u * u, u * first, u * last]
        };
        let terms = |some: Range<usize>| {
            let [poles, z, first, last] =
                [poles, z, rows[0], rows[1]].map(|all| &all[some.clone()]);
            poles.iter().zip(z).zip(first.iter().zip(last)).map(term)
        };
        let [squares, first, last] = self.vectorized(
            #[inline(always)]
            || fold(poles.len(), (0.0, |a, b| a + b), terms),
        );
        let scale = squares.sqrt().recip();
        [scale, first * scale, last * scale]
    }

    /// Writes a column for each target, with what each source counts for in it.
    pub fn coefficients<R: Scalar>(&self, sources: &[Source], targets: &[Target], out: &mut [R]) {
        // Side by side, the two numbers that a root needs can go into vectors.
        let (numerators, poles): (Vec<_>, Vec<_>) =
            sources.iter().map(|x| (x.numerator, x.pole)).unzip();
        self.vectorized(
            #[inline(always)]
            || {
                for (out, &target) in out.chunks_exact_mut(sources.len()).zip(targets) {
                    if let Target::Root { .. } = target {
                        for (out, (&numerator, &pole)) in
                            out.iter_mut().zip(numerators.iter().zip(&poles))
                        {
                            *out = real(target.coefficient(Source {
                                numerator,
                                pole,
                                place: 0.0,
                                z: 0.0,
                            }));
                        }
                    } else {
                        out.iter_mut()
                            .zip(sources)
                            .for_each(|(out, &x)| *out = real(target.coefficient(x)));
                    }
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{InstructionSet, Products};

    /// The roots, after checking that they interlace and that their vectors are orthonormal.
    fn solve(poles: &[f64], weights: &[f64]) -> Vec<f64> {
        let (kernels, n) = (Kernels::new(InstructionSet::fastest(), Products::Own), poles.len());
        let roots: Vec<_> =
            (0..n).map(|j| kernels.secular_root(poles, weights, j).unwrap()).collect();
        let z: Vec<_> = (0..n).map(|i| kernels.secular_component(poles, &roots, i)).collect();
        for i in 0..n {
            assert!(
                roots[i].distance_to(poles[i]) < 0.0
                    && (i + 1 == n || roots[i].distance_to(poles[i + 1]) > 0.0)
            );
            // The roots are exact for z, so this is the backward error.
            assert!(
                (z[i] - weights[i].sqrt()).abs() <= 8.0 * n as f64 * f64::EPSILON,
                "{poles:?} {weights:?}"
            );
            let scale = kernels.secular_vector(poles, &z, roots[i], [&z; 2])[0];
            let u: Vec<_> = (0..n).map(|k| scale * z[k] / roots[i].distance_to(poles[k])).collect();
            for (j, &root) in roots.iter().enumerate() {
                let product = kernels.secular_vector(poles, &z, root, [&u; 2])[1];
                assert!(
                    (product - f64::from(u8::from(i == j))).abs() <= 4.0 * n as f64 * f64::EPSILON
                );
            }
        }
        roots.into_iter().map(Root::value).collect()
    }

    #[test]
    fn one_and_two_poles_give_their_closed_forms() {
        assert_eq!(solve(&[0.5], &[0.25]), [0.75]);
        let (found, root) = (solve(&[0.0, 1.0], &[1.0, 1.0]), 5_f64.sqrt());
        assert!(
            (found[0] - (3.0 - root) / 2.0).abs() < 1e-15
                && (found[1] - (3.0 + root) / 2.0).abs() < 1e-15
        );
    }

    #[test]
    fn poles_a_few_units_apart_and_weights_of_any_size_converge() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (n, mut pole) = (random.usize(2..30), random.f64() - 0.5);
            let mut next = |smallest: f64| {
                if random.bool() { random.f64().max(smallest) } else { smallest.powf(random.f64()) }
            };
            let mut poles = Vec::new();
            for _ in 0..n {
                pole += (next(1e-16) / n as f64).max(4.0 * f64::EPSILON);
                poles.push(pole);
            }
            solve(&poles, &(0..n).map(|_| next(1e-31) / n as f64).collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_equation_with_nan_does_not_converge() {
        let kernels = Kernels::new(InstructionSet::fastest(), Products::Own);
        assert!(
            (0..3).all(|j| kernels
                .secular_root(&[0.0, 1.0, 2.0], &[1.0, f64::NAN, 1.0], j)
                .is_none())
        );
    }
}
