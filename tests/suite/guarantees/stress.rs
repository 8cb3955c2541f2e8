//! Random programs of calls on matrices and their parts, waits, drops, forks and new grids give the same bits however they are disturbed.
//!
//! `DLAF_STRESS_SEED` is the first seed, and `DLAF_STRESS_CALLS` how many disturbed calls to make.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use dlaf::testing::{
    before_each_kernel, before_each_message, wait_without_looking, with_fine_grain,
};
use dlaf::{
    BandSize, Device, Diagonal, EigenOptions, Grid, Matrix, Norm, Op, Pending, PositiveDefinite,
    ProblemType, RankOrder, Runtime, RuntimeOptions, Scalar, Side, Spectrum, Tiling, Triangular,
    Uplo,
};
use fastrand::Rng;

use crate::support::*;

/// One run of a program. `program` makes the choices that all ranks and both runs share.
struct Run<T: Scalar> {
    program: Rng,
    /// This rank's own choices of when to wait, dawdle or let go. The undisturbed run has none.
    whims: Option<Rng>,
    runtime: Runtime,
    grids: Vec<Grid>,
    devices: Vec<Device>,
    matrices: Vec<Matrix<T>>,
    order: usize,
    /// Calls whose result goes into the log at the end.
    kept: Vec<Pending>,
    spectra: Vec<Pending<Spectrum<T>>>,
    log: Vec<String>,
    calls: usize,
}

/// A hook that now and then yields or sleeps.
fn delays(seed: u64) -> impl Fn() + Send + Sync {
    let count = AtomicU64::new(0);
    move || match digest((seed, count.fetch_add(1, Relaxed))) {
        draw if draw % 64 == 0 => std::thread::sleep(Duration::from_micros(draw / 64 % 500)),
        draw if draw % 8 == 0 => std::thread::yield_now(),
        _ => {}
    }
}

/// It looks at no failure. That would give matrices back while another thread makes its call on them.
fn call<T: Scalar>(choice: u64, grid: &mut Grid, a: &mut Matrix<T>, b: &Matrix<T>) -> Pending {
    let uplo = if choice.is_multiple_of(2) { Uplo::Lower } else { Uplo::Upper };
    let mut random = Rng::with_seed(choice);
    let op = [Op::None, Op::Transpose, Op::ConjugateTranspose][random.usize(..3)];
    let side = if random.bool() { Side::Left } else { Side::Right };
    let diagonal = if random.u8(..4) == 0 { Diagonal::Unit } else { Diagonal::NonUnit };
    let how = Triangular::new(uplo).side(side).op(op).diagonal(diagonal);
    // Small products keep most matrices positive definite, and a beta of 0 mends a failed one.
    let [small, beta] = [0.01, random.u8(..4).min(1).into()].map(|x: f64| T::constant(x));
    match random.u8(..36) {
        0..4 => dlaf::cholesky(grid, uplo, a),
        4..6 => dlaf::gen_to_std(grid, uplo, a, b),
        6..8 => {
            dlaf::reduction_to_band(grid, uplo, a, BandSize::Exactly(random.usize(2..9))).pending()
        }
        8 => dlaf::gen_to_std_with(grid, ProblemType::ABxLambdaX, uplo, a, b),
        9 => dlaf::triangular_solve(grid, how, T::one(), b, a),
        10 => dlaf::triangular_multiply(grid, how, small, b, a),
        11 => dlaf::cholesky_solve(grid, uplo, b, a),
        12 => dlaf::triangular_inverse(grid, uplo, diagonal, a),
        13 => dlaf::inverse_from_cholesky(grid, uplo, a),
        14 => dlaf::multiply(grid, small, (op, b), (Op::None, b), beta, a),
        15 => dlaf::hermitian_multiply(grid, side, small, (uplo, b), b, beta, a),
        16 => {
            let [alpha, beta] = [0.01, 1.0].map(T::Real::constant);
            dlaf::hermitian_rank_k_update(grid, alpha, (op, b), beta, (uplo, a))
        }
        17 => dlaf::add(grid, small, (op, b), beta, a),
        18 => dlaf::conjugate_transpose(grid, b, a),
        19 => {
            let norm = [Norm::Max, Norm::One, Norm::Infinity, Norm::Frobenius][random.usize(..4)];
            let size = wait_without_looking(&dlaf::norm(grid, norm, a)).unwrap_or(1.0);
            dlaf::scale(grid, T::from_complex((10.0 / size).into()), a)
        }
        20 => dlaf::mirror_triangle(grid, uplo, a),
        21 => dlaf::zip(grid, b, a, move |i, j, b, a| if i < j { a } else { a + small * b }),
        22 => {
            let overlap =
                wait_without_looking(&dlaf::inner_product(grid, a, a)).unwrap_or(T::one());
            dlaf::shift_diagonal(grid, T::constant(overlap.to_complex().norm().atan()), a)
        }
        23 => {
            let sums = wait_without_looking(&dlaf::row_sums(grid, a)).unwrap_or_default();
            let near_one = sums.into_iter().map(|sum| T::one() + small * small * sum);
            dlaf::scale_columns(grid, &near_one.collect::<Vec<_>>(), a)
        }
        24 => {
            let values = vec![T::Real::constant(0.1); b.size().1];
            dlaf::hermitian_function(grid, &values, b, a, |value| value)
        }
        25 => {
            let mut diagonal = wait_without_looking(&dlaf::diagonal(grid, a)).unwrap_or_default();
            diagonal.reverse();
            dlaf::set_diagonal(grid, &diagonal, a)
        }
        26 => dlaf::keep_triangle(grid, uplo, a),
        27..29 => dlaf::copy(grid, b, a),
        _ => general_call(&mut random, (side, op), grid, a, b),
    }
}

/// The routines for general matrices. Most need room for a further result, or a copy of B to factor.
fn general_call<T: Scalar>(
    random: &mut Rng,
    (side, op): (Side, Op),
    grid: &mut Grid,
    a: &mut Matrix<T>,
    b: &Matrix<T>,
) -> Pending {
    let mut other = Matrix::zeros_with(grid, b.size(), blocks(random.usize(2..7))).unwrap();
    let _ = dlaf::copy(grid, b, &mut other);
    match random.u8(..8) {
        0 => {
            let pivots = dlaf::lu(grid, a);
            dlaf::inverse_from_lu(grid, &pivots, a)
        }
        1 => {
            let pivots = dlaf::lu(grid, &mut other);
            let _ = dlaf::lu_condition(grid, &pivots, &other, 1.0);
            dlaf::lu_solve(grid, op, &pivots, &other, a)
        }
        2 => {
            let reflectors = dlaf::qr(grid, &mut other);
            match random.bool() {
                true => dlaf::apply_q(grid, side, op, &reflectors, &other, a),
                false => dlaf::form_q(grid, &reflectors, &other, a),
            }
        }
        3 => {
            let condition = wait_without_looking(&dlaf::solve(grid, op, b, a)).unwrap_or(1.0);
            dlaf::shift_diagonal(grid, T::constant(condition.atan()), a)
        }
        4 => {
            let _ = dlaf::least_squares(grid, &mut other, b, a);
            a.pending()
        }
        5 => {
            let (u, vh) = if random.bool() { (Some(&mut *a), None) } else { (None, Some(&mut *a)) };
            let values =
                wait_without_looking(&dlaf::svd(grid, &mut other, u, vh)).unwrap_or_default();
            dlaf::scale_rows(grid, &Vec::from_iter(values.into_iter().map(T::constant)), a)
        }
        6 => dlaf::polar(grid, &mut other, Some(a)),
        _ => dlaf::polar(grid, a, None),
    }
}

/// One of the eigensolvers, or all their stages one by one.
fn solve<T: Scalar>(
    choice: u64,
    grid: &mut Grid,
    a: &mut Matrix<T>,
    b: &mut Matrix<T>,
    z: &mut Matrix<T>,
) -> Pending<Spectrum<T>> {
    let (mut random, n) = (Rng::with_seed(choice), a.size().0);
    let (uplo, band) = (TRIANGLES[random.usize(..2)], random.usize(1..6));
    let all = EigenOptions::new().band_size(BandSize::Exactly(band));
    let options = [
        all,
        all.indices(n / 3..n / 2 + 1),
        all.values(0.0, 8.0),
        all.problem_type(ProblemType::BAxLambdaX),
        all.drop_below(3.0),
    ][random.usize(..5)];
    let vectors = (random.u8(..4) > 0).then_some(&mut *z);
    match random.u8(..5) {
        0 | 1 => dlaf::eigensolver(grid, uplo, a, options, vectors),
        2 => dlaf::generalized_eigensolver(
            grid,
            uplo,
            a,
            PositiveDefinite::Matrix(b),
            options,
            vectors,
        ),
        3 => dlaf::generalized_eigensolver(
            grid,
            uplo,
            a,
            PositiveDefinite::Factor(b),
            options,
            vectors,
        ),
        _ => {
            let first = dlaf::reduction_to_band(grid, uplo, a, BandSize::Exactly(band));
            let (t, second) = dlaf::band_to_tridiagonal(grid, uplo, a, band);
            let spectrum = dlaf::tridiagonal_eigensolver(grid, &t, options, vectors);
            let _ = dlaf::back_transform_band_to_tridiagonal(grid, &second, z);
            let _ = dlaf::back_transform_reduction_to_band(grid, &first, a, z);
            spectrum
        }
    }
}

/// Mostly on the diagonal, where it is positive definite if the matrix is.
fn square<T>(random: &mut Rng, len: usize, a: &Matrix<T>) -> (Range<usize>, Range<usize>) {
    let top = random.usize(..=a.size().0 - len);
    let left = if random.u8(..4) == 0 { random.usize(..=a.size().1 - len) } else { top };
    (top..top + len, left..left + len)
}

/// Four squares of one size around a point of the diagonal.
fn quarters(random: &mut Rng, order: usize) -> [(Range<usize>, Range<usize>); 4] {
    let middle = random.usize(order / 3..=order - order / 3);
    let len = middle.min(order - middle);
    let halves = [middle - len..middle, middle..middle + len];
    [0, 1, 2, 3].map(|k| (halves[k / 2].clone(), halves[k % 2].clone()))
}

impl<T: Scalar> Run<T> {
    fn execute(
        seed: u64,
        (rank, ranks): (usize, usize),
        on_gpus: bool,
        disturbed: bool,
    ) -> (Vec<String>, usize) {
        let mut program = Rng::with_seed(seed);
        let mut whims = disturbed.then(|| Rng::with_seed(digest((seed, rank))));
        let gpus = TestGpus::new(digest((seed, rank, disturbed)));
        let options = match &mut whims {
            None => RuntimeOptions::new().threads(1),
            Some(whims) => {
                let options = RuntimeOptions::new().threads(whims.usize(1..=3));
                let options = options.cuda_aware_mpi(whims.bool() && gpus.0.is_some());
                before_each_message(
                    before_each_kernel(options, delays(whims.u64(..))),
                    delays(whims.u64(..)),
                )
            }
        };
        let mut runtime = gpus.runtime(with_fine_grain(options, program.bool()));
        let rows = program
            .choice((1..=ranks).filter(|rows| ranks.is_multiple_of(*rows)).collect::<Vec<_>>())
            .unwrap();
        let rank_order = if program.bool() { RankOrder::RowMajor } else { RankOrder::ColumnMajor };
        let mut grids = vec![runtime.grid_with_order(rows, ranks / rows, rank_order).unwrap()];
        let mut devices = vec![Device::HOST];
        if on_gpus {
            let grid = &mut grids[0];
            devices.extend([runtime.gpu(grid).unwrap(), runtime.gpu_numbered(grid, 0).unwrap()]);
        }
        let (order, (matrices, kept, spectra, log)) = (program.usize(0..20), Default::default());
        let mut run = Self {
            program,
            whims,
            runtime,
            grids,
            devices,
            matrices,
            order,
            kept,
            spectra,
            log,
            calls: 0,
        };
        run.matrices = (0..4).map(|_| run.new_matrix()).collect();

        (0..80).for_each(|_| run.step());
        (0..4).for_each(|index| run.gather(index));
        run.log.extend(run.kept.iter().map(|pending| format!("{:?}", pending.wait())));
        run.log.extend(run.spectra.iter().map(|pending| format!("{:?}", pending.wait())));
        (run.log, run.calls)
    }

    /// Mostly good, and sometimes of the wrong size, indefinite or not finite.
    fn new_matrix(&mut self) -> Matrix<T> {
        let (random, (rows, cols)) = (&mut self.program, self.grids[0].shape());
        let n = self.order + usize::from(random.u8(..25) == 0);
        let mut a = positive_definite::<T>(n, random.u64(..));
        if n > 0 && random.u8(..10) == 0 {
            let i = random.usize(..n);
            a[(i, i)].re = if random.bool() { -1.0 } else { f64::NAN };
        }
        let block = random.usize(3..9);
        let tiling = Tiling::new().block_size(block, block + usize::from(random.u8(..10) == 0));
        let tiling = tiling.source_rank(random.usize(..rows), random.usize(..cols));
        self.grids[0].set_device(self.devices[random.usize(..self.devices.len())].clone());
        Matrix::from_array_with(&self.grids[0], tiling, a.mapv(T::from_complex).view()).unwrap()
    }

    fn step(&mut self) {
        if let Some(whims) = &mut self.whims
            && whims.u8(..30) == 0
        {
            std::thread::sleep(Duration::from_micros(whims.u64(..3000)));
        }
        self.program.shuffle(&mut self.matrices);
        self.program.shuffle(&mut self.grids);
        let choices = [self.program.u64(..), self.program.u64(..)];
        match (self.program.u8(..100), &mut self.grids[..], &mut self.matrices[..]) {
            (0..3, [grid, ..], [a, ..]) => {
                *a = a
                    .to_device(grid, &self.devices[choices[0] as usize % self.devices.len()])
                    .unwrap();
            }
            (0..18, ..) => self.matrices[0] = self.new_matrix(),
            (18..22, _, [a, ..]) => {
                a.fill_with(|i, j| T::from_complex(((i.min(j) + 1) as f64).into()))
            }
            (22..30, ..) => self.gather(0),
            (30..34, [parent, ..], _) => {
                let fork = self.runtime.fork(parent).unwrap();
                self.grids.push(fork);
            }
            (34..36, ..) => {
                let (rows, cols) = self.grids[0].shape();
                self.grids.push(self.runtime.grid(cols, rows).unwrap());
            }
            (36..40, [_, _, ..], _) => drop(self.grids.pop()),
            (40..50, [first, second, ..], [a, b, shared, _]) => {
                let shared = &*shared;
                let pending = std::thread::scope(|scope| {
                    let other = scope.spawn(|| call(choices[0], first, a, shared));
                    [call(choices[1], second, b, shared), other.join().unwrap()]
                });
                pending.into_iter().for_each(|pending| self.settle(pending));
            }
            (50..58, [grid, ..], [a, b, z, ..]) => {
                let spectrum = solve(choices[0], grid, a, b, z);
                self.spectra.extend(self.program.bool().then_some(spectrum));
                self.settle(self.matrices[0].pending());
            }
            (58..64, [grid, ..], [a, b, ..]) => {
                let (mut random, len) =
                    (Rng::with_seed(choices[1]), self.program.usize(..=self.order));
                let ((rows, cols), (b_rows, b_cols)) =
                    (square(&mut random, len, a), square(&mut random, len, b));
                let (mut a, b) = (a.part_mut(rows, cols).unwrap(), b.part(b_rows, b_cols).unwrap());
                let pending = call(choices[0], grid, &mut a, &b);
                self.settle(pending);
            }
            (64..70, [first, second, ..], [a, shared, ..]) => {
                let [mut top, _, _, mut bottom] =
                    a.parts_mut(quarters(&mut self.program, self.order)).unwrap();
                let shared = shared.part(..top.size().0, ..top.size().0).unwrap();
                let pending = std::thread::scope(|scope| {
                    let other = scope.spawn(|| call(choices[0], first, &mut top, &shared));
                    [call(choices[1], second, &mut bottom, &shared), other.join().unwrap()]
                });
                pending.into_iter().for_each(|pending| self.settle(pending));
            }
            (64..76, [grid, ..], [a, ..]) => {
                let [mut a, mut z, mut other, mut b] =
                    a.parts_mut(quarters(&mut self.program, self.order)).unwrap();
                let pending = match self.program.u8(..5) {
                    0 => {
                        self.spectra.push(solve(choices[0], grid, &mut a, &mut b, &mut z));
                        z.pending()
                    }
                    1 => {
                        a.fill_with(|i, j| T::from_complex(((i.min(j) + 1) as f64).into()));
                        call(choices[0], grid, &mut other, &a)
                    }
                    _ => call(choices[0], grid, &mut b, &a),
                };
                self.settle(pending);
            }
            (_, [grid, ..], [a, b, ..]) => {
                let pending = call(choices[0], grid, a, b);
                self.settle(pending);
            }
            _ => unreachable!("there are always matrices and a grid"),
        }
    }

    fn settle(&mut self, pending: Pending) {
        self.calls += 1;
        if self.whims.as_mut().is_none_or(|whims| whims.u8(..8) == 0) {
            wait_without_looking(&pending);
        }
        // Looking at a refusal gives its matrices back, so all ranks do that or none.
        if self.program.u8(..4) == 0 {
            self.log.push(format!("{:?}", pending.wait()));
        }
        self.kept.extend(self.program.bool().then_some(pending));
    }

    fn gather(&mut self, index: usize) {
        self.calls += 1;
        self.log.push(format!(
            "{:?}",
            self.matrices[index].to_array(&mut self.grids[0]).map(|whole| bits(&whole))
        ));
    }
}

fn stress(ranks: usize, on_gpus: bool) {
    on_ranks(ranks, || {
        let setting = |name, default| {
            std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap())
        };
        let (first, wanted) = (setting("DLAF_STRESS_SEED", 1), setting("DLAF_STRESS_CALLS", 400));
        let rank = runtime(1).world_rank().unwrap();
        let (mut seed, mut calls, mut entries, mut good) = (first, 0, 0, 0);
        let mut resident = Vec::new();
        while calls < wanted {
            if rank == 0 {
                // Ahead of the run, so that a hang shows its seed too.
                println!("DLAF_STRESS_SEED={seed}");
            }
            let execute = [
                Run::<f64>::execute,
                Run::<C64>::execute,
                Run::<f32>::execute,
                Run::<dlaf::Complex<f32>>::execute,
            ];
            let [(expected, _), (found, count)] = [false, true].map(|disturbed| {
                execute[seed as usize % 4](seed, (rank, ranks), on_gpus, disturbed)
            });
            for (found, expected) in found.iter().zip(&expected) {
                assert_eq!(found, expected, "DLAF_STRESS_SEED={seed} on {ranks} ranks");
            }
            assert_eq!(found.len(), expected.len());
            good += found.iter().filter(|entry| entry.starts_with("Ok")).count();
            (seed, calls, entries) = (seed + 1, calls + count as u64, entries + found.len());
            same_on_all_ranks((seed - 1, found));
            resident.push(memory_status("VmRSS:"));
        }
        // The allocator takes some programs to settle.
        let settled = resident[..=resident.len() / 2].iter().max().unwrap();
        let growth = resident[resident.len() - 1].saturating_sub(*settled);
        assert!(wanted < 10_000 || growth < 4 << 20, "{growth} bytes more in the second half");
        assert!(
            wanted < 400 || 4 * good > entries,
            "too few calls succeed for the bits to be tested"
        );
        if rank == 0 {
            eprintln!(
                "{ranks} ranks: {calls} disturbed calls from seeds {first}..{seed}; {good} of {entries} results were no error; {growth} bytes more in the second half"
            );
        }
    });
}

#[test]
fn random_programs_on_two_ranks_give_the_undisturbed_bits() {
    stress(2, false);
}

#[test]
fn random_programs_on_four_ranks_give_the_undisturbed_bits() {
    stress(4, false);
}

#[test]
fn random_programs_on_six_ranks_give_the_undisturbed_bits() {
    stress(6, false);
}

#[test]
fn random_programs_across_devices_on_one_rank_give_the_undisturbed_bits() {
    stress(1, true);
}

#[test]
fn random_programs_across_devices_on_four_ranks_give_the_undisturbed_bits() {
    stress(4, true);
}
