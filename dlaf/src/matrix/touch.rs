//! One use of some entries of a matrix.

use super::contents::Contents;
use super::outcome::{Outcome, Start};
use crate::area::Area;

/// Names an operand of a call alike on every rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct OperandId {
    pub grid: u64,
    pub call: u64,
    pub name: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Actor {
    Nobody,
    Call(OperandId),
    /// A call that could not take the matrix at all.
    Stranger,
    /// The program, which has filled the entries or has failed to.
    User,
}

pub(crate) struct Touch {
    pub area: Area,
    pub actor: Actor,
    pub outcome: Outcome,
    /// None if it only reads.
    pub write: Option<Write>,
}

pub(crate) struct Write {
    pub leaves: Contents,
    /// The calls that wrote the old entries, if the new ones depend on them.
    pub inputs: Vec<Outcome>,
    pub undo: Undo,
}

/// After which failures the entries are as they were before the call, once the caller has received them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Undo {
    /// The matrix was made for the call, and had no entries before.
    Never,
    IfRefused,
    /// Or if the call [has spared](Outcome::has_spared) it.
    IfSpared,
    /// It has happened.
    Done,
}

impl Touch {
    pub(super) fn is_unmatched(&self) -> bool {
        self.outcome.start_now() == Some(Start::Unmatched)
            && self.write.as_ref().is_none_or(|write| write.undo != Undo::Never)
    }

    /// Of a call that has ended.
    pub(super) fn can_be_undone(&self) -> bool {
        let refused = self.outcome.start_now() != Some(Start::Running);
        match self.write.as_ref().map(|write| write.undo) {
            Some(Undo::IfRefused) => refused,
            Some(Undo::IfSpared) => refused || self.outcome.has_spared(),
            _ => false,
        }
    }

    pub(super) fn is_final(&self) -> bool {
        self.outcome.verdict_now().is_some() && !self.is_unmatched() && !self.can_be_undone()
    }

    /// Whether it is a write that has not been undone.
    pub(super) fn stands(&self) -> bool {
        self.write.as_ref().is_some_and(|write| write.undo != Undo::Done)
    }
}
