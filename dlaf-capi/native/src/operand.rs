//! A matrix among a call's arguments, in either form.

use std::ffi::c_int;

use dlaf_capi::{Array, Checks, Descriptor::Nine, Layout, Place};

/// `struct DLAF_descriptor`. The size is the region's, and the offset counts from 0.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Descriptor {
    pub size: [c_int; 2],
    block: [c_int; 2],
    source: [c_int; 2],
    offset: [c_int; 2],
    leading: c_int,
}

/// Without a ScaLAPACK descriptor it gives one of zeros, which every call refuses.
#[unsafe(no_mangle)]
extern "C" fn make_dlaf_descriptor(
    m: c_int,
    n: c_int,
    i: c_int,
    j: c_int,
    from: Option<&[c_int; 9]>,
) -> Descriptor {
    from.map_or(Descriptor::default(), |&[.., mb, nb, rsrc, csrc, leading]| Descriptor {
        size: [m, n],
        block: [mb, nb],
        source: [rsrc, csrc],
        offset: [i, j].map(|first| first.saturating_sub(1)),
        leading,
    })
}

pub enum Operand<'d, T> {
    Native(*mut T, Descriptor),
    LikeScalapack(*mut T, c_int, c_int, Option<&'d [c_int; 9]>),
}

impl<T> Operand<'_, T> {
    /// How many arguments it takes up.
    pub fn width(&self) -> i32 {
        if matches!(self, Self::Native(..)) { 2 } else { 4 }
    }

    /// The region of which a call of some order uses the first columns.
    pub fn check(
        self,
        checks: &mut Checks,
        (place, context): (Place, c_int),
        [order, columns]: [usize; 2],
    ) -> Array<T> {
        match self {
            Self::Native(entries, Descriptor { size, block, source, offset, leading }) => {
                let pair = |first: i32, values: [c_int; 2]| {
                    [0, 1].map(|k| (place.after(1).entry(first + k), values[k as usize]))
                };
                let [rows, cols] = pair(1, size);
                checks.number(rows.0, rows.1, (order, order));
                checks.number(cols.0, cols.1, (columns, order));
                let layout = Layout {
                    first: pair(3, block),
                    block: pair(3, block),
                    source: pair(5, source),
                    offset: pair(7, offset),
                    leading: (place.after(1).entry(9), leading),
                };
                checks.array((place, entries), layout, [order, columns])
            }
            Self::LikeScalapack(entries, i, j, descriptor) => {
                checks.pointer(
                    place.after(3),
                    descriptor.map_or(std::ptr::null(), std::ptr::from_ref),
                );
                let described = (entries, i, j, Nine(descriptor.copied().unwrap_or_default()));
                checks.scalapack_array(place, described, context, [order, columns])
            }
        }
    }
}
