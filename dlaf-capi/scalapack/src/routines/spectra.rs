//! The eigensolvers and the SVD.

use std::ffi::c_int;
use std::iter::repeat_n;

use dlaf_capi::dlaf::{self, Grid, Matrix, Norm, Result, Scalar, Spectrum};
use dlaf_capi::hermitian::{Eigenproblem, Metric, Wanted};
use dlaf_capi::{Job, Tiles, Use};

use crate::arguments::Arguments;
use crate::reader::Reader;
use crate::workspace;

/// What the SVD takes beside its operands, in multiples of one.
const SVD_WORKSPACE: usize = 4;

fn wanted<T: Scalar>(reader: &mut Reader, order: usize) -> Wanted {
    let &Arguments { range, il, iu, vl, vu, .. } = reader.arguments;
    match reader.letter(range, &[(b'A', 'A'), (b'I', 'I'), (b'V', 'V')]) {
        'A' => Wanted::Indices(0..order),
        'I' => {
            let first = reader.number(il, (1, order.max(1)));
            Wanted::Indices(first - 1..reader.number(iu, (first.min(order), order)))
        }
        _ => {
            let [lower, upper]: [f64; 2] =
                [vl, vu].map(|bound| reader.scalar::<T::Real>(bound).into());
            reader.checks.require(vu.place(), lower < upper || order == 0);
            Wanted::Values(lower, upper)
        }
    }
}

pub fn eigensolver<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let &Arguments { jobz, range, n, a, b, abstol, m, nz, w, z, .. } = reader.arguments;
    let &Arguments { orfac, iwork, ifail, iclustr, gap, .. } = reader.arguments;
    let (order, uplo, vectors) = (reader.size(n), reader.uplo(), reader.wants_vectors(jobz));
    let (a, wanted) = (reader.array(a, (order, order)), wanted::<T>(reader, order));
    let metric = b.exists().then(|| Metric {
        problem: reader.problem_type(),
        b: reader.array(b, (order, order)),
        is_factored: false,
    });
    // `p?sygvx` and `p?syevd` look at Z's description even when there are no vectors.
    if b.exists() || (iwork.exists() && !range.exists()) {
        reader
            .arguments
            .following(z)
            .iter()
            .for_each(|argument| argument.require(&mut reader.checks));
    }
    let uses = [(m, true), (w, order > 0), (nz, vectors), (orfac, vectors), (iclustr, vectors)];
    for (output, is_used) in
        uses.into_iter().chain([ifail, gap].map(|output| (output, vectors && order > 0)))
    {
        reader.output(output, is_used && (range.exists() || order > 0));
    }
    let columns = if let Wanted::Indices(range) = &wanted { range.len() } else { order };
    let z = vectors.then(|| reader.array(z, (order, columns)));
    let problem = Eigenproblem { uplo, a, metric, wanted, z };
    reader.least_workspace =
        range.exists().then(|| workspace::for_selection(reader.arguments, &problem));

    let ranks = reader.checks.ranks.shape.0 * reader.checks.ranks.shape.1;
    // SAFETY: the outputs have the documented lengths.
    let job = problem.job(move |spectrum: Spectrum<T>| unsafe {
        let count = spectrum.values().len();
        m.write([count as c_int]);
        w.write(spectrum.values().iter().copied());
        if vectors {
            // All vectors have converged, and no cluster has been left unorthogonalized.
            nz.write([count as c_int]);
            ifail.write(repeat_n::<c_int>(0, count));
            iclustr.write(repeat_n::<c_int>(0, 2 * ranks));
            gap.write(repeat_n(T::Real::constant(-1.0), ranks));
        }
    });
    // With a tolerance of its own, bisection finds more digits of some graded matrices than we
    // do. Without one it is accurate only in norm, as `p?syevd` and `p?syevr` are.
    let has_tolerance = abstol.exists() && reader.scalar::<T::Real>(abstol).into() > 0.0;
    job.declining(move |grid, matrices| {
        let mut a_and_b = matrices[..2].iter().filter(|_| has_tolerance);
        a_and_b.try_fold(false, |found, matrix| {
            Ok(found || dlaf::is_graded(grid, (uplo, matrix)).wait()?)
        })
    })
}

pub fn gesvd<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let &Arguments { jobu, jobvt, m, n, a, s, u, vt, .. } = reader.arguments;
    let [m, n] = [m, n].map(|size| reader.size(size));
    let (a, s, k) = (reader.array(a, (m, n)), reader.output(s, m * n > 0), m.min(n));
    let [has_u, has_vt] = [jobu, jobvt].map(|letter| reader.wants_vectors(letter));
    let [u, vt] =
        [(has_u, u, (m, k)), (has_vt, vt, (k, n))].map(
            |(is_wanted, entries, size)| match is_wanted {
                true => reader.array(entries, size).operand(Use::Written, Tiles::Large),
                false => a.absent(),
            },
        );
    let job =
        Job::new([a.operand(Use::Destroyed, Tiles::Square), u, vt], move |grid, [a, u, vt]| {
            let values = dlaf::svd(grid, a, has_u.then_some(u), has_vt.then_some(vt)).wait()?;
            // SAFETY: it has room for min(m, n).
            unsafe { s.write(values) };
            Ok(())
        });
    job.with_workspace(SVD_WORKSPACE)
        .declining(|grid, matrices| has_graded_lines(grid, &matrices[0]))
}

/// Whether the rows or the columns differ so much in size that ScaLAPACK's QR iteration may find more digits of
/// the small singular values. A matrix with one entry in each of them has those entries for its values anyway.
fn has_graded_lines<T: Scalar>(grid: &mut Grid, a: &Matrix<T>) -> Result<bool> {
    let (m, n) = a.size();
    let mut both = |kind| {
        Ok::<_, dlaf::Error>([
            dlaf::row_norms(grid, kind, a).wait()?,
            dlaf::column_norms(grid, kind, a).wait()?,
        ])
    };
    let largest = both(Norm::Max)?;
    let is_graded = largest.iter().any(|sizes| {
        let mut sizes: Vec<f64> = sizes.iter().copied().filter(|&size| size > 0.0).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        sizes.iter().take(m.min(n)).any(|size| size * (16 * m.max(n)).max(256) as f64 <= sizes[0])
    });
    Ok(is_graded && both(Norm::One)? != largest)
}
