//! Recognising a file, and reading it on all ranks.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;

use super::lanes::{self, Windows};
use super::{fault, hdf5, matrix_market, npy};
use crate::call::Request;
use crate::{Device, Grid, Matrix, Result, Scalar, ScalarType, Tiling};

/// Where a matrix is stored. A path converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatrixFile {
    path: PathBuf,
    dataset: Option<String>,
}

impl MatrixFile {
    /// A dataset of an HDF5 file, such as `/input`. A file with only one needs no name.
    pub fn dataset(path: impl AsRef<Path>, name: impl Into<String>) -> Self {
        Self { dataset: Some(name.into()), ..path.into() }
    }
}

impl<P: AsRef<Path>> From<P> for MatrixFile {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), dataset: None }
    }
}

/// What a matrix file says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub(super) size: (usize, usize),
    pub(super) scalar: ScalarType,
}

impl FileInfo {
    /// Reads the header of a file that [`Matrix::read`] can read. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// [`Error::File`](crate::Error::File), if any rank cannot read or understand the header.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("a.npy");
    /// dlaf::Matrix::<f32>::zeros(&grid, (2, 3))?.write(&mut grid, &path)?;
    /// let info = dlaf::FileInfo::read(&mut grid, &path)?;
    /// assert_eq!((info.size(), info.scalar_type()), ((2, 3), dlaf::ScalarType::F32));
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn read(grid: &mut Grid, file: impl Into<MatrixFile>) -> Result<Self> {
        let info = Reader::open(&file.into()).map(|reader| reader.info());
        let info = Request::agree_on(grid, "FileInfo::read", info)?;
        let mut request = Request::new(grid, "FileInfo::read");
        request.option("file", format_args!("{}x{} {:?}", info.size.0, info.size.1, info.scalar));
        request.agree().map(|()| info)
    }

    /// The number of rows and columns.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// The type of the entries. Integers and text count as `f64` or `Complex<f64>`.
    pub fn scalar_type(&self) -> ScalarType {
        self.scalar
    }

    /// How many real numbers an entry is made of.
    pub(super) fn parts(&self) -> usize {
        match self.scalar {
            ScalarType::F32 | ScalarType::F64 => 1,
            ScalarType::ComplexF32 | ScalarType::ComplexF64 => 2,
        }
    }
}

impl<T: Scalar> Matrix<T> {
    /// Reads a `.npy` file, a Matrix Market file that may be gzipped, or with the `hdf5` feature a
    /// [dataset](MatrixFile::dataset). The format is recognised by the contents.
    ///
    /// Every rank opens the file and keeps its own entries, converted to `T`. A symmetric,
    /// Hermitian or skew-symmetric file fills both triangles. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// [`Error::File`](crate::Error::File) with the cause, also for a complex file and a real `T`,
    /// or as [`Matrix::from_fn`].
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("a.npy");
    /// let a = dlaf::Matrix::from_fn(&grid, (2, 3), |i, j| (10 * i + j) as f32)?;
    /// a.write(&mut grid, &path)?;
    /// let wider = dlaf::Matrix::<f64>::read(&mut grid, &path)?;
    /// assert_eq!(wider.to_array(&mut grid)?[(1, 2)], 12.0);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn read(grid: &mut Grid, file: impl Into<MatrixFile>) -> Result<Self> {
        Self::read_with(grid, Tiling::new(), file)
    }

    /// Like [`Matrix::read`], with a chosen block size or source rank.
    pub fn read_with(grid: &mut Grid, tiling: Tiling, file: impl Into<MatrixFile>) -> Result<Self> {
        let mut windows = None;
        let mine = Self::start_reading(grid, tiling, &file.into(), &mut windows);
        let mut matrix = Request::agree_on_matrix(grid, "read", mine)?;
        lanes::fill(grid, &mut matrix, windows)?;
        match grid.device().clone() {
            Device(None) => Ok(matrix),
            gpu => {
                matrix.to_device(grid, &gpu).and_then(|copy| copy.pending().wait().map(|()| copy))
            }
        }
    }

    /// Makes the matrix on the host. It parses a text file, and leaves any other in `windows`.
    fn start_reading(
        grid: &Grid,
        tiling: Tiling,
        file: &MatrixFile,
        windows: &mut Option<Arc<dyn Windows<T>>>,
    ) -> Result<Self> {
        let reader = Reader::open(file)?;
        if reader.info().parts() > T::PARTS {
            let reason = "it is complex, and cannot be read as a real type";
            return Err(fault(&file.path, None, reason));
        }
        let axes = tiling.axes::<T>(grid, reader.info().size)?;
        let mut matrix = Self::blank_on(&Device::HOST, &grid.family, axes)?.allocated()?;
        match reader {
            Reader::MatrixMarket(reader) => reader.read_into(&mut matrix)?,
            Reader::Npy(reader) => *windows = Some(Arc::new(reader)),
            Reader::Hdf5(reader) => *windows = Some(Arc::new(reader)),
        }
        Ok(matrix)
    }
}

/// A file whose header has been read.
enum Reader<'p> {
    Npy(npy::Reader),
    MatrixMarket(matrix_market::Reader<'p>),
    Hdf5(hdf5::Reader),
}

impl<'p> Reader<'p> {
    fn open(MatrixFile { path, dataset }: &'p MatrixFile) -> Result<Self> {
        let failed = |error| fault(path, None, error);
        // Opening a pipe would wait for a writer, and could serve only one rank.
        if !std::fs::metadata(path).map_err(failed)?.is_file() {
            return Err(fault(path, None, "it is not a regular file"));
        }
        let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(failed)?);
        let start = file.fill_buf().map_err(failed)?;
        if start.starts_with(b"\x89HDF") {
            return hdf5::Reader::new(path, dataset.as_deref()).map(Self::Hdf5);
        }
        if let Some(name) = dataset {
            return Err(fault(path, None, format!("it is not HDF5, so it has no dataset {name}")));
        }
        match start {
            [0x93, b'N', ..] => npy::Reader::new(path, file).map(Self::Npy),
            [0x1f, 0x8b, ..] => Self::text(path, BufReader::new(MultiGzDecoder::new(file))),
            _ => Self::text(path, file),
        }
    }

    /// Names what people pass by mistake, and takes the rest for Matrix Market.
    fn text(path: &'p Path, mut file: impl BufRead + 'static) -> Result<Self> {
        const TAR_SIGNATURE: std::ops::Range<usize> = 257..262;
        let start = file.fill_buf().map_err(|error| fault(path, None, error))?;
        let mistake = match start {
            [] => "it is empty",
            [0x93, b'N', ..] | [0x89, b'H', b'D', b'F', ..] => {
                "only Matrix Market is read gzipped; unpack it with gunzip"
            }
            [b'P', b'K', 3, 4, ..] => "it is a zip or .npz archive; unpack it",
            _ if start.get(TAR_SIGNATURE) == Some(b"ustar") => "it is a tar archive; unpack it",
            _ => return matrix_market::Reader::new(path, file).map(Self::MatrixMarket),
        };
        Err(fault(path, None, mistake))
    }

    fn info(&self) -> FileInfo {
        match self {
            Self::Npy(reader) => reader.info(),
            Self::MatrixMarket(reader) => reader.info(),
            Self::Hdf5(reader) => reader.info(),
        }
    }
}
