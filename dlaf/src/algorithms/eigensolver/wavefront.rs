//! The order in which groups of sweeps go through the stations of a pipeline.
//!
//! A group comes to a station after it has left the one before, and once the group ahead is some stations
//! further. Taking the groups one by one would be right too, but a body is only a few steps ahead of its
//! tasks, and so only a few groups would be under way at a time.

use std::ops::Range;

/// The visits that can go on at once.
#[derive(Clone, Copy)]
pub(super) struct Wavefront {
    time: usize,
    groups: usize,
    stations: usize,
    /// From each group to the next, in stations.
    lag: usize,
}

impl Wavefront {
    pub fn all(groups: usize, stations: usize, lag: usize) -> impl Iterator<Item = Self> {
        (0..lag * groups + stations).map(move |time| Self { time, groups, stations, lag })
    }

    /// Whether it is the first since so many more groups have set out.
    pub fn comes_after(self, groups: usize) -> bool {
        self.time.is_multiple_of(self.lag * groups)
    }

    /// The groups that are at some station.
    pub fn under_way(self) -> Range<usize> {
        let first = (self.time + 1).saturating_sub(self.stations).div_ceil(self.lag);
        first..self.groups.min(self.time / self.lag + 1)
    }

    pub fn station_of(self, group: usize) -> usize {
        self.time - self.lag * group
    }

    /// Those of the groups under way that are the last of a run of so many.
    pub fn ends_of_runs(self, run: usize) -> impl Iterator<Item = usize> {
        let Range { start, end } = self.under_way();
        ((start + 1).next_multiple_of(run) - 1..end).step_by(run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_visit_comes_once_and_after_the_two_that_it_needs() {
        for (groups, stations, lag, run) in
            [(12, 7, 2, 3), (4, 1, 1, 1), (6, 20, 5, 2), (3, 1, 2, 3)]
        {
            let (mut done, mut ends) = (Vec::new(), 0);
            for front in Wavefront::all(groups, stations, lag) {
                let visits: Vec<_> = front.under_way().map(|g| (g, front.station_of(g))).collect();
                for &(group, k) in &visits {
                    assert!(k < stations && (k == 0 || done.contains(&(group, k - 1))));
                    assert!(group == 0 || done.contains(&(group - 1, (k + lag).min(stations) - 1)));
                }
                ends += front
                    .ends_of_runs(run)
                    .inspect(|group| assert_eq!(group % run, run - 1))
                    .count();
                done.extend(visits);
            }
            assert_eq!((done.len(), ends), (groups * stations, groups / run * stations));
        }
    }
}
