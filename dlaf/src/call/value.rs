//! Small results that tasks find and the body needs, with the same bits on every rank.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytemuck::Pod;
use dlaf_comm::Direction;
use dlaf_kernels::Kernels;
use futures::FutureExt;
use futures::channel::oneshot::{self, Receiver, Sender};
use futures::future::join_all;
use parking_lot::Mutex;

use super::body::Call;
use super::tree::RankTree;
use crate::Result;
use crate::matrix::Outcome;
use crate::task::Urgency::Critical;
use crate::task::{Activity, Priority, Recording, TaskKind, Work};

/// Where this rank's tasks leave what they find.
pub(crate) struct Tally<V> {
    own: Share<V>,
    complete: Receiver<()>,
}

/// One task's part in a tally. If it is dropped unused, as after a failure, the tally has no result.
pub(crate) struct Share<V> {
    /// With the number of shares that are unused.
    found: Arc<Mutex<(Option<V>, usize)>>,
    /// The last to go says that the tally is complete.
    _open: Arc<Sender<()>>,
}

impl<V> Tally<V> {
    pub fn new(start: V) -> Self {
        let (open, complete) = oneshot::channel();
        let found = Arc::new(Mutex::new((Some(start), 0)));
        Self { own: Share { found, _open: Arc::new(open) }, complete }
    }

    pub fn share(&self) -> Share<V> {
        self.own.found.lock().1 += 1;
        Share { found: Arc::clone(&self.own.found), _open: Arc::clone(&self.own._open) }
    }

    /// Waits for its own tasks, and no others.
    pub async fn result(self) -> Option<V> {
        let Self { own: Share { found, _open: open }, complete } = self;
        drop(open);
        let _ = complete.await;
        let (value, unused) = &mut *found.lock();
        value.take().filter(|_| *unused == 0)
    }
}

impl<V> Share<V> {
    pub fn add(self, change: impl FnOnce(&mut V)) {
        let (value, unused) = &mut *self.found.lock();
        change(value.as_mut().expect("the result is taken after the last share"));
        *unused -= 1;
    }
}

/// A result that is not known yet. Awaiting it gives nothing, on all ranks alike, if the call had
/// failed on any of them by the time that its inputs were there. So no body steers by garbage.
pub(crate) struct Value<V>(Receiver<V>);

impl<V> Future for Value<V> {
    type Output = Option<V>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<V>> {
        self.0.poll_unpin(context).map(Result::ok)
    }
}

/// In a dry run, the body waits for all its tasks, and then reads and writes so many bytes.
fn pass_over(recording: &Recording, bytes: usize) {
    recording.wait(0);
    recording.task(
        Priority::Control,
        Activity::Kernel { kind: TaskKind::Copy, flops: 0.0, bytes },
        &(),
    );
    recording.wait(0);
}

impl Call {
    /// Joins `len` items of each rank, one by one and over a fixed tree. `join` is associative. The
    /// messages get their numbers now, so the body may go on before it awaits the value.
    pub fn join_ranks<E: Pod + Send>(
        &self,
        len: usize,
        mine: impl Future<Output = Option<Vec<E>>> + Send + 'static,
        join: impl Fn(E, E) -> E + Send + 'static,
    ) -> Value<Vec<E>> {
        if let Some(recording) = self.recording() {
            let ones = vec![1.0_f64; (len * size_of::<E>()).div_ceil(size_of::<f64>())];
            return self.assume(recording, bytemuck::pod_collect_to_vec(&ones)[..len].to_vec());
        }
        // The last byte says whether the items are there.
        let (pipeline, bytes) = (self.pipeline(), len * size_of::<E>() + 1);
        let encode = move |items: &Option<Vec<E>>| match items {
            Some(items) => [bytemuck::cast_slice(items), &[1]].concat(),
            None => vec![0; bytes],
        };
        let decode = |message: Vec<u8>| match message.split_last() {
            Some((1, items)) => Some(bytemuck::pod_collect_to_vec::<u8, E>(items)),
            _ => None,
        };
        let tree = RankTree::from((self.lines(self.ranks()).0, 0));
        let (parent, children) = (tree.parent(), tree.children());
        let link = |rank| (pipeline.receive(rank, bytes), pipeline.send(rank, bytes));
        let (from_children, to_children): (Vec<_>, Vec<_>) = children.map(link).unzip();
        let (parent, call, (known, value)) = (parent.map(link), self.clone(), oneshot::channel());
        self.spawn_future(Priority::Control, async move {
            let mut all = mine.await.filter(|_| !call.knows_of_a_failure());
            for child in from_children {
                all = all.zip(decode(child.bytes().await)).map(|(mine, theirs)| {
                    mine.into_iter().zip(theirs).map(|(mine, theirs)| join(mine, theirs)).collect()
                });
            }
            if let Some((from_parent, to_parent)) = parent {
                to_parent.post(encode(&all)).await;
                all = decode(from_parent.bytes().await);
            }
            let passed_on = join_all(to_children.into_iter().map(|child| child.post(encode(&all))));
            match all {
                Some(all) => _ = known.send(all),
                None => {
                    call.doom();
                    drop(known);
                }
            }
            passed_on.await;
        });
        Value(value)
    }

    /// What joining comes to in a dry run: its messages, and a result that is only `assumed`.
    fn assume<E>(&self, recording: &Recording, assumed: Vec<E>) -> Value<Vec<E>> {
        let tree = RankTree::from((self.lines(self.ranks()).0, 0));
        let (parent, children) = (tree.parent(), tree.children());
        let (children, bytes) = (Vec::from_iter(children), size_of_val(&*assumed) + 1);
        // Encoding, decoding and joining each pass over the items twice.
        let handle = |messages: usize| pass_over(recording, 4 * messages * bytes);
        children.iter().for_each(|&child| recording.message(Direction::Receive, child, bytes));
        handle(children.len() + 1);
        for direction in [Direction::Send, Direction::Receive] {
            parent.inspect(|&parent| recording.message(direction, parent, bytes));
        }
        handle(1);
        children.iter().for_each(|&child| recording.message(Direction::Send, child, bytes));
        let (known, value) = oneshot::channel();
        let _ = known.send(assumed);
        Value(value)
    }

    /// The sums over the ranks of what their tasks have found.
    pub fn sum(&self, len: usize, tally: Tally<Vec<f64>>) -> Value<Vec<f64>> {
        self.join_ranks(len, tally.result(), |a, b| a + b)
    }

    /// The same for the largest.
    pub fn largest(&self, len: usize, tally: Tally<Vec<f64>>) -> Value<Vec<f64>> {
        self.join_ranks(len, tally.result(), f64::max)
    }

    /// Waits for all tasks so far on all ranks, and for the calls that wrote the operands. It gives
    /// nothing if any has failed.
    pub async fn all_have_succeeded(&self) -> Option<()> {
        self.inputs_succeed().await.then_some(())?;
        self.catch_up().await;
        self.sum(0, Tally::new(Vec::new())).await.map(drop)
    }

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
        for first in (self.rank() * piece..count).step_by(round) {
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
            for (k, found) in all.chunks_mut(size).enumerate() {
                let (rank, slot) = (k % self.ranks(), k / self.ranks());
                found.copy_from_slice(&gathered[rank * len + slot * size..][..found.len()]);
            }
        } else {
            self.doom();
            return None;
        }
        Some(all)
    }

    fn knows_of_a_failure(&self) -> bool {
        self.is_doomed() || self.state.inputs.iter().any(Outcome::is_doomed)
    }

    /// Shows rank 0 the bytes of each rank in turn, so that it never holds them all.
    pub async fn gather_in_turn(&self, mine: Vec<u8>, mut take: impl FnMut(usize, &[u8])) {
        let pipeline = self.pipeline();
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
}
