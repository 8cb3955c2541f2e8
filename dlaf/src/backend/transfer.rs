//! Copies between devices. They pass through pinned memory, on streams of their own.

use dlaf_kernels::{Blend, Diagonals, Kernels};

use super::gpu::{MOVING, moving};
use crate::Result;
use crate::call::Call;
use crate::device::Gpu;
use crate::matrix::{Accesses, Held, Tile, granted};
use crate::task::{Mode, Priority, Work};

impl Call {
    /// `to := from`, wherever they are.
    pub fn copy(&self, from: &Tile, to: &Tile) {
        match (from.gpu(), to.gpu()) {
            (Some(gpu), other) if other != Some(gpu) => self.copy(&self.download(gpu, from), to),
            (None, Some(gpu)) => self.upload(gpu, from, to),
            _ => self.assign((from, false), to, Diagonals::ALL),
        }
    }

    /// Blends one tile into another that starts at `corner` of its matrix, wherever they are.
    pub fn blend(&self, blend: Blend, (x, y): (&Tile, &Tile), corner: (usize, usize)) {
        let within = blend.within.seen_from(corner);
        if blend.only_copies(y.scalar().is_complex()) && within.cover(y.dim()) {
            self.copy(x, y);
        } else if within.meet(y.dim()) {
            let x = self.on(y.device()).here(x.clone());
            self.combine((blend.alpha, Some((&x, blend.conjugate))), (blend.beta, y), within);
        }
    }

    /// The tile itself if it is on the call's device, or else a copy there.
    pub fn here(&self, tile: Tile) -> Tile {
        if tile.gpu() == self.device().0.as_ref() {
            return tile;
        }
        if let (Some(gpu), false) = (tile.gpu(), self.device().is_gpu()) {
            return self.download(gpu, &tile);
        }
        let stored = tile.clone().t_if(tile.is_transposed());
        let copy = self.temporary(stored.dim());
        self.copy(&stored, &copy);
        copy.t_if(tile.is_transposed())
    }

    /// Has a host kernel give every entry of a tile, wherever that is.
    pub fn write_on_host<A: Accesses>(
        &self,
        work: Work,
        tile: &Tile,
        inputs: A,
        kernel: impl FnOnce(&mut A::Held, &mut Held<true>) + Send + 'static,
    ) {
        let staged = tile.gpu().map(|gpu| Tile::pinned(gpu, tile.scalar(), tile.dim()));
        self.compute(
            work,
            (inputs, staged.as_ref().unwrap_or(tile).write()),
            |(inputs, tile), _| {
                kernel(inputs, tile);
                Ok(())
            },
        );
        staged.inspect(|staged| self.copy(staged, tile));
    }

    /// Has a host kernel change a tile, wherever that is.
    pub fn change_on_host<A: Accesses>(
        &self,
        work: Work,
        tile: &Tile,
        inputs: A,
        kernel: impl FnOnce(&mut A::Held, &mut Held<true>, &Kernels) -> Result<()> + Send + 'static,
    ) {
        let on_host = self.on_host().here(tile.clone());
        self.compute(work, (inputs, on_host.write()), |(inputs, tile), kernels| {
            kernel(inputs, tile, kernels)
        });
        if tile.gpu().is_some() {
            self.copy(&on_host, tile);
        }
    }

    /// A copy in pinned memory, transposed if the tile is.
    pub(super) fn download(&self, gpu: &Gpu, tile: &Tile) -> Tile {
        let pinned =
            Tile::pinned(gpu, tile.scalar(), tile.clone().t_if(tile.is_transposed()).dim());
        let (activity, streams) = (moving("download", tile.bytes()), self.launches().streams(gpu));
        let accesses = (tile.gpu_access(Mode::Read), pinned.write());
        self.spawn((Priority::Control, activity), accesses, |call, (from, to)| async move {
            from.granted().await;
            let to = granted(to).await;
            let queued =
                call.queue(MOVING, move || Ok(streams.download(from.block()?, to.hold()?)?));
            call.completed(activity, queued).await;
        });
        pinned.t_if(tile.is_transposed())
    }

    fn upload(&self, gpu: &Gpu, from: &Tile, to: &Tile) {
        let mut from = from.clone().t_if(to.is_transposed());
        if !(from.is_pinned_for(gpu) && from.is_compact()) {
            let pinned = Tile::pinned(gpu, from.scalar(), from.dim());
            self.copy(&from, &pinned);
            from = pinned;
        }
        let (activity, streams) = (moving("upload", to.bytes()), self.launches().streams(gpu));
        let accesses = (from.read(), to.gpu_access(Mode::Write));
        self.spawn((Priority::Control, activity), accesses, |call, (from, to)| async move {
            let from = granted(from).await;
            to.granted().await;
            let queued = call.queue(MOVING, move || Ok(streams.upload(from.hold()?, to.block()?)?));
            call.completed(activity, queued).await;
        });
    }
}
