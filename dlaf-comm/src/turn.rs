//! Taking turns at cloning communicators. Open MPI can hang when two threads of a process do it at once.
//!
//! A plain lock would deadlock, since two ranks might give it to different threads. So a group keeps
//! the turn only if all its ranks have got it, and ranks offer it to the least name that waits. The
//! least of all names is then offered it everywhere.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::Error;
use crate::raw::Comm;

static QUEUE: Mutex<Queue> = Mutex::new(Queue { names: BTreeSet::new(), holder: None });

struct Queue {
    names: BTreeSet<u64>,
    holder: Option<u64>,
}

/// While it lives, no other thread of its ranks has one.
pub(crate) struct Turn(u64);

impl Turn {
    /// Collective over ranks that have all just agreed on `name`, and blocks.
    pub fn take(name: u64, comm: Comm, ranks: usize) -> Result<Self, Error> {
        QUEUE.lock().names.insert(name);
        let turn = Self(name);
        while comm.all_gather(&[turn.try_here().into()], ranks)?.contains(&0) {
            QUEUE.lock().holder.take_if(|holder| *holder == name);
            std::thread::yield_now();
        }
        Ok(turn)
    }

    fn try_here(&self) -> bool {
        let mut queue = QUEUE.lock();
        queue.names.first() == Some(&self.0) && *queue.holder.get_or_insert(self.0) == self.0
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queue = QUEUE.lock();
        queue.names.remove(&self.0);
        queue.holder.take_if(|holder| *holder == self.0);
    }
}
