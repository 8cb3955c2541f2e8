//! A call's own communicator clone, and the messages and collectives on it.

use std::future::Future;
use std::sync::Arc;

use futures::future::{join, join_all};

use crate::message::{Incoming, Outgoing};
use crate::transport::{Direction, Envelope, Transport};

/// Up to this many ranks gather in one round, each hearing directly from every other.
const GATHER_RADIX: usize = 8;

/// A call on which all ranks have agreed.
pub struct Opening {
    /// The call's pipeline.
    pub pipeline: Pipeline,
    /// Whether any rank said that it cannot take part.
    pub objection: bool,
}

/// The lease of one communicator clone to one call.
///
/// Operations match in the order in which they are *requested*, and run in any order: none waits
/// for an earlier one to complete. The lease ends when the last handle has been dropped and the
/// last message has completed.
#[derive(Clone)]
pub struct Pipeline(Arc<dyn Transport>);

impl Pipeline {
    /// The messages of one call, over any transport.
    pub fn new(transport: Arc<dyn Transport>) -> Self {
        Self(transport)
    }

    /// This process's rank.
    pub fn rank(&self) -> usize {
        self.0.place().0
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.place().1
    }

    /// Requests the next send to another rank, of `len` bytes.
    pub fn send(&self, to: usize, len: usize) -> Outgoing {
        Outgoing(self.envelope(Direction::Send, to, len), Arc::clone(&self.0))
    }

    /// Requests the next receive from another rank, of `len` bytes.
    pub fn receive(&self, from: usize, len: usize) -> Incoming {
        Incoming(self.envelope(Direction::Receive, from, len), Arc::clone(&self.0))
    }

    /// Gives every rank the bytes of all, in rank order. All pass the same length.
    ///
    /// This is Bruck's algorithm: a rank holds the blocks of a run of ranks that starts with its
    /// own, and each round lengthens the run by what the ranks further on hold.
    pub fn all_gather(&self, mine: Vec<u8>) -> impl Future<Output = Vec<u8>> + use<> {
        let (rank, len) = (self.rank(), mine.len());
        let rounds = self.rounds(|ranks| len * ranks);
        async move {
            let mut blocks = mine;
            for round in rounds {
                let runs = exchange(round, &blocks).await;
                blocks.extend(runs.into_iter().flatten());
            }
            blocks.rotate_right(rank * len);
            blocks
        }
    }

    /// Gives every rank the largest of all ranks' words, place by place. It has the rounds of
    /// [`Self::all_gather`], but its messages do not grow with the number of ranks.
    pub fn all_max<const N: usize>(
        &self,
        mut words: [u64; N],
    ) -> impl Future<Output = [u64; N]> + use<N> {
        let rounds = self.rounds(|_| size_of::<[u64; N]>());
        async move {
            for round in rounds {
                for theirs in exchange(round, words.map(u64::to_le_bytes).as_flattened()).await {
                    for (word, &bytes) in words.iter_mut().zip(theirs.as_chunks().0) {
                        *word = u64::from_le_bytes(bytes).max(*word);
                    }
                }
            }
            words
        }
    }

    /// The messages by which every rank hears of all. `len` gives the bytes that tell of so many.
    fn rounds(&self, len: impl Fn(usize) -> usize) -> Vec<Round> {
        let (rank, size) = (self.rank(), self.size());
        let round = |held: usize| {
            let pair = |distance: usize| {
                let bytes = len(held.min(size - distance));
                let send = self.send((rank + size - distance) % size, bytes);
                (send, self.receive((rank + distance) % size, bytes))
            };
            (held..size.min(held * GATHER_RADIX)).step_by(held).map(pair).collect()
        };
        let held = std::iter::successors(Some(1), |held| Some(held * GATHER_RADIX));
        held.take_while(|&held| held < size).map(round).collect()
    }

    /// Tells the stall warning that the call is getting on.
    pub fn note_progress(&self) {
        self.0.note_progress();
    }

    fn envelope(&self, direction: Direction, peer: usize, len: usize) -> Envelope {
        Envelope { direction, peer, number: self.0.next_number(direction, peer), len }
    }
}

type Round = Vec<(Outgoing, Incoming)>;

/// Sends each peer as much of `mine` as it expects, and returns what the others have sent.
async fn exchange(round: Round, mine: &[u8]) -> Vec<Vec<u8>> {
    let (sends, receives): (Vec<_>, Vec<_>) = round.into_iter().unzip();
    let post = |send: Outgoing| {
        let bytes = mine[..send.0.len].to_vec();
        send.post(bytes)
    };
    let sends: Vec<_> = sends.into_iter().map(post).collect();
    let receives: Vec<_> = receives.into_iter().map(Incoming::bytes).collect();
    join(join_all(sends), join_all(receives)).await.1
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use parking_lot::Mutex;

    use super::*;
    use crate::transport::Message;

    /// Ranks in one thread, whose messages wait for each other in a table.
    struct InMemory {
        place: (usize, usize),
        counts: Mutex<HashMap<(Direction, usize), u64>>,
        unmatched: Arc<Unmatched>,
    }

    /// By sender, receiver and number.
    type Unmatched = Mutex<HashMap<(usize, usize, u64), Message>>;

    impl Transport for InMemory {
        fn place(&self) -> (usize, usize) {
            self.place
        }

        fn next_number(&self, direction: Direction, peer: usize) -> u64 {
            *self
                .counts
                .lock()
                .entry((direction, peer))
                .and_modify(|count| *count += 1)
                .or_default()
        }

        #[allow(unsafe_code)]
        fn carry(self: Arc<Self>, message: Message) {
            let (Envelope { direction, peer, number, len }, rank) =
                (message.envelope(), self.place.0);
            let is_send = direction == Direction::Send;
            let key = if is_send { (rank, peer, number) } else { (peer, rank, number) };
            let mut unmatched = self.unmatched.lock();
            let Some(other) = unmatched.remove(&key) else {
                return drop(unmatched.insert(key, message));
            };
            assert_eq!(other.envelope().len, len);
            let (send, receive) = if is_send { (message, other) } else { (other, message) };
            // SAFETY: both have `len` bytes until they are completed.
            unsafe { send.bytes().unwrap().copy_to(receive.bytes().unwrap(), len) };
            [send, receive].into_iter().for_each(|message| message.complete(len));
        }
    }

    /// What a collective gives on each of so many ranks.
    fn on_ranks<F: Future>(size: usize, collective: impl Fn(Pipeline) -> F) -> Vec<F::Output> {
        let unmatched = Arc::new(Unmatched::default());
        let start = |rank| {
            let (counts, unmatched) = (Mutex::default(), Arc::clone(&unmatched));
            collective(Pipeline::new(Arc::new(InMemory { place: (rank, size), counts, unmatched })))
        };
        let all = pollster::block_on(join_all((0..size).map(start)));
        assert!(unmatched.lock().is_empty());
        all
    }

    #[test]
    fn any_number_of_ranks_gather_in_rank_order_over_another_transport() {
        for size in [1, 2, 7, 8, 9, 64, 65, 100] {
            let expected: Vec<_> = (0..2 * size).map(|byte| (byte / 2) as u8).collect();
            let all = on_ranks(size, |own| own.all_gather(vec![own.rank() as u8; 2]));
            assert_eq!(all, vec![expected; size]);
        }
    }

    #[test]
    fn the_largest_word_reaches_all_ranks_from_any() {
        for size in [1, 2, 7, 8, 9, 64, 65, 100] {
            for loud in 0..size {
                let words = |rank| [rank as u64, u64::from(rank == loud) << 40];
                let all = on_ranks(size, |own| own.all_max(words(own.rank())));
                assert_eq!(all, vec![[size as u64 - 1, 1 << 40]; size]);
            }
        }
    }
}
