//! ELPA's operations, as jobs. They read the upper triangle of a Hermitian matrix, as ELPA's own do.
//!
//! A job runs only after a legal verdict, and may then use the vectors that it was given.

use std::ffi::{c_char, c_int};

use dlaf_capi::dlaf::{
    self, Complex, Diagonal, EigenOptions, Grid, Matrix, Op, PositiveDefinite, Result, Scalar,
    Side, Spectrum, Triangular, Tridiagonal, Uplo,
};
use dlaf_capi::hermitian::{EIGENSOLVER_WORKSPACE, Eigenproblem, Wanted};
use dlaf_capi::{Array, Job, Operand, Place, Tiles, Use};

use crate::handle::Reader;

const UPPER: Uplo = Uplo::Upper;

/// `ev`, which has room for all eigenvalues.
#[derive(Clone, Copy)]
struct Values<R>(*mut R);

impl<R: Copy> Values<R> {
    fn write<T: Scalar<Real = R>>(self, spectrum: &Spectrum<T>) {
        // SAFETY: the program's promise.
        unsafe {
            self.0.copy_from_nonoverlapping(
                spectrum.all_values().as_ptr(),
                spectrum.all_values().len(),
            )
        };
    }
}

impl Reader<'_> {
    fn square<T>(&mut self, position: i32, entries: *mut T) -> Array<T> {
        self.array(position, entries, self.order)
    }

    /// `ev`, and the Q that follows it if there is one. Without that, no vector is wanted.
    fn results<R, T>(
        &mut self,
        position: i32,
        ev: *mut R,
        q: Option<*mut T>,
    ) -> (Values<R>, Array<T>) {
        self.checks.pointer(Place::argument(position), ev);
        let count = if q.is_some() { self.vectors() } else { 0 };
        (Values(ev), self.array(position + 1, q.unwrap_or_default(), count))
    }

    /// A letter in upper case.
    fn letter(&mut self, position: i32, letter: c_char) -> u8 {
        let letter = letter.to_ne_bytes()[0].to_ascii_uppercase();
        self.checks.share(Place::argument(position), letter);
        letter
    }
}

/// The options that fill a Q, and that Q unless it has no columns.
fn filling<T: Scalar>(q: &mut Matrix<T>) -> (EigenOptions, Option<&mut Matrix<T>>) {
    let count = q.size().1;
    (EigenOptions::new().indices(0..count), (count > 0).then_some(q))
}

pub fn eigenpairs<T: Scalar>(
    reader: &mut Reader,
    a: *mut T,
    ev: *mut T::Real,
    q: Option<*mut T>,
) -> Job<T> {
    let (a, (ev, q)) = (reader.square(2, a), reader.results(3, ev, q));
    let (wanted, z) = (Wanted::Indices(0..q.size().1), Some(q).filter(|q| q.size().1 > 0));
    Eigenproblem { uplo: UPPER, a, metric: None, wanted, z }
        .job(move |spectrum| ev.write(&spectrum))
}

/// B ends as the inverse of its upper Cholesky factor, and `is_decomposed` says that it starts as that.
pub fn generalized<T: Scalar>(
    reader: &mut Reader,
    [a, b]: [*mut T; 2],
    ev: *mut T::Real,
    q: Option<*mut T>,
    is_decomposed: c_int,
) -> Job<T> {
    let (a, b, (ev, q)) = (reader.square(2, a), reader.square(3, b), reader.results(4, ev, q));
    reader.checks.share(Place::argument(6), is_decomposed != 0);
    let (a, q) = (a.operand(Use::Destroyed, Tiles::Square), q.operand(Use::Written, Tiles::Large));
    let job = if is_decomposed != 0 {
        let b = b.operand(Use::Read, Tiles::Any).triangle(UPPER);
        Job::new([a.triangle(UPPER), b, q], move |grid, [a, b, q]| {
            with_inverse_factor(grid, a, b, q).map(|spectrum| ev.write(&spectrum))
        })
    } else {
        Job::new([a.triangle(UPPER), factored(b), q], move |grid, [a, b, q]| {
            let (options, q) = filling(q);
            let spectrum = dlaf::generalized_eigensolver(
                grid,
                UPPER,
                a,
                PositiveDefinite::Matrix(b),
                options,
                q,
            )
            .wait()?;
            ev.write(&spectrum);
            dlaf::triangular_inverse(grid, UPPER, Diagonal::NonUnit, b).wait()
        })
    };
    job.with_workspace(EIGENSOLVER_WORKSPACE)
}

/// For `V = U⁻¹`, the vectors of `Vᴴ·A·V` times V are those of the pair.
fn with_inverse_factor<T: Scalar>(
    grid: &mut Grid,
    a: &mut Matrix<T>,
    v: &Matrix<T>,
    q: &mut Matrix<T>,
) -> Result<Spectrum<T>> {
    let upper = Triangular::new(UPPER);
    dlaf::mirror_triangle(grid, UPPER, a).wait()?;
    dlaf::triangular_multiply(grid, upper.side(Side::Right), T::one(), v, a).wait()?;
    dlaf::triangular_multiply(grid, upper.op(Op::ConjugateTranspose), T::one(), v, a).wait()?;
    let (options, vectors) = filling(q);
    let spectrum = dlaf::eigensolver(grid, Uplo::Lower, a, options, vectors).wait()?;
    dlaf::triangular_multiply(grid, upper, T::one(), v, q).wait().map(|()| spectrum)
}

/// A matrix that ends as an upper triangle with zeros below.
fn factored<T: Scalar>(a: Array<T>) -> Operand<T> {
    a.operand(Use::Updated, Tiles::Square).triangle(UPPER).clearing_the_rest()
}

pub fn cholesky<T: Scalar>(reader: &mut Reader, a: *mut T) -> Job<T> {
    Job::new([factored(reader.square(2, a))], |grid, [a]| dlaf::cholesky(grid, UPPER, a).wait())
}

pub fn invert_triangular<T: Scalar>(reader: &mut Reader, a: *mut T) -> Job<T> {
    let a = reader.square(2, a).operand(Use::Updated, Tiles::Square).triangle(UPPER).divisor(true);
    Job::new([a], |grid, [a]| dlaf::triangular_inverse(grid, UPPER, Diagonal::NonUnit, a).wait())
}

/// What follows the handle in both products. B and C come with their local sizes.
pub struct Product<T> {
    pub letters: [c_char; 2],
    pub columns: c_int,
    pub a: *mut T,
    pub b: (*mut T, [c_int; 2]),
    pub c: (*mut T, [c_int; 2]),
}

impl<T: Scalar> Product<T> {
    fn read(self, reader: &mut Reader) -> ([u8; 2], [Array<T>; 3]) {
        let letters = [0, 1].map(|k| reader.letter(2 + k as i32, self.letters[k]));
        let columns = reader.checks.number(Place::argument(4), self.columns, (0, usize::MAX));
        let [b, c] = [(6, self.b), (9, self.c)]
            .map(|(position, (entries, size))| reader.array_of(size, position, entries, columns));
        (letters, [reader.square(5, self.a), b, c])
    }
}

/// `C := Aᴴ·B`, for an A that may be a triangle. All of C is computed, even if one triangle would do.
pub fn hermitian_multiply<T: Scalar>(reader: &mut Reader, product: Product<T>) -> Job<T> {
    let ([shape, _], [a, b, c]) = product.read(reader);
    let uplo = match shape {
        b'U' => Uplo::Upper,
        b'L' => Uplo::Lower,
        _ => return general_product([Op::ConjugateTranspose, Op::None], [a, b, c]),
    };
    let [a, b] = [a, b].map(|array| array.operand(Use::Read, Tiles::Any));
    Job::new(
        [a.triangle(uplo), b, c.operand(Use::Written, Tiles::Large)],
        move |grid, [a, b, c]| {
            dlaf::copy(grid, b, c).wait()?;
            dlaf::triangular_multiply(
                grid,
                Triangular::new(uplo).op(Op::ConjugateTranspose),
                T::one(),
                a,
                c,
            )
            .wait()
        },
    )
}

/// `C := op(A)·op(B)`. Only a square B can be transposed.
pub fn pxgemm_multiply<T: Scalar>(reader: &mut Reader, product: Product<T>) -> Job<T> {
    let (letters, arrays) = product.read(reader);
    let op = |letter| match letter {
        b'T' => Op::Transpose,
        b'C' => Op::ConjugateTranspose,
        _ => Op::None,
    };
    reader.checks.require(
        Place::argument(4),
        op(letters[1]) == Op::None || arrays[1].size().1 == reader.order,
    );
    general_product(letters.map(op), arrays)
}

fn general_product<T: Scalar>([op_a, op_b]: [Op; 2], [a, b, c]: [Array<T>; 3]) -> Job<T> {
    let [a, b] = [a, b].map(|array| array.operand(Use::Read, Tiles::Any));
    let job = Job::new([a, b, c.operand(Use::Written, Tiles::Target)], move |grid, [a, b, c]| {
        dlaf::multiply(grid, T::one(), (op_a, a), (op_b, b), T::zero(), c).wait()
    });
    job.passing_nan()
}

/// The eigenvalues replace the diagonal `d`.
pub fn solve_tridiagonal<R: Scalar<Real = R>>(
    reader: &mut Reader,
    d: *mut R,
    e: *mut R,
    q: *mut R,
) -> Job<R> {
    let (order, (_, q)) = (reader.order, reader.results(3, e, Some(q)));
    reader.checks.pointer(Place::argument(2), d);
    Job::new([q.operand(Use::Written, Tiles::Large)], move |grid, [q]| {
        // SAFETY: the program's promise. Each rank has all of both.
        let t = unsafe {
            Tridiagonal::<R>::new(
                std::slice::from_raw_parts(d, order),
                std::slice::from_raw_parts(e, order - 1),
            )
        };
        // A rank that alone has NaN must not leave the others waiting.
        if dlaf::sum_over_grid(grid, f64::from(u8::from(t.is_err()))).wait()? > 0.0 {
            return Err(t.err().unwrap_or(dlaf::Error::Overflow));
        }
        let (options, q) = filling(q);
        dlaf::tridiagonal_eigensolver(grid, &t?, options, q)
            .wait()
            .map(|spectrum| Values(d).write(&spectrum))
    })
    .with_workspace(EIGENSOLVER_WORKSPACE)
}

/// `A·z = iλ·z` for a real A with `Aᵀ = −A`. Q is two arrays, one after the other: the real parts, and the imaginary ones.
pub fn skew<R: Scalar<Real = R>>(
    reader: &mut Reader,
    a: *mut R,
    ev: *mut R,
    q: Option<*mut R>,
) -> Job<R>
where
    Complex<R>: Scalar<Real = R>,
{
    let (a, (ev, real)) = (reader.square(2, a), reader.results(3, ev, q));
    let imaginary =
        reader.array(4, q.unwrap_or_default().wrapping_add(reader.local_len()), real.size().1);
    let [real, imaginary] = [real, imaginary].map(|part| part.operand(Use::Written, Tiles::Any));
    let job = Job::new(
        [a.operand(Use::Read, Tiles::Any).triangle(UPPER), real, imaginary],
        move |grid, [a, real, imaginary]| {
            let (mut hermitian, mut z) =
                (Matrix::zeros(grid, a.size())?, Matrix::zeros(grid, real.size())?);
            dlaf::zip(grid, a, &mut hermitian, |i, j, x: R, _| {
                Complex::new(R::zero(), if i < j { -x } else { R::zero() })
            })
            .wait()?;
            let (options, vectors) = filling(&mut z);
            ev.write(&dlaf::eigensolver(grid, UPPER, &mut hermitian, options, vectors).wait()?);
            dlaf::zip(grid, &z, real, |_, _, z: Complex<R>, _| z.re).wait()?;
            dlaf::zip(grid, &z, imaginary, |_, _, z: Complex<R>, _| z.im).wait()
        },
    );
    job.with_workspace(2 * (2 + EIGENSOLVER_WORKSPACE))
}
