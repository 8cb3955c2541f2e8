//! The peers under mpirun: ScaLAPACK, and ELPA on its arrays.

use dlaf::{Scalar, Uplo};
use dlaf_miniapps::peers::fortran::spelt;
use dlaf_miniapps::peers::{Blacs, Job, Local, Peer, Solver};
use dlaf_miniapps::{Result, World};

use crate::routine::{BLOCKS, Formula, Routine, Size};
use crate::{Contestant, Sample};

#[link(name = "scalapack-openmpi")]
unsafe extern "C" {
    safe fn Cblacs_pinfo(rank: &mut std::ffi::c_int, ranks: &mut std::ffi::c_int);
}

/// `p?sygvx` finds the vectors by inverse iteration. Programs that want speed call these instead.
const GENERALIZED: &str = "p?potrf, p?syngst, p?syevd and p?trsm";
const ELPA: [&str; 2] = ["ELPA one-stage", "ELPA two-stage"];

/// Every routine, grid and block size that could do the job.
pub fn candidates<'w, T: Scalar>(
    (world, elpa): (&'w World, Option<&'w Peer>),
    (routine, size): (Routine, Size),
    (ranks, threads): (usize, usize),
    blocks: &[usize],
) -> Vec<Contestant<'w>> {
    let mut names = match routine {
        Routine::Cholesky => vec!["p?potrf"],
        Routine::GenToStd => vec!["p?sygst", "p?syngst"],
        Routine::Multiply => vec!["p?gemm"],
        Routine::Solve => vec!["p?trsm"],
        Routine::TriangularInverse => vec!["p?trtri"],
        Routine::Inverse => vec!["p?potri"],
        Routine::Redistribute => vec!["p?gemr2d"],
        Routine::Eigensolver => vec!["p?syevd"],
        Routine::Generalized => vec![GENERALIZED],
        Routine::Lu => vec!["p?getrf"],
        Routine::Qr | Routine::TallQr => vec!["p?geqrf"],
        Routine::Svd => vec!["p?gesvd"],
        Routine::Band | Routine::Tenth | Routine::Values => vec![],
    };
    if routine.solves() && elpa.is_some() {
        names.extend(ELPA);
    }
    let blocks = if routine == Routine::Redistribute { &BLOCKS[..1] } else { blocks };
    // `p?syevd` gives wrong eigenvalues for a matrix of one block.
    let blocks: Vec<_> =
        blocks.iter().filter(|&&block| block < size.order || !routine.solves()).collect();
    let mut candidates: Vec<Contestant> = Vec::new();
    for grid in
        (1..=ranks).filter(|&rows| ranks.is_multiple_of(rows)).map(|rows| (rows, ranks / rows))
    {
        for (&name, &block) in
            names.iter().flat_map(|name| blocks.iter().map(move |&block| (name, block)))
        {
            let run = move || {
                Peer::linked().set_threads(threads);
                Sample::typical(|| {
                    run::<T>((world, elpa), (routine, name), size, (grid, block))
                        .expect("the peer succeeds")
                })
            };
            candidates.push((
                format!("{}, grid {}x{}, block {block}", spelt::<T>(name), grid.0, grid.1),
                Box::new(run),
            ));
        }
    }
    candidates
}

fn run<T: Scalar>(
    (world, elpa): (&World, Option<&Peer>),
    (routine, name): (Routine, &str),
    Size { order, columns }: Size,
    (grid, block): ((usize, usize), usize),
) -> Result<Sample> {
    let (linked, mut rank) = (Peer::linked(), 0);
    Cblacs_pinfo(&mut rank, &mut 0);
    let grid = Blacs::new(&linked, grid, rank as usize)?;
    let (peer, solver) = match elpa.zip(ELPA.iter().position(|&solver| solver == name)) {
        Some((elpa, index)) => (elpa, Solver::Elpa(index as i32 + 1)),
        None => (&linked, Solver::Scalapack),
    };
    let matrix = |entry: Option<Formula>, columns, block| -> Result<Local<T>> {
        let mut local = Local::new(
            &grid,
            entry.map_or([0; 2], |_| [order, columns]),
            [block; 2],
            solver.padding(),
        )?;
        for (j, entry) in local.cols.iter().filter_map(|&j| Some((j, entry?))) {
            for &i in &local.rows {
                let place = local.place((i, j));
                local.entries[place] = T::from_complex(entry(order, i, j));
            }
        }
        Ok(local)
    };
    let (mut a, mut b) =
        (matrix(Some(routine.a()), columns, block)?, matrix(routine.b(), order, block)?);
    let block = if routine == Routine::Redistribute { BLOCKS[1] } else { block };
    let mut c = matrix(routine.has_output().then_some(|_, _, _| 1.0.into()), columns, block)?;
    let job = match routine {
        Routine::Cholesky => Job::Cholesky,
        Routine::GenToStd => {
            peer.run(world, (solver, &Job::Cholesky, Uplo::Lower), [&mut b, &mut a, &mut c])?;
            Job::GenToStd { with_workspace: name == "p?syngst" }
        }
        Routine::Multiply => Job::Multiply,
        Routine::Solve => Job::Triangular { solves: true, letters: *b"LNN" },
        Routine::TriangularInverse => Job::TriangularInverse(b'N'),
        Routine::Inverse => Job::InverseFromFactor,
        Routine::Redistribute => Job::Redistribute,
        Routine::Lu => Job::Lu,
        Routine::Qr | Routine::TallQr => Job::Qr,
        Routine::Svd => Job::Svd,
        _ => Job::Eigenpairs(0..order),
    };
    let done = peer.run(world, (solver, &job, Uplo::Lower), [&mut a, &mut b, &mut c])?;
    if routine.solves() || routine == Routine::Svd {
        return Ok(Sample::of(routine, done.seconds, done.values));
    }
    let result = if routine.has_output() { c } else { a };
    let diagonal = result.cols.iter().filter(|j| result.rows.binary_search(j).is_ok());
    let own =
        Sample::of(routine, done.seconds, diagonal.map(|&j| result.entries[result.place((j, j))]));
    let mut sum = [own.checksum];
    world.sum(&mut sum);
    Ok(Sample { checksum: sum[0], ..own })
}
