//! Adding datasets to a file, in DLA-Future's layout.

use std::io;
use std::path::{Path, PathBuf};

use hdf5_metno::{Dataset, File, FileBuilder, H5Type};
use ndarray::ArrayView3;

use crate::Scalar;
use crate::io::Shape;
use crate::io::draft::Draft;

pub(in crate::io) struct Writer {
    path: PathBuf,
    keeps_old_file: bool,
    /// From the first dataset on. A writer that is made only to try a path copies nothing.
    file: Option<File>,
    written: Vec<String>,
    /// The last dataset, its rows, and how many of its columns are written.
    current: Option<(Dataset, usize, usize)>,
}

fn io_error(error: hdf5_metno::Error) -> io::Error {
    io::Error::other(error.to_string())
}

fn unlocked() -> FileBuilder {
    let mut builder = File::with_options();
    builder.with_fapl(|access| access.file_locking(false));
    builder
}

impl Writer {
    /// Takes the HDF5 file that the draft will replace, if there is one.
    pub fn new(draft: &Path, old: Option<&Path>) -> io::Result<Self> {
        if let Some(Err(error)) = old.map(|old| unlocked().open(old)) {
            let reason = format!("its datasets cannot be kept, as it does not open: {error}");
            return Err(io::Error::other(reason));
        }
        let (path, keeps_old_file) = (draft.into(), old.is_some());
        Ok(Self { path, keeps_old_file, file: None, written: Vec::new(), current: None })
    }

    fn open(&mut self, draft: &mut Draft) -> io::Result<File> {
        match self.file.take() {
            Some(file) => Ok(file),
            None if self.keeps_old_file => {
                draft.copy_old_file()?;
                unlocked().open_rw(&self.path).map_err(io_error)
            }
            None => unlocked().create(&self.path).map_err(io_error),
        }
    }

    pub fn begin<T: Scalar>(
        &mut self,
        draft: &mut Draft,
        name: &str,
        shape: Shape,
    ) -> io::Result<()> {
        let (rows, cols) = shape.as_matrix();
        let create = if T::TYPE.is_single() { Self::create::<f32> } else { Self::create::<f64> };
        self.current = Some((create(self, draft, name, (cols, rows, T::PARTS))?, rows, 0));
        Ok(())
    }

    pub fn indices(&mut self, draft: &mut Draft, name: &str, indices: &[i64]) -> io::Result<()> {
        self.create::<i64>(draft, name, (1, indices.len(), 1))?
            .write_raw(indices)
            .map_err(io_error)?;
        self.flush()
    }

    /// An older dataset of that name gives way. A group does not, nor one of this writer's.
    fn create<E: H5Type>(
        &mut self,
        draft: &mut Draft,
        name: &str,
        shape: (usize, usize, usize),
    ) -> io::Result<Dataset> {
        let file = self.open(draft)?;
        let file = self.file.insert(file);
        let failed = |error: hdf5_metno::Error| io::Error::other(format!("{name}: {error}"));
        let mut groups =
            name.match_indices('/').filter_map(|(end, _)| file.group(&name[..end]).ok());
        if groups.any(|group| group.filename() != file.filename()) {
            return Err(failed("it lies in another file, to which this one links".into()));
        }
        if file.group(name).is_ok() {
            return Err(failed("it is a group, which a dataset does not replace".into()));
        }
        if let Ok(old) = file.dataset(name).map(|old| old.name()) {
            if self.written.contains(&old) {
                return Err(failed("it is written twice".into()));
            }
            file.unlink(name).map_err(failed)?;
        }
        let dataset = file.new_dataset::<E>().shape(shape).create(name).map_err(failed)?;
        self.written.push(dataset.name());
        self.flush().map(|()| dataset)
    }

    pub fn append<T: Scalar>(&mut self, columns: &[T]) -> io::Result<()> {
        fn parts<T: Scalar, R: bytemuck::Pod>(columns: &[T], rows: usize) -> ArrayView3<'_, R> {
            let shape = (columns.len() / rows, rows, T::PARTS);
            ArrayView3::from_shape(shape, bytemuck::cast_slice(columns)).expect("they are whole")
        }
        let (dataset, rows, done) = self.current.as_mut().expect("a dataset was begun");
        let Some(count) = columns.len().checked_div(*rows) else { return Ok(()) };
        let place = (*done..*done + count, .., ..);
        *done += count;
        let written = match T::TYPE.is_single() {
            true => dataset.write_slice(parts::<T, f32>(columns, *rows), place),
            false => dataset.write_slice(parts::<T, f64>(columns, *rows), place),
        };
        written.map_err(io_error)
    }

    /// A dataset that is dropped cannot report that its last bytes found no room.
    fn flush(&self) -> io::Result<()> {
        self.file.as_ref().map_or(Ok(()), File::flush).map_err(io_error)
    }

    pub fn close(&mut self, draft: &mut Draft) -> io::Result<()> {
        self.flush()?;
        self.current = None;
        self.open(draft)?.close().map_err(io_error)
    }
}
