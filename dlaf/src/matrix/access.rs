//! Requested, granted and held accesses to tiles: the only way to their entries.
#![allow(unsafe_code)]

use std::future::poll_fn;
use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use dlaf_gpu::Block;
use dlaf_kernels::Kernels;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

use super::memory::Memory;
use super::place::Place;
use crate::task::{Ticket, Tickets};
use crate::{Result, Scalar, ScalarType};

/// A requested read or write of a tile on a GPU. Holding it entitles to launch on the block: what
/// has been launched before is for the streams to wait for.
pub(crate) struct GpuAccess {
    pub(super) memory: Arc<Memory>,
    pub(super) area: (Range<usize>, Range<usize>),
    pub(super) tickets: Vec<Ticket>,
}

impl GpuAccess {
    pub async fn granted(&self) {
        for ticket in &self.tickets {
            poll_fn(|context| ticket.poll_granted(context)).await;
        }
    }

    /// Fails if a temporary's memory cannot be had.
    pub fn block(&self) -> Result<Block> {
        Ok(self.memory.block()?.part(self.area.0.clone(), self.area.1.clone()))
    }
}

impl Tickets for GpuAccess {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        self.tickets.iter().for_each(visit);
    }
}

/// A requested read or write of a tile on the host.
pub(crate) struct Access<const WRITE: bool> {
    // Memory goes back to its pool before the next task starts, which can then reuse it.
    pub(super) place: Place,
    pub(super) ticket: Ticket,
}

impl<const WRITE: bool> Tickets for Access<WRITE> {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        visit(&self.ticket);
    }
}

/// A granted read or write.
pub(crate) struct Held<const WRITE: bool> {
    first: *mut u8,
    access: Access<WRITE>,
}

// SAFETY: the pointer is into memory that the access keeps alive, and that any thread may use.
unsafe impl<const WRITE: bool> Send for Held<WRITE> {}

/// What a task waits for: an access, or a tuple or list of them.
pub(crate) trait Accesses: Tickets + Sized + Send + 'static {
    type Held: Send;

    /// Those of all its tiles.
    fn bytes(&self) -> usize;

    fn poll_granted(&self, context: &mut Context) -> Poll<()>;

    /// Fails if a temporary's memory cannot be had.
    ///
    /// # Safety
    ///
    /// `poll_granted` has been ready.
    unsafe fn hold(self) -> Result<Self::Held>;
}

/// Accesses whose turn has come.
pub(crate) struct Granted<A>(A);

pub(crate) async fn granted<A: Accesses>(mut accesses: A) -> Granted<A> {
    let waiting = &mut accesses;
    poll_fn(move |context| waiting.poll_granted(context)).await;
    Granted(accesses)
}

impl<A: Accesses> Granted<A> {
    pub fn hold(self) -> Result<A::Held> {
        // SAFETY: only `granted` makes this type.
        unsafe { self.0.hold() }
    }
}

impl<const WRITE: bool> Access<WRITE> {
    /// Blocks, so it is for the user's threads and never for a worker.
    pub fn wait(self) -> Result<Held<WRITE>> {
        pollster::block_on(granted(self)).hold()
    }
}

impl<const WRITE: bool> Accesses for Access<WRITE> {
    type Held = Held<WRITE>;

    fn bytes(&self) -> usize {
        self.place.bytes()
    }

    fn poll_granted(&self, context: &mut Context) -> Poll<()> {
        self.ticket.poll_granted(context)
    }

    unsafe fn hold(self) -> Result<Self::Held> {
        let Place { memory, offset, scalar, .. } = &self.place;
        let first = memory.start()?.as_ptr().wrapping_add(offset * scalar.bytes());
        Ok(Held { first, access: self })
    }
}

macro_rules! tuple_of_accesses {
    ($($name:ident $index:tt),+) => {
        impl<$($name: Accesses),+> Accesses for ($($name,)+) {
            type Held = ($($name::Held,)+);

            fn bytes(&self) -> usize {
                0 $(+ self.$index.bytes())+
            }

            fn poll_granted(&self, context: &mut Context) -> Poll<()> {
                $(ready!(self.$index.poll_granted(context));)+
                Poll::Ready(())
            }

            unsafe fn hold(self) -> Result<Self::Held> {
                // SAFETY: the tuple was ready only when each of its members was.
                unsafe { Ok(($(self.$index.hold()?,)+)) }
            }
        }
    };
}

impl Accesses for () {
    type Held = ();

    fn bytes(&self) -> usize {
        0
    }

    fn poll_granted(&self, _: &mut Context) -> Poll<()> {
        Poll::Ready(())
    }

    unsafe fn hold(self) -> Result<()> {
        Ok(())
    }
}

impl<A: Accesses> Accesses for Vec<A> {
    type Held = Vec<A::Held>;

    fn bytes(&self) -> usize {
        self.iter().map(A::bytes).sum()
    }

    fn poll_granted(&self, context: &mut Context) -> Poll<()> {
        // The last is usually granted last, so this order is woken least.
        for access in self.iter().rev() {
            ready!(access.poll_granted(context));
        }
        Poll::Ready(())
    }

    unsafe fn hold(self) -> Result<Self::Held> {
        // SAFETY: the list was ready only when each of its members was.
        self.into_iter().map(|access| unsafe { access.hold() }).collect()
    }
}

tuple_of_accesses!(A 0, B 1);
tuple_of_accesses!(A 0, B 1, C 2);

/// A kernel with its accesses. They are boxed, so that one runner serves all.
pub(crate) struct Job(Box<dyn Kernel>);

/// A job that holds its tiles, until it is dropped.
pub(crate) struct ReadyJob(Box<dyn Kernel>);

trait Kernel: Tickets + Send {
    fn bytes(&self) -> usize;
    fn poll_granted(&self, context: &mut Context) -> Poll<()>;
    /// # Safety
    ///
    /// As for [`Accesses::hold`].
    unsafe fn hold(&mut self) -> Result<()>;
    fn run(&mut self, kernels: &Kernels) -> Result<()>;
}

struct Bound<A: Accesses, F> {
    waiting: Option<A>,
    held: Option<A::Held>,
    kernel: Option<F>,
}

impl<A: Accesses, F> Tickets for Bound<A, F> {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        self.waiting.iter().for_each(|accesses| accesses.each_ticket(visit));
    }
}

impl<A: Accesses, F: FnOnce(&mut A::Held, &Kernels) -> Result<()> + Send> Kernel for Bound<A, F> {
    fn bytes(&self) -> usize {
        self.waiting.as_ref().map_or(0, A::bytes)
    }

    fn poll_granted(&self, context: &mut Context) -> Poll<()> {
        self.waiting.as_ref().map_or(Poll::Ready(()), |accesses| accesses.poll_granted(context))
    }

    unsafe fn hold(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        self.held = self.waiting.take().map(|accesses| unsafe { accesses.hold() }).transpose()?;
        Ok(())
    }

    fn run(&mut self, kernels: &Kernels) -> Result<()> {
        self.kernel.take().zip(self.held.as_mut()).map_or(Ok(()), |(run, held)| run(held, kernels))
    }
}

impl Job {
    pub fn new<A: Accesses>(
        accesses: A,
        kernel: impl FnOnce(&mut A::Held, &Kernels) -> Result<()> + Send + 'static,
    ) -> Self {
        Self(Box::new(Bound { waiting: Some(accesses), held: None, kernel: Some(kernel) }))
    }
}

impl ReadyJob {
    pub fn run(&mut self, kernels: &Kernels) -> Result<()> {
        self.0.run(kernels)
    }
}

impl Tickets for Job {
    fn each_ticket(&self, visit: &mut dyn FnMut(&Ticket)) {
        self.0.each_ticket(visit);
    }
}

impl Accesses for Job {
    type Held = ReadyJob;

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn poll_granted(&self, context: &mut Context) -> Poll<()> {
        self.0.poll_granted(context)
    }

    unsafe fn hold(mut self) -> Result<ReadyJob> {
        // SAFETY: the caller's promise.
        unsafe { self.0.hold() }.map(|()| ReadyJob(self.0))
    }
}

impl<const WRITE: bool> Held<WRITE> {
    pub fn scalar(&self) -> ScalarType {
        self.access.place.scalar
    }

    pub fn block<T: Scalar>(&self) -> ArrayView2<'_, T> {
        let Place { dim, strides, .. } = self.access.place;
        // SAFETY: the block lies in live, initialised memory, and the queue keeps writers out.
        unsafe { ArrayView2::from_shape_ptr(dim.strides(strides), self.first()) }
    }

    /// The entries of a compact tile.
    pub fn slice<T: Scalar>(&self) -> &[T] {
        // SAFETY: as for `block`, and the entries are contiguous.
        unsafe { std::slice::from_raw_parts(self.first(), self.compact_bytes() / size_of::<T>()) }
    }

    fn first<T: Scalar>(&self) -> *mut T {
        assert!(T::TYPE == self.scalar(), "a tile is read as the type that it has");
        self.first.cast()
    }

    fn compact_bytes(&self) -> usize {
        assert!(self.access.place.is_compact());
        self.access.place.bytes()
    }
}

impl Held<true> {
    pub fn block_mut<T: Scalar>(&mut self) -> ArrayViewMut2<'_, T> {
        let Place { dim, strides, .. } = self.access.place;
        // SAFETY: the block lies in live, initialised memory, and the queue keeps everyone out.
        unsafe { ArrayViewMut2::from_shape_ptr(dim.strides(strides), self.first()) }
    }

    pub fn slice_mut<T: Scalar>(&mut self) -> &mut [T] {
        let len = self.compact_bytes() / size_of::<T>();
        // SAFETY: as for `block_mut`, and the entries are contiguous.
        unsafe { std::slice::from_raw_parts_mut(self.first(), len) }
    }
}

impl AsRef<[u8]> for Held<false> {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: as for `slice`.
        unsafe { std::slice::from_raw_parts(self.first, self.compact_bytes()) }
    }
}

impl AsMut<[u8]> for Held<true> {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `slice_mut`, and any bytes make a scalar.
        unsafe { std::slice::from_raw_parts_mut(self.first, self.compact_bytes()) }
    }
}
