//! Independent items that the ranks share out, and whose results all of them need.

use std::sync::Arc;

use dlaf_kernels::Kernels;

use super::body::Call;
use super::dry::pass_over;
use super::value::Tally;
use crate::Result;
use crate::task::Urgency::Critical;
use crate::task::{TaskKind, Work};

impl Call {
    /// The rank that does an item in [`Call::share_out`].
    pub fn rank_for(&self, item: usize, piece: usize) -> usize {
        item / piece % self.ranks()
    }

    /// Has all workers of all ranks compute `width` numbers for each of `count` items, `piece` items
    /// to a task. A dry run takes the numbers to be as `assumed` gives them, from its share of deflation.
    pub async fn share_out(
        &self,
        (count, piece): (usize, usize),
        (width, flops_each): (usize, f64),
        work: impl Fn(usize, &mut [f64], &Kernels) -> Result<()> + Send + Sync + 'static,
        assumed: impl Fn(usize, &mut [f64], f64),
    ) -> Option<Vec<f64>> {
        // A rank's numbers end with a 1, unless it knows of a failure.
        let (round, size) = (piece * self.ranks(), piece * width);
        let (work, len) = (Arc::new(work), count.div_ceil(round) * size + 1);
        let tally = Tally::new([vec![0.0; len - 1], vec![1.0]].concat());
        let kind = TaskKind::Secular.at(Critical).as_check();
        let firsts = (0..count).step_by(piece);
        for first in firsts.clone().filter(|&first| self.rank_for(first, piece) == self.rank()) {
            let (work, share, items) = (Arc::clone(&work), tally.share(), piece.min(count - first));
            self.compute(
                Work { flops: flops_each * items as f64, ..kind },
                (),
                move |(), kernels| {
                    let mut found = vec![0.0; items * width];
                    (first..)
                        .zip(found.chunks_mut(width))
                        .try_for_each(|(item, found)| work(item, found, kernels))?;
                    share.add(|mine| {
                        mine[first / round * size..][..found.len()].copy_from_slice(&found)
                    });
                    Ok(())
                },
            );
        }
        self.recording().inspect(|recording| recording.wait(0));
        let mine = tally
            .result()
            .await
            .filter(|_| !self.knows_of_a_failure())
            .unwrap_or_else(|| vec![0.0; len]);
        let gathered = self.pipeline().all_gather(bytemuck::cast_slice(&mine).to_vec()).await;
        let (gathered, mut all): (Vec<f64>, _) =
            (bytemuck::pod_collect_to_vec(&gathered), vec![0.0; count * width]);
        if let Some(recording) = self.recording() {
            all.chunks_mut(width)
                .enumerate()
                .for_each(|(item, found)| assumed(item, found, recording.deflation));
            pass_over(recording, 8 * size_of_val(&*all));
        } else if gathered.chunks(len).all(|theirs| theirs[len - 1] == 1.0) {
            for (first, found) in firsts.zip(all.chunks_mut(size)) {
                let (rank, slot) = (self.rank_for(first, piece), first / round);
                found.copy_from_slice(&gathered[rank * len + slot * size..][..found.len()]);
            }
        } else {
            self.doom();
            return None;
        }
        Some(all)
    }
}
