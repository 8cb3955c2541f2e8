//! What a body's own work comes to in a dry run, where no value is found.

use bytemuck::Pod;
use dlaf_comm::Direction;

use super::tree::RankTree;
use crate::task::{Activity, Priority, Recording, TaskKind};

/// The body waits for all its tasks, and then reads and writes so many bytes.
pub(super) fn pass_over(recording: &Recording, bytes: usize) {
    let copy = Activity::Kernel { kind: TaskKind::Copy, flops: 0.0, bytes };
    recording.wait(0);
    recording.task(Priority::Control, copy, &());
    recording.wait(0);
}

/// Writes down the messages that join `len` items over a tree. The result is taken to be made of ones.
pub(super) fn join<E: Pod>(
    recording: &Recording,
    tree: RankTree,
    (len, bytes): (usize, usize),
) -> Vec<E> {
    // Encoding, decoding and joining each pass over the items twice.
    let handle = |messages: usize| pass_over(recording, 4 * messages * bytes);
    tree.children().for_each(|child| recording.message(Direction::Receive, child, bytes));
    handle(tree.children().count() + 1);
    for direction in [Direction::Send, Direction::Receive] {
        tree.parent().inspect(|&parent| recording.message(direction, parent, bytes));
    }
    handle(1);
    tree.children().for_each(|child| recording.message(Direction::Send, child, bytes));
    let ones = vec![1.0_f64; bytes.div_ceil(size_of::<f64>())];
    bytemuck::pod_collect_to_vec(&ones)[..len].to_vec()
}
