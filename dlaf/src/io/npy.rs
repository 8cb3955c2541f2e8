//! NumPy's `.npy` format.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use half::f16;
use ndarray_npy::npy::header::{Header, Layout as Order};

use super::lanes::{self, Lanes, Windows};
use super::{FileInfo, Shape, fault};
use crate::{Result, Scalar, ScalarType};

/// No matrix needs a longer header, and parsing one that claims gigabytes would take forever.
pub(super) const LONGEST_HEADER: usize = 16 << 10;
/// A matrix's header has two. The time to parse them doubles and more with each that is nested.
const MOST_BRACKETS: usize = 6;
const NATIVE_ORDER: char = if cfg!(target_endian = "big") { '>' } else { '<' };

/// The type of a real number in the file.
#[derive(Clone, Copy)]
struct Number {
    bytes: usize,
    decode: fn(&[u8], &mut Vec<f64>),
}

/// What a header says.
pub(super) struct Layout {
    pub info: FileInfo,
    pub lanes: Lanes,
    pub data_start: u64,
    descriptor: String,
    number: Number,
}

/// Fills a buffer with the next bytes of a file.
type Source<'s> = &'s mut dyn FnMut(&mut [u8]) -> io::Result<()>;

pub(super) struct Reader {
    path: PathBuf,
    file: File,
    layout: Layout,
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
        ($type:ty, $widen:expr, $from:ident) => {
            |bytes, parts| {
                let numbers = bytes.as_chunks().0.iter().map(|&each| <$type>::$from(each));
                parts.extend(numbers.map($widen))
            }
        };
        ($type:ty) => {
            number!($type, |number| number as f64)
        };
        ($type:ty, $widen:expr) => {
            Number {
                bytes: size_of::<$type>(),
                decode: match big_endian {
                    true => number!($type, $widen, from_be_bytes),
                    false => number!($type, $widen, from_le_bytes),
                },
            }
        };
    }
    Some(match code {
        "f2" => (number!(f16, f16::to_f64), ScalarType::F32),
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
    let Some(bytes) = start.get(..length).filter(|_| length <= LONGEST_HEADER) else {
        return Err(damaged("it does not end within the file's first 16 KiB"));
    };
    if bytes.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err("its .npy header describes records, not a matrix of numbers".into());
    }
    // Python 2 wrote a shape as `(2L, 2L)`.
    let mut bytes = bytes.to_vec();
    for place in 12..length {
        if bytes[place] == b'L' && bytes[place - 1].is_ascii_digit() {
            bytes[place] = b' ';
        }
    }
    let header = Header::from_reader(&mut &bytes[..]).map_err(|error| {
        // A syntax error comes with a drawing of several lines.
        damaged(&error.to_string().split_whitespace().take(20).collect::<Vec<_>>().join(" "))
    })?;
    Ok((header, length))
}

impl Layout {
    /// From the start of a file of `len` bytes, which must be as long as the header says.
    pub fn parse(start: &[u8], len: u64) -> Result<Self, String> {
        let (header, length) = parse_header(start)?;
        let (rows, cols) = match header.shape[..] {
            [rows] => (rows, 1),
            [rows, cols] => (rows, cols),
            ref shape => return Err(format!("it holds an array of shape {shape:?}, not a matrix")),
        };
        let named = &header.type_descriptor;
        let descriptor = named.as_string().cloned().unwrap_or_default();
        let (number, scalar) = parse_type(&descriptor).ok_or_else(|| {
            format!("its type {named} is not float16, 32 or 64, complex64 or 128, or an integer")
        })?;
        let by_columns = header.layout.is_fortran() || cols == 1;
        let layout = Self {
            info: FileInfo { size: (rows, cols), scalar },
            lanes: if by_columns { Lanes::Columns } else { Lanes::Rows },
            data_start: length as u64,
            descriptor,
            number,
        };
        let needed = (rows as u128 * cols as u128).saturating_mul(layout.entry_bytes() as u128);
        match len.saturating_sub(layout.data_start) {
            found if needed == found.into() => Ok(layout),
            found => {
                Err(format!("a {rows}x{cols} matrix takes {needed} bytes, but it has {found}"))
            }
        }
    }

    fn entry_bytes(&self) -> usize {
        self.number.bytes * self.info.parts()
    }

    /// Makes entries of the file's bytes.
    pub fn decoder<T: Scalar>(&self) -> impl FnMut(&mut [T], Source) -> io::Result<()> {
        let as_it_is = self.descriptor == descriptor::<T>();
        let (mut bytes, mut parts) = (Vec::new(), Vec::new());
        move |entries, source| {
            if as_it_is {
                return source(bytemuck::cast_slice_mut(entries));
            }
            bytes.resize(entries.len() * self.entry_bytes(), 0);
            source(&mut bytes)?;
            parts.clear();
            (self.number.decode)(&bytes, &mut parts);
            lanes::from_parts(&parts, entries);
            Ok(())
        }
    }
}

impl Reader {
    pub fn new(path: &Path, file: File, start: &[u8]) -> Result<Self> {
        let len = file.metadata().map_err(|error| fault(path, None, error))?.len();
        let layout = Layout::parse(start, len).map_err(|reason| fault(path, None, reason))?;
        Ok(Self { path: path.into(), file, layout })
    }

    pub fn info(&self) -> FileInfo {
        self.layout.info
    }
}

impl<T: Scalar> Windows<T> for Reader {
    fn lanes(&self) -> Lanes {
        self.layout.lanes
    }

    fn read(&self, lanes: Range<usize>, run: Range<usize>, window: &mut [T]) -> Result<()> {
        let (layout, mut decoder) = (&self.layout, self.layout.decoder());
        let (_, lane_len) = layout.lanes.count_and_len(layout.info.size);
        // Whole lanes follow each other in the file.
        let piece = if run.len() == lane_len { window.len() } else { run.len() };
        (lanes.zip(window.chunks_mut(piece)))
            .try_for_each(|(lane, entries)| {
                let skipped = (lane * lane_len + run.start) * layout.entry_bytes();
                let offset = layout.data_start + skipped as u64;
                decoder(entries, &mut |bytes| self.file.read_exact_at(bytes, offset))
            })
            .map_err(|error| fault(&self.path, None, error))
    }
}

/// The header of a column-major file in this machine's byte order.
pub(super) fn header<T: Scalar>(shape: Shape) -> Vec<u8> {
    header_for(&descriptor::<T>(), shape)
}

pub(super) fn of_indices(indices: &[i64]) -> Vec<u8> {
    let entries = indices.iter().flat_map(|index| index.to_le_bytes());
    header_for("<i8", Shape::Vector(indices.len())).into_iter().chain(entries).collect()
}

fn header_for(descriptor: &str, shape: Shape) -> Vec<u8> {
    let type_descriptor = format!("'{descriptor}'").parse().expect("it is a string");
    let (layout, shape) = match shape {
        Shape::Vector(len) => (Order::Standard, vec![len]),
        Shape::Matrix(rows, cols) => (Order::Fortran, vec![rows, cols]),
    };
    Header { type_descriptor, layout, shape }.to_bytes().expect("the header is short")
}
