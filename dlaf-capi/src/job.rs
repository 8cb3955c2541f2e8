//! What a call is to do, and doing it.

use std::ops::Range;

use dlaf::{
    Complex, Diagonal, EigenOptions, Error, Grid, Matrix, PositiveDefinite, ProblemType, Scalar,
    Spectrum, Uplo,
};

use crate::session::with_grid;
use crate::{Array, Ranks};

/// A call whose arguments are legal.
pub struct Job<T> {
    /// The triangle of A, and of B.
    pub uplo: Uplo,
    /// That of the regions.
    pub order: usize,
    /// An eigensolver leaves it as it is. The other tasks overwrite it.
    pub a: Array<T>,
    /// What becomes of A.
    pub task: Task<T>,
}

/// The routines.
pub enum Task<T> {
    /// `potrf`
    Cholesky,
    /// `potri`
    Inverse,
    /// `trtri`
    TriangularInverse(Diagonal),
    /// `hegst`, with the factor of B.
    GenToStd(ProblemType, Array<T>),
    /// All eigensolvers.
    Eigen(Eigenproblem<T>),
}

/// What an eigensolver takes besides A.
pub struct Eigenproblem<T> {
    /// That of a generalized problem.
    pub metric: Option<Metric<T>>,
    /// Which pairs.
    pub wanted: Wanted,
    /// Its first columns get the wanted vectors, and no others are written.
    pub z: Option<Array<T>>,
    /// Whether nothing is done if A or B is [graded](dlaf::is_graded).
    pub declines_graded: bool,
}

/// The B of a generalized problem.
pub struct Metric<T> {
    /// It ends as the factor.
    pub b: Array<T>,
    /// Whether it starts as that too.
    pub is_factored: bool,
    /// How it enters.
    pub problem: ProblemType,
}

/// Some of the eigenpairs.
#[derive(Clone)]
pub enum Wanted {
    /// Counting from 0.
    Indices(Range<usize>),
    /// Above the first value, and up to the second.
    Values(f64, f64),
}

/// Why a job has no result. It is the same on every rank.
pub enum Failure {
    /// The caller's arrays are as they were.
    Computing(Error),
    /// They have been written in part.
    Storing(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Computing(error)
    }
}

/// The four scalars. Through this trait, jobs are compiled once for both libraries.
pub trait Element: Scalar {
    /// Collective. An eigenproblem gives its spectrum, unless it is empty or has been declined.
    ///
    /// # Safety
    ///
    /// The arrays are as they were described.
    unsafe fn run(job: Job<Self>, ranks: &Ranks) -> Result<Option<Spectrum<Self>>, Failure>;
}

macro_rules! elements {
    ($($scalar:ty),+) => {$(
        impl Element for $scalar {
            unsafe fn run(job: Job<Self>, ranks: &Ranks) -> Result<Option<Spectrum<Self>>, Failure> {
                if job.order == 0 {
                    return Ok(None);
                }
                // SAFETY: the caller's promise.
                with_grid(ranks, |grid| unsafe { job.run_on(grid) })?
            }
        }
    )+};
}

elements!(f32, f64, Complex<f32>, Complex<f64>);

impl<T: Scalar> Job<T> {
    unsafe fn run_on(self, grid: &mut Grid) -> Result<Option<Spectrum<T>>, Failure> {
        let Self { uplo, order, a: array, task } = self;
        // SAFETY: the caller vouches for all arrays.
        unsafe {
            let mut a = array.load(grid, order, uplo)?;
            let pending = match task {
                Task::Cholesky => dlaf::cholesky(grid, uplo, &mut a),
                Task::Inverse => dlaf::inverse_from_cholesky(grid, uplo, &mut a),
                Task::TriangularInverse(diagonal) => {
                    dlaf::triangular_inverse(grid, uplo, diagonal, &mut a)
                }
                Task::GenToStd(problem, factor) => {
                    let factor = factor.load(grid, order, uplo)?;
                    dlaf::gen_to_std_with(grid, problem, uplo, &mut a, &factor)
                }
                Task::Eigen(problem) => return problem.solve(grid, uplo, a),
            };
            pending.wait()?;
            array.store(grid, (&a, order), Some(uplo)).map_err(Failure::Storing)?;
        }
        Ok(None)
    }
}

impl<T: Scalar> Eigenproblem<T> {
    unsafe fn solve(
        self,
        grid: &mut Grid,
        uplo: Uplo,
        mut a: Matrix<T>,
    ) -> Result<Option<Spectrum<T>>, Failure> {
        let order = a.size().0;
        let (options, most) = match self.wanted {
            Wanted::Indices(range) => (EigenOptions::new().indices(range.clone()), range.len()),
            Wanted::Values(lower, upper) => (EigenOptions::new().values(lower, upper), order),
        };
        let mut z = self.z.as_ref().map(|_| Matrix::zeros(grid, (order, most))).transpose()?;
        // SAFETY: the caller vouches for all arrays.
        unsafe {
            let mut b =
                self.metric.as_ref().map(|metric| metric.b.load(grid, order, uplo)).transpose()?;
            for matrix in std::iter::once(&a).chain(&b).filter(|_| self.declines_graded) {
                if dlaf::is_graded(grid, (uplo, matrix)).wait()? {
                    return Ok(None);
                }
            }
            let pending = match self.metric.as_ref().zip(b.as_mut()) {
                None => dlaf::eigensolver(grid, uplo, &mut a, options, z.as_mut()),
                Some((&Metric { is_factored, problem, .. }, b)) => {
                    let b = if is_factored {
                        PositiveDefinite::Factor(b)
                    } else {
                        PositiveDefinite::Matrix(b)
                    };
                    let options = options.problem_type(problem);
                    dlaf::generalized_eigensolver(grid, uplo, &mut a, b, options, z.as_mut())
                }
            };
            let spectrum = pending.wait()?;
            // Running out of memory from here on would leave the caller's arrays written in part.
            drop(a);
            if let Some((array, z)) = self.z.zip(z) {
                array.store(grid, (&z, spectrum.values().len()), None).map_err(Failure::Storing)?;
            }
            if let Some((metric, b)) = self.metric.filter(|metric| !metric.is_factored).zip(b) {
                metric.b.store(grid, (&b, order), Some(uplo)).map_err(Failure::Storing)?;
            }
            Ok(Some(spectrum))
        }
    }
}
