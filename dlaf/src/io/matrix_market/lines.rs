//! The lines of a text file, and the numbers in them.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::io::fault;
use crate::{Error, Result};

const LONGEST_LINE: u64 = 1 << 20;

pub(super) struct Lines<'p> {
    path: &'p Path,
    file: Box<dyn BufRead>,
    number: u64,
    bytes: Vec<u8>,
    /// The current line, without the space around it.
    pub text: String,
}

impl<'p> Lines<'p> {
    pub fn new(path: &'p Path, file: impl Read + 'static) -> Self {
        let file = Box::new(BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(file)));
        Self { path, file, number: 0, bytes: Vec::new(), text: String::new() }
    }

    /// Moves to the next line that is not blank, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.bytes.clear();
            let read = (&mut self.file).take(LONGEST_LINE).read_until(b'\n', &mut self.bytes);
            let read = read.map_err(|error| fault(self.path, Some(self.number + 1), error))?;
            if read == 0 {
                return Ok(false);
            }
            self.number += 1;
            // Comments come in every encoding.
            String::from_utf8_lossy(&self.bytes).trim().clone_into(&mut self.text);
            if read as u64 == LONGEST_LINE {
                return Err(self.fault("the line is longer than 1 MiB"));
            }
            if !self.text.is_empty() {
                return Ok(true);
            }
        }
    }

    /// The same, past comments.
    pub fn advance_to_data(&mut self) -> Result<bool> {
        while self.advance()? {
            if !self.text.starts_with('%') {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn fault(&self, reason: impl std::fmt::Display) -> Error {
        fault(self.path, Some(self.number), reason)
    }

    /// The current line's words, if there are `count` of them, which is at most four.
    pub fn words(&self, count: usize, meaning: &str) -> Result<[&str; 4]> {
        let mut words = self.text.split_whitespace();
        let first = std::array::from_fn(|_| words.next().unwrap_or_default());
        match first.iter().filter(|word| !word.is_empty()).count() + words.count() {
            found if found == count => Ok(first),
            _ => Err(self.fault(format!("expected {meaning}, but found {}", quoted(&self.text)))),
        }
    }

    pub fn count(&self, word: &str) -> Result<usize> {
        // MATLAB's `save -ascii` and NumPy's `savetxt` write indices as 2.0000000e+00.
        let whole = |number: &f64| number.fract() == 0.0 && (0.0..1e15).contains(number);
        let count = word
            .parse()
            .ok()
            .or_else(|| word.parse().ok().filter(whole).map(|number| number as usize));
        count.ok_or_else(|| self.fault(format!("{} is not a whole number from 0 up", quoted(word))))
    }

    pub fn number(&self, word: &str) -> Result<f64> {
        // Fortran writes an exponent with a D, or with no letter at all if it has three digits.
        let from_fortran = || match word.split_at_checked(word.len().saturating_sub(4)) {
            Some((digits, exponent))
                if digits.contains('.')
                    && digits.ends_with(char::is_numeric)
                    && exponent.starts_with(['+', '-']) =>
            {
                format!("{digits}e{exponent}")
            }
            _ => word.replace(['d', 'D'], "e"),
        };
        word.parse().or_else(|_| from_fortran().parse()).map_err(|_| {
            let hint =
                if word.contains(',') { "; write a decimal point, and no commas" } else { "" };
            self.fault(format!("{} is not a number{hint}", quoted(word)))
        })
    }
}

pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(40).flat_map(char::escape_debug).collect();
    format!("`{shown}{}`", if text.chars().nth(40).is_some() { "…" } else { "" })
}
