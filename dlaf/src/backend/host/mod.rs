//! The back end of the processor: each operation is a kernel on a tile.

mod products;

use std::sync::Arc;

use dlaf_kernels::{
    self as kernel, Band, Blend, Diagonals, Form, Move, Operand, Source, Survey, Sweeps, Target,
    Total,
};
use num_complex::Complex;

use super::interface::{Backend, Entries, Judge, Shares, Term, Update};
use super::mosaic::Pairing;
use crate::call::Call;
use crate::matrix::Tile;
use crate::scalar::typed;
use crate::task::Urgency::{self, Bulk, Critical};
use crate::task::{TaskKind, Work};
use crate::view::{Multiplicand, Spread, View};
use crate::{Error, Scalar, ScalarType};

pub(super) struct Host;

impl Backend for Host {
    fn zeros(&self, call: &Call, dim: (usize, usize)) -> Tile {
        Tile::temporary(&call.kernels().buffers, call.scalar(), dim, true)
    }

    fn combine(
        &self,
        call: &Call,
        (alpha, x): (Complex<f64>, Option<Term>),
        (beta, y): (Complex<f64>, &Tile),
        within: Diagonals,
    ) {
        let conjugate = x.is_some_and(|(_, conjugate)| conjugate);
        let accesses = (Vec::from_iter(x.map(|(x, _)| x.read())), y.write());
        call.compute(TaskKind::Copy.at(Critical), accesses, move |(x, y), _| {
            typed!(y.scalar(), T => {
                let x = x.first().map(|x| Operand::new(x.block::<T>(), conjugate));
                kernel::combine((alpha, x), (beta, y.block_mut()), within);
            });
            Ok(())
        });
    }

    fn scale_lines(&self, call: &Call, factors: &Tile, y: &Tile) {
        call.compute(TaskKind::Copy.at(Bulk), (factors.read(), y.write()), |(factors, y), _| {
            typed!(y.scalar(), T => kernel::scale_lines::<T>(factors.block(), y.block_mut()));
            Ok(())
        });
    }

    fn clear_imaginary_diagonal(&self, call: &Call, y: &Tile) {
        call.compute(TaskKind::Copy.at(Critical), y.write(), |y, _| {
            typed!(y.scalar(), T => kernel::clear_imaginary_diagonal::<T>(y.block_mut()));
            Ok(())
        });
    }

    fn blend_pieces(&self, call: &Call, blend: Blend, Pairing { from, to, runs }: Pairing) {
        let reads: Vec<_> = from.iter().map(Tile::read).collect();
        let writes: Vec<_> = to.iter().map(Tile::write).collect();
        call.compute(TaskKind::Copy.at(Critical), (reads, writes), move |(from, to), _| {
            for (x, y, rows, cols) in runs.each() {
                typed!(to[y].scalar(), T => {
                    kernel::blend_runs::<T>(blend, (from[x].block(), to[y].block_mut()), (rows, cols))
                });
            }
            Ok(())
        });
    }

    fn survey(
        &self,
        call: &Call,
        work: Work,
        (x, entries): (&Tile, Entries),
        judge: Judge<Survey>,
    ) {
        let Entries { within, real_edge } = entries;
        call.compute(work, x.read(), move |x, kernels| {
            judge(
                typed!(x.scalar(), T => kernel::survey::<T>(kernels, x.block(), within, real_edge)),
            )
        });
    }

    fn column_totals(
        &self,
        call: &Call,
        (x, Entries { within, real_edge }): (&Tile, Entries),
        how: (f64, Total),
        keep: Judge<Vec<f64>>,
    ) {
        call.compute(TaskKind::Survey.at(Bulk), x.read(), move |x, _| {
            keep(typed!(x.scalar(), T => kernel::column_totals::<T>(x.block(), (within, real_edge), how)))
        });
    }

    fn gemm(&self, call: &Call, urgency: Urgency, product: (f64, Term, Term), c: (f64, &Tile)) {
        let ((alpha, (a, conjugate_a), (b, conjugate_b)), (beta, c)) = (product, c);
        let work =
            TaskKind::Gemm.at(urgency).product(c.scalar(), 1.0, [c.dim().0, c.dim().1, a.dim().1]);
        call.compute(work, (a.read(), b.read(), c.write()), move |(a, b, c), kernels| {
            typed!(c.scalar(), T => {
                if beta == 0.0 {
                    c.block_mut().fill(T::constant(0.0));
                }
                let a = Operand::new(a.block::<T>(), conjugate_a);
                Ok(kernels.gemm(alpha, a, Operand::new(b.block(), conjugate_b), c.block_mut())?)
            })
        });
    }

    fn trsm(&self, call: &Call, (a, form): (&Tile, Form), x: &[Tile]) {
        let (scalar, n) = (a.scalar(), a.dim().0);
        let work = |x: &Tile| TaskKind::Trsm.at(Critical).product(scalar, 0.5, [x.dim().0, n, n]);
        if let [x] = x
            && x.dim().0 <= kernel::THIN
        {
            return call.compute(work(x), (a.read(), x.clone().t().write()), move |(a, x), kernels| {
                typed!(scalar, T => Ok(kernels.solve_thin::<T>(a.block(), form, x.block_mut())?))
            });
        }
        let packed = call.temporary((typed!(scalar, T => call.kernels().triangle_size::<T>(n)), 1));
        let accesses = (a.read(), packed.write());
        call.compute(TaskKind::Pack.at(Critical), accesses, move |(a, packed), kernels| {
            typed!(scalar, T => Ok(kernels.pack_triangle::<T>(a.block(), form, packed.slice_mut())?))
        });
        for x in x {
            call.compute(work(x), (packed.read(), x.write()), move |(a, x), kernels| {
                typed!(scalar, T => Ok(kernels.trsm::<T>(a.slice(), form, x.block_mut())?))
            });
        }
    }

    fn potrf(&self, call: &Call, a: &Tile, offset: usize) {
        let work = TaskKind::Potrf.at(Critical).product(a.scalar(), 1.0 / 6.0, [a.dim().0; 3]);
        call.compute(work, a.write(), move |a, kernels| {
            let bad = typed!(a.scalar(), T => kernels.potrf::<T>(a.block_mut()))?;
            bad.map_or(Ok(()), |index| {
                Err(Error::NotPositiveDefinite { order: offset + index + 1 })
            })
        });
    }

    fn geqrt(&self, call: &Call, a: &Tile, t: &Tile) {
        let work = TaskKind::Geqrt.at(Critical).product(
            a.scalar(),
            1.0,
            [a.dim().0, a.dim().1, t.dim().0],
        );
        call.compute(work, (a.write(), t.write()), |(a, t), kernels| {
            typed!(a.scalar(), T => Ok(kernels.geqrt::<T>(a.block_mut(), t.block_mut())?))
        });
    }

    fn swap_rows(&self, call: &Call, table: &Tile, top: Option<&Tile>, rows: &[Tile]) {
        let (first, tiles) = (usize::from(top.is_some()), top.into_iter().chain(rows));
        let accesses = (table.read(), Vec::from_iter(tiles.map(Tile::write)));
        // Each move reads and writes a cache line in each column, and the other rows are left alone.
        let sizes = [table.dim().1, top.unwrap_or_else(|| &rows[0]).dim().1, 1];
        let work = TaskKind::Swap.at(Critical).product(ScalarType::F64, 0.5, sizes);
        call.compute(work, accesses, move |(table, tiles), _| {
            let moves: Vec<_> = table.slice().as_chunks().0.iter().copied().map(Move::from_words).collect();
            typed!(tiles[0].scalar(), T => {
                let mut blocks: Vec<_> = tiles.iter_mut().map(|tile| tile.block_mut::<T>()).collect();
                kernel::swap_rows(&moves, &mut blocks, first);
            });
            Ok(())
        });
    }

    fn row_digests(&self, call: &Call, x: &Tile, left: usize, keep: Judge<Vec<u64>>) {
        call.compute(TaskKind::Survey.at(Bulk), x.read(), move |x, kernels| {
            keep(typed!(x.scalar(), T => kernels.row_digests::<T>(x.block(), left)))
        });
    }

    fn update(&self, call: &Call, update: Update) {
        products::update(call, update);
    }

    fn hemm(&self, call: &Call, a: &View, v: &Spread) -> Shares {
        products::hemm(call, a, v)
    }

    fn add_adjoint_product(&self, call: &Call, v: &Multiplicand, z: &View, sums: &View) {
        products::add_adjoint_product(call, v, z, sums);
    }

    fn band(
        &self,
        (order, width): (usize, usize),
        (columns, _): (usize, usize),
        _: usize,
    ) -> Option<Band> {
        Some(Band::new(order, width, columns))
    }

    fn chase(&self, call: &Call, band: Band, first_and_task: (usize, usize), chunks: &[Tile]) {
        let accesses: Vec<_> = chunks.iter().map(Tile::write).collect();
        let (scalar, sizes) = (call.scalar(), band.sizes_of(first_and_task));
        let work = TaskKind::Chase.at(Bulk).product(
            scalar,
            if band.is_hermitian { 6.0 } else { 8.0 },
            sizes,
        );
        call.compute(work, accesses, move |chunks, kernels| {
            typed!(scalar, T => {
                let mut chunks: Vec<_> = chunks.iter_mut().map(|chunk| chunk.slice_mut::<T>()).collect();
                Ok(kernels.chase(band, first_and_task, &mut chunks)?)
            })
        });
    }

    fn coefficients(&self, call: &Call, sources: &Arc<[Source]>, targets: &Arc<[Target]>) -> Tile {
        let y = call.temporary((sources.len(), targets.len()));
        let (sources, targets) = (Arc::clone(sources), Arc::clone(targets));
        call.compute(TaskKind::Secular.at(Bulk), y.write(), move |y, kernels| {
            typed!(real y.scalar(), R => kernels.coefficients::<R>(&sources, &targets, y.slice_mut()));
            Ok(())
        });
        y
    }

    fn widen(&self, call: &Call, x: &Tile, y: &Tile) {
        call.compute(TaskKind::Copy.at(Bulk), (x.read(), y.write()), |(x, y), _| {
            typed!(real x.scalar(), R => {
                y.block_mut::<Complex<R>>().zip_mut_with(&x.block::<R>(), |y, &x| *y = x.into());
            });
            Ok(())
        });
    }

    fn strips(&self, call: &Call, (rows, cols): (usize, usize)) -> Tile {
        let width = self.strip_width(call.scalar());
        call.zeros((rows * width, cols.div_ceil(width)))
    }

    fn strip_width(&self, scalar: ScalarType) -> usize {
        typed!(scalar, T => kernel::strip_width::<T>())
    }

    /// So few that their rows at one position stay in the L2 cache.
    fn columns_in_a_tile(
        &self,
        scalar: ScalarType,
        columns: usize,
        (ranks, _): (usize, usize),
    ) -> usize {
        // Halos go tile by tile, so this cannot depend on a rank's own workers. Large grids tend to have many.
        let workers = if ranks >= 16 { 32 } else { 8 };
        let width = self.strip_width(scalar);
        width * columns.div_ceil(workers * width).clamp(1, if scalar.is_complex() { 4 } else { 8 })
    }

    fn copy_to_strips(&self, call: &Call, block: &Tile, strips: &Tile) {
        call.compute(TaskKind::Copy.at(Bulk), (block.read(), strips.write()), |(block, strips), _| {
            typed!(block.scalar(), T => kernel::to_strips::<T>(block.block(), strips.block_mut()));
            Ok(())
        });
    }

    fn copy_from_strips(&self, call: &Call, strips: &Tile, block: &Tile) {
        call.compute(TaskKind::Copy.at(Bulk), (strips.read(), block.write()), |(strips, block), _| {
            typed!(block.scalar(), T => kernel::from_strips::<T>(strips.block(), block.block_mut()));
            Ok(())
        });
    }

    fn apply_sweeps(&self, call: &Call, sweeps: &Sweeps, noted: &Tile, strips: &[Tile]) {
        let (scalar, shape) = (noted.scalar(), sweeps.clone());
        let packed = call.temporary((typed!(scalar, T => sweeps.packed_size::<T>()), 1));
        let accesses = (noted.read(), packed.write());
        call.compute(TaskKind::Pack.at(Bulk), accesses, move |(noted, packed), kernels| {
            typed!(scalar, T => kernels.pack_sweeps::<T>(&shape, noted.block(), packed.slice_mut()));
            Ok(())
        });
        for strips in strips {
            let (shape, columns) = (sweeps.clone(), strips.dim().1 * self.strip_width(scalar));
            let sizes = [sweeps.sweeps.len(), sweeps.rows().len(), columns];
            let work = TaskKind::Sweeps.at(Bulk).product(scalar, 2.0, sizes);
            call.compute(work, (packed.read(), strips.write()), move |(packed, strips), kernels| {
                typed!(scalar, T => kernels.apply_sweeps::<T>(&shape, packed.slice(), strips.block_mut()));
                Ok(())
            });
        }
    }
}
