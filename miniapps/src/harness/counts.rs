//! What a call has cost each rank, for `--counts`.

use dlaf::Grid;

use crate::World;

#[derive(Clone, Copy, Default)]
pub struct Counts([u64; 4]);

/// In bytes, what this process has resident (`VmRSS`), or the most that it has had (`VmHWM`).
pub fn memory(name: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.strip_suffix("kB"));
    kibibytes.and_then(|number| number.trim().parse().ok()).unwrap_or(f64::NAN) * 1024.0
}

pub fn forget_peak_memory() {
    let _ = std::fs::write("/proc/self/clear_refs", "5");
}

impl Counts {
    pub fn so_far(grid: &Grid) -> Self {
        Self(dlaf::measuring::counts(grid))
    }

    pub fn since(self, before: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] - before.0[index]))
    }

    /// The mean and the largest of each over the ranks. Collective.
    pub fn line(self, world: &World, grid: &Grid, peak_memory: f64) -> String {
        let names = ["tasks", "messages", "bytes sent", "bytes received", "peak memory"];
        let mine = self.0.map(|count| count as f64).into_iter().chain([peak_memory]);
        let both = |(name, mine): (&str, f64)| {
            let (mut total, (rows, cols)) = ([mine], grid.shape());
            world.sum(&mut total);
            format!("{name} {:.0}/{:.0}", total[0] / (rows * cols) as f64, world.max(mine))
        };
        let figures: Vec<_> = names.into_iter().zip(mine).map(both).collect();
        format!("per rank, mean/most: {}", figures.join(", "))
    }
}
