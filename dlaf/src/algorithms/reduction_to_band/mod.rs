//! The reduction of a Hermitian matrix to band form: the first stage of the eigensolver.

mod reflectors;

pub use reflectors::Reflectors;
pub(super) use reflectors::Stored;

use super::in_place::InPlace;
use super::taus::{ComingTaus, Taus};
use crate::call::{Call, Request};
use crate::matrix::{AnyMatrix, Kind, Role};
use crate::ops::{
    BlockReflector, Diagonals, Entries, Partition, Scaling, View, check_input, check_result,
};
use crate::{Error, Grid, Matrix, Pending, Scalar, Uplo};

/// How many diagonals the band has on each side of the main one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BandSize {
    /// A fast one, which depends on the order, the scalar type and the kind of device alone.
    #[default]
    Auto,
    /// Any number from 1, whatever the block size.
    Exactly(usize),
}

impl BandSize {
    /// The number that this stands for with that matrix.
    pub fn for_matrix<T>(self, a: &Matrix<T>) -> usize {
        self.for_any(&a.any)
    }

    pub(super) fn for_any(self, a: &AnyMatrix) -> usize {
        match self {
            Self::Exactly(band) => band,
            Self::Auto => (a.device().tuning().band)(a.scalar, a.size().0),
        }
    }
}

/// Reduces a Hermitian matrix to a band matrix `Qᴴ·A·Q`, in about 4n³/3 flops.
///
/// The band overwrites the `uplo` triangle of `a`. The rest of that triangle and the result hold
/// the unitary Q, as [`Reflectors`] describes. Collective; returns at once.
///
/// # Errors
///
/// [`NotFinite`](Error::NotFinite), [`NotSquare`](Error::NotSquare),
/// [`Overflow`](Error::Overflow), [`InvalidArgument`](Error::InvalidArgument) for a band size of
/// 0, or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{BandSize, Matrix, Uplo};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut ones = Matrix::from_fn(&grid, (5, 5), |_, _| 1.0_f64)?;
/// dlaf::reduction_to_band(&mut grid, Uplo::Lower, &mut ones, BandSize::Exactly(1)).wait()?;
/// // The four ones below the corner have been reflected into one entry.
/// assert!((ones.to_array(&mut grid)?[(1, 0)].abs() - 2.0).abs() < 1e-15);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn reduction_to_band<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
    band: BandSize,
) -> Reflectors<T> {
    let band = band.for_matrix(a);
    Reflectors::new(start(grid, uplo, &mut a.any, band), uplo, band)
}

pub(super) fn declare_band(request: &mut Request, band: usize) {
    request.option("band size", band);
    if band == 0 {
        request.require(Err(Error::invalid("band size 0; the narrowest band is 1")));
    }
}

fn start(grid: &mut Grid, uplo: Uplo, a: &mut AnyMatrix, band: usize) -> Pending<Taus> {
    // A band that fills the matrix leaves no room for reflectors.
    let kind =
        if band.saturating_add(1) < a.size().0 { Kind::Reduced(band) } else { Kind::Hermitian };
    let mut request = Request::new(grid, "reduction_to_band");
    let a = InPlace::new(&mut request, uplo, "A", a, Role::Hermitian(uplo), kind);
    declare_band(&mut request, band);
    let pending = a.start(request, async move |call, a| {
        check_input(&call, "A", &a);
        let scaling = Scaling::for_squares(&call, &a, Entries::HERMITIAN).await?;
        scaling.apply(&call, &a);
        let taus = reduce(&call, &a, band).await;
        scaling.undo(&call, &a, band);
        check_result(&call, &a, Diagonals::LOWER);
        Some(taus.of_triangle(uplo).await)
    });
    pending.unless_failed()
}

/// Panels need not start or end where tiles do.
pub(super) async fn reduce(call: &Call, a: &View, band: usize) -> ComingTaus {
    call.begin_stage("reduction_to_band");
    let (call, taus) = (&call.in_modulus(), ComingTaus::new());
    let mut ahead = None;
    for first in (0..a.rows.len().saturating_sub(band)).step_by(band) {
        call.next_step().await;
        let Partition { a21, a22, .. } = a.partition(&(first..first + band));
        let q = BlockReflector::factor_into(call, ahead.as_ref().unwrap_or(&a21), &a21); // A21 = Q·R
        taus.keep(call, first, &q);
        ahead = Some(q.apply_on_both_sides(call, &a22)); // A22 := Qᴴ·A22·Q
    }
    taus
}
