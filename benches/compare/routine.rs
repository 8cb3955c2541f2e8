//! What is timed, and dlaf's side of it.

use dlaf::{
    BandSize, Diagonal, EigenOptions, Grid, Matrix, Op, PositiveDefinite, Scalar, Spectrum, Tiling,
    Triangular, Uplo,
};
use dlaf_miniapps::{
    World, random_general, random_hermitian, random_positive_definite, random_triangular,
};

use crate::{Sample, checksum, time};

/// Entry (i, j) of a matrix of order n, as `entry(n, i, j)`.
pub type Formula = fn(usize, usize, usize) -> dlaf::Complex<f64>;

pub const BAND: usize = 64;
/// The block sizes between which a matrix is redistributed.
pub const BLOCKS: [usize; 2] = [32, 256];

#[derive(Clone, Copy)]
pub struct Size {
    pub order: usize,
    /// Those of the matrix that is overwritten, and of the result.
    pub columns: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Routine {
    Cholesky,
    GenToStd,
    Band,
    Multiply,
    Solve,
    TriangularInverse,
    Inverse,
    Redistribute,
    Eigensolver,
    Generalized,
    Lu,
    Qr,
    /// With 256 columns, on a grid with one process column
    TallQr,
    /// With both sets of vectors
    Svd,
    /// The lowest tenth of the eigenpairs, for `--against defaults`
    Tenth,
    /// The eigenvalues alone, for the same
    Values,
}

impl Routine {
    pub const MAIN: [Self; 5] =
        [Self::Cholesky, Self::GenToStd, Self::Band, Self::Eigensolver, Self::Generalized];

    /// What a table calls it.
    pub fn title(self, Size { order, columns }: Size) -> String {
        let name = match self {
            Self::Cholesky => "Cholesky",
            Self::GenToStd => "Generalized to standard",
            Self::Band => "Reduction to band",
            Self::Multiply => "Product",
            Self::Solve => "Triangular solve",
            Self::TriangularInverse => "Triangular inverse",
            Self::Inverse => "Inverse",
            Self::Redistribute => "Redistribution",
            Self::Eigensolver => "Eigensolver",
            Self::Generalized => "Generalized eigensolver",
            Self::Lu => "LU",
            Self::Qr | Self::TallQr => "QR",
            Self::Svd => "SVD",
            Self::Tenth => "A tenth of the eigenpairs",
            Self::Values => "Eigenvalues alone",
        };
        match columns {
            _ if columns == order => name.into(),
            1 => format!("{name}, one column"),
            _ => format!("{name}, {columns} columns"),
        }
    }

    /// The routine of which it does a part, or else itself.
    pub fn in_full(self) -> Self {
        if matches!(self, Self::Tenth | Self::Values) { Self::Eigensolver } else { self }
    }

    /// For a real type, where the number does not depend on the method.
    pub fn flops(self, order: usize) -> Option<f64> {
        let n = order as f64;
        let cubes = match self {
            Self::Cholesky | Self::TriangularInverse => 1.0 / 3.0,
            Self::Inverse | Self::Lu => 2.0 / 3.0,
            Self::Qr => 4.0 / 3.0,
            Self::GenToStd | Self::Solve => 1.0,
            Self::Band => 4.0 / 3.0 - 2.0 * BAND as f64 / n,
            Self::Multiply => 2.0,
            _ => return None,
        };
        Some(cubes * n * n * n)
    }

    pub fn order(self) -> usize {
        match self {
            Self::Cholesky | Self::GenToStd | Self::Lu => 8192,
            Self::Qr => 6144,
            Self::TallQr => 200_000,
            Self::Svd => 3072,
            _ => 4096,
        }
    }

    /// For an order, and what has been asked for.
    pub fn columns(self, order: usize, asked: Option<usize>) -> usize {
        match self {
            Self::TallQr => asked.unwrap_or(256).min(order),
            Self::Multiply | Self::Solve => asked.unwrap_or(order),
            _ => order,
        }
    }

    /// What an entry of the result's diagonal, or a value, adds to the checksum. For LU that makes the
    /// determinant, which does not depend on the pivots.
    pub fn term<T: Scalar>(self, entry: T) -> f64 {
        if self == Self::Lu { entry.to_complex().norm().ln() } else { entry.to_complex().norm() }
    }

    pub fn solves(self) -> bool {
        matches!(self, Self::Eigensolver | Self::Generalized)
    }

    /// The matrix that it overwrites, or else its first.
    pub fn a(self) -> Formula {
        match self {
            Self::Cholesky => random_positive_definite,
            Self::TriangularInverse | Self::Inverse => random_triangular,
            Self::Lu | Self::Qr | Self::TallQr | Self::Svd => random_general,
            _ => random_hermitian,
        }
    }

    /// Its other operand, if it has one.
    pub fn b(self) -> Option<Formula> {
        match self {
            Self::GenToStd | Self::Generalized => Some(random_positive_definite),
            Self::Multiply | Self::Solve => Some(random_triangular),
            // It is overwritten with U.
            Self::Svd => Some(random_general),
            _ => None,
        }
    }

    /// Whether it has a further matrix for its result.
    pub fn has_output(self) -> bool {
        matches!(
            self,
            Self::Multiply | Self::Redistribute | Self::Eigensolver | Self::Generalized | Self::Svd
        )
    }

    /// One run, with a block size or dlaf's own.
    pub fn ours<T: Scalar>(
        self,
        grid: &mut Grid,
        world: &World,
        (Size { order: n, columns }, block): (Size, Option<usize>),
    ) -> dlaf::Result<Sample> {
        let blocks = if self == Self::Redistribute { BLOCKS.map(Some) } else { [block; 2] };
        let [from, to] = blocks.map(|block| {
            block.map_or(Tiling::new(), |block| Tiling::new().block_size(block, block))
        });
        let (lower, all) = (Uplo::Lower, EigenOptions::new());
        let make = |size, entry: Formula| {
            Matrix::from_fn_with(grid, size, from, |i, j| T::from_complex(entry(n, i, j)))
        };
        let (mut a, mut b) = (
            make((n, columns), self.a())?,
            make(self.b().map_or((0, 0), |_| (n, n)), self.b().unwrap_or(self.a()))?,
        );
        let columns =
            if self.has_output() { columns } else { n / 10 * usize::from(self == Self::Tenth) };
        let mut c = Matrix::zeros_with(grid, (n, columns), to)?;
        if self == Self::GenToStd {
            dlaf::cholesky(grid, lower, &mut b).wait()?;
        }
        let mut values = None;
        // A failure surfaces when the result is read.
        let seconds = time(world, || {
            let (a, b, c) = (&mut a, &mut b, &mut c);
            let mut solved = |spectrum: dlaf::Result<Spectrum<T>>| {
                values = Some(spectrum.map(|spectrum| spectrum.all_values().to_vec()));
                Ok(())
            };
            let _ = match self {
                Self::Cholesky => dlaf::cholesky(grid, lower, a).wait(),
                Self::GenToStd => dlaf::gen_to_std(grid, lower, a, b).wait(),
                Self::Band => {
                    dlaf::reduction_to_band(grid, lower, a, BandSize::Exactly(BAND)).wait()
                }
                Self::Multiply => {
                    dlaf::multiply(grid, T::one(), (Op::None, b), (Op::None, a), T::zero(), c)
                        .wait()
                }
                Self::Solve => {
                    dlaf::triangular_solve(grid, Triangular::new(lower), T::one(), b, a).wait()
                }
                Self::TriangularInverse => {
                    dlaf::triangular_inverse(grid, lower, Diagonal::NonUnit, a).wait()
                }
                Self::Inverse => dlaf::inverse_from_cholesky(grid, lower, a).wait(),
                Self::Lu => dlaf::lu(grid, a).wait(),
                Self::Qr | Self::TallQr => dlaf::qr(grid, a).wait(),
                Self::Svd => {
                    values = Some(dlaf::svd(grid, a, Some(b), Some(c)).wait());
                    Ok(())
                }
                Self::Redistribute => dlaf::copy(grid, a, c).wait(),
                Self::Eigensolver => solved(dlaf::eigensolver(grid, lower, a, all, Some(c)).wait()),
                Self::Generalized => solved(
                    dlaf::generalized_eigensolver(
                        grid,
                        lower,
                        a,
                        PositiveDefinite::Matrix(b),
                        all,
                        Some(c),
                    )
                    .wait(),
                ),
                Self::Tenth => solved(
                    dlaf::eigensolver(grid, lower, a, all.indices(0..n / 10), Some(c)).wait(),
                ),
                Self::Values => solved(dlaf::eigensolver(grid, lower, a, all, None).wait()),
            };
        });
        if let Some(values) = values {
            return Ok(Sample::of(self, seconds, values?));
        }
        let result = if self.has_output() { c } else { a };
        let part = result.to_local_array()?;
        let part = part.as_slice_memory_order().expect("the part is contiguous");
        Ok(Sample {
            seconds,
            checksum: checksum((self, world), &result.local_rows(), &result.local_cols(), part),
        })
    }
}
