//! `p?gemr2d`, which copies between grids that may have any ranks of a third, in any order.
//!
//! A call of dlaf's needs the same ranks on both sides, so this one sends its own messages. In round d, each rank
//! sends to the one that is d further on, a piece at a time. Both list their common entries in the same order.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use dlaf_capi::dlaf::Scalar;
use dlaf_capi::{Array, Checks, Dealing, Descriptor, Place, Ranks, context_of, ranks_of_blacs};

use crate::arguments::List;
use crate::forward::Routine;
use crate::serve::{Outcome, can_serve, decide, ranks_that_may_serve};

/// The bytes of a message, which stay in cache between being packed and being unpacked.
const PIECE: usize = 256 << 10;
/// What a rank says of a grid that it is not in.
const OUTSIDE: i64 = i64::MAX;

type Raw = *mut c_void;

thread_local! {
    /// ScaLAPACK's form for Fortran calls that for C, which must not count as another call.
    static IS_PASSING_ON: Cell<bool> = const { Cell::new(false) };
}

/// # Safety
///
/// It points to an integer.
pub unsafe fn pointed_to(argument: Raw) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { argument.cast::<c_int>().read_unaligned() }
}

pub fn by_value(argument: Raw) -> c_int {
    argument.addr() as c_int
}

/// # Safety
///
/// The arguments are as ScaLAPACK needs them, and `integer` reads those that are integers.
pub unsafe fn enter<T: Scalar>(
    routine: &Routine,
    arguments: [Raw; 11],
    integer: unsafe fn(Raw) -> c_int,
) {
    let [m, n, a, ia, ja, desca, b, ib, jb, descb, context] = arguments;
    // SAFETY: the caller's promise.
    unsafe {
        let forward = || {
            let was_passing_on = IS_PASSING_ON.replace(true);
            if !routine.pass_on(Some(integer(context)), List::of(&arguments)) {
                routine.abort();
            }
            IS_PASSING_ON.set(was_passing_on);
            0
        };
        if IS_PASSING_ON.get() || !can_serve() {
            forward();
            return;
        }
        let [m, n] = [m, n].map(|size| integer(size));
        let order = m.min(n).try_into().unwrap_or(0);
        let attempt = || {
            // With nothing to copy, ScaLAPACK looks at no other argument.
            if m == 0 || n == 0 {
                return Outcome::Query;
            }
            let Some(ranks) = ranks_that_may_serve(routine, integer(context), order) else {
                return Outcome::Forward;
            };
            let side = |entries: Raw, i, j, descriptor: Raw| {
                own_array(
                    entries.cast::<T>(),
                    [m, n],
                    [integer(i), integer(j)],
                    descriptor.cast::<[c_int; 9]>().read_unaligned(),
                )
            };
            let sides = side(a, ia, ja, desca).zip(side(b, ib, jb, descb));
            match redistribute(&ranks, sides.map(Into::into)) {
                Some(()) => Outcome::Served(0),
                None => Outcome::Forward,
            }
        };
        if decide(routine, order, attempt, forward) != 0 {
            routine.abort();
        }
    }
}

/// None if its description is illegal. A rank that is outside its grid has no array.
fn own_array<T>(
    entries: *mut T,
    size: [c_int; 2],
    [i, j]: [c_int; 2],
    descriptor: [c_int; 9],
) -> Option<Option<Array<T>>> {
    let (context, place) = (context_of(&descriptor), Place::argument(1));
    let Some(ranks) = ranks_of_blacs(context) else { return Some(None) };
    let mut checks = Checks::new(ranks);
    let size = size.map(|len| checks.number(place, len, (0, usize::MAX)));
    let array =
        checks.scalapack_array(place, (entries, i, j, Descriptor::Nine(descriptor)), context, size);
    checks.are_passed().then_some(Some(array))
}

/// A or B, as every rank knows it.
struct Side<T> {
    array: Option<Array<T>>,
    dealings: [Dealing; 2],
    /// Each rank's row and column in its grid.
    positions: Vec<Option<[usize; 2]>>,
}

impl<T: Scalar> Side<T> {
    /// Collective. There is none unless the grid is whole, and its ranks describe the array alike.
    fn learn(ranks: &Ranks, array: Option<Array<T>>) -> Option<Self> {
        let numbers =
            |Dealing { len, first, block, source, ranks, .. }| [len, first, block, source, ranks];
        let mine = array.map(|array| array.dealings.map(numbers));
        let said = |k: usize| {
            mine.map_or(OUTSIDE, |mine| mine[k / 5 % 2][k % 5] as i64 * if k < 10 { 1 } else { -1 })
        };
        let least: [i64; 20] = ranks.least(std::array::from_fn(said));
        let positions =
            ranks.gather(array.map_or([OUTSIDE; 2], |array| {
                array.dealings.map(|dealing| dealing.position as i64)
            }));
        let positions: Vec<_> = positions
            .into_iter()
            .map(|both| (both[0] != OUTSIDE).then(|| both.map(|k| k as usize)))
            .collect();
        let dealings = [0, 5].map(|start| {
            let [len, first, block, source, ranks] =
                std::array::from_fn(|k| least[start + k] as usize);
            Dealing { len, first, block, source, ranks, position: 0, offset: 0, local_offset: 0 }
        });
        let mut taken: Vec<_> = positions.iter().flatten().collect();
        taken.sort_unstable();
        let is_whole = (0..10).all(|k| least[k] == -least[10 + k])
            && taken.len() == dealings[0].ranks * dealings[1].ranks
            && taken.is_sorted_by(|a, b| a < b);
        is_whole.then_some(Self { array, dealings, positions })
    }

    /// This rank's rows and columns, as local runs for each position that has them on the other side.
    fn runs_for(&self, other: &Self) -> [Vec<Vec<Range<usize>>>; 2] {
        [0, 1].map(|k| {
            let (mut runs, mut done) =
                (vec![Vec::<Range<usize>>::new(); other.dealings[k].ranks], 0);
            for mut block in self.array.iter().flat_map(|array| array.dealings[k].blocks()) {
                while !block.is_empty() {
                    let (position, end) = other.dealings[k].block_of(block.start);
                    let len = end.min(block.end) - block.start;
                    match runs[position].last_mut() {
                        Some(last) if last.end == done => last.end += len,
                        _ => runs[position].push(done..done + len),
                    }
                    (block.start, done) = (block.start + len, done + len);
                }
            }
            runs
        })
    }

    /// What this rank has in common with one at some position on the other side.
    fn common<'s>(
        &'s self,
        runs: &'s [Vec<Vec<Range<usize>>>; 2],
        position: Option<[usize; 2]>,
    ) -> Stream<impl Iterator<Item = (*mut u8, usize)>> {
        let [rows, cols] =
            [0, 1].map(|k| position.map_or(&[][..], |position| &runs[k][position[k]]));
        let count = |runs: &[Range<usize>]| runs.iter().map(Range::len).sum::<usize>();
        let of_column = move |(array, col): (&'s Array<T>, usize)| {
            rows.iter()
                .map(move |run| (array.at(run.start, col).cast(), run.len() * size_of::<T>()))
        };
        let columns = self
            .array
            .iter()
            .flat_map(move |array| cols.iter().cloned().flatten().map(move |col| (array, col)));
        let left = count(rows) * count(cols) * size_of::<T>();
        Stream { runs: columns.flat_map(of_column), current: (std::ptr::null_mut(), 0), left }
    }
}

/// Runs of bytes in an array, one after another.
struct Stream<I> {
    runs: I,
    current: (*mut u8, usize),
    left: usize,
}

impl<I: Iterator<Item = (*mut u8, usize)>> Stream<I> {
    /// Goes as far as a buffer is long, and gives `copy` each run with its part of that.
    fn advance(&mut self, mut buffer: &mut [u8], copy: impl Fn(*mut u8, &mut [u8])) {
        self.left -= buffer.len();
        while !buffer.is_empty() {
            let (start, len) = if self.current.1 > 0 {
                self.current
            } else {
                self.runs.next().expect("they were counted")
            };
            let (part, rest) = buffer.split_at_mut(len.min(buffer.len()));
            copy(start, part);
            (self.current, buffer) = ((start.wrapping_add(part.len()), len - part.len()), rest);
        }
    }
}

/// Collective. It does nothing unless all ranks have legal arrays that do not overlap.
///
/// # Safety
///
/// The arrays are as they were described.
unsafe fn redistribute<T: Scalar>(
    ranks: &Ranks,
    arrays: Option<[Option<Array<T>>; 2]>,
) -> Option<()> {
    let arrays = arrays.filter(|[a, b]| !a.zip(*b).is_some_and(|(a, b)| a.overlaps(&b)));
    let [a, b] =
        ranks.all(arrays.is_some()).then_some(arrays)??.map(|array| Side::learn(ranks, array));
    let (a, b) =
        a.zip(b).filter(|(a, b)| (0..2).all(|k| a.dealings[k].len == b.dealings[k].len))?;
    let (sent, received) = (a.runs_for(&b), b.runs_for(&a));
    let (this, count) = (ranks.rank(), a.positions.len());
    let whole = a.dealings[0].len.saturating_mul(a.dealings[1].len).saturating_mul(size_of::<T>());
    let [mut outbox, mut inbox] = [(); 2].map(|()| vec![0; PIECE.min(whole)]);
    for distance in 0..count {
        let (to, from) = ((this + distance) % count, (this + count - distance) % count);
        let (mut source, mut target) =
            (a.common(&sent, b.positions[to]), b.common(&received, a.positions[from]));
        while source.left + target.left > 0 {
            let (outgoing, incoming) =
                (&mut outbox[..source.left.min(PIECE)], &mut inbox[..target.left.min(PIECE)]);
            // SAFETY: the runs lie in the arrays, for which the caller answers.
            source.advance(outgoing, |run, part| unsafe {
                run.copy_to_nonoverlapping(part.as_mut_ptr(), part.len())
            });
            let arrived = if distance == 0 {
                outgoing
            } else {
                ranks.trade((outgoing, to), (incoming, from));
                incoming
            };
            // SAFETY: as above.
            target.advance(arrived, |run, part| unsafe {
                run.copy_from_nonoverlapping(part.as_ptr(), part.len())
            });
        }
    }
    Some(())
}
