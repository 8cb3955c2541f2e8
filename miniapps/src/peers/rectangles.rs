//! ScaLAPACK's factorizations of a matrix of any shape.

use std::cell::Cell;
use std::ffi::c_int;

use dlaf::Scalar;

use super::fortran::{Workspaces, at, call, is_complex, spelt};
use super::{Done, Job, Local, Peer, time};
use crate::{Failure, Result, World};

pub(super) fn run<T: Scalar>(
    (peer, world): (&Peer, &World),
    job: &Job,
    [a, b, c]: [&mut Local<T>; 3],
) -> Result<Done<T>> {
    let [_, _, rows, cols, block, ..] = a.descriptor;
    let (order, info) = (rows.min(cols), Cell::new(0 as c_int));
    let (mut pivots, mut taus) =
        (vec![0 as c_int; a.rows.len() + block as usize], vec![T::one(); a.cols.len() + 1]);
    let (mut values, mut reals) = (
        vec![T::Real::constant(0.0); order as usize],
        vec![T::Real::constant(0.0); 4 * rows.max(cols) as usize + 8],
    );
    let [m, n, k, swaps, tau, s, status] =
        at![&rows, &cols, &order, &mut pivots[..], &mut taus[..], &mut values[..], &info];
    let ([wanted], real_room) = (at![if c.is_empty() { b"N" } else { b"V" }], at![&mut reals[..]]);
    let [x, u, vh] = [&mut *a, b, &mut *c].map(|x| at![&mut x.entries[..], &1, &1, &x.descriptor]);

    let call = |name: &str, arguments: &[&[usize]]| {
        // SAFETY: the arrays are as their descriptors say, and the workspaces as the routines ask.
        unsafe { call::<T>(peer, name, &[&arguments.concat()[..], &[status]].concat()) }?;
        match info.get() {
            // An LU completes on a singular matrix.
            info if info == 0 || info > 0 && matches!(job, Job::Lu) => Ok(()),
            info => Err(Failure::Computation(format!("{} gave info {info}", spelt::<T>(name)))),
        }
    };
    let factor = |room: &[usize]| match job {
        Job::Lu => call("p?getrf", &[&[m, n], &x, &[swaps]]),
        Job::Qr => call("p?geqrf", &[&[m, n], &x, &[tau], &room[..2]]),
        _ => {
            let reals = &real_room[..usize::from(is_complex::<T>())];
            call("p?gesvd", &[&[wanted, wanted, m, n], &x, &[s], &u, &vh, &room[..2], reals])
        }
    };
    let mut room =
        (!matches!(job, Job::Lu)).then(|| Workspaces::<T>::new(0, factor)).transpose()?;
    let (room, mut result) = (room.as_mut().map_or(Vec::new(), Workspaces::arguments), Ok(()));
    let seconds = time(world, || result = factor(&room));
    result?;

    if matches!(job, Job::Qr) && !c.is_empty() {
        let len = c.entries.len();
        c.entries.copy_from_slice(&a.entries[..len]);
        let name = if is_complex::<T>() { "p?ungqr" } else { "p?orgqr" };
        let form = |room: &[usize]| call(name, &[&[m, k, k], &vh, &[tau], &room[..2]]);
        form(&Workspaces::<T>::new(0, form)?.arguments())?;
    }
    // Each process column has the pivots of its rows.
    let mut all = vec![0.0; if matches!(job, Job::Lu) { order as usize } else { 0 }];
    for (&row, pivot) in a.rows.iter().zip(pivots).filter(|_| a.position[1] == 0) {
        all.get_mut(row).into_iter().for_each(|all| *all = (pivot - 1).into());
    }
    world.sum(&mut all);
    Ok(Done {
        seconds,
        values,
        first_vector: 0,
        pivots: all.into_iter().map(|row| row as usize).collect(),
    })
}
