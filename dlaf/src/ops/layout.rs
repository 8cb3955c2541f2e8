//! Working on an operand in another layout than it has.

use std::sync::Arc;

use dlaf_kernels::{Blend, Diagonals};
use parking_lot::Mutex;

use super::redistribute::{blend, chunks, redistribute};
use crate::Result;
use crate::area::Area;
use crate::call::Call;
use crate::matrix::{AnyMatrix, Axis, local_spans};
use crate::tuning::is_too_fine;
use crate::view::View;

/// From this block size on, the time that a copy saves is not worth its memory.
const TINY: usize = 48;

/// How a body needs an operand.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The rows and columns of a tile, unless the operand's own will do.
    pub block: Option<(usize, usize)>,
    /// The entries that the body uses.
    pub within: Diagonals,
    pub flow: Flow,
}

/// Which ways the entries go between an operand and its copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    In,
    Out,
    InAndOut,
}

impl Layout {
    /// For a square view whose diagonal must run through the corners of its tiles.
    pub fn square_tiles(call: &Call, a: &View, within: Diagonals) -> Self {
        let fast = a.fast_block(&a.at_home(call));
        let block = needs_square_copy(a.rows, a.cols, fast).then_some((fast, fast));
        Self { block, within, flow: Flow::InAndOut }
    }

    /// For a view of any shape, in any tiles that are not tiny.
    pub fn any_tiles(call: &Call, a: &View, flow: Flow) -> Self {
        let (fast, (m, n)) = (a.fast_block(&a.at_home(call)), a.dim());
        let blocks = (a.rows.block, a.cols.block);
        let is_tiny = blocks.0.min(blocks.1) < TINY && is_too_fine(blocks, fast, m.max(n));
        Self { block: is_tiny.then_some((fast, fast)), within: Diagonals::ALL, flow }
    }
}

fn needs_square_copy(rows: Axis, cols: Axis, fast: usize) -> bool {
    !rows.is_cut_like(&cols) || is_too_fine((rows.block, cols.block), fast, rows.len())
}

/// Fails if a triangle would have to be copied into square tiles, and there is no memory for that.
pub(crate) fn check_room_for_square_tiles(a: &AnyMatrix) -> Result<()> {
    let ranks = a.rows.line.len.max(a.cols.line.len);
    let fast = (a.device().tuning().block)(a.scalar, a.size().0, ranks);
    // Only the copy's tiles in the triangle take memory.
    let bytes = a.rows.local_len() * a.cols.local_len() * a.scalar.bytes() / 2;
    if needs_square_copy(a.rows, a.cols, fast) && a.family().services.recording.is_none() {
        a.device().check_free_memory(bytes)
    } else {
        Ok(())
    }
}

impl View {
    /// The block size that suits a matrix like this one.
    pub fn fast_block(&self, call: &Call) -> usize {
        let ranks = self.rows.line.len.max(self.cols.line.len);
        (call.tuning().block)(call.scalar(), self.rows.len().max(self.cols.len()), ranks)
    }

    /// A temporary of any size on this operand's grid, in the tiles that suit it.
    pub fn temporary_matrix(&self, call: &Call, (m, n): (usize, usize)) -> Self {
        let Self { rows, cols, .. } = self.t_if(self.transposed);
        let block =
            (call.tuning().block)(call.scalar(), m.max(n), rows.line.len.max(cols.line.len));
        // In tests it is cut as finely as the operand.
        let block = call.by_grain(block, rows.block);
        Self::temporary(
            call,
            Axis::cyclic(m, block, 0, rows.line),
            Axis::cyclic(n, block, 0, cols.line),
        )
    }
}

/// Runs `body` on an operand's own device, and on the operand itself or a copy in `layout`.
///
/// What the body retires of a copy is written back at once, so the next call can start on it.
pub(crate) async fn with_layout<F: Future>(
    call: &Call,
    operand: View,
    layout: Layout,
    body: impl FnOnce(Call, View) -> F,
) -> F::Output {
    let call = operand.at_home(call);
    let Some((rows, cols)) = layout.block else { return body(call, operand).await };
    let (rows, cols) = (operand.rows.in_blocks(rows), operand.cols.in_blocks(cols));
    let copy = match operand.transposed {
        true => View::temporary(&call, cols, rows).t(),
        false => View::temporary(&call, rows, cols),
    };
    if layout.flow != Flow::Out {
        redistribute(&call.insisting(), Blend::copy_of(layout.within), &operand, &copy).await;
    }
    if layout.flow == Flow::In {
        drop(operand);
        return body(call, copy).await;
    }
    let twin = Arc::new(Twin::new(&call, &operand, &copy, layout.within));
    let early = Arc::clone(&twin);
    let copy = match operand.is_used_for_the_last_time() {
        true => copy.retiring(move |part| early.hand_back(part)),
        false => copy,
    };
    let result = body(call, copy).await;
    twin.finish().await;
    result
}

/// An operand and its copy, both as they are stored.
struct Twin {
    call: Call,
    original: View,
    copy: View,
    within: Diagonals,
    /// What has yet to be written back.
    due: Mutex<Vec<Area>>,
}

impl Twin {
    fn new(call: &Call, operand: &View, copy: &View, within: Diagonals) -> Self {
        let transposed = operand.transposed;
        let (original, copy) = (operand.t_if(transposed), copy.t_if(transposed));
        let within = if transposed { within.t() } else { within };
        Self { call: call.clone(), due: Mutex::new(vec![original.area()]), original, copy, within }
    }

    fn hand_back(&self, part: &View) {
        let (done, mut due) = (part.area(), self.due.lock());
        let target = self.original.in_area(&done);
        // Chunks are mostly of one size, so their messages reuse the same buffers.
        let axes = [part, &target].map(|view| (view.rows, view.cols));
        for (rows, cols) in chunks(&self.call, axes, self.within) {
            let from = part.part(rows.clone(), cols.clone());
            blend(&self.call, Blend::copy_of(self.within), &from, &target.part(rows, cols));
        }
        part.release();
        *due = due
            .iter()
            .flat_map(|area| area.without(&done))
            .filter(|area| area.meets(self.within))
            .collect();
        let View { rows, cols, .. } = &self.original;
        for (i, j) in local_spans(target.rows, target.cols) {
            let tile = Area { rows: rows.span(i.tile).range(), cols: cols.span(j.tile).range() };
            if !due.iter().any(|area| area.overlaps(&tile)) {
                self.original.in_area(&tile).retire();
            }
        }
    }

    async fn finish(&self) {
        let due = std::mem::take(&mut *self.due.lock());
        for area in due {
            let (from, to) = (self.copy.in_area(&area), self.original.in_area(&area));
            redistribute(&self.call, Blend::copy_of(self.within), &from, &to).await;
        }
    }
}
