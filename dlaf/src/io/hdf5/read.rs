//! Reading a dataset.
//!
//! DLA-Future stores a matrix as real numbers of shape (columns, rows, parts), and MATLAB as
//! (columns, rows). Any other dataset of two dimensions is read as h5py shows it: (rows, columns).

use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5_metno::types::{FixedAscii, FloatSize, TypeDescriptor};
use hdf5_metno::{Dataset, File, H5Type, Hyperslab, Location, SliceOrIndex};
use ndarray::IxDyn;
use num_complex::Complex;

use crate::io::lanes::{self, Lanes, Windows};
use crate::io::{Choice, FileInfo, fault};
use crate::{Result, Scalar, ScalarType};

/// The slots, bytes and eviction weight of the cache for compressed chunks, which the windows of
/// [`lanes`] come back to many times.
const CHUNK_CACHE: (usize, usize, f64) = (10_007, 64 << 20, 0.75);

pub(in crate::io) struct Reader {
    path: PathBuf,
    dataset: Dataset,
    info: FileInfo,
    lanes: Lanes,
    element: Element,
}

/// What the dataset has at each index.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Real,
    H5pyPair,
    MatlabPair,
}

#[derive(H5Type, Clone, Copy)]
#[repr(C)]
struct MatlabPair {
    real: f64,
    imag: f64,
}

/// What a type is, and whether single precision holds it.
fn classify(number: &TypeDescriptor) -> Option<(Element, bool)> {
    match number {
        TypeDescriptor::Float(size) => Some((Element::Real, *size != FloatSize::U8)),
        TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_) => Some((Element::Real, false)),
        TypeDescriptor::Compound(pair) => {
            let [re, im] = &pair.fields[..] else { return None };
            let element = match [re.name.as_str(), im.name.as_str()] {
                ["r", "i"] => Element::H5pyPair,
                ["real", "imag"] => Element::MatlabPair,
                _ => return None,
            };
            Some((element, classify(&re.ty)?.1))
        }
        _ => None,
    }
}

/// Whether MATLAB has written it. It fails for a variable that is no full matrix of numbers.
fn is_matlabs(object: &Location) -> Result<bool, String> {
    let Ok(class) = object.attr("MATLAB_class") else { return Ok(false) };
    let class = class.read_scalar::<FixedAscii<32>>();
    if object.attr("MATLAB_sparse").is_ok() {
        Err("is a sparse matrix of MATLAB; save full(A)".into())
    } else if object.attr("MATLAB_empty").is_ok() {
        Err("is an empty array of MATLAB".into())
    } else if object.attr("MATLAB_object_decode").is_ok()
        || class.is_ok_and(|class| [&b"char"[..], b"cell"].contains(&class.as_bytes()))
    {
        Err("is a variable of MATLAB that holds no numbers".into())
    } else {
        Ok(true)
    }
}

fn find(path: &Path, choice: &Choice) -> hdf5_metno::Result<Dataset> {
    let (slots, bytes, weight) = CHUNK_CACHE;
    // A sieve would fetch other ranks' entries with each of our runs.
    let file = File::with_options()
        .with_fapl(|access| {
            access.file_locking(false).sieve_buf_size(0).chunk_cache(slots, bytes, weight)
        })
        .open(path)?;
    if let Ok(found) = file.dataset(choice.name()) {
        return Ok(found);
    }
    let mut members = file.member_names()?;
    // MATLAB's own groups, such as `#refs#`.
    members.retain(|name| !name.starts_with('#'));
    let name = match &members[..] {
        [only] if choice.takes_the_only_one() => only,
        _ => choice.name(),
    };
    if let Ok(group) = file.group(name) {
        is_matlabs(&group).map_err(|reason| format!("{} {reason}", group.name().escape_debug()))?;
    }
    file.dataset(name).map_err(|_| choice.not_among(&members).into())
}

impl Reader {
    pub fn new(path: &Path, choice: &Choice) -> Result<Self> {
        let dataset = find(path, choice).map_err(|error| fault(path, None, error))?;
        let bad = |reason: String| {
            fault(path, None, format!("{} {reason}", dataset.name().escape_debug()))
        };
        let is_matlabs = is_matlabs(&dataset).map_err(bad)?;
        let number = dataset.dtype().and_then(|number| number.to_descriptor());
        let (element, single) = (number.ok().as_ref().and_then(classify)).ok_or_else(|| {
            bad("holds no integers, floats of up to 64 bits, or complex pairs of them".into())
        })?;
        let paired = element != Element::Real;
        let (size, lanes, complex) = match dataset.shape()[..] {
            [rows] => ((rows, 1), Lanes::Columns, paired),
            [cols, rows] if is_matlabs => ((rows, cols), Lanes::Columns, paired),
            [rows, cols] => ((rows, cols), Lanes::Rows, paired),
            ref shape if is_matlabs => return Err(bad(format!("has {} dimensions", shape.len()))),
            [cols, rows, parts @ (1 | 2)] if !paired => ((rows, cols), Lanes::Columns, parts == 2),
            ref shape => {
                return Err(bad(format!(
                    "has shape {shape:?}, not (rows, columns) or (columns, rows, 1 or 2 parts)"
                )));
            }
        };
        let scalar = match (single, complex) {
            (true, false) => ScalarType::F32,
            (false, false) => ScalarType::F64,
            (true, true) => ScalarType::ComplexF32,
            (false, true) => ScalarType::ComplexF64,
        };
        Ok(Self { path: path.into(), dataset, info: FileInfo { size, scalar }, lanes, element })
    }

    pub fn info(&self) -> FileInfo {
        self.info
    }

    fn elements<E: H5Type>(&self, lanes: Range<usize>, run: Range<usize>) -> Result<Vec<E>> {
        let place: Vec<SliceOrIndex> = match self.dataset.ndim() {
            1 => vec![run.into()],
            2 => vec![lanes.into(), run.into()],
            _ => vec![lanes.into(), run.into(), (..).into()],
        };
        let read = self.dataset.read_slice::<E, _, IxDyn>(Hyperslab::from(place));
        Ok(read.map_err(|error| fault(&self.path, None, error))?.into_raw_vec_and_offset().0)
    }
}

impl<T: Scalar> Windows<T> for Reader {
    fn lanes(&self) -> Lanes {
        self.lanes
    }

    fn read(&self, lanes: Range<usize>, run: Range<usize>, window: &mut [T]) -> Result<()> {
        let parts = match self.element {
            Element::Real => self.elements(lanes, run)?,
            Element::H5pyPair => bytemuck::cast_vec(self.elements::<Complex<f64>>(lanes, run)?),
            Element::MatlabPair => (self.elements::<MatlabPair>(lanes, run)?.iter())
                .flat_map(|pair| [pair.real, pair.imag])
                .collect(),
        };
        lanes::from_parts(&parts, window);
        Ok(())
    }
}
