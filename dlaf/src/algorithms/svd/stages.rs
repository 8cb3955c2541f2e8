//! The stages of the SVD, in their order.

use crate::algorithms::eigensolver::back_to_band;
use crate::algorithms::eigensolver::chase::{self, Notes};
use crate::algorithms::eigensolver::tridiagonal::{self, Tree};
use crate::algorithms::qr;
use crate::algorithms::taus::ComingTaus;
use crate::algorithms::unitary::Unitary;
use crate::call::Call;
use crate::ops::{
    Blend, BlockReflector, Diagonals, Flow, Layout, Next, Partition, Scaling, View, redistribute,
    with_layout,
};

/// `A = U·Σ·Wᵀ`, for an A whose squares are in range. It is destroyed. Returns the values, and writes the
/// first columns of U and W if they are given.
pub(in crate::algorithms) async fn decompose(
    call: &Call,
    a: &View,
    [u, w]: [Option<View>; 2],
) -> Option<Vec<f64>> {
    let is_wide = a.rows.len() < a.cols.len();
    let (a, vectors) = if is_wide { (a.t(), [w, u]) } else { (a.clone(), [u, w]) };
    let layout = Layout::any_tiles(call, &a, Flow::In);
    with_layout(call, a, layout, |call, a| async move { decompose_tall(&call, a, vectors).await })
        .await
}

async fn decompose_tall(call: &Call, a: View, vectors: [Option<View>; 2]) -> Option<Vec<f64>> {
    let (n, (a, shortening)) = (a.cols.len(), shortened(call, a).await);
    let width = call.by_grain((call.tuning().band)(call.scalar(), n), 3);
    let [left, right] = reduce_to_band(call, &a, width).await;

    let (band, host) = (a.in_rows(0..n), call.on_host());
    let noted = vectors.each_ref().map(|z| {
        z.as_ref().map(|_| chase::room_for_reflectors(&host, &band.t_if(band.transposed), width))
    });
    let notes = Notes::General([noted[1].as_ref(), noted[0].as_ref()]);
    let b = chase::reduce(call, &band.t().into(), width, Scaling::NONE, notes).await?;
    let trees = tridiagonal::singular_values(call, &b, vectors.iter().any(Option::is_some)).await?;
    let values = trees[0].values.clone();

    let ways_back =
        [[Some((0, left)), shortening.map(|q| (0, q))], [Some((width.min(n), right)), None]];
    for (((z, noted), tree), way_back) in vectors.into_iter().zip(noted).zip(trees).zip(ways_back) {
        if let Some((z, noted)) = z.zip(noted) {
            let back = Back { noted, width, unitaries: way_back.into_iter().flatten().collect() };
            back.write(&z.at_home(call), tree, &z).await;
        }
    }
    Some(values)
}

/// The R of a matrix that is so tall that this saves flops, and its Q.
async fn shortened(call: &Call, a: View) -> (View, Option<Unitary>) {
    let (m, n) = a.dim();
    if 2 * m <= 3 * n {
        return (a, None);
    }
    let (q, r) = (qr::factor(call, &a).await, a.temporary_matrix(call, (n, n)));
    r.fill(call, 0.0, Diagonals::ALL);
    redistribute(call, Blend::copy_of(Diagonals::UPPER), &a.in_rows(0..n), &r).await;
    (r, Some(q))
}

/// `A = Q·B·Pᵀ` for a B with `width` diagonals above the main one. P leaves so many columns alone.
async fn reduce_to_band(call: &Call, a: &View, width: usize) -> [Unitary; 2] {
    call.begin_stage("reduction_to_band");
    let (call, n, [of_q, of_p]) =
        (&call.in_modulus(), a.cols.len(), [(); 2].map(|()| ComingTaus::new()));
    for k in (0..n).step_by(width).map(|first| first..n.min(first + width)) {
        call.next_step().await;
        let (Partition { a12, a22, .. }, [_, right]) = (a.partition(&k), a.around_column(&k));
        let q = BlockReflector::factor(call, &a.column(&k)); // A1 = Q·R
        of_q.keep(call, k.start, &q);
        if k.end < n {
            q.adjoint().apply(call, &right, Next::FirstRow); // A2 := Qᴴ·A2
            let p = BlockReflector::factor(call, &a12.t()); // A12 = Rᵀ·Pᵀ
            of_p.keep(call, k.start, &p);
            p.adjoint().apply(call, &a22.t(), Next::FirstRow); // A22 := A22·P⁻ᵀ
        }
    }
    let rows = a.part(0..n.saturating_sub(width), width.min(n)..n);
    [
        Unitary { vectors: a.into(), taus: of_q.all().await },
        Unitary { vectors: rows.t().into(), taus: of_p.all().await },
    ]
}

/// The way from one set of the bidiagonal matrix's vectors to those of A.
struct Back {
    noted: View,
    width: usize,
    /// Each with the first row that it acts on.
    unitaries: Vec<(usize, Unitary)>,
}

impl Back {
    /// The stages want columns that lie in memory as such, in tiles that are not tiny.
    async fn write(self, call: &Call, tree: Tree, z: &View) {
        if !z.transposed && Layout::any_tiles(call, z, Flow::Out).block.is_none() {
            return self.transform(call, tree, z).await;
        }
        let copy = z.temporary_matrix(call, z.dim());
        self.transform(call, tree, &copy).await;
        redistribute(call, Blend::COPY, &copy, z).await;
    }

    async fn transform(self, call: &Call, tree: Tree, z: &View) {
        call.begin_stage("bidiag_solver");
        let (n, (m, count)) = (tree.values.len(), z.dim());
        let corner = z.part(0..n, 0..n.min(count));
        // Beyond the vectors that have a value, any that complete them will do.
        for rest in [z.in_rows(n..m), z.part(0..n, n.min(count)..count)] {
            rest.fill(call, 0.0, Diagonals::ALL);
            rest.fill(call, 1.0, Diagonals::MAIN);
        }
        tridiagonal::eigenvectors(call, tree, 0..n.min(count), &corner).await;
        back_to_band::apply(call, self.noted, self.width, &corner).await;
        call.begin_stage("bt_reduction_to_band");
        for (first, q) in self.unitaries {
            let end = first + q.vectors.view.rows.len();
            q.apply(call, &z.part(first..end, 0..end.min(count))).await;
        }
    }
}
