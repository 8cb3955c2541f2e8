//! What a device can do with dense, column-major blocks.

use dlaf_block::{Diagonals, Leg, Stairs, Total};
use num_complex::Complex;

/// The widest panel or band that a device takes in one launch.
pub const WIDEST: usize = 64;

/// The scalar type of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Kind {
    F32,
    F64,
    ComplexF32,
    ComplexF64,
}

impl Kind {
    /// The size of one scalar.
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The real type of its precision.
    pub(crate) fn real(self) -> Self {
        match self {
            Self::F32 | Self::ComplexF32 => Self::F32,
            Self::F64 | Self::ComplexF64 => Self::F64,
        }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn is_complex(self) -> bool {
        self != self.real()
    }
}

/// A block as an operation reads it.
#[derive(Clone, Copy, Debug)]
pub struct Operand<B> {
    /// The block as it is stored.
    pub block: B,
    /// Whether rows and columns are swapped.
    pub transposed: bool,
    /// BLAS conjugates only while it transposes, so its operations never get this alone.
    pub conjugate: bool,
}

/// A triangle of a square block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Uplo {
    Lower,
    Upper,
}

/// The side from which a square matrix acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    Left,
    Right,
}

/// One launch. It is refused unless its blocks fit each other, are not empty and have the right
/// scalar types, and what it writes overlaps nothing else of its own. Where beta is 0, the old entries are
/// not read.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Routine<B> {
    /// `Y := alpha·X + beta·Y` on the entries `within`. Without X, its entries count as 1.
    ///
    /// A term whose factor is 0 is left out, a factor of 1 is not applied, and a real one is
    /// applied to each part. So a copy keeps all bits, and an infinite part spoils no other.
    Combine {
        alpha: Complex<f64>,
        x: Option<Operand<B>>,
        beta: Complex<f64>,
        y: B,
        within: Diagonals,
    },
    /// Clears the imaginary parts of the main diagonal.
    RealDiagonal { y: B },
    /// Reports a [`Survey`](dlaf_block::Survey) of the entries `within`. With `real_edge`, the imaginary parts on the
    /// first of those diagonals count as zero.
    Survey { x: Operand<B>, within: Diagonals, real_edge: bool },
    /// Reports for each column the total of `|scale·x|` over the same entries. It is computed in
    /// `f64`, in the order of the rows, and is NaN if a part of an entry is.
    ColumnSums { x: Operand<B>, within: Diagonals, real_edge: bool, scale: f64, total: Total },
    /// `C := alpha·A·B + beta·C`
    Gemm { alpha: f64, a: Operand<B>, b: Operand<B>, beta: f64, c: B },
    /// `C := A·B`, or `C += A·B` if it `adds`, for a narrow B. A counts as zero but for the entries
    /// `within`. Either may be conjugated without being transposed.
    Stairs { a: Operand<B>, within: Stairs, b: Operand<B>, adds: bool, c: B },
    /// `C += alpha·A·Bᴴ`, or `alpha·Aᴴ·B` if `adjoint`, in one triangle. The product is Hermitian.
    /// The imaginary parts of the diagonal are cleared.
    Herkx { alpha: f64, a: B, b: B, adjoint: bool, c: B, triangle: Uplo },
    /// `X := A⁻¹·X` or `X·A⁻¹`. The triangle is that of A's block as it is stored. With `unit`, its
    /// diagonal is not read and counts as ones.
    Trsm { side: Side, a: Operand<B>, triangle: Uplo, unit: bool, x: B },
    /// Cholesky in one triangle, which leaves the other as it was. Reports LAPACK's `info`.
    Potrf { a: B, triangle: Uplo },
    /// Householder QR of up to [`WIDEST`] columns, stored as in LAPACK: `A = (I − V·T·Vᴴ)·R`. T has
    /// order `min(m, n)`, and is written in full.
    Geqrt { a: B, t: B },
    /// A leg of bulge chasing, in a band of up to [`WIDEST`] diagonals below the main one. The block
    /// has the columns from `left` on, each from the diagonal down in its last `2·width` rows.
    ///
    /// Each row above those is for one sweep, as far as there are any. Its column i gets what the
    /// sweep's reflectors have in row i, with τ for each leading 1. A sweep that is under way goes on
    /// from those.
    Chase { band: B, left: usize, leg: Leg },
    /// `E := Q·E` for the product Q of some sweeps, where `vectors` is Eᵀ. Sweep k has column k of
    /// `noted`, in which `positions` reflectors of `width` rows follow each other from row k on, as
    /// far as the rows go. They have τ for each leading 1, and no more than [`WIDEST`] rows.
    Sweeps { noted: B, vectors: B, width: usize, positions: usize },
    /// Gives each entry of Y the [coefficient](dlaf_block::Target::coefficient) of a source in a
    /// target. The table is in `f64`, and has the words of Y's rows and then of its columns.
    Coefficients { table: B, y: B },
    /// `Y := X`, where X has the real type of Y's precision.
    Widen { x: B, y: B },
    /// Multiplies the rows of Y by the column X, or its columns if X is transposed. X is not conjugated.
    ScaleLines { x: Operand<B>, y: B },
    /// Makes a [move](dlaf_block::Move) for each of the first rows, from `old` to `new`. The table is in
    /// `f64`, with a column of words for each. The other `rows` are those of the block, or its columns.
    SwapRows { table: B, old: B, new: B, rows: B, transposed: bool },
    /// Reports what X adds to the [digest](dlaf_block::digest_term) of each row, if it starts at column `left`.
    RowDigests { x: B, left: usize },
}

impl<B> Operand<B> {
    fn map<C>(self, f: &mut impl FnMut(B, bool) -> C) -> Operand<C> {
        Operand {
            block: f(self.block, false),
            transposed: self.transposed,
            conjugate: self.conjugate,
        }
    }
}

impl<B> Routine<B> {
    /// What it is called in a timeline.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Combine { .. } => "combine",
            Self::RealDiagonal { .. } => "real_diagonal",
            Self::Survey { .. } => "survey",
            Self::ColumnSums { .. } => "column_sums",
            Self::Gemm { .. } => "gemm",
            Self::Stairs { .. } => "stairs",
            Self::Herkx { .. } => "herkx",
            Self::Trsm { .. } => "trsm",
            Self::Potrf { .. } => "potrf",
            Self::Geqrt { .. } => "geqrt",
            Self::Chase { .. } => "chase",
            Self::Sweeps { .. } => "sweeps",
            Self::Coefficients { .. } => "coefficients",
            Self::Widen { .. } => "widen",
            Self::ScaleLines { .. } => "scale_lines",
            Self::SwapRows { .. } => "swap_rows",
            Self::RowDigests { .. } => "row_digests",
        }
    }

    /// The scalar type of its first block, if that of its last is `kind`. All others have the latter.
    pub(crate) fn first_kind(&self, kind: Kind) -> Kind {
        match self {
            Self::Coefficients { .. } | Self::SwapRows { .. } => Kind::F64,
            Self::Widen { .. } => kind.real(),
            _ => kind,
        }
    }

    /// The length of its [`Report`](crate::Report).
    pub(crate) fn report_words(&self, dim: impl Fn(&B) -> (usize, usize)) -> usize {
        match self {
            Self::Survey { .. } => 4,
            Self::ColumnSums { x, .. } if x.transposed => dim(&x.block).0,
            Self::ColumnSums { x, .. } => dim(&x.block).1,
            Self::RowDigests { x, .. } => dim(x).0,
            Self::Potrf { .. } => 1,
            _ => 0,
        }
    }

    /// The same on other blocks. `f` is told whether the block is written.
    pub fn map<C>(self, mut f: impl FnMut(B, bool) -> C) -> Routine<C> {
        let f = &mut f;
        match self {
            Self::Combine { alpha, x, beta, y, within } => {
                Routine::Combine { alpha, x: x.map(|x| x.map(f)), beta, y: f(y, true), within }
            }
            Self::RealDiagonal { y } => Routine::RealDiagonal { y: f(y, true) },
            Self::Survey { x, within, real_edge } => {
                Routine::Survey { x: x.map(f), within, real_edge }
            }
            Self::ColumnSums { x, within, real_edge, scale, total } => {
                Routine::ColumnSums { x: x.map(f), within, real_edge, scale, total }
            }
            Self::Gemm { alpha, a, b, beta, c } => {
                Routine::Gemm { alpha, a: a.map(f), b: b.map(f), beta, c: f(c, true) }
            }
            Self::Stairs { a, within, b, adds, c } => {
                Routine::Stairs { a: a.map(f), within, b: b.map(f), adds, c: f(c, true) }
            }
            Self::Herkx { alpha, a, b, adjoint, c, triangle } => Routine::Herkx {
                alpha,
                a: f(a, false),
                b: f(b, false),
                adjoint,
                c: f(c, true),
                triangle,
            },
            Self::Trsm { side, a, triangle, unit, x } => {
                Routine::Trsm { side, a: a.map(f), triangle, unit, x: f(x, true) }
            }
            Self::Potrf { a, triangle } => Routine::Potrf { a: f(a, true), triangle },
            Self::Geqrt { a, t } => Routine::Geqrt { a: f(a, true), t: f(t, true) },
            Self::Chase { band, left, leg } => Routine::Chase { band: f(band, true), left, leg },
            Self::Sweeps { noted, vectors, width, positions } => Routine::Sweeps {
                noted: f(noted, false),
                vectors: f(vectors, true),
                width,
                positions,
            },
            Self::Coefficients { table, y } => {
                Routine::Coefficients { table: f(table, false), y: f(y, true) }
            }
            Self::Widen { x, y } => Routine::Widen { x: f(x, false), y: f(y, true) },
            Self::ScaleLines { x, y } => Routine::ScaleLines { x: x.map(f), y: f(y, true) },
            Self::SwapRows { table, old, new, rows, transposed } => Routine::SwapRows {
                table: f(table, false),
                old: f(old, false),
                new: f(new, true),
                rows: f(rows, true),
                transposed,
            },
            Self::RowDigests { x, left } => Routine::RowDigests { x: f(x, false), left },
        }
    }
}
