//! The files that a miniapp writes.

use std::path::Path;

use dlaf::{FileWriter, Matrix, Scalar};

use super::Harness;
use crate::input::Form;
use crate::{Failure, Result};

/// DLA-Future's name for the eigenvalues.
const VALUES: &str = "/evals";

impl Harness<'_> {
    /// Those that every miniapp's options can name.
    pub fn claim_output_files(&mut self) -> Result<()> {
        let files = [self.options.trace.clone(), self.options.output_file.clone()];
        files.iter().flatten().try_for_each(|file| self.claim_output_file(file))
    }

    /// Finds a mistyped output path now, rather than when the result is there, and one that would
    /// cost the user a file's contents.
    pub fn claim_output_file(&mut self, path: &Path) -> Result<()> {
        let has_datasets = FileWriter::create(&mut self.grid, path)?.has_datasets();
        let resolve = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let is_device = path.exists() && !path.is_file();
        let this = resolve(path).filter(|_| !is_device);
        let is_this = |other: &Path| this.is_some() && resolve(other) == this;

        // Only a matrix may take the place of a matrix.
        let is_in_place = !has_datasets && self.options.output_file.as_deref() == Some(path);
        let is_input = self.inputs.iter().filter_map(|input| input.path).any(is_this);
        for (is_faulty, fault) in [
            (self.output_files.iter().any(|other| is_this(other)), "two outputs name this file"),
            (
                is_input && !is_in_place,
                "it is an input, and would be replaced whole; name a new file",
            ),
        ] {
            if self.world.any(is_faulty) {
                return Err(Failure::Usage(format!("{}: {fault}", path.display())));
            }
        }
        self.output_files.push(path.into());
        Ok(())
    }

    /// Writes the output file, if one was asked for. An HDF5 file also gets the eigenvalues and
    /// the inputs, so that it can be run again.
    pub fn write_output<T: Scalar>(
        &mut self,
        result: &Matrix<T>,
        values: Option<&[T::Real]>,
    ) -> Result<()> {
        let Some(path) = &self.options.output_file else { return Ok(()) };
        self.progress.doing("writing");
        let file = FileWriter::create(&mut self.grid, path)?;
        let mut file = file.matrix(&mut self.grid, self.result_dataset, result)?;
        if file.has_datasets() {
            if let Some(values) = values {
                file = file.vector(&mut self.grid, VALUES, values)?;
            }
            let mut taken = vec![self.result_dataset, VALUES];
            // A tridiagonal input may be square, which is not how it would be read back.
            for input in self.inputs.clone().into_iter().filter(|a| a.form != Form::Tridiagonal) {
                let is_free = |name: &&str| {
                    taken.iter().all(|other| other.trim_matches('/') != name.trim_matches('/'))
                };
                let name = input.dataset.filter(is_free).unwrap_or(input.usual_dataset);
                taken.push(name);
                let matrix = self.load::<T>(input)?;
                file = file.matrix(&mut self.grid, name, &matrix)?;
            }
        }
        Ok(file.finish(&mut self.grid)?)
    }

    pub fn write_eigenvalues<R: Scalar>(&mut self, path: &Path, values: &[R]) -> Result<()> {
        let grid = &mut self.grid;
        Ok(FileWriter::create(grid, path)?.vector(grid, VALUES, values)?.finish(grid)?)
    }
}
