//! All the merges, on the eigenvalues and the two outer rows of the eigenvectors.
//!
//! Each rank deflates for itself, in plain arithmetic on the same bits. The O(n²) part is shared
//! out root by root, for all merges of a level at once. It is all in `f64`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use dlaf_kernels::{self as kernel, Kernels, Root};
use parking_lot::Mutex;

use super::assumed::{self, Assumed};
use super::deflation::{Column, Deflation, Pair, Precision, Tear};
use super::diagonals::TwoDiagonals;
use crate::algorithms::eigensolver::grading::Grading;
use crate::algorithms::eigensolver::tuning::sizes;
use crate::call::Call;
use crate::{Error, Result, ScalarType};

/// The roots that one task finds.
const PIECE: usize = 64;
/// The largest leaf of a graded matrix, which takes the slower method.
const GRADED_LEAF: usize = 24;

/// A solved merge.
pub(super) struct Merge {
    pub deflation: Deflation,
    /// The vector of root j has `z[i]/(pole i − root j)·scales[j]` in the direction of chain i.
    pub roots: Vec<Root>,
    pub z: Vec<f64>,
    pub scales: Vec<f64>,
    /// By ascending eigenvalue.
    pub columns: Vec<Column>,
}

/// The eigenvalues, and what the eigenvectors are made from.
pub(in crate::algorithms::eigensolver) struct Tree {
    values: Vec<f64>,
    /// The matrix was divided by its square, which by itself may be out of range.
    scale: f64,
    /// Each leaf's range and rank, and on that rank its vectors.
    pub(super) leaves: Vec<(Range<usize>, usize, Option<Vec<f64>>)>,
    /// The merges, from those of the leaves up to the last.
    pub(super) levels: Vec<Vec<Merge>>,
}

impl Tree {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| value * self.scale * self.scale)
    }
}

/// The nodes at some depth, which halve those above them.
fn nodes(order: usize, depth: u32) -> Vec<Range<usize>> {
    let start = |node: usize| ((node as u128 * order as u128) >> depth) as usize;
    (0..1 << depth)
        .map(|node| start(node)..start(node + 1))
        .filter(|node| !node.is_empty())
        .collect()
}

/// Solves the matrix as far as the eigenvalues. `for_vectors` keeps what those will need.
pub(in crate::algorithms::eigensolver) async fn eigenvalues(
    call: &Call,
    t: &TwoDiagonals,
    precision: Precision,
    for_vectors: bool,
) -> Option<Tree> {
    call.begin_stage("tridiag_solver");
    if !t.fits(ScalarType::F64) {
        call.fail(Error::Overflow);
        return None;
    }
    // With a norm near 1, deflation does not depend on the matrix's scale, and nothing overflows.
    let largest = t.entries().map(f64::abs).fold(0.0, f64::max);
    let scale = f64::from_bits(largest.sqrt().max(1e-170).to_bits() >> 52 << 52);
    let [diagonal, off_diagonal] = [&t.diagonal, &t.off_diagonal]
        .map(|entries| entries.iter().map(|entry| entry / scale / scale).collect());
    let (t, grading) = (TwoDiagonals { diagonal, off_diagonal }, precision.grading);

    let (order, mut diagonal) = (t.diagonal.len(), t.diagonal.to_vec());
    let leaf = match grading {
        Grading::Even => sizes(call).leaf,
        Grading::Graded => sizes(call).leaf.min(GRADED_LEAF),
    };
    let depth = order.div_ceil(leaf).next_power_of_two().ilog2();
    let leaves = nodes(order, depth);
    let tear = |split: usize| Tear::new(t.off_diagonal[split - 1], t.scales_at(split - 1), grading);
    for split in leaves.iter().skip(1).map(|leaf| leaf.start) {
        let [upper, lower] = tear(split).diagonal();
        diagonal[split - 1] -= upper;
        diagonal[split] -= lower;
    }
    let torn = TwoDiagonals { diagonal: diagonal.into(), ..t.clone() };
    let (mut pairs, mut vectors) = solve_leaves(call, &leaves, torn, grading, for_vectors).await?;

    let mut levels = Vec::new();
    for depth in (0..depth).rev() {
        let halves = nodes(order, depth + 1);
        let deflate = |[upper, lower]: &[Range<usize>; 2]| {
            let range = upper.start..lower.end;
            Deflation::new(range.clone(), (&pairs[range], upper.len()), tear(upper.end), precision)
        };
        let deflations = halves.as_chunks().0.iter().map(deflate).collect();
        let level = solve_merges(call, deflations, &mut pairs).await?;
        levels.extend(for_vectors.then_some(level));
    }
    let leaves = leaves
        .into_iter()
        .enumerate()
        .map(|(leaf, range)| (range, call.rank_for(leaf, 1), vectors.remove(&leaf)));
    Some(Tree {
        values: pairs.iter().map(|pair| pair.value).collect(),
        scale,
        leaves: leaves.collect(),
        levels,
    })
}

/// The pairs of all leaves, and the vectors of those that this rank has solved.
async fn solve_leaves(
    call: &Call,
    leaves: &[Range<usize>],
    t: TwoDiagonals,
    grading: Grading,
    for_vectors: bool,
) -> Option<(Vec<Pair>, BTreeMap<usize, Vec<f64>>)> {
    let (ranges, most) = (leaves.to_vec(), leaves.iter().map(Range::len).max().unwrap_or(1));
    let kept = Arc::new(Mutex::new(BTreeMap::new()));
    let keep = Arc::clone(&kept);
    let solve = move |leaf: usize, found: &mut [f64], _: &Kernels| {
        let Range { start, end } = ranges[leaf];
        let (mut values, couplings) =
            (t.diagonal[start..end].to_vec(), &t.off_diagonal[start..end - 1]);
        // LAPACK is faster, but it is accurate only in norm, and on some matrices it gives up.
        let vectors = (grading == Grading::Even)
            .then(|| kernel::stedc(&mut values, couplings))
            .flatten()
            .or_else(|| kernel::jacobi(&mut values, couplings))
            .ok_or(Error::NoConvergence { row: start })?;
        for ((pair, value), vector) in
            bytemuck::cast_slice_mut(found).iter_mut().zip(values).zip(vectors.chunks(end - start))
        {
            *pair = Pair { value, ends: [vector[0], vector[vector.len() - 1]] };
        }
        keep.lock().extend(for_vectors.then_some((leaf, vectors)));
        Ok(())
    };
    let assume = |leaf: usize, found: &mut [f64], deflation| {
        for (j, pair) in bytemuck::cast_slice_mut(found).iter_mut().enumerate() {
            *pair = assumed::pair(leaves[leaf].start, leaves[leaf].len(), j, deflation);
        }
    };
    let cost = (3 * most, assumed::LEAF_FLOPS * (most * most) as f64);
    let found = call.share_out((leaves.len(), 1), cost, solve, assume).await?;
    let pairs = bytemuck::cast_slice::<_, Pair>(&found)
        .chunks(most)
        .zip(leaves)
        .flat_map(|(pairs, leaf)| &pairs[..leaf.len()]);
    Some((pairs.copied().collect(), std::mem::take(&mut kept.lock())))
}

/// Has `work` compute N numbers for each pole j of each merge. They are returned at the merge's
/// first row plus j.
async fn for_each_pole<const N: usize>(
    call: &Call,
    merges: &Arc<Vec<Deflation>>,
    work: impl Fn(&Kernels, &Deflation, usize) -> Result<[f64; N]> + Send + Sync + 'static,
    Assumed { flops, result: assumed }: Assumed<N>,
) -> Option<Arc<Vec<f64>>> {
    let (order, shared) = (merges.last().map_or(0, |merge| merge.range.end), Arc::clone(merges));
    let item = move |row: usize, found: &mut [f64], kernels: &Kernels| {
        if let Some((merge, j)) = pole_at(&shared, row) {
            found.copy_from_slice(&work(kernels, merge, j)?);
        }
        Ok(())
    };
    let assume = |row: usize, found: &mut [f64], deflation| {
        pole_at(merges, row)
            .inspect(|&(merge, j)| found.copy_from_slice(&assumed(merge, j, deflation)));
    };
    let terms: f64 = merges.iter().map(|merge| (merge.poles.len() as f64).powi(2)).sum();
    let cost = (N, flops * terms / order as f64);
    call.share_out((order, PIECE), cost, item, assume).await.map(Arc::new)
}

/// The merge that has a row, and its pole there unless that has been deflated.
fn pole_at(merges: &[Deflation], row: usize) -> Option<(&Deflation, usize)> {
    let merge = &merges[merges.partition_point(|merge| merge.range.end <= row)];
    Some((merge, row - merge.range.start)).filter(|&(merge, j)| j < merge.poles.len())
}

/// What [`for_each_pole`] has found for one merge.
fn of<'f, V: bytemuck::Pod>(merge: &Deflation, found: &'f [f64]) -> &'f [V] {
    &bytemuck::cast_slice(found)[merge.range.start..][..merge.poles.len()]
}

/// Solves the merges of one level, and replaces their halves' pairs with their own.
async fn solve_merges(
    call: &Call,
    merges: Vec<Deflation>,
    pairs: &mut [Pair],
) -> Option<Vec<Merge>> {
    let merges = Arc::new(merges);
    let root = |kernels: &Kernels, merge: &Deflation, j| {
        let root = kernels.secular_root(&merge.poles, &merge.weights, j);
        root.map(bytemuck::cast).ok_or(Error::NoConvergence { row: merge.range.start })
    };
    let roots = for_each_pole(call, &merges, root, assumed::ROOT).await?;
    let known = Arc::clone(&roots);
    let component = move |kernels: &Kernels, merge: &Deflation, i| {
        Ok([kernels.secular_component(&merge.poles, of(merge, &known), i)])
    };
    let z = for_each_pole(call, &merges, component, assumed::COMPONENT).await?;
    let known = (Arc::clone(&roots), Arc::clone(&z));
    let vector = move |kernels: &Kernels, merge: &Deflation, j: usize| {
        let (root, rows) =
            (of::<Root>(merge, &known.0)[j], merge.ends.each_ref().map(Vec::as_slice));
        Ok(kernels.secular_vector(&merge.poles, of(merge, &known.1), root, rows))
    };
    let vectors = for_each_pole(call, &merges, vector, assumed::VECTOR).await?;

    let sort = |mut deflation: Deflation| {
        let (roots, vectors) =
            (of::<Root>(&deflation, &roots), of::<[f64; 3]>(&deflation, &vectors));
        let mut all = std::mem::take(&mut deflation.deflated);
        for (j, (root, &[_, first, last])) in roots.iter().zip(vectors).enumerate() {
            let value = root.value() * deflation.unit;
            all.push((Pair { value, ends: [first, last] }, Column::Root(j)));
        }
        all.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
        pairs[deflation.range.clone()]
            .iter_mut()
            .zip(&all)
            .for_each(|(pair, sorted)| *pair = sorted.0);
        let (scales, columns) = (
            vectors.iter().map(|found| found[0]).collect(),
            all.into_iter().map(|(_, column)| column).collect(),
        );
        Merge { roots: roots.to_vec(), z: of(&deflation, &z).to_vec(), scales, columns, deflation }
    };
    Some(Arc::unwrap_or_clone(merges).into_iter().map(sort).collect())
}
