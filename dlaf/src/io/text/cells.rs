//! Cutting a table's line into cells.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::numbers;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Spaces,
    Tabs,
    Comma,
    Semicolon,
}

impl Separator {
    /// That of a table, from its first row of numbers.
    pub fn of(row: &str) -> Self {
        let mut outside = Outside::default();
        let bare: String = row.chars().map(|c| if outside.is(c) { c } else { '0' }).collect();
        let is_one_word = |cell: &str| !cell.trim().contains(char::is_whitespace);
        if bare.trim_end_matches(';').contains(';') || bare.ends_with(';') && !bare.contains(',') {
            Self::Semicolon
        } else if bare.contains(',') && bare.split(',').all(is_one_word) {
            Self::Comma
        } else if bare.contains('\t') && bare.split('\t').all(is_one_word) {
            Self::Tabs
        } else {
            Self::Spaces
        }
    }
}

/// Follows a line, to tell what is outside of quotes and of Fortran's complex numbers.
#[derive(Default)]
struct Outside {
    closing: Option<char>,
}

impl Outside {
    fn is(&mut self, next: char) -> bool {
        self.closing = match (self.closing, next) {
            (None, '(') => Some(')'),
            (None, '"') => Some('"'),
            (closing, _) => closing.filter(|&closing| closing != next),
        };
        self.closing.is_none()
    }
}

pub(super) struct Cells {
    /// Runs of spaces and tabs need none.
    csv: Option<csv_core::Reader>,
    cell: Vec<u8>,
}

impl Cells {
    pub fn new(separator: Separator) -> Self {
        let csv = |delimiter| {
            ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build()
        };
        let csv = match separator {
            Separator::Comma => Some(csv(b',')),
            Separator::Semicolon => Some(csv(b';')),
            Separator::Spaces | Separator::Tabs => None,
        };
        Self { csv, cell: Vec::new() }
    }

    /// Shows each cell, without the space and the quotes around it.
    pub fn each<E>(
        &mut self,
        row: &str,
        mut take: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut take = |cell: &str| take(cell.trim().trim_matches('"').trim());
        let Some(csv) = &mut self.csv else {
            let mut outside = Outside::default();
            let words = row.split(|next: char| outside.is(next) && next.is_whitespace());
            return words.filter(|word| !word.is_empty()).try_for_each(take);
        };
        csv.reset();
        self.cell.resize(self.cell.len().max(row.len() + 1), 0);
        let (mut rest, mut len) = (row.as_bytes(), 0);
        loop {
            let (result, read, written) = csv.read_field(rest, &mut self.cell[len..]);
            (rest, len) = (&rest[read..], len + written);
            match result {
                ReadFieldResult::Field { .. } => {
                    let cell = str::from_utf8(&self.cell[..std::mem::take(&mut len)]);
                    take(cell.expect("only ASCII is taken out of it"))?;
                }
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull | ReadFieldResult::End => return Ok(()),
            }
        }
    }
}

/// Whether text that starts with `#` is what a spreadsheet writes in the place of a number. That
/// must not take its row away.
fn is_error_value(text: &str) -> bool {
    const ENGLISH: [&str; 6] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"];
    let mut cells = text.split([',', ';', '\t']).map(str::trim).filter(|cell| !cell.is_empty());
    let name = cells.next().unwrap_or_default();
    let is_shouted = name[1..].starts_with(|next: char| next.is_uppercase() || next == '#')
        && !name.contains(|next: char| next.is_lowercase() || next == ' ');
    ENGLISH.contains(&name) || is_shouted && cells.next().and_then(numbers::complex).is_some()
}

/// A line without its comment. Nothing is left of an empty row, such as a spreadsheet's `,,,`.
pub(super) fn without_comment(line: &str) -> &str {
    let row = match line.find('#').map(|start| line.split_at(start)) {
        _ if line.starts_with('%') => "",
        Some((row, comment)) if !is_error_value(comment) => match row.chars().next_back() {
            Some(last) if !last.is_whitespace() => line,
            _ => row,
        },
        _ => line,
    };
    let is_filler = |next: char| next.is_whitespace() || ",;\"".contains(next);
    if row.chars().all(is_filler) { "" } else { row.trim_end() }
}
