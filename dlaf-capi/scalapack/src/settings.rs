//! Which orders the drop-in serves.
//!
//! The ranks of a grid settle that in its first call. After that, each can forward a small call without a message.

use std::env;
use std::sync::LazyLock;

use dlaf_capi::{Attribute, Ranks, warn};

static GIVEN: LazyLock<Option<u32>> = LazyLock::new(|| {
    let text = env::var("DLAF_SCALAPACK_MIN_SIZE").ok().filter(|text| !text.is_empty())?;
    let ignore = |_: &_| {
        warn(format_args!("ignoring DLAF_SCALAPACK_MIN_SIZE={text}, which is not an order"))
    };
    let order: u64 = text.trim().parse().inspect_err(ignore).ok()?;
    Some(order.try_into().unwrap_or(u32::MAX))
});

static SETTLED: Attribute = Attribute::new(drop);

/// Twice the largest order that a rank was given, and 1 more if all were given one.
pub struct Settled(usize);

impl Settled {
    /// Collective, unless it is known.
    pub fn of(ranks: &Ranks) -> Self {
        Self::known(ranks).unwrap_or_else(|| Self(settle(ranks)))
    }

    pub fn known(ranks: &Ranks) -> Option<Self> {
        SETTLED.get(ranks).map(Self)
    }

    /// Smaller orders are forwarded. Where the ranks' settings differ, the highest holds.
    pub fn least_order(self, default: usize) -> usize {
        if self.0 % 2 == 1 { self.0 / 2 } else { default.max(self.0 / 2) }
    }
}

fn settle(ranks: &Ranks) -> usize {
    let mine =
        [-i64::from(GIVEN.unwrap_or(0)), GIVEN.is_some().into(), SETTLED.key().is_ok().into()];
    let [negated, all_were_given, all_can_note] = ranks.as_strangers().least(mine);
    let settled = (all_were_given - 2 * negated) as usize;
    if all_can_note == 1 {
        SETTLED.set(ranks, settled);
    }
    settled
}
