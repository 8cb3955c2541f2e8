//! Small results that tasks find and the body needs, with the same bits on every rank.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytemuck::Pod;
use futures::FutureExt;
use futures::channel::oneshot::{self, Receiver, Sender};
use futures::future::join_all;
use parking_lot::Mutex;

use super::body::Call;
use super::dry;
use super::tree::RankTree;
use crate::matrix::Outcome;
use crate::task::Priority;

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

impl Call {
    /// Joins `len` items of each rank, one by one and over a fixed tree. `join` is associative. The
    /// messages get their numbers now, so the body may go on before it awaits the value.
    pub fn join_ranks<E: Pod + Send>(
        &self,
        len: usize,
        mine: impl Future<Output = Option<Vec<E>>> + Send + 'static,
        join: impl Fn(E, E) -> E + Send + 'static,
    ) -> Value<Vec<E>> {
        // The last byte says whether the items are there.
        let (pipeline, bytes) = (self.pipeline(), len * size_of::<E>() + 1);
        let (tree, (known, value)) =
            (RankTree::from((self.lines(self.ranks()).0, 0)), oneshot::channel());
        if let Some(recording) = self.recording() {
            let _ = known.send(dry::join(recording, tree, (len, bytes)));
            return Value(value);
        }
        let encode = move |items: &Option<Vec<E>>| match items {
            Some(items) => [bytemuck::cast_slice(items), &[1]].concat(),
            None => vec![0; bytes],
        };
        let decode = |message: Vec<u8>| match message.split_last() {
            Some((1, items)) => Some(bytemuck::pod_collect_to_vec::<u8, E>(items)),
            _ => None,
        };
        let (parent, children) = (tree.parent(), tree.children());
        let link = |rank| (pipeline.receive(rank, bytes), pipeline.send(rank, bytes));
        let (from_children, to_children): (Vec<_>, Vec<_>) = children.map(link).unzip();
        let (parent, call) = (parent.map(link), self.clone());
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

    pub(super) fn knows_of_a_failure(&self) -> bool {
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
