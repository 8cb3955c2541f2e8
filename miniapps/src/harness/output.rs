//! The files that a miniapp writes.

use std::path::{Path, PathBuf};

use dlaf::{FileInfo, FileWriter, Grid, Matrix, MatrixFile, Scalar};

use super::{Harness, Outline};
use crate::input::Form;
use crate::options::Run;
use crate::{Failure, Input, Result};

/// DLA-Future's name for the eigenvalues.
pub const VALUES: &str = "/evals";

/// The file that an option names for a further result, and that result's name in HDF5.
pub type Further<'o> = (&'o Option<PathBuf>, &'static str);

/// The regular file that a path leads to, or would make. A device or an open stream has none.
fn resolve(path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent()?.canonicalize().ok().filter(|at| !at.starts_with("/proc"))?;
        path = folder.join(path.file_name()?);
        match path.read_link() {
            Ok(link) => path = folder.join(link),
            Err(_) => break,
        }
    }
    (path.is_file() || !path.exists()).then_some(path)
}

fn is_same_file(path: &Path, other: &Path) -> bool {
    resolve(path).is_some_and(|path| Some(path) == resolve(other))
}

fn is_same_dataset(name: &str, other: &str) -> bool {
    name.trim_matches('/') == other.trim_matches('/')
}

impl Harness<'_> {
    /// Those that every miniapp's options can name.
    pub fn claim_output_files(&mut self) -> Result<()> {
        let files = [self.options.trace.clone(), self.options.output_file.clone()];
        files.iter().flatten().try_for_each(|file| self.claim_output_file(file, VALUES))
    }

    pub fn claim_further_file(&mut self, (path, dataset): Further) -> Result<()> {
        path.iter().try_for_each(|path| self.claim_output_file(path, dataset))
    }

    /// Finds a mistyped output path now, rather than when the result is there, and one that would
    /// cost the user a file's contents.
    fn claim_output_file(&mut self, path: &Path, dataset: &str) -> Result<()> {
        let has_datasets = FileWriter::create(&mut self.grid, path)?.has_datasets();
        let (is_result, is_trace) = (&self.options.output_file, &self.options.trace);
        let [is_result, is_trace] = [is_result, is_trace].map(|file| file.as_deref() == Some(path));
        let written = if is_result { &[self.result_dataset, dataset][..] } else { &[dataset] };
        // Only a matrix may take the place of a matrix, and only in a file that holds nothing else.
        let is_lost = |input: &Input| match input.dataset_to_read() {
            Some(name) if has_datasets => {
                written.iter().any(|written| is_same_dataset(name, written))
            }
            Some(_) => true,
            None => !is_result,
        };
        for (is_faulty, fault) in [
            (is_trace && has_datasets, "a timeline is JSON, and no HDF5"),
            (
                self.output_files.iter().any(|other| is_same_file(path, other)),
                "two outputs name this file",
            ),
            (
                self.inputs_in(path).any(is_lost),
                "it is an input, which would be replaced; name a new file",
            ),
        ] {
            if self.world.any(is_faulty) {
                return Err(Failure::Usage(format!("{}: {fault}", path.display())));
            }
        }
        self.output_files.push(path.into());
        Ok(())
    }

    fn inputs_in(&self, path: &Path) -> impl Iterator<Item = &Input<'_>> {
        self.inputs.iter().filter(|input| input.path.is_some_and(|file| is_same_file(path, file)))
    }

    /// Only rank 0 need see an output file.
    fn has_dataset(&mut self, path: &Path, name: &str) -> Result<bool> {
        let (mut alone, file) = (self.runtime.local_grid()?, MatrixFile::dataset(path, name));
        Ok(self.world.any(self.grid.rank() == 0 && FileInfo::read(&mut alone, file).is_ok()))
    }

    /// After the last run, writes a result that lies in the used triangle as a whole matrix.
    pub fn write_triangle<T: Scalar>(
        &mut self,
        run: &Run,
        outline: Outline,
        mut result: Matrix<T>,
    ) -> Result<()> {
        if !run.last || self.options.output_file.is_none() {
            return Ok(());
        }
        outline.fill_in(&mut self.grid, self.uplo, &mut result)?;
        self.write_output(&result, None)
    }

    /// Writes the output file, if one was asked for. An HDF5 file also gets the eigenvalues, and
    /// unless inputs came from it, the inputs, so that it can be run again.
    pub fn write_output<T: Scalar>(
        &mut self,
        result: &Matrix<T>,
        values: Option<&[T::Real]>,
    ) -> Result<()> {
        let Some(path) = &self.options.output_file.clone() else { return Ok(()) };
        self.progress.doing("writing");
        let has_inputs = self.world.any(self.inputs_in(path).next().is_some());
        let file = FileWriter::create(&mut self.grid, path)?;
        let mut file = file.matrix(&mut self.grid, self.result_dataset, result)?;
        if file.has_datasets() {
            if let Some(values) = values {
                file = file.vector(&mut self.grid, VALUES, values)?;
            }
            let mut taken = vec![self.result_dataset, VALUES];
            // A tridiagonal input may be square, which is not how it would be read back.
            let is_written = |input: &Input| input.form != Form::Tridiagonal && !has_inputs;
            for input in self.inputs.clone().into_iter().filter(is_written) {
                let is_free = |name: &&str| !taken.iter().any(|other| is_same_dataset(name, other));
                let name = input.dataset.filter(is_free).unwrap_or(input.usual_dataset);
                taken.push(name);
                // Beside an earlier result, it is that run's input. Otherwise it is the user's own.
                if self.has_dataset(path, name)? && !self.has_dataset(path, self.result_dataset)? {
                    self.remark(&format!("note: {} keeps its own {name}", path.display()));
                    continue;
                }
                let matrix = self.load::<T>(input)?;
                file = file.matrix(&mut self.grid, name, &matrix)?;
            }
        }
        Ok(file.finish(&mut self.grid)?)
    }

    /// After the last run, has `add` write a further result, if it was asked for.
    pub fn write_further(
        &mut self,
        run: &Run,
        (path, dataset): Further,
        add: impl FnOnce(FileWriter, &mut Grid, &str) -> dlaf::Result<FileWriter>,
    ) -> Result<()> {
        let (Some(path), grid) = (path.as_ref().filter(|_| run.last), &mut self.grid) else {
            return Ok(());
        };
        Ok(add(FileWriter::create(grid, path)?, grid, dataset)?.finish(grid)?)
    }
}
