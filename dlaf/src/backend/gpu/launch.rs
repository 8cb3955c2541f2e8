//! Tasks on a GPU.
//!
//! A task gives up its tiles as soon as its launch is queued, and the streams keep the order from
//! there on. It stays in its step until the work has completed, which bounds the look-ahead.

use dlaf_gpu::{Completion, Operand, Report, Routine};

use crate::Result;
use crate::backend::interface::{Judge, Term};
use crate::call::Call;
use crate::matrix::{GpuAccess, Tile};
use crate::task::{Activity, Mode, TaskKind, Urgency, Work};

/// A transfer, or the wait for one.
pub(in crate::backend) const MOVING: Work = TaskKind::Copy.at(Urgency::Critical);

/// The same in a timeline.
pub(in crate::backend) fn moving(name: &'static str, bytes: usize) -> Activity {
    Activity::Launch { name, flops: 0.0, bytes, steps: 0 }
}

/// A tile as a launch reads it.
pub(super) fn operand((tile, conjugate): Term) -> Operand<Tile> {
    let (transposed, conjugate) = (tile.is_transposed(), conjugate && tile.scalar().is_complex());
    Operand { block: tile.clone(), transposed, conjugate }
}

impl Call {
    /// Adds an operation on tiles of one GPU, each taken as it is stored there.
    pub(super) fn launch(&self, work: Work, op: Routine<Tile>) {
        self.launch_then(work, op, Box::new(|_| Ok(())));
    }

    /// The same, with something for the host to do with the operation's report.
    pub(super) fn launch_then(&self, work: Work, op: Routine<Tile>, on_report: Judge<Report>) {
        let (mut accesses, mut gpu, mut bytes) = (Vec::new(), None, 0);
        let op = op.map(|tile, written| {
            (gpu, bytes) = (tile.gpu().cloned(), bytes + tile.bytes());
            accesses.push(tile.gpu_access(if written { Mode::Write } else { Mode::Read }));
            accesses.len() - 1
        });
        let streams = self.launches().streams(&gpu.expect("the tiles are on a GPU"));
        let role = self.launches().next_role(work.urgency);
        let activity =
            Activity::Launch { name: op.name(), flops: work.flops, bytes, steps: work.steps };
        self.spawn(
            (self.priority(work.urgency), activity),
            accesses,
            |call, accesses| async move {
                for access in &accesses {
                    access.granted().await;
                }
                let queued = call.queue(work, move || {
                    let blocks =
                        accesses.iter().map(GpuAccess::block).collect::<Result<Vec<_>>>()?;
                    Ok(streams.launch(role, op.map(|index, _| blocks[index].clone()))?)
                });
                let report = call.completed(activity, queued).await;
                if let Some(Err(error)) = report.map(on_report) {
                    call.fail(error);
                }
            },
        );
    }

    /// Runs `launch` as a kernel would be run, and drops it.
    pub(in crate::backend) fn queue(
        &self,
        work: Work,
        launch: impl FnOnce() -> Result<Completion>,
    ) -> Option<Completion> {
        let (mut launch, mut queued) = (Some(launch), None);
        if !self.skips(work) {
            self.run(&mut |_| {
                launch.take().map(|launch| launch()).transpose().map(|done| queued = done)
            });
        }
        queued
    }

    pub(in crate::backend) async fn completed(
        &self,
        activity: Activity,
        queued: Option<Completion>,
    ) -> Option<Report> {
        let _interval = queued.as_ref().and_then(|_| self.interval(activity));
        let ended = queued?.await;
        self.pipeline().note_progress();
        ended.map_err(|error| self.fail(error.into())).ok()
    }
}
