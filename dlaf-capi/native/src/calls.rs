//! From the arguments of a routine to a job, and from its outcome to an `info`.

use std::ffi::{c_char, c_int};

use dlaf_capi::dlaf::{Error, ProblemType, Scalar, Uplo};
use dlaf_capi::hermitian::{Eigenproblem, Metric, Wanted};
use dlaf_capi::{
    Array, Checks, Failure, INFO_FAILURE, Job, Place, Placement, Verdict, context_of, guarded,
    refuses_forked_child,
};

use crate::grids::Known;
use crate::operand::Operand;

/// What comes before A.
#[derive(Clone, Copy)]
pub struct Call {
    pub routine: &'static str,
    pub form: Form,
}

/// The first two arguments.
#[derive(Clone, Copy)]
pub enum Form {
    Native { context: c_int, uplo: c_char },
    LikeScalapack { uplo: c_char, order: c_int },
}

/// The wanted eigenvectors, as the form of the call counts them.
pub enum Part {
    All,
    Between(isize, isize),
}

/// What a routine makes of NaN or infinity.
#[derive(PartialEq, Eq)]
pub enum NotFinite {
    /// The first minor that holds such an entry is not positive.
    IsMinor,
    IsIllegal,
}

const A: Place = Place::argument(3);

/// A call whose arguments have been read up to A.
struct Opened<T> {
    grid: Option<Known>,
    checks: Checks,
    context: c_int,
    uplo: Uplo,
    order: usize,
    a: Array<T>,
}

impl Call {
    /// An error is the `info` of a rank that cannot tell who the others are.
    fn open<T>(self, a: Operand<T>) -> Result<Opened<T>, c_int> {
        if refuses_forked_child(self.routine) {
            return Err(INFO_FAILURE);
        }
        let ([first, second], desca) = ([1, 2].map(Place::argument), A.after(a.width() - 1));
        let (context, uplo, order) = match (self.form, &a) {
            (Form::Native { context, uplo }, Operand::Native(_, descriptor)) => {
                ((first, context), (second, uplo), (desca.entry(1), descriptor.size[0]))
            }
            (Form::LikeScalapack { uplo, order }, Operand::LikeScalapack(.., Some(descriptor))) => {
                ((desca.entry(2), context_of(descriptor)), (first, uplo), (second, order))
            }
            _ => return Err(desca.info()),
        };
        // A ScaLAPACK descriptor names the other ranks even if this one does not know its context.
        let (known, is_of_blacs) =
            (Known::find(context.1), matches!(a, Operand::LikeScalapack(..)));
        let grid = known.clone().or(is_of_blacs.then_some(Known::Blacs(context.1)));
        let ranks = grid.as_ref().and_then(Known::ranks).ok_or(context.0.info())?;
        let mut checks = Checks::new(ranks.calling(self.routine));
        checks.require(context.0, known.is_some());
        let (uplo, order) =
            (checks.uplo(uplo.0, uplo.1), checks.number(order.0, order.1, (0, usize::MAX)));
        let a = a.check(&mut checks, (A, context.1), [order; 2]);
        Ok(Opened { grid, checks, context: context.1, uplo, order, a })
    }

    /// # Safety
    ///
    /// The arrays are as they are described.
    pub unsafe fn overwrite<T: Scalar>(
        self,
        a: Operand<T>,
        job: fn(Uplo, Array<T>) -> Job<T>,
        nan: NotFinite,
    ) -> c_int {
        let info_of = |error: &Error| match *error {
            Error::NotPositiveDefinite { order } => Some(order as c_int),
            Error::Singular { index } => Some(index as c_int + 1),
            Error::NotFinite { row, col, .. } if nan == NotFinite::IsMinor => {
                Some(row.max(col) as c_int + 1)
            }
            Error::NotFinite { .. } => Some(A.info()),
            _ => None,
        };
        info(|| {
            let opened = self.open(a)?;
            let job = job(opened.uplo, opened.a);
            // SAFETY: the caller's promise.
            unsafe { opened.run(job, info_of) }
        })
    }

    /// B comes with whether it is factored.
    ///
    /// # Safety
    ///
    /// The arrays are as they are described, and `w` has room for all eigenvalues.
    pub unsafe fn solve<T: Scalar>(
        self,
        a: Operand<T>,
        b: Option<(Operand<T>, bool)>,
        (w, z): (*mut T::Real, Operand<T>),
        part: Part,
    ) -> c_int {
        let (width, b_place) = (a.width(), A.after(a.width()));
        let w_place = if b.is_some() { b_place.after(width) } else { b_place };
        info(|| {
            let mut opened = self.open(a)?;
            let (checks, context, order) = (&mut opened.checks, opened.context, opened.order);
            let metric = b.map(|(b, is_factored)| {
                let b = b.check(checks, (b_place, context), [order; 2]);
                Metric { b, is_factored, problem: ProblemType::AxLambdaBx }
            });
            if order > 0 {
                checks.pointer(w_place, w);
            }
            let (from, to) = if let Part::Between(from, to) = part {
                (Some(from), to)
            } else {
                (None, order as isize)
            };
            let base = usize::from(matches!(self.form, Form::LikeScalapack { .. }));
            let (place, from) = (w_place.after(1 + width), from.unwrap_or(base as isize));
            let begin = checks.number(place, from as i64, (base, order + base)) - base;
            let end = checks.number(place.after(1), to as i64, (begin, order));
            // Vector k goes into column k, as value k goes into `w[k]`.
            let z = z.check(checks, (w_place.after(1), context), [order, end]).columns(begin..end);

            let info_of = |error: &Error| match *error {
                Error::NotPositiveDefinite { order: minor } => Some((order + minor) as c_int),
                Error::Singular { index } => Some((order + index + 1) as c_int),
                Error::NotFinite { ref matrix, .. } => {
                    Some(if matrix == "A" { A } else { b_place }.info())
                }
                _ => None,
            };
            let (uplo, a, wanted) = (opened.uplo, opened.a, Wanted::Indices(begin..end));
            // SAFETY: the caller's promise.
            unsafe {
                let job =
                    Eigenproblem { uplo, a, metric, wanted, z: Some(z) }.job(move |spectrum| {
                        w.copy_from_nonoverlapping(spectrum.all_values().as_ptr(), order)
                    });
                opened.run(job, info_of)
            }
        })
    }
}

impl<T: Scalar> Opened<T> {
    unsafe fn run(
        self,
        job: Job<T>,
        info_of: impl Fn(&Error) -> Option<c_int>,
    ) -> Result<(), c_int> {
        let Self { grid: _kept, checks, order, .. } = self;
        let ranks = checks.ranks;
        match checks.verdict() {
            Verdict::Illegal(place) | Verdict::Null(place) => return Err(place.info()),
            Verdict::Legal if order == 0 => return Ok(()),
            Verdict::Legal => {}
        }
        // The headers promise that A outlasts an eigensolver, and that every array outlasts a failure.
        // SAFETY: the arrays are as they are described, and that has been found legal.
        match unsafe { job.run(&ranks, Placement::Copies) } {
            Ok(_) => Ok(()),
            Err(Failure::Declined) => unreachable!("these jobs take any matrix"),
            Err(Failure::BeforeWriting(error) | Failure::AfterWriting(error)) => {
                Err(info_of(&error).unwrap_or_else(|| {
                    ranks.warn(error);
                    INFO_FAILURE
                }))
            }
        }
    }
}

fn info(work: impl FnOnce() -> Result<(), c_int>) -> c_int {
    guarded(Err(INFO_FAILURE), work).err().unwrap_or(0)
}
