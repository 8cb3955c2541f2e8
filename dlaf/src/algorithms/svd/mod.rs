//! The singular value decomposition, in the stages of the eigensolver.
//!
//! ```text
//!  A ──QR, if it is tall──▶ R ──to band──▶ band ──chase──▶ B ──divide and conquer──▶ σ
//!  U, V ◀── back to full ◀── back to band ◀───────────────────────────┘
//! ```

mod stages;

pub(super) use stages::decompose;

use super::options::Op;
use super::vector::narrowed;
use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Contents, Kind, Role};
use crate::ops::{Scaling, View};
use crate::{Grid, Matrix, Pending, Scalar};

/// Finds `A = U·Σ·Vᴴ` for a matrix of m rows and n columns, which is destroyed. It gives every rank the min(m, n)
/// singular values, in descending order.
///
/// `u` gets as many of the first columns of U as it has room for, and `vh` of the first rows of Vᴴ. So the thin
/// decomposition has min(m, n) of each, and the full one has square matrices. Either may be left out, and the
/// values have the same bits anyway. Each is right to a small multiple of n·ε·‖A‖.
///
/// For a square matrix that takes 8n³/3 flops, and under 5n³ more for each set of vectors. Collective; returns at once.
///
/// # Errors
///
/// [`NotFinite`](crate::Error::NotFinite), [`ShapeMismatch`](crate::Error::ShapeMismatch),
/// [`Overflow`](crate::Error::Overflow) if a value is too large for its type,
/// [`NoConvergence`](crate::Error::NoConvergence), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::Matrix;
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut ones = Matrix::from_fn(&grid, (9, 4), |_, _| 1.0_f64)?;
/// let mut vh = Matrix::zeros(&grid, (1, 4))?;
/// let values = dlaf::svd(&mut grid, &mut ones, None, Some(&mut vh)).wait()?;
/// assert!((values[0] - 6.0).abs() < 1e-14 && values[1] < 1e-14);
/// assert!(vh.to_array(&mut grid)?.iter().all(|entry| (entry.abs() - 0.5).abs() < 1e-14));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn svd<T: Scalar>(
    grid: &mut Grid,
    a: &mut Matrix<T>,
    u: Option<&mut Matrix<T>>,
    vh: Option<&mut Matrix<T>>,
) -> Pending<Vec<T::Real>> {
    let values =
        start(grid, &mut a.any, [u, vh].map(|vectors| vectors.map(|vectors| &mut vectors.any)));
    values.map(|values| narrowed(values.into_iter().map(Into::into).collect()))
}

/// For an operand that a call destroys.
pub(super) fn destroyed(request: &Request) -> Change {
    Change::of(Role::General).leaving(Contents::left_by(request.name(), [Kind::Rubble; 2]))
}

fn start(
    grid: &mut Grid,
    a: &mut AnyMatrix,
    [u, vh]: [Option<&mut AnyMatrix>; 2],
) -> Pending<Vec<f64>> {
    let (mut request, size) = (Request::new(grid, "svd"), a.size());
    request.choice("which of U and Vh are wanted", [u.is_some(), vh.is_some()]);
    let a = View::from(request.write("A", a, destroyed(&request)));
    let vectors = [("U", u, Op::None), ("Vh", vh, Op::Transpose)].map(|(name, vectors, op)| {
        let vectors = vectors?;
        request.require_vectors((name, vectors.size()), op, size);
        Some(op.apply(request.write(name, vectors, Change::overwrite())).view)
    });
    let values = request.start(async move |call| {
        let call = &a.at_home(&call);
        let scaling = Scaling::of_input(call, "A", &a, Scaling::for_squares_of).await?;
        call.rounded(decompose(call, &a, vectors).await?.into_iter().map(|value| value / scaling.0))
    });
    values.unless_failed()
}
