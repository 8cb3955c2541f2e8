//! Reading any form of the format. Every rank parses the file, and keeps its own entries.

use std::io::Read;
use std::path::Path;

use num_complex::Complex;

use super::lines::{Lines, quoted};
use crate::io::{FileInfo, fault};
use crate::{Matrix, Result, Scalar, ScalarType};

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Hermitian,
    Skew,
}

pub(in crate::io) struct Reader<'p> {
    lines: Lines<'p>,
    size: (usize, usize),
    /// How many entries a coordinate file lists. An array has them all, by columns.
    listed: Option<usize>,
    /// Numbers in a value: none in a pattern, two in a complex one.
    numbers: usize,
    symmetry: Symmetry,
}

impl<'p> Reader<'p> {
    pub fn new(path: &'p Path, file: impl Read + 'static) -> Result<Self> {
        let mut lines = Lines::new(path, file);
        // What a file is matters more than that its first line is too long.
        let first = lines.advance();
        let banner = lines.text.to_lowercase();
        let banner = banner.trim_start_matches('%').trim_start().strip_prefix("matrixmarket");
        let Some(banner) = banner else {
            let reason = "it is not .npy or HDF5, and does not start with `%%MatrixMarket`";
            return Err(match first {
                Ok(false) => fault(path, None, "it is empty"),
                _ if lines.text.is_empty() => first.expect_err("a line has text"),
                _ => lines.fault(reason),
            });
        };
        if banner.contains('\r') {
            return Err(lines.fault("its lines end in a bare carriage return; use LF or CRLF"));
        }
        first?;
        let &["matrix", format, field, symmetry] =
            &banner.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(lines.fault("expected `%%MatrixMarket matrix FORMAT FIELD SYMMETRY`"));
        };
        let unknown = |word, known| lines.fault(format!("{} is not {known}", quoted(word)));
        let coordinate = match format {
            "coordinate" => true,
            "array" => false,
            _ => return Err(unknown(format, "coordinate or array")),
        };
        let numbers = match field {
            "pattern" if coordinate => 0,
            "real" | "double" | "integer" | "unsigned-integer" => 1,
            "complex" => 2,
            _ => {
                return Err(unknown(
                    field,
                    "real, complex, integer or a coordinate file's pattern",
                ));
            }
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" => Symmetry::Symmetric,
            "hermitian" => Symmetry::Hermitian,
            "skew-symmetric" => Symmetry::Skew,
            _ => return Err(unknown(symmetry, "general, symmetric, hermitian or skew-symmetric")),
        };

        if !lines.advance_to_data()? {
            return Err(lines.fault("the file ends before the matrix's size"));
        }
        let [rows, cols, listed, _] = match coordinate {
            true => lines.words(3, "the numbers of rows, columns and entries")?,
            false => lines.words(2, "the numbers of rows and columns")?,
        };
        let size = (lines.count(rows)?, lines.count(cols)?);
        let listed = coordinate.then(|| lines.count(listed)).transpose()?;
        if symmetry != Symmetry::General && size.0 != size.1 {
            return Err(lines.fault(format!("a {rows}x{cols} matrix cannot have a symmetry")));
        }
        Ok(Self { lines, size, listed, numbers, symmetry })
    }

    pub fn info(&self) -> FileInfo {
        let scalar = if self.numbers == 2 { ScalarType::ComplexF64 } else { ScalarType::F64 };
        FileInfo { size: self.size, scalar }
    }

    /// Reads the entries into a matrix of zeros. Entries that are listed twice add up.
    pub fn read_into<T: Scalar>(mut self, matrix: &mut Matrix<T>) -> Result<()> {
        let (block, symmetry) = (matrix.block_size(), self.symmetry);
        let mut tiles = matrix.hold_for_overwriting();
        let mut add = |(i, j): (usize, usize), value: Complex<f64>| {
            if let Some(slot) = matrix.slot_of((i, j)) {
                let entry = &mut tiles[slot].block_mut()[(i % block.0, j % block.1)];
                *entry = match entry.is_zero() {
                    true => T::from_complex(value),
                    false => T::from_complex(entry.to_complex() + value),
                };
            }
        };
        // A symmetric file may use either triangle. With both, it may or may not mean their sum.
        let mut lower = None;
        self.for_each_entry(|lines, (i, j), value| {
            add((i, j), value);
            if i == j && symmetry == Symmetry::Skew && value != Complex::ZERO {
                return Err(lines.fault("a skew-symmetric matrix has zeros on its diagonal"));
            }
            if i == j || symmetry == Symmetry::General {
                return Ok(());
            }
            if *lower.get_or_insert(i > j) != (i > j) {
                return Err(lines.fault(
                    "entries lie on both sides of the diagonal; list one triangle, or call the matrix general",
                ));
            }
            match symmetry {
                Symmetry::Hermitian => add((j, i), value.conj()),
                Symmetry::Skew => add((j, i), -value),
                _ => add((j, i), value),
            }
            Ok(())
        })
    }

    fn for_each_entry(
        &mut self,
        mut take: impl FnMut(&Lines, (usize, usize), Complex<f64>) -> Result<()>,
    ) -> Result<()> {
        let Self { ref mut lines, size: (rows, cols), listed, numbers, symmetry } = *self;
        let top = move |j: usize| match symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric | Symmetry::Hermitian => j,
            Symmetry::Skew => j + 1,
        };
        let mut array_order = (0..cols).flat_map(|j| (top(j)..rows).map(move |i| (i, j)));
        let promised = listed.unwrap_or_else(|| match symmetry {
            Symmetry::General => rows * cols,
            Symmetry::Symmetric | Symmetry::Hermitian => rows * (rows + 1) / 2,
            Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
        });
        let (indices, meaning) = match listed {
            Some(_) => (
                2,
                [
                    "a row and a column",
                    "a row, a column and a value",
                    "a row, a column and two parts of a value",
                ][numbers],
            ),
            None => (0, ["", "one value", "the two parts of a value"][numbers]),
        };
        for found in 0..promised {
            if !lines.advance_to_data()? {
                return Err(
                    lines.fault(format!("the file ends after {found} of its {promised} entries"))
                );
            }
            let words = lines.words(indices + numbers, meaning)?;
            let (i, j) = match listed {
                Some(_) => {
                    (lines.count(words[0])?.wrapping_sub(1), lines.count(words[1])?.wrapping_sub(1))
                }
                None => array_order.next().expect("the entries were counted"),
            };
            if i >= rows || j >= cols {
                let (i, j) = (words[0], words[1]);
                return Err(lines.fault(format!(
                    "entry ({i}, {j}) is outside the {rows}x{cols} matrix; indices start at 1"
                )));
            }
            let part = |index: usize, absent| match index < numbers {
                true => lines.number(words[indices + index]),
                false => Ok(absent),
            };
            take(lines, (i, j), Complex::new(part(0, 1.0)?, part(1, 0.0)?))?;
        }
        match lines.advance_to_data()? {
            true => Err(lines.fault(format!(
                "there are more than the {promised} entries that the header gives"
            ))),
            false => Ok(()),
        }
    }
}
