//! The sizes, type and tilings of the operands, and making them.

use std::ops::Range;

use dlaf::{Error, FileInfo, Matrix, Scalar, ScalarType, Side, Tiling, Uplo};

use super::{Harness, Outline, Stored};
use crate::input::Form;
use crate::{Failure, Input, Rectangle, Result, Selection};

/// With the rows and columns of a tile, either of which stands in for the other.
fn tiling(rows: Option<usize>, cols: Option<usize>) -> Tiling {
    rows.or(cols)
        .zip(cols.or(rows))
        .map_or(Tiling::new(), |(rows, cols)| Tiling::new().block_size(rows, cols))
}

impl<'a> Harness<'a> {
    pub fn a(&self) -> Input<'a> {
        self.inputs[0]
    }

    pub fn b(&self) -> Input<'a> {
        self.inputs[1]
    }

    /// Takes the order from the input files, and returns the type to compute in: the one that was
    /// asked for, or else the narrowest that holds them all.
    pub fn inspect_files(&mut self) -> Result<ScalarType> {
        let (mut types, mut first_square) = (Vec::new(), None);
        for input in &self.inputs {
            let info = input.file().map(|file| FileInfo::read(&mut self.grid, file)).transpose()?;
            self.file_sizes.push(info.as_ref().map(FileInfo::size));
            let Some(info) = info else { continue };
            let (matrix, size) = (input.origin(), info.size());
            types.push(info.scalar_type());
            if matches!(info.scalar_type(), ScalarType::F32 | ScalarType::ComplexF32) {
                self.single_files.push(input.name);
            }
            match (input.form, first_square.replace(input)) {
                (Form::Any, None) if self.a().form == Form::Any => self.order = size.0,
                (Form::Any, _) => {}
                _ if size.0 != size.1 && !input.has_diagonals_as_columns(size) => {
                    return Err(Error::NotSquare { matrix, size }.into());
                }
                (_, Some(first)) if size.0 != self.order => {
                    let (expected, other) = ((self.order, self.order), first.origin());
                    return Err(
                        Error::ShapeMismatch { matrix, found: size, expected, other }.into()
                    );
                }
                _ => self.order = size.0,
            }
        }
        let any = |of: [ScalarType; 2]| types.iter().any(|scalar| of.contains(scalar));
        let complex = any([ScalarType::ComplexF32, ScalarType::ComplexF64]);
        let double = any([ScalarType::F64, ScalarType::ComplexF64]);
        if double && matches!(self.options.scalar, Some(ScalarType::F32 | ScalarType::ComplexF32)) {
            self.remark(
                "note: the input is rounded to single precision, where 1e39 is infinite and 1e-46 is zero",
            );
        }
        Ok(self.options.scalar.unwrap_or(match (complex, double || types.is_empty()) {
            (false, false) => ScalarType::F32,
            (false, true) => ScalarType::F64,
            (true, false) => ScalarType::ComplexF32,
            (true, true) => ScalarType::ComplexF64,
        }))
    }

    pub fn tiling(&self) -> Tiling {
        tiling(self.options.block_size, None)
    }

    /// Gives a square A and the B that it acts on from `side` their sizes and tilings. Also returns
    /// which columns of the whole B that is.
    pub fn fit(
        &mut self,
        (rectangle, selection): (Rectangle, Selection),
        side: Side,
    ) -> Result<Range<usize>> {
        let (left, ordered, from_file) =
            (side == Side::Left, self.a().path.is_some(), self.file_sizes[1]);
        let mut size =
            from_file.unwrap_or((rectangle.m.unwrap_or(self.options.matrix_size), rectangle.n));
        let along = if left { &mut size.0 } else { &mut size.1 };
        if ordered && from_file.is_none() {
            *along = self.order;
        }
        self.order = if ordered { self.order } else { *along };
        let columns = selection.of(size.1)?;
        if columns.len() < size.1 && (from_file.is_some() || !left) {
            return Err(Failure::Usage(
                "an index range needs a random B, on whose left A acts".into(),
            ));
        }
        let [mb, nb] = [rectangle.mb, rectangle.nb].map(|block| block.or(self.options.block_size));
        let square = tiling(if left { mb.or(nb) } else { nb.or(mb) }, None);
        self.inputs = vec![
            self.a().shaped((self.order, self.order), square),
            self.b().shaped((size.0, columns.len()), tiling(mb, nb)),
        ];
        Ok(columns)
    }

    /// Gives general inputs their sizes, by a letter for each side. Its length comes from a file that has
    /// it, else from `given`, and else it is the matrix size. Returns the sizes.
    pub fn shape<const N: usize>(
        &mut self,
        letters: [[char; 2]; N],
        given: &[(char, Option<usize>)],
    ) -> [(usize, usize); N] {
        let in_files = letters.iter().zip(&self.file_sizes).flat_map(|(&[rows, cols], size)| {
            [(rows, size.map(|size| size.0)), (cols, size.map(|size| size.1))]
        });
        let known: Vec<_> = in_files.chain(given.iter().copied()).collect();
        let len = |letter| {
            known
                .iter()
                .find_map(|&(of, len)| len.filter(|_| of == letter))
                .unwrap_or(self.options.matrix_size)
        };
        let sizes =
            std::array::from_fn(|k| self.file_sizes[k].unwrap_or(letters[k].map(len).into()));
        self.inputs = self
            .inputs
            .iter()
            .zip(sizes)
            .map(|(input, size)| input.shaped(size, self.tiling()))
            .collect();
        sizes
    }

    /// Room for a result.
    pub fn zeros<T: Scalar>(&self, size: (usize, usize)) -> Result<Matrix<T>> {
        Matrix::zeros_with(&self.grid, size, self.tiling()).map_err(|error| self.a().blame(error))
    }

    /// Makes an operand afresh. No copy is kept, so that a run needs no more memory than the call.
    pub fn load<T: Scalar>(&mut self, input: Input) -> Result<Matrix<T>> {
        let (size, tiling) = input.shape.unwrap_or(((self.order, self.order), self.tiling()));
        let matrix = match input.file() {
            Some(file) => Matrix::read_with(&mut self.grid, tiling, file),
            None => Matrix::from_fn_with(&self.grid, size, tiling, |i, j| {
                T::from_complex((input.formula)(size.0, i, j))
            }),
        };
        let mut matrix = matrix.map_err(|error| input.blame(error))?;
        if input.path.is_some() && self.stored(input, &mut matrix)? == Stored::Above {
            Outline::HERMITIAN.fill_in(&mut self.grid, Uplo::Upper, &mut matrix)?;
        }
        Ok(matrix)
    }

    /// Whether an input that has been loaded came from the upper triangle of its file.
    pub fn is_mirrored(&self, input: Input) -> bool {
        self.examined.contains(&(input.name, Stored::Above))
    }

    fn stored<T: Scalar>(&mut self, input: Input, matrix: &mut Matrix<T>) -> Result<Stored> {
        if let Some(&(_, stored)) = self.examined.iter().find(|(name, _)| *name == input.name) {
            return Ok(stored);
        }
        self.examine(input, matrix).inspect(|&stored| self.examined.push((input.name, stored)))
    }
}
