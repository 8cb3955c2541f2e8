//! A generalized problem whose B is nearly singular, solved in the directions in which B is large.
//!
//! With `B = U·S·Uᴴ`, the kept columns of `X = U·S^(−1/2)` have `Xᴴ·B·X = I`. Chemists call this
//! canonical orthogonalization.

use num_complex::Complex;

use super::drivers::{Job, solve};
use super::options::{EigenOptions, columns_for};
use super::spectrum::Eigenvalues;
use crate::algorithms::multiply::{add_hermitian_product, add_product};
use crate::call::Call;
use crate::ops::{
    Blend, Diagonals, Multiplicand, Scaling, View, check_hermitian, check_result, redistribute,
};
use crate::{Error, Uplo};

pub(super) async fn generalized(
    call: &Call,
    a: &View,
    (b, threshold): (View, f64),
    Job { uplo, band, options, z }: Job,
) -> Option<Eigenvalues> {
    check_hermitian(call, "A", a);
    check_hermitian(call, "B", &b);
    call.all_have_succeeded().await?;
    let (n, room) = (a.rows.len(), |dim| a.temporary_matrix(call, dim));
    let standard = |matrix: View, options, z| async move {
        matrix.clear_imaginary_diagonal(call);
        let job = Job { uplo: Uplo::Lower, band, options, z };
        solve(call, &matrix, Scaling::NONE, job, async |_, _| ()).await
    };

    // For −B, the directions that are kept come first.
    let (s, u) = (room((n, n)), room((n, n)));
    let (alpha, conjugate) = (-Complex::ONE, uplo == Uplo::Upper);
    redistribute(call, Blend { alpha, conjugate, ..Blend::copy_of(Diagonals::LOWER) }, &b, &s)
        .await;
    let large = EigenOptions::new().values(f64::NEG_INFINITY, -threshold);
    let negated = standard(s, large, Some(u.clone())).await?; // B = U·S·Uᴴ
    let kept = kept(call, negated.all.iter().map(|size| -size).collect(), threshold)?;
    let (m, x) = (kept.len(), u.in_cols(0..kept.len()));
    let roots: Vec<_> = kept.iter().map(|size| size.sqrt().recip().into()).collect();
    x.t().scale_rows(call, &roots); // X = U·S^(−1/2)

    call.begin_stage("gen_to_std");
    let (ax, reduced, x) = (room((n, m)), room((m, m)), Multiplicand::from(x));
    [&ax, &reduced].iter().for_each(|sum| sum.fill(call, 0.0, Diagonals::ALL));
    add_hermitian_product(call, Complex::ONE, &uplo.hermitian(a), &x, &ax).await;
    add_product(call, Complex::ONE, &x.adjoint(), &ax.into(), &reduced).await; // Xᴴ·A·X
    check_result(call, &reduced, Diagonals::LOWER);
    call.all_have_succeeded().await?;

    let (options, most) = options.among(m);
    let y = z.as_ref().map(|_| room((m, most)));
    let values = Eigenvalues { dropped: n - m, ..standard(reduced, options, y.clone()).await? };
    let Some((z, y)) = z.zip(y) else { return Some(values) };

    call.begin_stage("back_substitution");
    let (count, call) = (values.wanted.len(), &z.at_home(call));
    let z = columns_for(call, &z, count)?;
    z.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &x, &y.in_cols(0..count).into(), &z).await; // Z = X·Y
    check_result(call, &z, Diagonals::ALL);
    Some(values)
}

/// Those of B's descending eigenvalues that are above the threshold, and above B's rounding errors.
/// One that is clearly negative is a fault in B, and fails the call.
fn kept(call: &Call, mut sizes: Vec<f64>, threshold: f64) -> Option<Vec<f64>> {
    let [most, least] = [sizes.first(), sizes.last()].map(|size| size.copied().unwrap_or(0.0));
    let (n, rounding) = (sizes.len() as f64, 4.0 * call.scalar().epsilon() * most);
    if least < -threshold.max(n * rounding) {
        call.fail(Error::invalid(format!(
            "B is not positive semidefinite: it has the eigenvalue {least:e}, and the threshold is {threshold:e}"
        )));
        return None;
    }
    sizes.retain(|&size| size > threshold.max(n.sqrt() * rounding));
    Some(sizes)
}
