//! The jobs that several of the libraries have.

use std::ops::Range;

use dlaf::{EigenOptions, Matrix, PositiveDefinite, ProblemType, Scalar, Spectrum, Uplo};

use crate::{Array, Job, Tiles, Use};

/// What an eigensolver takes beside its operands, in multiples of one.
pub const EIGENSOLVER_WORKSPACE: usize = 2;

/// `potrf`
pub fn cholesky<T: Scalar>(uplo: Uplo, a: Array<T>) -> Job<T> {
    let a = a.operand(Use::Updated, Tiles::Square).triangle(uplo);
    Job::new([a], move |grid, [a]| dlaf::cholesky(grid, uplo, a).wait())
}

/// `potri`
pub fn inverse_from_cholesky<T: Scalar>(uplo: Uplo, a: Array<T>) -> Job<T> {
    let a = a.operand(Use::Updated, Tiles::Square).triangle(uplo).divisor(true);
    Job::new([a], move |grid, [a]| dlaf::inverse_from_cholesky(grid, uplo, a).wait())
}

/// A standard or generalized one.
pub struct Eigenproblem<T> {
    /// The triangle of A, and of B.
    pub uplo: Uplo,
    /// Its triangle is destroyed if the job works in place.
    pub a: Array<T>,
    /// That of a generalized problem.
    pub metric: Option<Metric<T>>,
    /// Which pairs.
    pub wanted: Wanted,
    /// It has room for the wanted vectors, and no other columns are written.
    pub z: Option<Array<T>>,
}

/// The B of a generalized problem.
#[derive(Clone, Copy)]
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

impl<T: Scalar> Eigenproblem<T> {
    /// Its matrices are A, B and Z, and `finish` gets the spectrum.
    pub fn job(self, finish: impl FnOnce(Spectrum<T>) + 'static) -> Job<T> {
        let Self { uplo, a, metric, wanted, z } = self;
        let b = metric.map_or(a.absent(), |Metric { b, is_factored, .. }| {
            b.operand(if is_factored { Use::Read } else { Use::Updated }, Tiles::Square)
                .triangle(uplo)
        });
        // It is not known yet how many vectors a range of values has, so those get a matrix of their own.
        let (options, early, late) = match wanted {
            Wanted::Indices(range) => (EigenOptions::new().indices(range), z, None),
            Wanted::Values(lower, upper) => (EigenOptions::new().values(lower, upper), None, z),
        };
        let vectors = early.map_or(a.absent(), |z| z.operand(Use::Written, Tiles::Large));
        let operands = [a.operand(Use::Destroyed, Tiles::Square).triangle(uplo), b, vectors];
        let job = Job::new(operands, move |grid, [a, b, z]| {
            let mut own = late.map(|_| Matrix::zeros(grid, a.size())).transpose()?;
            let z = early.map(|_| z).or(own.as_mut());
            let spectrum = match metric {
                None => dlaf::eigensolver(grid, uplo, a, options, z),
                Some(Metric { is_factored, problem, .. }) => {
                    let b = if is_factored {
                        PositiveDefinite::Factor(b)
                    } else {
                        PositiveDefinite::Matrix(b)
                    };
                    dlaf::generalized_eigensolver(
                        grid,
                        uplo,
                        a,
                        b,
                        options.problem_type(problem),
                        z,
                    )
                }
            };
            let spectrum = spectrum.wait()?;
            if let Some((z, own)) = late.zip(own) {
                // SAFETY: a job runs only on arrays that are as they were described.
                unsafe { z.columns(0..spectrum.values().len()).store(grid, &own, None)? };
            }
            finish(spectrum);
            Ok(())
        });
        job.with_workspace(EIGENSOLVER_WORKSPACE + usize::from(late.is_some()))
    }
}
