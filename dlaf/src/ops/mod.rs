//! Operations on views: what algorithms are written in.
//!
//! Each adds this rank's tasks and messages to a call. Those that are not `async` return at once.

mod check;
mod collective;
mod entrywise;
mod exchange;
mod factor;
mod hemm;
mod layout;
mod lines;
mod norm;
mod panel;
mod panel_lu;
mod panel_qr;
mod permute;
mod redistribute;
mod reflector;
mod rows;
mod scale;
mod spread;
mod sums;
mod swap;
mod total;
mod triangle;
mod update;
mod visit;

pub(crate) use check::{
    check_and_measure, check_and_retire, check_band, check_divisor, check_finite, check_hermitian,
    check_input, check_pivots, check_result, check_triangle,
};
pub(crate) use dlaf_kernels::{Blend, Diagonals};
pub(crate) use factor::{hegst, potrf, trsm_left, trsm_right};
pub(crate) use layout::{Flow, Layout, check_room_for_square_tiles, with_layout};
pub(crate) use panel::{add, hermitian_copy, product};
pub(crate) use panel_lu::getrf;
pub(crate) use permute::Permutation;
pub(crate) use redistribute::{blend, chunks, copy, redistribute};
pub(crate) use reflector::BlockReflector;
pub(crate) use scale::Scaling;
pub(crate) use sums::Sums;
pub(crate) use swap::{Direction, Swaps};
pub(crate) use triangle::{Step, Triangle};
pub(crate) use update::{Prepared, gemm, her2k, herk};
pub(crate) use visit::{Changing, Corner, Terms, Visit};

pub(crate) use crate::backend::{Entries, Next};
pub(crate) use crate::view::{Multiplicand, Partition, View};
