//! Plain tables: a row of the matrix on each line.

use super::cells::{Cells, Separator, without_comment};
use super::doubts::Doubts;
use super::lines::Lines;
use super::numbers::{self, not_a_number};
use super::titles;
use super::write::EMPTY_TABLE;
use crate::io::FileInfo;
use crate::io::entries::Entries;
use crate::io::lanes::Lanes;
use crate::{Result, Scalar, ScalarType};

/// Far more than the order of any dense matrix, and counted in a second or two.
const MOST_ROWS: usize = 1 << 24;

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
        _ => titles::pass(lines)?,
    };
    let (first_line, separator) = (lines.number, Separator::of(without_comment(&lines.text)));
    let (mut rows, mut doubts) = (Rows::new(separator), Doubts::new(separator));
    let (mut count, mut complex) = (0, false);
    while rows.find(lines)? {
        let line = lines.number;
        rows.each(lines, |col, cell| {
            complex |= numbers::is_complex(cell);
            doubts.note_cell(line, col, cell)
        })?;
        doubts.note_row(lines)?;
        count += 1;
        if let (1, Some((_, margin, width))) = (count, rows.first) {
            titles::refuse_doubtful(lines, &titles, separator, margin..margin + width)?;
        }
        if count > MOST_ROWS {
            return Err(lines.fault(format!("a table may have at most {MOST_ROWS} rows")));
        }
        if !lines.advance()? {
            break;
        }
    }
    doubts.verdict(lines, rows.width())?;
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
