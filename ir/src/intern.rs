//! A table that gives equal values the same small number, for the life of the process.

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

const SHARDS: usize = 64;
const POPULAR: usize = 1024;

/// Reading an entry takes no lock, nor does finding a popular one; the rest lock a single shard.
///
/// Ids depend on the timing of threads, so nothing may be ordered by them.
pub(crate) struct Interner<T> {
    entries: boxcar::Vec<T>,
    shards: [Shard; SHARDS],
    /// By hash, the hashes and ids of entries that have been asked for again.
    popular: [AtomicU64; POPULAR],
}

/// Ids, each with its hash, so that growing a table and most misses touch no entry.
#[repr(align(64))]
struct Shard(Mutex<HashTable<(u32, NonZeroU32)>>);

impl<T> Interner<T> {
    pub(crate) const fn new() -> Self {
        let shards = [const { Shard(Mutex::new(HashTable::new())) }; SHARDS];
        Self { entries: boxcar::Vec::new(), shards, popular: [const { AtomicU64::new(0) }; POPULAR] }
    }

    #[inline]
    pub(crate) fn get(&self, id: NonZeroU32) -> &T {
        &self.entries[id.get() as usize - 1]
    }

    /// The id of the entry that `matches`, or else of a new one from `make`, which may intern too.
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
    ) -> NonZeroU32 {
        let hash = FxBuildHasher.hash_one(key);
        let short = (hash >> 32) as u32 ^ hash as u32;
        let same = |&(hash, id): &(u32, NonZeroU32)| hash == short && matches(self.get(id));
        let popular = &self.popular[short as usize % POPULAR];
        let packed = popular.load(Ordering::Acquire);
        if let Some(id) = NonZeroU32::new(packed as u32).filter(|&id| same(&((packed >> 32) as u32, id))) {
            return id;
        }

        let spread = |short: u32| u64::from(short).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let shard = &self.shards[(short >> 26) as usize].0;
        let lock = || shard.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, id)) = lock().find(spread(short), same) {
            popular.store(u64::from(short) << 32 | u64::from(id.get()), Ordering::Release);
            return id;
        }
        let entry = make();
        let push = || NonZeroU32::MIN.saturating_add(self.entries.push(entry) as u32);
        let mut table = lock();
        let slot = table.entry(spread(short), same, |&(hash, _)| spread(hash));
        slot.or_insert_with(|| (short, push())).get().1
    }
}

/// A copy of `items` that lives as long as the interned entry that holds it.
pub(crate) fn leak<T: Clone>(items: &[T]) -> &'static [T] {
    Box::leak(items.into())
}
