//! The format that a name asks for, and the file that rank 0 writes in it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::draft::Draft;
use super::lanes::Lanes;
use super::text::{self, Style};
use super::{Shape, hdf5, npy, reader};
use crate::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Npy,
    Text { style: Style, gzipped: bool },
    Hdf5,
}

impl Format {
    pub fn of(path: &Path) -> io::Result<Self> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let (name, gzipped) = name.strip_suffix(".gz").map_or((&*name, false), |name| (name, true));
        let text = |style| Ok(Self::Text { style, gzipped });
        match name.rsplit_once('.').map_or("", |(_, ending)| ending) {
            "mtx" => text(Style::MatrixMarket),
            "txt" => text(Style::Table(' ')),
            "csv" => text(Style::Table(',')),
            ending if gzipped || ending == "npz" => {
                Err(io::Error::other("only .mtx.gz, .txt.gz and .csv.gz are written compressed"))
            }
            "h5" | "hdf5" => Ok(Self::Hdf5),
            _ => Ok(Self::Npy),
        }
    }

    pub fn lanes(self) -> Lanes {
        match self {
            Self::Text { style: Style::Table(_), .. } => Lanes::Rows,
            _ => Lanes::Columns,
        }
    }
}

fn old_hdf5(draft: &Draft) -> io::Result<Option<&Path>> {
    match draft.old_file() {
        Some(old) if reader::is_hdf5(&File::open(old)?)? => Ok(Some(old)),
        _ => Ok(None),
    }
}

/// For a draft in any other format than HDF5.
pub(super) fn require_no_datasets(draft: &Draft) -> io::Result<()> {
    let reason = "it holds HDF5 datasets, which would be lost";
    old_hdf5(draft)?.map_or(Ok(()), |_| Err(io::Error::other(reason)))
}

/// Takes an array's shape, and then its lanes in order.
pub(super) struct Encoder {
    writer: Writer,
    draft: Draft,
}

enum Writer {
    Npy,
    Text(text::Writer),
    Hdf5(hdf5::Writer),
}

impl Encoder {
    pub fn create(path: &Path, format: Format) -> io::Result<Self> {
        let draft = Draft::create(path)?;
        if format != Format::Hdf5 {
            require_no_datasets(&draft)?;
        }
        let writer = match (format, draft.path()) {
            (Format::Hdf5, Some(path)) => Writer::Hdf5(hdf5::Writer::new(path, old_hdf5(&draft)?)?),
            (Format::Hdf5, None) => return Err(io::Error::other("HDF5 needs a regular file")),
            (Format::Npy, _) => Writer::Npy,
            (Format::Text { style, gzipped }, _) => {
                Writer::Text(text::Writer::new(draft.file.try_clone()?, style, gzipped))
            }
        };
        Ok(Self { writer, draft })
    }

    pub fn begin<T: Scalar>(&mut self, dataset: &str, shape: Shape) -> io::Result<()> {
        match &mut self.writer {
            Writer::Npy => self.draft.file.write_all(&npy::header::<T>(shape)),
            Writer::Text(file) => file.begin::<T>(shape),
            Writer::Hdf5(file) => file.begin::<T>(&mut self.draft, dataset, shape),
        }
    }

    pub fn append<T: Scalar>(&mut self, lanes: &[T]) -> io::Result<()> {
        match &mut self.writer {
            Writer::Npy => self.draft.file.write_all(bytemuck::cast_slice(lanes)),
            Writer::Text(file) => file.append(lanes),
            Writer::Hdf5(file) => file.append(lanes),
        }
    }

    /// A whole vector of integers.
    pub fn indices(&mut self, dataset: &str, indices: &[i64]) -> io::Result<()> {
        match &mut self.writer {
            Writer::Npy => self.draft.file.write_all(&npy::of_indices(indices)),
            Writer::Text(file) => file.indices(indices),
            Writer::Hdf5(file) => file.indices(&mut self.draft, dataset, indices),
        }
    }

    /// Gives the file its name.
    pub fn finish(mut self) -> io::Result<()> {
        match &mut self.writer {
            Writer::Npy => Ok(()),
            Writer::Text(file) => file.finish(),
            Writer::Hdf5(file) => file.close(&mut self.draft),
        }?;
        self.draft.commit()
    }
}
