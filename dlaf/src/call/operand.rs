//! A call's matrices: what it takes them for, what it leaves in them, and its places in their queues.

use std::sync::{Arc, Weak};

use num_complex::Complex;

use super::request::Request;
use crate::matrix::{
    Actor, AnyMatrix, Axis, Contents, Fallout, OperandId, Outcome, Record, Role, Tile, Touch, Undo,
    Undoable, Write,
};
use crate::task::Mode;
use crate::{Device, Error};

/// One place in the queue of each of a matrix's tiles on this rank.
pub(crate) struct Reserved {
    pub rows: Axis,
    pub cols: Axis,
    pub device: Device,
    /// Empty if this rank objects to the call, whose body then never runs.
    pub tiles: Vec<Tile>,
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
    pub fn read(&mut self, name: &'static str, matrix: &AnyMatrix, role: Role) -> Reserved {
        self.operand(name, matrix, Use::Read(role))
    }

    /// The call runs on the device of the last matrix that it writes.
    pub fn write(
        &mut self,
        name: &'static str,
        matrix: &mut AnyMatrix,
        change: Change,
    ) -> Reserved {
        self.run_on(matrix.device());
        self.operand(name, matrix, Use::Write(change))
    }

    /// Names a result that is no matrix, so that later calls can vote on it.
    pub fn produce(&mut self, name: &'static str, record: &Record) {
        self.describe_grid(name, record);
        self.touch(name, record, Use::Write(Change::overwrite().undo(Undo::Never)), |_| Ok(()));
    }

    /// Takes such a result. The call fails if the one that produced it does.
    pub fn consume(&mut self, name: &'static str, record: &Record) {
        self.describe_grid(name, record);
        self.touch(name, record, Use::Read(Role::Opaque), |_| Ok(()));
    }

    fn describe_grid(&mut self, name: &'static str, Record { family, .. }: &Record) {
        match family.id {
            _ if !family.mixes_with(&self.grid.family) => {
                self.ballot.item("grid", name, "a foreign grid")
            }
            id if id == self.grid.family.id => self.ballot.item("grid", name, "this grid"),
            id => self.ballot.item("grid", name, format_args!("grid {id}")),
        }
    }

    fn operand(&mut self, name: &'static str, matrix: &AnyMatrix, how: Use) -> Reserved {
        self.describe_grid(name, &matrix.record);
        self.describe(name, matrix);
        self.scalar = matrix.scalar;
        let mut tiles = Vec::new();
        self.touch(name, &matrix.record, how, |mode| matrix.reserve(mode).map(|all| tiles = all));
        Reserved { rows: matrix.rows, cols: matrix.cols, device: matrix.device().clone(), tiles }
    }

    /// Why the call cannot so much as queue for an operand.
    fn obstacle(&self, name: &str, record: &Record, mode: Mode) -> Option<Error> {
        if !record.family.mixes_with(&self.grid.family) {
            return Some(Error::invalid(format!(
                "{name} was made by another runtime, or on other ranks, or on these in another order"
            )));
        }
        // Borrows rule this out, unless a handle has been swapped out of a `PartMut`.
        let clash = self.taken.iter().find(|(_, other, other_mode)| {
            (mode, *other_mode) != (Mode::Read, Mode::Read) && record.overlaps(other)
        });
        let clash =
            clash.map(|(other, ..)| Error::invalid(format!("{other} and {name} share entries")));
        self.admission.as_ref().err().cloned().or(clash)
    }

    fn touch(
        &mut self,
        name: &'static str,
        record: &Record,
        how: Use,
        reserve: impl FnOnce(Mode) -> crate::Result<()>,
    ) {
        let (grid, area, mut history) = (self.grid.id, record.area.clone(), record.history.lock());
        let (mode, takes, change) = match how {
            Use::Read(role) => (Mode::Read, Some(role), None),
            Use::Write(change) => (Mode::Write, change.takes, Some(change)),
        };
        self.ballot.item("history", name, history.now().describe(&area, grid, takes, mode));
        let inputs = takes.map_or(Vec::new(), |_| history.now().outcomes(&area));
        let write = change.map(|Change { leaves, undo, .. }| Write {
            leaves,
            inputs: inputs.clone(),
            undo,
        });
        let handle = Arc::downgrade(&record.history) as Weak<dyn Undoable>;

        if let Some(error) = self.obstacle(name, record, mode) {
            // The call never touches the matrix, but its readers must not take it for the result.
            // Once the runtime has ended there are none, and the old entries can still be fetched.
            if write.as_ref().is_some_and(|w| w.undo == Undo::Never || error != Error::RuntimeEnded)
            {
                let fallout = Fallout { operands: vec![handle], causes: Vec::new() };
                let outcome = Outcome::refused_here(self.name(), error.clone(), fallout);
                self.fallout.causes.push(outcome.clone());
                history.record(Touch { area, actor: Actor::Stranger, outcome, write });
            }
            return self.require(Err(error));
        }
        self.require(reserve(mode));
        if let Some(role) = takes {
            // Through the vote, so that a body finds its inputs alike on all ranks.
            self.require(history.now().filling_failure(&area).map_or(Ok(()), Err));
            let misuse = history.now().check(&area, self.name(), name, role).err();
            self.misuse = self.misuse.take().or(misuse);
        }
        self.inputs.extend(inputs);
        let actor = Actor::Call(OperandId { grid, call: self.grid.comm.next_call(), name });
        history.record(Touch { area, actor, outcome: self.judge.outcome().clone(), write });
        self.fallout.operands.push(handle);
        self.taken.push((name, record.clone(), mode));
    }
}

enum Use {
    Read(Role),
    Write(Change),
}
