//! Tests that a device does what the stand-in does.

pub mod cases;
mod failures;
mod refusals;

use std::ops::Range;
use std::sync::Arc;

use cases::{C64, Input, KINDS};
use pollster::block_on;

use crate::stand_in::StandIn;
use crate::{Block, Device, Error, Kind, Pinned, Platform, Report, Routine, StreamRole, Streams};

/// A block inside a larger allocation, whose other entries nothing may read or write.
#[derive(Clone)]
pub struct Framed {
    pub kind: Kind,
    pub dim: (usize, usize),
    pub inside: (Range<usize>, Range<usize>),
    pub bytes: Vec<u8>,
}

/// What an operation has left in each of its allocations, and its report.
pub type Outcome = (Vec<Vec<u8>>, Report);

impl Framed {
    fn new(kind: Kind, Input { dim: (rows, cols), entries }: Input) -> Self {
        let (dim, inside) = ((rows + 3, cols + 2), (1..rows + 1, 1..cols + 1));
        let mut bytes = vec![0xff; dim.0 * dim.1 * kind.bytes()];
        for (at, C64 { re, im }) in entries.into_iter().enumerate() {
            let (single, double) = ([re, im].map(to_single), [re, im]);
            let parts: &[u8] = match part_bytes(kind) {
                4 => bytemuck::bytes_of(&single),
                _ => bytemuck::bytes_of(&double),
            };
            let start = (1 + at % rows + (1 + at / rows) * dim.0) * kind.bytes();
            bytes[start..][..kind.bytes()].copy_from_slice(&parts[..kind.bytes()]);
        }
        Self { kind, dim, inside, bytes }
    }
}

/// What is huge in double precision stays finite.
fn to_single(part: f64) -> f32 {
    (if part.is_finite() { part.clamp(-1e30, 1e30) } else { part }) as f32
}

fn part_bytes(kind: Kind) -> usize {
    kind.real().bytes()
}

/// Pinned memory that a copy and the test both hold, and use in turn.
#[derive(Clone)]
struct Staged(Arc<Pinned>, usize);

#[allow(unsafe_code)]
impl AsMut<[u8]> for Staged {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: it has this many bytes, and the test touches them only when no copy does.
        unsafe { std::slice::from_raw_parts_mut(self.0.start().as_ptr(), self.1) }
    }
}

#[allow(unsafe_code)]
impl AsRef<[u8]> for Staged {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts(self.0.start().as_ptr(), self.1) }
    }
}

impl Staged {
    fn new(device: &Device, bytes: usize) -> Self {
        Self(Arc::new(device.pinned(bytes).unwrap()), bytes)
    }
}

fn upload(device: &Device, streams: &Streams, bytes: &[u8], to: &Block) {
    let mut staged = Staged::new(device, bytes.len());
    staged.as_mut().copy_from_slice(bytes);
    streams.upload(staged, to.clone()).unwrap();
}

fn download(device: &Device, streams: &Streams, from: &Block) -> Vec<u8> {
    let staged = Staged::new(device, from.bytes());
    block_on(streams.download(from.clone(), staged.clone()).unwrap()).unwrap();
    staged.as_ref().to_vec()
}

/// The host waits for nothing before the downloads, so this tests the streams' events too.
fn run_on(device: &Device, op: Routine<Framed>) -> Outcome {
    let (streams, mut wholes) = (Streams::new(device), Vec::new());
    let op = op.map(|Framed { kind, dim, inside, bytes }, _| {
        let whole = device.temporary(kind, dim).unwrap();
        upload(device, &streams, &bytes, &whole);
        wholes.push(whole.clone());
        whole.part(inside.0, inside.1)
    });
    let role = if fastrand::bool() {
        StreamRole::Critical
    } else {
        StreamRole::Bulk(fastrand::usize(..9))
    };
    let completion = streams.launch(role, op).unwrap();
    let after = wholes.iter().map(|whole| download(device, &streams, whole)).collect();
    (after, block_on(completion).unwrap())
}

/// Checks `run` against the stand-in, in all scalars. It goes on after a difference, so that one
/// run on a GPU shows them all.
pub fn check(ops: &[Routine<Input>], mut run: impl FnMut(Kind, Routine<Framed>) -> Outcome) {
    let stand_in = StandIn::new(1, 0);
    let (reference, mut differences) = (stand_in.open(0).unwrap(), 0);
    for (kind, op) in KINDS.into_iter().flat_map(|kind| ops.iter().map(move |op| (kind, op))) {
        let (mut before, mut next) = (Vec::new(), op.first_kind(kind));
        let framed = op.clone().map(|input, _| {
            let framed = Framed::new(std::mem::replace(&mut next, kind), input);
            before.push(framed.bytes.clone());
            framed
        });
        let (expected, found) = (run_on(&reference, framed.clone()), run(kind, framed));
        if let Err(difference) = compare(kind, op, &before, expected, found) {
            eprintln!("{kind:?} {op:?}: {difference}");
            differences += 1;
        }
    }
    assert_eq!(differences, 0, "the operations above differ from the stand-in");
    assert_eq!(stand_in.chips()[0].counts().faults, [""; 0]);
}

fn compare(
    kind: Kind,
    op: &Routine<Input>,
    before: &[Vec<u8>],
    (expected, expected_report): Outcome,
    (found, found_report): Outcome,
) -> Result<(), String> {
    let close = |a: f64, b: f64, tolerance: f64| {
        a == b || a.is_nan() && b.is_nan() || (a - b).abs() / a.abs().max(1.0) <= tolerance
    };
    let reports_agree = match op {
        Routine::ColumnSums { .. } => {
            let (a, b) = (expected_report.clone().sums(), found_report.clone().sums());
            a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| close(a, b, 1e-14))
        }
        _ => expected_report.0 == found_report.0,
    };
    if !reports_agree {
        return Err(format!("{found_report:x?} in place of {expected_report:x?}"));
    }

    let size = part_bytes(kind);
    let epsilon = if size == 4 { f32::EPSILON.into() } else { f64::EPSILON };
    let tolerance = match op {
        // A failed factorization may stop anywhere, but stays in its triangle.
        Routine::Potrf { .. } if found_report.info() != 0 => None,
        Routine::Combine { alpha, beta, .. } if (*alpha, *beta) == (C64::ONE, C64::ZERO) => {
            Some(0.0)
        }
        Routine::Coefficients { .. } | Routine::Widen { .. } | Routine::SwapRows { .. } => {
            Some(0.0)
        }
        Routine::Combine { .. } | Routine::ScaleLines { .. } => Some(4.0 * epsilon),
        _ => Some(500.0 * epsilon),
    };
    let value = |bytes: &[u8]| match size {
        4 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
        _ => bytemuck::pod_read_unaligned::<f64>(bytes),
    };
    for (block, before) in before.iter().enumerate() {
        let entries = before.chunks(kind.bytes()).zip(expected[block].chunks(kind.bytes()));
        for (at, ((old, a), b)) in entries.zip(found[block].chunks(kind.bytes())).enumerate() {
            let parts = |entry: &[u8]| entry.chunks(size).map(value).collect::<Vec<_>>();
            let agree = a == b
                || match tolerance {
                    None => !value(&old[..size]).is_nan(),
                    Some(most) => {
                        parts(a).into_iter().zip(parts(b)).all(|(a, b)| close(a, b, most))
                    }
                };
            // One NaN is as good as another, but not in the frame.
            if !agree || (a != b && old == a && old.iter().all(|&byte| byte == 0xff)) {
                let (a, b) = (parts(a), parts(b));
                return Err(format!("entry {at} of allocation {block} is {b:?}, not {a:?}"));
            }
        }
    }
    Ok(())
}

/// A GPU with `DLAF_TEST_DEVICE=cuda`, and otherwise a second stand-in.
fn device() -> Device {
    let platform = match std::env::var("DLAF_TEST_DEVICE").as_deref() {
        Ok("cuda") => crate::cuda(),
        _ => Arc::new(StandIn::new(1, 7)),
    };
    platform.count().and_then(|_| platform.open(0)).unwrap()
}

#[test]
fn every_operation_agrees_with_the_stand_in_and_repeats_its_bits() {
    let device = device();
    let mut repeats = true;
    check(
        &[cases::entrywise(), cases::algebraic(), cases::reflecting(), cases::stairs()].concat(),
        |kind, op| {
            let [first, second] = [(); 2].map(|()| run_on(&device, op.clone()));
            if first.0 != second.0 || first.1.0 != second.1.0 {
                eprintln!("{kind:?} {:?}: two runs differ", op.map(|block, _| block.inside));
                repeats = false;
            }
            first
        },
    );
    assert!(repeats, "the operations above do not repeat their bits");
    device.close();
}

#[test]
fn a_copy_moves_its_own_rectangle_and_nothing_else() {
    let device = device();
    let streams = Streams::new(&device);
    for kind in KINDS {
        for (rows, cols) in [(0..37, 2..9), (5..6, 0..11), (3..30, 4..5), (1..36, 1..10)] {
            let noise = |block: &Block| (0..block.bytes()).map(|_| fastrand::u8(..)).collect();
            let whole = device.block(kind, (37, 11)).unwrap();
            let part = whole.part(rows.clone(), cols.clone());
            let (mut expected, patch): (Vec<u8>, Vec<u8>) = (noise(&whole), noise(&part));
            upload(&device, &streams, &expected, &whole);
            upload(&device, &streams, &patch, &part);
            for (j, column) in cols.zip(patch.chunks(rows.len() * kind.bytes())) {
                let start = (rows.start + 37 * j) * kind.bytes();
                expected[start..][..column.len()].copy_from_slice(column);
            }
            assert_eq!(download(&device, &streams, &whole), expected);
            assert_eq!(download(&device, &streams, &part), patch);
        }
    }
    drop(streams);
    device.close();
}

#[test]
fn a_device_that_has_refused_an_allocation_goes_on_working() {
    let device = device();
    assert_eq!(
        device.block(Kind::F64, (1 << 22, 1 << 22)).err(),
        Some(Error::OutOfMemory(1 << 47))
    );
    check(&cases::algebraic()[..3], |_, op| run_on(&device, op));
    device.close();
}
