//! A call's matrices: what it takes them for, what it leaves in them, and its places in their queues.

use std::sync::Arc;

use num_complex::Complex;

use super::Request;
use crate::matrix::{Axis, Contents, Fallout, OperandId, Outcome, Role, Tile, Touch, Undo, Write};
use crate::task::Mode;
use crate::{Error, Matrix, Scalar};

/// One place in the queue of each of a matrix's tiles on this rank.
pub(crate) struct Reserved<T> {
    pub rows: Axis,
    pub cols: Axis,
    /// Empty if this rank objects to the call, whose body then never runs.
    pub tiles: Vec<Tile<T>>,
}

/// What a call does to a matrix that it writes.
pub(crate) struct Change {
    /// None if it replaces every entry unread, and so makes a failed matrix good.
    takes: Option<Role>,
    leaves: Contents,
    undo: Undo,
}

impl Change {
    /// It computes new entries from the old ones.
    pub fn of(role: Role) -> Self {
        Self { takes: Some(role), ..Self::overwrite() }
    }

    pub fn overwrite() -> Self {
        Self { takes: None, leaves: Contents::default(), undo: Undo::IfRefused }
    }

    /// It starts by multiplying the matrix by `factor`.
    pub fn scaled_by(factor: Complex<f64>) -> Self {
        if factor == Complex::ZERO { Self::overwrite() } else { Self::of(Role::General) }
    }

    /// Without this, the result is a general matrix.
    pub fn leaving(self, leaves: Contents) -> Self {
        Self { leaves, ..self }
    }

    pub fn undo(self, undo: Undo) -> Self {
        Self { undo, ..self }
    }
}

impl Request<'_> {
    pub fn read<T: Scalar>(
        &mut self,
        name: &'static str,
        matrix: &Matrix<T>,
        role: Role,
    ) -> Reserved<T> {
        self.operand(name, matrix, Some(role), None)
    }

    pub fn write<T: Scalar>(
        &mut self,
        name: &'static str,
        matrix: &mut Matrix<T>,
        Change { takes, leaves, undo }: Change,
    ) -> Reserved<T> {
        self.run_on(matrix.device());
        self.operand(name, matrix, takes, Some(Write { leaves, reads: takes.is_some(), undo }))
    }

    pub(super) fn describe<T: Scalar>(&mut self, name: &'static str, matrix: &Matrix<T>) {
        let (size, block) = (matrix.size(), matrix.block_size());
        let device = if matrix.device().is_gpu() { "a GPU" } else { "the host" };
        self.ballot.item("scalar type", name, format_args!("{:?}", T::TYPE));
        self.ballot.item("device", name, device);
        self.ballot.item("size", name, format_args!("{}x{}", size.0, size.1));
        self.ballot.item("block size", name, format_args!("{}x{}", block.0, block.1));
        self.ballot.item("source rank", name, format_args!("{:?}", matrix.source_rank()));
    }

    fn operand<T: Scalar>(
        &mut self,
        name: &'static str,
        matrix: &Matrix<T>,
        takes: Option<Role>,
        write: Option<Write>,
    ) -> Reserved<T> {
        let (grid, mode) = (self.grid.id, if write.is_some() { Mode::Write } else { Mode::Read });
        let at_home = matrix.family().mixes_with(&self.grid.family);
        match matrix.family().id {
            _ if !at_home => self.ballot.item("grid", name, "a foreign grid"),
            id if id == self.grid.family.id => self.ballot.item("grid", name, "this grid"),
            id => self.ballot.item("grid", name, format_args!("grid {id}")),
        }
        self.describe(name, matrix);
        let (mut history, handle) = (matrix.history.lock(), Arc::downgrade(&matrix.history));
        self.ballot.item(
            "history",
            name,
            history.describe(grid, (takes.is_some(), write.is_some())),
        );

        let mut reserved = Reserved { rows: matrix.rows, cols: matrix.cols, tiles: Vec::new() };
        let refusal = match at_home {
            true => self.admission.as_ref().err().cloned(),
            false => Some(Error::invalid(format!(
                "{name} was made by another runtime, or on other ranks, or on these in another order"
            ))),
        };
        if let Some(error) = refusal {
            // The call never touches the matrix, but its readers must not take it for the result.
            // Once the runtime has ended there are none, and the old entries can still be fetched.
            if write.as_ref().is_some_and(|w| w.undo == Undo::Never || error != Error::RuntimeEnded)
            {
                let fallout = Fallout { operands: vec![handle], causes: Vec::new() };
                let outcome = Outcome::refused_here(self.name(), error.clone(), fallout);
                self.fallout.causes.push(outcome.clone());
                history.record(Touch { id: None, outcome, write });
            }
            self.require(Err(error));
            return reserved;
        }
        match matrix.reserve(mode) {
            Ok(tiles) => reserved.tiles = tiles,
            Err(error) => self.require(Err(error)),
        }
        if let Some(role) = takes {
            // Through the vote, so that a body finds its inputs alike on all ranks.
            self.require(history.filling_failure().map_or(Ok(()), Err));
            self.inputs.extend(history.outcome());
            self.misuse =
                self.misuse.take().or(history.contents().check(self.name(), name, role).err());
        }
        let id = Some(OperandId { grid, call: self.grid.comm.next_call(), name });
        history.record(Touch { id, outcome: self.judge.outcome().clone(), write });
        self.fallout.operands.push(handle);
        reserved
    }
}
