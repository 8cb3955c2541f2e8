//! The peers under mpirun: ScaLAPACK, and ELPA on its arrays.

use std::ffi::{c_char, c_int};

use dlaf::{Complex, Scalar};
use dlaf_miniapps::World;

use crate::elpa::Elpa;
use crate::fortran::{Workspaces, at, call, spelt};
use crate::routine::{BLOCKS, Routine, Size};
use crate::{Contestant, Sample, checksum, lapack, time};

#[link(name = "scalapack-openmpi")]
unsafe extern "C" {
    fn Cblacs_get(context: c_int, what: c_int, value: &mut c_int);
    fn Cblacs_gridinit(context: &mut c_int, order: *const c_char, rows: c_int, cols: c_int);
    fn Cblacs_gridinfo(
        context: c_int,
        rows: &mut c_int,
        cols: &mut c_int,
        row: &mut c_int,
        col: &mut c_int,
    );
    fn Cblacs_gridexit(context: c_int);
}

/// `p?sygvx` finds the vectors by inverse iteration. Programs that want speed call these instead.
const GENERALIZED: &str = "p?potrf, p?syngst, p?syevd and p?trsm";
const ELPA: [&str; 2] = ["ELPA one-stage", "ELPA two-stage"];

/// Every routine, grid and block size that could do the job.
pub fn candidates<'w, T: Scalar>(
    (world, elpa): (&'w World, Option<&'w Elpa>),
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
                lapack::set_threads(threads);
                Sample::typical(|| run::<T>((world, elpa), (routine, name), size, (grid, block)))
            };
            candidates.push((
                format!("{}, grid {}x{}, block {block}", spelt::<T>(name), grid.0, grid.1),
                Box::new(run),
            ));
        }
    }
    candidates
}

/// This rank's part of a block-cyclic matrix.
pub struct Local<T> {
    pub entries: Vec<T>,
    pub descriptor: [c_int; 9],
    pub position: (c_int, c_int),
    rows: Vec<usize>,
    pub cols: Vec<usize>,
}

impl<T: Scalar> Local<T> {
    fn new(
        context: c_int,
        ([order, columns], block, padding): ([usize; 2], usize, usize),
        entry: impl Fn(usize, usize) -> Complex<f64>,
    ) -> Self {
        let (mut shape, mut position) = ((0, 0), (0, 0));
        // SAFETY: the context is live.
        unsafe {
            Cblacs_gridinfo(context, &mut shape.0, &mut shape.1, &mut position.0, &mut position.1)
        };
        let mine = |len, me: c_int, ranks: c_int| {
            (0..len).filter(move |index| index / block % ranks as usize == me as usize)
        };
        let rows: Vec<_> = mine(order, position.0, shape.0).chain(order..order + padding).collect();
        let cols: Vec<_> = mine(columns, position.1, shape.1).collect();
        let entries = cols
            .iter()
            .flat_map(|&j| rows.iter().map(move |&i| (i, j)))
            .map(|(i, j)| T::from_complex(entry(i, j)))
            .collect();
        let (n, block) = (order as c_int, block as c_int);
        Self {
            entries,
            descriptor: [1, context, n, columns as c_int, block, block, 0, 0, rows.len() as c_int],
            position,
            rows,
            cols,
        }
    }
}

fn run<T: Scalar>(
    (world, elpa): (&World, Option<&Elpa>),
    (routine, name): (Routine, &str),
    Size { order, columns }: Size,
    (grid, block): ((usize, usize), usize),
) -> Sample {
    let mut context = 0;
    // SAFETY: MPI is running, and the grid has all its ranks.
    unsafe {
        Cblacs_get(0, 0, &mut context);
        Cblacs_gridinit(&mut context, c"C".as_ptr(), grid.0 as c_int, grid.1 as c_int);
    }
    // A leading dimension that is a power of two would slow ScaLAPACK down. ELPA takes no padding.
    let stages = ELPA.iter().position(|&solver| solver == name);
    let layout = |used: bool, columns, block| {
        (
            [order, columns].map(|len| len * usize::from(used)),
            block,
            if stages.is_some() { 0 } else { 8 },
        )
    };
    let mut a =
        Local::<T>::new(context, layout(true, columns, block), |i, j| routine.a()(order, i, j));
    let mut b = Local::new(context, layout(routine.b().is_some(), order, block), |i, j| {
        routine.b().map_or(Complex::ZERO, |b| b(order, i, j))
    });
    let mut c = Local::new(
        context,
        layout(
            routine.has_output(),
            columns,
            if routine == Routine::Redistribute { BLOCKS[1] } else { block },
        ),
        |_, _| Complex::ONE,
    );
    let mut values = vec![T::Real::from_complex(Complex::ZERO); order];
    let seconds = match elpa.zip(stages) {
        Some((elpa, index)) => elpa.solve(
            world,
            index as c_int + 1,
            (&mut a, routine.b().and(Some(&mut b))),
            &mut values,
            &mut c,
        ),
        None => timed(world, name, [&mut a, &mut b, &mut c], &mut values),
    };
    // SAFETY: the context is live, and is not used again.
    unsafe { Cblacs_gridexit(context) };
    if routine.solves() {
        return Sample::of(seconds, values);
    }
    let result = if routine.has_output() { c } else { a };
    Sample { seconds, checksum: checksum(world, &result.rows, &result.cols, &result.entries) }
}

fn timed<T: Scalar>(
    world: &World,
    name: &str,
    [a, b, c]: [&mut Local<T>; 3],
    values: &mut [T::Real],
) -> f64 {
    let [_, context, order, columns, block, ..] = a.descriptor;
    // With less than this, `p?syngst` only calls `p?sygst`.
    let (enough, factors, mut info) = ((3 * order + block) * block, [T::one(), T::zero()], 0);
    let (mut work, mut scale) = (vec![T::one(); enough as usize], T::zero());
    let [n, k, first, one, zero, context, enough] =
        at![&order, &columns, &1, &factors[0], &factors[1], &context, &enough];
    let [work, scale, values, status] = at![&mut work[..], &mut scale, values, &mut info];
    let [lower, plain, adjoint, vectors] = at![b"L", b"N", b"C", b"V"];
    let [a, b, c] = [a, b, c].map(|x| at![&mut x.entries[..], &1, &1, &x.descriptor]);

    // SAFETY: the arrays are as their descriptors say, and the workspaces as the routines ask.
    let call = |name: &str, arguments: &[&[usize]]| unsafe { call::<T>(name, &arguments.concat()) };
    let potrf = |x: &[usize]| call("p?potrf", &[&[lower, n], x, &[status]]);
    let syngst = || call("p?syngst", &[&[first, lower, n], &a, &b, &[scale, work, enough, status]]);
    let trsm = |op, x: &[usize]| call("p?trsm", &[&[lower, lower, op, plain, n, k, one], &b, x]);
    let syevd = |room: &[usize]| {
        call("p?syevd", &[&[vectors, lower, n], &a, &[values], &c, room, &[status]])
    };
    if name.ends_with("gst") {
        potrf(&b);
    }
    let mut room = name
        .contains("syevd")
        .then(|| Workspaces::<T>::new((3 * order + block) as usize * block as usize, syevd));
    let room = room.as_mut().map_or(Vec::new(), Workspaces::arguments);
    let seconds = time(world, || match name {
        "p?potrf" => potrf(&a),
        "p?sygst" => call(name, &[&[first, lower, n], &a, &b, &[scale, status]]),
        "p?syngst" => syngst(),
        "p?gemm" => call(name, &[&[plain, plain, n, k, n, one], &b, &a, &[zero], &c]),
        "p?trsm" => trsm(plain, &a),
        "p?trtri" => call(name, &[&[lower, plain, n], &a, &[status]]),
        "p?potri" => call(name, &[&[lower, n], &a, &[status]]),
        "p?gemr2d" => call(name, &[&[n, n], &a, &c, &[context]]),
        "p?syevd" => syevd(&room),
        _ => {
            potrf(&b);
            syngst();
            syevd(&room);
            trsm(adjoint, &c);
        }
    });
    assert_eq!(info, 0);
    seconds
}
