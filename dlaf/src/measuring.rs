//! The parts of the algorithms by themselves, and counts of them, for the miniapps and benchmarks.
//! Not part of the public interface.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dlaf_kernels::{Operand, Outline, Packing};

use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Held, Role, Span, Tile};
use crate::ndarray::{Array2, ShapeBuilder};
use crate::ops::{Diagonals, View, chunks, copy};
use crate::scalar::typed;
use crate::task::Urgency::Bulk;
use crate::task::{Recording, TaskKind};
use crate::{
    Error, Grid, Matrix, Pending, RankOrder, Result, Runtime, RuntimeOptions, Scalar, ScalarType,
};

/// This rank's tasks, messages, bytes sent and bytes received, since the grid's runtime started.
pub fn counts(grid: &Grid) -> [u64; 4] {
    let (services, traffic) = (&grid.family.services, &grid.family.services.traffic);
    let [messages, sent, received] =
        [&traffic.messages, &traffic.bytes_sent, &traffic.bytes_received]
            .map(|count| count.load(Relaxed));
    [services.scheduler.spawned(), messages, sent, received]
}

/// One rank of a grid whose calls only write their task graphs down. It needs no MPI and no GPU, and its
/// matrices have no memory.
pub struct DryRun {
    /// The grid's rows and columns. Its ranks are in column-major order.
    pub shape: (usize, usize),
    /// This one.
    pub rank: usize,
    /// The share of the eigenpairs that each merge of divide and conquer is taken to deflate.
    pub deflation: f64,
    /// Where the graph goes.
    pub file: File,
}

impl DryRun {
    /// Its runtime and its grid.
    pub fn start(self, mut options: RuntimeOptions) -> Result<(Runtime, Grid)> {
        let Self { shape: (rows, cols), rank, deflation, file } = self;
        let recording = Recording::new((rank, rows * cols), deflation, file);
        options.recording = Some(recording.clone());
        options.platform = Some(Arc::new(dlaf_gpu::Dry));
        let mut runtime = Runtime::with_options(options.threads(1))?;
        let grid = dlaf_comm::Grid::over(recording, RankOrder::ColumnMajor.shape(rows, cols));
        runtime.grid_without_mpi(grid).map(|grid| (runtime, grid))
    }
}

/// Makes some calls. In a dry run, only those that are made so get into the graph.
pub fn record<R>(grid: &mut Grid, calls: impl FnOnce(&mut Grid) -> R) -> io::Result<R> {
    match grid.family.services.recording.clone() {
        Some(recording) => recording.of(|| calls(grid)),
        None => Ok(calls(grid)),
    }
}

/// How often the scheduler has queued a task.
pub fn times_queued(grid: &Grid) -> u64 {
    grid.family.services.scheduler.queued()
}

/// What a task of a trailing update does, for square tiles of some order.
pub fn tile_update<T: Scalar>(grid: &Grid, order: usize) -> Result<impl FnMut() + use<T>> {
    tile_update_in(grid, T::TYPE, order)
}

fn tile_update_in(grid: &Grid, scalar: ScalarType, order: usize) -> Result<Box<dyn FnMut()>> {
    let kernels = grid.family.services.kernels.clone();
    let mut c = Tile::carve(scalar, [(order, order)].into_iter())?[0].write().wait()?;
    typed!(scalar, T => {
        let ones = Array2::from_elem((order, order).f(), T::constant(1.0));
        let pack = |side| -> Result<_> {
            let format = kernels.format::<T>(side, order, order);
            let mut packed = kernels.scratch::<T>(format.size())?;
            format.pack(Operand::new(ones.view(), false), 0, packed.slice(format.size()));
            Ok((packed, format.size()))
        };
        let ((mut left, left_size), (mut right, right_size)) = (pack(Packing::Left)?, pack(Packing::Right)?);
        Ok(Box::new(move || {
            let operands = (&*left.slice::<T>(left_size), &*right.slice(right_size), order);
            let _ = kernels.update(1.0, operands, c.block_mut(), Outline::WHOLE);
        }))
    })
}

/// A call of `count` tasks that do nothing, and take turns to write so many `tiles`.
pub fn empty_tasks(grid: &mut Grid, count: usize, tiles: usize) -> Pending {
    Request::new(grid, "empty_tasks").start(async move |call| {
        let tiles: Vec<_> = (0..tiles).map(|_| call.temporary((1, 1))).collect();
        for (task, tile) in tiles.iter().cycle().take(count).enumerate() {
            if task % 100 == 0 {
                call.next_step().await;
            }
            call.compute(TaskKind::Copy.at(Bulk), tile.write(), |_, _| Ok(()));
        }
    })
}

/// Shows each of this rank's entries with its place.
pub fn for_each_entry<T: Scalar>(
    a: &Matrix<T>,
    mut look: impl FnMut((usize, usize), T),
) -> Result<()> {
    a.any.inspect(|rows, cols, block| {
        for (j, column) in cols.range().zip(block.columns()) {
            rows.range().zip(column).for_each(|(i, &entry)| look((i, j), entry));
        }
    })
}

/// Shows each entry of a square matrix beside that of its adjoint, on the host and in little more
/// memory than the matrix. An entry that `change` alters may reach its mirror image as old or new.
pub fn with_adjoint<T: Scalar>(
    grid: &mut Grid,
    a: &mut Matrix<T>,
    change: impl Fn((usize, usize), &mut T, T) + Send + Sync + 'static,
) -> Result<()> {
    let change = move |rows: Span, cols: Span, tile: &mut Held<true>, mirror: &Held<false>| {
        let (mut tile, mirror) = (tile.block_mut::<T>(), mirror.block::<T>());
        for (j, col) in cols.range().zip(0..) {
            for (i, row) in rows.range().zip(0..) {
                let adjoint = T::from_complex(mirror[(row, col)].to_complex().conj());
                change((i, j), &mut tile[(row, col)], adjoint);
            }
        }
    };
    with_transpose(grid, &mut a.any, Arc::new(change))
}

type TileChange = dyn Fn(Span, Span, &mut Held<true>, &Held<false>) + Send + Sync;

fn with_transpose(grid: &mut Grid, a: &mut AnyMatrix, change: Arc<TileChange>) -> Result<()> {
    let mut request = Request::new(grid, "with_adjoint");
    request.require_square("A", a.size());
    let a = View::from(request.write("A", a, Change::of(Role::Opaque)));
    let changed = request.start(async move |call: Call| {
        let host = call.on_host();
        for (rows, cols) in chunks(&call, [(a.cols, a.rows), (a.rows, a.cols)], Diagonals::ALL) {
            call.next_step().await;
            let part = a.part(rows.clone(), cols.clone());
            let (own, mirror) = (part.here(&host), part.temporary_like(&host));
            copy(&host, &a.t().part(rows, cols), &mirror);
            for (rows, cols, tile) in own.tiles() {
                let (tiles, change) =
                    ((tile.write(), mirror.tile(rows, cols).read()), change.clone());
                host.compute(TaskKind::Copy.at(Bulk), tiles, move |(tile, mirror), _| {
                    change(rows, cols, tile, mirror);
                    Ok(())
                });
            }
            if call.device() != host.device() {
                copy(&call, &own, &part);
            }
        }
    });
    changed.wait()
}

/// What happens to each tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Every rank gets the sum of all ranks' tiles.
    AllReduce,
    /// Every rank gets the first rank's.
    Broadcast,
    /// The last rank gets the first rank's.
    P2p,
    /// The first rank gets the sum. The others' tiles are overwritten.
    Reduce,
}

/// Takes the k-th tiles of all ranks through a pattern, for each k. All must have tiles of one size,
/// and equally many.
pub fn communicate<T: Scalar>(grid: &mut Grid, pattern: Pattern, a: &mut Matrix<T>) -> Pending {
    start_communicating(grid, pattern, &mut a.any)
}

fn start_communicating(grid: &mut Grid, pattern: Pattern, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "communicate");
    request.choice("pattern", pattern);
    if [a.rows, a.cols]
        .iter()
        .any(|axis| !axis.len().is_multiple_of(axis.block.saturating_mul(axis.line.len)))
    {
        request.require(Err(Error::invalid("the ranks' parts of the matrix differ")));
    }
    let a = View::from(request.write("A", a, Change::of(Role::General)));
    request.start(async move |call| {
        let (from_first, last) = ((call.lines(call.ranks()).0, 0), call.ranks() - 1);
        for j in a.cols.local() {
            call.next_step().await;
            for (.., tile) in a.in_cols(j.range()).tiles() {
                let mine = match pattern {
                    Pattern::AllReduce | Pattern::Reduce => call.reduce(from_first, tile.clone()),
                    Pattern::Broadcast | Pattern::P2p => Some(tile.clone()),
                };
                let arrived = match pattern {
                    Pattern::AllReduce | Pattern::Broadcast => {
                        Some(call.broadcast(from_first, mine, tile.dim()))
                    }
                    Pattern::P2p if call.rank() == 0 => {
                        call.send(&tile, (last > 0).then_some(last));
                        None
                    }
                    Pattern::P2p => (call.rank() == last).then(|| call.receive(tile.dim(), 0)),
                    Pattern::Reduce => None,
                };
                arrived.filter(|_| call.rank() > 0).inspect(|arrived| call.copy(arrived, &tile));
            }
        }
    })
}
