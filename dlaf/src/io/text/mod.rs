//! Matrix Market files and plain tables, either of which may be gzipped.
//!
//! Every rank goes through a file twice. The survey finds its size and its digest, so that a file
//! that is cut short is refused before the matrix takes any memory. The second pass reads it.

mod cells;
mod doubts;
mod lines;
mod matrix_market;
mod numbers;
mod table;
mod titles;
mod write;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use lines::Lines;
use matrix_market::Room;
pub(super) use write::{Style, Writer};

use super::entries::Entries;
use super::{BEST_RATIO, FileInfo, fault};
use crate::{Result, Scalar};

pub(super) struct Reader {
    path: PathBuf,
    file: File,
    gzipped: bool,
    /// Matrix Market has none.
    table: Option<table::Layout>,
    pub info: FileInfo,
    pub digest: u64,
}

impl Reader {
    pub fn new(path: &Path, file: File, gzipped: bool, memory: u128) -> Result<Self> {
        let len = file.metadata().map_err(|error| fault(path, None, error))?.len();
        let text = u128::from(len) * u128::from(if gzipped { BEST_RATIO } else { 1 });
        let mut lines = lines_of(path, &file, gzipped)?;
        if !lines.advance()? {
            return Err(fault(path, None, "it is empty"));
        }
        let (info, table) = match matrix_market::banner(&lines.text) {
            Some(_) => (matrix_market::survey(&mut lines, Room { text, memory })?, None),
            None => table::survey(&mut lines).map(|layout| (layout.info, Some(layout)))?,
        };
        let digest = lines.digest();
        drop(lines);
        Ok(Self { path: path.into(), file, gzipped, table, info, digest })
    }

    pub fn read_into<T: Scalar>(&self, entries: &mut Entries<T>) -> Result<()> {
        let mut lines = lines_of(&self.path, &self.file, self.gzipped)?;
        lines.advance()?;
        match &self.table {
            Some(layout) => table::read(&mut lines, layout, entries)?,
            None => matrix_market::read(&mut lines, self.info, entries)?,
        }
        if lines.digest() == self.digest { Ok(()) } else { Err(lines.changed()) }
    }
}

/// Starts at the top, and names what people pass by mistake.
fn lines_of<'f>(path: &'f Path, mut file: &'f File, gzipped: bool) -> Result<Lines<'f>> {
    const TAR_SIGNATURE: std::ops::Range<usize> = 257..262;
    let failed = |error| fault(path, None, error);
    file.rewind().map_err(failed)?;
    let bytes: Box<dyn Read> =
        if gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = BufReader::new(bytes);
    let start = bytes.fill_buf().map_err(failed)?;
    let mistake = match start {
        [0x93, b'N', ..] | [0x89, b'H', b'D', b'F', ..] | [b'P', b'K', 3, 4, ..] => {
            "only text is read gzipped; unpack it with gunzip"
        }
        _ if start.starts_with(b"MATLAB 5.0") => "MATLAB's files are read only if saved with -v7.3",
        _ if start.get(TAR_SIGNATURE) == Some(b"ustar") => "it is a tar archive; unpack it",
        _ => return Ok(Lines::new(path, bytes)),
    };
    Err(fault(path, None, mistake))
}
