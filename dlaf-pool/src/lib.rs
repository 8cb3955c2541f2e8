//! A thread-safe store of idle items, reused only on an exact match of their key.
//!
//! It serves `dlaf` and `dlaf-gpu`, and changes with them; programs should depend on `dlaf`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use parking_lot::Mutex;

/// The size that a buffer of `bytes` is pooled under. Eight classes between two powers of two
/// waste an eighth at most, from 512 bytes on.
pub fn size_class(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of((1 << bytes.max(512).ilog2()) / 8)
}

/// Idle items of type `V`, under keys of type `K`.
pub struct Pool<K, V> {
    capacity: usize,
    shelves: Mutex<Shelves<K, V>>,
}

struct Shelves<K, V> {
    /// Items with their key and weight, by the time at which they were returned.
    by_age: BTreeMap<u64, (K, usize, V)>,
    by_key: BTreeSet<(K, u64)>,
    clock: u64,
    weight: usize,
}

impl<K: Ord + Copy, V> Pool<K, V> {
    /// A pool whose idle items never weigh more than `capacity` together.
    pub fn new(capacity: usize) -> Arc<Self> {
        let (by_age, by_key) = Default::default();
        let shelves = Mutex::new(Shelves { by_age, by_key, clock: 0, weight: 0 });
        Arc::new(Self { capacity, shelves })
    }

    /// An idle item of this key, or else a new one.
    pub fn lease<E>(
        self: &Arc<Self>,
        key: K,
        weight: usize,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Lease<K, V>, E> {
        let item = self.take(key).map_or_else(make, Ok)?;
        Ok(Lease { item: Some(item), home: Some((Arc::clone(self), key, weight)) })
    }

    /// Drops all idle items.
    pub fn clear(&self) {
        let mut shelves = self.shelves.lock();
        let idle = std::mem::take(&mut shelves.by_age);
        (shelves.by_key, shelves.weight) = Default::default();
        drop(shelves);
        drop(idle);
    }

    /// Drops the oldest idle items until that has freed `weight`, or only `floor` is left.
    pub fn shed(&self, weight: usize, floor: usize) {
        let mut shelves = self.shelves.lock();
        let most = shelves.weight.saturating_sub(weight).max(floor);
        let evicted = shelves.trim_to(most);
        drop(shelves);
        drop(evicted);
    }

    /// The item of this key that came back last, and so is likeliest to be in cache. This never
    /// waits for one: two calls that waited for each other's buffers would deadlock.
    fn take(&self, key: K) -> Option<V> {
        let mut shelves = self.shelves.lock();
        let &(_, time) = shelves.by_key.range((key, 0)..=(key, u64::MAX)).next_back()?;
        shelves.remove(time)
    }

    /// Returns an item, and drops the oldest ones that no longer fit.
    fn put(&self, key: K, weight: usize, item: V) {
        let mut shelves = self.shelves.lock();
        shelves.clock += 1;
        let time = shelves.clock;
        shelves.by_age.insert(time, (key, weight, item));
        shelves.by_key.insert((key, time));
        shelves.weight += weight;
        let evicted = shelves.trim_to(self.capacity);
        drop(shelves);
        drop(evicted);
    }
}

impl<K: Ord + Copy, V> Shelves<K, V> {
    /// Takes out the oldest items, for the caller to drop outside the lock.
    fn trim_to(&mut self, weight: usize) -> Vec<V> {
        let mut evicted = Vec::new();
        while self.weight > weight
            && let Some(&oldest) = self.by_age.keys().next()
        {
            evicted.extend(self.remove(oldest));
        }
        evicted
    }

    fn remove(&mut self, time: u64) -> Option<V> {
        let (key, weight, item) = self.by_age.remove(&time)?;
        self.by_key.remove(&(key, time));
        self.weight -= weight;
        Some(item)
    }
}

/// An item that returns to its pool when dropped.
pub struct Lease<K: Ord + Copy, V> {
    item: Option<V>,
    home: Option<Home<K, V>>,
}

/// An item's pool, key and weight.
type Home<K, V> = (Arc<Pool<K, V>>, K, usize);

impl<K: Ord + Copy, V> Lease<K, V> {
    /// An item that has no pool, and is simply dropped.
    pub fn unpooled(item: V) -> Self {
        Self { item: Some(item), home: None }
    }
}

impl<K: Ord + Copy, V> Deref for Lease<K, V> {
    type Target = V;

    fn deref(&self) -> &V {
        self.item.as_ref().expect("the item leaves only on drop")
    }
}

impl<K: Ord + Copy, V> DerefMut for Lease<K, V> {
    fn deref_mut(&mut self) -> &mut V {
        self.item.as_mut().expect("the item leaves only on drop")
    }
}

impl<K: Ord + Copy, V> Drop for Lease<K, V> {
    fn drop(&mut self) {
        if let (Some(item), Some((pool, key, weight))) = (self.item.take(), &self.home) {
            pool.put(*key, *weight, item);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn an_item_is_reused_for_its_own_key_alone_the_default_one_included() {
        let pool = Pool::<(u8, usize, bool), &str>::new(100);
        pool.put(Default::default(), 1, "default");
        pool.put((0, 64, false), 1, "larger");
        for other in [(1, 0, false), (0, 0, true), (0, 63, false), (0, 65, false), (0, 64, true)] {
            assert_eq!(pool.take(other), None);
        }
        assert_eq!(pool.take(Default::default()), Some("default"));
        assert_eq!(pool.take(Default::default()), None);
        assert_eq!(pool.take((0, 64, false)), Some("larger"));
    }

    #[test]
    fn idle_items_are_bounded_and_the_oldest_go_first() {
        let pool = Pool::new(10);
        (0..1000).for_each(|key| pool.put(key, 3, key));
        assert_eq!((0..1000).filter_map(|key| pool.take(key)).collect::<Vec<_>>(), [997, 998, 999]);
    }

    #[test]
    fn racing_threads_lose_no_item_and_never_share_one() {
        const THREADS: usize = 8;
        let pool = Pool::<usize, usize>::new(usize::MAX);
        let made = AtomicUsize::new(0);
        // No more than `THREADS` items of each of the three keys can ever be needed.
        let in_use: Vec<_> = (0..3 * THREADS).map(|_| AtomicBool::new(false)).collect();
        let churn = || {
            for round in 0..50_000 {
                let key = round % 3;
                let item = pool.take(key).unwrap_or_else(|| made.fetch_add(1, SeqCst));
                assert!(!in_use[item].swap(true, SeqCst), "item {item} was handed out twice");
                if round % 64 == 0 {
                    std::thread::yield_now();
                }
                in_use[item].store(false, SeqCst);
                pool.put(key, 1, item);
            }
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(churn))));
        let drain =
            |key| std::iter::repeat_with(|| pool.take(key)).map_while(|item| item).collect();
        let mut left: Vec<usize> = (0..3).map(drain).collect::<Vec<Vec<_>>>().concat();
        left.sort_unstable();
        assert_eq!(left, (0..made.load(SeqCst)).collect::<Vec<_>>());
    }
}
