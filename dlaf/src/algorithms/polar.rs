//! The polar decomposition.

use num_complex::Complex;

use super::multiply::add_product;
use super::svd::decompose;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Diagonals, Multiplicand, Scaling, View, check_result};
use crate::{Grid, Matrix, Pending, Scalar};

/// Finds `A = U·H`, where H is Hermitian and positive semidefinite, and U overwrites `a`.
///
/// U is the nearest matrix to A that has orthonormal columns, or rows if A is wide. That holds for a singular A
/// too. If there is an `h`, it is square with A's columns, and gets both triangles of H. Both come from the
/// [`svd`](crate::svd), in about 16n³ flops. Collective; returns at once, and fails as that does.
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[0.0, -3.0], [2.0, 0.0]].view())?;
/// let mut h = Matrix::zeros(&grid, (2, 2))?;
/// dlaf::polar(&mut grid, &mut a, Some(&mut h)).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[0.0, -1.0], [1.0, 0.0]]);
/// let error = h.to_array(&mut grid)? - array![[2.0_f64, 0.0], [0.0, 3.0]];
/// assert!(error.iter().all(|entry| entry.abs() < 1e-14));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn polar<T: Scalar>(grid: &mut Grid, a: &mut Matrix<T>, h: Option<&mut Matrix<T>>) -> Pending {
    start(grid, &mut a.any, h.map(|h| &mut h.any))
}

fn start(grid: &mut Grid, a: &mut AnyMatrix, h: Option<&mut AnyMatrix>) -> Pending {
    let mut request = Request::new(grid, "polar");
    request.option("H", if h.is_some() { "wanted" } else { "not wanted" });
    let h = h.map(|h| {
        request.require_square("H", h.size());
        request.require_shapes(&[("A", a.size(), ('m', 'n')), ("H", h.size(), ('n', 'n'))]);
        View::from(request.write("H", h, Change::overwrite()))
    });
    let a = View::from(request.write("A", a, Change::of(Role::General)));
    request.start(async move |call| split(&call, &a, h).await).unless_failed()
}

async fn split(call: &Call, a: &View, h: Option<View>) -> Option<()> {
    let ((m, n), Scaling(scale)) =
        (a.dim(), Scaling::of_input(call, "A", a, Scaling::for_squares_of).await?);
    let [u, w] = [m, n].map(|rows| a.temporary_matrix(call, (rows, m.min(n))));
    let values = decompose(call, a, [Some(u.clone()), Some(w.clone())]).await?; // A = U·Σ·Wᵀ
    call.begin_stage("products");
    a.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &u.into(), &w.t().into(), a).await; // U·Vᴴ
    let Some(h) = h else { return Some(()) };

    w.t().scale_rows(call, &Vec::from_iter(values.iter().map(|value| value.sqrt().into())));
    let (call, root) = (&h.at_home(call), Multiplicand::from(w).conjugate());
    h.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &root, &root.adjoint(), &h).await; // H = V·Σ·Vᴴ
    h.mirror(call).await;
    h.scale(call, scale.recip().into(), Diagonals::ALL);
    check_result(call, &h, Diagonals::ALL);
    Some(())
}
