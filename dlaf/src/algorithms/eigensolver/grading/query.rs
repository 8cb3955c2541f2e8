//! Asking whether a matrix is graded.

use super::scales::{self, THOROUGH};
use crate::call::Request;
use crate::matrix::{AnyMatrix, Role};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// Whether the Hermitian matrix that has one triangle of `a` is *graded*: whether the sizes of its
/// rows differ by a factor of more than 16n, and at least 256.
///
/// The size of a row is that of its diagonal entry, unless its other entries show that to be small
/// by accident. Entries that are NaN do not count. [`eigensolver`](crate::eigensolver) makes this
/// test by itself. Collective; returns at once.
///
/// # Errors
///
/// [`NotSquare`](crate::Error::NotSquare), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let penalized = Matrix::from_array(&grid, array![[2.0, -1.0], [-1.0, 1e20]].view())?;
/// assert!(dlaf::is_graded(&mut grid, (Uplo::Lower, &penalized)).wait()?);
/// let even = Matrix::from_array(&grid, array![[2.0, -1.0], [-1.0, 1e-20]].view())?;
/// assert!(!dlaf::is_graded(&mut grid, (Uplo::Lower, &even)).wait()?);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn is_graded<T: Scalar>(grid: &mut Grid, (uplo, a): (Uplo, &Matrix<T>)) -> Pending<bool> {
    start(grid, uplo, &a.any)
}

fn start(grid: &mut Grid, uplo: Uplo, a: &AnyMatrix) -> Pending<bool> {
    let mut request = Request::new(grid, "is_graded");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    let a = uplo.view(request.read("A", a, Role::Hermitian(uplo)));
    request.start(async move |call| {
        scales::if_graded(&call, &a, THOROUGH, |_, _, size| size).await.flatten().is_some()
    })
}
