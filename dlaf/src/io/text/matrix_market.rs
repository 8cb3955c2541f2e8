//! Reading any form of the Matrix Market exchange format.

use num_complex::Complex;

use super::lines::{Lines, quoted};
use super::numbers;
use crate::io::FileInfo;
use crate::io::entries::Entries;
use crate::{Result, Scalar, ScalarType};

/// A coordinate file may list this many entries, and so many more for each place in its matrix.
const MOST_LISTED: u128 = 1 << 22;
const LISTED_PER_PLACE: u128 = 16;
const QUICKLY_COUNTED: u128 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Hermitian,
    Skew,
}

#[derive(Clone, Copy)]
struct Header {
    size: (usize, usize),
    /// How many entries a coordinate file lists. An array has them all, by columns.
    listed: Option<usize>,
    /// Numbers in a value: none in a pattern, two in a complex one.
    numbers: usize,
    symmetry: Symmetry,
}

/// What follows `%%MatrixMarket`, if a line starts so.
pub(super) fn banner(line: &str) -> Option<&str> {
    const NAME: &str = "MatrixMarket";
    let (name, rest) = line.trim_start_matches('%').trim_start().split_at_checked(NAME.len())?;
    name.eq_ignore_ascii_case(NAME).then_some(rest)
}

/// The most bytes that a file's text can have, and that its matrix can take.
pub(super) struct Room {
    pub text: u128,
    pub memory: u128,
}

/// Goes from the banner to the end. A sparse file is checked in full, as it is short beside its
/// matrix. An array's lines are only counted.
pub(super) fn survey(lines: &mut Lines, room: Room) -> Result<FileInfo> {
    let header = Header::read(lines)?;
    let (promised, (rows, cols)) = (header.promised(), header.size);
    // An entry takes a digit and a line's end. Where counting is quick, it tells more.
    if promised > (room.text / 2).max(QUICKLY_COUNTED) {
        return Err(lines.fault(format!("the file is too short for its {promised} entries")));
    }
    match header.listed {
        // No type would fit, so reading on would only delay the refusal.
        _ if rows as u128 * cols as u128 > room.memory / size_of::<f32>() as u128 => Ok(()),
        Some(_) => header.for_each_entry(lines, |_, _| ()),
        None => header.for_each_line(lines, |_| Ok(())),
    }?;
    Ok(header.info())
}

/// Entries that are listed twice add up.
pub(super) fn read<T: Scalar>(
    lines: &mut Lines,
    surveyed: FileInfo,
    entries: &mut Entries<T>,
) -> Result<()> {
    let header = Header::read(lines)?;
    if header.info() != surveyed {
        return Err(lines.changed());
    }
    header.for_each_entry(lines, |place, value| entries.add(place, value))
}

impl Header {
    fn read(lines: &mut Lines) -> Result<Self> {
        let banner = banner(&lines.text).unwrap_or_default().to_ascii_lowercase();
        let &["matrix", format, field, symmetry] =
            &banner.split_whitespace().take(5).collect::<Vec<_>>()[..]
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
            "real" | "float" | "double" | "integer" | "unsigned-integer" => 1,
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

        if !advance_to_data(lines)? {
            return Err(lines.fault("the file ends before the matrix's size"));
        }
        let [rows, cols, listed, _] = match coordinate {
            true => words(lines, 3, "the numbers of rows, columns and entries")?,
            false => words(lines, 2, "the numbers of rows and columns")?,
        };
        let (rows, cols) = (count(lines, rows)?, count(lines, cols)?);
        let listed = coordinate.then(|| count(lines, listed)).transpose()?;
        if symmetry != Symmetry::General && rows != cols {
            return Err(lines.fault(format!("a {rows}x{cols} matrix cannot have a symmetry")));
        }
        let most = (rows as u128 * cols as u128).saturating_mul(LISTED_PER_PLACE).max(MOST_LISTED);
        if let Some(listed) = listed.filter(|&listed| listed as u128 > most) {
            let reason = format!("{listed} entries are too many for a {rows}x{cols} matrix");
            return Err(lines.fault(reason));
        }
        Ok(Self { size: (rows, cols), listed, numbers, symmetry })
    }

    fn info(self) -> FileInfo {
        let scalar = if self.numbers == 2 { ScalarType::ComplexF64 } else { ScalarType::F64 };
        FileInfo { size: self.size, scalar }
    }

    fn promised(self) -> u128 {
        let (rows, cols) = (self.size.0 as u128, self.size.1 as u128);
        match (self.listed, self.symmetry) {
            (Some(listed), _) => listed as u128,
            (None, Symmetry::General) => rows * cols,
            (None, Symmetry::Symmetric | Symmetry::Hermitian) => rows * (rows + 1) / 2,
            (None, Symmetry::Skew) => rows * rows.saturating_sub(1) / 2,
        }
    }

    /// Shows the line of each entry that the header promises, and refuses any further one.
    fn for_each_line(
        self,
        lines: &mut Lines,
        mut take: impl FnMut(&Lines) -> Result<()>,
    ) -> Result<()> {
        let promised = self.promised();
        for found in 0..promised {
            if !advance_to_data(lines)? {
                return Err(
                    lines.fault(format!("the file ends after {found} of its {promised} entries"))
                );
            }
            lines.credit(1);
            take(lines)?;
        }
        match advance_to_data(lines)? {
            true => Err(lines.fault(format!(
                "there are more than the {promised} entries that the header gives"
            ))),
            false => Ok(()),
        }
    }

    /// Shows each entry, and its mirror image if the matrix has a symmetry.
    fn for_each_entry(
        self,
        lines: &mut Lines,
        mut take: impl FnMut((usize, usize), Complex<f64>),
    ) -> Result<()> {
        let Self { size: (rows, cols), symmetry, .. } = self;
        let top = move |j: usize| match symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric | Symmetry::Hermitian => j,
            Symmetry::Skew => j + 1,
        };
        let mut array_order = (0..cols).flat_map(|j| (top(j)..rows).map(move |i| (i, j)));
        // A symmetric file may use either triangle. With both, it may or may not mean their sum.
        let mut lower = None;
        self.for_each_line(lines, |lines| {
            let (place, value) = self.entry(lines)?;
            let (i, j) = place.or_else(|| array_order.next()).expect("the entries were counted");
            take((i, j), value);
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
                Symmetry::Hermitian => take((j, i), value.conj()),
                Symmetry::Skew => take((j, i), -value),
                _ => take((j, i), value),
            }
            Ok(())
        })
    }

    /// The current line's value, and in a coordinate file its place.
    fn entry(self, lines: &Lines) -> Result<(Option<Place>, Complex<f64>)> {
        let Self { size: (rows, cols), listed, numbers, .. } = self;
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
        let words = words(lines, indices + numbers, meaning)?;
        let index = |word| count(lines, word).map(|index| index.wrapping_sub(1));
        let place = match listed {
            Some(_) => Some((index(words[0])?, index(words[1])?)),
            None => None,
        };
        if place.is_some_and(|(i, j)| i >= rows || j >= cols) {
            let (i, j) = (count(lines, words[0])?, count(lines, words[1])?);
            return Err(lines.fault(format!(
                "entry ({i}, {j}) is outside the {rows}x{cols} matrix; indices start at 1"
            )));
        }
        let part = |index: usize, absent| match index < numbers {
            true => number(lines, words[indices + index]),
            false => Ok(absent),
        };
        Ok((place, Complex::new(part(0, 1.0)?, part(1, 0.0)?)))
    }
}

type Place = (usize, usize);

/// Moves past comments, and says whether a line follows.
fn advance_to_data(lines: &mut Lines) -> Result<bool> {
    while lines.advance()? {
        if !lines.text.starts_with('%') {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The current line's words, if there are `count` of them, which is at most four.
fn words<'l>(lines: &'l Lines, count: usize, meaning: &str) -> Result<[&'l str; 4]> {
    let mut words = lines.text.split_whitespace();
    let first = std::array::from_fn(|_| words.next().unwrap_or_default());
    match first.iter().filter(|word| !word.is_empty()).count() + words.count() {
        found if found == count => Ok(first),
        _ => Err(lines.fault(format!("expected {meaning}, but found {}", quoted(&lines.text)))),
    }
}

fn count(lines: &Lines, word: &str) -> Result<usize> {
    numbers::whole(word)
        .ok_or_else(|| lines.fault(format!("{} is not a whole number from 0 up", quoted(word))))
}

fn number(lines: &Lines, word: &str) -> Result<f64> {
    numbers::real(word).ok_or_else(|| {
        let hint = if word.contains(',') { "; write a decimal point, and no commas" } else { "" };
        lines.fault(format!("{} is not a number{hint}", quoted(word)))
    })
}
