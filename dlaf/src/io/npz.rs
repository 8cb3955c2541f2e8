//! NumPy's `.npz`, a zip archive of `.npy` files. Every rank unpacks the whole array, and so
//! checks its CRC.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::entries::Entries;
use super::npy::{LONGEST_HEADER, Layout};
use super::{BEST_RATIO, Choice, FileInfo, fault};
use crate::{Result, Scalar};

const PIECE_ENTRIES: usize = 1 << 13;

pub(super) struct Reader {
    path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
    index: usize,
    layout: Layout,
    pub digest: u64,
}

impl Reader {
    pub fn new(path: &Path, file: File, choice: &Choice) -> Result<Self> {
        Self::open(path, file, choice).map_err(|error| fault(path, None, error))
    }

    fn open(path: &Path, file: File, choice: &Choice) -> io::Result<Self> {
        let file_len = file.metadata()?.len();
        let mut archive = ZipArchive::new(BufReader::new(file))?;
        let (mut indices, mut names) = (Vec::new(), Vec::new());
        for (index, name) in archive.file_names().enumerate() {
            if let Some(name) = name?.strip_suffix(".npy") {
                indices.push(index);
                names.push(name.to_owned());
            }
        }
        if names.is_empty() {
            let reason =
                "it is a zip archive, but no .npz; unpack it, or save a spreadsheet as CSV";
            return Err(io::Error::other(reason));
        }
        let wanted = choice.name().trim_start_matches('/');
        let found = names.iter().position(|name| name.trim_start_matches('/') == wanted);
        let found = found.or((choice.takes_the_only_one() && names.len() == 1).then_some(0));
        let index = indices[found.ok_or_else(|| io::Error::other(choice.not_among(&names)))?];

        let member = archive.by_index(index)?;
        let (len, digest) = (member.size(), member.crc32().into());
        if len > member.compressed_size().min(file_len).saturating_mul(BEST_RATIO)
            || member.compression() == zip::CompressionMethod::Stored && len > file_len
        {
            return Err(io::Error::other(format!("it is too short for an array of {len} bytes")));
        }
        let mut start = Vec::new();
        member.take(LONGEST_HEADER as u64).read_to_end(&mut start)?;
        let layout = Layout::parse(&start, len).map_err(io::Error::other)?;
        Ok(Self { path: path.into(), archive, index, layout, digest })
    }

    pub fn info(&self) -> FileInfo {
        self.layout.info
    }

    pub fn read_into<T: Scalar>(&mut self, entries: &mut Entries<T>) -> Result<()> {
        self.unpack(entries).map_err(|error| fault(&self.path, None, error))
    }

    fn unpack<T: Scalar>(&mut self, entries: &mut Entries<T>) -> io::Result<()> {
        let layout = &self.layout;
        let mut member = BufReader::with_capacity(1 << 16, self.archive.by_index(self.index)?);
        io::copy(&mut (&mut member).take(layout.data_start), &mut io::sink())?;
        let (count, len) = layout.lanes.count_and_len(layout.info.size);
        let (mut piece, mut decoder) = (vec![T::zero(); PIECE_ENTRIES], layout.decoder());
        for lane in 0..if len > 0 { count } else { 0 } {
            for start in (0..len).step_by(PIECE_ENTRIES) {
                let piece = &mut piece[..PIECE_ENTRIES.min(len - start)];
                decoder(piece, &mut |bytes| member.read_exact(bytes))?;
                entries.put(layout.lanes, (lane, start), piece);
            }
        }
        // The CRC is compared at the end.
        match member.read(&mut [0])? {
            0 => Ok(()),
            _ => Err(io::Error::other("its array is longer than the archive says")),
        }
    }
}
