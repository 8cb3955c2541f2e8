//! Times and checks the ways in which the algorithms move tiles.

use dlaf::measuring::{Pattern, communicate};
use dlaf::{Matrix, Scalar, Tiling};

use crate::check::Figure;
use crate::{Description, Harness, Input, Miniapp, Result};

#[derive(clap::Args)]
#[command(
    about = "Times sums, broadcasts and messages of each tile of a matrix that every rank has"
)]
pub(super) struct App {}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        Vec::new()
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let ((rows, cols), rank) = (harness.grid.shape(), harness.grid.rank());
        let (ranks, block) =
            (rows * cols, harness.options.block_size.unwrap_or(256).min(harness.order.max(1)));
        if ranks == 1 {
            harness.say("Single rank. Nothing to measure.");
            return Ok(());
        }
        // Each rank's part is a whole number of tiles, and its small entries add up exactly.
        let order = harness.order.next_multiple_of(block);
        let (size, tiling) = (
            (order.saturating_mul(rows), order.saturating_mul(cols)),
            Tiling::new().block_size(block, block),
        );
        let local = |index: usize, ranks: usize| index / block / ranks * block + index % block;
        let entry = |rank: usize, i: usize, j: usize| ((3 * i + 5 * j + 7 * rank) % 101) as f64;
        for run in harness.runs() {
            for (name, pattern) in PATTERNS {
                let mine =
                    |i, j| T::from_complex(entry(rank, local(i, rows), local(j, cols)).into());
                let mut a = Matrix::from_fn_with(&harness.grid, size, tiling, mine)?;
                let is_last = pattern == PATTERNS[PATTERNS.len() - 1].1;
                let (seconds, ()) = harness.traced_if(is_last, |harness| {
                    harness.time(|grid| communicate(grid, pattern, &mut a).wait())
                })?;
                harness.report(&run, seconds, Description::of(&a).pattern(name, order));
                harness.check(&run, |harness| {
                    let terms = match pattern {
                        Pattern::Reduce if rank > 0 => None,
                        Pattern::AllReduce | Pattern::Reduce => Some(0..ranks),
                        Pattern::P2p if rank + 1 < ranks => Some(rank..rank + 1),
                        Pattern::Broadcast | Pattern::P2p => Some(0..1),
                    };
                    let is_right = |((i, j), found): ((usize, usize), &T)| {
                        terms.clone().is_none_or(|terms| {
                            found.to_complex()
                                == terms.map(|rank| entry(rank, i, j)).sum::<f64>().into()
                        })
                    };
                    let right =
                        a.to_local_array().is_ok_and(|part| part.indexed_iter().all(is_right));
                    Ok(vec![Figure::exact(harness.world.any(!right))])
                })?;
                if run.last && is_last {
                    harness.write_output(&a, None)?;
                }
            }
        }
        Ok(())
    }
}

const PATTERNS: [(&str, Pattern); 4] = [
    ("All reduce", Pattern::AllReduce),
    ("Broadcast", Pattern::Broadcast),
    ("P2P", Pattern::P2p),
    ("Reduce", Pattern::Reduce),
];
