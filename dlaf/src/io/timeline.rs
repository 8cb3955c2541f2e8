//! Writing the ranks' timelines into one file, through rank 0.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::draft::Draft;
use super::encoder::require_no_datasets;
use super::fault;
use crate::call::Request;
use crate::{Error, Grid, Result};

impl Grid {
    /// Writes what the runtimes of all ranks have [recorded](crate::RuntimeOptions::record_timeline)
    /// since the last time, and forgets it. Collective, and blocks.
    ///
    /// The file is in the Chrome trace format, which [Perfetto](https://ui.perfetto.dev) opens. Ranks
    /// are lined up by their nodes' clocks.
    ///
    /// # Errors
    ///
    /// [`Error::File`], or [`Error::InvalidArgument`] if some rank records nothing.
    pub fn write_timeline(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (path, services) = (path.as_ref().to_owned(), Arc::clone(&self.family.services));
        let draft = (self.rank() == 0)
            .then(|| Draft::create(&path).and_then(|new| require_no_datasets(&new).map(|()| new)))
            .transpose()
            .map_err(|error| fault(&path, None, error));
        let mut request = Request::new(self, "write_timeline");
        request.require(draft.as_ref().map(drop).map_err(Error::clone));
        request.require(
            services
                .timeline
                .as_ref()
                .map(drop)
                .ok_or(Error::invalid("the runtime records no timeline")),
        );
        let written = request.start(async move |call| {
            let (Some(timeline), Ok(draft)) = (&services.timeline, draft) else { return };
            let start = timeline.start().and_then(|start| start.duration_since(UNIX_EPOCH).ok());
            let start = vec![start.map_or(f64::INFINITY, |start| start.as_micros() as f64)];
            let earliest = call.join_ranks(1, async { Some(start) }, f64::min).await;
            let Some(&[earliest]) = earliest.as_deref() else { return };
            let origin = UNIX_EPOCH
                + Duration::from_micros(if earliest.is_finite() { earliest as u64 } else { 0 });

            let (mut result, mine) = (Ok(()), timeline.take(call.rank(), origin).into_bytes());
            call.gather_in_turn(mine, |rank, entries| {
                let (mut file, opening) = (
                    &draft.as_ref().expect("rank 0 has it").file,
                    if rank == 0 { "[" } else { "" },
                );
                let written = [opening.as_bytes(), &entries[opening.len()..]]
                    .iter()
                    .try_for_each(|bytes| file.write_all(bytes));
                result = std::mem::replace(&mut result, Ok(())).and(written);
            })
            .await;
            if let Some(Err(error)) = draft.map(|draft| {
                result
                    .and_then(|()| (&draft.file).write_all(b"\n]\n"))
                    .and_then(|()| draft.commit())
            }) {
                call.fail(fault(&path, None, error));
            }
        });
        written.wait()
    }
}
