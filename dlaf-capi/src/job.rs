//! A call whose arguments have been read, and running it on the caller's arrays or on copies.

use std::ffi::c_int;

use dlaf::{Error, Grid, Matrix, Region, Result, Scalar};

use crate::session::with_grid;
use crate::{Operand, Ranks, Use};

/// How many panels of tiles a routine holds at a time: spread and packed, for each step that it is ahead.
const PANELS: usize = 4;

type Step<T, R> = Box<dyn FnOnce(&mut Grid, &mut [Matrix<T>]) -> Result<R>>;

/// Some arrays, and what is done with them once the arguments have been found legal.
pub struct Job<T> {
    operands: Vec<Operand<T>>,
    /// It writes nothing.
    declines: Option<Step<T, bool>>,
    work: Step<T, c_int>,
    /// The memory that the work takes beside its panels, in multiples of the largest operand.
    workspace: usize,
    /// Whether it fails for NaN in an operand.
    wants_numbers: bool,
}

/// Where a job works.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// In copies, so that a failure has written nothing.
    Copies,
    /// In each array whose layout suits it.
    InPlace,
    /// Also in those whose tiles are slow, if copies do not fit. It is for a call that nobody else could do.
    InPlaceIfNeeded,
}

/// Why a job has no result. It is the same on every rank.
pub enum Failure {
    /// The job [leaves such matrices](Job::declining) to another library, and has written nothing.
    Declined,
    /// The arrays that it reads are as they were.
    BeforeWriting(Error),
    /// Its results are NaN, except that a matrix that is not positive definite is factored in part.
    AfterWriting(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::BeforeWriting(error)
    }
}

fn boxed<T, R, const N: usize>(
    step: impl FnOnce(&mut Grid, &mut [Matrix<T>; N]) -> Result<R> + 'static,
) -> Step<T, R> {
    Box::new(|grid, matrices| step(grid, matrices.try_into().expect("each operand has one")))
}

impl<T: Scalar> Job<T> {
    /// `work` gets a matrix for each operand, and waits for all the calls that it makes.
    pub fn new<const N: usize>(
        operands: [Operand<T>; N],
        work: impl FnOnce(&mut Grid, &mut [Matrix<T>; N]) -> Result<()> + 'static,
    ) -> Self {
        Self::with_info(operands, |grid, matrices| work(grid, matrices).map(|()| 0))
    }

    /// The same for work that may have its results and a positive `info` too.
    pub fn with_info<const N: usize>(
        operands: [Operand<T>; N],
        work: impl FnOnce(&mut Grid, &mut [Matrix<T>; N]) -> Result<c_int> + 'static,
    ) -> Self {
        Self {
            operands: operands.into(),
            declines: None,
            work: boxed(work),
            workspace: 0,
            wants_numbers: true,
        }
    }

    /// It is not done if a look at the matrices says so.
    pub fn declining(
        self,
        look: impl FnOnce(&mut Grid, &mut [Matrix<T>]) -> Result<bool> + 'static,
    ) -> Self {
        Self { declines: Some(Box::new(look)), ..self }
    }

    /// It takes so many times the memory of its largest operand.
    pub fn with_workspace(self, workspace: usize) -> Self {
        Self { workspace, ..self }
    }

    /// NaN and infinity pass into its result.
    pub fn passing_nan(self) -> Self {
        Self { wants_numbers: false, ..self }
    }

    /// Gives the `info`. Collective.
    ///
    /// # Safety
    ///
    /// The arrays are as they were described, and that has been found legal.
    pub unsafe fn run(self, ranks: &Ranks, placement: Placement) -> Result<c_int, Failure> {
        // SAFETY: the caller's promise.
        with_grid(ranks, |grid| unsafe { self.run_on(grid, ranks, placement) })?
    }

    unsafe fn run_on(
        self,
        grid: &mut Grid,
        ranks: &Ranks,
        placement: Placement,
    ) -> Result<c_int, Failure> {
        let sides = self.operands.iter().flat_map(|operand| operand.array.dealings);
        let fast = grid.default_block_size(T::TYPE, sides.map(|side| side.len).max().unwrap_or(0));
        let may_borrow = placement != Placement::Copies
            && !grid.device().is_gpu()
            && ranks.all(!self.has_overlap());
        let is_short = placement == Placement::InPlaceIfNeeded && {
            let copied =
                self.operands.iter().filter(|operand| operand.in_place(fast, false).is_none());
            let bytes: usize = copied.map(|operand| operand.bytes().0).sum();
            !ranks.all(grid.check_free_memory(bytes + self.own_bytes(fast)).is_ok())
        };
        let regions: Vec<Option<Region>> = self
            .operands
            .iter()
            .map(|operand| operand.in_place(fast, is_short).filter(|_| may_borrow))
            .collect();
        let placed = || self.operands.iter().zip(&regions);
        // SAFETY: the caller vouches for the arrays, none that is written in place overlaps another, and every
        // call is waited for.
        let open =
            |(operand, &region): (&Operand<T>, _)| unsafe { operand.open(grid, region, fast) };
        let mut matrices: Vec<_> = placed().map(open).collect::<Result<_>>()?;

        let writes_in_place =
            placed().any(|(operand, region)| region.is_some() && operand.how != Use::Read);
        if writes_in_place {
            self.look_ahead(grid, ranks, &matrices, fast)?;
        }
        if self.declines.map_or(Ok(false), |look| look(grid, &mut matrices))? {
            return Err(Failure::Declined);
        }
        let spoil = |error: Error| {
            let is_partial = matches!(error, Error::NotPositiveDefinite { .. });
            for operand in self.operands.iter().filter(|operand| operand.is_result() && !is_partial)
            {
                // SAFETY: as above.
                unsafe { operand.spoil() }
            }
            Failure::AfterWriting(error)
        };
        let info = (self.work)(grid, &mut matrices)
            .map_err(|error| if writes_in_place { spoil(error) } else { error.into() })?;

        // The other copies go first, since running out of memory now would leave the arrays written in part.
        let copies = matrices
            .into_iter()
            .zip(&regions)
            .map(|(matrix, region)| region.is_none().then_some(matrix));
        let results: Vec<_> =
            self.operands.iter().zip(copies).filter(|(operand, _)| operand.is_result()).collect();
        for (operand, copy) in results {
            // SAFETY: as above.
            unsafe { operand.close(grid, copy) }.map_err(spoil)?;
        }
        Ok(info)
    }

    /// Whether this rank would write what it also uses through another operand.
    fn has_overlap(&self) -> bool {
        self.operands.iter().enumerate().any(|(k, one)| {
            let clashes = |other: &Operand<T>| {
                (one.how, other.how) != (Use::Read, Use::Read) && one.array.overlaps(&other.array)
            };
            self.operands[..k].iter().any(clashes)
        })
    }

    /// About what the work takes on this rank beside its matrices.
    fn own_bytes(&self, fast: usize) -> usize {
        let need = |(share, line): (usize, usize)| self.workspace * share + PANELS * fast * line;
        self.operands.iter().map(|operand| need(operand.bytes())).max().unwrap_or(0)
    }

    /// Fails if the work would, as far as that can be told before it has written anything. Collective.
    fn look_ahead(
        &self,
        grid: &mut Grid,
        ranks: &Ranks,
        matrices: &[Matrix<T>],
        fast: usize,
    ) -> Result<()> {
        // Every rank has its copies before any asks what is left.
        let has_matrices = ranks.all(matrices.iter().all(|matrix| matrix.pending().wait().is_ok()));
        if !ranks.all(has_matrices && grid.check_free_memory(self.own_bytes(fast)).is_ok()) {
            return Err(Error::System { reason: "a rank is out of memory".into() });
        }
        let mut inputs = self.operands.iter().zip(matrices).filter(|_| self.wants_numbers);
        inputs.try_for_each(|(operand, matrix)| operand.check_entries(grid, matrix))
    }
}
