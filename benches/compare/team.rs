//! Some of the ranks, which work while the others sleep.

use std::cell::RefCell;
use std::time::Duration;

use dlaf::mpi::topology::{Color, Communicator, SimpleCommunicator};
use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::{Grid, RankOrder, Runtime, RuntimeOptions, Scalar};
use dlaf_miniapps::{World, squarest_grid};

use crate::Sample;
use crate::binding::Binding;
use crate::routine::{Routine, Size};

/// dlaf on the first ranks, with a runtime of its own. Its second grid is for tall matrices.
pub struct Team(Option<([RefCell<Grid>; 2], World, Runtime)>, usize);

impl Team {
    /// Collective over all ranks. A team of one does not use MPI.
    pub fn new(ranks: usize, threads: usize) -> dlaf::Result<Self> {
        let all = SimpleCommunicator::world();
        let is_member = (all.rank() as usize) < ranks;
        let color = if is_member { Color::with_value(0) } else { Color::undefined() };
        let Some(members) = all.split_by_color(color) else { return Ok(Self(None, ranks)) };
        let _binding = Binding::new(all.rank() as usize, ranks);
        let mut runtime = Runtime::with_options(RuntimeOptions::new().threads(threads))?;
        let [square, tall] = [squarest_grid(ranks), (ranks, 1)].map(|shape| match shape {
            (1, 1) => runtime.local_grid(),
            (rows, cols) => runtime.grid_on(&members, rows, cols, RankOrder::ColumnMajor),
        });
        Ok(Self(Some(([square?, tall?].map(RefCell::new), World::of(members), runtime)), ranks))
    }

    /// One run, with a block size or dlaf's own.
    pub fn run<T: Scalar>(&self, routine: Routine, size: Size, block: Option<usize>) -> Sample {
        share(self.0.as_ref().map(|(grids, world, _)| {
            let grid = &grids[usize::from(routine == Routine::TallQr)];
            let _binding = Binding::new(grid.borrow().rank(), self.1);
            let run = || routine.ours::<T>(&mut grid.borrow_mut(), world, (size, block));
            Sample::typical(|| run().expect("dlaf succeeds"))
        }))
    }
}

/// Gives all ranks the sample of the first. Those without one sleep until it is there, where MPI's
/// own wait would spin.
pub fn share(sample: Option<Sample>) -> Sample {
    let all = SimpleCommunicator::world();
    let mut arrival = all.immediate_barrier();
    while let Err(pending) = arrival.test() {
        arrival = pending;
        if sample.is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    let first = sample.filter(|_| all.rank() == 0);
    let mut shared = first.map_or([0.0; 2], |sample| [sample.seconds, sample.checksum]);
    World::of(all).sum(&mut shared);
    Sample { seconds: shared[0], checksum: shared[1] }
}
