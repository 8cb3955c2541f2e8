//! Reading and checking the arguments of a Fortran call.

use std::ffi::c_int;

use dlaf_capi::dlaf::{Diagonal, Op, ProblemType, Scalar, Side, Uplo};
use dlaf_capi::{Array, Checks, Descriptor};

use crate::arguments::{Argument, Arguments};

const PROBLEMS: [ProblemType; 3] =
    [ProblemType::AxLambdaBx, ProblemType::ABxLambdaX, ProblemType::BAxLambdaX];

/// Its methods take each argument to be null, or to point to what ScaLAPACK's documentation says.
pub struct Reader<'a> {
    pub arguments: &'a Arguments,
    pub checks: Checks,
    context: c_int,
    /// Whether the call is only a workspace query, which touches no array.
    pub is_query: bool,
    /// The least `LWORK` and `LRWORK`, for a routine whose query gives the best instead.
    pub least_workspace: Option<[usize; 2]>,
}

impl<'a> Reader<'a> {
    /// # Safety
    ///
    /// Each argument is null, or points to what ScaLAPACK's documentation says.
    pub unsafe fn new(arguments: &'a Arguments, checks: Checks, context: c_int) -> Self {
        let mut reader =
            Self { arguments, checks, context, is_query: false, least_workspace: None };
        let lengths: [c_int; 3] = arguments.workspaces().map(|(_, length)| reader.value(length));
        reader.is_query = lengths.contains(&-1);
        reader.checks.share(arguments.n.place(), reader.is_query);
        reader
    }

    fn value<V: Copy + Default>(&mut self, argument: Argument) -> V {
        // SAFETY: the condition of `new`.
        unsafe { argument.read(&mut self.checks) }
    }

    pub fn number(&mut self, argument: Argument, range: (usize, usize)) -> usize {
        let value: c_int = self.value(argument);
        self.checks.number(argument.place(), value, range)
    }

    pub fn size(&mut self, argument: Argument) -> usize {
        self.number(argument, (0, usize::MAX))
    }

    pub fn scalar<T: Scalar>(&mut self, argument: Argument) -> T {
        argument.require(&mut self.checks);
        // SAFETY: as in `value`.
        let value = unsafe { argument.value::<T>() }.unwrap_or(T::zero());
        for part in [value.to_complex().re, value.to_complex().im] {
            self.checks.share(argument.place(), part.to_bits().cast_signed());
        }
        value
    }

    /// A routine that does not have the argument takes the first meaning.
    pub fn letter<M: Copy>(&mut self, argument: Argument, meanings: &[(u8, M)]) -> M {
        let letter = self.value(argument);
        if argument.exists() {
            self.checks.letter(argument.place(), letter, meanings)
        } else {
            meanings[0].1
        }
    }

    pub fn uplo(&mut self) -> Uplo {
        let letter = self.value(self.arguments.uplo);
        self.checks.uplo(self.arguments.uplo.place(), letter)
    }

    pub fn side(&mut self) -> Side {
        self.letter(self.arguments.side, &[(b'L', Side::Left), (b'R', Side::Right)])
    }

    pub fn diagonal(&mut self) -> Diagonal {
        self.letter(self.arguments.diag, &[(b'N', Diagonal::NonUnit), (b'U', Diagonal::Unit)])
    }

    /// For a routine that takes `N` and the letters that are `allowed`.
    pub fn op(&mut self, argument: Argument, allowed: &[u8]) -> Op {
        let all = [(b'N', Op::None), (b'T', Op::Transpose), (b'C', Op::ConjugateTranspose)];
        let meanings: Vec<_> = all
            .into_iter()
            .filter(|(letter, _)| *letter == b'N' || allowed.contains(letter))
            .collect();
        self.letter(argument, &meanings)
    }

    pub fn wants_vectors(&mut self, argument: Argument) -> bool {
        self.letter(argument, &[(b'N', false), (b'V', true)])
    }

    pub fn problem_type(&mut self) -> ProblemType {
        PROBLEMS[self.number(self.arguments.ibtype, (1, 3)) - 1]
    }

    /// The array whose offsets and descriptor follow `entries`.
    pub fn array<T>(&mut self, entries: Argument, size: (usize, usize)) -> Array<T> {
        let [i, j, descriptor] = self.arguments.following(entries);
        let descriptor = match self.value::<[c_int; 9]>(descriptor) {
            [2, ..] if self.arguments.is_pblas() => Descriptor::Eleven(self.value(descriptor)),
            nine => Descriptor::Nine(nine),
        };
        let described = (entries.pointer(), self.value(i), self.value(j), descriptor);
        let size = if self.is_query { [0; 2] } else { size.into() };
        self.checks.scalapack_array(entries.place(), described, self.context, size)
    }

    /// A, for a routine that wants it to start at the corner of a square block.
    pub fn aligned<T: Copy>(&mut self, size: (usize, usize)) -> Array<T> {
        let a = self.array(self.arguments.a, size);
        self.checks.require(self.arguments.a.place(), a.alignment().is_some());
        a
    }

    /// B, for a routine that wants its rows to be dealt as those of A are.
    pub fn right_hand_sides<T: Copy>(&mut self, a: &Array<T>, count: usize) -> Array<T> {
        let b = self.array(self.arguments.b, (a.size().0, count));
        let [of_a, of_b] = [a, &b]
            .map(|array| array.dealings[0])
            .map(|rows| (rows.first, rows.block, rows.source));
        self.checks.require(self.arguments.b.place(), of_a == of_b);
        b
    }

    /// An argument that is only written or passed on, if the routine has it and `is_used` holds.
    pub fn output(&mut self, argument: Argument, is_used: bool) -> Argument {
        if is_used && !self.is_query {
            argument.require(&mut self.checks);
        }
        argument
    }
}
