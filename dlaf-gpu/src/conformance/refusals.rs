//! Launches that break an operation's rules are errors, and never reach the device.

use dlaf_block::Total;
use pollster::block_on;

use super::cases::C64;
use crate::stand_in::StandIn;
use crate::{
    Block, Device, Diagonals, Kind, Operand, Platform, Routine, Side, StreamRole, Streams, Uplo,
};

struct Bench {
    platform: StandIn,
    device: Device,
    streams: Streams,
}

impl Bench {
    fn new() -> Self {
        let platform = StandIn::new(2, 0);
        let device = platform.open(0).unwrap();
        Self { streams: Streams::new(&device), platform, device }
    }

    fn block(&self, dim: (usize, usize)) -> Block {
        self.device.temporary(Kind::F64, dim).unwrap()
    }

    /// The stand-in has checks of its own, and none may have been needed.
    fn accepts(&self, op: Routine<Block>) -> bool {
        let chip = &self.platform.chips()[0];
        let before = chip.counts().launches;
        let ran = self.streams.launch(StreamRole::Critical, op).map(|done| block_on(done).unwrap());
        assert_eq!(chip.counts().faults, [""; 0]);
        assert_eq!(ran.is_ok(), chip.counts().launches > before);
        ran.is_ok()
    }
}

fn operand(block: usize, transposed: bool) -> Operand<usize> {
    Operand { block, transposed, conjugate: false }
}

/// Each operation on numbered blocks, with the number of its sizes that can be chosen freely.
fn operations() -> Vec<(Routine<usize>, u32)> {
    let (one, within, triangle) = (C64::ONE, Diagonals::ALL, Uplo::Lower);
    let mut all = vec![
        (Routine::Combine { alpha: one, x: None, beta: one, y: 0, within }, 2),
        (Routine::RealDiagonal { y: 0 }, 2),
        (Routine::Potrf { a: 0, triangle }, 1),
        (Routine::Geqrt { a: 0, t: 1 }, 2),
    ];
    for flip in [false, true] {
        let (x, real_edge, total) = (operand(0, flip), false, Total::Sum);
        all.extend([
            (Routine::Combine { alpha: one, x: Some(x), beta: one, y: 1, within }, 2),
            (Routine::Survey { x, within, real_edge }, 2),
            (Routine::ColumnSums { x, within, real_edge, scale: 1.0, total }, 2),
            (Routine::Gemm { alpha: 1.0, a: x, b: operand(1, false), beta: 1.0, c: 2 }, 3),
            (Routine::Gemm { alpha: 1.0, a: x, b: operand(1, true), beta: 1.0, c: 2 }, 3),
            (Routine::Herkx { alpha: 1.0, a: 0, b: 1, adjoint: flip, c: 2, triangle }, 2),
            (Routine::Trsm { side: Side::Left, a: x, triangle, unit: false, x: 1 }, 2),
            (Routine::Trsm { side: Side::Right, a: x, triangle, unit: false, x: 1 }, 2),
        ]);
    }
    all
}

fn block_count(op: &Routine<usize>) -> usize {
    let mut count = 0;
    op.clone().map(|_, _| count += 1);
    count
}

#[test]
fn of_all_sizes_up_to_two_only_those_that_fit_are_launched() {
    let bench = Bench::new();
    let blocks = [(); 3].map(|()| (0..9).map(|k| bench.block((k % 3, k / 3))).collect::<Vec<_>>());
    for (op, free_sizes) in operations() {
        let sized = |choice: usize| {
            op.clone().map(|k, _| blocks[k][choice / 9_usize.pow(k as u32) % 9].clone())
        };
        let choices = 0..9_usize.pow(block_count(&op) as u32);
        let accepted = choices.filter(|&choice| bench.accepts(sized(choice))).count();
        assert_eq!(accepted, 1 << free_sizes, "{op:?}");
    }
}

#[test]
fn a_block_of_another_type_or_device_is_refused() {
    let bench = Bench::new();
    let narrower = bench.device.block(Kind::F32, (40, 40)).unwrap();
    let elsewhere = bench.platform.open(1).unwrap().block(Kind::F64, (40, 40)).unwrap();
    for (op, _) in operations() {
        for odd in 0..block_count(&op) {
            let with = |block: &Block| {
                op.clone().map(|k, _| if k == odd { block.clone() } else { bench.block((40, 40)) })
            };
            assert_eq!(bench.accepts(with(&narrower)), block_count(&op) == 1, "{op:?}");
            assert!(!bench.accepts(with(&elsewhere)), "{op:?}");
        }
    }
}

#[test]
fn only_blocks_that_are_read_may_overlap() {
    let bench = Bench::new();
    let whole = bench.block((3, 9));
    for (op, _) in operations().into_iter().filter(|(op, _)| block_count(op) > 1) {
        let starting = |columns: [usize; 3]| {
            op.clone().map(|k, _| whole.part(0..3, columns[k]..columns[k] + 3))
        };
        // The last block is the one that is written.
        let has_two_to_read = block_count(&op) == 3;
        assert!(bench.accepts(starting([0, 3, 6])), "{op:?}");
        assert_eq!(bench.accepts(starting([0, 2, 6])), has_two_to_read, "{op:?}");
        assert_eq!(bench.accepts(starting([0, 3, 5])), !has_two_to_read, "{op:?}");
        assert_eq!(bench.accepts(starting([0, 6, 2])), !has_two_to_read, "{op:?}");
    }
}

#[test]
fn forms_that_a_device_cannot_read_are_refused() {
    let bench = Bench::new();
    let accepts = |op: Routine<usize>| bench.accepts(op.map(|_, _| bench.block((2, 2))));
    let (plain, conjugated) = (operand(0, false), Operand { conjugate: true, ..operand(0, false) });
    for (a, b) in [(plain, conjugated), (conjugated, plain)] {
        assert!(!accepts(Routine::Gemm { alpha: 1.0, a, b, beta: 0.0, c: 0 }));
    }
    let (side, triangle) = (Side::Left, Uplo::Upper);
    assert!(!accepts(Routine::Trsm { side, a: conjugated, triangle, unit: true, x: 0 }));
    for (first, last) in [(i64::MIN, 0), (0, i64::MAX), (i64::MAX, 0)] {
        let within = Diagonals { first, last };
        assert!(!accepts(Routine::Survey { x: plain, within, real_edge: false }));
    }
}

#[test]
fn a_copy_of_the_wrong_length_or_of_nothing_is_refused() {
    let bench = Bench::new();
    for (dim, bytes) in [((2, 2), 31), ((2, 2), 33), ((2, 0), 0)] {
        assert!(bench.streams.upload(vec![0; bytes], bench.block(dim)).is_err());
        assert!(bench.streams.download(bench.block(dim), vec![0; bytes]).is_err());
    }
}
