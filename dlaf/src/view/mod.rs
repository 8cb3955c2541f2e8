//! Views and panels: what algorithms are written in. Each rank has handles to its own tiles only.

mod multiplicand;
mod rectangle;

pub(crate) use multiplicand::{Multiplicand, Spread};
pub(crate) use rectangle::{Partition, View, owner_in_row};
