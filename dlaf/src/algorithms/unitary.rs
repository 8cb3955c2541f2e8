//! A unitary matrix that is stored as Householder reflectors.

use std::ops::Range;

use super::taus::Taus;
use crate::call::Call;
use crate::ops::{BlockReflector, Diagonals, Multiplicand, Next, View};

/// `Q = H(0)·H(1)·…`, where the vector of H(j) lies below the diagonal in column j.
#[derive(Clone)]
pub(super) struct Unitary {
    pub vectors: Multiplicand,
    pub taus: Taus,
}

impl Unitary {
    pub fn conjugate_if(self, conjugate: bool) -> Self {
        Self {
            vectors: self.vectors.conjugate_if(conjugate),
            taus: self.taus.conjugate_if(conjugate),
        }
    }

    /// `Z := Q·Z`, in which the last reflector acts first.
    pub async fn apply(&self, call: &Call, z: &View) {
        let call = &call.in_modulus().streaming();
        for k in self.blocks(call, z).rev() {
            call.next_step().await;
            let z2 = z.in_rows(k.start..z.rows.len());
            self.block(call, k, &z2).apply(call, &z2, Next::Nothing);
        }
    }

    /// `Z := Qᴴ·Z`
    pub async fn apply_adjoint(&self, call: &Call, z: &View) {
        let call = &call.in_modulus().streaming();
        for k in self.blocks(call, z) {
            call.next_step().await;
            let z2 = z.in_rows(k.start..z.rows.len());
            self.block(call, k, &z2).adjoint().apply(call, &z2, Next::Nothing);
        }
    }

    /// Writes the first columns of Q. No reflector changes a column of the identity before its own.
    pub async fn form(&self, call: &Call, q: &View) {
        let (call, (m, n)) = (&call.in_modulus().streaming(), q.dim());
        q.fill(call, 0.0, Diagonals::ALL);
        q.fill(call, 1.0, Diagonals::MAIN);
        for k in self.blocks(call, q).rev().filter(|k| k.start < n) {
            call.next_step().await;
            let q22 = q.part(k.start..m, k.start..n);
            self.block(call, k, &q22).apply(call, &q22, Next::Nothing);
        }
    }

    /// The reflectors that are applied as one. Their T must cost little beside that.
    fn blocks(
        &self,
        call: &Call,
        z: &View,
    ) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let ((m, n), most) =
            (self.vectors.view.dim(), call.tuning().reflectors.min(z.fast_block(call)));
        let count = if z.cols.len() == 0 { 0 } else { m.min(n) };
        let width = call.by_grain(most.min(z.cols.len().next_multiple_of(64).max(64)), 5);
        (0..count).step_by(width).map(move |first| first..count.min(first + width))
    }

    fn block(&self, call: &Call, k: Range<usize>, target: &View) -> BlockReflector {
        let panel = self.vectors.map(|vectors| vectors.column(&k));
        BlockReflector::from_factored(call, &panel, || self.taus.diagonal(call, k.clone()), target)
    }
}
