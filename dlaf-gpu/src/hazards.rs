//! Which launches a new one has to wait for: those in flight that touch the same entries.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::keeper::Mark;

/// The rows and columns of a rectangle in an allocation.
pub(crate) type Area = (Range<usize>, Range<usize>);

/// Whether two have an entry in common.
pub(crate) fn overlap(a: &Area, b: &Area) -> bool {
    let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
    meet(&a.0, &b.0) && meet(&a.1, &b.1)
}

/// The launches in flight on one allocation.
#[derive(Default)]
pub(crate) struct Hazards {
    writes: Vec<(Area, Arc<Mark>)>,
    reads: Vec<(Area, Arc<Mark>)>,
}

impl Hazards {
    /// Adds to `marks` what a launch on `area` must wait for, keeping the latest of each stream.
    pub fn collect(&mut self, area: &Area, written: bool, marks: &mut Vec<Arc<Mark>>) {
        for uses in [&mut self.writes].into_iter().chain(written.then_some(&mut self.reads)) {
            forget_reached(uses);
            for (_, mark) in uses.iter().filter(|(used, _)| overlap(used, area)) {
                match marks.iter_mut().find(|known| known.stream == mark.stream) {
                    Some(known) if known.time < mark.time => *known = Arc::clone(mark),
                    Some(_) => {}
                    None => marks.push(Arc::clone(mark)),
                }
            }
        }
    }

    pub fn add(&mut self, area: Area, written: bool, mark: &Arc<Mark>) {
        let uses = if written { &mut self.writes } else { &mut self.reads };
        // Memory that is only ever read would otherwise keep all its marks.
        if uses.len() == uses.capacity() {
            forget_reached(uses);
        }
        uses.push((area, Arc::clone(mark)));
    }
}

fn forget_reached(uses: &mut Vec<(Area, Arc<Mark>)>) {
    uses.retain(|(_, mark)| !mark.reached.load(Ordering::Acquire));
}
