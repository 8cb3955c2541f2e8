//! A distributed matrix of any scalar type, and getting entries in and out of it.

use std::any::Any;
use std::path::PathBuf;

use dlaf::{Device, FileInfo, MatrixFile, Region, Scalar, ScalarType, Tiling};
use numpy::{IntoPyArray, PyArrayDescr, PyReadonlyArray2, PyReadwriteArray2};
use parking_lot::Mutex;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::Result;
use crate::grid::Grid;
use crate::runtime::Runtime;
use crate::scalar::{dtype_of, scalar_of, typed};

type Pair = (usize, usize);

#[pyclass(frozen)]
pub struct Matrix {
    /// A `dlaf::Matrix` of the scalar type.
    entries: Mutex<Box<dyn Any + Send>>,
    pub scalar: ScalarType,
    #[pyo3(get)]
    shape: Pair,
    device: Device,
}

impl<T: Scalar> From<dlaf::Matrix<T>> for Matrix {
    fn from(matrix: dlaf::Matrix<T>) -> Self {
        let (shape, device) = (matrix.size(), matrix.device().clone());
        Self { entries: Mutex::new(Box::new(matrix)), scalar: T::TYPE, shape, device }
    }
}

impl Matrix {
    /// Another handle to all its entries.
    pub fn open<T: Scalar>(&self, grid: &Grid) -> Result<dlaf::Matrix<T>> {
        self.open_part(grid, (0, self.shape.0), (0, self.shape.1))
    }

    /// Python has no borrows, so the part is taken out of its own. The package gives no call entries to both
    /// read and write.
    fn open_part<T: Scalar>(&self, grid: &Grid, rows: Pair, cols: Pair) -> Result<dlaf::Matrix<T>> {
        let (empty, mut entries) =
            (grid.start(|grid| dlaf::Matrix::zeros(grid, (0, 0)))?, self.entries.lock());
        let matrix: &mut dlaf::Matrix<T> =
            entries.downcast_mut().ok_or_else(|| PyTypeError::new_err("the dtypes differ"))?;
        Ok(std::mem::replace(&mut *matrix.part_mut(rows.0..rows.1, cols.0..cols.1)?, empty))
    }

    /// The same once it has been written, for a method of the library's that blocks and hears no Ctrl-C.
    fn finished<T: Scalar>(&self, grid: &Grid) -> Result<dlaf::Matrix<T>> {
        let matrix = self.open(grid)?;
        grid.wait(matrix.pending()).map(|()| matrix)
    }

    /// The layout in which one rank has all of it.
    fn on_one_rank(&self, grid: &Grid, rank: usize) -> Region {
        let tiling = Tiling::new().block_size(self.shape.0.max(1), self.shape.1.max(1));
        Region::new(tiling.source_rank(rank / grid.shape.1, rank % grid.shape.1))
    }
}

#[pymethods]
impl Matrix {
    /// It is on the device of `beside`, or on the host.
    #[new]
    fn zeros(
        grid: &Grid,
        shape: Pair,
        dtype: &Bound<PyArrayDescr>,
        beside: Option<&Self>,
    ) -> Result<Self> {
        let (scalar, device) =
            (scalar_of(dtype)?, beside.map_or(Device::HOST, |other| other.device.clone()));
        let make = |grid: &mut dlaf::Grid| {
            grid.set_device(device);
            let made = typed!(scalar, T => dlaf::Matrix::<T>::zeros(grid, shape).map(Self::from));
            grid.set_device(Device::HOST);
            made
        };
        Ok(dtype.py().detach(|| grid.start(make))?)
    }

    #[staticmethod]
    fn read(py: Python, grid: &Grid, path: PathBuf, dataset: Option<String>) -> Result<Self> {
        let file =
            || dataset.as_ref().map_or((&path).into(), |name| MatrixFile::dataset(&path, name));
        let read = |grid: &mut dlaf::Grid| {
            let scalar = FileInfo::read(grid, file())?.scalar_type();
            typed!(scalar, T => dlaf::Matrix::<T>::read(grid, file()).map(Self::from))
        };
        Ok(py.detach(|| grid.start(read))?)
    }

    fn write(&self, py: Python, grid: &Grid, path: PathBuf) -> Result {
        py.detach(|| {
            typed!(self.scalar, T => {
                let matrix = self.finished::<T>(grid)?;
                Ok(grid.start(|grid| matrix.write(grid, path))?)
            })
        })
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        dtype_of(py, self.scalar)
    }

    #[getter]
    fn is_on_gpu(&self) -> bool {
        self.device.is_gpu()
    }

    fn part(&self, py: Python, grid: &Grid, rows: Pair, cols: Pair) -> Result<Self> {
        py.detach(
            || typed!(self.scalar, T => self.open_part::<T>(grid, rows, cols).map(Self::from)),
        )
    }

    fn wait(&self, py: Python, grid: &Grid) -> Result {
        py.detach(|| typed!(self.scalar, T => self.finished::<T>(grid).map(drop)))
    }

    /// To the runtime's GPU if there is a runtime, and else to the host.
    fn to_device(&self, py: Python, grid: &Grid, runtime: Option<&Runtime>) -> Result<Self> {
        let device = runtime.map_or(Ok(Device::HOST), |runtime| runtime.gpu(py, grid))?;
        py.detach(|| {
            typed!(self.scalar, T => {
                let matrix = self.open::<T>(grid)?;
                Ok(grid.start(|grid| matrix.to_device(grid, &device))?.into())
            })
        })
    }

    /// `entries(top, left, rows, cols)` gives each of this rank's tiles.
    fn fill(&self, py: Python, grid: &Grid, entries: Py<PyAny>) -> Result {
        py.detach(|| {
            typed!(self.scalar, T => self.finished::<T>(grid)?.with_tiles_mut(|tiles| {
            tiles.into_iter().try_for_each(|((top, left), mut tile)| Python::attach(|py| {
                let given = entries.bind(py).call1((top, left, tile.nrows(), tile.ncols()))?;
                tile.assign(&given.extract::<PyReadonlyArray2<T>>()?.as_array());
                py.check_signals()
            }))
        })?.map_err(Into::into))
        })
    }

    /// The array is column-major, and empty on the other ranks.
    fn scatter(&self, grid: &Grid, root: usize, array: &Bound<PyAny>) -> Result {
        typed!(self.scalar, T => {
            let borrowed: PyReadonlyArray2<T> = array.extract()?;
            let (region, whole) = (self.on_one_rank(grid, root), borrowed.as_array());
            array.py().detach(|| {
                let mut matrix = self.open::<T>(grid)?;
                Ok(grid.start(|grid| matrix.copy_from_block_cyclic(grid, region, whole))?)
            })
        })
    }

    /// Its array is as that of `scatter`.
    fn gather(&self, grid: &Grid, root: usize, array: &Bound<PyAny>) -> Result {
        typed!(self.scalar, T => {
            let mut borrowed: PyReadwriteArray2<T> = array.extract()?;
            let (region, whole) = (self.on_one_rank(grid, root), borrowed.as_array_mut());
            array.py().detach(|| {
                let matrix = self.finished::<T>(grid)?;
                Ok(grid.start(|grid| matrix.copy_to_block_cyclic(grid, region, whole))?)
            })
        })
    }

    fn to_array<'py>(&self, py: Python<'py>, grid: &Grid) -> Result<Bound<'py, PyAny>> {
        typed!(self.scalar, T => {
            let matrix = py.detach(|| self.finished::<T>(grid))?;
            Ok(py.detach(|| grid.start(|grid| matrix.to_array(grid)))?.into_pyarray(py).into_any())
        })
    }

    fn to_local_array<'py>(&self, py: Python<'py>, grid: &Grid) -> Result<Bound<'py, PyAny>> {
        typed!(self.scalar, T => {
            let matrix = py.detach(|| self.finished::<T>(grid))?;
            Ok(py.detach(|| matrix.to_local_array())?.into_pyarray(py).into_any())
        })
    }

    fn local_indices(&self, py: Python, grid: &Grid) -> Result<[Vec<usize>; 2]> {
        py.detach(|| typed!(self.scalar, T => self.open::<T>(grid).map(|a| [a.local_rows(), a.local_cols()])))
    }
}
