//! The back end of a GPU: each operation is a launch, or a few.

mod launch;
mod panel;
mod products;
mod sweeps;

use std::sync::Arc;

use dlaf_gpu::{Routine, Side, WIDEST};
use dlaf_kernels::{Band, Blend, Diagonals, Divisors, Form, Source, Survey, Sweeps, Target, Total};
use launch::operand;
pub(super) use launch::{MOVING, moving};
use num_complex::Complex;
use products::stored_triangle;

use super::interface::{Backend, Entries, Judge, Shares, Term, Update};
use super::mosaic::Pairing;
use crate::call::Call;
use crate::matrix::Tile;
use crate::task::Urgency::{self, Bulk, Critical};
use crate::task::{TaskKind, Work};
use crate::view::{Multiplicand, Spread, View};
use crate::{Error, ScalarType};

/// So many sweeps of bulge chasing run at once on a large GPU, each on a processor of its own.
const RESIDENT_SWEEPS: usize = 128;

pub(super) struct Gpu;

impl Backend for Gpu {
    fn zeros(&self, call: &Call, dim: (usize, usize)) -> Tile {
        let tile = call.temporary(dim);
        call.fill(0.0, &tile, Diagonals::ALL);
        tile
    }

    fn combine(
        &self,
        call: &Call,
        (alpha, x): (Complex<f64>, Option<Term>),
        (beta, y): (Complex<f64>, &Tile),
        within: Diagonals,
    ) {
        call.launch(
            MOVING,
            Routine::Combine { alpha, x: x.map(operand), beta, y: y.clone(), within },
        );
    }

    fn scale_lines(&self, call: &Call, factors: &Tile, y: &Tile) {
        call.launch(MOVING, Routine::ScaleLines { x: operand((factors, false)), y: y.clone() });
    }

    fn clear_imaginary_diagonal(&self, call: &Call, y: &Tile) {
        call.launch(MOVING, Routine::RealDiagonal { y: y.clone() });
    }

    fn blend_pieces(&self, call: &Call, blend: Blend, Pairing { from, to, runs }: Pairing) {
        for (x, y, rows, cols) in runs.each() {
            for (i, j) in cols.iter().flat_map(|j| rows.iter().map(move |i| (i, j))) {
                let x = from[x].clone().part(i.from..i.from + i.len, j.from..j.from + j.len);
                let y = to[y].clone().part(i.to..i.to + i.len, j.to..j.to + j.len);
                call.blend(blend, (&x, &y), (i.index, j.index));
            }
        }
    }

    fn survey(
        &self,
        call: &Call,
        work: Work,
        (x, entries): (&Tile, Entries),
        judge: Judge<Survey>,
    ) {
        let Entries { within, real_edge } = entries;
        let op = Routine::Survey { x: operand((x, false)), within, real_edge };
        call.launch_then(work, op, Box::new(|report| judge(report.survey())));
    }

    fn column_totals(
        &self,
        call: &Call,
        (x, Entries { within, real_edge }): (&Tile, Entries),
        (scale, total): (f64, Total),
        keep: Judge<Vec<f64>>,
    ) {
        let op = Routine::ColumnSums { x: operand((x, false)), within, real_edge, scale, total };
        call.launch_then(TaskKind::Survey.at(Bulk), op, Box::new(|report| keep(report.sums())));
    }

    fn gemm(&self, call: &Call, urgency: Urgency, product: (f64, Term, Term), c: (f64, &Tile)) {
        let ((alpha, a, b), (beta, c), flip) = (product, c, c.1.is_transposed());
        let work = TaskKind::Gemm.at(urgency).product(
            c.scalar(),
            1.0,
            [c.dim().0, c.dim().1, a.0.dim().1],
        );
        let [a, b] = if flip { [b, a] } else { [a, b] }.map(|(tile, conjugate)| {
            let tile = tile.clone().t_if(flip);
            // BLAS conjugates only while it transposes.
            if conjugate && tile.scalar().is_complex() && !tile.is_transposed() {
                let copy = call.temporary(tile.dim());
                call.assign((&tile, true), &copy, Diagonals::ALL);
                return operand((&copy, false));
            }
            operand((&tile, conjugate))
        });
        call.launch(work, Routine::Gemm { alpha, a, b, beta, c: c.clone() });
    }

    fn trsm(&self, call: &Call, (a, form): (&Tile, Form), x: &[Tile]) {
        let mut a = a.clone();
        if a.scalar().is_complex() {
            let copy = call.temporary(a.dim());
            call.assign((&a, form.conjugate), &copy, Diagonals::ALL);
            if form.diagonal == Divisors::Real {
                call.clear_imaginary_diagonal(&copy);
            }
            a = copy;
        }
        let (triangle, unit) = (stored_triangle(&a, form.upper), form.diagonal == Divisors::Unit);
        for x in x {
            let (side, (m, n)) =
                (if x.is_transposed() { Side::Left } else { Side::Right }, x.dim());
            let a = operand((&a.clone().t_if(side == Side::Right), false));
            let work = TaskKind::Trsm.at(Critical).product(x.scalar(), 0.5, [m, n, n]);
            call.launch(work.in_steps(n), Routine::Trsm { side, a, triangle, unit, x: x.clone() });
        }
    }

    fn potrf(&self, call: &Call, a: &Tile, offset: usize) {
        let judge = move |bad: Option<usize>| {
            bad.map_or(Ok(()), |index| {
                Err(Error::NotPositiveDefinite { order: offset + index + 1 })
            })
        };
        let work = TaskKind::Potrf.at(Critical).product(a.scalar(), 1.0 / 6.0, [a.dim().0; 3]);
        let op = Routine::Potrf { a: a.clone(), triangle: stored_triangle(a, false) };
        let judge_info = move |info| match usize::try_from(info) {
            Ok(info) => judge(info.checked_sub(1)),
            Err(_) => Err(Error::Gpu { reason: format!("CUDA's potrf gave info {info}") }),
        };
        call.launch_then(
            work.in_steps(a.dim().0),
            op,
            Box::new(move |report| judge_info(report.info())),
        );
        // Some libraries sail past a NaN pivot, so the diagonal is checked as well.
        let pivots = Entries { within: Diagonals::MAIN, real_edge: true };
        call.survey(TaskKind::Survey.at(Bulk).as_check(), (a, pivots), move |found| {
            judge(found.not_positive.map(|at| at.0))
        });
    }

    fn geqrt(&self, call: &Call, a: &Tile, t: &Tile) {
        panel::geqrt(call, a, t);
    }

    fn swap_rows(&self, call: &Call, table: &Tile, top: Option<&Tile>, rows: &[Tile]) {
        let [rows] = rows else {
            assert!(rows.is_empty(), "the tiles of a column lie side by side");
            return top.into_iter().for_each(|top| call.fill(0.0, top, Diagonals::ALL));
        };
        let top = top.cloned().unwrap_or_else(|| rows.clone().rows(0..table.dim().1));
        let ([old, new], transposed) =
            ([(); 2].map(|()| call.temporary(top.dim())), rows.is_transposed());
        call.copy(&top, &old);
        let (table, rows) = (table.clone(), rows.clone());
        call.launch(MOVING, Routine::SwapRows { table, old, new: new.clone(), rows, transposed });
        call.copy(&new, &top);
    }

    fn row_digests(&self, call: &Call, x: &Tile, left: usize, keep: Judge<Vec<u64>>) {
        let op = Routine::RowDigests { x: x.clone(), left };
        call.launch_then(TaskKind::Survey.at(Bulk), op, Box::new(|report| keep(report.digests())));
    }

    fn update(&self, call: &Call, update: Update) {
        products::update(call, update);
    }

    fn hemm(&self, call: &Call, a: &View, v: &Spread) -> Shares {
        products::hemm(call, a, v)
    }

    fn add_adjoint_product(&self, call: &Call, v: &Multiplicand, z: &View, sums: &View) {
        let (v, sums) = (v.view.piece(call, 0..z.rows.len()).t(), sums.joined());
        let (z, sums) = (z.piece(call, 0..z.rows.len()), sums.expect("it is one temporary"));
        call.gemm(Bulk, (1.0, (&v, true), (&z, false)), (1.0, &sums));
    }

    fn band(
        &self,
        (order, width): (usize, usize),
        (columns, sweeps): (usize, usize),
        ranks: usize,
    ) -> Option<Band> {
        let band = match ranks > 1 {
            true => Band::whole(order, width, sweeps.min(RESIDENT_SWEEPS)).in_chunks_of(columns),
            false => Band::whole(order, width, sweeps),
        };
        Some(band).filter(|band| band.width <= WIDEST)
    }

    fn chase(&self, call: &Call, band: Band, (first, task): (usize, usize), chunks: &[Tile]) {
        let beside =
            |left: Tile, right: Tile| left.t().above(right.t()).expect("they are adjacent").t();
        let all = chunks.iter().cloned().reduce(beside).expect("it takes some");
        let left =
            band.chunks_for(first, task).map_or(0, |taken| band.columns_of(taken.start).start);
        let leg = band.leg(first, task);
        // Each sweep starts two steps after the one before, unless it is that far behind already.
        let lags = if band.reach() == 0 { 2 * band.sweeps } else { 0 };
        let steps = lags + leg.rows.len().min(band.order - first) / band.width;
        let work =
            TaskKind::Chase.at(Critical).product(call.scalar(), 6.0, band.sizes_of((first, task)));
        call.launch(work.in_steps(steps), Routine::Chase { band: all, left, leg });
    }

    fn coefficients(&self, call: &Call, sources: &Arc<[Source]>, targets: &Arc<[Target]>) -> Tile {
        let (y, in_f64) =
            (call.temporary((sources.len(), targets.len())), call.in_scalar(ScalarType::F64));
        let table = in_f64.temporary((5, sources.len() + targets.len()));
        let (sources, targets) = (Arc::clone(sources), Arc::clone(targets));
        in_f64.write_on_host(TaskKind::Secular.at(Critical), &table, (), move |(), table| {
            let words = sources.iter().map(|x| x.words()).chain(targets.iter().map(|x| x.words()));
            table
                .slice_mut()
                .iter_mut()
                .zip(words.flatten())
                .for_each(|(entry, word)| *entry = word);
        });
        call.launch(TaskKind::Secular.at(Critical), Routine::Coefficients { table, y: y.clone() });
        y
    }

    fn widen(&self, call: &Call, x: &Tile, y: &Tile) {
        call.launch(MOVING, Routine::Widen { x: x.clone(), y: y.clone() });
    }

    /// Each row is one run of memory, and starts on a cache line.
    fn strips(&self, call: &Call, (rows, cols): (usize, usize)) -> Tile {
        call.temporary((cols.next_multiple_of(32), rows)).rows(0..cols).t()
    }

    fn strip_width(&self, _: ScalarType) -> usize {
        1
    }

    /// Where halos travel, each of the bulk's streams gets a tile, and works while another's is on its way.
    fn columns_in_a_tile(&self, _: ScalarType, columns: usize, (_, rows): (usize, usize)) -> usize {
        columns.div_ceil(if rows > 1 { 3 } else { 1 }).max(1)
    }

    fn copy_to_strips(&self, call: &Call, block: &Tile, strips: &Tile) {
        call.copy(block, strips);
    }

    fn copy_from_strips(&self, call: &Call, strips: &Tile, block: &Tile) {
        call.copy(strips, block);
    }

    fn apply_sweeps(&self, call: &Call, sweeps: &Sweeps, noted: &Tile, strips: &[Tile]) {
        sweeps::apply(call, sweeps, noted, strips);
    }
}
