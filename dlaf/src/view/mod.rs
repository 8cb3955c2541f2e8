//! Views and panels: what algorithms are written in.
//!
//! A [`View`] is a rectangle of entries with a distribution. It may be a part of a matrix, a
//! temporary, or a panel of which many ranks hold a copy. The functions here add tasks to a call's
//! graph and return at once, and each rank visits only its own tiles. On the host a task takes one
//! tile. On a GPU it takes as many as lie side by side, since launches are dear and kernels wide.

mod check;
mod chunks;
mod entrywise;
mod exchange;
mod factor;
mod hemm;
mod layout;
mod norm;
mod panel;
mod permute;
mod redistribute;
mod rows;
mod scale;
mod spread;
mod strips;
mod triangle;
mod update;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use dlaf_gpu::{Diagonals, Total};
use parking_lot::Mutex;

pub(crate) use check::{check_entries, check_finite, check_input, check_result, check_triangle};
pub(crate) use chunks::Chunks;
pub(crate) use factor::{geqrt, hegst, potrf, trsm_left, trsm_right};
pub(crate) use hemm::{adjoint_product, hemm};
pub(crate) use panel::{add, add_product, hermitian_copy, inner_product, make_unit_lower, product};
pub(crate) use permute::Permutation;
pub(crate) use redistribute::{blend, chunks, copy, redistribute};
pub(crate) use scale::Scaling;
pub(crate) use spread::Spread;
pub(crate) use strips::Strips;
pub(crate) use triangle::Triangle;
pub(crate) use update::{Factor, Next, Prepared, gemm, her2k, herk};

use crate::call::{Call, Reserved};
use crate::matrix::{Axis, Holder, Span, Tile, local_spans};
use crate::{Device, Scalar};

#[derive(Clone)]
pub(crate) struct View<T> {
    pub rows: Axis,
    pub cols: Axis,
    /// Whether the view's rows are the store's columns.
    transposed: bool,
    /// Whether the tiles are places in a matrix's queues, which this call will not need again.
    retires: bool,
    store: Arc<Store<T>>,
}

/// This rank's tiles of a whole matrix or temporary.
struct Store<T> {
    rows: Axis,
    cols: Axis,
    tiles: Tiles<T>,
}

enum Tiles<T> {
    /// A tile column at a time.
    Each(Mutex<Vec<Option<Tile<T>>>>),
    /// Side by side in one block with one queue, however small they are.
    One(Tile<T>),
}

/// A lower triangle around one block of its diagonal.
///
/// ```text
///  ·
/// a10 a11
/// a20 a21 a22
/// ```
pub(crate) struct Partition<T> {
    pub a10: View<T>,
    pub a11: View<T>,
    pub a20: View<T>,
    pub a21: View<T>,
    pub a22: View<T>,
}

impl<T: Scalar> From<Reserved<T>> for View<T> {
    fn from(Reserved { rows, cols, tiles }: Reserved<T>) -> Self {
        Self::of(rows, cols, tiles.into_iter().map(Some).collect(), true)
    }
}

impl<T: Scalar> View<T> {
    fn of(rows: Axis, cols: Axis, tiles: Vec<Option<Tile<T>>>, retires: bool) -> Self {
        let store = Arc::new(Store { rows, cols, tiles: Tiles::Each(Mutex::new(tiles)) });
        Self { rows, cols, transposed: false, retires, store }
    }

    /// This rank's entries are those of one block, if it has any.
    pub fn over(rows: Axis, cols: Axis, block: Option<Tile<T>>) -> Self {
        let tiles = block.map_or(Tiles::Each(Mutex::default()), Tiles::One);
        let store = Arc::new(Store { rows, cols, tiles });
        Self { rows, cols, transposed: false, retires: false, store }
    }

    /// Asks `tile` for each of this rank's tiles, in an order that is the same on all ranks.
    pub fn from_tiles(
        rows: Axis,
        cols: Axis,
        mut tile: impl FnMut(Span, Span) -> Option<Tile<T>>,
    ) -> Self {
        Self::of(rows, cols, local_spans(rows, cols).map(|(i, j)| tile(i, j)).collect(), false)
    }

    /// A single tile on one rank, whatever the grid.
    pub fn on_rank(
        call: &Call,
        rank: usize,
        (rows, cols): (Range<usize>, Range<usize>),
        tile: impl FnOnce() -> Tile<T>,
    ) -> Self {
        let (down, across) = call.lines(call.ranks());
        let axis = |Range { start, end }, line, source| Axis {
            start,
            ..Axis::uncut(end, Holder::Cyclic { source }, line)
        };
        let mut tile = Some(tile);
        Self::from_tiles(axis(rows, down, rank), axis(cols, across, 0), |_, _| {
            tile.take().map(|make| make())
        })
    }

    /// Its entries are unspecified.
    pub fn temporary(call: &Call, rows: Axis, cols: Axis) -> Self {
        match &call.device().0 {
            Some(gpu) => {
                let tiles = Tile::carve_temporary_on(gpu, rows, cols);
                Self::of(rows, cols, tiles.into_iter().map(Some).collect(), false)
            }
            None => Self::from_tiles(rows, cols, |i, j| Some(call.temporary((i.len(), j.len())))),
        }
    }

    /// A temporary that has tiles where this view does.
    pub fn temporary_like(&self, call: &Call) -> Self {
        // Its memory is transposed if this view's is, so that copies need not transpose.
        let all = match self.is_stored_transposed() {
            true => Self::temporary(call, self.cols, self.rows).t(),
            false => Self::temporary(call, self.rows, self.cols),
        };
        Self::from_tiles(self.rows, self.cols, |i, j| self.get(i, j).and(all.get(i, j)))
    }

    /// The transpose, on the transposed grid. Nothing is moved or conjugated.
    pub fn t(&self) -> Self {
        Self { rows: self.cols, cols: self.rows, transposed: !self.transposed, ..self.clone() }
    }

    pub fn t_if(&self, transpose: bool) -> Self {
        if transpose { self.t() } else { self.clone() }
    }

    /// The same view for a stage that is not the last, and whose `retire` must do nothing.
    pub fn kept(&self) -> Self {
        Self { retires: false, ..self.clone() }
    }

    pub fn dim(&self) -> (usize, usize) {
        (self.rows.len(), self.cols.len())
    }

    /// Where this rank's tiles are, if it has any.
    fn device(&self) -> Option<Device> {
        self.tiles().next().map(|(.., tile)| tile.device())
    }

    fn is_stored_transposed(&self) -> bool {
        self.tiles().next().is_some_and(|(.., tile)| tile.is_transposed())
    }

    pub fn in_rows(&self, rows: Range<usize>) -> Self {
        self.part(rows, 0..self.cols.len())
    }

    pub fn in_cols(&self, cols: Range<usize>) -> Self {
        self.part(0..self.rows.len(), cols)
    }

    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self { rows: self.rows.part(rows), cols: self.cols.part(cols), ..self.clone() }
    }

    /// The rows of each tile row. Where tiles are square, these are the blocks on the diagonal.
    pub fn diagonal_blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<T> {
        let origin = self.rows.start;
        self.rows.spans().map(move |span| span.counted_from(origin))
    }

    pub fn partition(&self, block: &Range<usize>) -> Partition<T> {
        let ranges = [0..block.start, block.clone(), block.end..self.rows.len()];
        let part = |i: usize, j: usize| self.part(ranges[i].clone(), ranges[j].clone());
        Partition {
            a10: part(1, 0),
            a11: part(1, 1),
            a20: part(2, 0),
            a21: part(2, 1),
            a22: part(2, 2),
        }
    }

    /// The columns of `block`, from the diagonal down.
    pub fn column(&self, block: &Range<usize>) -> Self {
        self.part(block.start..self.rows.len(), block.clone())
    }

    /// The rows of `block`, up to the diagonal.
    pub fn row(&self, block: &Range<usize>) -> Self {
        self.part(block.clone(), 0..block.end)
    }

    /// Lets the next call have these tiles as soon as the tasks added so far are done with them.
    pub fn retire(&self) {
        if let (true, Tiles::Each(tiles)) = (self.retires, &self.store.tiles) {
            let slots = local_spans(self.rows, self.cols).filter_map(|(i, j)| self.slot(i, j));
            let mut tiles = tiles.lock();
            slots.for_each(|slot| tiles[slot] = None);
        }
    }

    /// This rank's tiles, a tile column at a time.
    pub fn tiles(&self) -> impl Iterator<Item = (Span, Span, Tile<T>)> {
        local_spans(self.rows, self.cols).filter_map(|(i, j)| Some((i, j, self.get(i, j)?)))
    }

    /// All of this rank's tiles as one, if they are on a GPU and lie side by side there.
    pub fn joined(&self) -> Option<Tile<T>> {
        fn stack<T: Scalar>(mut tiles: impl Iterator<Item = Option<Tile<T>>>) -> Option<Tile<T>> {
            let first = tiles.next()?.filter(|tile| tile.gpu().is_some())?;
            tiles.try_fold(first, |above, below| above.above(below?))
        }
        let column = |j| stack(self.rows.local().map(|i| self.get(i, j)));
        stack(self.cols.local().map(|j| column(j).map(Tile::t))).map(Tile::t)
    }

    /// What each task takes of this rank's part, with its rows as a range in the view.
    fn pieces(&self) -> Vec<(Range<usize>, Tile<T>)> {
        match self.joined() {
            Some(all) => vec![(0..self.rows.len(), all)],
            None => {
                self.tiles().map(|(i, _, tile)| (i.counted_from(self.rows.start), tile)).collect()
            }
        }
    }

    /// This rank's part of some rows as one tile, for reading: borrowed if it can be, else copied.
    fn piece(&self, call: &Call, rows: Range<usize>) -> Tile<T> {
        let part = self.part(rows, 0..self.cols.len());
        let single = part.rows.local().len() * part.cols.local().len() == 1;
        let borrowed =
            if single { part.tiles().next().map(|(.., tile)| tile) } else { part.joined() };
        borrowed.unwrap_or_else(|| {
            let all = call.temporary((part.rows.local_len(), part.cols.local_len()));
            part.copy_into(call, false, &all);
            all
        })
    }

    /// Copies this rank's part into one tile, perhaps conjugated.
    fn copy_into(&self, call: &Call, conjugate: bool, target: &Tile<T>) {
        if let Some(all) = self.joined() {
            return call.assign((&all, conjugate), target, Diagonals::ALL);
        }
        for (i, j, tile) in self.tiles() {
            let place = target.clone().part(self.rows.local_range(i), self.cols.local_range(j));
            call.assign((&tile, conjugate), &place, Diagonals::ALL);
        }
    }

    /// The tile of a view that has only one, if this rank holds it.
    pub fn only_tile(&self) -> Option<Tile<T>> {
        self.get(self.rows.first()?, self.cols.first()?)
    }

    /// The tile with rows `i` of a panel, which is one tile wide.
    pub fn panel_tile(&self, i: Span) -> Tile<T> {
        self.tile(i, self.cols.first().expect("the panel has columns"))
    }

    pub fn tile(&self, i: Span, j: Span) -> Tile<T> {
        self.get(i, j).expect("the operands are aligned, and the tile is not retired")
    }

    pub fn get(&self, i: Span, j: Span) -> Option<Tile<T>> {
        let Store { rows, cols, tiles } = &*self.store;
        let slot = self.slot(i, j)?;
        let (i, j) = if self.transposed { (j, i) } else { (i, j) };
        let (whole_i, whole_j) = (rows.span(i.tile), cols.span(j.tile));
        let tile = match tiles {
            Tiles::Each(tiles) => tiles.lock()[slot].clone()?,
            Tiles::One(all) => {
                all.clone().part(rows.local_range(whole_i), cols.local_range(whole_j))
            }
        };
        let tile = tile.part(i.counted_from(whole_i.start), j.counted_from(whole_j.start));
        Some(tile.t_if(self.transposed))
    }

    fn slot(&self, i: Span, j: Span) -> Option<usize> {
        let Store { rows, cols, .. } = &*self.store;
        let (i, j) = if self.transposed { (j, i) } else { (i, j) };
        Some(rows.slot(i.tile)? + cols.slot(j.tile)? * rows.local().len())
    }
}

/// The position, in its process row, of the one rank that holds tile (i, j).
fn owner_in_row((rows, cols): (&Axis, &Axis), i: Span, j: Span) -> usize {
    match cols.holder {
        Holder::Dealt => i.tile / rows.line.len % cols.line.len,
        _ => cols.owner(j.tile),
    }
}
