//! The reduction of a band matrix to tridiagonal form: the second stage of the eigensolver.
//!
//! The band is gathered into chunks of columns, and [bulge chasing](dlaf_kernels::Band) runs over
//! them in tasks on a few neighbours each. Tasks of different sweeps overlap like a pipeline, on a
//! rank's workers and across ranks. A single GPU has the band in one chunk, and overlaps the sweeps itself.

mod chunks;

use std::fmt;
use std::pin::Pin;

use dlaf_kernels::Band;

use self::chunks::Chunks;
use super::tridiagonal::{Source, Tridiagonal, TwoDiagonals};
use super::tuning::sizes;
use crate::algorithms::reduction_to_band::declare_band;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Axis, Record, Role, Undo};
use crate::ops::{Entries, Multiplicand, Scaling, View, check_band};
use crate::{Device, Error, Grid, Matrix, Pending, Result, Scalar, ScalarType, Uplo};

/// Reduces a Hermitian band matrix to a real tridiagonal one, `T = Qᴴ·A·Q`, in 6n²·band flops.
///
/// It reads the diagonal and `band` more in the `uplo` triangle of `a`, which is what
/// [`reduction_to_band`](crate::reduction_to_band) leaves there. It runs on the host, wherever `a`
/// is. Collective; returns at once.
///
/// # Errors
///
/// [`NotFinite`](Error::NotFinite), [`NotSquare`](Error::NotSquare), [`Overflow`](Error::Overflow),
/// [`InvalidArgument`](Error::InvalidArgument) for a band size of 0, or the error of the call that
/// wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{BandSize, EigenOptions, Matrix, Uplo};
///
/// // The eigensolver, stage by stage.
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let grid = &mut runtime.local_grid()?;
/// let mut a = Matrix::from_fn(grid, (9, 9), |_, _| 1.0_f64)?;
/// let mut z = Matrix::zeros(grid, (9, 9))?;
/// let first = dlaf::reduction_to_band(grid, Uplo::Lower, &mut a, BandSize::Exactly(3));
/// let (t, second) = dlaf::band_to_tridiagonal(grid, Uplo::Lower, &a, first.band_size());
/// let spectrum = dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), Some(&mut z));
/// dlaf::back_transform_band_to_tridiagonal(grid, &second, &mut z);
/// dlaf::back_transform_reduction_to_band(grid, &first, &a, &mut z);
/// assert!((spectrum.wait()?.values()[8] - 9.0).abs() < 1e-14);
/// assert!(z.to_array(grid)?.column(8).iter().all(|entry| (3.0 * entry.abs() - 1.0).abs() < 1e-14));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn band_to_tridiagonal<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &Matrix<T>,
    band: usize,
) -> (Tridiagonal<T>, TridiagonalReflectors<T>) {
    let (t, noted) = start(grid, uplo, &a.any, band);
    (Tridiagonal::of(a.size().0, t), TridiagonalReflectors { noted: Matrix::of(noted), band })
}

/// The Q of a [`band_to_tridiagonal`], which may still be running. Its n²/2 entries are spread over
/// the ranks.
#[must_use = "the call runs anyway; use `let _ =` if a later call will report its failure"]
pub struct TridiagonalReflectors<T> {
    /// Column s has the reflectors of sweep s one below the other, with τ for each leading 1.
    pub(super) noted: Matrix<T>,
    pub(super) band: usize,
}

impl<T> TridiagonalReflectors<T> {
    /// Blocks until the reduction has ended on all ranks, and gives the same result as they get.
    pub fn wait(&self) -> Result<()> {
        self.pending().wait()
    }

    /// The reduction's progress, which can be awaited.
    pub fn pending(&self) -> Pending {
        self.noted.pending()
    }

    /// The band size that was given. This does not wait.
    pub fn band_size(&self) -> usize {
        self.band
    }
}

/// Awaiting gives the reflectors back, finished.
impl<T: Scalar> IntoFuture for TridiagonalReflectors<T> {
    type Output = Result<Self>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Self>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.pending().await.map(|()| self) })
    }
}

impl<T> fmt::Debug for TridiagonalReflectors<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("TridiagonalReflectors"))
            .field("band_size", &self.band)
            .field("finished", &self.pending().is_finished())
            .finish()
    }
}

/// Returns T and the reflectors.
fn start(grid: &mut Grid, uplo: Uplo, a: &AnyMatrix, band: usize) -> (Source, AnyMatrix) {
    let mut noted = AnyMatrix::lazy(a.family(), a.scalar, reflector_axes(a.scalar, a.rows, a.cols));
    let record = Record::new(a.family(), (0, 0));
    let mut request = Request::new(grid, "band_to_tridiagonal");
    request.choice("triangle", uplo);
    declare_band(&mut request, band);
    request.require_square("A", a.size());
    let a = uplo.view(request.read("A", a, Role::Band(uplo, band)));
    let made = Change::overwrite().undo(Undo::Never);
    let view = View::from(request.write("the reflectors", &mut noted, made));
    request.produce("T", &record);
    let pending = request.start(async move |call| {
        check_band(&call, "A", &a, band);
        let scaling = Scaling::for_squares(&call, &a, Entries::hermitian_band(band)).await?;
        let t = reduce(&call, &uplo.hermitian(&a), band, scaling, Notes::Hermitian(Some(&view)))
            .await?;
        if !t.fits(call.scalar()) {
            call.fail(Error::Overflow);
        }
        Some(t)
    });
    (Source::Coming(pending.unless_failed(), record), noted)
}

fn reflector_axes(scalar: ScalarType, rows: Axis, cols: Axis) -> (Axis, Axis) {
    let block = (Device::HOST.tuning().block)(scalar, rows.len(), rows.line.len);
    (rows.in_blocks(block), cols.in_blocks(Device::HOST.tuning().sweeps))
}

/// Only the tiles of its lower triangle will take memory, and only reflectors are read from it.
pub(in crate::algorithms) fn room_for_reflectors(call: &Call, a: &View, width: usize) -> View {
    let (call, ..) = chaser(call, a.rows.len(), width);
    let (rows, cols) =
        (a.rows.in_blocks(a.fast_block(&call)), a.cols.in_blocks(call.tuning().sweeps));
    View::from_tiles(rows, cols, |i, j| Some(call.temporary((i.len(), j.len()))))
}

/// Where a band is chased, how it is stored there, and how many ranks may take turns at the sweeps. The host
/// takes what a GPU does not.
fn chaser(call: &Call, order: usize, width: usize) -> (Call, Band, usize) {
    let on = |call: Call| {
        let sizes = sizes(&call);
        let ranks = if order >= sizes.shared_chase { call.ranks() } else { 1 };
        // With ranks to spare, it is the length of a task that each sweep waits for.
        let is_latency_bound = ranks > 4 && 4 * ranks * sizes.chase_columns >= order;
        let columns = sizes.chase_columns / if is_latency_bound { 2 } else { 1 };
        call.backend()
            .band((order, width), (columns, sizes.sweeps), ranks)
            .map(|band| (call, band, ranks))
    };
    on(call.clone()).or_else(|| on(call.on_host())).expect("the host takes any band")
}

/// What a band is the lower triangle of, and where the reflectors go if they are wanted.
#[derive(Clone, Copy)]
pub(in crate::algorithms) enum Notes<'v> {
    /// `A = Q·T·Qᴴ` for a tridiagonal T.
    Hermitian(Option<&'v View>),
    /// A is zero above its diagonal, and `A = Q₀·B·Q₁ᵀ` for a lower bidiagonal B. Only the host chases such a band.
    General([Option<&'v View>; 2]),
}

/// Reduces the band of a lower triangle, with its entries scaled meanwhile.
pub(in crate::algorithms) async fn reduce(
    call: &Call,
    a: &Multiplicand,
    width: usize,
    scaling: Scaling,
    notes: Notes<'_>,
) -> Option<TwoDiagonals> {
    let ((ref call, band, ranks), noted) = match notes {
        Notes::Hermitian(noted) => {
            call.begin_stage("band_to_tridiag");
            (chaser(call, a.view.rows.len(), width), [noted, None])
        }
        Notes::General(noted) => {
            call.begin_stage("band_to_bidiag");
            let (host, band, ranks) = chaser(&call.on_host(), a.view.rows.len(), width);
            ((host, band.general(), ranks), noted)
        }
    };
    let mut chunks = Chunks::new(call, band, ranks);
    for chunk in 0..band.chunks() {
        call.next_step().await;
        chunks.load(call, chunk, a, scaling);
    }

    for front in chunks.wavefronts() {
        if front.comes_after(band.notes / band.sweeps) {
            call.next_step().await;
        }
        chunks.chase(call, front);
        chunks.clear_up(call, front, noted);
    }
    let [diagonal, off_diagonal] = chunks.tridiagonal(call, scaling).await?.map(Into::into);
    Some(TwoDiagonals { diagonal, off_diagonal })
}
