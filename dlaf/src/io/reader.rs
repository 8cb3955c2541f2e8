//! Telling the formats apart, and a file that one rank has opened.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use super::entries::Entries;
use super::lanes::{self, Windows};
use super::{Choice, FileInfo, fault, hdf5, npy, npz, text};
use crate::{Matrix, Result, Scalar};

pub(super) enum Reader {
    Npy(npy::Reader),
    Npz(Box<npz::Reader>),
    Text(text::Reader),
    Hdf5(hdf5::Reader),
}

/// HDF5's signature is at the start, or after a user block of 512 bytes times a power of two.
pub(super) fn is_hdf5(file: &File) -> io::Result<bool> {
    let (len, mut found) = (file.metadata()?.len(), [0; 8]);
    let offsets = std::iter::once(0).chain((9..62).map(|power| 1 << power));
    for offset in offsets.take_while(|offset| offset + 8 <= len) {
        file.read_exact_at(&mut found, offset)?;
        if found == *b"\x89HDF\r\n\x1a\n" {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Reader {
    /// It takes little memory, and refuses a file that is too short for what its header says.
    /// `memory` is the most that any matrix could have.
    pub fn open(path: &Path, choice: &Choice, memory: u128) -> Result<Self> {
        let failed = |error| fault(path, None, error);
        // Opening a pipe would wait for a writer, and could serve only one rank.
        if !std::fs::metadata(path).map_err(failed)?.is_file() {
            return Err(fault(path, None, "it is not a regular file"));
        }
        let (file, mut start) = (File::open(path).map_err(failed)?, Vec::new());
        (&file).take(npy::LONGEST_HEADER as u64).read_to_end(&mut start).map_err(failed)?;
        let is_npy = start.starts_with(b"\x93N");
        if let [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] = start[..] {
            npz::Reader::new(path, file, choice).map(|reader| Self::Npz(reader.into()))
        } else if !is_npy && is_hdf5(&file).map_err(failed)? {
            hdf5::Reader::new(path, choice).map(Self::Hdf5)
        } else if let Choice::Named(name) = choice {
            Err(fault(path, None, format!("it is not HDF5, so it has no dataset {name}")))
        } else if is_npy {
            npy::Reader::new(path, file, &start).map(Self::Npy)
        } else {
            let gzipped = start.starts_with(&[0x1f, 0x8b]);
            text::Reader::new(path, file, gzipped, memory).map(Self::Text)
        }
    }

    pub fn info(&self) -> FileInfo {
        match self {
            Self::Npy(reader) => reader.info(),
            Self::Npz(reader) => reader.info(),
            Self::Text(reader) => reader.info,
            Self::Hdf5(reader) => reader.info(),
        }
    }

    /// Tells copies of a file apart. It covers a sample where no rank reads all of the file.
    pub fn digest(&self) -> Result<u64> {
        match self {
            Self::Npy(reader) => lanes::digest(reader, reader.info().size),
            Self::Npz(reader) => Ok(reader.digest),
            Self::Text(reader) => Ok(reader.digest),
            Self::Hdf5(reader) => lanes::digest(reader, reader.info().size),
        }
    }

    /// Fills a matrix of zeros from a file that is read from start to end. Any other is returned.
    pub fn stream_into<T: Scalar>(
        self,
        matrix: &mut Matrix<T>,
    ) -> Result<Option<Arc<dyn Windows<T>>>> {
        match self {
            Self::Npy(reader) => Ok(Some(Arc::new(reader))),
            Self::Npz(mut reader) => reader.read_into(&mut Entries::of(matrix)).map(|()| None),
            Self::Text(reader) => reader.read_into(&mut Entries::of(matrix)).map(|()| None),
            Self::Hdf5(reader) => Ok(Some(Arc::new(reader))),
        }
    }
}
