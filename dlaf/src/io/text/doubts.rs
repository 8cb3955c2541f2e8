//! Tables that could be read, but that may mean another matrix.

use super::cells::Separator;
use super::lines::{Lines, quoted};
use super::numbers;
use crate::Result;

pub(super) struct Doubts {
    separator: Separator,
    has_point: bool,
    /// The first cell with a comma, and its line.
    comma: Option<(u64, String)>,
    /// Whether some comma cannot be one that groups thousands.
    is_decimal: bool,
    /// Of the cell before, in the same row.
    after_integer: bool,
    after_real: bool,
    rows: usize,
    /// Whether the first row counts from 0, and the second has no integers.
    is_numbered: bool,
    first_line: u64,
    /// Which cells between the first row's tabs are empty.
    gaps: Vec<bool>,
}

impl Doubts {
    pub fn new(separator: Separator) -> Self {
        Self {
            separator,
            has_point: false,
            comma: None,
            is_decimal: false,
            after_integer: false,
            after_real: false,
            rows: 0,
            is_numbered: true,
            first_line: 0,
            gaps: Vec::new(),
        }
    }

    pub fn note_cell(&mut self, line: u64, col: usize, cell: &str) -> Result<(), String> {
        let is_integer = cell.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
        let is_complex = numbers::is_complex(cell);
        let after_integer = std::mem::replace(&mut self.after_integer, is_integer) && col > 0;
        let after_real = std::mem::replace(&mut self.after_real, !is_complex) && col > 0;
        match self.rows {
            0 => self.is_numbered &= cell == col.to_string(),
            1 => self.is_numbered &= !is_integer,
            _ => {}
        }
        self.has_point |= cell.contains('.');
        let halves = cell.split_once(',').filter(|_| !cell.starts_with('('));
        let could_separate = match self.separator {
            Separator::Spaces => halves.is_some(),
            // No integer is written as `05`, so `0,05` is one number.
            Separator::Comma => after_integer && matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]),
            _ => false,
        };
        if could_separate {
            return Err(format!(
                "at {}, a comma could be a decimal comma or a separator; write decimal points, or \
                 part the cells by semicolons",
                quoted(cell)
            ));
        }
        let is_imaginary = || is_complex && numbers::real(&cell[..cell.len() - 1]).is_some();
        if self.separator == Separator::Spaces && after_real && is_imaginary() {
            return Err(format!("{} may belong to the number before it; write 1+2j", quoted(cell)));
        }
        if let Some((before, after)) = halves {
            let before = before.trim_start_matches(['+', '-']);
            let may_group = after.len() == 3 && (1..=3).contains(&before.len()) && before != "0";
            self.is_decimal |= !may_group || self.separator == Separator::Semicolon;
            self.comma.get_or_insert_with(|| (line, cell.into()));
        }
        Ok(())
    }

    /// Runs of tabs may only line the columns up. But a spreadsheet has as many in every row.
    pub fn note_row(&mut self, lines: &Lines) -> Result<()> {
        self.rows += 1;
        let cells = lines.untrimmed().split(|&byte| byte == b'\t');
        let gaps = cells.map(|cell| cell.trim_ascii().is_empty());
        if self.rows == 1 {
            (self.first_line, self.gaps) = (lines.number, gaps.collect());
        } else if self.gaps.contains(&true) && gaps.clone().count() == self.gaps.len() {
            let differs = gaps.zip(&self.gaps).position(|(here, &first)| here != first);
            if let Some(cell) = differs {
                let line = if self.gaps[cell] { self.first_line } else { lines.number };
                return Err(lines.fault_at(line, format!("cell {} is empty", cell + 1)));
            }
        }
        Ok(())
    }

    pub fn verdict(self, lines: &Lines, width: usize) -> Result<()> {
        if self.is_numbered && self.rows > 1 && width > 1 {
            let reason = "it may be a header of column numbers, as pandas writes one; start it \
                          with `#`, or give its numbers decimal points";
            return Err(lines.fault_at(self.first_line, reason));
        }
        let doubtful = self.comma.filter(|_| self.has_point || !self.is_decimal);
        doubtful.map_or(Ok(()), |(line, cell)| {
            let reason = "could have a decimal comma or a separator of thousands; write decimal \
                          points, and no other marks";
            Err(lines.fault_at(line, format!("{} {reason}", quoted(&cell))))
        })
    }
}
