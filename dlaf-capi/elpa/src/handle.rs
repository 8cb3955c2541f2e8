//! What an `elpa_t` points to, and running an operation on it.

use std::ffi::c_int;

use dlaf_capi::dlaf::Scalar;
use dlaf_capi::{Array, Checks, Failure, Job, Layout, Place, Placement, Report, Verdict, warn};

use crate::codes::{Code, Result};
use crate::options::Options;
use crate::setup::Setup;

/// What the handle says counts as the first argument.
const HANDLE: Place = Place::argument(1);

static REPORT: Report = Report::new("DLAF_ELPA_REPORT", |operation, [served, _]| {
    warn(format_args!("{operation} served {}", served.count));
    warn(format_args!("{operation} took {served}"));
});

#[derive(Default)]
pub struct Handle {
    pub options: Options,
    pub setup: Option<Setup>,
}

/// Checks the arguments of an operation.
pub struct Reader<'h> {
    options: &'h Options,
    pub checks: Checks,
    pub order: usize,
}

impl Reader<'_> {
    fn option(&self, name: &str) -> c_int {
        self.options.given(name).unwrap_or(0)
    }

    /// How many eigenvectors are wanted.
    pub fn vectors(&mut self) -> usize {
        self.checks.number(HANDLE, self.option("nev"), (0, self.order))
    }

    /// The entries of a local array.
    pub fn local_len(&self) -> usize {
        ["local_nrows", "local_ncols"]
            .map(|name| self.option(name).try_into().unwrap_or(0))
            .into_iter()
            .product()
    }

    /// The argument at some position, which has the handle's local size and so many columns in all.
    pub fn array<T>(&mut self, position: i32, entries: *mut T, columns: usize) -> Array<T> {
        self.array_of(
            [self.option("local_nrows"), self.option("local_ncols")],
            position,
            entries,
            columns,
        )
    }

    /// The same with another local size.
    pub fn array_of<T>(
        &mut self,
        [rows, cols]: [c_int; 2],
        position: i32,
        entries: *mut T,
        columns: usize,
    ) -> Array<T> {
        let (place, block, zero) =
            (Place::argument(position), [(HANDLE, self.option("nblk")); 2], [(HANDLE, 0); 2]);
        // A rank without rows may say so, and one without columns need not have any.
        let layout = Layout {
            first: block,
            block,
            source: zero,
            offset: zero,
            leading: (place, rows.max(1)),
        };
        let array = self.checks.array((place, entries), layout, [self.order, columns]);
        let fits = |k: usize, room: c_int| array.dealings[k].local_len() as i64 <= room.into();
        self.checks.require(place, fits(1, cols) && (fits(0, rows) || fits(1, 0)));
        array
    }
}

/// Collective. All ranks get the same code, and one says what is wrong.
///
/// # Safety
///
/// The arrays that `read` is given have the sizes that it takes them to have.
pub unsafe fn operate<T: Scalar>(
    handle: Option<&Handle>,
    operation: &'static str,
    read: impl FnOnce(&mut Reader) -> Job<T>,
) -> Result {
    let Some((handle, ranks)) =
        handle.and_then(|handle| Some((handle, handle.setup.as_ref()?.ranks(operation)?)))
    else {
        warn(format_args!("{operation} needs a handle that has been set up, and a running MPI"));
        return Err(Code::Error);
    };
    let (stopwatch, options, mut checks) = (REPORT.start(), &handle.options, Checks::new(ranks));
    // Ranks that are in different operations must not go on.
    checks.share(
        HANDLE,
        operation.bytes().fold(T::TYPE as i64, |sum, byte| sum.wrapping_mul(31) + i64::from(byte)),
    );
    let order = checks.number(HANDLE, options.given("na").unwrap_or(0), (1, usize::MAX));
    let mut reader = Reader { options, checks, order };
    let job = read(&mut reader);
    let result = match reader.checks.verdict() {
        // SAFETY: the caller's promise, and the sizes have been found legal.
        Verdict::Legal => unsafe { job.run(&ranks, Placement::InPlaceIfNeeded) }.map_err(
            |failure| match failure {
                Failure::BeforeWriting(error) | Failure::AfterWriting(error) => error.to_string(),
                Failure::Declined => unreachable!("these jobs take any matrix"),
            },
        ),
        Verdict::Illegal(HANDLE) => {
            Err("na is not set, or the ranks differ in na, nev, nblk or the operation".into())
        }
        Verdict::Illegal(place) | Verdict::Null(place) => Err(format!(
            "argument {} is null, out of range, too small for its rank's entries, or not the same on all ranks",
            -place.info()
        )),
    };
    stopwatch.into_iter().for_each(|stopwatch| stopwatch.count(operation, order, true));
    result.map(drop).map_err(|reason| {
        ranks.warn(format_args!("{operation} has failed: {reason}"));
        Code::Error
    })
}
