//! Applying and forming the Q of a QR factorization.

use super::reflectors::QrReflectors;
use crate::algorithms::options::{Op, Side};
use crate::algorithms::taus::Taus;
use crate::algorithms::unitary::Unitary;
use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Diagonals, Multiplicand, Scaling, View, check_result};
use crate::{Error, Grid, Matrix, Pending, Scalar};

/// `C := op(Q)·C` or `C := C·op(Q)`, for the square Q of a [`qr`](crate::qr), as with LAPACK's `ormqr` and `unmqr`.
///
/// `a` is the matrix that was factored, which holds the rest of the reflectors. Collective; returns at once.
///
/// # Errors
///
/// [`InvalidArgument`](Error::InvalidArgument) if `a` is another matrix or has been written since,
/// [`ShapeMismatch`](Error::ShapeMismatch), [`NotFinite`](Error::NotFinite), [`Overflow`](Error::Overflow), or
/// the error of the factorization or of the call that wrote `c`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Op, Side, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[0.0], [4.0]].view())?;
/// let mut c = Matrix::from_array(&grid, array![[1.0], [2.0]].view())?;
/// let reflectors = dlaf::qr(&mut grid, &mut a);
/// dlaf::apply_q(&mut grid, Side::Left, Op::Transpose, &reflectors, &a, &mut c).wait()?;
/// assert_eq!(c.to_array(&mut grid)?, array![[-2.0], [-1.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn apply_q<T: Scalar>(
    grid: &mut Grid,
    side: Side,
    op: Op,
    reflectors: &QrReflectors<T>,
    a: &Matrix<T>,
    c: &mut Matrix<T>,
) -> Pending {
    start_applying(grid, (side, op), reflectors.taus.clone(), &a.any, &mut c.any)
}

/// Writes the first columns of that Q into `q`, as with LAPACK's `orgqr` and `ungqr`. For an A of m rows and n
/// columns, the thin Q has min(m, n) columns, and the full one has m. Otherwise like [`apply_q`].
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[0.0], [4.0]].view())?;
/// let mut q = Matrix::zeros(&grid, (2, 2))?;
/// let reflectors = dlaf::qr(&mut grid, &mut a);
/// dlaf::form_q(&mut grid, &reflectors, &a, &mut q).wait()?;
/// assert_eq!(q.to_array(&mut grid)?, array![[0.0, -1.0], [-1.0, 0.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn form_q<T: Scalar>(
    grid: &mut Grid,
    reflectors: &QrReflectors<T>,
    a: &Matrix<T>,
    q: &mut Matrix<T>,
) -> Pending {
    start_forming(grid, reflectors.taus.clone(), &a.any, &mut q.any)
}

fn read_vectors(request: &mut Request, taus: &Pending<Taus>, a: &AnyMatrix) -> Multiplicand {
    if !taus.wrote(a) {
        request.require(Err(Error::invalid(
            "A is not what the qr that gave these reflectors has left",
        )));
    }
    View::from(request.read("A", a, Role::Opaque)).into()
}

fn start_applying(
    grid: &mut Grid,
    (side, op): (Side, Op),
    taus: Pending<Taus>,
    a: &AnyMatrix,
    c: &mut AnyMatrix,
) -> Pending {
    let (mut request, right) = (Request::new(grid, "apply_q"), side == Side::Right);
    request.choice("side", side);
    request.choice("operation", op);
    let vectors = read_vectors(&mut request, &taus, a);
    request
        .require_shapes(&[("A", a.size(), (side.letters().0, 'k')), ("C", c.size(), ('m', 'n'))]);
    let c = View::from(request.write("C", c, Change::of(Role::General)));
    let applied = request.start(async move |call| {
        // C·op(Q) is the transpose of op(Q)ᵀ·Cᵀ, and a transpose is a conjugated adjoint.
        let q = Unitary { vectors, taus: taus.value().await? }
            .conjugate_if((op == Op::Transpose) != right);
        let scaling = Scaling::of_input(&call, "C", &c, Scaling::for_sums_of).await?;
        match (op == Op::None) != right {
            true => q.apply(&call, &c.t_if(right)).await,
            false => q.apply_adjoint(&call, &c.t_if(right)).await,
        }
        c.scale(&call, scaling.0.recip().into(), Diagonals::ALL);
        check_result(&call, &c, Diagonals::ALL);
        Some(())
    });
    applied.unless_failed()
}

fn start_forming(
    grid: &mut Grid,
    taus: Pending<Taus>,
    a: &AnyMatrix,
    q: &mut AnyMatrix,
) -> Pending {
    let mut request = Request::new(grid, "form_q");
    let vectors = read_vectors(&mut request, &taus, a);
    request.require_vectors(("Q", q.size()), Op::None, a.size());
    let q = View::from(request.write("Q", q, Change::overwrite()));
    request.start(async move |call| {
        let Some(taus) = taus.value().await else { return };
        Unitary { vectors, taus }.form(&call, &q).await;
    })
}
