//! What a routine works on: a distributed matrix, or a NumPy array where it lies.
#![allow(unsafe_code)]

use dlaf::ndarray::{RawArrayViewMut, ShapeBuilder};
use dlaf::{Region, Scalar, ScalarType, Tiling};
use numpy::{PyArray2, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::errors::Result;
use crate::grid::Grid;
use crate::matrix::Matrix;
use crate::scalar::{scalar_of, typed};

pub enum Operand {
    Matrix(Py<Matrix>),
    Array(Array),
}

/// A column-major one. NumPy neither frees nor moves its entries while there is a reference to it.
pub struct Array {
    _owner: Py<PyUntypedArray>,
    scalar: ScalarType,
    address: usize,
    size: (usize, usize),
    stride: usize,
    least_block: usize,
}

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        let Ok(array) = given.cast::<PyUntypedArray>() else {
            return Ok(Self::Matrix(given.getattr(intern!(given.py(), "_handle"))?.extract()?));
        };
        let (scalar, item) = (scalar_of(&array.dtype())?, array.dtype().itemsize() as isize);
        let (&[rows, cols], &[down, across]) = (array.shape(), array.strides()) else {
            return Err(PyValueError::new_err("an operand has two dimensions"));
        };
        let stride = if rows > 0 && cols > 1 { across } else { rows as isize * item };
        let is_column_major = (rows < 2 || cols == 0 || down == item) && stride % item == 0;
        if !is_column_major || stride < 0 || !array.is_aligned() {
            return Err(PyValueError::new_err("an operand is aligned and column-major"));
        }
        let address = typed!(scalar, T => array.cast::<PyArray2<T>>()?.data().expose_provenance());
        let (size, stride) = ((rows, cols), (stride / item) as usize);
        Ok(Self::Array(Array {
            _owner: array.to_owned().unbind(),
            scalar,
            address,
            size,
            stride,
            least_block: 1,
        }))
    }
}

impl Operand {
    pub fn scalar(&self) -> ScalarType {
        match self {
            Self::Matrix(matrix) => matrix.get().scalar,
            Self::Array(array) => array.scalar,
        }
    }

    /// Substitution on a few vectors is a chain of steps with little work, so it wants few of them.
    pub fn for_substitution(mut self, mut sides: Self) -> (Self, Self) {
        if let (Self::Array(a), Self::Array(b @ Array { size: (_, ..=8), .. })) =
            (&mut self, &mut sides)
        {
            (a.least_block, b.least_block) = (1024, 1024);
        }
        (self, sides)
    }

    /// The result is for calls that are made through the grid, and must not outlive the operand.
    pub fn open<T: Scalar>(&self, grid: &Grid) -> Result<dlaf::Matrix<T>> {
        let &Array { address, size, stride, least_block, .. } = match self {
            Self::Matrix(matrix) => return matrix.get().open(grid),
            Self::Array(array) if array.scalar == T::TYPE && grid.is_for_arrays => array,
            Self::Array(_) => {
                return Err(PyValueError::new_err("this array does not suit the call").into());
            }
        };
        Ok(grid.start(|grid| {
            let block = grid.default_block_size(T::TYPE, size.0.max(size.1)).max(least_block);
            let region = Region::new(Tiling::new().block_size(block, block));
            // SAFETY: these are the array's own entries, and a grid for arrays waits for each call. The package has
            // a routine write only arrays that it has made, or that the program has given up and no other operand shares.
            unsafe {
                let start = std::ptr::with_exposed_provenance_mut(address);
                let entries = RawArrayViewMut::from_shape_ptr(size.strides((1, stride)), start);
                dlaf::Matrix::in_block_cyclic(grid, size, region, entries)
            }
        })?)
    }
}
