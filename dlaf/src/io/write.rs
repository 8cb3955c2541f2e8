//! Writing files through rank 0, so that no shared file system is needed.

use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::encoder::{Encoder, Format};
use super::lanes::Lanes;
use super::{Shape, USUAL_DATASET, fault};
use crate::call::Request;
use crate::matrix::Role;
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;
use crate::{Grid, Matrix, Result, Scalar};

/// About how much of a matrix rank 0 gathers at a time.
const CHUNK_BYTES: usize = 2 << 20;

impl<T: Scalar> Matrix<T> {
    /// Writes the matrix in the [format that the name asks for](FileWriter). In HDF5 it is the
    /// dataset `/input`, which the miniapps read by default, and the file's other datasets are
    /// kept. Collective, and blocks.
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
        FileWriter::create(grid, path)?.matrix(grid, USUAL_DATASET, self)?.finish(grid)
    }
}

/// A file that is being written. It replaces an older one only at [`finish`](FileWriter::finish),
/// and leaves nothing behind if it is dropped before.
///
/// | The name ends in | Format | Holds |
/// |---|---|---|
/// | `.h5`, `.hdf5` | HDF5 as DLA-Future writes it, with the `hdf5` feature | any number of datasets, beside those that it had |
/// | `.mtx`, `.mtx.gz` | a Matrix Market array, with all digits | one matrix or vector |
/// | `.txt`, `.csv`, also with `.gz` | a table with spaces or commas, with all digits | one matrix or vector |
/// | anything else | `.npy` in Fortran order | one matrix or vector |
///
/// Rank 0 writes it, a few columns or rows at a time. The methods that take the grid are collective, and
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
    output: Output,
    format: Format,
    arrays: usize,
}

#[derive(Clone)]
struct Output {
    path: Arc<Path>,
    /// Only rank 0 has one.
    encoder: Arc<Mutex<Option<Encoder>>>,
}

impl Output {
    /// Does something on rank 0.
    fn encode(&self, work: impl FnOnce(&mut Encoder) -> io::Result<()>) -> Result<()> {
        let done = self.encoder.lock().as_mut().map_or(Ok(()), work);
        done.map_err(|error| fault(&self.path, None, error))
    }
}

impl FileWriter {
    /// Starts a file. This finds a missing folder or permission before the result is there.
    pub fn create(grid: &mut Grid, path: impl AsRef<Path>) -> Result<Self> {
        let path: Arc<Path> = path.as_ref().into();
        let created = Format::of(&path).and_then(|format| {
            let encoder = (grid.rank() == 0).then(|| Encoder::create(&path, format));
            Ok((format, Arc::new(Mutex::new(encoder.transpose()?))))
        });
        let created = created.map_err(|error| fault(&path, None, error));
        let (format, encoder) = Request::agree_on(grid, "FileWriter::create", created)?;
        let mut request = Request::new(grid, "FileWriter::create");
        request.choice("order of the file's entries", format.lanes());
        request.agree().map(|()| Self { output: Output { path, encoder }, format, arrays: 0 })
    }

    /// Whether the format holds several arrays by name. The others ignore the name.
    pub fn has_datasets(&self) -> bool {
        self.format == Format::Hdf5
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
        let a = View::from(request.read("the matrix", &matrix.any, Role::Opaque));
        let (a, output) = (a.t_if(self.format.lanes() == Lanes::Rows), self.output.clone());
        let (count, len) = self.format.lanes().count_and_len((rows, cols));
        let written = request.start(async move |call| {
            // The chunks take turns on this tile, and so reach the file in order.
            let turn = call.temporary((1, 1));
            let width = (CHUNK_BYTES / size_of::<T>() / len.max(1)).max(1);
            for first in (0..count).step_by(width) {
                call.next_step().await;
                let chunk = a.in_cols(first..count.min(first + width)).gather(&call, (0, 0));
                let (Some(tile), output) = (chunk.only_tile(), output.clone()) else { continue };
                call.compute(
                    TaskKind::File.at(Bulk),
                    (tile.read(), turn.write()),
                    move |(tile, _), _| output.encode(|encoder| encoder.append(tile.slice::<T>())),
                );
            }
        });
        written.wait().map(|()| self)
    }

    /// Adds rank 0's `values`, such as eigenvalues. In HDF5 and in text they are one column.
    pub fn vector<T: Scalar>(
        mut self,
        grid: &mut Grid,
        dataset: &str,
        values: &[T],
    ) -> Result<Self> {
        let written = (self.begin::<T>(dataset, Shape::Vector(values.len())))
            .and_then(|()| self.output.encode(|encoder| encoder.append(values)));
        Request::agree_on(grid, "FileWriter::vector", written).map(|()| self)
    }

    /// The same for indices, such as pivots. They are stored as 64-bit integers.
    pub fn indices(mut self, grid: &mut Grid, dataset: &str, indices: &[usize]) -> Result<Self> {
        self.arrays += 1;
        let indices: Vec<_> = indices.iter().map(|&index| index as i64).collect();
        let written = (self.require_format_holds(self.arrays))
            .and_then(|()| self.output.encode(|encoder| encoder.indices(dataset, &indices)));
        Request::agree_on(grid, "FileWriter::indices", written).map(|()| self)
    }

    /// Gives the file its name.
    pub fn finish(self, grid: &mut Grid) -> Result<()> {
        let finished = self.require_format_holds(self.arrays).and_then(|()| {
            let finished = self.output.encoder.lock().take().map_or(Ok(()), Encoder::finish);
            finished.map_err(|error| fault(&self.output.path, None, error))
        });
        Request::agree_on(grid, "FileWriter::finish", finished)
    }

    fn begin<T: Scalar>(&mut self, dataset: &str, shape: Shape) -> Result<()> {
        self.arrays += 1;
        self.require_format_holds(self.arrays)?;
        self.output.encode(|encoder| encoder.begin::<T>(dataset, shape))
    }

    fn require_format_holds(&self, arrays: usize) -> Result<()> {
        self.output.encode(|_| match arrays == 1 || self.has_datasets() {
            true => Ok(()),
            false => Err(io::Error::other(format!("its format holds one array, not {arrays}"))),
        })
    }
}

impl fmt::Debug for FileWriter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("FileWriter")
            .field("path", &self.output.path)
            .finish_non_exhaustive()
    }
}
