//! The limits of `ulimit -v` and `ulimit -d`, which count memory that is mapped, touched or not.
//!
//! At such a limit any allocation can fail, and a small one that does aborts the process. So large
//! ones are refused while there is still a margin for the small.
#![allow(unsafe_code)]

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};

use crate::{Error, Result};

/// For the graph of tasks, short vectors, MPI's own needs and the report of the error.
const MARGIN: u64 = 32 << 20;

/// The limits on all mappings, and on those that are private and writable.
fn limits() -> [Option<u64>; 2] {
    [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current)
}

/// The lower of the two limits.
pub(crate) fn limit() -> Option<u64> {
    limits().into_iter().flatten().min()
}

/// How many more bytes can be mapped, if there is a limit.
pub fn room() -> Option<u64> {
    let limits = limits();
    limits.iter().flatten().next()?;
    // This also runs when there is no room at all, so it must not allocate.
    let mut text = [0; 160];
    let mut file = std::fs::File::open("/proc/self/statm").ok()?;
    let len = std::io::Read::read(&mut file, &mut text).ok()?;
    let pages =
        |field| str::from_utf8(&text[..len]).ok()?.split(' ').nth(field)?.parse::<u64>().ok();
    let used = [pages(0)?, pages(5)?].map(|pages| pages * rustix::param::page_size() as u64);
    limits.into_iter().zip(used).filter_map(|(limit, used)| Some(limit?.saturating_sub(used))).min()
}

/// Fails unless `bytes` can be mapped now, with the margin to spare.
pub fn check_room(bytes: usize) -> Result<()> {
    match room() {
        Some(room) if room < MARGIN.saturating_add(bytes as u64) => {
            Err(Error::OutOfMemory(bytes as u128))
        }
        _ => Ok(()),
    }
}

/// Runs `allocate`, which maps up to `bytes`, if there is room for them.
pub fn with_room<R>(bytes: usize, allocate: impl FnOnce() -> R) -> Result<R> {
    // The limit belongs to the process, and no two threads may count on the same room.
    static ALLOCATING: Mutex<()> = Mutex::new(());
    let _alone = limit().map(|_| ALLOCATING.lock());
    check_room(bytes).map(|()| allocate())
}

/// The GNU allocator maps an arena of 64 MiB for each thread, MPI's included, and where that fails
/// it spends a page on every allocation. This has threads share arenas, so that those take at most
/// a sixteenth of the limit. It runs at load, since an arena is never given back.
#[cfg(target_env = "gnu")]
#[used]
#[unsafe(link_section = ".init_array")]
static SHARE_ARENAS: extern "C" fn() = {
    extern "C" fn share_arenas() {
        const ARENA: u64 = 64 << 20;
        if let [Some(limit), _] = limits()
            && std::env::var_os("MALLOC_ARENA_MAX").is_none()
            && let Ok(arenas) = (limit / 16 / ARENA).max(1).try_into()
        {
            // SAFETY: it only sets a parameter, under the allocator's lock.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas) };
        }
    }
    share_arenas
};
