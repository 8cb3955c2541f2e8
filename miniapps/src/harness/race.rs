//! Giving a run to another library, with the same operands and the same checks.

use dlaf::measuring::for_each_entry;
use dlaf::{Matrix, Scalar, Tiling, Uplo};

use super::counts::{forget_peak_memory, memory};
use super::rival::Rival;
use super::{Harness, Outline};
use crate::Result;
use crate::peers::{Blacs, Done, Job, Local, Solver};

fn tiling_of<T>(matrix: &Matrix<T>) -> Tiling {
    Tiling::new().block_size(matrix.block_size().0, matrix.block_size().1)
}

impl Harness<'_> {
    pub fn has_rival(&self) -> bool {
        self.rival.is_some()
    }

    /// Has the rival overwrite A, and returns its seconds.
    pub fn time_rival<T: Scalar>(
        &mut self,
        job: Job,
        a: &mut Matrix<T>,
        b: Option<&Matrix<T>>,
    ) -> Result<f64> {
        let is_elpa = self.make_readable(a)?;
        let (done, [result, _]) = self.run_rival(&job, (a, b), false)?;
        *a = Matrix::from_fn_with(&self.grid, a.size(), tiling_of(a), |i, j| {
            result.entries[result.place((i, j))]
        })?;
        if is_elpa {
            Outline::HERMITIAN.fill_in(&mut self.grid, Uplo::Upper, a)?;
        }
        Ok(done.seconds)
    }

    /// Has it solve an eigenproblem.
    pub fn solve_by_rival<T: Scalar>(
        &mut self,
        job: Job,
        (a, mut b): (&mut Matrix<T>, Option<&mut Matrix<T>>),
        z: Option<&mut Matrix<T>>,
    ) -> Result<Done<T>> {
        for matrix in [Some(&mut *a), b.as_deref_mut()].into_iter().flatten() {
            self.make_readable(matrix)?;
        }
        let (done, [_, all]) = self.run_rival(&job, (a, b.as_deref()), z.is_some())?;
        if let Some(z) = z {
            *a = Matrix::from_fn_with(&self.grid, a.size(), tiling_of(a), |i, j| {
                all.entries[all.place((i, j))]
            })?;
            let wanted = a.part(.., done.first_vector..done.first_vector + z.size().1)?;
            dlaf::copy(&mut self.grid, &wanted, z).wait()?;
        }
        Ok(done)
    }

    /// Fills in the other triangle if the rival is ELPA, and tells whether it is.
    fn make_readable<T: Scalar>(&mut self, a: &mut Matrix<T>) -> Result<bool> {
        let is_elpa = self.rival.as_ref().is_some_and(|rival| rival.solver != Solver::Scalapack);
        is_elpa.then(|| Outline::HERMITIAN.fill_in(&mut self.grid, self.uplo, a)).transpose()?;
        Ok(is_elpa)
    }

    /// Returns A and the vectors too. The peak memory leaves out dlaf's copies of the operands.
    fn run_rival<T: Scalar>(
        &mut self,
        job: &Job,
        (a, b): (&Matrix<T>, Option<&Matrix<T>>),
        has_vectors: bool,
    ) -> Result<(Done<T>, [Local<T>; 2])> {
        self.begin_computing();
        let Rival { peer, solver, memory: at_first } = self.rival.as_ref().expect("it has a rival");
        self.world.barrier();
        let grid = Blacs::new(peer, self.grid.shape(), self.grid.rank())?;
        forget_peak_memory();
        let before = memory("VmRSS");
        // A leading dimension that is a power of two would slow ScaLAPACK down. ELPA takes no padding.
        let padding = if *solver == Solver::Scalapack { 8 } else { 0 };
        let room = |like: Option<&Matrix<T>>| {
            let (size, blocks) =
                (like.map_or((0, 0), Matrix::size), like.unwrap_or(a).block_size());
            Local::new(&grid, size.into(), blocks.into(), padding)
        };
        let [mut x, mut y, mut z] = [room(Some(a))?, room(b)?, room(has_vectors.then_some(a))?];
        for (matrix, local) in [(a, &mut x)].into_iter().chain(b.zip(Some(&mut y))) {
            for_each_entry(matrix, |at, entry| {
                let place = local.place(at);
                local.entries[place] = entry;
            })?;
        }
        // The peer would wait for a rank that has had no room.
        self.world.barrier();
        let done = peer.run(&self.world, (*solver, job, self.uplo), [&mut x, &mut y, &mut z])?;
        self.rival_memory = Some(at_first + memory("VmHWM") - before);
        Ok((done, [x, z]))
    }
}
