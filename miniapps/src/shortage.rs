//! Why a run may be out of memory although its matrices are small.

use rustix::process::{Resource, getrlimit};

use crate::Failure;

/// In smaller blocks, the tiles' own cost is near that of their entries, or far above it.
const SMALLEST_CHEAP_BLOCK: usize = 16;

impl Failure {
    /// Has a lack of memory name the limits that are set.
    pub(crate) fn with_limits(self) -> Self {
        let limits = [("-v", Resource::As), ("-d", Resource::Data)].map(|(flag, resource)| {
            Some(format!("ulimit {flag} is {}", getrlimit(resource).current? >> 10))
        });
        limits.iter().flatten().fold(self, |failure, limit| failure.with_cause_of_shortage(limit))
    }

    /// Has a lack of memory name a block size that is to blame.
    pub(crate) fn with_block_size(self, block: Option<usize>) -> Self {
        match block.filter(|&block| block < SMALLEST_CHEAP_BLOCK) {
            Some(block) => self.with_cause_of_shortage(&format!(
                "in blocks of {block}, each tile takes 500 bytes or more beside its entries; \
                 raise --block-size"
            )),
            None => self,
        }
    }

    fn with_cause_of_shortage(self, cause: &str) -> Self {
        if self.to_string().starts_with("out of memory") { self.with_remark(cause) } else { self }
    }
}
