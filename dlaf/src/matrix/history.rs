//! What has been done to a matrix: by which calls, whether they succeeded, and what they left.

use std::collections::BTreeMap;
use std::fmt;

use super::{Contents, Outcome, Start};
use crate::node::digest;
use crate::{Error, Result};

/// Names an operand of a call alike on every rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OperandId {
    pub grid: u64,
    pub call: u64,
    pub name: &'static str,
}

/// One call's use of a matrix.
pub(crate) struct Touch {
    /// None if the call cannot take the matrix at all.
    pub id: Option<OperandId>,
    pub outcome: Outcome,
    /// None if it only reads.
    pub write: Option<Write>,
}

pub(crate) struct Write {
    pub leaves: Contents,
    /// Whether the new entries depend on the old ones.
    pub reads: bool,
    pub undo: Undo,
}

/// After which failures a matrix is as it was before the call, once the caller has received them.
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
    fn is_unmatched(&self) -> bool {
        self.outcome.start_now() == Some(Start::Unmatched)
            && self.write.as_ref().is_none_or(|write| write.undo != Undo::Never)
    }

    /// Of a call that has ended.
    fn can_be_undone(&self) -> bool {
        let refused = self.outcome.start_now() != Some(Start::Running);
        match self.write.as_ref().map(|write| write.undo) {
            Some(Undo::IfRefused) => refused,
            Some(Undo::IfSpared) => refused || self.outcome.has_spared(),
            _ => false,
        }
    }

    fn is_final(&self) -> bool {
        self.outcome.verdict_now().is_some() && !self.is_unmatched() && !self.can_be_undone()
    }

    /// The write, unless it has been undone.
    fn standing_write(&mut self) -> Option<&mut Write> {
        self.write.as_mut().filter(|write| write.undo != Undo::Done)
    }
}

/// Ranks vote on this. If they agree, they mean the same matrix, and calls wait for each other in
/// the same order everywhere, even across forks, so there can be no cycle.
///
/// It changes only on the user's threads, and never with the timing of a call.
#[derive(Default)]
pub(crate) struct History {
    past: State,
    /// The calls since, of which some may yet be undone.
    recent: Vec<Touch>,
    now: State,
}

#[derive(Clone, Default)]
struct State {
    /// The last call to take it for writing.
    writer: Writer,
    /// The last whose writing stands.
    source: Writer,
    /// A digest of the set of calls that have read it since the last writer.
    readers: u64,
    /// Before any writer, the first reader on each grid, which alone tells it from its like.
    first_readers: BTreeMap<u64, OperandId>,
    /// Whether the entries are good. A matrix that has been filled has none.
    outcome: Option<Outcome>,
    contents: Contents,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Writer {
    #[default]
    Nobody,
    Call(OperandId),
    /// A call that could not take it.
    Stranger,
    /// Only ever a source.
    User,
}

impl State {
    fn apply(&mut self, Touch { id, outcome, write }: &Touch) {
        if let Some(write) = write {
            self.writer = id.map_or(Writer::Stranger, Writer::Call);
            (self.readers, self.first_readers) = Default::default();
            if write.undo != Undo::Done {
                (self.source, self.contents) = (self.writer, write.leaves);
                self.outcome = Some(outcome.clone());
            }
        } else if let Some(id) = id {
            // A sum, because threads on forks may read in any order.
            self.readers = self.readers.wrapping_add(digest(id));
            if self.writer == Writer::Nobody {
                self.first_readers.entry(id.grid).or_insert(*id);
            }
        }
    }
}

impl History {
    pub fn outcome(&self) -> Option<Outcome> {
        self.now.outcome.clone()
    }

    /// Why this rank could not fill the matrix, of which the others know nothing.
    pub fn filling_failure(&self) -> Option<Error> {
        let outcome =
            self.outcome().filter(|_| matches!(self.now.source, Writer::Nobody | Writer::User));
        Some(outcome?.verdict_now()?.err()?.error)
    }

    pub fn contents(&self) -> Contents {
        self.now.contents
    }

    pub fn record(&mut self, touch: Touch) {
        // Only now and then, so that a long queue of calls takes linear time.
        if self.recent.len().is_power_of_two() {
            self.forget();
        }
        self.now.apply(&touch);
        self.recent.push(touch);
    }

    /// Moves what can no longer make a difference into the past.
    fn forget(&mut self) {
        let hides_all_before =
            |touch: &mut Touch| touch.standing_write().is_some() && touch.is_final();
        let hidden = self.recent.iter_mut().rposition(hides_all_before).unwrap_or(0);
        let count = hidden + self.recent[hidden..].iter().take_while(|t| t.is_final()).count();
        self.recent.drain(..count).for_each(|touch| self.past.apply(&touch));
    }

    /// Gives the matrix back what it held before a call that has failed, if that is still there.
    pub(super) fn undo(&mut self, call: &Outcome) {
        let is_due = |touch: &Touch| touch.outcome.is(call) && touch.can_be_undone();
        if let Some(first) = self.recent.iter().rposition(is_due) {
            let mut writes = self.recent[first..].iter_mut().filter_map(Touch::standing_write);
            writes.next().into_iter().for_each(|write| write.undo = Undo::Done);
            // The calls that were to go on from a refused one's result are refused in their turn.
            if call.start_now() != Some(Start::Running) {
                writes.take_while(|write| write.reads).for_each(|write| write.undo = Undo::Done);
            }
        }
        self.recent.retain(|touch| !(touch.outcome.is(call) && touch.is_unmatched()));
        self.forget();
        self.replay();
    }

    fn replay(&mut self) {
        self.now = self.past.clone();
        self.recent.iter().for_each(|touch| self.now.apply(touch));
    }

    /// Waits for the votes of the calls so far, and strikes out those in which the ranks may have
    /// meant different matrices. It is for the user's thread, which is about to fill the matrix.
    pub fn close_books(&mut self) {
        self.recent.iter().for_each(|touch| _ = pollster::block_on(touch.outcome.start()));
        self.recent.retain(|touch| !touch.is_unmatched());
        self.replay();
    }

    /// The user has given it new entries, or has failed to. It is still the same matrix.
    pub fn filled(&mut self, result: Result<()>) {
        self.now.outcome = result.is_err().then(|| Outcome::ended(result));
        self.now.contents = Contents::default();
        if self.now.writer != Writer::Nobody {
            self.now.source = Writer::User;
        }
        self.past = self.now.clone();
        self.recent.clear();
    }

    /// What a call on a grid waits for, and what it finds if it `reads`. One that `writes` also waits
    /// for the readers.
    pub fn describe(&self, grid: u64, (reads, writes): (bool, bool)) -> impl fmt::Display {
        let State { writer, source, readers, ref first_readers, .. } = self.now;
        fmt::from_fn(move |formatter| {
            write!(formatter, "{writer}")?;
            match source {
                _ if !reads || source == writer => {}
                Writer::User => write!(formatter, ", refilled")?,
                _ => write!(formatter, ", put back to {source}")?,
            }
            match first_readers.get(&grid) {
                _ if writes && readers != 0 => write!(formatter, " (since read by {readers:x})"),
                Some(OperandId { call, name, .. }) => {
                    write!(formatter, " (first read as {name} by call {call})")
                }
                None => Ok(()),
            }
        })
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Nobody | Self::User => write!(formatter, "a fresh matrix"),
            Self::Stranger => write!(formatter, "the result of a call that could not take it"),
            Self::Call(OperandId { grid: 0, call, name }) => {
                write!(formatter, "the result of call {call} in {name}")
            }
            Self::Call(OperandId { grid, call, name }) => {
                write!(formatter, "the result of call {call} on grid {grid:x} in {name}")
            }
        }
    }
}
