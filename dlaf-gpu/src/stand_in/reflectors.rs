//! The operations that make and apply Householder reflectors, one reflector at a time.

use std::ops::Range;

use dlaf_block::Leg;

use super::entries::{C64, Entries, divide};

/// `H = I − τ·v·vᴴ` on the rows from `top` on.
struct Reflector {
    top: usize,
    tau: C64,
    v: Vec<C64>,
}

impl Reflector {
    /// The one whose adjoint takes x to `β·e₁`, and that β.
    fn clearing(top: usize, x: Vec<C64>) -> (Self, C64) {
        let (head, tail) = (x[0], x[1..].iter().fold(0.0, |norm: f64, x| norm.hypot(x.norm())));
        let is_clear = tail == 0.0 && head.im == 0.0;
        let beta = if is_clear { head.re } else { -head.norm().hypot(tail).copysign(head.re) };
        let tau = if is_clear { C64::ZERO } else { (beta - head) / beta };
        let tail = x[1..].iter().map(|&x| if is_clear { x } else { divide(x, head - beta) });
        (Self { top, tau, v: [C64::ONE].into_iter().chain(tail).collect() }, beta.into())
    }

    fn adjoint(&self) -> Self {
        Self { tau: self.tau.conj(), v: self.v.clone(), ..*self }
    }

    fn rows(&self) -> Range<usize> {
        self.top..self.top + self.v.len()
    }

    /// `x := H·x` for a vector that is read and written by its rows.
    fn apply(&self, get: impl Fn(usize) -> C64, set: impl Fn(usize, C64)) {
        let entries = || self.rows().zip(&self.v);
        let factor = self.tau * entries().map(|(i, v)| v.conj() * get(i)).sum::<C64>();
        entries().for_each(|(i, v)| set(i, get(i) - factor * v));
    }

    fn apply_to(&self, a: Entries, cols: Range<usize>) {
        cols.for_each(|j| self.apply(|i| a.get(i, j), |i, entry| a.set(i, j, entry)));
    }
}

pub fn geqrt(a: Entries, t: Entries) {
    let ((rows, cols), order) = (a.dim(), t.dim().0);
    for j in 0..order {
        let (h, beta) = Reflector::clearing(j, (j..rows).map(|i| a.get(i, j)).collect());
        h.adjoint().apply_to(a, j + 1..cols);
        h.rows().zip(&h.v).for_each(|(i, &v)| a.set(i, j, if i == j { beta } else { v }));
        let overlap = |k| h.rows().zip(&h.v).map(|(i, v)| a.get(i, k).conj() * v).sum::<C64>();
        let overlaps: Vec<_> = (0..j).map(overlap).collect();
        for i in 0..order {
            let above = (i..j).map(|k| t.get(i, k) * overlaps[k]).sum::<C64>();
            t.set(i, j, if i == j { h.tau } else { -h.tau * above });
        }
    }
}

pub fn chase(band: Entries, origin: usize, leg: &Leg) {
    let (notes, &Leg { order, width, first, .. }) = (band.dim().0 - 2 * leg.width, leg);
    let get = |i: usize, j: usize| band.get(notes + i - j, j - origin);
    let set = |i: usize, j: usize, entry| band.set(notes + i - j, j - origin, entry);
    for (note, sweep) in (first..).take(notes).enumerate() {
        let noted = |top: usize| {
            let mut v: Vec<_> = (top..top + width).map(|i| band.get(note, i - origin)).collect();
            Reflector { top, tau: std::mem::replace(&mut v[0], C64::ONE), v }
        };
        let under_way = leg.steps(note).next().filter(|&top| top > sweep + 1);
        let mut before = under_way.map(|top| noted(top - width));
        for top in leg.steps(note) {
            let rows = top..order.min(top + width);
            let left = before.as_ref().map_or(sweep, |before| before.top);
            for (i, before) in rows.clone().zip(before.iter().cycle()) {
                before.adjoint().apply(|j| get(i, j).conj(), |j, entry| set(i, j, entry.conj()));
            }
            let (h, beta) = Reflector::clearing(top, rows.clone().map(|i| get(i, left)).collect());
            rows.clone().for_each(|i| set(i, left, if i == top { beta } else { C64::ZERO }));
            (left + 1..top).for_each(|j| h.adjoint().apply(|i| get(i, j), |i, x| set(i, j, x)));

            // Hᴴ·D·H = D + w·vᴴ + v·wᴴ
            let d = |i: usize, j: usize| match i.cmp(&j) {
                std::cmp::Ordering::Greater => get(i, j),
                std::cmp::Ordering::Equal => get(i, i).re.into(),
                std::cmp::Ordering::Less => get(j, i).conj(),
            };
            let times_v = |i| rows.clone().zip(&h.v).map(|(j, v)| d(i, j) * v).sum::<C64>();
            let (x, v): (Vec<_>, _) = (rows.clone().map(times_v).collect(), &h.v);
            let both: f64 = v.iter().zip(&x).map(|(v, x)| (v.conj() * x).re).sum();
            let w = |k: usize| v[k] * (h.tau.norm_sqr() * both / 2.0) - h.tau * x[k];
            for (i, j) in (0..v.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let entry = d(top + i, top + j) + w(i) * v[j].conj() + v[i] * w(j).conj();
                set(top + i, top + j, if i == j { entry.re.into() } else { entry });
            }
            rows.zip(v)
                .for_each(|(i, &v)| band.set(note, i - origin, if i == top { h.tau } else { v }));
            before = Some(h);
        }
    }
}

pub fn sweeps(noted: Entries, vectors: Entries, (width, positions): (usize, usize)) {
    let (rows, sweeps) = noted.dim();
    for sweep in (0..sweeps).rev() {
        for top in (sweep..rows).step_by(width).take(positions) {
            let entry = |i| if i == top { C64::ONE } else { noted.get(i, sweep) };
            let v = (top..rows.min(top + width)).map(entry).collect();
            let h = Reflector { top, tau: noted.get(top, sweep), v };
            h.apply_to(vectors.t(), 0..vectors.dim().0);
        }
    }
}
