//! The leaves and the merges of each level, on the values and the two outer rows of the vectors.
//!
//! Each rank deflates for itself, in plain arithmetic on the same bits. The O(n²) part is shared
//! out root by root, for all merges of a level at once. It is all in `f64`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use dlaf_kernels::{Kernels, Root, Source};
use parking_lot::Mutex;

use super::assumed::{self, Assumed};
use super::deflation::{Column, Deflation, Pair};
use crate::call::Call;
use crate::{Error, Result};

/// The roots that one task finds.
const PIECE: usize = 64;

/// A solved merge.
#[derive(Clone)]
pub(super) struct Merge {
    pub deflation: Deflation,
    /// The vector of root j is `scales[j]` times the terms of the sources, one for each input. Those of the
    /// chains have the places of their links, and the others have negative ones.
    pub roots: Vec<Root>,
    pub scales: Vec<f64>,
    pub sources: Vec<Source>,
    /// By ascending value.
    pub columns: Vec<Column>,
}

/// An input that is in no chain.
pub(super) fn kept(input: usize) -> Source {
    Source { numerator: 0.0, pole: f64::INFINITY, place: -1.0 - input as f64, z: 0.0 }
}

/// Its range and its rank, and on that rank its vectors.
pub(super) type Leaf = (Range<usize>, usize, Option<Vec<f64>>);

/// The values, and what their vectors are made from.
pub(in crate::algorithms) struct Tree {
    pub values: Vec<f64>,
    pub(super) leaves: Vec<Leaf>,
    /// The merges, from those of the leaves up to the last.
    pub(super) levels: Vec<Vec<Merge>>,
}

/// The nodes at some depth, which halve those above them.
pub(super) fn nodes(order: usize, depth: u32) -> Vec<Range<usize>> {
    let start = |node: usize| ((node as u128 * order as u128) >> depth) as usize;
    (0..1 << depth)
        .map(|node| start(node)..start(node + 1))
        .filter(|node| !node.is_empty())
        .collect()
}

/// The pairs of all leaves. `solve` gives a leaf's values and some sets of vectors, of which the pairs have the last.
pub(super) async fn solve_leaves<const SETS: usize>(
    call: &Call,
    leaves: &[Range<usize>],
    solve: impl Fn(Range<usize>) -> Option<(Vec<f64>, [Vec<f64>; SETS])> + Send + Sync + 'static,
    for_vectors: bool,
) -> Option<(Vec<Pair>, [Vec<Leaf>; SETS])> {
    let (ranges, most) = (leaves.to_vec(), leaves.iter().map(Range::len).max().unwrap_or(1));
    let kept = Arc::new(Mutex::new(BTreeMap::new()));
    let keep = Arc::clone(&kept);
    let solve = move |leaf: usize, found: &mut [f64], _: &Kernels| {
        let range = &ranges[leaf];
        let (values, sets) =
            solve(range.clone()).ok_or(Error::NoConvergence { row: range.start })?;
        let vectors = sets[SETS - 1].chunks(range.len());
        for ((pair, value), vector) in
            bytemuck::cast_slice_mut(found).iter_mut().zip(values).zip(vectors)
        {
            *pair = Pair { value, ends: [vector[0], vector[vector.len() - 1]] };
        }
        let sets = sets.into_iter().enumerate().filter(|_| for_vectors);
        keep.lock().extend(sets.map(|(set, vectors)| ((set, leaf), vectors)));
        Ok(())
    };
    let assume = |leaf: usize, found: &mut [f64], deflation| {
        for (j, pair) in bytemuck::cast_slice_mut(found).iter_mut().enumerate() {
            *pair = assumed::pair(leaves[leaf].start, leaves[leaf].len(), j, deflation);
        }
    };
    let cost = (3 * most, assumed::LEAF_FLOPS * (SETS * most * most) as f64);
    let found = call.share_out((leaves.len(), 1), cost, solve, assume).await?;
    let pairs = bytemuck::cast_slice::<_, Pair>(&found)
        .chunks(most)
        .zip(leaves)
        .flat_map(|(pairs, leaf)| &pairs[..leaf.len()]);
    let sets = std::array::from_fn(|set| {
        let leaf = |(leaf, range): (usize, &Range<usize>)| {
            (range.clone(), call.rank_for(leaf, 1), kept.lock().remove(&(set, leaf)))
        };
        leaves.iter().enumerate().map(leaf).collect()
    });
    Some((pairs.copied().collect(), sets))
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

/// Solves the merges of one level, and replaces their halves' pairs with their own. `value_of` gives the value
/// of root j of a merge, in the merge's unit.
pub(super) async fn solve_merges(
    call: &Call,
    merges: Vec<Deflation>,
    pairs: &mut [Pair],
    value_of: impl Fn(usize, usize, f64) -> f64,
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

    let sort = |(merge, mut deflation): (usize, Deflation)| {
        let (roots, vectors) =
            (of::<Root>(&deflation, &roots), of::<[f64; 3]>(&deflation, &vectors));
        let mut all = std::mem::take(&mut deflation.deflated);
        for (j, (root, &[_, first, last])) in roots.iter().zip(vectors).enumerate() {
            let value = value_of(merge, j, root.value()) * deflation.unit;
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
        let sources = sources(&deflation, of(&deflation, &z));
        Merge { roots: roots.to_vec(), scales, sources, columns, deflation }
    };
    Some(Arc::unwrap_or_clone(merges).into_iter().enumerate().map(sort).collect())
}

/// The vector of a root has `z[i]/(pole i − root)` in the direction of chain i.
fn sources(merge: &Deflation, z: &[f64]) -> Vec<Source> {
    let mut sources: Vec<_> = (0..merge.range.len()).map(kept).collect();
    for (place, link) in merge.links.iter().enumerate() {
        let numerator = link.z / merge.lengths[link.pole] * z[link.pole];
        sources[link.input] =
            Source { numerator, pole: merge.poles[link.pole], place: place as f64, z: link.z };
    }
    sources
}
