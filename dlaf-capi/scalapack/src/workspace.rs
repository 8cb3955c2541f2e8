//! dlaf uses no work array, but a call with one that is too short is ScaLAPACK's to refuse.

use std::ffi::c_int;

use dlaf_capi::dlaf::Scalar;
use dlaf_capi::hermitian::{Eigenproblem, Wanted};
use dlaf_capi::{Array, local_count};

use crate::arguments::Arguments;
use crate::forward::Wishes;

/// Whether this rank's are as long as is `documented` for `LWORK` and `LRWORK`, or else as ScaLAPACK wishes.
///
/// # Safety
///
/// Each length is null, or points to an integer.
pub unsafe fn suffices<T: Scalar>(
    arguments: &Arguments,
    documented: Option<[usize; 2]>,
    wishes: &Wishes<T>,
) -> bool {
    // In single precision, a length may have been rounded up.
    let slack = if size_of::<T::Real>() == 4 { 1.0 - f64::from(f32::EPSILON) } else { 1.0 };
    let wished = [wishes.0.to_complex().re, wishes.1.into()].map(|length: f64| length * slack);
    let [scalars, reals] = documented.map_or(wished, |least| least.map(|length| length as f64));
    arguments.workspaces().iter().zip([scalars, reals, wishes.2.into()]).all(
        |((_, length), least)| {
            // SAFETY: the caller's promise.
            unsafe { length.value::<c_int>() }.is_none_or(|length| f64::from(length) >= least)
        },
    )
}

fn block<T: Copy>(a: &Array<T>) -> usize {
    a.alignment().map_or(1, |(block, _)| block)
}

/// What `p?syngst` documents.
pub fn for_reduction<T: Copy>(a: &Array<T>) -> [usize; 2] {
    [block(a) * (local_count(a.size().0, block(a), 0, a.dealings[0].ranks) + 1).max(3), 0]
}

/// What the eigensolvers that take a range document.
pub fn for_selection<T: Copy>(
    arguments: &Arguments,
    Eigenproblem { a, wanted, z, .. }: &Eigenproblem<T>,
) -> [usize; 2] {
    let (n, nb, [rows, cols]) = (a.size().0, block(a), a.dealings.map(|dealing| dealing.ranks));
    let on_first = |count, ranks| local_count(count, nb, 0, ranks);
    let (np0, nn, is_complex) = (on_first(n, rows), n.max(nb).max(2), arguments.rwork.exists());
    let ([panel, _], is_mrrr) = (for_reduction(a), !arguments.orfac.exists());
    let vectors = match wanted {
        Wanted::Indices(range) => z.as_ref().map(|_| range.len()),
        // `p?syevx` finds out only later how many there are.
        Wanted::Values(..) => z.as_ref().filter(|_| is_mrrr).map(|_| n),
    };
    let (squares, per_rank) = (2 * nb * nb, |m: usize| m.div_ceil(rows * cols));
    let [scalars, reals] = match (is_mrrr, vectors) {
        (true, None) => [n + panel, 17 * n + 2],
        (true, Some(m)) => {
            let mq0 = on_first(m, cols);
            let reals = (18 * n).max(np0 * mq0 + squares) + (per_rank(m) + 7) * n + 2;
            [n + nb * (np0 + mq0 + nb).max(3), reals]
        }
        (false, None) if is_complex => [n + (nb * (np0 + 1)).max(3), 4 * n + 5 * nn],
        (false, None) => [0, 5 * n + (5 * nn).max(nb * (np0 + 1))],
        (false, Some(m)) => {
            let (own, squares) = if is_complex { (4 * n, 0) } else { (5 * n, squares) };
            let share = np0 * on_first(m.max(nb).max(2), cols) + squares;
            [n + (np0 + on_first(nn, cols) + nb) * nb, own + share.max(5 * nn) + per_rank(m) * nn]
        }
    };
    // A real routine has only the one array.
    (if is_complex { [scalars, reals] } else { [reals, 0] }).map(|length| length.max(3))
}
