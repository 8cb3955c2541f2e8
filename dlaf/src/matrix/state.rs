//! Who has last written and read each entry of a matrix, and what they have left.
//!
//! Threads on forks may use disjoint parts in any order, and that order decides how the matrix is
//! cut into cells. So no answer depends on the cuts.

use std::collections::{BTreeMap, BTreeSet};

use dlaf_node::digest;

use super::contents::{Contents, Role};
use super::outcome::Outcome;
use super::touch::{Actor, OperandId, Touch};
use crate::area::Area;
use crate::task::Mode;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct State {
    /// They are disjoint, and cover the matrix.
    cells: Vec<Cell>,
    /// For each area that has been read, a digest of the set of calls that have done so since it was
    /// last written as a whole.
    readers: Vec<(Area, u64)>,
    /// On each grid, the first call to read fresh entries, which alone tells them from their like.
    first_readers: BTreeMap<u64, OperandId>,
}

#[derive(Clone)]
struct Cell {
    area: Area,
    /// The last call to take it for writing.
    writer: Actor,
    /// The last whose writing stands.
    source: Actor,
    /// The operand of the source, whose triangles the contents are about.
    frame: Area,
    contents: Contents,
    /// Whether the entries are good. Those that have been filled have none.
    outcome: Option<Outcome>,
}

impl State {
    pub(super) fn fresh(area: Area) -> Self {
        let (writer, source, contents) = (Actor::Nobody, Actor::Nobody, Contents::default());
        let cell = Cell { frame: area.clone(), area, writer, source, contents, outcome: None };
        Self { cells: vec![cell], readers: Vec::new(), first_readers: BTreeMap::new() }
    }

    pub(super) fn apply(&mut self, touch: &Touch) {
        let Touch { area, actor, outcome, write } = touch;
        let Some(write) = write else { return self.note_reader(area, *actor) };
        let mut inside = self.cut_out(area);
        if *actor == Actor::User {
            let failure = outcome.verdict_now().and_then(Result::err).map(|_| outcome.clone());
            for cell in &mut inside {
                (cell.contents, cell.outcome) = (write.leaves, failure.clone());
                cell.source = if cell.writer == Actor::Nobody { cell.writer } else { *actor };
            }
        } else {
            self.readers.retain(|(read, _)| !area.contains(read));
            inside.iter_mut().for_each(|cell| cell.writer = *actor);
            if touch.stands() {
                let (area, frame, outcome) = (area.clone(), area.clone(), Some(outcome.clone()));
                let (writer, source, contents) = (*actor, *actor, write.leaves);
                inside = vec![Cell { area, writer, source, frame, contents, outcome }];
            }
        }
        self.cells.append(&mut inside);
    }

    fn note_reader(&mut self, area: &Area, actor: Actor) {
        let Actor::Call(id) = actor else { return };
        match self.readers.iter_mut().find(|(read, _)| read == area) {
            // A sum, because threads on forks may read in any order.
            Some((_, sum)) => *sum = sum.wrapping_add(digest(id)),
            None => self.readers.push((area.clone(), digest(id))),
        }
        if self.has_fresh_entries(area) {
            self.first_readers.entry(id.grid).or_insert(id);
        }
    }

    /// Takes an area out of the cells, and returns its pieces.
    fn cut_out(&mut self, area: &Area) -> Vec<Cell> {
        let mut inside: Vec<_> =
            self.cells.extract_if(.., |cell| cell.area.overlaps(area)).collect();
        for cell in &mut inside {
            let outside = cell.area.without(area).into_iter();
            self.cells.extend(outside.map(|area| Cell { area, ..cell.clone() }));
            cell.area = cell.area.shared_with(area).expect("they overlap");
        }
        inside
    }

    fn cells_in(&self, area: &Area) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| cell.area.overlaps(area))
    }

    fn has_fresh_entries(&self, area: &Area) -> bool {
        self.cells_in(area).any(|cell| cell.writer == Actor::Nobody)
    }

    /// Of the calls that wrote an area, in the same order on all ranks.
    pub fn outcomes(&self, area: &Area) -> Vec<Outcome> {
        let by_source =
            self.cells_in(area).filter_map(|cell| Some((cell.source, cell.outcome.clone()?)));
        by_source.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Whether an area is just what a call took for an operand, and holds what that has left.
    pub fn is_result_of(&self, area: &Area, call: &Outcome) -> bool {
        let is_its = |outcome: &Outcome| outcome.is(call);
        self.cells_in(area)
            .all(|cell| cell.frame == *area && cell.outcome.as_ref().is_some_and(is_its))
    }

    /// Why this rank could not fill some entries, of which the others know nothing.
    pub fn filling_failure(&self, area: &Area) -> Option<Error> {
        let filled =
            self.cells_in(area).filter(|cell| matches!(cell.source, Actor::Nobody | Actor::User));
        let failures = filled.filter_map(|cell| cell.outcome.as_ref()?.verdict_now()?.err());
        failures.map(|failure| failure.error).min_by_key(Error::to_string)
    }

    /// Each cell's share of an area, and what that holds in the area's own triangles.
    fn shares(&self, area: &Area) -> impl Iterator<Item = (Area, Contents)> {
        self.cells.iter().filter_map(move |cell| {
            let share = cell.area.shared_with(area)?;
            let contents = cell.contents.moved(&cell.frame, area, &share);
            Some((share, contents))
        })
    }

    pub fn contents(&self, area: &Area) -> Contents {
        Contents::common(area, self.shares(area).collect())
    }

    /// Fails if `call` would take some entries of its operand `name` for what they are not.
    pub fn check(&self, area: &Area, call: &str, name: &str, role: Role) -> Result<()> {
        Contents::check(self.shares(area).map(|(_, contents)| contents), call, name, role)
    }

    /// What a call on a grid waits for, and what it finds if it `takes` the entries for something.
    /// One that writes also waits for the readers.
    pub fn describe(&self, area: &Area, grid: u64, takes: Option<Role>, mode: Mode) -> String {
        let story = |cell: &Cell| match (name_of(cell.writer), cell.source) {
            (writer, source) if takes.is_none() || source == cell.writer => writer,
            (writer, Actor::User) => format!("{writer}, refilled"),
            (writer, source) => format!("{writer}, put back to {}", name_of(source)),
        };
        let stories: BTreeSet<_> = self.cells_in(area).map(story).collect();
        let written = match stories.first() {
            Some(story) if stories.len() == 1 => story.clone(),
            _ => format!("the results of several calls, with the digest {:x}", digest(&stories)),
        };
        let readers = self.readers.iter().filter(|(read, _)| read.overlaps(area));
        let readers = readers.fold(0, |sum: u64, (_, calls)| sum.wrapping_add(*calls));
        match self.first_readers.get(&grid).filter(|_| self.has_fresh_entries(area)) {
            _ if mode == Mode::Write && readers != 0 => {
                format!("{written} (since read by {readers:x})")
            }
            Some(OperandId { call, name, .. }) => {
                format!("{written} (first read as {name} by call {call})")
            }
            None => written,
        }
    }
}

fn name_of(actor: Actor) -> String {
    match actor {
        Actor::Nobody | Actor::User => "a fresh matrix".into(),
        Actor::Stranger => "the result of a call that could not take it".into(),
        Actor::Call(OperandId { grid: 0, call, name }) => {
            format!("the result of call {call} in {name}")
        }
        Actor::Call(OperandId { grid, call, name }) => {
            format!("the result of call {call} on grid {grid:x} in {name}")
        }
    }
}
