//! HDF5, through the system's library.
//!
//! DLA-Future stores a matrix as real numbers of shape (columns, rows, parts). A dataset of two
//! dimensions is read as h5py shows it: (rows, columns).

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5_metno::types::{FloatSize, TypeDescriptor};
use hdf5_metno::{Dataset, File};
use ndarray::{ArrayView3, Ix2, Ix3};
use num_complex::Complex;

use super::lanes::{self, Lanes, Windows};
use super::{FileInfo, Shape, fault};
use crate::{Result, Scalar, ScalarType};

/// The slots, bytes and eviction weight of the cache for compressed chunks, which the windows of
/// [`lanes`] come back to many times.
const CHUNK_CACHE: (usize, usize, f64) = (10_007, 64 << 20, 0.75);

pub(super) struct Reader {
    path: PathBuf,
    dataset: Dataset,
    info: FileInfo,
    lanes: Lanes,
}

/// Whether numbers of a type are in single precision, and whether they are h5py's complex ones.
fn classify(number: &TypeDescriptor) -> Option<(bool, bool)> {
    match number {
        TypeDescriptor::Float(size) => Some((*size == FloatSize::U4, false)),
        TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_) => Some((false, false)),
        TypeDescriptor::Compound(pair) => match &pair.fields[..] {
            [re, im] if [&re.name, &im.name] == ["r", "i"] => Some((classify(&re.ty)?.0, true)),
            _ => None,
        },
        _ => None,
    }
}

/// The dataset of a name, or else the only one.
fn find(path: &Path, name: Option<&str>) -> hdf5_metno::Result<Dataset> {
    let (slots, bytes, weight) = CHUNK_CACHE;
    // A sieve would fetch other ranks' entries with each of our runs.
    let file = File::with_options()
        .with_fapl(|access| access.sieve_buf_size(0).chunk_cache(slots, bytes, weight))
        .open(path)?;
    if let Some(found) = name.and_then(|name| file.dataset(name).ok()) {
        return Ok(found);
    }
    let members = file.member_names()?;
    if let (None, [only]) = (name, &members[..])
        && let Ok(found) = file.dataset(only)
    {
        return Ok(found);
    }
    let wanted = name.map_or("name a dataset".into(), |name| format!("it has no dataset {name}"));
    Err(format!("{wanted}; its root holds {:?}", &members[..members.len().min(20)]).into())
}

impl Reader {
    pub fn new(path: &Path, name: Option<&str>) -> Result<Self> {
        let dataset = find(path, name).map_err(|error| fault(path, None, error))?;
        let bad = |reason: String| fault(path, None, format!("{} {reason}", dataset.name()));
        let number = dataset.dtype().and_then(|number| number.to_descriptor());
        let (single, paired) = (number.ok().as_ref().and_then(classify)).ok_or_else(|| {
            bad("holds no integers, 32- or 64-bit floats, or pairs `r` and `i` of them".into())
        })?;
        let (size, lanes, complex) = match dataset.shape()[..] {
            [cols, rows, parts @ (1 | 2)] if !paired => ((rows, cols), Lanes::Columns, parts == 2),
            [rows, cols] => ((rows, cols), Lanes::Rows, paired),
            ref shape => {
                return Err(bad(format!(
                    "has shape {shape:?}, not (rows, columns) or (columns, rows, 1 or 2 parts)"
                )));
            }
        };
        let scalar = match (single, complex) {
            (true, false) => ScalarType::F32,
            (false, false) => ScalarType::F64,
            (true, true) => ScalarType::ComplexF32,
            (false, true) => ScalarType::ComplexF64,
        };
        Ok(Self { path: path.into(), dataset, info: FileInfo { size, scalar }, lanes })
    }

    pub fn info(&self) -> FileInfo {
        self.info
    }
}

impl<T: Scalar> Windows<T> for Reader {
    fn lanes(&self) -> Lanes {
        self.lanes
    }

    fn read(&self, lanes: Range<usize>, run: Range<usize>, window: &mut [T]) -> Result<()> {
        let dataset = &self.dataset;
        let parts = match (self.lanes, self.info.parts()) {
            (Lanes::Columns, _) => (dataset.read_slice::<f64, _, Ix3>((lanes, run, ..)))
                .map(|parts| parts.into_raw_vec_and_offset().0),
            (Lanes::Rows, 1) => (dataset.read_slice::<f64, _, Ix2>((lanes, run)))
                .map(|parts| parts.into_raw_vec_and_offset().0),
            (Lanes::Rows, _) => (dataset.read_slice::<Complex<f64>, _, Ix2>((lanes, run)))
                .map(|pairs| bytemuck::cast_vec(pairs.into_raw_vec_and_offset().0)),
        };
        lanes::from_parts(&parts.map_err(|error| fault(&self.path, None, error))?, window);
        Ok(())
    }
}

/// Writes datasets one after the other, in DLA-Future's layout.
pub(super) struct Writer {
    /// Until it is closed.
    file: Option<File>,
    /// The last dataset, its rows, and how many of its columns are written.
    current: Option<(Dataset, usize, usize)>,
}

fn io_error(error: hdf5_metno::Error) -> io::Error {
    io::Error::other(error.to_string())
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: Some(File::create(path).map_err(io_error)?), current: None })
    }

    pub fn begin<T: Scalar>(&mut self, name: &str, shape: Shape) -> io::Result<()> {
        let (file, (rows, cols)) = (self.file.as_ref().expect("it is open"), shape.as_matrix());
        let dataset = match T::SINGLE {
            true => file.new_dataset::<f32>(),
            false => file.new_dataset::<f64>(),
        };
        let dataset = dataset.shape((cols, rows, T::PARTS)).create(name);
        let dataset = dataset.map_err(|error| io::Error::other(format!("{name}: {error}")))?;
        self.current = Some((dataset, rows, 0));
        Ok(())
    }

    pub fn append<T: Scalar>(&mut self, columns: &[T]) -> io::Result<()> {
        fn parts<T: Scalar, R: bytemuck::Pod>(columns: &[T], rows: usize) -> ArrayView3<'_, R> {
            let shape = (columns.len() / rows, rows, T::PARTS);
            ArrayView3::from_shape(shape, bytemuck::cast_slice(columns)).expect("they are whole")
        }
        let (dataset, rows, done) = self.current.as_mut().expect("a dataset was begun");
        let Some(count) = columns.len().checked_div(*rows) else { return Ok(()) };
        let place = (*done..*done + count, .., ..);
        *done += count;
        let written = match T::SINGLE {
            true => dataset.write_slice(parts::<T, f32>(columns, *rows), place),
            false => dataset.write_slice(parts::<T, f64>(columns, *rows), place),
        };
        written.map_err(io_error)
    }

    pub fn close(&mut self) -> io::Result<()> {
        let file = self.file.take().expect("it is open");
        // A dataset that is dropped cannot report that its last bytes found no room.
        file.flush().map_err(io_error)?;
        self.current = None;
        file.close().map_err(io_error)
    }
}
