//! The reduction of a band matrix to tridiagonal form: the second stage of the eigensolver.
//!
//! The band is gathered into chunks of columns, and [bulge chasing](crate::kernel::Band) runs over
//! them in tasks on two neighbours each. Tasks of different sweeps overlap like a pipeline, on a
//! rank's workers and across ranks.

use std::fmt;
use std::pin::Pin;

use super::tridiagonal::{Tridiagonal, TwoDiagonals};
use crate::algorithms::reduction_to_band::declare_band;
use crate::call::{Call, Change, Entries, Request};
use crate::kernel::Band;
use crate::matrix::{Axis, Role, Undo, default_block};
use crate::view::{Chunks, Diagonals, Scaling, View, check_entries};
use crate::{Device, Error, Grid, Matrix, Pending, Result, Scalar, Uplo};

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
/// let _ = dlaf::back_transform_band_to_tridiagonal(grid, &second, &mut z);
/// let _ = dlaf::back_transform_reduction_to_band(grid, &first, &a, &mut z);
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
    (T::algorithms().band_to_tridiagonal)(grid, uplo, a, band)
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

pub(in crate::algorithms) fn start<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &Matrix<T>,
    band: usize,
) -> (Tridiagonal<T>, TridiagonalReflectors<T>) {
    let mut noted = Matrix::lazy(a.family(), reflector_axes::<T>(a.rows, a.cols));
    let mut token = Matrix::lazy(a.family(), (a.rows.part(0..0), a.cols.part(0..0)));
    let mut request = Request::new(grid, "band_to_tridiagonal");
    request.choice("triangle", uplo);
    declare_band(&mut request, band);
    request.require_square("A", a.size());
    let (order, a) = (a.size().0, uplo.view(request.read("A", a, Role::Band(uplo, band))));
    let made = || Change::overwrite().undo(Undo::Never);
    let view = View::from(request.write("the reflectors", &mut noted, made()));
    request.write("T", &mut token, made());
    let pending = request.start(async move |call| {
        let entries = Entries { within: Diagonals::lower_band(band), real_edge: true };
        check_entries(&call, "A", (&a, entries), None);
        let scaling = Scaling::of(&call, (&a, entries), false).await?;
        let t = reduce(&call, (&a, uplo), (band, scaling), Some(&view)).await?;
        if !t.fits::<T::Real>() {
            call.fail(Error::Overflow);
        }
        Some(t)
    });
    (Tridiagonal::coming(order, pending, token), TridiagonalReflectors { noted, band })
}

fn reflector_axes<T: Scalar>(rows: Axis, cols: Axis) -> (Axis, Axis) {
    let block = default_block::<T>(&Device::HOST, rows.len(), rows.line.len);
    (Axis { block, ..rows }, Axis { block: 3 * Band::NOTES, ..cols })
}

/// Only the tiles of its lower triangle will take memory.
pub(super) fn room_for_reflectors<T: Scalar>(call: &Call, a: &View<T>) -> View<T> {
    let ((rows, cols), host) = (reflector_axes::<T>(a.rows, a.cols), call.on(Device::HOST));
    View::from_tiles(rows, cols, |i, j| Some(host.zeros((i.len(), j.len()))))
}

/// Reduces the band of a lower triangle, with its entries scaled meanwhile.
pub(super) async fn reduce<T: Scalar>(
    call: &Call,
    (a, uplo): (&View<T>, Uplo),
    (width, scaling): (usize, Scaling),
    noted: Option<&View<T>>,
) -> Option<TwoDiagonals> {
    let (call, order) = (&call.on(Device::HOST), a.rows.len());
    let band = Band::new(order, width, call.grain().chase_columns);
    let mut chunks = Chunks::new(call, band);
    for chunk in 0..band.chunks() {
        call.next_step().await;
        chunks.load(call, chunk, (a, uplo == Uplo::Upper), scaling);
    }

    let sweeps = order.saturating_sub(1);
    for first in (0..sweeps).step_by(Band::NOTES) {
        call.next_step().await;
        let block = first..sweeps.min(first + Band::NOTES);
        for first in block.clone().step_by(band.sweeps) {
            for task in (0..=band.chunks()).filter(|&task| band.has_steps(first, task)) {
                chunks.chase(call, first, task);
            }
        }
        noted.inspect(|noted| chunks.hand_over_notes(call, &block, noted));
    }
    let [diagonal, off_diagonal] = chunks.tridiagonal(call, scaling).await?.map(Into::into);
    Some(TwoDiagonals { diagonal, off_diagonal })
}
