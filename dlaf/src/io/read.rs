//! Reading a file on all ranks.

use std::path::{Path, PathBuf};

use super::reader::Reader;
use super::{Choice, FileInfo, USUAL_DATASET, fault, lanes};
use crate::call::Request;
use crate::{Device, Error, Grid, Matrix, Result, Scalar, ScalarType, Tiling};

/// Where a matrix is stored. A path converts into one. Of an HDF5 or `.npz` file it then means
/// `/input`, or else the only array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatrixFile {
    path: PathBuf,
    choice: Choice,
}

impl MatrixFile {
    /// A dataset of an HDF5 file, such as `/input`, or an array of a `.npz` file.
    pub fn dataset(path: impl AsRef<Path>, name: impl Into<String>) -> Self {
        Self { path: path.as_ref().into(), choice: Choice::Named(name.into()) }
    }

    /// The [dataset](Self::dataset) of that name if the file has one, and otherwise its only
    /// matrix, in any format.
    pub fn preferring(path: impl AsRef<Path>, name: impl Into<String>) -> Self {
        Self { path: path.as_ref().into(), choice: Choice::Preferred(name.into()) }
    }

    /// Opens it on every rank, and makes sure that all see the same.
    fn open(&self, grid: &mut Grid, call: &'static str) -> Result<Reader> {
        const CONTENTS: &str = "contents";
        let memory = grid.family.capacity.total;
        let opened = Reader::open(&self.path, &self.choice, memory).and_then(|reader| {
            let digest = if grid.shape() == (1, 1) { 0 } else { reader.digest()? };
            Ok((reader, digest))
        });
        let (reader, digest) = Request::agree_on(grid, call, opened)?;
        let (mut request, FileInfo { size, scalar }) = (Request::new(grid, call), reader.info());
        request.option("file", format_args!("{}x{} {scalar:?}", size.0, size.1));
        request.option(CONTENTS, digest);
        match request.agree() {
            Err(Error::Disagreement { what, rank, .. }) if what.contains(CONTENTS) => {
                let reason = format!(
                    "its contents differ between rank 0 and rank {rank}; one may have a stale copy"
                );
                Request::agree_on(grid, call, Err(fault(&self.path, None, reason)))
            }
            agreed => agreed.map(|()| reader),
        }
    }
}

impl<P: AsRef<Path>> From<P> for MatrixFile {
    fn from(path: P) -> Self {
        Self::preferring(path, USUAL_DATASET)
    }
}

impl FileInfo {
    /// Reads the header of a file that [`Matrix::read`] can read, and goes through all of a text
    /// file. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// [`Error::File`], if any rank cannot read or understand it, or if the ranks' copies differ.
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
        file.into().open(grid, "FileInfo::read").map(|reader| reader.info())
    }

    /// The number of rows and columns.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// The type of the entries. Integers and text count as `f64` or `Complex<f64>`, and 16-bit
    /// floats as `f32`.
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
    /// Reads a `.npy` or `.npz` file, Matrix Market or a plain table, which may be gzipped, or with
    /// the `hdf5` feature a [dataset](MatrixFile::dataset). The format is recognised by the
    /// contents. A vector is read as one column.
    ///
    /// Every rank opens the file and keeps its own entries, converted to `T`. A symmetric,
    /// Hermitian or skew-symmetric file fills both triangles. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// [`Error::File`] with the cause, also for a complex file and a real `T` and for ranks whose
    /// copies of the file differ, or as [`Matrix::from_fn`].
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
        let (file, mut windows) = (file.into(), None);
        let reader = file.open(grid, "read")?;
        let mine = Self::room_for(grid, tiling, &file, reader.info()).and_then(|mut matrix| {
            windows = reader.stream_into(&mut matrix)?;
            Ok(matrix)
        });
        let mut matrix = Request::agree_on_matrix(grid, "read", mine)?;
        lanes::fill(grid, &mut matrix, windows)?;
        match grid.device().clone() {
            Device(None) => Ok(matrix),
            gpu => {
                matrix.to_device(grid, &gpu).and_then(|copy| copy.pending().wait().map(|()| copy))
            }
        }
    }

    /// Zeros on the host.
    fn room_for(grid: &Grid, tiling: Tiling, file: &MatrixFile, info: FileInfo) -> Result<Self> {
        if info.parts() > T::PARTS {
            let reason = "it is complex, and cannot be read as a real type";
            return Err(fault(&file.path, None, reason));
        }
        Self::blank_on(&Device::HOST, grid, info.size, tiling)?.allocated()
    }
}
