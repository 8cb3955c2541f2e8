//! What each kind of device does, and the arguments that say it.

use std::sync::Arc;

use dlaf_kernels::{Band, Blend, Diagonals, Extent, Form, Source, Survey, Sweeps, Target, Total};
use num_complex::Complex;

use super::mosaic::Pairing;
use crate::call::Call;
use crate::matrix::{Span, Tile};
use crate::task::Urgency::{self, Bulk, Critical};
use crate::task::Work;
use crate::view::{Multiplicand, Spread, View};
use crate::{Result, ScalarType};

/// A tile, and whether it is conjugated.
pub(crate) type Term<'t> = (&'t Tile, bool);

/// Takes what a task has found, on the host.
pub(crate) type Judge<V> = Box<dyn FnOnce(V) -> Result<()> + Send>;

/// Each method adds tasks to a call and returns at once. It works on this rank's tiles, all of
/// which are on the device, and sends no message.
pub(crate) trait Backend: Sync {
    /// A compact tile of zeros.
    fn zeros(&self, call: &Call, dim: (usize, usize)) -> Tile;

    /// `Y := alpha·X + beta·Y` on the entries `within`, for a Y that is not transposed. Without X,
    /// its entries count as 1. A term whose factor is 0 is not read.
    fn combine(
        &self,
        call: &Call,
        x: (Complex<f64>, Option<Term>),
        y: (Complex<f64>, &Tile),
        within: Diagonals,
    );

    /// Multiplies the rows of Y by a compact column of factors, or its columns by the transpose of
    /// one. Y is not transposed.
    fn scale_lines(&self, call: &Call, factors: &Tile, y: &Tile);

    fn clear_imaginary_diagonal(&self, call: &Call, y: &Tile);

    /// Blends many small pieces of some tiles into others.
    fn blend_pieces(&self, call: &Call, blend: Blend, pieces: Pairing);

    fn survey(&self, call: &Call, work: Work, x: (&Tile, Entries), judge: Judge<Survey>);

    /// The total of `|scale·x|` in each column.
    fn column_totals(
        &self,
        call: &Call,
        x: (&Tile, Entries),
        how: (f64, Total),
        keep: Judge<Vec<f64>>,
    );

    /// `C := alpha·A·B + beta·C`, where beta is 0 or 1.
    fn gemm(&self, call: &Call, urgency: Urgency, product: (f64, Term, Term), c: (f64, &Tile));

    /// `X := X·A⁻ᵀ` for each X. The triangle is prepared once for all.
    fn trsm(&self, call: &Call, a: (&Tile, Form), x: &[Tile]);

    /// Cholesky of a lower triangle that starts at row `offset` of its matrix.
    fn potrf(&self, call: &Call, a: &Tile, offset: usize);

    /// Householder QR of a column-major panel: `A = (I − V·T·Vᴴ)·R`, stored as in LAPACK. T is
    /// written in full, with zeros below its diagonal.
    fn geqrt(&self, call: &Call, a: &Tile, t: &Tile);

    /// Makes the [moves](dlaf_kernels::Move) of a table in `f64` on this rank's part of a tile column. The
    /// first rows are those of `top`. Without that, they are the first of `rows`.
    fn swap_rows(&self, call: &Call, table: &Tile, top: Option<&Tile>, rows: &[Tile]);

    /// What a tile that starts at column `left`, and is not transposed, adds to the digests of its rows.
    fn row_digests(&self, call: &Call, x: &Tile, left: usize, keep: Judge<Vec<u64>>);

    /// This rank has some of C, and the panels have columns.
    fn update(&self, call: &Call, update: Update);

    /// What this rank's tiles of a Hermitian A add to `X = A·V`, and to `Vᴴ·X`.
    fn hemm(&self, call: &Call, a: &View, v: &Spread) -> Shares;

    /// Adds `Vᴴ·Z`, over this rank's rows, to `sums`. This rank has some of Z.
    fn add_adjoint_product(&self, call: &Call, v: &Multiplicand, z: &View, sums: &View);

    /// How it stores a band for bulge chasing, unless that is too wide for it. It may take either of
    /// two sizes of a task: the columns, and the sweeps. A band that several `ranks` share is in chunks.
    fn band(&self, shape: (usize, usize), task: (usize, usize), ranks: usize) -> Option<Band>;

    /// One of the band's tasks for the sweeps from `first` on, given [its chunks](Band::chunks_for). Those
    /// are tiles of one temporary, if the device can join such.
    fn chase(&self, call: &Call, band: Band, first_and_task: (usize, usize), chunks: &[Tile]);

    /// What each source counts for in each target, in real numbers.
    fn coefficients(&self, call: &Call, sources: &Arc<[Source]>, targets: &Arc<[Target]>) -> Tile;

    /// `Y := X` for a real X and a complex Y, neither of which is transposed.
    fn widen(&self, call: &Call, x: &Tile, y: &Tile);

    /// A tile of strips, for so many rows and columns of eigenvectors.
    fn strips(&self, call: &Call, dim: (usize, usize)) -> Tile;

    /// How many columns of eigenvectors lie side by side in a strip, as one column of their tile.
    fn strip_width(&self, scalar: ScalarType) -> usize;

    /// How many of a rank's columns of eigenvectors go into one tile of strips, on a grid with so many
    /// ranks and process rows.
    fn columns_in_a_tile(&self, scalar: ScalarType, columns: usize, grid: (usize, usize)) -> usize;

    fn copy_to_strips(&self, call: &Call, block: &Tile, strips: &Tile);

    fn copy_from_strips(&self, call: &Call, strips: &Tile, block: &Tile);

    /// Applies the reflectors that are `noted` to strips that have [`Sweeps::rows`].
    fn apply_sweeps(&self, call: &Call, sweeps: &Sweeps, noted: &Tile, strips: &[Tile]);
}

/// The entries of a matrix that count.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entries {
    pub within: Diagonals,
    /// Whether only the real parts do on the first of those diagonals.
    pub real_edge: bool,
}

impl Entries {
    /// Those of a Hermitian matrix or a Cholesky factor.
    pub const HERMITIAN: Self = Self { within: Diagonals::LOWER, real_edge: true };
    /// Those of its transpose that it lacks.
    pub const MIRRORED: Self = Self::on(Diagonals::ABOVE);
    pub const ALL: Self = Self::on(Diagonals::ALL);

    /// Those on some diagonals, with both their parts.
    pub const fn on(within: Diagonals) -> Self {
        Self { within, real_edge: false }
    }

    /// The diagonal of a Hermitian matrix, and `band` more.
    pub fn hermitian_band(band: usize) -> Self {
        Self { within: Diagonals::lower_band(band), real_edge: true }
    }

    /// The same, counted in a tile that starts at `corner`.
    pub fn seen_from(self, corner: (usize, usize)) -> Self {
        Self { within: self.within.seen_from(corner), ..self }
    }
}

/// The tiles of an update that the next step starts from, and that are therefore done first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    FirstRow,
    LastRow,
    FirstColumn,
    Nothing,
}

impl Next {
    pub(super) fn urgency(self, c: &View, i: Span, j: Span) -> Urgency {
        match self {
            Self::FirstRow if i.start == c.rows.start => Critical,
            Self::LastRow if i.end == c.rows.end => Critical,
            Self::FirstColumn if j.start == c.cols.start => Critical,
            _ => Bulk,
        }
    }
}

/// One rank's terms of the sums in [`Backend::hemm`].
pub(crate) struct Shares {
    /// `X(i)ᵀ` for each of its tile rows.
    pub rows: Vec<Tile>,
    /// `X(j)ᴴ` for each of its tile columns, unless those are in the rows already.
    pub cols: Vec<Tile>,
    /// Of a G for which `Vᴴ·X = G + Gᴴ`.
    pub half: Tile,
}

/// Panels side by side, as one factor of a product.
pub(crate) struct Panels {
    pub(super) panels: Vec<Multiplicand>,
    /// What a back end has made of each of this rank's tile rows, for the next product.
    pub(super) packed: Vec<Option<Tile>>,
    /// Whether there may be one.
    pub is_reused: bool,
}

impl Panels {
    pub fn new(panels: Vec<Multiplicand>) -> Self {
        Self { packed: vec![None; panels[0].view.rows.local().len()], panels, is_reused: false }
    }

    pub fn depth(&self) -> usize {
        self.panels.iter().map(|panel| panel.view.cols.len()).sum()
    }
}

/// `C += alpha·A·Bᵀ` on all of C, or on the lower triangle of a Hermitian C.
pub(crate) struct Update<'c> {
    pub alpha: f64,
    pub a: &'c mut Panels,
    pub b: Panels,
    pub c: &'c View,
    pub part: Extent,
    pub next: Next,
}
