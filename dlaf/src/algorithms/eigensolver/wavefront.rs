//! The order in which groups of sweeps go through the stations of a pipeline.
//!
//! A group comes to a station after it has left the one before, and after the group ahead has left the
//! one behind. Taking the groups one by one would be right too, but a body is only a few steps ahead of its
//! tasks, and so only a few groups would be under way at a time.

/// The visits that can go on at once.
#[derive(Clone, Copy)]
pub(super) struct Wavefront {
    time: usize,
    groups: usize,
}

impl Wavefront {
    pub fn all(groups: usize, stations: usize) -> impl Iterator<Item = Self> {
        (0..2 * groups + stations).map(move |time| Self { time, groups })
    }

    /// Whether it is the first since so many more groups have set out.
    pub fn comes_after(self, groups: usize) -> bool {
        self.time.is_multiple_of(2 * groups)
    }

    /// The group that is at a station.
    pub fn group_at(self, station: usize) -> Option<usize> {
        let since = self.time.checked_sub(station).filter(|since| since.is_multiple_of(2))?;
        Some(since / 2).filter(|&group| group < self.groups)
    }

    /// Where the last group of each run of so many is, if that is one of the first `stations`. It gives
    /// the run's number too.
    pub fn ends_of_runs(self, run: usize, stations: usize) -> impl Iterator<Item = (usize, usize)> {
        let places = ((self.time + 2) % (2 * run)..stations).step_by(2 * run);
        places.filter_map(move |station| Some((station, self.group_at(station)? / run)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_visit_comes_once_and_after_the_two_that_it_needs() {
        let (groups, stations, run) = (12, 7, 3);
        let (mut done, mut ends) = (Vec::new(), Vec::new());
        for front in Wavefront::all(groups, stations) {
            let visits: Vec<_> =
                (0..stations).filter_map(|k| Some((front.group_at(k)?, k))).collect();
            for &(group, k) in &visits {
                assert!(k == 0 || done.contains(&(group, k - 1)));
                assert!(group == 0 || done.contains(&(group - 1, (k + 1).min(stations - 1))));
            }
            let last = |(k, number)| (number * run + run - 1, k);
            ends.extend(
                front
                    .ends_of_runs(run, stations)
                    .map(last)
                    .inspect(|end| assert!(visits.contains(end))),
            );
            done.extend(visits);
        }
        assert_eq!((done.len(), ends.len()), (groups * stations, groups / run * stations));
    }
}
