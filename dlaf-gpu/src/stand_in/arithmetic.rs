//! Each operation by its definition, in plain loops and double precision.
#![allow(unsafe_code)]

use std::ptr::with_exposed_provenance_mut as pointer;

use dlaf_block::{Move, Source, Target, digest_term};

use super::entries::{C64, Entries, divide};
use super::reflectors;
use crate::driver::Raw;
use crate::{Diagonals, Kind, Operand, Routine, Side, Uplo};

/// `factor·value`, or nothing if the factor is 0.
fn term(factor: C64, value: impl FnOnce() -> C64) -> Option<C64> {
    (factor != C64::ZERO)
        .then(|| if factor.im == 0.0 { value() * factor.re } else { value() * factor })
}

fn sum(a: Option<C64>, b: Option<C64>) -> C64 {
    a.into_iter().chain(b).reduce(|a, b| a + b).unwrap_or_default()
}

/// # Safety
///
/// The blocks and the report are live memory that nothing else is using.
pub(crate) unsafe fn run(kind: Kind, op: &Routine<Raw>, report: usize) {
    let plain = |block| Entries(kind, Operand { block, transposed: false, conjugate: false });
    let first = |block| Entries(op.first_kind(kind), plain(block).1);
    let for_blas = |operand: Operand<Raw>| {
        assert!(
            operand.transposed || !operand.conjugate,
            "BLAS conjugates only while it transposes"
        );
        Entries(kind, operand)
    };
    let as_lower = |block, triangle| {
        if triangle == Uplo::Lower { plain(block) } else { plain(block).adjoint() }
    };
    let mut words = Vec::new();
    match *op {
        Routine::Combine { alpha, x, beta, y, within } => {
            let (x, y) = (x.map(|x| Entries(kind, x)), plain(y));
            assert!(x.is_none_or(|x| x.dim() == y.dim()));
            for (i, j) in y.indices(within) {
                let new = term(alpha, || x.map_or(C64::ONE, |x| x.get(i, j)));
                y.set(i, j, sum(new, term(beta, || y.get(i, j))));
            }
        }
        Routine::ScaleLines { x, y } => {
            for (i, j) in plain(y).indices(Diagonals::ALL) {
                let (factor, old) =
                    (plain(x.block).get(if x.transposed { j } else { i }, 0), plain(y).get(i, j));
                plain(y).set(i, j, if factor.im == 0.0 { old * factor.re } else { old * factor });
            }
        }
        Routine::RealDiagonal { y } => real_diagonal(plain(y)),
        Routine::Survey { x, within, real_edge } => {
            words = vec![0; 4];
            for (i, j, entry, on_edge) in Entries(kind, x).counted(within, real_edge) {
                let finite = [entry.re, entry.im].into_iter().filter(|part| part.is_finite());
                words[0] = finite.fold(words[0], |most, part| most.max(part.abs().to_bits()));
                let positive = entry.re > 0.0 && entry.re.is_finite();
                let found =
                    [!entry.is_finite(), on_edge && entry == C64::ZERO, on_edge && !positive];
                for (word, _) in words[1..].iter_mut().zip(found).filter(|(_, found)| *found) {
                    *word = (!((j as u64) << 32 | i as u64)).max(*word);
                }
            }
        }
        Routine::ColumnSums { x, within, real_edge, scale, total } => {
            let mut sums = vec![0.0; Entries(kind, x).dim().1];
            for (_, j, entry, _) in Entries(kind, x).counted(within, real_edge) {
                sums[j] = total.join(sums[j], total.term(entry * scale));
            }
            words = bytemuck::cast_vec(sums);
        }
        Routine::Gemm { alpha, a, b, beta, c } => {
            gemm((alpha, for_blas(a), for_blas(b)), beta, plain(c), Diagonals::ALL);
        }
        Routine::Stairs { a, within, b, adds, c } => {
            let (a, b, c) = (Entries(kind, a), Entries(kind, b), plain(c));
            for (i, j) in c.indices(Diagonals::ALL) {
                let counted = (0..a.dim().1).filter(|&k| within.contain(i, k));
                let product = counted.map(|k| a.get(i, k) * b.get(k, j)).sum();
                c.set(i, j, sum(Some(product), adds.then(|| c.get(i, j))));
            }
        }
        Routine::Herkx { alpha, a, b, adjoint, c, triangle } => {
            let (a, b) = if adjoint {
                (plain(a).adjoint(), plain(b))
            } else {
                (plain(a), plain(b).adjoint())
            };
            let within = if triangle == Uplo::Lower { Diagonals::LOWER } else { Diagonals::UPPER };
            real_diagonal(plain(c));
            gemm((alpha, a, b), 1.0, plain(c), within);
            real_diagonal(plain(c));
        }
        Routine::Trsm { side, a, triangle, unit, x } => {
            let lower = (triangle == Uplo::Lower) != a.transposed;
            match side {
                Side::Left => trsm(for_blas(a), lower, unit, plain(x)),
                Side::Right => trsm(for_blas(a).t(), !lower, unit, plain(x).t()),
            }
        }
        Routine::Potrf { a, triangle } => words.push(potrf(as_lower(a, triangle)) as u64),
        Routine::Geqrt { a, t } => reflectors::geqrt(plain(a), plain(t)),
        Routine::Chase { band, left, ref leg } => reflectors::chase(plain(band), left, leg),
        Routine::Sweeps { noted, vectors, width, positions } => {
            reflectors::sweeps(plain(noted), plain(vectors), (width, positions));
        }
        Routine::Coefficients { table, y } => {
            let words = |j| std::array::from_fn(|i| first(table).get(i, j).re);
            for (i, j) in plain(y).indices(Diagonals::ALL) {
                let (source, target) =
                    (Source::from_words(words(i)), Target::from_words(words(y.rows + j)));
                plain(y).set(i, j, target.coefficient(source).into());
            }
        }
        Routine::SwapRows { table, old, new, rows, transposed } => {
            let (old, rows) = (plain(old), if transposed { plain(rows).t() } else { plain(rows) });
            for (i, j) in old.indices(Diagonals::ALL) {
                let entry = match Move::from_words([0, 1].map(|word| first(table).get(word, i).re))
                {
                    Move::Exchange { row, top } => {
                        let entry = rows.get(row, j);
                        rows.set(row, j, old.get(top, j));
                        entry
                    }
                    Move::Within { top } => old.get(top, j),
                    Move::Elsewhere => C64::ZERO,
                };
                plain(new).set(i, j, entry);
            }
        }
        Routine::RowDigests { x, left } => {
            words = vec![0_u64; x.rows];
            for (i, j) in plain(x).indices(Diagonals::ALL) {
                let entry = plain(x).get(i, j);
                let parts = &[entry.re, entry.im][..kind.bytes() / kind.real().bytes()];
                let terms =
                    (2 * (left + j)..).zip(parts).map(|(place, &part)| digest_term(part, place));
                words[i] = terms.fold(words[i], u64::wrapping_add);
            }
        }
        Routine::Widen { x, y } => {
            plain(y)
                .indices(Diagonals::ALL)
                .for_each(|(i, j)| plain(y).set(i, j, first(x).get(i, j)));
        }
    }
    for (index, word) in words.into_iter().enumerate() {
        // SAFETY: the report has as many words as the operation gives.
        unsafe { *pointer::<u64>(report + 8 * index) = word };
    }
}

fn real_diagonal(a: Entries) {
    a.indices(Diagonals::MAIN).for_each(|(i, _)| a.set(i, i, a.get(i, i).re.into()));
}

fn gemm((alpha, a, b): (f64, Entries, Entries), beta: f64, c: Entries, within: Diagonals) {
    let depth = a.dim().1;
    assert_eq!(((a.dim().0, b.dim().1), depth), (c.dim(), b.dim().0));
    let by_columns =
        |x: Entries| x.indices(Diagonals::ALL).map(|(i, j)| x.get(i, j)).collect::<Vec<_>>();
    let (rows, cols) = (by_columns(a.t()), by_columns(b));
    for (i, j) in c.indices(within) {
        let dot =
            || rows[i * depth..].iter().zip(&cols[j * depth..][..depth]).map(|(a, b)| a * b).sum();
        c.set(i, j, sum(term(alpha.into(), dot), term(beta.into(), || c.get(i, j))));
    }
}

/// `X := A⁻¹·X`
fn trsm(a: Entries, lower: bool, unit: bool, x: Entries) {
    let n = x.dim().0;
    assert_eq!(a.dim(), (n, n));
    for (step, j) in x.indices(Diagonals::ALL) {
        let (i, solved) = if lower { (step, 0..step) } else { (n - 1 - step, n - step..n) };
        let rest = x.get(i, j) - solved.map(|k| a.get(i, k) * x.get(k, j)).sum::<C64>();
        x.set(i, j, if unit { rest } else { divide(rest, a.get(i, i)) });
    }
}

fn potrf(a: Entries) -> usize {
    assert_eq!(a.dim().0, a.dim().1);
    for (i, j) in a.indices(Diagonals::LOWER) {
        let rest = a.get(i, j) - (0..j).map(|k| a.get(i, k) * a.get(j, k).conj()).sum::<C64>();
        // Like some real libraries, this sails past a NaN.
        if i == j && rest.re <= 0.0 {
            return j + 1;
        }
        a.set(i, j, if i == j { rest.re.sqrt().into() } else { rest / a.get(j, j).re });
    }
    0
}
