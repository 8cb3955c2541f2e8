//! Views as products read them.

use dlaf_kernels::Diagonals;

use super::rectangle::View;

/// A view as a product reads it.
#[derive(Clone)]
pub(crate) struct Multiplicand {
    pub view: View,
    pub conjugate: bool,
    /// Beyond these diagonals of its matrix it holds zeros, which a product may skip.
    pub nonzero: Diagonals,
}

impl From<View> for Multiplicand {
    fn from(view: View) -> Self {
        Self { view, conjugate: false, nonzero: Diagonals::ALL }
    }
}

impl Multiplicand {
    pub fn t(&self) -> Self {
        Self { view: self.view.t(), conjugate: self.conjugate, nonzero: self.nonzero.t() }
    }

    pub fn conjugate_if(self, conjugate: bool) -> Self {
        Self { conjugate: self.conjugate != conjugate, ..self }
    }

    pub fn conjugate(self) -> Self {
        self.conjugate_if(true)
    }

    pub fn adjoint(&self) -> Self {
        self.t().conjugate()
    }

    pub fn within(self, nonzero: Diagonals) -> Self {
        Self { nonzero, ..self }
    }

    /// A part or a copy of the view, read in the same way.
    pub fn map(&self, view: impl FnOnce(&View) -> View) -> Self {
        Self { view: view(&self.view), ..*self }
    }
}

/// A panel P as the update of a square matrix needs it.
pub(crate) struct Spread {
    /// P. A rank has the tiles that lie beside its rows of the matrix.
    pub beside_rows: Multiplicand,
    /// Pᵀ. A rank has the tiles that lie above its columns of the matrix.
    pub above_cols: Multiplicand,
}

impl Spread {
    /// The same panel, as the transposed matrix needs it.
    pub fn t(&self) -> Self {
        Self { beside_rows: self.above_cols.t(), above_cols: self.beside_rows.t() }
    }

    pub fn conjugate_if(self, conjugate: bool) -> Self {
        let Self { beside_rows, above_cols } = self;
        Self {
            beside_rows: beside_rows.conjugate_if(conjugate),
            above_cols: above_cols.conjugate_if(conjugate),
        }
    }

    pub fn conjugate(self) -> Self {
        self.conjugate_if(true)
    }

    /// With the knowledge that P is zero beyond some diagonals.
    pub fn within(self, nonzero: Diagonals) -> Self {
        let Self { beside_rows, above_cols } = self;
        Self {
            beside_rows: beside_rows.within(nonzero),
            above_cols: above_cols.within(nonzero.t()),
        }
    }
}

impl From<&View> for Multiplicand {
    fn from(view: &View) -> Self {
        view.clone().into()
    }
}

impl From<&Self> for Multiplicand {
    fn from(multiplicand: &Self) -> Self {
        multiplicand.clone()
    }
}
