//! Writing files through rank 0, so that no shared file system is needed.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;

use super::draft::Draft;
use super::{Shape, fault, hdf5, matrix_market, npy};
use crate::call::Request;
use crate::matrix::Role;
use crate::task::Urgency::Bulk;
use crate::view::View;
use crate::{Grid, Matrix, Result, Scalar};

/// About how much of a matrix rank 0 gathers at a time.
const CHUNK_BYTES: usize = 2 << 20;

impl<T: Scalar> Matrix<T> {
    /// Writes the matrix in the [format that the name asks for](FileWriter). In HDF5 it is the
    /// dataset `/input`, which the miniapps read by default. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// [`Error::File`](crate::Error::File), or the error of the call that wrote the matrix last.
    /// An older file is then left as it was.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// let path = folder.path().join("a.mtx");
    /// dlaf::Matrix::from_fn(&grid, (1, 1), |_, _| 0.25)?.write(&mut grid, &path)?;
    /// let text = std::fs::read_to_string(path).unwrap();
    /// assert_eq!(text, "%%MatrixMarket matrix array real general\n1 1\n2.5e-1\n");
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn write(&self, grid: &mut Grid, path: impl AsRef<Path>) -> Result<()> {
        FileWriter::create(grid, path)?.matrix(grid, "/input", self)?.finish(grid)
    }
}

/// A file that is being written. It replaces an older one only at [`finish`](FileWriter::finish),
/// and leaves nothing behind if it is dropped before.
///
/// | The name ends in | Format | Holds |
/// |---|---|---|
/// | `.h5`, `.hdf5` | HDF5 as DLA-Future writes it, with the `hdf5` feature | any number of datasets |
/// | `.mtx`, `.mtx.gz` | a Matrix Market array, with all digits | one matrix or vector |
/// | anything else | `.npy` in Fortran order | one matrix or vector |
///
/// Rank 0 writes it, a few columns at a time. The methods that take the grid are collective, and
/// block. They fail with [`Error::File`](crate::Error::File) on all ranks.
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// # let folder = tempfile::tempdir().unwrap();
/// let file = dlaf::FileWriter::create(&mut grid, folder.path().join("values.npy"))?;
/// file.vector(&mut grid, "/evals", &[1.0, 2.0])?.finish(&mut grid)?;
/// # assert!(folder.path().join("values.npy").exists());
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use = "nothing is written until `finish`"]
pub struct FileWriter {
    path: Arc<Path>,
    /// Only rank 0 has them.
    output: Option<(Arc<Mutex<Encoder>>, Draft)>,
    arrays: usize,
}

impl FileWriter {
    /// Starts a file. This finds a missing folder or permission before the result is there.
    pub fn create(grid: &mut Grid, path: impl AsRef<Path>) -> Result<Self> {
        let path: Arc<Path> = path.as_ref().into();
        let create = || {
            let draft = Draft::create(&path)?;
            Ok((Arc::new(Mutex::new(Encoder::new(&path, &draft)?)), draft))
        };
        let output: io::Result<_> = (grid.rank() == 0).then(create).transpose();
        let output = output.map_err(|error| fault(&path, None, error));
        Request::agree_on(grid, "FileWriter::create", output).map(|output| Self {
            path,
            output,
            arrays: 0,
        })
    }

    /// Whether the format holds several arrays by name. The others ignore the name.
    pub fn has_datasets(&self) -> bool {
        is_hdf5(&self.path)
    }

    /// Adds a matrix. This also fails if the call that wrote it last did.
    pub fn matrix<T: Scalar>(
        mut self,
        grid: &mut Grid,
        dataset: &str,
        matrix: &Matrix<T>,
    ) -> Result<Self> {
        let (rows, cols) = matrix.size();
        let mut request = Request::new(grid, "FileWriter::matrix");
        request.require(self.begin::<T>(dataset, Shape::Matrix(rows, cols)));
        let a = View::from(request.read("the matrix", matrix, Role::Opaque));
        let (path, encoder) =
            (Arc::clone(&self.path), self.output.as_ref().map(|output| Arc::clone(&output.0)));
        let written = request.start(async move |call| {
            // The chunks take turns on this tile, and so reach the file in order.
            let turn = call.temporary::<T>((1, 1));
            let width = (CHUNK_BYTES / size_of::<T>() / rows.max(1)).max(1);
            for first in (0..cols).step_by(width) {
                call.next_step().await;
                let chunk = a.in_cols(first..cols.min(first + width)).gather(&call, (0, 0));
                let Some((tile, encoder)) = chunk.only_tile().zip(encoder.clone()) else {
                    continue;
                };
                let path = Arc::clone(&path);
                call.compute(Bulk, (tile.read(), turn.write()), move |(tile, _), _| {
                    encoder.lock().append(tile.slice()).map_err(|error| fault(&path, None, error))
                });
            }
        });
        written.wait().map(|()| self)
    }

    /// Adds rank 0's `values`, such as eigenvalues. In HDF5 and Matrix Market they are one column.
    pub fn vector<T: Scalar>(
        mut self,
        grid: &mut Grid,
        dataset: &str,
        values: &[T],
    ) -> Result<Self> {
        let written = (self.begin::<T>(dataset, Shape::Vector(values.len())))
            .and_then(|()| self.encode(|encoder| encoder.append(values)));
        Request::agree_on(grid, "FileWriter::vector", written).map(|()| self)
    }

    /// Gives the file its name.
    pub fn finish(self, grid: &mut Grid) -> Result<()> {
        let finished = self.require_format_holds(self.arrays).and_then(|()| {
            self.encode(Encoder::finish)?;
            let committed = self.output.map_or(Ok(()), |(_, draft)| draft.commit());
            committed.map_err(|error| fault(&self.path, None, error))
        });
        Request::agree_on(grid, "FileWriter::finish", finished)
    }

    fn begin<T: Scalar>(&mut self, dataset: &str, shape: Shape) -> Result<()> {
        self.arrays += 1;
        self.require_format_holds(self.arrays)?;
        self.encode(|encoder| encoder.begin::<T>(dataset, shape))
    }

    fn require_format_holds(&self, arrays: usize) -> Result<()> {
        self.encode(|_| match arrays == 1 || self.has_datasets() {
            true => Ok(()),
            false => Err(io::Error::other(format!("its format holds one array, not {arrays}"))),
        })
    }

    /// Does something on rank 0.
    fn encode(&self, work: impl FnOnce(&mut Encoder) -> io::Result<()>) -> Result<()> {
        let done = self.output.as_ref().map_or(Ok(()), |(encoder, _)| work(&mut encoder.lock()));
        done.map_err(|error| fault(&self.path, None, error))
    }
}

impl fmt::Debug for FileWriter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("FileWriter").field("path", &self.path).finish_non_exhaustive()
    }
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.to_string_lossy().to_ascii_lowercase().ends_with(ending)
}

fn is_hdf5(path: &Path) -> bool {
    ends_in(path, ".h5") || ends_in(path, ".hdf5")
}

/// Takes an array's shape, and then its columns in order.
enum Encoder {
    Npy(File),
    MatrixMarket(File),
    Gzipped(Box<GzEncoder<File>>),
    Hdf5(hdf5::Writer),
}

impl Encoder {
    fn new(name: &Path, draft: &Draft) -> io::Result<Self> {
        let file = draft.file.try_clone()?;
        if is_hdf5(name) {
            hdf5::Writer::create(draft.path()).map(Self::Hdf5)
        } else if ends_in(name, ".mtx") {
            Ok(Self::MatrixMarket(file))
        } else if ends_in(name, ".mtx.gz") {
            Ok(Self::Gzipped(GzEncoder::new(file, Compression::fast()).into()))
        } else if ends_in(name, ".gz") || ends_in(name, ".npz") {
            Err(io::Error::other("only .mtx.gz files are written compressed"))
        } else {
            Ok(Self::Npy(file))
        }
    }

    fn begin<T: Scalar>(&mut self, dataset: &str, shape: Shape) -> io::Result<()> {
        match self {
            Self::Npy(file) => file.write_all(&npy::header::<T>(shape)),
            Self::MatrixMarket(file) => matrix_market::write_header::<T>(file, shape),
            Self::Gzipped(file) => matrix_market::write_header::<T>(file, shape),
            Self::Hdf5(file) => file.begin::<T>(dataset, shape),
        }
    }

    fn append<T: Scalar>(&mut self, columns: &[T]) -> io::Result<()> {
        match self {
            Self::Npy(file) => file.write_all(bytemuck::cast_slice(columns)),
            Self::MatrixMarket(file) => matrix_market::write_entries(file, columns),
            Self::Gzipped(file) => matrix_market::write_entries(file, columns),
            Self::Hdf5(file) => file.append(columns),
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Npy(_) | Self::MatrixMarket(_) => Ok(()),
            Self::Gzipped(file) => file.try_finish(),
            Self::Hdf5(file) => file.close(),
        }
    }
}
