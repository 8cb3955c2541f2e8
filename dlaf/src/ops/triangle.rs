//! Triangular matrices as operands.
//!
//! Transposing and conjugating turn every side, triangle and operation into one of two cases: a
//! lower or an upper triangle on the left. These differ only in the direction of their steps.

use std::ops::Range;

use dlaf_kernels::{Diagonals, Divisors, Form};

use crate::backend::Next;
use crate::call::Call;
use crate::view::{Multiplicand, View};

#[derive(Clone)]
pub(crate) struct Triangle {
    pub view: View,
    pub form: Form,
}

/// One block of a triangle's diagonal.
pub(crate) struct Step {
    pub block: Range<usize>,
    /// The other rows in which its columns have entries.
    pub rest: Range<usize>,
    pub both: Range<usize>,
}

impl Triangle {
    pub fn t(&self) -> Self {
        self.t_if(true)
    }

    pub fn t_if(&self, transpose: bool) -> Self {
        let form = Form { upper: self.form.upper != transpose, ..self.form };
        Self { view: self.view.t_if(transpose), form }
    }

    pub fn conjugate_if(self, conjugate: bool) -> Self {
        Self { form: Form { conjugate: self.form.conjugate != conjugate, ..self.form }, ..self }
    }

    pub fn adjoint(&self) -> Self {
        self.t().conjugate_if(true)
    }

    /// With ones in the place of the entries on its diagonal.
    pub fn with_unit_diagonal(self) -> Self {
        Self { form: Form { diagonal: Divisors::Unit, ..self.form }, ..self }
    }

    /// A part or a copy of the view, read in the same way.
    pub fn map(&self, view: impl FnOnce(&View) -> View) -> Self {
        Self { view: view(&self.view), form: self.form }
    }

    /// The diagonals whose entries it reads.
    pub fn stored(&self) -> Diagonals {
        let lower =
            if self.form.diagonal == Divisors::Unit { Diagonals::BELOW } else { Diagonals::LOWER };
        if self.form.upper { lower.t() } else { lower }
    }

    /// The tile rows of `b`, in the order of substitution.
    pub fn steps(&self, b: &View) -> Vec<Step> {
        let n = b.rows.len();
        match self.form.upper {
            true => (b.diagonal_blocks().rev())
                .map(|block| Step { rest: 0..block.start, both: 0..block.end, block })
                .collect(),
            false => (b.diagonal_blocks())
                .map(|block| Step { rest: block.end..n, both: block.start..n, block })
                .collect(),
        }
    }

    /// Where substitution goes on after a step.
    pub fn next(&self) -> Next {
        if self.form.upper { Next::LastRow } else { Next::FirstRow }
    }

    /// The columns of a step.
    pub fn column(&self, step: &Step) -> Self {
        self.map(|view| view.part(step.both.clone(), step.block.clone()))
    }

    /// Their tile on the diagonal.
    pub fn corner(&self, step: &Step) -> Self {
        self.map(|view| view.part(step.block.clone(), step.block.clone()))
    }

    /// Those columns beside this rank's rows of `b`: the triangular tile, and the rest.
    pub fn split_beside(&self, call: &Call, step: &Step, b: &View) -> (Self, Multiplicand) {
        let column = self.column(step).view.beside(call, &b.in_rows(step.both.clone()));
        let part = |rows: &Range<usize>| {
            column.in_rows(rows.start - step.both.start..rows.end - step.both.start)
        };
        let rest = Multiplicand::from(part(&step.rest)).conjugate_if(self.form.conjugate);
        (self.map(|_| part(&step.block)), rest)
    }

    /// The same as one panel.
    pub fn whole_beside(&self, call: &Call, step: &Step, b: &View) -> Multiplicand {
        let column = self.column(step).map(|view| view.beside(call, &b.in_rows(step.both.clone())));
        let column = Multiplicand::from(column.written_out(call));
        column.conjugate_if(self.form.conjugate).within(self.form.diagonals())
    }

    /// A tile row or column of it, whose tile on the diagonal has its zeros and ones written out.
    /// It is not conjugated.
    pub fn written_out(&self, call: &Call) -> View {
        View::from_tiles(self.view.rows, self.view.cols, |i, j| {
            let tile = self.view.get(i, j)?;
            Some(if i.start == j.start { call.triangular_copy(&tile, self.form) } else { tile })
        })
    }
}

impl View {
    /// Its lower triangle as a Cholesky factor, whose diagonal counts as real.
    pub fn as_factor(&self) -> Triangle {
        Triangle { view: self.clone(), form: Form::FACTOR }
    }

    pub fn as_lower(&self) -> Triangle {
        Triangle { view: self.clone(), form: Form { diagonal: Divisors::Whole, ..Form::FACTOR } }
    }

    pub fn as_upper(&self) -> Triangle {
        self.t().as_lower().t()
    }
}
