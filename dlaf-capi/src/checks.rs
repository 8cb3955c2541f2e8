//! Checking a call's arguments, so that all its ranks come to one verdict before any work starts.

use std::ffi::c_char;

use dlaf::Uplo;

use crate::Ranks;

/// An argument, or an entry of one. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(i32);

impl Place {
    /// A whole argument.
    pub const fn argument(position: i32) -> Self {
        Self(100 * position)
    }

    /// An entry of this argument.
    pub const fn entry(self, index: i32) -> Self {
        Self(self.0 + index)
    }

    /// The argument that is so many further on.
    pub const fn after(self, count: i32) -> Self {
        Self(self.0 + 100 * count)
    }

    /// ScaLAPACK's code for an illegal value here.
    pub const fn info(self) -> i32 {
        if self.0 % 100 == 0 { -self.0 / 100 } else { -self.0 }
    }
}

/// What all ranks make of the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing is wrong.
    Legal,
    /// The first argument that is illegal on some rank, or that differs between ranks.
    Illegal(Place),
    /// A null pointer, whatever else is wrong.
    Null(Place),
}

/// No call has more values that all ranks must share.
const MOST_SHARED: usize = 56;
const NONE: i64 = i64::MAX;

/// What one rank has found so far.
pub struct Checks {
    /// Those of the call.
    pub ranks: Ranks,
    illegal: i64,
    null: i64,
    shared: Vec<(Place, i64)>,
}

impl Checks {
    /// With nothing found.
    pub fn new(ranks: Ranks) -> Self {
        Self { ranks, illegal: NONE, null: NONE, shared: Vec::with_capacity(MOST_SHARED) }
    }

    /// Notes an illegal value unless the condition holds, and returns it.
    pub fn require(&mut self, place: Place, holds: bool) -> bool {
        if !holds {
            self.illegal = self.illegal.min(place.0.into());
        }
        holds
    }

    /// Notes a pointer that is going to be followed, if it is null or not aligned.
    pub fn pointer<T>(&mut self, place: Place, pointer: *const T) {
        self.require(place, pointer.is_aligned());
        if pointer.is_null() {
            self.null = self.null.min(place.0.into());
        }
    }

    /// Notes a value that must be the same on all ranks.
    pub fn share(&mut self, place: Place, value: impl Into<i64>) {
        self.shared.push((place, value.into()));
    }

    /// A shared number in a range. An illegal one gives the least that is legal.
    pub fn number(
        &mut self,
        place: Place,
        value: impl Into<i64>,
        (least, most): (usize, usize),
    ) -> usize {
        let value = value.into();
        self.share(place, value);
        let legal = usize::try_from(value).ok().filter(|value| (least..=most).contains(value));
        self.require(place, legal.is_some());
        legal.unwrap_or(least)
    }

    /// What a shared letter of either case stands for. An illegal one gives the first meaning.
    pub fn letter<M: Copy>(&mut self, place: Place, letter: c_char, meanings: &[(u8, M)]) -> M {
        let letter = letter.to_ne_bytes()[0].to_ascii_uppercase();
        self.share(place, letter);
        let found = meanings.iter().find(|meaning| meaning.0 == letter);
        self.require(place, found.is_some());
        found.unwrap_or(&meanings[0]).1
    }

    /// A letter that names a triangle.
    pub fn uplo(&mut self, place: Place, letter: c_char) -> Uplo {
        self.letter(place, letter, &[(b'L', Uplo::Lower), (b'U', Uplo::Upper)])
    }

    /// Whether this rank has found nothing wrong so far.
    pub fn are_passed(&self) -> bool {
        (self.illegal, self.null) == (NONE, NONE)
    }

    /// Collective. A call whose ranks agree has one reduction of four numbers.
    pub fn verdict(self) -> Verdict {
        let mix = |digest: i64, &(_, value): &(Place, i64)| {
            (digest.rotate_left(29) ^ value).wrapping_mul(0x5851_f42d_4c95_7f2d)
        };
        let digest = self.shared.iter().fold(1, mix);
        let [null, mut illegal, least, not_most] =
            self.ranks.least([self.null, self.illegal, digest, !digest]);
        if null == NONE && least != !not_most {
            illegal = illegal.min(self.first_difference());
        }
        match (i32::try_from(null), i32::try_from(illegal)) {
            (Ok(code), _) => Verdict::Null(Place(code)),
            (_, Ok(code)) => Verdict::Illegal(Place(code)),
            _ => Verdict::Legal,
        }
    }

    fn first_difference(&self) -> i64 {
        let mut values = [[0, !0]; MOST_SHARED];
        values.iter_mut().zip(&self.shared).for_each(|(pair, &(_, value))| *pair = [value, !value]);
        let both: [i64; 2 * MOST_SHARED] = std::array::from_fn(|k| values[k / 2][k % 2]);
        let index = self.ranks.least(both).chunks(2).position(|pair| pair[0] != !pair[1]);
        // Ranks that are in different routines have different places.
        let place = index.and_then(|index| self.shared.get(index));
        self.ranks.least([place.map_or(Place::argument(1), |shared| shared.0).0.into()])[0]
    }
}
