//! Which orders the drop-in serves.

use std::env;
use std::sync::LazyLock;

use dlaf_capi::warn;

use crate::arguments::Kind;

/// Smaller orders are forwarded. docs/performance.md says how the defaults are measured.
pub fn least_order(kind: Kind) -> usize {
    static GIVEN: LazyLock<Option<usize>> = LazyLock::new(|| {
        let text = env::var("DLAF_SCALAPACK_MIN_SIZE").ok().filter(|text| !text.is_empty())?;
        let ignore = |_: &_| {
            warn(format_args!("ignoring DLAF_SCALAPACK_MIN_SIZE={text}, which is not an order"))
        };
        text.trim().parse().inspect_err(ignore).ok()
    });
    GIVEN.unwrap_or(match kind {
        Kind::GenToStd => 1500,
        Kind::Inverse | Kind::TriangularInverse => 2000,
        Kind::Eigen => 3000,
        Kind::Cholesky => 4000,
    })
}
