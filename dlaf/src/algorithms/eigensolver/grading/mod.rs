//! Graded matrices, whose rows differ greatly in size.
//!
//! Every stage errs by ε times the entries that it combines, which drowns the small eigenvalues if
//! large rows are mixed into small ones. Three things prevent that:
//!
//! 1. Each step of gen-to-std subtracts earlier rows from later ones, so the large rows of a pair
//!    go last. For problem types 2 and 3 it is the other way round.
//! 2. The reduction to tridiagonal form starts at the top, so there the large rows go first.
//! 3. Divide and conquer neglects a term only beside the eigenvalues that it touches.
//!
//! An ordinary matrix is recognised by a look at its diagonal, and is left alone.

pub(super) mod query;
mod refactor;
mod scales;

use scales::{CURSORY, Direction, THOROUGH};
pub(super) use scales::{Grading, share_of_row};

use crate::algorithms::options::ProblemType;
use crate::call::Call;
use crate::ops::{Diagonals, Permutation, View};

/// Up to this order, a graded matrix is reduced to tridiagonal form in one stage.
const ONE_STAGE: usize = 128;

impl Grading {
    /// A wide panel of low rank gets reflectors that are made of rounding errors, and these mix
    /// nearby rows. That costs digits if nearby rows differ greatly, as they do in a small matrix.
    pub fn band(self, wanted: usize, order: usize) -> usize {
        if self == Self::Graded && order <= ONE_STAGE { 1 } else { wanted }
    }
}

/// How the rows of a problem were reordered, if they were.
#[derive(Default)]
pub(super) struct Reordering(Option<Permutation>);

impl Reordering {
    /// From the eigenvectors of the reordered problem to those of the given one.
    pub async fn undo(&self, call: &Call, z: &View) {
        if let Some(p) = &self.0 {
            z.permute_rows(call, &p.inverse()).await;
        }
    }
}

/// Puts the large rows of a graded matrix first.
pub(super) async fn sort_matrix(call: &Call, a: &View) -> Option<(Grading, Reordering)> {
    let Some(scales) = scales::if_graded(call, a, THOROUGH, |_, _, size| size).await? else {
        return Some((Grading::Even, Reordering::default()));
    };
    // The reduction mixes rows only within a block, and leaves a tridiagonal one exactly as it is.
    let blocks = scales::blocks(call, a).await?.into_iter().filter(|block| !block.is_tridiagonal);
    let p = scales::sorted(&scales, blocks, Direction::Falling);
    if let Some(p) = &p {
        a.permute_hermitian(call, p).await;
    }
    Some((Grading::Graded, Reordering(p)))
}

/// Orders the rows of a graded pair for gen-to-std, and returns the factor of B in that order. The
/// given factor `l` is only read.
pub(super) async fn sort_pair(
    call: &Call,
    problem: ProblemType,
    a: &View,
    l: &View,
) -> Option<(View, Reordering)> {
    let as_given = || Some((l.clone(), Reordering::default()));
    let divides = problem == ProblemType::AxLambdaBx;
    // The entries of A, once B has been scaled to a diagonal of about 1.
    let weighted = |rows: Vec<f64>| {
        move |i: usize, j: usize, size: f64| {
            if divides { size / rows[i] / rows[j] } else { size * rows[i] * rows[j] }
        }
    };

    // The diagonal of L stands in for its rows at first, so that an ordinary pair is not read whole.
    let pivots = refactor::pivots(call, l).await?;
    if pivots.contains(&0.0)
        || scales::if_graded(call, a, CURSORY, weighted(pivots)).await?.is_none()
    {
        return as_given();
    }
    let in_l = |i, j, size| if j <= i { size } else { 0.0 };
    let rows = l.largest_by_row(call, Diagonals::LOWER, in_l).await?;
    let Some(scales) = scales::if_graded(call, a, THOROUGH, weighted(rows.clone())).await? else {
        return as_given();
    };
    // Rows are mixed only within a block of L.
    let direction = if divides { Direction::Rising } else { Direction::Falling };
    let Some(p) = scales::sorted(&scales, scales::blocks(call, l).await?, direction) else {
        return as_given();
    };

    let sorted_l = l.permuted_factor(call, &p, a).await;
    refactor::make_lower_triangular(call, &sorted_l).await;
    // If B is singular to working precision, only the factor that was given says what is meant.
    let least = call.scalar().epsilon().sqrt();
    let pivots = refactor::pivots(call, &sorted_l).await?;
    if !pivots
        .iter()
        .zip(&p.0)
        .all(|(pivot, &row)| (least..f64::MAX).contains(&(pivot / rows[row])))
    {
        return as_given();
    }
    a.permute_hermitian(call, &p).await;
    Some((sorted_l, Reordering(Some(p))))
}
