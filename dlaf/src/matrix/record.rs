//! An operand's place in a history.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::contents::Contents;
use super::history::History;
use super::outcome::Outcome;
use super::touch::{Actor, Touch, Undo, Write};
use crate::Result;
use crate::area::Area;
use crate::grid::Family;

/// By this a call names a matrix, a part of one, or another result that later calls take.
#[derive(Clone)]
pub(crate) struct Record {
    pub family: Arc<Family>,
    pub history: Arc<Mutex<History>>,
    pub area: Area,
}

impl Record {
    /// Something that has no entries can still be failed, so it counts as having one.
    pub fn new(family: &Arc<Family>, (rows, cols): (usize, usize)) -> Self {
        let area = Area { rows: 0..rows.max(1), cols: 0..cols.max(1) };
        let history = Arc::new(Mutex::new(History::new(area.clone())));
        Self { family: Arc::clone(family), history, area }
    }

    /// An empty part inherits nothing, and so has a history of its own.
    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        if rows.is_empty() || cols.is_empty() {
            return Self::new(&self.family, (0, 0));
        }
        let (top, left) = self.area.corner();
        let area = Area {
            rows: top + rows.start..top + rows.end,
            cols: left + cols.start..left + cols.end,
        };
        Self { family: Arc::clone(&self.family), history: Arc::clone(&self.history), area }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.history, &other.history) && self.area.overlaps(&other.area)
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        self.history.lock().now().outcomes(&self.area)
    }

    pub fn contents(&self) -> Contents {
        self.history.lock().now().contents(&self.area)
    }

    pub fn is_result_of(&self, call: &Outcome) -> bool {
        self.history.lock().now().is_result_of(&self.area, call)
    }

    /// Waits for the votes of the calls so far, and strikes out those in which the ranks may have
    /// meant different matrices. It is for the user's thread, which is about to fill the entries.
    pub fn close_books(&self) {
        // Meanwhile, a thread that has another part must be able to make its calls.
        let calls = self.history.lock().calls_inside(&self.area);
        calls.iter().for_each(|call| _ = pollster::block_on(call.start()));
        self.history.lock().strike_unmatched_inside(&self.area);
    }

    /// The user has given new entries, or has failed to. It is still the same matrix.
    pub fn filled(&self, result: Result<()>) {
        let write =
            Some(Write { leaves: Contents::default(), inputs: Vec::new(), undo: Undo::Never });
        let (area, outcome) = (self.area.clone(), Outcome::ended(result));
        self.history.lock().record(Touch { area, actor: Actor::User, outcome, write });
    }
}
