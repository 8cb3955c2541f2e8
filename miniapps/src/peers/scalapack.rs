//! Each job as a program that wants speed would give it to ScaLAPACK.

use std::cell::Cell;
use std::ffi::c_int;

use dlaf::{Scalar, Uplo};

use super::fortran::{Workspaces, at, call, spelt};
use super::{Done, Job, Local, Peer, time};
use crate::{Failure, Result, World};

pub(super) fn run<T: Scalar>(
    (peer, world): (&Peer, &World),
    (job, uplo): (&Job, Uplo),
    [a, b, c]: [&mut Local<T>; 3],
) -> Result<Done<T>> {
    let [_, context, order, columns, block, ..] = a.descriptor;
    let (is_generalized, has_vectors) = (!b.is_empty(), !c.is_empty());
    let wanted = if let Job::Eigenpairs(wanted) = job { wanted.clone() } else { 0..0 };
    let bounds = [wanted.start + 1, wanted.end, wanted.len()].map(|index| index as c_int);
    // With less than this, `p?syngst` only calls `p?sygst`.
    let enough = (2 * a.rows.len() + a.cols.len() + 4 * block.min(order) as usize)
        * block.min(order) as usize;
    let (factors, info, length) = ([T::one(), T::zero()], Cell::new(0 as c_int), enough as c_int);
    let (mut work, mut scale, mut found) = (vec![T::one(); enough], T::zero(), [0 as c_int; 2]);
    let mut values = vec![T::Real::constant(0.0); order as usize];
    let [n, k, first, one, zero, context, length] =
        at![&order, &columns, &1, &factors[0], &factors[1], &context, &length];
    let ([lowest, highest, count], [found, found_vectors]) =
        (at![&bounds[0], &bounds[1], &bounds[2]], found.each_mut().map(|x| at![x][0]));
    let [work, scale, w, status] = at![&mut work[..], &mut scale, &mut values[..], &info];
    let [left, plain, by_index] = at![b"L", b"N", b"I"];
    let [triangle, back] = if uplo == Uplo::Lower { at![b"L", b"C"] } else { at![b"U", b"N"] };
    let [vectors] = at![if has_vectors { b"V" } else { b"N" }];
    let [a, b, c] = [a, b, c].map(|x| at![&mut x.entries[..], &1, &1, &x.descriptor]);
    let c = if has_vectors { c } else { a };

    let call = |name: &str, arguments: &[&[usize]]| {
        // SAFETY: the arrays are as their descriptors say, and the workspaces as the routines ask.
        unsafe { call::<T>(peer, name, &arguments.concat()) }?;
        match info.get() {
            0 => Ok(()),
            info => Err(Failure::Computation(format!("{} gave info {info}", spelt::<T>(name)))),
        }
    };
    let potrf = |x: &[usize]| call("p?potrf", &[&[triangle, n], x, &[status]]);
    let syngst =
        || call("p?syngst", &[&[first, triangle, n], &a, &b, &[scale, work, length, status]]);
    // `p?syevd` is the fastest, but always finds all eigenpairs.
    let solve = |room: &[usize]| match has_vectors && wanted.len() == order as usize {
        true => call("p?syevd", &[&[vectors, triangle, n], &a, &[w], &c, room, &[status]]),
        false => {
            let range = [zero, zero, lowest, highest, found, found_vectors, w];
            call("p?syevr", &[&[vectors, by_index, triangle, n], &a, &range, &c, room, &[status]])
        }
    };
    let mut room = matches!(job, Job::Eigenpairs(_))
        .then(|| Workspaces::<T>::new(enough, solve))
        .transpose()?;
    let (room, mut result) = (room.as_mut().map_or(Vec::new(), Workspaces::arguments), Ok(()));
    // `p?sygvx` would find the vectors by inverse iteration.
    let generalized = || {
        potrf(&b).and_then(|()| syngst()).and_then(|()| solve(&room))?;
        let solved = has_vectors
            .then(|| call("p?trsm", &[&[left, triangle, back, plain, n, count, one], &b, &c]));
        solved.unwrap_or(Ok(()))
    };
    let seconds = time(world, || {
        result = match job {
            Job::Cholesky => potrf(&a),
            Job::GenToStd { with_workspace: true } => syngst(),
            Job::GenToStd { .. } => {
                call("p?sygst", &[&[first, triangle, n], &a, &b, &[scale, status]])
            }
            Job::Multiply => call("p?gemm", &[&[plain, plain, n, k, n, one], &b, &a, &[zero], &c]),
            Job::Triangular { solves, letters } => {
                let [side, op, diagonal] = at![&letters[0], &letters[1], &letters[2]];
                call(
                    if *solves { "p?trsm" } else { "p?trmm" },
                    &[&[side, triangle, op, diagonal, n, k, one], &b, &a],
                )
            }
            Job::TriangularInverse(diagonal) => {
                call("p?trtri", &[&[triangle], &at![diagonal], &[n], &a, &[status]])
            }
            Job::InverseFromFactor => call("p?potri", &[&[triangle, n], &a, &[status]]),
            Job::Redistribute => call("p?gemr2d", &[&[n, k], &a, &c, &[context]]),
            Job::Eigenpairs(_) if is_generalized => generalized(),
            Job::Eigenpairs(_) => solve(&room),
            Job::Lu | Job::Qr | Job::Svd => unreachable!("they are on rectangles"),
        }
    });
    values[wanted.len()..].fill(T::Real::constant(0.0));
    values.rotate_right(wanted.start);
    result.map(|()| Done { seconds, values, first_vector: 0, pivots: Vec::new() })
}
