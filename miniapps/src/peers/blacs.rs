//! ScaLAPACK's process grids and arrays.

use std::ffi::{c_char, c_int};

use dlaf::{Error, Scalar};

use super::Peer;
use crate::Result;

/// A grid of all ranks, in column-major order.
pub struct Blacs {
    context: c_int,
    shape: [usize; 2],
    position: [usize; 2],
    exit: extern "C" fn(c_int),
}

impl Blacs {
    /// Collective, and so is dropping it.
    pub fn new(peer: &Peer, (rows, cols): (usize, usize), rank: usize) -> Result<Self> {
        type Get = extern "C" fn(c_int, c_int, &mut c_int);
        type Init = extern "C" fn(&mut c_int, *const c_char, c_int, c_int);
        // SAFETY: these are the signatures of the BLACS.
        let (get, init, exit): (Get, Init, _) = unsafe {
            (
                peer.function("Cblacs_get")?,
                peer.function("Cblacs_gridinit")?,
                peer.function("Cblacs_gridexit")?,
            )
        };
        let mut context = 0;
        get(0, 0, &mut context);
        init(&mut context, c"C".as_ptr(), rows as c_int, cols as c_int);
        Ok(Self { context, shape: [rows, cols], position: [rank % rows, rank / rows], exit })
    }
}

impl Drop for Blacs {
    fn drop(&mut self) {
        (self.exit)(self.context);
    }
}

/// This rank's part of a block-cyclic matrix.
pub struct Local<T> {
    pub entries: Vec<T>,
    pub descriptor: [c_int; 9],
    pub(super) position: [usize; 2],
    /// Those that it has of the whole matrix.
    pub rows: Vec<usize>,
    pub cols: Vec<usize>,
    blocks: [usize; 2],
    shape: [usize; 2],
}

impl<T: Scalar> Local<T> {
    /// All ones, so that it has its memory. Each column is followed by `padding` more.
    pub fn new(grid: &Blacs, size: [usize; 2], blocks: [usize; 2], padding: usize) -> Result<Self> {
        let &Blacs { context, shape, position, .. } = grid;
        let blocks = blocks.map(|block| block.min(c_int::MAX as usize / 4));
        let [rows, cols] = [0, 1].map(|k| {
            Vec::from_iter((0..size[k]).filter(|index| index / blocks[k] % shape[k] == position[k]))
        });
        let (stride, mut entries) = ((rows.len() + padding).max(1), Vec::new());
        let len = stride * cols.len().max(1);
        let no_memory = || Error::System { reason: "out of memory for the peer's arrays".into() };
        entries.try_reserve_exact(len).map_err(|_| no_memory())?;
        entries.resize(len, T::one());
        let [m, n, mb, nb, stride] =
            [size[0], size[1], blocks[0], blocks[1], stride].map(|len| len as c_int);
        let descriptor = [1, context, m, n, mb, nb, 0, 0, stride];
        Ok(Self { entries, descriptor, position, rows, cols, blocks, shape })
    }

    /// Where one of this rank's entries is.
    pub fn place(&self, (i, j): (usize, usize)) -> usize {
        let local = |index: usize, k: usize| {
            index / self.blocks[k] / self.shape[k] * self.blocks[k] + index % self.blocks[k]
        };
        local(i, 0) + local(j, 1) * self.descriptor[8] as usize
    }

    pub(super) fn is_empty(&self) -> bool {
        self.descriptor[2] == 0
    }
}
