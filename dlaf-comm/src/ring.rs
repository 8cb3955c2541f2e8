//! The ring of pipeline slots: call n takes slot n mod [`SLOTS`], after the call before it there.
//!
//! The slot never depends on which one happens to be idle, since that differs between ranks.

use futures::channel::oneshot;

/// How many calls of a grid can be in flight. Three chained algorithms and a gather fit.
pub(crate) const SLOTS: usize = 4;

/// Resolves when a slot is passed on: with nothing if it is free, or with whom to wait for next.
struct Baton(oneshot::Receiver<Baton>);

#[derive(Default)]
pub(crate) struct Ring {
    calls: usize,
    last: [Option<Baton>; SLOTS],
}

impl Ring {
    /// Queues the next call for its slot.
    pub fn enqueue(&mut self) -> Seat {
        let slot = self.calls % SLOTS;
        self.calls = self.calls.wrapping_add(1);
        let (successor, baton) = oneshot::channel();
        let ahead = self.last[slot].replace(Baton(baton));
        Seat { slot, ahead, successor: Some(successor) }
    }
}

/// A place in the queue of a slot, and then the slot itself. It can be dropped at either stage.
pub(crate) struct Seat {
    pub slot: usize,
    ahead: Option<Baton>,
    successor: Option<oneshot::Sender<Baton>>,
}

impl Seat {
    pub async fn acquire(&mut self) {
        while let Some(Baton(ahead)) = &mut self.ahead {
            self.ahead = ahead.await.ok();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        // Skip those who left before us, so that a run of refused calls builds no chain.
        while let Some(Baton(ahead)) = &mut self.ahead {
            match ahead.try_recv() {
                Ok(None) => break,
                passed_on => self.ahead = passed_on.ok().flatten(),
            }
        }
        if let (Some(ahead), Some(successor)) = (self.ahead.take(), self.successor.take()) {
            let _ = successor.send(ahead);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Successive seats of slot 0.
    fn seats<const N: usize>() -> [Seat; N] {
        let mut ring = Ring::default();
        std::array::from_fn(|_| {
            let seat = ring.enqueue();
            (1..SLOTS).for_each(|slot| assert_eq!(ring.enqueue().slot, slot));
            seat
        })
    }

    fn is_granted(seat: &mut Seat) -> bool {
        seat.acquire().now_or_never().is_some()
    }

    #[test]
    fn a_call_that_gives_up_its_place_lets_nobody_past_the_holder() {
        let [mut holder, refused, mut waiting] = seats();
        assert!(is_granted(&mut holder));
        drop(refused);
        assert!(!is_granted(&mut waiting));
        drop(holder);
        assert!(is_granted(&mut waiting));
    }
}
