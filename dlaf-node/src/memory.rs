//! Whether memory is there to be touched. Most systems grant any allocation, and kill the process
//! only when it uses more than the node or its control group has.

use std::ops::Range;
use std::path::Path;

use sysinfo::System;

use super::address_space;
use super::cgroup::{Amount, Groups};
use crate::{Error, Result};

/// Memory is taken this much at a time. Asking the system costs more than a smaller piece does.
const CHUNK: usize = 16 << 20;

pub(crate) fn groups() -> Groups {
    Groups::under(Path::new("/"))
}

/// The node's memory and its swap.
pub(crate) fn installed() -> (Amount, Amount) {
    let mut system = System::new();
    system.refresh_memory();
    let memory = match system.total_memory() {
        0 => Amount { total: u64::MAX, free: u64::MAX },
        total => Amount { total, free: system.available_memory() },
    };
    (memory, Amount { total: system.total_swap(), free: system.free_swap() })
}

fn is_free(bytes: usize, groups: &Groups) -> bool {
    let (memory, swap) = installed();
    bytes.saturating_add(4 * CHUNK) as u64 <= groups.confine(memory, swap).free
}

/// Fails unless `bytes` could be allocated and touched now.
pub fn check_free_memory(bytes: usize) -> Result<()> {
    check_free_memory_for_each(1, bytes)
}

/// The same for several ranks of this node at once.
pub fn check_free_memory_for_each(ranks: usize, bytes: usize) -> Result<()> {
    address_space::check_room(bytes)?;
    match bytes <= CHUNK || is_free(bytes.saturating_mul(ranks), &groups()) {
        true => Ok(()),
        false => Err(Error::OutOfMemory(bytes as u128)),
    }
}

/// Has `touch` write to `0..bytes` of a fresh allocation, for as long as the rest still fits.
///
/// The other ranks of the node are taking their parts at the same time, so one look is not enough.
pub fn commit(bytes: usize, mut touch: impl FnMut(Range<usize>)) -> Result<()> {
    let groups = std::cell::LazyCell::new(groups);
    for start in (0..bytes).step_by(CHUNK) {
        if bytes - start > CHUNK && !is_free(bytes - start, &groups) {
            return Err(Error::OutOfMemory(bytes as u128));
        }
        touch(start..bytes.min(start + CHUNK));
    }
    Ok(())
}
