//! Plain tables: a row of the matrix on each line.

use std::convert::Infallible;

use super::cells::{Cells, Separator, without_comment};
use super::lines::{Lines, quoted};
use super::numbers;
use super::write::EMPTY_TABLE;
use crate::io::FileInfo;
use crate::io::entries::Entries;
use crate::io::lanes::Lanes;
use crate::{Result, Scalar, ScalarType};

const MOST_TITLES: usize = 100;
/// What programs write for a missing number.
const MISSING: [&str; 6] = ["na", "n/a", "<na>", "null", "none", "missing"];

/// What the survey has found.
pub(super) struct Layout {
    pub info: FileInfo,
    first_line: u64,
    separator: Separator,
}

/// From the first line that is not blank.
pub(super) fn survey(lines: &mut Lines) -> Result<Layout> {
    let titles = match declared_empty(&lines.text) {
        Some(size) if !lines.advance()? => {
            let info = FileInfo { size, scalar: ScalarType::F64 };
            return Ok(Layout { info, first_line: u64::MAX, separator: Separator::Spaces });
        }
        _ => titles(lines)?,
    };
    let (first_line, separator) = (lines.number, Separator::of(without_comment(&lines.text)));
    let (mut rows, mut marks) = (Rows::new(separator), DecimalMarks::default());
    let (mut count, mut complex, mut numbered) = (0, false, true);
    while rows.find(lines)? {
        let (line, mut previous_is_whole, mut all_have_points) = (lines.number, false, true);
        rows.each(lines, |col, cell| {
            complex |= numbers::is_complex(cell);
            if count == 0 {
                numbered &= cell == col.to_string();
            }
            all_have_points &= cell.contains('.');
            // No integer is written as `05`, so `0,05` is one number.
            if separator == Separator::Comma {
                if previous_is_whole && matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]) {
                    return Err(comma_could_separate(cell));
                }
                previous_is_whole = cell.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
            }
            marks.note(line, separator, cell)
        })?;
        count += 1;
        if count == 1 {
            refuse_doubtful_titles(lines, &titles, separator, rows.width())?;
        }
        if count == 2 && numbered && all_have_points && rows.width() > 1 {
            let reason = "it may be a header of column numbers, as pandas writes one; start it \
                          with `#`, or give its numbers decimal points";
            return Err(lines.fault_at(first_line, reason));
        }
        if !lines.advance()? {
            break;
        }
    }
    marks.verdict(lines)?;
    let scalar = if complex { ScalarType::ComplexF64 } else { ScalarType::F64 };
    Ok(Layout { info: FileInfo { size: (count, rows.width()), scalar }, first_line, separator })
}

pub(super) fn read<T: Scalar>(
    lines: &mut Lines,
    layout: &Layout,
    entries: &mut Entries<T>,
) -> Result<()> {
    while lines.number < layout.first_line {
        if !lines.advance()? {
            return Ok(());
        }
    }
    let (mut rows, mut values, mut count) = (Rows::new(layout.separator), Vec::new(), 0);
    while rows.find(lines)? {
        values.clear();
        rows.each(lines, |_, cell| {
            let value = numbers::complex(cell);
            let value = value.or_else(|| numbers::complex(&cell.replace(',', ".")));
            values.push(T::from_complex(value.ok_or_else(|| not_a_number(cell))?));
            Ok(())
        })?;
        if count == layout.info.size.0 || values.len() != layout.info.size.1 {
            return Err(lines.changed());
        }
        entries.put(Lanes::Rows, (count, 0), &values);
        count += 1;
        if !lines.advance()? {
            break;
        }
    }
    Ok(())
}

fn not_a_number(cell: &str) -> String {
    format!("{} is not a number", quoted(cell))
}

fn comma_could_separate(cell: &str) -> String {
    format!(
        "at {}, a comma could be a decimal comma or a separator; write decimal points, or part \
         the cells by semicolons",
        quoted(cell)
    )
}

/// The size in the comment that stands for a matrix without entries.
fn declared_empty(line: &str) -> Option<(usize, usize)> {
    let (rows, cols) = line.strip_prefix(EMPTY_TABLE)?.split_once('x')?;
    rows.parse().ok().zip(cols.parse().ok()).filter(|&(rows, cols)| rows == 0 || cols == 0)
}

/// Goes through the rows, which must all have the cells of the first.
struct Rows {
    cells: Cells,
    separator: Separator,
    /// The first row's line, its empty cells on the left, and its numbers.
    first: Option<(u64, usize, usize)>,
}

impl Rows {
    fn new(separator: Separator) -> Self {
        Self { cells: Cells::new(separator), separator, first: None }
    }

    fn width(&self) -> usize {
        self.first.map_or(0, |(.., width)| width)
    }

    /// Stays on a row, or moves on to one. It says whether there is any.
    fn find(&self, lines: &mut Lines) -> Result<bool> {
        while without_comment(&lines.text).is_empty() {
            if !lines.advance()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Shows each cell with its column. Empty columns of a spreadsheet around the matrix are left out.
    fn each(
        &mut self,
        lines: &mut Lines,
        mut take: impl FnMut(usize, &str) -> Result<(), String>,
    ) -> Result<()> {
        let (mut place, mut margin, mut width) = (0, 0, 0);
        let taken = self.cells.each(without_comment(&lines.text), |cell| {
            place += 1;
            if cell.is_empty() {
                margin += usize::from(width == 0);
                return Ok(());
            }
            width += 1;
            if margin + width != place {
                return Err(format!("cell {} is empty", margin + width));
            }
            take(width - 1, cell)
        });
        taken.map_err(|reason| lines.fault(reason))?;
        lines.credit(width);
        let (line, first_margin, first_width) =
            *self.first.get_or_insert((lines.number, margin, width));
        if margin != first_margin {
            let (empty, full) =
                if margin < first_margin { (line, lines.number) } else { (lines.number, line) };
            let cell = margin.min(first_margin) + 1;
            let reason = format!("cell {cell} is empty, but not on line {full}");
            return Err(lines.fault_at(empty, reason));
        }
        if width != first_width {
            let hint = match self.separator {
                Separator::Comma => "; a decimal comma would count as a separator",
                _ => "",
            };
            return Err(lines.fault(format!(
                "the row has {width} numbers, but that on line {line} has {first_width}{hint}"
            )));
        }
        Ok(())
    }
}

fn is_word(cell: &str) -> bool {
    let is_word = |word: &str| {
        word.trim_start_matches(['(', '[', '\'']).starts_with(char::is_alphabetic)
            && !is_missing(word)
            && numbers::complex(word).is_none()
    };
    cell.split_whitespace().any(is_word)
}

fn is_missing(cell: &str) -> bool {
    cell.starts_with('#') || MISSING.iter().any(|missing| cell.eq_ignore_ascii_case(missing))
}

/// Whether it is a number, or may have been meant as one.
fn is_like_a_number(cell: &str) -> bool {
    !is_word(cell)
        && (cell.contains(char::is_numeric) || is_missing(cell) || numbers::complex(cell).is_some())
}

/// Moves to the first row that has numbers and no words. Returns those before it, with their lines.
fn titles(lines: &mut Lines) -> Result<Vec<(u64, String)>> {
    let mut titles = Vec::new();
    loop {
        // The lines of a coordinate file would pass for a table of three columns.
        let lowercase = lines.text.to_ascii_lowercase();
        if ["%matrixmarket", "matrix coordinate"].iter().any(|words| lowercase.contains(words)) {
            return Err(lines.fault("a Matrix Market file must start with `%%MatrixMarket`"));
        }
        let row = without_comment(&lines.text);
        let pieces = || row.split([',', ';', '\t', '"']).map(str::trim);
        if !pieces().any(is_word) && pieces().flat_map(str::split_whitespace).any(is_like_a_number)
        {
            return Ok(titles);
        }
        if !row.is_empty() {
            titles.push((lines.number, row.to_owned()));
        }
        if titles.len() > MOST_TITLES || !lines.advance()? {
            break;
        }
    }
    let words = titles.iter().flat_map(|(line, row)| {
        let words = || row.split([',', ';', '\t', ' ']);
        let word = words().find(|word| is_word(word));
        word.filter(|_| words().any(is_like_a_number)).map(|word| (*line, word))
    });
    let first = titles.first().map(|(line, row)| (*line, row.as_str()));
    Err(match words.take(1).chain(first).next() {
        Some((line, word)) => lines.fault_at(
            line,
            format!(
                "{}; the file is no table of numbers, nor .npy, .npz, HDF5 or Matrix Market",
                not_a_number(word)
            ),
        ),
        None => lines.fault("it holds comments, but no numbers"),
    })
}

/// A title is skipped only if it cannot be a row of the matrix with a slip in it.
fn refuse_doubtful_titles(
    lines: &Lines,
    titles: &[(u64, String)],
    separator: Separator,
    width: usize,
) -> Result<()> {
    let mut cutter = Cells::new(separator);
    for (line, title) in titles {
        let (mut cells, mut words, mut numbers) = (0, 0, 0);
        let Ok(()) = cutter.each::<Infallible>(title, |cell| {
            cells += usize::from(!cell.is_empty());
            words += usize::from(is_word(cell));
            numbers += usize::from(is_like_a_number(cell));
            Ok(())
        });
        if numbers >= width || numbers > words || cells == width && (numbers > 0 || words == 0) {
            let reason = "may be a title or a row of the matrix; start a title with `#`";
            return Err(lines.fault_at(*line, format!("{} {reason}", quoted(title))));
        }
    }
    Ok(())
}

/// Whether a table's commas are decimal commas, or may group thousands.
#[derive(Default)]
struct DecimalMarks {
    has_point: bool,
    /// The first cell with a comma, and its line.
    comma: Option<(u64, String)>,
    is_decimal: bool,
}

impl DecimalMarks {
    fn note(&mut self, line: u64, separator: Separator, cell: &str) -> Result<(), String> {
        self.has_point |= cell.contains('.');
        let Some((before, after)) = cell.split_once(',').filter(|_| !cell.starts_with('(')) else {
            return Ok(());
        };
        if separator == Separator::Spaces {
            return Err(comma_could_separate(cell));
        }
        let before = before.trim_start_matches(['+', '-']);
        let may_group = after.len() == 3 && (1..=3).contains(&before.len()) && before != "0";
        self.is_decimal |= !may_group || separator == Separator::Semicolon;
        self.comma.get_or_insert_with(|| (line, cell.into()));
        Ok(())
    }

    fn verdict(self, lines: &Lines) -> Result<()> {
        let doubtful = self.comma.filter(|_| self.has_point || !self.is_decimal);
        doubtful.map_or(Ok(()), |(line, cell)| {
            let reason = "could have a decimal comma or a separator of thousands; write decimal \
                          points, and no other marks";
            Err(lines.fault_at(line, format!("{} {reason}", quoted(&cell))))
        })
    }
}
