//! The Matrix Market exchange format.

mod lines;
mod read;

use std::io::{self, BufWriter, Write};

pub(super) use read::Reader;

use super::Shape;
use crate::Scalar;

pub(super) fn write_header<T: Scalar>(file: &mut dyn Write, shape: Shape) -> io::Result<()> {
    let (field, (rows, cols)) = (if T::PARTS == 2 { "complex" } else { "real" }, shape.as_matrix());
    writeln!(file, "%%MatrixMarket matrix array {field} general\n{rows} {cols}")
}

/// With the fewest digits that give back the same `f64`. An `f32` is widened first, so that it
/// reads as the same number in either precision.
pub(super) fn write_entries<T: Scalar>(file: &mut dyn Write, entries: &[T]) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 16, file);
    for value in entries.iter().map(|entry| entry.to_complex()) {
        match T::PARTS {
            1 => writeln!(file, "{:e}", value.re),
            _ => writeln!(file, "{:e} {:e}", value.re, value.im),
        }?;
    }
    file.flush()
}
