//! The peer in Rust: faer's Cholesky, on its own threads.

use dlaf_miniapps::{World, random_positive_definite};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, Par};

use crate::{Sample, time};

pub fn cholesky(n: usize, threads: usize) -> Sample {
    // A leading dimension that is a power of two would slow it down.
    let mut padded = Mat::from_fn(n + 8, n, |i, j| random_positive_definite(n, i, j).re);
    let (mut a, par) = (padded.subrows_mut(0, n), Par::rayon(threads));
    let mut room = MemBuffer::new(cholesky_in_place_scratch::<f64>(n, par, Default::default()));
    let seconds = time(&World::new(true), || {
        let (a, stack) = (a.as_mut(), MemStack::new(&mut room));
        cholesky_in_place(a, Default::default(), par, stack, Default::default())
            .expect("it is positive definite");
    });
    Sample::of(crate::Routine::Cholesky, seconds, (0..n).map(|j| a[(j, j)]))
}
