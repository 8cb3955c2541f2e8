//! From the arguments of a Fortran call to a job.

use std::ffi::c_int;

use dlaf_capi::dlaf::{Diagonal, ProblemType, Scalar};
use dlaf_capi::{Array, Checks, Eigenproblem, Job, Metric, Task, Wanted};

use crate::arguments::{Argument, Arguments, Kind};

const PROBLEMS: [ProblemType; 3] =
    [ProblemType::AxLambdaBx, ProblemType::ABxLambdaX, ProblemType::BAxLambdaX];

/// Its methods take each argument to be null, or to point to what ScaLAPACK's documentation says.
pub struct Reader<'a> {
    arguments: &'a Arguments,
    checks: &'a mut Checks,
    context: c_int,
    is_query: bool,
    order: usize,
}

/// The job, and whether the call is only a workspace query.
///
/// # Safety
///
/// Each argument is null, or points to what ScaLAPACK's documentation says.
pub unsafe fn read<T: Scalar>(
    kind: Kind,
    arguments: &Arguments,
    (checks, context): (&mut Checks, c_int),
) -> (Job<T>, bool) {
    // SAFETY: the caller's promise.
    let mut integer = |argument: Argument| unsafe { argument.read::<c_int>(checks) };
    let is_query = arguments.workspaces().map(|(_, length)| integer(length)).contains(&-1);
    let (place, order) = (arguments.n.place(), integer(arguments.n));
    let order = checks.number(place, order, (0, usize::MAX));
    checks.share(place, is_query);
    (Reader { arguments, checks, context, is_query, order }.job(kind), is_query)
}

impl Reader<'_> {
    /// The order, or 0 in a workspace query, which touches no array.
    fn extent(&self) -> usize {
        if self.is_query { 0 } else { self.order }
    }

    fn value<V: Copy + Default>(&mut self, argument: Argument) -> V {
        // SAFETY: the condition of `read`, which alone makes a reader.
        unsafe { argument.read(self.checks) }
    }

    fn number(&mut self, argument: Argument, range: (usize, usize)) -> usize {
        let value: c_int = self.value(argument);
        self.checks.number(argument.place(), value, range)
    }

    fn real<T: Scalar>(&mut self, argument: Argument) -> f64 {
        argument.require(self.checks);
        // SAFETY: as in `value`.
        let value: f64 = unsafe { argument.value::<T::Real>() }.map_or(0.0, Into::into);
        self.checks.share(argument.place(), value.to_bits().cast_signed());
        value
    }

    /// A routine that does not have the argument takes the first meaning.
    fn letter<M: Copy>(&mut self, argument: Argument, meanings: &[(u8, M)]) -> M {
        let letter = self.value(argument);
        if argument.exists() {
            self.checks.letter(argument.place(), letter, meanings)
        } else {
            meanings[0].1
        }
    }

    fn array<T>(&mut self, [entries, i, j, descriptor]: [Argument; 4], columns: usize) -> Array<T> {
        let described = (entries.pointer(), self.value(i), self.value(j), self.value(descriptor));
        let size = [self.extent(), self.extent().min(columns)];
        self.checks.scalapack_array(entries.place(), described, self.context, size)
    }

    fn b<T>(&mut self) -> (ProblemType, Array<T>) {
        let &Arguments { ibtype, b, ib, jb, descb, .. } = self.arguments;
        (PROBLEMS[self.number(ibtype, (1, 3)) - 1], self.array([b, ib, jb, descb], self.order))
    }

    fn job<T: Scalar>(&mut self, kind: Kind) -> Job<T> {
        let order = self.order;
        let &Arguments { uplo, diag, a, ia, ja, desca, descb, scale, .. } = self.arguments;
        let letter = self.value(uplo);
        let (uplo, a) =
            (self.checks.uplo(uplo.place(), letter), self.array([a, ia, ja, desca], order));
        // ScaLAPACK will check the eigensolvers' alignment itself, in a query.
        self.checks.require(desca.place(), kind == Kind::Eigen || a.alignment().is_some());
        let task = match kind {
            Kind::Cholesky => Task::Cholesky,
            Kind::Inverse => Task::Inverse,
            Kind::TriangularInverse => Task::TriangularInverse(
                self.letter(diag, &[(b'N', Diagonal::NonUnit), (b'U', Diagonal::Unit)]),
            ),
            Kind::GenToStd => {
                let (problem, b) = self.b();
                self.checks.require(descb.place(), b.alignment() == a.alignment());
                scale.require(self.checks);
                Task::GenToStd(problem, b)
            }
            Kind::Eigen => Task::Eigen(self.eigenproblem()),
        };
        if self.order > 0 || self.is_query || self.arguments.range.exists() {
            self.arguments.workspaces().iter().for_each(|(work, _)| work.require(self.checks));
        }
        Job { uplo, order, a, task }
    }

    fn wanted<T: Scalar>(&mut self) -> Wanted {
        let order = self.order;
        let &Arguments { range, il, iu, vl, vu, .. } = self.arguments;
        match self.letter(range, &[(b'A', 'A'), (b'I', 'I'), (b'V', 'V')]) {
            'A' => Wanted::Indices(0..order),
            'I' => {
                let first = self.number(il, (1, order.max(1)));
                Wanted::Indices(first - 1..self.number(iu, (first.min(order), order)))
            }
            _ => {
                let [lower, upper] = [vl, vu].map(|bound| self.real::<T>(bound));
                self.checks.require(vu.place(), lower < upper || order == 0);
                Wanted::Values(lower, upper)
            }
        }
    }

    fn eigenproblem<T: Scalar>(&mut self) -> Eigenproblem<T> {
        let &Arguments { jobz, b, abstol, m, nz, w, z, iz, jz, descz, .. } = self.arguments;
        let &Arguments { range, orfac, ifail, iclustr, gap, .. } = self.arguments;
        let (vectors, wanted) =
            (self.letter(jobz, &[(b'N', false), (b'V', true)]), self.wanted::<T>());
        let metric = b.exists().then(|| self.b()).map(|(problem, b)| Metric {
            b,
            is_factored: false,
            problem,
        });
        // With a tolerance of its own, bisection finds more digits of some graded matrices than we
        // do. Without one it is accurate only in norm, as `p?syevd` and `p?syevr` are.
        let declines_graded = abstol.exists() && self.real::<T>(abstol) > 0.0;
        // Only `p?syevx` and `p?syevr` leave Z's description alone when there are no vectors.
        if b.exists() || !range.exists() {
            [iz, jz, descz].iter().for_each(|argument| argument.require(self.checks));
        }
        let (always, with_vectors) = match (self.is_query, self.order) {
            (true, _) => (&[][..], &[][..]),
            (_, 0) => (&[m][..], &[nz, orfac, iclustr][..]),
            _ => (&[m, w][..], &[nz, orfac, iclustr, ifail, gap][..]),
        };
        for output in always.iter().chain(with_vectors.iter().filter(|_| vectors)) {
            output.require(self.checks);
        }
        let columns = if let Wanted::Indices(range) = &wanted { range.len() } else { self.order };
        let z = vectors.then(|| self.array([z, iz, jz, descz], columns));
        Eigenproblem { metric, wanted, z, declines_graded }
    }
}
