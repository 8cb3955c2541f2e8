//! A rectangle of entries with a distribution.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Device;
use crate::area::Area;
use crate::call::{Call, Reserved};
use crate::matrix::{Axis, Holder, Span, Tile, local_spans};

/// An operand or a part of one, a temporary, or a panel of which many ranks hold a copy. Indices and
/// diagonals count from the corner of the operand, wherever that is in its matrix.
#[derive(Clone)]
pub(crate) struct View {
    pub rows: Axis,
    pub cols: Axis,
    /// Whether the view's rows are the store's columns.
    pub transposed: bool,
    /// Only a driver knows that its call will not need the tiles again.
    retirement: Option<Retirement>,
    store: Arc<Store>,
}

/// What becomes of a part that is finished. It gets the part as it is stored.
type Retirement = Arc<dyn Fn(&View) + Send + Sync>;

/// This rank's tiles of a whole matrix or temporary.
struct Store {
    rows: Axis,
    cols: Axis,
    tiles: Tiles,
    /// Where an operand lives, which is known even to a rank that has none of it.
    home: Option<Device>,
}

enum Tiles {
    /// A tile column at a time.
    Each(Mutex<Vec<Option<Tile>>>),
    /// Side by side in one block with one queue, however small they are.
    One(Tile),
}

/// A matrix around one block of its diagonal.
///
/// ```text
///  ·
/// a10 a11 a12
/// a20 a21 a22
/// ```
pub(crate) struct Partition {
    pub a10: View,
    pub a11: View,
    pub a12: View,
    pub a20: View,
    pub a21: View,
    pub a22: View,
}

impl From<Reserved> for View {
    fn from(Reserved { rows, cols, device, tiles }: Reserved) -> Self {
        let tiles = Tiles::Each(Mutex::new(tiles.into_iter().map(Some).collect()));
        Self::all_of(Store { rows, cols, tiles, home: Some(device) })
    }
}

impl View {
    fn of(rows: Axis, cols: Axis, tiles: Vec<Option<Tile>>) -> Self {
        Self::all_of(Store { rows, cols, tiles: Tiles::Each(Mutex::new(tiles)), home: None })
    }

    fn all_of(store: Store) -> Self {
        let (rows, cols) = (store.rows, store.cols);
        Self { rows, cols, transposed: false, retirement: None, store: Arc::new(store) }
    }

    /// This rank's entries are those of one block, if it has any.
    pub fn over(rows: Axis, cols: Axis, block: Option<Tile>) -> Self {
        let tiles = block.map_or(Tiles::Each(Mutex::default()), Tiles::One);
        Self::all_of(Store { rows, cols, tiles, home: None })
    }

    /// Asks `tile` for each of this rank's tiles, in an order that is the same on all ranks.
    pub fn from_tiles(
        rows: Axis,
        cols: Axis,
        mut tile: impl FnMut(Span, Span) -> Option<Tile>,
    ) -> Self {
        Self::of(rows, cols, local_spans(rows, cols).map(|(i, j)| tile(i, j)).collect())
    }

    /// A single tile on one rank, whatever the grid.
    pub fn on_rank(
        call: &Call,
        rank: usize,
        (rows, cols): (Range<usize>, Range<usize>),
        tile: impl FnOnce() -> Tile,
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
        let tiles =
            Tile::temporaries(call.device(), &call.kernels().buffers, call.scalar(), (rows, cols));
        Self::of(rows, cols, tiles.into_iter().map(Some).collect())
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

    /// The same view for the call's last use of it, in which [`View::retire`] takes effect.
    pub fn for_the_last_time(&self) -> Self {
        self.retiring(Self::release)
    }

    /// The same, with something else to do for each finished part.
    pub fn retiring(&self, retirement: impl Fn(&Self) + Send + Sync + 'static) -> Self {
        Self { retirement: Some(Arc::new(retirement)), ..self.clone() }
    }

    pub fn is_used_for_the_last_time(&self) -> bool {
        self.retirement.is_some()
    }

    /// The call, for work on the device where this operand lives.
    pub fn at_home(&self, call: &Call) -> Call {
        self.store.home.clone().map_or_else(|| call.clone(), |device| call.on(device))
    }

    /// Its entries, counted from the corner of the operand.
    pub fn area(&self) -> Area {
        Area { rows: self.rows.start..self.rows.end, cols: self.cols.start..self.cols.end }
    }

    pub fn dim(&self) -> (usize, usize) {
        (self.rows.len(), self.cols.len())
    }

    /// Where this rank's tiles are, if it has any.
    pub fn device(&self) -> Option<Device> {
        self.tiles().next().map(|(.., tile)| tile.device())
    }

    pub fn is_stored_transposed(&self) -> bool {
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

    /// The part that has an [area](Self::area).
    pub fn in_area(&self, Area { rows, cols }: &Area) -> Self {
        let (top, left) = (self.rows.start, self.cols.start);
        self.part(rows.start - top..rows.end - top, cols.start - left..cols.end - left)
    }

    /// The rows of each tile row. Where tiles are square, these are the blocks on the diagonal.
    pub fn diagonal_blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let origin = self.rows.start;
        self.rows.spans().map(move |span| span.counted_from(origin))
    }

    /// Blocks along the diagonal of any shape. Each lies in one tile, and is at most so wide.
    pub fn steps(&self, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (order, origin) = (self.rows.len().min(self.cols.len()), self.rows.start);
        self.rows.part(0..order).overlay(self.cols.part(0..order)).flat_map(move |(span, _)| {
            let (Range { start, end }, count) =
                (span.counted_from(origin), span.len().div_ceil(most));
            let width = span.len().div_ceil(count).next_multiple_of(8).min(most);
            (start..end).step_by(width).map(move |first| first..end.min(first + width))
        })
    }

    pub fn partition(&self, block: &Range<usize>) -> Partition {
        let ranges = |len| [0..block.start, block.clone(), block.end..len];
        let (rows, cols) = (ranges(self.rows.len()), ranges(self.cols.len()));
        let part = |i: usize, j: usize| self.part(rows[i].clone(), cols[j].clone());
        Partition {
            a10: part(1, 0),
            a11: part(1, 1),
            a12: part(1, 2),
            a20: part(2, 0),
            a21: part(2, 1),
            a22: part(2, 2),
        }
    }

    /// The columns of `block`, from the diagonal down.
    pub fn column(&self, block: &Range<usize>) -> Self {
        self.part(block.start..self.rows.len(), block.clone())
    }

    /// What is beside that column, on its left and on its right.
    pub fn around_column(&self, block: &Range<usize>) -> [Self; 2] {
        [0..block.start, block.end..self.cols.len()]
            .map(|cols| self.part(block.start..self.rows.len(), cols))
    }

    /// The rows of `block`, up to the diagonal.
    pub fn row(&self, block: &Range<usize>) -> Self {
        self.part(block.clone(), 0..block.end)
    }

    /// Says that the algorithm is done with these whole tiles.
    pub fn retire(&self) {
        self.retirement.iter().for_each(|retirement| retirement(&self.t_if(self.transposed)));
    }

    /// Lets the next call have these tiles as soon as the tasks added so far are done with them.
    pub fn release(&self) {
        if let Tiles::Each(tiles) = &self.store.tiles {
            let slots = local_spans(self.rows, self.cols).filter_map(|(i, j)| self.slot(i, j));
            let mut tiles = tiles.lock();
            slots.for_each(|slot| tiles[slot] = None);
        }
    }

    /// This rank's tiles, a tile column at a time.
    pub fn tiles(&self) -> impl Iterator<Item = (Span, Span, Tile)> {
        local_spans(self.rows, self.cols).filter_map(|(i, j)| Some((i, j, self.get(i, j)?)))
    }

    /// The block that holds all of this rank's entries, and the axes by which they lie in it.
    pub fn one_block(&self) -> Option<(&Tile, Axis, Axis)> {
        let Tiles::One(all) = &self.store.tiles else { return None };
        assert!(!self.transposed);
        Some((all, self.store.rows, self.store.cols))
    }

    /// All of this rank's tiles as one, if their device keeps them side by side.
    pub fn joined(&self) -> Option<Tile> {
        fn stack(mut tiles: impl Iterator<Item = Option<Tile>>) -> Option<Tile> {
            let first = tiles.next()?.filter(Tile::can_join)?;
            tiles.try_fold(first, |above, below| above.above(below?))
        }
        // Its tiles have one queue, in which a task cannot take several places.
        if let Tiles::One(all) = &self.store.tiles {
            let local = |whole: Axis, part: Axis| {
                let first = whole.part(0..part.start - whole.start).local_len();
                Some(first..first + part.local_len()).filter(|range| !range.is_empty())
            };
            let stored = self.t_if(self.transposed);
            let (rows, cols) =
                local(self.store.rows, stored.rows).zip(local(self.store.cols, stored.cols))?;
            return all.can_join().then(|| all.clone().part(rows, cols).t_if(self.transposed));
        }
        let column = |j| stack(self.rows.local().map(|i| self.get(i, j)));
        stack(self.cols.local().map(|j| column(j).map(Tile::t))).map(Tile::t)
    }

    /// What each task takes of this rank's part, with its rows as a range in the view.
    pub fn pieces(&self) -> Vec<(Range<usize>, Tile)> {
        match self.joined() {
            Some(all) => vec![(0..self.rows.len(), all)],
            None => {
                self.tiles().map(|(i, _, tile)| (i.counted_from(self.rows.start), tile)).collect()
            }
        }
    }

    /// The tile of a view that has only one, if this rank holds it.
    pub fn only_tile(&self) -> Option<Tile> {
        self.get(self.rows.first()?, self.cols.first()?)
    }

    /// The tile with rows `i` of a panel, which is one tile wide.
    pub fn panel_tile(&self, i: Span) -> Tile {
        self.tile(i, self.cols.first().expect("the panel has columns"))
    }

    pub fn tile(&self, i: Span, j: Span) -> Tile {
        self.get(i, j).expect("the operands are aligned, and the tile is not retired")
    }

    pub fn get(&self, i: Span, j: Span) -> Option<Tile> {
        let Store { rows, cols, tiles, .. } = &*self.store;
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
pub(crate) fn owner_in_row((rows, cols): (&Axis, &Axis), i: Span, j: Span) -> usize {
    match cols.holder {
        Holder::Dealt => i.tile / rows.line.len % cols.line.len,
        _ => cols.owner(j.tile),
    }
}
