//! The miniapp's own MPI, which it uses beside the library's as any host program may.

use dlaf::mpi::collective::SystemOperation;
use dlaf::mpi::topology::SimpleCommunicator;
use dlaf::mpi::traits::{Communicator, CommunicatorCollectives};

/// All ranks of the job, or this process alone.
///
/// Each collective starts with a roll call, so none waits for a rank that has given up.
pub struct World(pub(crate) Option<SimpleCommunicator>);

impl World {
    /// MPI must be running, unless the job is `local`.
    pub fn new(local: bool) -> Self {
        Self((!local).then(SimpleCommunicator::world))
    }

    /// Some of the ranks.
    pub fn of(communicator: SimpleCommunicator) -> Self {
        Self(Some(communicator))
    }

    /// Returns when all ranks have come here.
    pub fn barrier(&self) {
        self.roll_call();
    }

    /// Replaces each value by its sum over the ranks.
    pub fn sum(&self, values: &mut [f64]) {
        self.reduce(values, SystemOperation::sum);
    }

    /// The same for the largest.
    pub fn max_each(&self, values: &mut [f64]) {
        self.reduce(values, SystemOperation::max);
    }

    fn reduce(&self, values: &mut [f64], operation: fn() -> SystemOperation) {
        if let Some(world) = self.0.as_ref().filter(|_| !values.is_empty()) {
            self.roll_call();
            let mine = values.to_vec();
            world.all_reduce_into(&mine[..], values, operation());
        }
    }

    /// The values of all ranks, in order.
    pub fn gather<V: bytemuck::Pod>(&self, mine: V) -> Vec<V> {
        self.roll_call();
        self.gather_at_once(mine)
    }

    pub(crate) fn gather_at_once<V: bytemuck::Pod>(&self, mine: V) -> Vec<V> {
        let Some(world) = &self.0 else { return vec![mine] };
        let mut all = vec![mine; world.size() as usize];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut all);
        world.all_gather_into(bytemuck::bytes_of(&mine), bytes);
        all
    }

    /// Whether it is true on any rank.
    pub fn any(&self, flag: bool) -> bool {
        self.max(u8::from(flag).into()) > 0.0
    }

    /// The largest of the ranks' values.
    pub fn max(&self, value: f64) -> f64 {
        let mut largest = [value];
        self.max_each(&mut largest);
        largest[0]
    }
}

/// The grid nearest to a square that has no more rows than columns.
pub fn squarest_grid(ranks: usize) -> (usize, usize) {
    let rows = (1..=ranks.isqrt()).rfind(|&rows| ranks.is_multiple_of(rows)).unwrap_or(1);
    (rows, ranks / rows)
}

/// Without mpirun, Open MPI would start a daemon of its own, and fail where there is no ssh. Under
/// a launcher the setting has no effect.
#[allow(unsafe_code)]
pub(crate) fn allow_running_without_a_launcher() {
    const NAME: &str = "OMPI_MCA_ess_singleton_isolated";
    if std::env::var_os(NAME).is_none() {
        // SAFETY: this is the first thing that `main` does, so nothing else reads the environment.
        unsafe { std::env::set_var(NAME, "1") };
    }
}
