//! Values that the body itself needs, with the same bits on every rank.
//!
//! Every rank awaits these at the same point of its body.

use std::sync::Arc;

use parking_lot::Mutex;

use super::exchange::tree;
use super::{AfterFailure, Call};
use crate::Result;
use crate::kernel::Kernels;
use crate::matrix::Outcome;
use crate::task::Urgency::Critical;

/// Where tasks leave results for the body.
pub(crate) type Findings<V> = Arc<Mutex<V>>;

impl Call {
    /// Waits for the calls that wrote the operands, and tells whether all have succeeded.
    pub async fn inputs_succeed(&self) -> bool {
        futures::future::try_join_all(self.0.inputs.iter().map(Outcome::verdict)).await.is_ok()
    }

    /// Waits for the tasks so far, and joins what they have found on all ranks. If the call has
    /// failed on any rank, all get nothing. So no body goes on to steer by garbage.
    ///
    /// `join` is a sum or a maximum.
    pub async fn settle(
        &self,
        findings: &Findings<Vec<f64>>,
        join: fn(f64, f64) -> f64,
    ) -> Option<Vec<f64>> {
        self.catch_up().await;
        let failed = self.is_doomed() || self.0.inputs.iter().any(Outcome::is_doomed);
        let mut mine = std::mem::take(&mut *findings.lock());
        mine.push(if failed { f64::INFINITY } else { 1.0 });
        let mut all = self.all_reduce(mine, join).await;
        if !all.pop().is_some_and(f64::is_normal) {
            self.0.outcome.doom();
            return None;
        }
        Some(all)
    }

    /// The rank that does an item in [`Call::share_out`].
    pub fn rank_for(&self, item: usize, piece: usize) -> usize {
        item / piece % self.ranks()
    }

    /// Has all workers of all ranks compute `width` numbers for each of `count` items, `piece` items
    /// to a task, and then [settles](Call::settle) them.
    pub async fn share_out(
        &self,
        (count, piece): (usize, usize),
        width: usize,
        work: impl Fn(usize, &mut [f64], &Kernels) -> Result<()> + Send + Sync + 'static,
    ) -> Option<Vec<f64>> {
        let (work, findings) = (Arc::new(work), Findings::new(vec![0.0; count * width].into()));
        for first in
            (0..count).step_by(piece).filter(|&item| self.rank_for(item, piece) == self.rank())
        {
            let (work, findings) = (Arc::clone(&work), Arc::clone(&findings));
            // Which error is reported must not depend on which was found first.
            self.spawn_kernel(Critical, AfterFailure::Run, (), move |(), kernels| {
                let mut found = vec![0.0; piece.min(count - first) * width];
                (first..)
                    .zip(found.chunks_mut(width))
                    .try_for_each(|(item, found)| work(item, found, kernels))?;
                findings.lock()[first * width..][..found.len()].copy_from_slice(&found);
                Ok(())
            });
        }
        self.settle(&findings, |a, b| a + b).await
    }

    /// Shows rank 0 the bytes of each rank in turn, so that it never holds them all.
    pub async fn gather_in_turn(&self, mine: Vec<u8>, mut take: impl FnMut(usize, &[u8])) {
        let pipeline = &self.0.pipeline;
        let lengths: Vec<u64> = bytemuck::pod_collect_to_vec(
            &pipeline.all_gather((mine.len() as u64).to_ne_bytes().to_vec()).await,
        );
        if self.rank() > 0 {
            return pipeline.send(0, mine.len()).post(mine).await;
        }
        take(0, &mine);
        for (rank, len) in lengths.into_iter().map(|len| len as usize).enumerate().skip(1) {
            take(rank, &pipeline.receive(rank, len).bytes().await);
        }
    }

    /// Joins the ranks' values one by one, over a fixed tree.
    pub async fn all_reduce(
        &self,
        mut values: Vec<f64>,
        join: impl Fn(f64, f64) -> f64,
    ) -> Vec<f64> {
        let (pipeline, len) = (&self.0.pipeline, size_of_val(&values[..]));
        let (parent, children) = tree(self.lines(self.ranks()).0, 0);
        let children: Vec<_> = children.collect();
        let receive = async |rank| -> Vec<f64> {
            bytemuck::pod_collect_to_vec(&pipeline.receive(rank, len).bytes().await)
        };
        let send = |rank, values: &[f64]| {
            pipeline.send(rank, len).post(bytemuck::cast_slice::<_, u8>(values).to_vec())
        };
        for &child in &children {
            let theirs = receive(child).await;
            values.iter_mut().zip(theirs).for_each(|(mine, theirs)| *mine = join(*mine, theirs));
        }
        if let Some(parent) = parent {
            send(parent, &values).await;
            values = receive(parent).await;
        }
        futures::future::join_all(children.iter().map(|&child| send(child, &values))).await;
        values
    }
}
