//! Every operation, in all its variants, on ragged blocks with NaN where nothing may be read.

use dlaf_block::{Cycle, Leg, Move, Source, Stairs, Target, Total};
use num_complex::Complex;

use crate::{Diagonals, Kind, Operand, Routine, Side, Uplo};

pub type C64 = Complex<f64>;
pub const KINDS: [Kind; 4] = [Kind::F32, Kind::F64, Kind::ComplexF32, Kind::ComplexF64];
const NAN: C64 = C64::new(f64::NAN, f64::NAN);
const BOTH: [bool; 2] = [false, true];
const TRIANGLES: [Uplo; 2] = [Uplo::Lower, Uplo::Upper];
/// Whether a BLAS operand is transposed, and whether it is conjugated.
const FORMS: [(bool, bool); 3] = [(false, false), (true, false), (true, true)];

/// A block's entries, by columns. A real scalar takes the real parts.
#[derive(Clone)]
pub struct Input {
    pub dim: (usize, usize),
    pub entries: Vec<C64>,
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}x{}", self.dim.0, self.dim.1)
    }
}

impl Input {
    fn random(dim: (usize, usize)) -> Self {
        let part = || 2.0 * fastrand::f64() - 1.0;
        Self { dim, entries: (0..dim.0 * dim.1).map(|_| C64::new(part(), part())).collect() }
    }

    /// `f` gets `i − j` and the entry.
    fn map(mut self, f: impl Fn(i64, C64) -> C64) -> Self {
        for (at, entry) in self.entries.iter_mut().enumerate() {
            *entry = f((at % self.dim.0) as i64 - (at / self.dim.0) as i64, *entry);
        }
        self
    }

    fn only(self, within: Diagonals) -> Self {
        self.map(|d, entry| if (within.first..=within.last).contains(&d) { entry } else { NAN })
    }

    fn unread_if(self, unread: bool) -> Self {
        self.map(|_, entry| if unread { NAN } else { entry })
    }

    fn real_on(self, diagonal: i64) -> Self {
        self.map(|d, entry| if d == diagonal { C64::new(entry.re, f64::NAN) } else { entry })
    }

    /// Well conditioned as a triangle, and positive definite as half of a Hermitian matrix.
    fn dominant(n: usize, triangle: Uplo) -> Self {
        let entry = |d, entry| if d == 0 { entry + 3.0 } else { entry / n as f64 };
        Self::random((n, n)).map(entry).only(half(triangle))
    }

    /// The operand that reads as this, but for its conjugation.
    fn operand(self, (transposed, conjugate): (bool, bool)) -> Operand<Self> {
        let (rows, cols) = self.dim;
        let turned = (0..rows * cols).map(|at| self.entries[at / cols + at % cols * rows]);
        let turned = Self { dim: (cols, rows), entries: turned.collect() };
        Operand { block: if transposed { turned } else { self }, transposed, conjugate }
    }
}

fn half(triangle: Uplo) -> Diagonals {
    if triangle == Uplo::Lower { Diagonals::LOWER } else { Diagonals::UPPER }
}

/// The operations on single entries.
pub fn entrywise() -> Vec<Routine<Input>> {
    fastrand::seed(1);
    let ranges = [
        Diagonals::ALL,
        Diagonals::LOWER,
        Diagonals::ABOVE,
        Diagonals::MAIN,
        Diagonals::lower_band(3).seen_from((0, 31)),
        Diagonals { first: -40, last: -33 },
        Diagonals { first: 500, last: 600 },
    ];
    let (zero, one, real, complex) = (C64::ZERO, C64::ONE, C64::from(-0.3), C64::new(0.7, -1.1));
    let factors = [zero, one, real, complex];
    let odd = [0.0, -0.0, -2.5, 1e-40, 5e-324, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let odd = || odd[fastrand::usize(..odd.len())];
    let spoil = |entry: C64| match fastrand::u8(..60) {
        0 => C64::new(odd(), entry.im),
        1 => C64::new(entry.re, odd()),
        2 => C64::new(odd(), odd()),
        3 => C64::ZERO,
        _ => entry,
    };

    let mut ops = Vec::new();
    for dim in [(1, 1), (1, 37), (32, 32), (70, 33), (35, 67)] {
        ops.push(Routine::RealDiagonal { y: Input::random(dim).real_on(0) });
        for (transposed, len) in [(false, dim.0), (true, dim.1)] {
            let x = Operand { block: Input::random((len, 1)), transposed, conjugate: false };
            ops.push(Routine::ScaleLines { x, y: Input::random(dim) });
        }
        for (within, transposed) in ranges.into_iter().flat_map(|range| BOTH.map(|t| (range, t))) {
            let x = || Input::random(dim).only(within);
            let operand = |x: Input| x.operand((transposed, fastrand::bool()));
            let real_edge = fastrand::bool();
            let edged = |x: Input| if real_edge { x.real_on(within.first) } else { x };
            for x in [x().map(|_, entry| entry + 2.0), x().map(|_, entry| spoil(entry))] {
                let x = operand(edged(x));
                let total = [Total::Sum, Total::SumOfSquares, Total::Largest][fastrand::usize(..3)];
                ops.push(Routine::Survey { x: x.clone(), within, real_edge });
                ops.push(Routine::ColumnSums { x, within, real_edge, scale: 0.75, total });
            }
            let mut combine = |alpha, x: Option<Input>, beta| {
                let x = x.map(|x| operand(x.unread_if(alpha == zero)));
                let y = Input::random(dim).unread_if(beta == zero);
                ops.push(Routine::Combine { alpha, x, beta, y, within });
            };
            let factor = || factors[fastrand::usize(..4)];
            combine(one, Some(x().map(|_, entry| spoil(entry))), zero);
            combine(real, Some(x().map(|_, entry| spoil(entry))), one);
            combine(factor(), None, factor());
            if dim == (70, 33) && within == Diagonals::LOWER {
                (0..16).for_each(|pair| combine(factors[pair / 4], Some(x()), factors[pair % 4]));
            }
        }
    }
    ops.push(Routine::RealDiagonal { y: Input::random((300, 290)) });
    for (rows, cols) in [(1, 1), (70, 33)] {
        let (y, random) = (Input::random((rows, cols)).unread_if(true), fastrand::f64);
        ops.push(Routine::Widen { x: Input::random((rows, cols)), y: y.clone() });
        let source = |place| Source {
            numerator: random(),
            pole: random(),
            place: place as f64,
            z: random(),
        };
        let target = |j: usize| match (j % 3, j as f64) {
            (0, _) => Target::Root { pole: random(), offset: random(), scale: random() },
            (k, first) => Target::Deflated {
                first,
                last: first + 9.0 * (k - 1) as f64,
                shared: random(),
                own: random(),
            },
        };
        let words =
            (0..rows).map(|i| source(i).words()).chain((0..cols).map(|j| target(j).words()));
        let table =
            Input { dim: (5, rows + cols), entries: words.flatten().map(C64::from).collect() };
        ops.push(Routine::Coefficients { table, y: y.clone() });

        ops.push(Routine::RowDigests { x: Input::random((5 * rows, cols)), left: 7 });
        let step = |i: usize| match (i % 3, fastrand::usize(..rows)) {
            (0, top) => Move::Exchange { row: 2 * (rows - i), top },
            (1, top) => Move::Within { top },
            _ => Move::Elsewhere,
        };
        for (transposed, dim) in [(false, (3 * rows, cols)), (true, (cols, 3 * rows))] {
            let entries = (0..rows).flat_map(|i| step(i).words()).map(C64::from).collect();
            let (table, old) = (Input { dim: (2, rows), entries }, Input::random((rows, cols)));
            ops.push(Routine::SwapRows {
                table,
                old,
                new: y.clone(),
                rows: Input::random(dim),
                transposed,
            });
        }
    }
    ops
}

/// The operations that cuBLAS and cuSOLVER do.
pub fn algebraic() -> Vec<Routine<Input>> {
    fastrand::seed(2);
    let mut ops = Vec::new();
    for (m, n, k) in [(1, 1, 1), (5, 9, 3), (70, 33, 41), (131, 67, 8)] {
        for (left, right) in FORMS.into_iter().flat_map(|left| FORMS.map(|right| (left, right))) {
            for (alpha, beta) in [(1.0, 0.0), (-0.5, 1.0), (2.0, -0.25)] {
                let (a, b) = (Input::random((m, k)), Input::random((k, n)));
                let c = Input::random((m, n)).unread_if(beta == 0.0);
                ops.push(Routine::Gemm { alpha, a: a.operand(left), b: b.operand(right), beta, c });
            }
        }
        for triangle in TRIANGLES {
            for adjoint in BOTH {
                let a = Input::random(if adjoint { (k, m) } else { (m, k) });
                let b = a.clone().map(|_, entry| entry * -2.0);
                let c = Input::random((m, m)).only(half(triangle)).real_on(0);
                ops.push(Routine::Herkx { alpha: -0.5, a, b, adjoint, c, triangle });
            }
            for (side, order) in [(Side::Left, m), (Side::Right, n)] {
                for (form, unit) in FORMS.into_iter().flat_map(|form| BOTH.map(|u| (form, u))) {
                    let diagonal = |d, entry| if d == 0 && unit { NAN } else { entry };
                    let block = Input::dominant(order, triangle).map(diagonal);
                    let a = Operand { block, transposed: form.0, conjugate: form.1 };
                    ops.push(Routine::Trsm { side, a, triangle, unit, x: Input::random((m, n)) });
                }
            }
            let mut a = Input::dominant(m, triangle).real_on(0);
            ops.push(Routine::Potrf { a: a.clone(), triangle });
            a.entries[m / 2 * (m + 1)].re = -1.0;
            ops.push(Routine::Potrf { a, triangle });
        }
    }
    ops
}

/// Products with what a rank has of a triangle.
pub fn stairs() -> Vec<Routine<Input>> {
    fastrand::seed(4);
    let cycle = |first, skipped, block, ranks: usize| Cycle {
        first,
        skipped,
        block,
        gap: (ranks - 1) * block,
    };
    let (whole, mut ops) = (cycle(0, 0, 1000, 1), Vec::new());
    for ((m, n, k), rows, cols) in [
        ((1, 1, 1), whole, whole),
        ((131, 3, 131), whole, whole),
        ((37, 67, 20), cycle(0, 2, 5, 2), cycle(8, 0, 5, 3)),
        ((9, 2, 300), cycle(250, 0, 4, 8), whole),
        ((5, 2, 64), cycle(70, 0, 64, 2), whole),
    ] {
        for (below, transposed) in BOTH.into_iter().flat_map(|below| BOTH.map(|t| (below, t))) {
            let (within, mut a, adds) =
                (Stairs { rows, cols, below }, Input::random((m, k)), fastrand::bool());
            (0..m * k)
                .filter(|at| !within.contain(at % m, at / m))
                .for_each(|at| a.entries[at] = NAN);
            let (a, b) = (
                a.operand((transposed, fastrand::bool())),
                Input::random((k, n)).operand((fastrand::bool(), fastrand::bool())),
            );
            ops.push(Routine::Stairs {
                a,
                within,
                b,
                adds,
                c: Input::random((m, n)).unread_if(!adds),
            });
        }
    }
    ops
}

/// The operations that make and apply reflectors.
pub fn reflecting() -> Vec<Routine<Input>> {
    fastrand::seed(3);
    let mut ops = Vec::new();
    let mut geqrt = |a: Input| {
        let order = a.dim.0.min(a.dim.1);
        ops.push(Routine::Geqrt { a, t: Input::random((order, order)).unread_if(true) });
    };
    // Each reflector's sign follows its first entry, so none may be near zero.
    let heavy =
        |dim, diagonal| Input::random(dim).map(|d, x| if d == diagonal { x + 20.0 } else { x });
    [(1, 1), (5, 9), (9, 5), (33, 64), (64, 64), (131, 41), (600, 64), (1000, 9), (10_500, 3)]
        .into_iter()
        .for_each(|dim| geqrt(heavy(dim, 0)));
    // Squares of these are subnormal, or nothing, in one precision or the other.
    for scale in [0.0, 1e-22, 1e-161, 1e-300] {
        geqrt(heavy((200, 5), 0).map(|_, entry| scale * entry));
        geqrt(heavy((200, 5), 0).map(|d, entry| if d > 0 { scale * entry } else { entry }));
    }
    geqrt(heavy((200, 1), 0).map(|_, entry| 1e160 * entry));

    for (order, width, first, sweeps) in [
        (2, 1, 0, 1),
        (9, 1, 0, 8),
        (23, 3, 0, 4),
        (90, 33, 3, 3),
        (300, 64, 0, 5),
        (70, 64, 66, 6),
    ] {
        let entry = |i: usize, j: usize, x: C64| match i {
            _ if i + j >= order || j < first => NAN,
            0 => x.re.into(),
            1 => x + 4.0,
            _ if i == width => x + 4.0,
            _ if i < width => x / 4.0,
            _ => C64::ZERO,
        };
        let mut band = Input::random((sweeps + 2 * width, order));
        for (at, x) in band.entries.iter_mut().enumerate() {
            let (i, j) = (at % band.dim.0, at / band.dim.0);
            *x = i.checked_sub(sweeps).map_or(NAN, |i| entry(i, j, *x));
        }
        ops.push(Routine::Chase { band, left: 0, leg: Leg::whole(order, width, first) });
    }
    // In these legs, sweeps start, are under way and have ended. The band is all bulge, and each τ is small.
    for (order, width, left, rows) in [
        (90, 3, 0, 0..14),
        (90, 3, 20, 41..50),
        (90, 3, 70, 91..97),
        (700, 64, 9, 460..590),
        (400, 33, 9, 300..333),
    ] {
        let (sweeps, last) = (4, order.min(rows.end + width));
        let mut band = Input::random((sweeps + 2 * width, last - left));
        for (at, x) in band.entries.iter_mut().enumerate() {
            *x = match (at % band.dim.0).checked_sub(sweeps) {
                None => *x / width as f64,
                Some(0) => x.re.into(),
                Some(_) => *x / 4.0,
            };
        }
        ops.push(Routine::Chase {
            band,
            left,
            leg: Leg { order, width, first: 2, rows, skew: 2 * width },
        });
    }

    for (rows, sweeps, width, positions, count) in [
        (1, 1, 1, 1, 1),
        (20, 20, 3, 7, 17),
        (105, 7, 33, 3, 130),
        (210, 19, 64, 3, 5),
        (330, 180, 64, 6, 3),
    ] {
        // A τ this small keeps the product bounded, although no reflector is unitary.
        let reach = Diagonals { first: 0, last: (positions * width) as i64 - 1 };
        let tau = |d: i64, x: C64| if d % width as i64 == 0 { x / width as f64 } else { x };
        let (noted, vectors) =
            (Input::random((rows, sweeps)).map(tau).only(reach), Input::random((count, rows)));
        ops.push(Routine::Sweeps { noted, vectors, width, positions });
    }
    ops
}
