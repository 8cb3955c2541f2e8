//! Copies between views of one size and any two layouts.

use std::ops::Range;

use dlaf_kernels::{Blend, Diagonals};

use super::exchange::exchange;
use crate::Device;
use crate::call::Call;
use crate::matrix::{Axis, Holder};
use crate::view::View;

/// The most that a rank sends or receives in one step of a redistribution.
const CHUNK_BYTES: usize = 4 << 20;
/// A chunk of a tall matrix is cut short rather than made narrower than this.
const CHUNK_COLUMNS: usize = 512;

/// `to := from`
pub(crate) fn copy(call: &Call, from: &View, to: &View) {
    blend(call, Blend::COPY, from, to);
}

/// `to := alpha·from + beta·to`. Unless the layouts are the same, each tile has one owner.
///
/// The messages depend on the layouts alone, so each rank may choose its way by its own devices.
pub(crate) fn blend(call: &Call, how: Blend, from: &View, to: &View) {
    let stays = |from: Axis, to: Axis| from == to || (from.line.len, to.line.len) == (1, 1);
    if stays(from.rows, to.rows)
        && stays(from.cols, to.cols)
        && to.is_covered_by(how.within)
        && let Some((source, target)) = from.joined().zip(to.joined())
    {
        return call.blend(Blend { within: Diagonals::ALL, ..how }, (&source, &target), (0, 0));
    }
    if (from.rows, from.cols) == (to.rows, to.cols) {
        return (to.tiles())
            .for_each(|(i, j, to)| call.blend(how, (&from.tile(i, j), &to), (i.start, j.start)));
    }
    // Only whole tiles cross between devices.
    match from.device().zip(to.device()).filter(|(source, target)| source != target) {
        None => exchange(call, how, from, to),
        Some((_, Device::HOST)) => exchange(call, how, &from.here(&call.on_host()), to),
        Some((source, _)) => {
            blend(call, how, &from.copied_to(&call.on(source), to.rows, to.cols), to)
        }
    }
}

/// The same for whole matrices, a chunk per step, which bounds the messages in flight.
pub(crate) async fn redistribute(call: &Call, how: Blend, from: &View, to: &View) {
    for (rows, cols) in chunks(call, [from, to].map(|view| (view.rows, view.cols)), how.within) {
        call.next_step().await;
        blend(call, how, &from.part(rows.clone(), cols.clone()), &to.part(rows, cols));
    }
}

/// Rectangles that cover some diagonals of the second layout, and of which no rank has more than
/// [`CHUNK_BYTES`] in either.
pub(crate) fn chunks(
    call: &Call,
    [from, to]: [(Axis, Axis); 2],
    within: Diagonals,
) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<> {
    let extent = |axes: [Axis; 2], most: usize| {
        let extent =
            |axis: Axis| (most / axis.block * axis.block * axis.line.len).max(most % axis.block);
        extent(axes[0]).min(extent(axes[1]))
    };
    let (entries, (m, n)) = (CHUNK_BYTES / call.scalar().bytes(), (to.0.len(), to.1.len()));
    let most_cols = (entries / m.max(1)).max(CHUNK_COLUMNS);
    let width = extent([from.1, to.1], most_cols);
    let height = extent([from.0, to.0], entries / most_cols.min(n).max(1));
    let cut =
        |len: usize, step| (0..len).step_by(step).map(move |start| start..len.min(start + step));
    let all =
        cut(n, width).flat_map(move |cols| cut(m, height).map(move |rows| (rows, cols.clone())));
    all.filter(move |(rows, cols)| {
        let corner = (to.0.start + rows.start, to.1.start + cols.start);
        within.seen_from(corner).meet((rows.len(), cols.len()))
    })
}

impl View {
    pub(super) fn copied_to(&self, call: &Call, rows: Axis, cols: Axis) -> Self {
        let target = Self::temporary(call, rows, cols);
        copy(call, self, &target);
        target
    }

    /// The view with its tiles on the call's device. Those that are elsewhere are copied.
    pub fn here(&self, call: &Call) -> Self {
        if self.device().is_none_or(|device| device == *call.device()) {
            return self.clone();
        }
        self.duplicate(call)
    }

    /// The view itself if its tiles lie where those of `model` do, or else a copy whose tiles do.
    pub fn laid_out_like(&self, call: &Call, model: &Self) -> Self {
        match (self.rows, self.cols) == (model.rows, model.cols) {
            true => self.here(call),
            false => self.copied_to(call, model.rows, model.cols),
        }
    }

    /// A copy with the same layout.
    pub fn duplicate(&self, call: &Call) -> Self {
        let target = self.temporary_like(call);
        copy(call, self, &target);
        target
    }

    /// The view itself, or a copy if it shares a tile with `target`. No task can read a tile and write it.
    pub fn apart_from(&self, call: &Call, target: &Self) -> Self {
        let meet = |a: Axis, b: Axis| {
            a.len() * b.len() > 0
                && a.tile_of(a.start.max(b.start)) <= a.tile_of(a.end.min(b.end) - 1)
        };
        match meet(self.rows, target.rows) && meet(self.cols, target.cols) {
            true => self.duplicate(call),
            false => self.clone(),
        }
    }

    /// The panel itself if it is one tile wide and has the rows of `matrix`, or else such a copy.
    pub fn aligned_with(&self, call: &Call, matrix: &Self) -> Self {
        let (rows, line) = (matrix.rows, matrix.cols.line);
        if self.rows == rows && self.cols.line == line && self.cols.spans().count() == 1 {
            return self.here(call);
        }
        let panel = Self::panel_for(call, matrix, self.cols.start..self.cols.end);
        copy(call, self, &panel);
        panel
    }

    /// A temporary with the rows of `matrix`, and one tile wide. Process columns take turns at them.
    pub fn panel_for(call: &Call, matrix: &Self, Range { start, end }: Range<usize>) -> Self {
        let line = matrix.cols.line;
        let cols = Axis { start, end, ..matrix.cols };
        Self::temporary(
            call,
            matrix.rows,
            cols.in_one_tile(line, start / cols.len().max(1) % line.len),
        )
    }

    /// A copy in one tile, on the rank at `position` of the grid.
    pub fn gather(&self, call: &Call, position: (usize, usize)) -> Self {
        let single =
            |axis: Axis, source| Axis::uncut(axis.len(), Holder::Cyclic { source }, axis.line);
        self.copied_to(call, single(self.rows, position.0), single(self.cols, position.1))
    }
}
