//! Making a whole matrix of one triangle.

use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::Diagonals;
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// Keeps the `uplo` triangle with the diagonal, and zeroes the other. A factor can then go into a
/// general product. A need not be square. Collective; returns at once.
///
/// # Errors
///
/// That of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 2.0], [3.0, 4.0]].view())?;
/// dlaf::keep_triangle(&mut grid, Uplo::Lower, &mut a);
/// assert_eq!(a.to_array(&mut grid)?, array![[1.0, 0.0], [3.0, 4.0]]);
/// dlaf::mirror_triangle(&mut grid, Uplo::Lower, &mut a);
/// assert_eq!(a.to_array(&mut grid)?, array![[1.0, 3.0], [3.0, 4.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn keep_triangle<T: Scalar>(grid: &mut Grid, uplo: Uplo, a: &mut Matrix<T>) -> Pending {
    start_keeping(grid, uplo, &mut a.any)
}

/// Completes the Hermitian matrix that has the `uplo` triangle of a square `a`. The other triangle
/// becomes its conjugate transpose, and the diagonal becomes real. Otherwise like [`keep_triangle`].
pub fn mirror_triangle<T: Scalar>(grid: &mut Grid, uplo: Uplo, a: &mut Matrix<T>) -> Pending {
    start_mirroring(grid, uplo, &mut a.any)
}

fn start_keeping(grid: &mut Grid, uplo: Uplo, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "keep_triangle");
    request.choice("triangle", uplo);
    let change = Change::of(Role::Opaque).leaving(a.contents().only(uplo));
    let a = uplo.view(request.write("A", a, change));
    request.start(async move |call| a.fill(&call, 0.0, Diagonals::ABOVE))
}

fn start_mirroring(grid: &mut Grid, uplo: Uplo, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "mirror_triangle");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    let a = uplo.view(request.write("A", a, Change::of(Role::Hermitian(uplo))));
    request.start(async move |call| a.mirror(&call).await)
}
