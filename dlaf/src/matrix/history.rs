//! What has been done to a matrix: by which calls, and which of them may yet be undone.

use parking_lot::Mutex;

use super::outcome::{Outcome, Start, Undoable};
use super::state::State;
use super::touch::{Touch, Undo};
use crate::area::Area;

/// Ranks vote on this. If they agree, they mean the same entries, and calls wait for each other in
/// the same order everywhere, even across forks, so there can be no cycle.
///
/// It changes only on the user's threads, and never with the timing of a call.
pub(crate) struct History {
    whole: Area,
    past: State,
    /// The touches since, of which some may yet be undone.
    recent: Vec<Touch>,
    now: State,
}

impl History {
    pub fn new(whole: Area) -> Self {
        let fresh = State::fresh(whole.clone());
        Self { whole, past: fresh.clone(), recent: Vec::new(), now: fresh }
    }

    pub fn now(&self) -> &State {
        &self.now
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
            |touch: &Touch| touch.area == self.whole && touch.stands() && touch.is_final();
        let hidden = self.recent.iter().rposition(hides_all_before).unwrap_or(0);
        let count = hidden + self.recent[hidden..].iter().take_while(|t| t.is_final()).count();
        self.recent.drain(..count).for_each(|touch| self.past.apply(&touch));
    }

    fn replay(&mut self) {
        self.now = self.past.clone();
        self.recent.iter().for_each(|touch| self.now.apply(touch));
    }

    /// The recent calls that have touched nothing outside an area.
    pub fn calls_inside(&self, area: &Area) -> Vec<Outcome> {
        let inside = self.recent.iter().filter(|touch| area.contains(&touch.area));
        inside.map(|touch| touch.outcome.clone()).collect()
    }

    /// Strikes out those of them in which the ranks may have meant different matrices.
    pub fn strike_unmatched_inside(&mut self, area: &Area) {
        let before = self.recent.len();
        self.recent.retain(|touch| !(area.contains(&touch.area) && touch.is_unmatched()));
        if self.recent.len() < before {
            self.replay();
        }
    }
}

impl Undoable for Mutex<History> {
    /// Gives the matrix back what it held before a call that has failed, if that is still there.
    fn undo(&self, call: &Outcome) {
        let history = &mut *self.lock();
        let is_refused = call.start_now() != Some(Start::Running);
        let mut undone = std::collections::HashSet::new();
        for touch in &mut history.recent {
            let is_due = touch.outcome.is(call) && touch.can_be_undone();
            let Some(write) = &mut touch.write else { continue };
            // The calls that were to go on from a refused one's result are refused in their turn.
            if is_due || write.inputs.iter().any(|input| undone.contains(&input.id())) {
                write.undo = Undo::Done;
                undone.extend(is_refused.then(|| touch.outcome.id()));
            }
        }
        history.recent.retain(|touch| !(touch.outcome.is(call) && touch.is_unmatched()));
        history.forget();
        history.replay();
    }
}
