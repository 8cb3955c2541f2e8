//! What stands in for the rest of this folder in a build without the `hdf5` feature.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::draft::Draft;
use super::lanes::{Lanes, Windows};
use super::{Choice, FileInfo, Shape, fault};
use crate::Result;

const REASON: &str = "HDF5 needs a build with `--features hdf5`";

pub(super) enum Reader {}

impl Reader {
    pub fn new(path: &Path, _: &Choice) -> Result<Self> {
        Err(fault(path, None, REASON))
    }

    pub fn info(&self) -> FileInfo {
        match *self {}
    }
}

impl<T> Windows<T> for Reader {
    fn lanes(&self) -> Lanes {
        match *self {}
    }

    fn read(&self, _: Range<usize>, _: Range<usize>, _: &mut [T]) -> Result<()> {
        match *self {}
    }
}

pub(super) enum Writer {}

impl Writer {
    pub fn new(_: &Path, _: Option<&Path>) -> io::Result<Self> {
        Err(io::Error::other(REASON))
    }

    #[expect(clippy::extra_unused_type_parameters, reason = "the real one uses it")]
    pub fn begin<T>(&mut self, _: &mut Draft, _: &str, _: Shape) -> io::Result<()> {
        match *self {}
    }

    pub fn append<T>(&mut self, _: &[T]) -> io::Result<()> {
        match *self {}
    }

    pub fn indices(&mut self, _: &mut Draft, _: &str, _: &[i64]) -> io::Result<()> {
        match *self {}
    }

    pub fn close(&mut self, _: &mut Draft) -> io::Result<()> {
        match *self {}
    }
}
