//! The reduction of a Hermitian matrix to band form: the first stage of the eigensolver.

use super::in_place::InPlace;
use super::reflectors::Scalars;
use crate::call::{Call, Request};
use crate::matrix::{Kind, Role};
use crate::view::{
    Diagonals, Next, Partition, Scaling, View, add_product, check_input, check_result, geqrt, hemm,
    her2k, inner_product, make_unit_lower, product,
};
use crate::{Error, Grid, Matrix, Reflectors, Scalar, Uplo};

/// How many diagonals the band has on each side of the main one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BandSize {
    /// A fast one, which depends on the order and the kind of device alone.
    #[default]
    Auto,
    /// Any number from 1, whatever the block size.
    Exactly(usize),
}

impl BandSize {
    /// The number that this stands for with that matrix.
    pub fn for_matrix<T>(self, a: &Matrix<T>) -> usize {
        let order = a.size().0;
        match self {
            Self::Exactly(band) => band,
            Self::Auto if order >= 8000 && a.device().is_gpu() => 128,
            Self::Auto if order < 1000 => 32,
            Self::Auto => 64,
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
    (T::algorithms().reduction_to_band)(grid, uplo, a, band)
}

pub(super) fn declare_band(request: &mut Request, band: usize) {
    request.option("band size", band);
    if band == 0 {
        request.require(Err(Error::invalid("band size 0; the narrowest band is 1")));
    }
}

pub(super) fn start<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
    band: BandSize,
) -> Reflectors<T> {
    let band = band.for_matrix(a);
    // A band that fills the matrix leaves no room for reflectors.
    let kind =
        if band.saturating_add(1) < a.size().0 { Kind::Reduced(band) } else { Kind::Hermitian };
    let mut call =
        InPlace::new(grid, "reduction_to_band", uplo, ("A", a), (Role::Hermitian(uplo), kind));
    declare_band(&mut call.request, band);
    let scalars = Scalars::new(uplo);
    let kept = scalars.clone();
    let pending = call.start(async move |call, a| {
        check_input(&call, "A", &a);
        let Some(scaling) = Scaling::apply(&call, &a, false).await else { return };
        reduce(&call, &a, band, &kept).await;
        scaling.undo(&call, &a, band);
        check_result(&call, &a, Diagonals::LOWER);
    });
    Reflectors::new(pending, band, scalars)
}

/// Each step factors the panel below the band as `Q·R`, with `Q = I − V·T·Vᴴ`, and applies Q to
/// both sides of the trailing matrix. Panels need not start or end where tiles do.
pub(super) async fn reduce<T: Scalar>(call: &Call, a: &View<T>, band: usize, scalars: &Scalars<T>) {
    for first in (0..a.rows.len().saturating_sub(band)).step_by(band) {
        call.next_step().await;
        let Partition { a21, a22, .. } = a.partition(&(first..first + band));

        // One rank factors the whole panel, so that no message is sent per column.
        let panel = a21.gather(call, a22.lightest_rank());
        let t = geqrt(call, &panel).spread_everywhere(call);
        let factored = panel.scatter_like(call, &a21).spread_along_rows(call);
        factored.store_in(call, &a21);
        scalars.keep_diagonal(call, first, &t);
        let v = make_unit_lower(call, &factored).mirrored_over(call, &a22);

        // Qᴴ·A22·Q = A22 − V·Wᴴ − W·Vᴴ
        let w = product(call, &hemm(call, &a22, &v), &t); // W = A22·V·T
        let m = product(call, &inner_product(call, &w, &v.beside_rows.view), &t); // M = Wᴴ·V·T
        add_product(call, -0.5, &v.beside_rows.view, &m, &w); // W −= V·M/2
        her2k(call, -1.0, (&v, &w.spread_over(call, &a22)), &a22, Next::FirstColumn);
    }
}
