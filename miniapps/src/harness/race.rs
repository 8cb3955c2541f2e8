//! Giving a run to another library, with the same operands and the same checks.

use dlaf::measuring::for_each_entry;
use dlaf::{Error, Grid, Matrix, Pending, Scalar, Uplo};

use super::counts::{forget_peak_memory, memory};
use super::rival::Rival;
use super::{Harness, Outline};
use crate::peers::{Blacs, Done, Job, Local, Solver};
use crate::{Failure, Result};

impl Harness<'_> {
    pub fn has_rival(&self) -> bool {
        self.rival.is_some()
    }

    /// The seconds in which A is overwritten: by the rival's `job`, or else by `ours`, whose errors are for `blame`.
    pub fn time_either<T: Scalar>(
        &mut self,
        (job, a, b): (Job, &mut Matrix<T>, Option<&Matrix<T>>),
        ours: impl FnOnce(&mut Grid, &mut Matrix<T>) -> Pending,
        blame: impl FnOnce(Error) -> Failure,
    ) -> Result<f64> {
        if !self.has_rival() {
            return Ok(self.time(|grid| ours(grid, a).wait()).map_err(blame)?.0);
        }
        let is_elpa = self.make_readable(a)?;
        let (done, [result, ..]) = self.run_rival(&job, [Some(a), b, None])?;
        self.take_back(&result, a)?;
        if is_elpa {
            Outline::HERMITIAN.fill_in(&mut self.grid, Uplo::Upper, a)?;
        }
        Ok(done.seconds)
    }

    /// Has the rival do a job that writes A, and B and C if they are given.
    pub fn factor_by_rival<T: Scalar>(
        &mut self,
        job: Job,
        mut operands: [Option<&mut Matrix<T>>; 3],
    ) -> Result<Done<T>> {
        let (done, results) = self.run_rival(&job, operands.each_ref().map(Option::as_deref))?;
        for (result, matrix) in results.iter().zip(&mut operands) {
            matrix.iter_mut().try_for_each(|matrix| self.take_back(result, matrix))?;
        }
        Ok(done)
    }

    fn take_back<T: Scalar>(&self, local: &Local<T>, matrix: &mut Matrix<T>) -> Result<()> {
        matrix.fill_with(|i, j| local.entries[local.place((i, j))]);
        Ok(matrix.pending().wait()?)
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
        let (done, [.., all]) =
            self.run_rival(&job, [Some(a), b.as_deref(), z.as_ref().map(|_| &*a)])?;
        if let Some(z) = z {
            self.take_back(&all, a)?;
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

    /// Returns its arrays too. The peak memory leaves out dlaf's copies of the operands.
    fn run_rival<T: Scalar>(
        &mut self,
        job: &Job,
        operands: [Option<&Matrix<T>>; 3],
    ) -> Result<(Done<T>, [Local<T>; 3])> {
        self.begin_computing();
        let Rival { peer, solver, memory: at_first } = self.rival.as_ref().expect("it has a rival");
        self.world.barrier();
        let grid = Blacs::new(peer, self.grid.shape(), self.grid.rank())?;
        forget_peak_memory();
        let before = memory("VmRSS");
        let blocks = operands[0].expect("every job has an A").block_size();
        let [a, b, c] = operands.map(|matrix| -> Result<_> {
            let (size, blocks) =
                matrix.map_or(((0, 0), blocks), |matrix| (matrix.size(), matrix.block_size()));
            let mut local = Local::new(&grid, size.into(), blocks.into(), solver.padding())?;
            let copy = |at, entry| {
                let place = local.place(at);
                local.entries[place] = entry;
            };
            matrix.map(|matrix| for_each_entry(matrix, copy)).transpose()?;
            Ok(local)
        });
        let mut arrays = [a?, b?, c?];
        // The peer would wait for a rank that has had no room.
        self.world.barrier();
        let done = peer.run(&self.world, (*solver, job, self.uplo), arrays.each_mut())?;
        self.rival_memory = Some(at_first + memory("VmHWM") - before);
        Ok((done, arrays))
    }
}
