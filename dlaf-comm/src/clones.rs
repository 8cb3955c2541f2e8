//! Making communicator clones, and freeing them at points that all their ranks come to together.
//!
//! `MPI_Comm_free` is collective, and does wait for the other ranks in some MPIs, such as Open MPI
//! with UCC. So a clone that has fallen out of use is freed only when its ranks next make clones
//! together, or end their executors. All free in the order in which they made.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Error;
use crate::channel::{Channel, Group};
use crate::raw::Comm;
use crate::turn::Turn;

/// Pads a list of batches' names.
const NO_BATCH: u64 = 0;

/// The clones that one executor has made and not yet freed, oldest first.
#[derive(Default)]
pub(crate) struct Clones(Mutex<Vec<Batch>>);

/// Those of one lane.
struct Batch {
    /// The same on all its ranks, and unlike any other's.
    name: u64,
    ranks: usize,
    clones: Vec<(Comm, Weak<Channel>)>,
}

impl Batch {
    fn is_unused(&self) -> bool {
        self.clones.iter().all(|(_, channel)| channel.strong_count() == 0)
    }

    fn free(self) {
        self.clones.into_iter().for_each(|(comm, _)| comm.free());
    }
}

impl Clones {
    /// Clones `parent` so many times. Collective, and blocks the calling thread.
    pub fn make(
        &self,
        parent: Comm,
        group: &Group,
        count: usize,
    ) -> Result<Vec<Arc<Channel>>, Error> {
        let name = self.meet(parent, group.size)?;
        let _turn = Turn::take(name, parent, group.size)?;
        let mut clones = Vec::new();
        let mut clone = || {
            let channel = Arc::new(Channel::new(parent.duplicate()?, group.clone()));
            clones.push((channel.comm, Arc::downgrade(&channel)));
            Ok(channel)
        };
        let channels = (0..count).map(|_| clone()).collect();
        self.0.lock().push(Batch { name, ranks: group.size, clones });
        channels
    }

    /// Frees every batch whose ranks are all here and done with it, and agrees on a new name.
    fn meet(&self, parent: Comm, ranks: usize) -> Result<u64, Error> {
        let mut unused: Vec<u64> =
            self.0.lock().iter().filter(|batch| batch.is_unused()).map(|b| b.name).collect();
        let proposal = RandomState::new().hash_one(()).max(NO_BATCH + 1);
        let heard = parent.all_gather(&[proposal, unused.len() as u64], ranks)?;
        let longest = heard.chunks(2).map(|rank| rank[1]).max().unwrap_or(0);
        if longest > 0 {
            unused.resize(longest as usize, NO_BATCH);
            let mut done_with = HashMap::<u64, usize>::new();
            for name in parent.all_gather(&unused, ranks)? {
                *done_with.entry(name).or_default() += 1;
            }
            let is_due = |batch: &mut Batch| done_with.get(&batch.name) == Some(&batch.ranks);
            let due: Vec<_> = self.0.lock().extract_if(.., is_due).collect();
            due.into_iter().for_each(Batch::free);
        }
        Ok(heard[0])
    }

    /// Frees all, once the engine has ended. Collective.
    pub fn free_all(&self) {
        let all = std::mem::take(&mut *self.0.lock());
        all.into_iter().for_each(Batch::free);
    }

    pub fn count(&self) -> usize {
        self.0.lock().iter().map(|batch| batch.clones.len()).sum()
    }
}
