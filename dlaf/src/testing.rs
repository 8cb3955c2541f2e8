//! Hooks for this project's own tests. Not part of the public interface.

use std::any::Any;
use std::sync::Arc;

pub use dlaf_gpu::stand_in::{Chip, Quirks, StandIn};

use crate::matrix::{Courier, Tile};
use crate::services::Grain;
use crate::{Matrix, Pending, Runtime, RuntimeOptions, Scalar};

/// Cuts messages into pieces of `bytes`, as otherwise happens only beyond a gibibyte.
pub fn with_message_pieces(mut options: RuntimeOptions, bytes: usize) -> RuntimeOptions {
    options.messages.piece_bytes = bytes;
    options
}

/// Cuts the eigensolver's work so finely that a matrix of order 20 is divided several times, and
/// crosses ranks in every stage. With `halos`, the eigenvectors' rows are split among ranks too.
pub fn with_fine_grain(mut options: RuntimeOptions, halos: bool) -> RuntimeOptions {
    options.grain = if halos { Grain::FineWithHalos } else { Grain::Fine };
    options
}

/// Gives the runtime stand-in devices in the place of CUDA's.
pub fn with_stand_in(mut options: RuntimeOptions, stand_in: &StandIn) -> RuntimeOptions {
    options.platform = Some(Arc::new(stand_in.clone()));
    options
}

/// Runs `hook` on the worker before each kernel, as part of its task.
pub fn before_each_kernel(
    mut options: RuntimeOptions,
    hook: impl Fn() + Send + Sync + 'static,
) -> RuntimeOptions {
    options.before_kernel = Some(Arc::new(hook));
    options
}

/// Runs `hook` on the executor before each message is posted.
pub fn before_each_message(
    mut options: RuntimeOptions,
    hook: impl Fn() + Send + Sync + 'static,
) -> RuntimeOptions {
    options.messages.before_posting = Some(Arc::new(hook));
    options
}

/// Blocks until a call has ended, and gives any value. Unlike [`Pending::wait`], this gives no matrix back.
pub fn wait_without_looking<V: Clone>(pending: &Pending<V>) -> Option<V> {
    pollster::block_on(pending.value())
}

/// How many communicators the runtime has made and not yet freed.
pub fn live_communicators(runtime: &Runtime) -> usize {
    runtime.executor.as_ref().map_or(0, dlaf_comm::Executor::live_communicators)
}

/// Keeps later calls away from the tile with entry (i, j), if this rank has it, until the result
/// is dropped.
pub fn hold_tile<T: Scalar>(matrix: &Matrix<T>, entry: (usize, usize)) -> Box<dyn Any + Send> {
    Box::new(tile_with(matrix, entry).map(|tile| tile.reserve(crate::task::Mode::Write, None)))
}

/// Entry (i, j), if this rank has it, once earlier calls have given up its tile. Unlike
/// [`Matrix::to_local_array`], this does not wait for those calls to end.
pub fn peek<T: Scalar>(matrix: &Matrix<T>, (i, j): (usize, usize)) -> Option<T> {
    let (rows, cols) = matrix.block_size();
    Some(Courier::default().fetch(tile_with(matrix, (i, j))?).ok()?.block()[(i % rows, j % cols)])
}

fn tile_with<T>(matrix: &Matrix<T>, entry: (usize, usize)) -> Option<&Tile> {
    matrix.any.tiles.as_ref().ok()?.get(matrix.any.slot_of(entry)?)
}
