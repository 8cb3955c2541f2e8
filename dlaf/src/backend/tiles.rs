//! Operations on tiles that are the same on every device, and run where their tiles are.

use std::ops::Range;

use dlaf_kernels::{Diagonals, Divisors, Form, Survey, Total};
use num_complex::Complex;

use super::interface::{Entries, Term};
use crate::Result;
use crate::call::Call;
use crate::matrix::Tile;
use crate::task::Urgency::{self, Critical};
use crate::task::Work;
use crate::view::View;

impl Call {
    pub fn zeros(&self, dim: (usize, usize)) -> Tile {
        self.backend().zeros(self, dim)
    }

    /// As [`Backend::combine`](super::Backend::combine), for any Y.
    pub(super) fn combine(
        &self,
        (alpha, x): (Complex<f64>, Option<Term>),
        (beta, y): (Complex<f64>, &Tile),
        within: Diagonals,
    ) {
        if within.meet(y.dim()) {
            let flip = y.is_transposed();
            let x = x.map(|(x, conjugate)| (x.clone().t_if(flip), conjugate));
            let x = x.as_ref().map(|(x, conjugate)| (x, *conjugate));
            let (y, within) = (y.clone().t_if(flip), if flip { within.t() } else { within });
            super::of(&y.device()).combine(self, (alpha, x), (beta, &y), within);
        }
    }

    /// `Y := X`, on one device.
    pub(super) fn assign(&self, x: (&Tile, bool), y: &Tile, within: Diagonals) {
        self.combine((Complex::ONE, Some(x)), (Complex::ZERO, y), within);
    }

    /// `Y += alpha·X`
    pub fn add(&self, alpha: f64, x: (&Tile, bool), y: &Tile) {
        self.combine((alpha.into(), Some(x)), (Complex::ONE, y), Diagonals::ALL);
    }

    pub fn fill(&self, value: f64, y: &Tile, within: Diagonals) {
        self.combine((value.into(), None), (Complex::ZERO, y), within);
    }

    pub fn scale(&self, factor: Complex<f64>, y: &Tile, within: Diagonals) {
        self.combine((Complex::ZERO, None), (factor, y), within);
    }

    pub fn shift(&self, term: Complex<f64>, y: &Tile, within: Diagonals) {
        self.combine((term, None), (Complex::ONE, y), within);
    }

    /// Multiplies the rows of Y by a compact column of factors.
    pub fn scale_rows(&self, factors: &Tile, y: &Tile) {
        let [factors, stored] = [factors, y].map(|tile| tile.clone().t_if(y.is_transposed()));
        super::of(&y.device()).scale_lines(self, &factors, &stored);
    }

    pub fn clear_imaginary_diagonal(&self, y: &Tile) {
        if y.scalar().is_complex() {
            super::of(&y.device()).clear_imaginary_diagonal(self, y);
        }
    }

    /// The Hermitian tile that has the lower triangle of `a`, written out in full.
    pub fn hermitian_copy(&self, a: &Tile) -> Tile {
        let full = self.temporary(a.dim());
        self.assign((&a.clone().t(), true), &full, Diagonals::ALL);
        self.assign((a, false), &full, Diagonals::LOWER);
        self.clear_imaginary_diagonal(&full);
        full
    }

    /// A triangular tile written out in full. It is not conjugated.
    pub fn triangular_copy(&self, a: &Tile, form: Form) -> Tile {
        let full = self.zeros(a.dim()).t_if(a.is_transposed());
        self.assign((a, false), &full, form.diagonals());
        match form.diagonal {
            Divisors::Real => self.clear_imaginary_diagonal(&full),
            Divisors::Unit => self.fill(1.0, &full, Diagonals::MAIN),
            Divisors::Whole => {}
        }
        full
    }

    /// Ones on the diagonal and zeros above it, for a tile that starts at `row` of its panel.
    pub fn make_unit_lower(&self, tile: &Tile, row: usize) {
        self.fill(0.0, tile, Diagonals::ABOVE.seen_from((row, 0)));
        self.fill(1.0, tile, Diagonals::MAIN.seen_from((row, 0)));
    }

    /// Hands the total of `|scale·x|` in each column to `keep`, on the host.
    pub fn column_totals(
        &self,
        x: (&Tile, Entries),
        how: (f64, Total),
        keep: impl FnOnce(Vec<f64>) + Send + 'static,
    ) {
        let keep = Box::new(|totals| {
            keep(totals);
            Ok(())
        });
        super::of(&x.0.device()).column_totals(self, x, how, keep);
    }

    /// Looks at a tile's entries, and hands what it finds to `judge` on the host.
    pub fn survey(
        &self,
        work: Work,
        x: (&Tile, Entries),
        judge: impl FnOnce(Survey) -> Result<()> + Send + 'static,
    ) {
        super::of(&x.0.device()).survey(self, work, x, Box::new(judge));
    }

    /// `C := alpha·A·B + beta·C`, where beta is 0 or 1.
    pub fn gemm(&self, urgency: Urgency, product: (f64, Term, Term), c: (f64, &Tile)) {
        self.backend().gemm(self, urgency, product, c);
    }

    /// The sum of `alpha·A·B` over some pairs, of which each A may be conjugated.
    pub fn sum_of_products(
        &self,
        dim: (usize, usize),
        alpha: f64,
        pairs: impl IntoIterator<Item = ((Tile, bool), Tile)>,
    ) -> Tile {
        // A term of its own lets the products run at once, and keeps the order of the sum.
        let mut terms = pairs.into_iter().map(|((a, conjugate), b)| {
            let term = self.temporary(dim);
            self.gemm(Critical, (alpha, (&a, conjugate), (&b, false)), (0.0, &term));
            term
        });
        let sum = terms.next().unwrap_or_else(|| self.zeros(dim));
        terms.for_each(|term| self.add(1.0, (&term, false), &sum));
        sum
    }

    /// `Vᴴ·V`
    pub(super) fn gram(&self, v: &Tile) -> Tile {
        self.sum_of_products((v.dim().1, v.dim().1), 1.0, [((v.clone().t(), true), v.clone())])
    }

    /// Turns `D = diag(τ)` into the T for which the reflectors' product is `I − V·T·Vᴴ`.
    ///
    /// With U the part of `Vᴴ·V` above its diagonal, `T = (I + D·U)⁻¹·D`. This holds where a τ is 0.
    pub fn larft(&self, gram: &Tile, t: &Tile) {
        let scaled = self.temporary(t.dim());
        self.gemm(Critical, (1.0, (t, false), (gram, false)), (0.0, &scaled));
        let form = Form { upper: true, conjugate: false, diagonal: Divisors::Unit };
        self.backend().trsm(self, (&scaled, form), &[t.clone().t()]);
    }
}

impl View {
    /// This rank's part of some rows as one tile, for reading: borrowed if it can be, else copied.
    pub fn piece(&self, call: &Call, rows: Range<usize>) -> Tile {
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
    pub fn copy_into(&self, call: &Call, conjugate: bool, target: &Tile) {
        self.beside_block(target, |own, place| {
            call.assign((own, conjugate), place, Diagonals::ALL)
        });
    }

    /// The same for a tile on any device.
    pub fn copy_to(&self, call: &Call, target: &Tile) {
        self.beside_block(target, |own, place| call.copy(own, place));
    }

    /// The reverse.
    pub fn copy_from(&self, call: &Call, source: &Tile) {
        self.beside_block(source, |own, place| call.copy(place, own));
    }

    /// Visits this rank's part in as few pieces as it can, each with its place in a block of that size.
    fn beside_block(&self, block: &Tile, visit: impl Fn(&Tile, &Tile)) {
        if let Some(all) = self.joined() {
            return visit(&all, block);
        }
        for (i, j, tile) in self.tiles() {
            visit(&tile, &block.clone().part(self.rows.local_range(i), self.cols.local_range(j)));
        }
    }
}
