//! The stages of the eigensolvers, in their order.
//!
//! A driver gives up, on all ranks at once, at the first point after a failure where values would
//! steer it.

use super::chase::Notes;
use super::options::{EigenOptions, columns_for};
use super::pair::{self, Metric};
use super::spectrum::Eigenvalues;
use super::tridiagonal::{self, Precision};
use super::{back_to_band, back_to_full, chase, grading, tuning};
use crate::Uplo;
use crate::algorithms::{gen_to_std, reduction_to_band};
use crate::call::Call;
use crate::ops::{Entries, Scaling, View, check_input, with_layout};

/// What is asked of a driver.
pub(super) struct Job {
    pub uplo: Uplo,
    pub band: usize,
    pub options: EigenOptions,
    pub z: Option<View>,
}

pub(super) async fn standard(call: &Call, a: &View, job: Job) -> Option<Eigenvalues> {
    check_input(call, "A", a);
    solve(call, a, Scaling::NONE, job, async |_, _| ()).await
}

pub(super) async fn generalized(call: &Call, a: &View, b: Metric, job: Job) -> Option<Eigenvalues> {
    let (problem, uplo) = (job.options.problem, job.uplo);
    let (l, scaling) = pair::factor_and_scale(call, problem, a, b).await?; // B = L·Lᴴ
    let (l, reordering) = grading::sort_pair(call, problem, a, &l).await?;
    gen_to_std::reduce(call, problem, a, &l).await; // A := L⁻¹·A·L⁻ᴴ
    solve(call, a, scaling, job, async move |call, z| {
        pair::back_substitute(&call, problem, &uplo.factor(l), &z).await; // Z := L⁻ᴴ·Z
        reordering.undo(&call, &z).await;
    })
    .await
}

/// Solves a standard problem that has been `scaled`, and has `finish` go on with its eigenvectors.
pub(super) async fn solve<F: Future>(
    call: &Call,
    a: &View,
    scaled: Scaling,
    Job { uplo, band, options, z }: Job,
    finish: impl FnOnce(Call, View) -> F,
) -> Option<Eigenvalues> {
    let scaling = Scaling::for_squares(call, a, Entries::HERMITIAN).await?;
    scaling.apply(call, a);
    let (grading, reordering) = grading::sort_matrix(call, a).await?;
    let band = grading.band(band, a.rows.len());

    let taus = reduction_to_band::reduce(call, a, band).await;
    let noted = z.as_ref().map(|_| chase::room_for_reflectors(call, a, band));
    let t = chase::reduce(
        call,
        &uplo.hermitian(a),
        band,
        Scaling::NONE,
        Notes::Hermitian(noted.as_ref()),
    )
    .await?;
    let tree =
        tridiagonal::eigenvalues(call, &t, Precision::of(call, grading), z.is_some()).await?;
    let values = Eigenvalues::new(
        call,
        tree.values.iter().map(|value| value / scaling.0 / scaled.0),
        options,
    )?;
    let Some((z, noted)) = z.zip(noted) else { return Some(values) };

    let (wanted, call) = (values.wanted.clone(), &z.at_home(call));
    let z = columns_for(call, &z, wanted.len())?;
    let layout = tuning::layout_of_eigenvectors(call, &z);
    with_layout(call, z, layout, |call, z| async move {
        tridiagonal::eigenvectors(&call, tree, wanted, &z).await;
        back_to_band::apply(&call, noted, band, &z).await;
        back_to_full::apply(&call, &uplo.hermitian(a), taus.of_triangle(uplo).await, band, &z)
            .await;
        reordering.undo(&call, &z).await;
        finish(call, z).await;
    })
    .await;
    Some(values)
}
