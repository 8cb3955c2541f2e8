//! The dimensions that operands must share, and what to say when they do not.

use super::request::Request;
use crate::{Error, Result};

/// An operand's name and size, and a letter for each dimension. Equal letters need equal lengths.
pub(crate) type Shaped<'n> = (&'n str, (usize, usize), (char, char));

impl Request<'_> {
    pub fn require_square(&mut self, name: &str, size: (usize, usize)) {
        if size.0 != size.1 {
            self.require(Err(Error::NotSquare { matrix: name.into(), size }));
        }
    }

    /// An operand with one letter twice must have been required to be square before.
    pub fn require_shapes(&mut self, operands: &[Shaped]) {
        self.require(check(operands));
    }
}

/// A dimension of an operand.
#[derive(Clone, Copy)]
struct Dimension<'n> {
    operand: Shaped<'n>,
    letter: char,
    len: usize,
    word: &'static str,
}

fn dimensions(operand: Shaped) -> [Dimension; 2] {
    let (_, (rows, cols), letters) = operand;
    [(letters.0, rows, "row"), (letters.1, cols, "column")].map(|(letter, len, word)| Dimension {
        operand,
        letter,
        len,
        word,
    })
}

/// The operands that must change if each letter has the length with which it first appears. With
/// each come its new size, and what that follows from.
fn misfits<'n>(operands: &[Shaped<'n>]) -> Vec<(Shaped<'n>, (usize, usize), String)> {
    let all = || operands.iter().copied().flat_map(dimensions);
    let misfit = |&operand: &Shaped<'n>| {
        let own = dimensions(operand);
        let models = own.map(|own| all().find(|first| first.letter == own.letter).unwrap_or(own));
        let unequal: Vec<_> = (0..2)
            .filter(|&axis| models[axis].len != own[axis].len)
            .map(|axis| models[axis])
            .collect();
        let reason = match unequal[..] {
            [] => return None,
            [first, second] if first.operand == second.operand => named(first.operand),
            _ => unequal.iter().copied().map(described).collect::<Vec<_>>().join(" and "),
        };
        Some((operand, (models[0].len, models[1].len), reason))
    };
    operands.iter().filter_map(misfit).collect()
}

fn named((name, (rows, cols), _): Shaped) -> String {
    format!("{name} ({rows}x{cols})")
}

fn described(Dimension { operand, len, word, .. }: Dimension) -> String {
    match operand.2 {
        (rows, cols) if rows == cols => named(operand),
        _ => format!("the {len} {word}{} of {}", if len == 1 { "" } else { "s" }, named(operand)),
    }
}

/// Blames the last operand whose change alone makes all fit. If none does, it gives every change.
fn check(operands: &[Shaped]) -> Result<()> {
    let mut changes = misfits(operands);
    if changes.is_empty() {
        return Ok(());
    }
    for blamed in (0..operands.len()).rev() {
        let mut order = operands.to_vec();
        order[blamed..].rotate_left(1);
        let alone = misfits(&order);
        if matches!(alone[..], [(only, ..)] if only == operands[blamed]) {
            changes = alone;
            break;
        }
    }
    let ((matrix, found, _), expected, mut other) = changes.remove(0);
    for (operand, (rows, cols), _) in changes {
        other += &format!(", and {} must be {rows}x{cols}", named(operand));
    }
    Err(Error::ShapeMismatch { matrix: matrix.into(), found, expected, other })
}
