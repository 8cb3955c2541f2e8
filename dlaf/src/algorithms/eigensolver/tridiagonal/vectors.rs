//! The eigenvectors of each merge from those of its halves.
//!
//! Each half gives its own rows of the result, so the zero blocks cost nothing. Its columns stream
//! past in panels. Most columns of the result are *dense* in the inputs that were not deflated, and
//! take a matrix product. The others are sums of a few inputs, and are copied as those go by. For
//! the product's sake, each tile holds its dense columns first until the merge is done. Most of
//! those are far from a panel's eigenvalues, and take the product with its few [`Proxies`].

use std::ops::Range;
use std::sync::Arc;

use dlaf_kernels::{Root, Source, Target, block_in};
use ndarray::Zip;

use super::deflation::Column;
use super::merges::{Merge, Tree, kept};
use super::proxies::Proxies;
use crate::Scalar;
use crate::call::Call;
use crate::matrix::{Axis, Holder, Span, Tile};
use crate::ops::{Diagonals, Next, Prepared, View, copy};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::{Bulk, Critical};

/// A column with more terms counts as dense.
const FEW: usize = 8;

/// Writes the `wanted` eigenvectors into `z`.
pub(in crate::algorithms) async fn eigenvectors(
    call: &Call,
    tree: Tree,
    wanted: Range<usize>,
    z: &View,
) {
    if wanted.is_empty() {
        return;
    }
    if !call.scalar().is_complex() {
        return real_eigenvectors(call, tree, wanted, z).await;
    }
    let in_reals = call.in_scalar(call.scalar().real());
    let parts = View::temporary(&in_reals, z.rows, z.cols);
    real_eigenvectors(&in_reals, tree, wanted, &parts).await;
    for j in z.cols.local() {
        call.next_step().await;
        for (i, j, part) in parts.in_cols(j.counted_from(z.cols.start)).tiles() {
            call.backend().widen(call, &part, &z.tile(i, j));
        }
    }
}

async fn real_eigenvectors(call: &Call, tree: Tree, wanted: Range<usize>, z: &View) {
    let host = call.on_host();
    let leaf = |(range, rank, vectors): (Range<usize>, usize, Option<Vec<f64>>)| {
        View::on_rank(call, rank, (range.clone(), range.clone()), || {
            let tile = host.temporary((range.len(), range.len()));
            host.compute(TaskKind::Copy.at(Critical), tile.write(), |tile, _| {
                // Their products would be subnormal, which some processors are slow at.
                let negligible = if tile.scalar().is_single() { 1e-15 } else { 1e-40 };
                let values = vectors.into_iter().flatten().map(|value| if value.abs() < negligible { 0.0 } else { value });
                typed!(real tile.scalar(), R => {
                    tile.slice_mut::<R>().iter_mut().zip(values).for_each(|(entry, value)| *entry = R::constant(value));
                });
                Ok(())
            });
            tile
        })
    };
    let mut solved: Vec<View> = tree.leaves.into_iter().map(leaf).collect();
    if tree.levels.is_empty() {
        return copy(call, &solved[0].in_cols(wanted), z);
    }

    let (n, (rows, cols)) = (z.rows.len(), inner_axes(call, z));
    for level in tree.levels {
        let mut halves = std::mem::take(&mut solved).into_iter();
        for merge in level {
            let range = merge.deflation.range.clone();
            let (result, wanted) = match range.len() == n {
                true => (z.clone(), wanted.clone()),
                false => (
                    View::temporary(call, rows.part(range.clone()), cols.part(range.clone())),
                    0..range.len(),
                ),
            };
            let plan = Plan::new(call, merge, &result, wanted);
            for half in halves.by_ref().take(2) {
                let rows =
                    result.in_rows(half.rows.start - range.start..half.rows.end - range.start);
                plan.multiply(call, &half, &rows).await;
            }
            solved.push(result);
        }
    }
}

/// Those of the merges before the last. A few ranks in one process row deal out the rows in place of the
/// columns. Each then forms all coefficients, but none needs another's vectors.
fn inner_axes(call: &Call, z: &View) -> (Axis, Axis) {
    let (n, block) = (z.rows.len(), z.rows.block);
    if z.rows.line.len == 1 && (2..=4).contains(&call.ranks()) {
        let (down, across) = call.lines(call.ranks());
        return (Axis { line: down, ..z.rows }, Axis::cyclic(n, block, 0, across));
    }
    (z.rows, Axis { start: 0, end: n, ..z.cols.in_blocks(block) })
}

/// How this rank makes its columns of one merge.
struct Plan {
    /// The merge's first row in the whole matrix.
    first: usize,
    sources: Vec<Source>,
    tiles: Vec<Arc<TileColumn>>,
    /// Where a product is cheaper than many small copies, all columns count as dense.
    all_dense: bool,
}

struct TileColumn {
    span: Span,
    /// The merge's column in each place, while the dense ones come first, and its place afterwards.
    places: Vec<(usize, usize)>,
    dense: Vec<Target>,
    /// The terms of the others: an input, a place, and a factor.
    terms: Vec<(usize, usize, f64)>,
}

impl Plan {
    fn new(call: &Call, merge: Merge, result: &View, wanted: Range<usize>) -> Self {
        let (all_dense, chains) = (call.tuning().prefers_products, &merge.deflation.links);
        let is_sparse = |column: usize| match &merge.columns[column] {
            Column::Root(_) => false,
            Column::Kept(_) => !all_dense,
            Column::Rotated { links, .. } => !all_dense && links.len() < FEW,
        };
        let tile = |span: Span| {
            let first = wanted.start + span.start - result.cols.start;
            let mut places: Vec<_> = (first..).zip(0..span.len()).collect();
            places.sort_by_key(|&(column, _)| is_sparse(column));
            let (dense, mut terms) =
                (places.partition_point(|&(column, _)| !is_sparse(column)), Vec::new());
            for (place, &(column, _)) in places.iter().enumerate().skip(dense) {
                match merge.columns[column] {
                    Column::Kept(input) => terms.push((input, place, 1.0)),
                    Column::Rotated { ref links, shared, own } => {
                        terms.extend(
                            chains[links.clone()]
                                .iter()
                                .map(|link| (link.input, place, shared * link.z)),
                        );
                        terms.push((chains[links.end].input, place, own));
                    }
                    Column::Root(_) => unreachable!("it is dense"),
                }
            }
            let dense = places[..dense].iter().map(|&(column, _)| target(&merge, column)).collect();
            Arc::new(TileColumn { span, places, dense, terms })
        };
        let tiles = result.cols.local().map(tile).collect();
        Self { first: merge.deflation.range.start, sources: merge.sources, tiles, all_dense }
    }

    /// Makes the rows of the result that one half has.
    async fn multiply(&self, call: &Call, half: &View, result: &View) {
        result.fill(call, 0.0, Diagonals::ALL);
        for k in half.cols.spans() {
            call.next_step().await;
            let panel =
                half.in_cols(k.counted_from(half.cols.start)).beside(&call.streaming(), result);
            if result.tiles().next().is_some() {
                let inputs = k.counted_from(self.first);
                self.add_dense(call, &panel, inputs.clone(), result);
                self.add_sparse(call, &panel, inputs, result);
            }
        }
        for column in self.tiles.iter().filter(|column| !column.places.is_sorted()) {
            for i in result.rows.local() {
                let column = Arc::clone(column);
                call.change_on_host(
                    TaskKind::Copy.at(Bulk),
                    &result.tile(i, column.span),
                    (),
                    move |(), tile, kernels| {
                        typed!(real tile.scalar(), R => {
                        let mut tile = tile.block_mut::<R>();
                        let mut scratch = kernels.scratch::<R>(tile.len())?;
                        let mut before = block_in(&mut scratch, tile.dim());
                        before.assign(&tile);
                        for (from, &(_, to)) in before.columns().into_iter().zip(&column.places) {
                            tile.column_mut(to).assign(&from);
                        }
                        });
                        Ok(())
                    },
                );
            }
        }
    }

    fn add_dense(&self, call: &Call, panel: &View, inputs: Range<usize>, result: &View) {
        let used: Arc<[usize]> = inputs
            .clone()
            .filter(|&input| self.all_dense || self.sources[input].place >= 0.0)
            .collect();
        if used.is_empty() || self.tiles.iter().all(|column| column.dense.is_empty()) {
            return;
        }
        let depth = Axis::uncut(used.len(), Holder::All, panel.cols.line);
        let left = View::from_tiles(panel.rows, depth, |i, _| {
            let all = panel.panel_tile(i);
            if used.len() == inputs.len() {
                return Some(all);
            }
            let (some, used, first) =
                (call.temporary((i.len(), used.len())), Arc::clone(&used), inputs.start);
            call.compute(TaskKind::Copy.at(Bulk), (all.read(), some.write()), move |(all, some), _| {
                for (place, input) in used.iter().enumerate() {
                    typed!(real all.scalar(), R => {
                        some.block_mut::<R>().column_mut(place).assign(&all.block::<R>().column(input - first));
                    });
                }
                Ok(())
            });
            Some(some)
        });
        let sources: Arc<[_]> = used.iter().map(|&input| self.sources[input]).collect();
        let mut panel = Factor { left: Prepared::new(left.into()), sources };
        let proxies = Proxies::of(&panel.sources, call.scalar());
        let near = |column: &TileColumn| {
            proxies.as_ref().map_or(0..column.dense.len(), |proxies| proxies.near(&column.dense))
        };
        let near: Vec<_> = self.tiles.iter().map(|column| near(column)).collect();
        let far: usize =
            self.tiles.iter().zip(&near).map(|(all, near)| all.dense.len() - near.len()).sum();
        let mut distant = proxies
            .filter(|proxies| far >= 4 * proxies.sources.len())
            .map(|proxies| panel.as_proxies(call, proxies, result));
        for (column, near) in self.tiles.iter().zip(near) {
            let (first, all) = (column.span.start - result.cols.start, column.dense.len());
            let add = |factor: &mut Factor, places: Range<usize>| {
                let result = result.in_cols(first + places.start..first + places.end);
                factor.add_to(call, &column.dense[places], &result);
            };
            match &mut distant {
                None => add(&mut panel, 0..all),
                Some(distant) => {
                    add(distant, 0..near.start);
                    add(distant, near.end..all);
                    add(&mut panel, near);
                }
            }
        }
    }

    fn add_sparse(&self, call: &Call, panel: &View, inputs: Range<usize>, result: &View) {
        for column in self
            .tiles
            .iter()
            .filter(|column| column.terms.iter().any(|term| inputs.contains(&term.0)))
        {
            for i in result.rows.local() {
                let (accesses, column, inputs) = (
                    (panel.panel_tile(i).read(), result.tile(i, column.span).write()),
                    Arc::clone(column),
                    inputs.clone(),
                );
                call.compute(TaskKind::Copy.at(Bulk), accesses, move |(panel, tile), _| {
                    for &(input, place, factor) in
                        column.terms.iter().filter(|term| inputs.contains(&term.0))
                    {
                        typed!(real tile.scalar(), R => {
                            let factor = R::constant(factor);
                            Zip::from(tile.block_mut::<R>().column_mut(place))
                                .and(panel.block::<R>().column(input - inputs.start))
                                .for_each(|sum, &entry| *sum += factor * entry);
                        });
                    }
                    Ok(())
                });
            }
        }
    }
}

/// Some vectors beside this rank's rows of a result, and the source that each of them is.
struct Factor {
    left: Prepared,
    sources: Arc<[Source]>,
}

impl Factor {
    /// `C += vectors·B` for a C of one tile column, and the one tile of B that this rank has.
    fn multiply(&mut self, call: &Call, b: Tile, c: &View) {
        let depth = Axis::uncut(self.sources.len(), Holder::All, c.rows.line);
        let b = View::from_tiles(depth, c.cols, |_, _| Some(b.clone()));
        self.left.gemm(call, 1.0, &b.into(), c, Next::Nothing);
    }

    fn add_to(&mut self, call: &Call, targets: &[Target], result: &View) {
        if !targets.is_empty() {
            let coefficients = call.backend().coefficients(call, &self.sources, &targets.into());
            self.multiply(call, coefficients, result);
        }
    }

    fn as_proxies(&mut self, call: &Call, proxies: Proxies, result: &View) -> Self {
        let (panel, sources) = (Arc::clone(&self.sources), Arc::clone(&proxies.sources));
        let weights = call.temporary((panel.len(), sources.len()));
        call.write_on_host(TaskKind::Secular.at(Critical), &weights, (), move |(), weights| {
            typed!(real weights.scalar(), R => {
                let mut weights = weights.block_mut::<R>();
                proxies.interpolate(&panel, |at, weight| weights[at] = Scalar::constant(weight));
            });
        });
        let vectors = View::temporary(
            call,
            result.rows,
            Axis::uncut(sources.len(), Holder::All, result.cols.line),
        );
        vectors.fill(call, 0.0, Diagonals::ALL);
        self.multiply(call, weights, &vectors);
        Self { left: Prepared::new(vectors.into()), sources }
    }
}

fn target(merge: &Merge, column: usize) -> Target {
    match merge.columns[column] {
        Column::Root(j) => {
            let Root { pole, offset } = merge.roots[j];
            Target::Root { pole, offset, scale: merge.scales[j] }
        }
        Column::Kept(input) => {
            let place = kept(input).place;
            Target::Deflated { first: place, last: place, shared: 0.0, own: 1.0 }
        }
        Column::Rotated { ref links, shared, own } => {
            Target::Deflated { first: links.start as f64, last: links.end as f64, shared, own }
        }
    }
}
