//! The algorithms, compiled here once for each scalar.
//!
//! A generic function is compiled in every crate that calls it. These are large, so the public
//! functions go through this table, which keeps users' builds short.

use num_complex::Complex;

use super::*;
use crate::{Grid, Matrix, Pending, Uplo};

macro_rules! table {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)? = $start:path;)+) => {
        #[allow(clippy::type_complexity)]
        pub struct Algorithms<T: crate::Scalar> {
            $(pub(super) $name: fn(&mut Grid, $($argument),*) -> table!(@result $($result)?),)+
        }

        impl<T: crate::Scalar> Algorithms<T> {
            const TABLE: Self = Self { $($name: $start,)+ };
        }
    };
    (@result) => { Pending };
    (@result $result:ty) => { $result };
}

type In<'m, T> = &'m Matrix<T>;
type Out<'m, T> = &'m mut Matrix<T>;

table! {
    cholesky(Uplo, Out<T>) = cholesky::start;
    gen_to_std(ProblemType, Uplo, Out<T>, In<T>) = gen_to_std::start;
    reduction_to_band(Uplo, Out<T>, BandSize) -> Reflectors<T> = reduction_to_band::start;
    triangular(triangular::Task, Triangular, T, In<T>, Out<T>) = triangular::start;
    cholesky_solve(Uplo, In<T>, Out<T>) = triangular::start_cholesky_solve;
    triangular_inverse(Uplo, Diagonal, Out<T>) = inverse::start_triangular;
    inverse_from_cholesky(Uplo, Out<T>) = inverse::start_from_cholesky;
    multiply(T, (Op, In<T>), (Op, In<T>), T, Out<T>) = multiply::start;
    hermitian_multiply(Side, T, (Uplo, In<T>), In<T>, T, Out<T>) = multiply::start_hermitian;
    rank_k_update(f64, (Op, In<T>), f64, (Uplo, Out<T>)) = multiply::start_rank_k;
    add(&'static str, T, (Op, In<T>), T, Out<T>) = entrywise::start_add;
    scale(T, Out<T>) = entrywise::start_scale;
    norm(Norm, Option<Uplo>, In<T>) -> Pending<f64> = norm::start;
    eigensolver(Uplo, Out<T>, Option<PositiveDefinite<T>>, EigenOptions, Option<Out<T>>) -> Pending<Spectrum<T>> = eigensolver::start;
    is_graded(Uplo, In<T>) -> Pending<bool> = eigensolver::grading::query::start;
    band_to_tridiagonal(Uplo, In<T>, usize) -> (Tridiagonal<T>, TridiagonalReflectors<T>) = eigensolver::chase::start;
    tridiagonal_eigensolver(&Tridiagonal<T>, EigenOptions, Option<Out<T>>) -> Pending<Spectrum<T>> = eigensolver::tridiagonal::start;
    back_to_band(&TridiagonalReflectors<T>, Out<T>) = eigensolver::back_to_band::start;
    back_to_full(&Reflectors<T>, In<T>, Out<T>) = eigensolver::back_to_full::start;
}

pub(crate) trait Compiled: Sized {
    fn algorithms() -> Algorithms<Self>
    where
        Self: crate::Scalar;
}

macro_rules! compile {
    ($($scalar:ty),+) => {$(
        impl Compiled for $scalar {
            #[inline(never)]
            fn algorithms() -> Algorithms<Self> {
                Algorithms::TABLE
            }
        }
    )+};
}

compile!(f32, f64, Complex<f32>, Complex<f64>);
