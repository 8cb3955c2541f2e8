//! Deflation: taking out of a merge the eigenpairs that its rank-one term hardly changes.
//!
//! The halves' eigenvectors are the *inputs*. One whose entry of z is negligible is an eigenvector
//! already. Inputs with nearly equal eigenvalues form a *chain*: rotations turn all their weight into
//! one direction, and the other directions are eigenvectors too. What is left are the poles of a
//! secular equation, one for each chain.
//!
//! The rotations are never applied. Their result has a closed form, which the products take in.

use std::ops::Range;

use crate::algorithms::eigensolver::grading::Grading;
use crate::call::Call;

/// Eigenvalues of a graded merge that are further below its rank-one term count as this far below.
/// That keeps the secular equation within the range of `f64`.
const RANGE: f64 = 1e-60;
/// Beside a norm of 1, a smaller scale counts as this one, so that nothing underflows.
const LEAST_SCALE: f64 = 1e-290;

/// What deflation may neglect: `epsilon` times the norm, or in a graded matrix times the
/// eigenvalues that are touched.
#[derive(Clone, Copy)]
pub(in crate::algorithms) struct Precision {
    pub(super) epsilon: f64,
    pub grading: Grading,
}

impl Precision {
    pub fn of(call: &Call, grading: Grading) -> Self {
        let epsilon = if call.scalar().is_single() {
            f64::from(f32::EPSILON) / 2.0
        } else {
            2.0 * f64::EPSILON
        };
        Self { epsilon, grading }
    }
}

/// The term of rank one that holds the entry between two halves:
///
/// ```text
/// |coupling|·ratio   coupling
///  coupling         |coupling|/ratio
/// ```
#[derive(Clone, Copy)]
pub(super) struct Tear {
    coupling: f64,
    ratio: f64,
}

impl Tear {
    /// In a graded matrix, neither of the two rows gives up more than its own scale.
    pub fn new(coupling: f64, scales: [f64; 2], grading: Grading) -> Self {
        let [upper, lower] = scales.map(|scale| scale.max(LEAST_SCALE).sqrt());
        Self { coupling, ratio: if grading == Grading::Graded { upper / lower } else { 1.0 } }
    }

    pub fn diagonal(self) -> [f64; 2] {
        [self.coupling.abs() * self.ratio, self.coupling.abs() / self.ratio]
    }

    /// The term as `rho·v·vᵀ`, where v has length 1.
    fn normalized(self) -> (f64, [f64; 2]) {
        let (shares, total) = ([self.ratio, 1.0 / self.ratio], self.ratio + 1.0 / self.ratio);
        let [upper, lower] = shares.map(|share| (share / total).sqrt());
        (total * self.coupling.abs(), [upper, lower.copysign(self.coupling)])
    }
}

/// An eigenvalue, and the first and the last entry of its vector.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Pair {
    pub value: f64,
    pub ends: [f64; 2],
}

/// An eigenvector of a merge, in terms of its inputs.
#[derive(Clone, Debug)]
pub(super) enum Column {
    /// That of a root of the secular equation.
    Root(usize),
    /// An input as it is.
    Kept(usize),
    /// `shared·z` times each of some links of a chain, and `own` times the link after them.
    Rotated { links: Range<usize>, shared: f64, own: f64 },
}

/// An input in a chain.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub input: usize,
    pub pole: usize,
    pub z: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Deflation {
    /// The merge's rows and columns in the whole matrix.
    pub range: Range<usize>,
    /// The power of two in which poles, weights and roots are counted.
    pub unit: f64,
    pub poles: Vec<f64>,
    /// The length of z along each chain, and `rho` times its square.
    pub lengths: Vec<f64>,
    pub weights: Vec<f64>,
    /// The first and the last entry of each chain's direction.
    pub ends: [Vec<f64>; 2],
    /// The chains, one after another.
    pub links: Vec<Link>,
    pub deflated: Vec<(Pair, Column)>,
}

impl Deflation {
    /// For the halves' pairs, the first `split` of which are the upper one's, and the term between
    /// the halves. The whole matrix has a norm of about 1.
    pub fn new(
        range: Range<usize>,
        (inputs, split): (&[Pair], usize),
        tear: Tear,
        Precision { epsilon, grading }: Precision,
    ) -> Self {
        let (rho, [upper, lower]) = tear.normalized();
        let z = |input: usize| {
            if input < split {
                upper * inputs[input].ends[1]
            } else {
                lower * inputs[input].ends[0]
            }
        };
        let largest = (0..inputs.len())
            .map(|input| inputs[input].value.abs().max(z(input).abs()))
            .fold(0.0, f64::max);
        let unit = match grading {
            Grading::Even => 1.0,
            Grading::Graded => f64::from_bits(rho.max(LEAST_SCALE / RANGE).to_bits() >> 52 << 52),
        };
        // What may be dropped from z's term beside an eigenvalue, and from between two eigenvalues.
        let tolerances = |value: f64| match (grading, value.abs().max(RANGE * unit)) {
            (Grading::Even, _) => [epsilon * largest; 2],
            (Grading::Graded, size) => [epsilon * size.sqrt() * rho.sqrt(), epsilon * size],
        };

        let mut ascending: Vec<_> = (0..inputs.len()).collect();
        ascending.sort_by(|&a, &b| inputs[a].value.total_cmp(&inputs[b].value));
        let mut merge = Self { range, unit, ..Self::default() };
        for input in ascending {
            let (Pair { value, ends }, z) = (inputs[input], z(input));
            let ends = if input < split { [ends[0], 0.0] } else { [0.0, ends[1]] };
            let before = merge.poles.last().map_or(value, |&pole| pole);
            let tolerance = tolerances(value.abs().min(before.abs()))[1];
            if rho * z.abs() <= tolerances(value)[0] {
                merge.deflated.push((Pair { value, ends }, Column::Kept(input)));
            } else if !merge.extend_chain(input, (Pair { value, ends }, z), tolerance) {
                merge.start_chain(input, (Pair { value, ends }, z));
            }
        }
        merge.poles.iter_mut().for_each(|pole| *pole /= unit);
        merge.weights = merge.lengths.iter().map(|length| rho / unit * length * length).collect();
        merge
    }

    /// Gives an input a pole of its own.
    pub fn start_chain(&mut self, input: usize, (Pair { value, ends }, z): (Pair, f64)) {
        self.links.push(Link { input, pole: self.poles.len(), z });
        self.poles.push(value);
        self.lengths.push(z.abs());
        (0..2).for_each(|end| self.ends[end].push(ends[end] * z.signum()));
    }

    /// Rotates an input into the last chain, if what that leaves off the diagonal is negligible.
    pub fn extend_chain(&mut self, index: usize, (input, z): (Pair, f64), tolerance: f64) -> bool {
        let Some(pole) = self.poles.len().checked_sub(1) else { return false };
        let (before, gap) = (self.lengths[pole], input.value - self.poles[pole]);
        let length = (before * before + z * z).sqrt();
        let (cosine, sine) = (z / length, before / length);
        if (gap * cosine * sine).abs() > tolerance {
            return false;
        }
        let ends = [0, 1].map(|end| {
            let (chain, input) = (self.ends[end][pole], input.ends[end]);
            self.ends[end][pole] = sine * chain + cosine * input;
            cosine * chain - sine * input
        });
        let column = Column::Rotated {
            links: self.links.partition_point(|link| link.pole < pole)..self.links.len(),
            shared: cosine / before,
            own: -sine,
        };
        self.deflated.push((Pair { value: self.poles[pole] + gap * sine * sine, ends }, column));
        self.poles[pole] = (self.poles[pole] + gap * cosine * cosine).min(input.value);
        self.lengths[pole] = length;
        self.links.push(Link { input: index, pole, z });
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn poles_left(values: [f64; 4], ends: [f64; 4], coupling: f64) -> usize {
        let inputs = [0, 1, 2, 3].map(|k| Pair { value: values[k], ends: [ends[k]; 2] });
        let precision = Precision { epsilon: f64::EPSILON, grading: Grading::Even };
        let merge = Deflation::new(0..4, (&inputs, 2), Tear { coupling, ratio: 1.0 }, precision);
        assert_eq!(merge.poles.len() + merge.deflated.len(), 4);
        assert!(merge.poles.is_sorted_by(|a, b| a < b));
        merge.poles.len()
    }

    #[test]
    fn small_weights_and_close_values_deflate_and_nothing_else_does() {
        let (apart, even) = ([0.1, 0.3, 0.2, 0.4], [0.6, 0.8, -0.8, 0.6]);
        assert_eq!(poles_left(apart, even, 0.5), 4);
        assert_eq!(poles_left(apart, even, 1e-17), 0);
        assert_eq!(poles_left(apart, [1.0, 1e-17, 0.0, 1.0], 0.5), 2);
        assert_eq!(poles_left([0.5, 0.5, 0.5, 0.5 + f64::EPSILON], even, -0.5), 1);
        assert_eq!(poles_left([0.5, 0.5 + 1e-14, 0.1, 0.1], even, 0.5), 3);
    }
}
