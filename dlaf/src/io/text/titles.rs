//! The titles and headers above a table's numbers.

use std::convert::Infallible;
use std::ops::Range;

use super::cells::{Cells, Separator, without_comment};
use super::lines::{Lines, quoted};
use super::numbers::{self, not_a_number};
use crate::Result;

const MOST_TITLES: usize = 100;
/// What programs write for a missing number.
const MISSING: [&str; 6] = ["na", "n/a", "<na>", "null", "none", "missing"];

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
pub(super) fn pass(lines: &mut Lines) -> Result<Vec<(u64, String)>> {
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
pub(super) fn refuse_doubtful(
    lines: &Lines,
    titles: &[(u64, String)],
    separator: Separator,
    columns: Range<usize>,
) -> Result<()> {
    let (mut cutter, width) = (Cells::new(separator), columns.len());
    for (line, title) in titles {
        let (mut margin, mut cells, mut words, mut numbers) = (0, 0, 0, 0);
        let mut count = |cell: &str| {
            margin += usize::from(cells == 0 && cell.is_empty());
            cells += usize::from(!cell.is_empty());
            words += usize::from(is_word(cell));
            numbers += usize::from(is_like_a_number(cell));
            Ok::<_, Infallible>(())
        };
        let Ok(()) = match separator {
            Separator::Tabs if title.contains('\t') => title.split('\t').try_for_each(count),
            _ => cutter.each(title, &mut count),
        };
        let reason =
            if numbers >= width.min(words + 1) || cells == width && (numbers > 0 || words == 0) {
                "may be a title or a row of the matrix; start a title with `#`"
            } else if margin == columns.start + 1 && cells + 1 == width {
                "has no name for the first column, which may number the rows; leave that column out"
            } else {
                continue;
            };
        return Err(lines.fault_at(*line, format!("{} {reason}", quoted(title))));
    }
    Ok(())
}
