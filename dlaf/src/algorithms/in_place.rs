//! What the calls that overwrite one triangle of a square matrix have in common.

use crate::call::{Call, Change, Request};
use crate::kernel::Blend;
use crate::matrix::{Kind, Role, default_block, needs_square_copy};
use crate::view::{Diagonals, View, redistribute};
use crate::{Grid, Matrix, Pending, Scalar, Uplo, node};

pub(super) struct InPlace<'g, T> {
    pub request: Request<'g>,
    a: View<T>,
}

impl<'g, T: Scalar> InPlace<'g, T> {
    /// For a call that takes the triangle in a role, and leaves another kind of thing there.
    pub fn new(
        grid: &'g mut Grid,
        call: &'static str,
        uplo: Uplo,
        (name, a): (&'static str, &mut Matrix<T>),
        (role, kind): (Role, Kind),
    ) -> Self {
        let mut request = Request::new(grid, call);
        request.choice("triangle", uplo);
        let change = Change::of(role).leaving(a.contents().leaving(call, (uplo, role), kind));
        let a = square_operand(&mut request, uplo, (name, a), change);
        Self { request, a }
    }

    /// Runs `body` on a lower triangle with square tiles.
    pub fn start<V, F>(self, body: impl FnOnce(Call, View<T>) -> F + Send + 'static) -> Pending<V>
    where
        V: Send + Sync + 'static,
        F: Future<Output = V> + Send,
    {
        let Self { request, a } = self;
        request.start(
            |call| async move { with_square_tiles(&call, a, |a| body(call.clone(), a)).await },
        )
    }
}

/// A matrix of which a call writes one triangle.
pub(super) fn square_operand<T: Scalar>(
    request: &mut Request,
    uplo: Uplo,
    (name, a): (&'static str, &mut Matrix<T>),
    change: Change,
) -> View<T> {
    request.require_square(name, a.size());
    let (block, ranks) = (a.block_size(), a.rows.line.len.max(a.cols.line.len));
    let fast = default_block::<T>(a.device(), a.size().0, ranks);
    if needs_square_copy(block, fast, a.size().0) && !a.device().is_gpu() {
        // Only the copy's tiles in the triangle take memory.
        let bytes = a.rows.local_len() * a.cols.local_len() * size_of::<T>() / 2;
        request.require(node::check_free_memory(bytes));
    }
    uplo.view(request.write(name, a, change))
}

/// A copy of a lower triangle, if its own tiles are not square or too fine.
pub(super) async fn square_tiled_copy<T: Scalar>(call: &Call, a: &View<T>) -> Option<View<T>> {
    let twin = a.square_tiled_twin(call)?;
    redistribute(call, Blend::copy_of(Diagonals::LOWER), a, &twin).await;
    Some(twin)
}

/// Has `work` change a lower triangle, or that copy, which is then written back.
pub(super) async fn with_square_tiles<T: Scalar, F: Future>(
    call: &Call,
    a: View<T>,
    work: impl FnOnce(View<T>) -> F,
) -> F::Output {
    let Some(twin) = square_tiled_copy(call, &a).await else { return work(a).await };
    let result = work(twin.clone()).await;
    redistribute(call, Blend::copy_of(Diagonals::LOWER), &twin, &a).await;
    result
}
