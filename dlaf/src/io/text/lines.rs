//! The lines of a text file, and the limits that keep a small gzip from taking a long time.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::io::fault;
use crate::{Error, Result};

/// It holds a row of a million complex numbers with all their digits.
const LONGEST_LINE: usize = 64 << 20;
/// Comments, blank lines and padding may take this much, and so much more for each number.
const SLACK: u64 = 16 << 20;
const BYTES_PER_NUMBER: u64 = 256;

pub(super) struct Lines<'f> {
    path: &'f Path,
    file: BufReader<Box<dyn Read + 'f>>,
    /// The current line's, counting from 1.
    pub number: u64,
    /// The current line, without the space around it.
    pub text: String,
    bytes: Vec<u8>,
    after_return: bool,
    read: u64,
    allowed: u64,
    hasher: DefaultHasher,
}

impl<'f> Lines<'f> {
    pub fn new(path: &'f Path, file: impl Read + 'f) -> Self {
        Self {
            path,
            file: BufReader::with_capacity(1 << 16, Box::new(DecodeReaderBytes::new(file))),
            number: 0,
            text: String::new(),
            bytes: Vec::new(),
            after_return: false,
            read: 0,
            allowed: SLACK,
            hasher: DefaultHasher::new(),
        }
    }

    /// Moves to the next line that is not blank, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            if self.read > self.allowed {
                return Err(self.fault("it has over 16 MiB of blank lines, comments or padding"));
            }
            if !self.read_line()? {
                return Ok(false);
            }
            if self.bytes.is_empty() {
                continue;
            }
            let lossy;
            let text = match str::from_utf8(&self.bytes) {
                Ok(text) => text,
                // Comments come in every encoding.
                Err(_) => {
                    lossy = String::from_utf8_lossy(&self.bytes);
                    &lossy
                }
            };
            if !text.trim().is_empty() {
                text.trim().clone_into(&mut self.text);
                self.hasher.write(self.text.as_bytes());
                self.hasher.write_u8(b'\n');
                return Ok(true);
            }
        }
    }

    /// A line ends in LF, CRLF or CR.
    fn read_line(&mut self) -> Result<bool> {
        self.bytes.clear();
        loop {
            let next = Some(self.number + 1);
            let buffer = self.file.fill_buf().map_err(|error| fault(self.path, next, error))?;
            if std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n") {
                self.file.consume(1);
                continue;
            }
            if buffer.is_empty() && self.bytes.is_empty() {
                return Ok(false);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            self.bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            if self.bytes.len() > LONGEST_LINE {
                return Err(fault(self.path, next, "the line is longer than 64 MiB"));
            }
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let taken = end.map_or(buffer.len(), |end| end + 1);
            self.file.consume(taken);
            self.read += taken as u64;
            if end.is_some() || taken == 0 {
                self.number += 1;
                return Ok(true);
            }
        }
    }

    /// The current line as it is in the file.
    pub fn untrimmed(&self) -> &[u8] {
        &self.bytes
    }

    /// Notes that the current line has so many numbers.
    pub fn credit(&mut self, numbers: usize) {
        self.allowed += numbers as u64 * BYTES_PER_NUMBER;
    }

    /// Of the lines so far.
    pub fn digest(&self) -> u64 {
        self.hasher.finish()
    }

    pub fn fault(&self, reason: impl Display) -> Error {
        self.fault_at(self.number, reason)
    }

    pub fn fault_at(&self, line: u64, reason: impl Display) -> Error {
        fault(self.path, Some(line), reason)
    }

    /// For a second pass that does not find what the first did.
    pub fn changed(&self) -> Error {
        fault(self.path, None, "it has changed while it was read")
    }
}

pub(super) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(40).flat_map(char::escape_debug).collect();
    format!("`{shown}{}`", if text.chars().nth(40).is_some() { "…" } else { "" })
}
