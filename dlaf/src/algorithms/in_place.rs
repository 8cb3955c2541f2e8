//! What the calls that overwrite one triangle of a square matrix have in common.

use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Kind, Role};
use crate::ops::{Diagonals, Layout, View, check_room_for_square_tiles, with_layout};
use crate::{Pending, Uplo};

/// The triangle, as a lower one.
pub(super) struct InPlace(View);

impl InPlace {
    /// For a call that `takes` the triangle for one thing, and `leaves` another there.
    pub fn new(
        request: &mut Request,
        uplo: Uplo,
        name: &'static str,
        a: &mut AnyMatrix,
        takes: Role,
        leaves: Kind,
    ) -> Self {
        request.choice("triangle", uplo);
        let change =
            Change::of(takes).leaving(a.contents().leaving(request.name(), uplo, takes, leaves));
        Self(write_triangle(request, uplo, name, a, change))
    }

    /// Runs `body` on it in square tiles, which it may retire.
    pub fn start<V, F>(
        self,
        request: Request,
        body: impl FnOnce(Call, View) -> F + Send + 'static,
    ) -> Pending<V>
    where
        V: Clone + Send + Sync + 'static,
        F: Future<Output = V> + Send,
    {
        let Self(a) = self;
        request.start(move |call| async move {
            let layout = Layout::square_tiles(&call, &a, Diagonals::LOWER);
            with_layout(&call, a.for_the_last_time(), layout, body).await
        })
    }
}

pub(super) fn write_triangle(
    request: &mut Request,
    uplo: Uplo,
    name: &'static str,
    a: &mut AnyMatrix,
    change: Change,
) -> View {
    request.require_square(name, a.size());
    request.require(check_room_for_square_tiles(a));
    uplo.view(request.write(name, a, change))
}
