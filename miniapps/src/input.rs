//! Where a miniapp's matrices come from.

use std::path::{Path, PathBuf};

use dlaf::{BandSize, Complex, Error, MatrixFile, Tiling};

use crate::{Failure, random_general};

/// Entry (i, j) of a matrix of order n, as `entry(n, i, j)`.
type Formula = fn(usize, usize, usize) -> Complex<f64>;

/// What a routine takes an operand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Hermitian,
    /// A Hermitian matrix of which only a band is read.
    Band(BandSize),
    /// Hermitian, or in HDF5 as DLA-Future has it: the diagonal beside the off-diagonal.
    Tridiagonal,
    Triangular,
    Any,
}

/// An operand: a file if one was given, or else a formula.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// What messages call it.
    pub name: &'static str,
    pub path: Option<&'a Path>,
    /// Its name in HDF5 files, if one was given.
    pub dataset: Option<&'a str>,
    pub usual_dataset: &'static str,
    pub formula: Formula,
    pub form: Form,
    /// Its size and tiling, if it is not a square of the usual order and block size.
    pub shape: Option<((usize, usize), Tiling)>,
}

impl<'a> Input<'a> {
    fn new(
        (name, usual_dataset): (&'static str, &'static str),
        (path, dataset): (&'a Option<PathBuf>, &'a Option<String>),
        formula: Formula,
    ) -> Self {
        let (path, dataset) = (path.as_deref(), dataset.as_deref());
        Self { name, path, dataset, usual_dataset, formula, form: Form::Hermitian, shape: None }
    }

    pub fn of_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn shaped(self, size: (usize, usize), tiling: Tiling) -> Self {
        Self { shape: Some((size, tiling)), ..self }
    }

    fn ends_in(&self, endings: [&str; 2]) -> bool {
        let ending = self.path.and_then(Path::extension).unwrap_or_default();
        endings.iter().any(|known| ending.eq_ignore_ascii_case(known))
    }

    /// The dataset that the file must have, if it has been named or the file is called HDF5.
    pub fn dataset_to_read(&self) -> Option<&'a str> {
        let usual = self.ends_in(["h5", "hdf5"]).then_some(self.usual_dataset);
        self.path.and(self.dataset.or(usual))
    }

    pub fn has_diagonals_as_columns(&self, (_, cols): (usize, usize)) -> bool {
        let is_hdf5 = self.dataset_to_read().is_some() && !self.ends_in(["npz", "mat"]);
        self.form == Form::Tridiagonal && is_hdf5 && cols == 2
    }

    pub fn file(&self) -> Option<MatrixFile> {
        let path = self.path?;
        Some(match self.dataset_to_read() {
            Some(name) => MatrixFile::dataset(path, name),
            None => MatrixFile::preferring(path, self.usual_dataset),
        })
    }

    /// Its file for a message, or else its name.
    pub fn origin(&self) -> String {
        match (self.path, self.dataset_to_read()) {
            (Some(path), Some(dataset)) => format!("{dataset} of {}", path.display()),
            (Some(path), None) => path.display().to_string(),
            (None, _) => self.name.into(),
        }
    }

    /// An error of a call on this operand, in the user's terms.
    pub fn blame(&self, mut error: Error) -> Failure {
        match &mut error {
            Error::NotFinite { matrix, .. } => *matrix = self.name.into(),
            Error::NotPositiveDefinite { .. }
            | Error::Singular { .. }
            | Error::OutOfMemory { .. }
            | Error::Overflow => {}
            _ => return error.into(),
        }
        match self.path {
            Some(_) => {
                Failure::from(error).with_remark(&format!("{} is {}", self.name, self.origin()))
            }
            None => error.into(),
        }
    }
}

/// Blames an error of a call on A and B on the one that it is about.
pub fn blame_either(error: Error, (a, b): (Input, Input)) -> Failure {
    match &error {
        Error::NotFinite { matrix, .. } if matrix == b.name => b.blame(error),
        Error::NotPositiveDefinite { .. } => b.blame(error),
        _ => a.blame(error),
    }
}

/// The one matrix of a routine.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Single {
    /// The matrix, as .npy, .npz, Matrix Market, HDF5 or a table [default: a random one]
    #[arg(long, value_name = "F")]
    input_file: Option<PathBuf>,
    /// Its name in an HDF5 or .npz file [default: /input]
    #[arg(long, value_name = "NAME")]
    input_dataset: Option<String>,
}

impl Single {
    pub fn input(&self, formula: Formula) -> Input<'_> {
        Input::new(("A", "/input"), (&self.input_file, &self.input_dataset), formula)
    }

    /// A matrix of any shape.
    pub fn general(&self) -> Vec<Input<'_>> {
        vec![self.input(random_general).of_form(Form::Any)]
    }
}

/// The two matrices of a routine.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Pair {
    /// A, as .npy, .npz, Matrix Market, HDF5 or a table [default: a random matrix]
    #[arg(long, value_name = "F")]
    input_file_a: Option<PathBuf>,
    /// B itself, not its factor [default: a random matrix]
    #[arg(long, value_name = "F")]
    input_file_b: Option<PathBuf>,
    /// An HDF5 or .npz file that has both
    #[arg(long, value_name = "F", conflicts_with_all = ["input_file_a", "input_file_b"])]
    input_file: Option<PathBuf>,
    /// The name of A in such a file [default: /input-a]
    #[arg(long, value_name = "NAME")]
    input_dataset_a: Option<String>,
    /// That of B [default: /input-b]
    #[arg(long, value_name = "NAME")]
    input_dataset_b: Option<String>,
}

impl Pair {
    /// A and B, with the formulas for those that have no file.
    pub fn inputs(&self, a: Formula, b: Formula) -> [Input<'_>; 2] {
        let a = Input::new(("A", "/input-a"), (&self.input_file_a, &self.input_dataset_a), a);
        let b = Input::new(("B", "/input-b"), (&self.input_file_b, &self.input_dataset_b), b);
        [a, b].map(|input| match self.input_file.as_deref() {
            None => input,
            path => Input { path, dataset: input.dataset.or(Some(input.usual_dataset)), ..input },
        })
    }

    /// The same for two random matrices of any shapes, which differ.
    pub fn general(&self) -> Vec<Input<'_>> {
        let other = |order, i, j| random_general(order, i + (1 << 31), j);
        self.inputs(random_general, other).map(|input| input.of_form(Form::Any)).into()
    }

    /// The same for an A of some form, and a B that need not be square.
    pub fn square_and_any(&self, (form, a): (Form, Formula), b: Formula) -> Vec<Input<'_>> {
        let [a, b] = self.inputs(a, b);
        vec![a.of_form(form), b.of_form(Form::Any)]
    }
}

/// Where a file has the entries of its operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Stored {
    InTheUsedTriangle,
    /// They are mirrored into the lower triangle, which is used unless `--uplo` says otherwise.
    Above,
}
