//! Writing text that reads back to the same bits.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::Scalar;
use crate::io::Shape;

/// A table without entries has only this comment, and its size.
pub(super) const EMPTY_TABLE: &str = "# an empty matrix of ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::io) enum Style {
    /// A general array, which goes by columns.
    MatrixMarket,
    /// Rows with this separator.
    Table(char),
}

enum Sink {
    Plain(File),
    Gzipped(Box<GzEncoder<File>>),
}

pub(in crate::io) struct Writer {
    sink: Sink,
    style: Style,
    cols: usize,
}

/// The fewest digits that give back the same `f64`. An `f32` is widened first, so that it reads
/// as the same number in either precision.
struct Digits(f64);

impl fmt::Display for Digits {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            value if !value.is_nan() => fmt::LowerExp::fmt(&value, formatter),
            value if value.is_sign_negative() => formatter.write_str("-NaN"),
            _ => formatter.write_str(if formatter.sign_plus() { "+NaN" } else { "NaN" }),
        }
    }
}

impl Writer {
    pub fn new(file: File, style: Style, gzipped: bool) -> Self {
        let sink = match gzipped {
            true => Sink::Gzipped(GzEncoder::new(file, Compression::fast()).into()),
            false => Sink::Plain(file),
        };
        Self { sink, style, cols: 0 }
    }

    fn sink(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Plain(file) => file,
            Sink::Gzipped(file) => file,
        }
    }

    pub fn begin<T: Scalar>(&mut self, shape: Shape) -> io::Result<()> {
        self.begin_with(if T::PARTS == 2 { "complex" } else { "real" }, shape)
    }

    pub fn indices(&mut self, indices: &[i64]) -> io::Result<()> {
        self.begin_with("integer", Shape::Vector(indices.len()))?;
        let lines: String = indices.iter().map(|index| format!("{index}\n")).collect();
        self.sink().write_all(lines.as_bytes())
    }

    fn begin_with(&mut self, field: &str, shape: Shape) -> io::Result<()> {
        let (rows, cols) = shape.as_matrix();
        self.cols = cols;
        match self.style {
            Style::MatrixMarket => {
                writeln!(self.sink(), "%%MatrixMarket matrix array {field} general\n{rows} {cols}")
            }
            Style::Table(_) if rows == 0 || cols == 0 => {
                writeln!(self.sink(), "{EMPTY_TABLE}{rows}x{cols}")
            }
            Style::Table(_) => Ok(()),
        }
    }

    /// Takes whole rows of a table, or columns of Matrix Market.
    pub fn append<T: Scalar>(&mut self, entries: &[T]) -> io::Result<()> {
        let (style, cols) = (self.style, self.cols);
        let mut file = BufWriter::with_capacity(1 << 16, self.sink());
        for (count, value) in (1_usize..).zip(entries.iter().map(|entry| entry.to_complex())) {
            let (re, im) = (Digits(value.re), Digits(value.im));
            let end = match style {
                Style::Table(separator) if !count.is_multiple_of(cols) => separator,
                _ => '\n',
            };
            match (T::PARTS, style) {
                (1, _) => write!(file, "{re}{end}"),
                (_, Style::MatrixMarket) => write!(file, "{re} {im}{end}"),
                (_, Style::Table(_)) => write!(file, "{re}{im:+}j{end}"),
            }?;
        }
        file.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Plain(_) => Ok(()),
            Sink::Gzipped(file) => file.try_finish(),
        }
    }
}
