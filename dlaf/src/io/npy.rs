//! NumPy's `.npy` format.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ndarray_npy::npy::header::{Header, Layout};

use super::lanes::{self, Lanes, Windows};
use super::{FileInfo, Shape, fault};
use crate::{Result, Scalar, ScalarType};

/// No matrix needs a longer header, and parsing one that claims gigabytes would take forever.
const LONGEST_HEADER: usize = 16 << 10;
/// A matrix's header has two. The time to parse them doubles and more with each that is nested.
const MOST_BRACKETS: usize = 6;
const NATIVE_ORDER: char = if cfg!(target_endian = "big") { '>' } else { '<' };

/// The type of a real number in the file.
#[derive(Clone, Copy)]
struct Number {
    bytes: usize,
    decode: fn(&[u8], &mut Vec<f64>),
}

pub(super) struct Reader {
    path: PathBuf,
    file: File,
    info: FileInfo,
    lanes: Lanes,
    descriptor: String,
    number: Number,
    data_start: u64,
}

/// NumPy's name for `T` in this machine's byte order.
fn descriptor<T: Scalar>() -> String {
    format!("{NATIVE_ORDER}{}{}", if T::PARTS == 2 { 'c' } else { 'f' }, size_of::<T>())
}

/// Reads a type such as `<f8`: byte order, kind and size.
fn parse_type(descriptor: &str) -> Option<(Number, ScalarType)> {
    let (order, code) = descriptor.split_at_checked(1)?;
    let big_endian = match order {
        "<" => false,
        ">" => true,
        "=" | "|" => NATIVE_ORDER == '>',
        _ => return None,
    };
    macro_rules! number {
        ($type:ty, $from:ident) => {
            |bytes, parts| {
                parts.extend(bytes.as_chunks().0.iter().map(|&each| <$type>::$from(each) as f64))
            }
        };
        ($type:ty) => {
            Number {
                bytes: size_of::<$type>(),
                decode: match big_endian {
                    true => number!($type, from_be_bytes),
                    false => number!($type, from_le_bytes),
                },
            }
        };
    }
    Some(match code {
        "f4" => (number!(f32), ScalarType::F32),
        "c8" => (number!(f32), ScalarType::ComplexF32),
        "c16" => (number!(f64), ScalarType::ComplexF64),
        "f8" => (number!(f64), ScalarType::F64),
        "i1" => (number!(i8), ScalarType::F64),
        "i2" => (number!(i16), ScalarType::F64),
        "i4" => (number!(i32), ScalarType::F64),
        "i8" => (number!(i64), ScalarType::F64),
        "u1" | "b1" => (number!(u8), ScalarType::F64),
        "u2" => (number!(u16), ScalarType::F64),
        "u4" => (number!(u32), ScalarType::F64),
        "u8" => (number!(u64), ScalarType::F64),
        _ => return None,
    })
}

/// The header at the start of a file, and its length.
fn parse_header(start: &[u8]) -> Result<(Header, usize), String> {
    let damaged = |cause: &str| format!("its .npy header is damaged or cut short: {cause}");
    let length = match *start {
        [_, _, _, _, _, _, 1, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => usize::MAX,
    };
    let Some(mut bytes) = start.get(..length).filter(|_| length <= LONGEST_HEADER) else {
        return Err(damaged("it does not end within the file's first 16 KiB"));
    };
    if bytes.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err("its .npy header describes records, not a matrix of numbers".into());
    }
    let header = Header::from_reader(&mut bytes).map_err(|error| {
        // A syntax error comes with a drawing of several lines.
        damaged(&error.to_string().split_whitespace().take(20).collect::<Vec<_>>().join(" "))
    })?;
    Ok((header, length))
}

impl Reader {
    pub fn new(path: &Path, mut file: BufReader<File>) -> Result<Self> {
        let (bad, failed) =
            (|reason: String| fault(path, None, reason), |error| fault(path, None, error));
        let (header, length) = parse_header(file.fill_buf().map_err(failed)?).map_err(bad)?;
        let &[rows, cols] = &header.shape[..] else {
            return Err(bad(format!(
                "it holds an array of shape {:?}, not a matrix",
                header.shape
            )));
        };
        let named = &header.type_descriptor;
        let descriptor = named.as_string().cloned().unwrap_or_default();
        let (number, scalar) = parse_type(&descriptor).ok_or_else(|| {
            bad(format!(
                "its type {named} is not float32, float64, complex64, complex128 or an integer"
            ))
        })?;
        let (file, info) = (file.into_inner(), FileInfo { size: (rows, cols), scalar });

        let found = file.metadata().map_err(failed)?.len().saturating_sub(length as u64);
        let entry_bytes = (number.bytes * info.parts()) as u128;
        let needed = (rows as u128 * cols as u128).saturating_mul(entry_bytes);
        if needed != found.into() {
            return Err(bad(format!(
                "a {rows}x{cols} matrix takes {needed} bytes, but it has {found}"
            )));
        }
        let lanes = if header.layout.is_fortran() { Lanes::Columns } else { Lanes::Rows };
        Ok(Self {
            path: path.into(),
            file,
            info,
            lanes,
            descriptor,
            number,
            data_start: length as u64,
        })
    }

    pub fn info(&self) -> FileInfo {
        self.info
    }
}

impl<T: Scalar> Windows<T> for Reader {
    fn lanes(&self) -> Lanes {
        self.lanes
    }

    fn read(&self, lanes: Range<usize>, run: Range<usize>, window: &mut [T]) -> Result<()> {
        let (rows, cols) = self.info.size;
        let lane_len = if self.lanes == Lanes::Columns { rows } else { cols };
        let (entry_bytes, as_it_is) =
            (self.number.bytes * self.info.parts(), self.descriptor == descriptor::<T>());
        let (mut bytes, mut parts) = (Vec::new(), Vec::new());
        let mut read = |first: usize, entries: &mut [T]| -> io::Result<()> {
            let offset = self.data_start + (first * entry_bytes) as u64;
            if as_it_is {
                return self.file.read_exact_at(bytemuck::cast_slice_mut(entries), offset);
            }
            bytes.resize(entries.len() * entry_bytes, 0);
            self.file.read_exact_at(&mut bytes, offset)?;
            parts.clear();
            (self.number.decode)(&bytes, &mut parts);
            lanes::from_parts(&parts, entries);
            Ok(())
        };
        // Whole lanes follow each other in the file.
        let piece = if run.len() == lane_len { window.len() } else { run.len() };
        (lanes.zip(window.chunks_mut(piece)))
            .try_for_each(|(lane, entries)| read(lane * lane_len + run.start, entries))
            .map_err(|error| fault(&self.path, None, error))
    }
}

/// The header of a column-major file in this machine's byte order.
pub(super) fn header<T: Scalar>(shape: Shape) -> Vec<u8> {
    let type_descriptor = format!("'{}'", descriptor::<T>()).parse().expect("it is a string");
    let (layout, shape) = match shape {
        Shape::Vector(len) => (Layout::Standard, vec![len]),
        Shape::Matrix(rows, cols) => (Layout::Fortran, vec![rows, cols]),
    };
    Header { type_descriptor, layout, shape }.to_bytes().expect("the header is short")
}
