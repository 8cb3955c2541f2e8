//! Closing a call: every rank learns the same verdict.

use std::num::NonZeroU64;

use dlaf_comm::Pipeline;
use serde::{Deserialize, Serialize};

use super::body::Call;
use crate::matrix::{Failure, Start, Verdict};

/// What a rank sends for the length of its report if it has none. Zero means nothing.
const SUCCEEDED: u64 = u64::MAX;

/// A failure that one rank knows of.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    /// Whether it is the call's own rather than an input's.
    own: bool,
    failure: Failure,
    host: String,
}

impl Report {
    pub fn new(own: bool, failure: Failure) -> Self {
        Self { own, failure, host: sysinfo::System::host_name().unwrap_or_default() }
    }

    /// An input's failure comes before what it may have caused; then the earliest call wins, and then
    /// the lowest index. Of equals, the lowest rank's is taken.
    fn precedence(&self) -> impl Ord + use<> {
        let (class, matrix, first, second) = self.failure.error.precedence();
        (self.own, self.failure.call, class, matrix.to_owned(), first, second)
    }
}

impl Call {
    pub(super) async fn close(self, number: u64) -> Verdict {
        let mut reports = Vec::new();
        for input in &self.state.inputs {
            let failure = input.verdict().await.err();
            reports.extend(failure.map(|failure| Report::new(false, failure.inherited())));
        }
        if let Some(error) = self.state.error.lock().take() {
            let refused = self.state.outcome.start_now() != Some(Start::Running);
            let refused = refused.then(|| self.state.name.into());
            reports.push(Report::new(true, Failure { call: number, error, refused }));
        }
        let mine = reports.into_iter().min_by_key(Report::precedence);
        let verdict = common_verdict(&self.state.pipeline, mine).await;
        assert!(verdict.is_err() || !self.is_doomed(), "a failure has its cause on some rank");
        verdict
    }
}

/// Gives all ranks the foremost of their failures. Unless all have met it, it says who has.
pub(crate) async fn common_verdict(pipeline: &Pipeline, mine: Option<Report>) -> Verdict {
    let mine = mine.map(|report| postcard::to_allocvec(&report).expect("an error is plain data"));
    let word = mine.as_ref().map_or(SUCCEEDED, |report| report.len() as u64);
    let words = pipeline.all_gather(word.to_le_bytes().to_vec()).await;
    let length = |&word| {
        let word = NonZeroU64::new(u64::from_le_bytes(word)).expect("every rank has reported");
        (word.get() != SUCCEEDED).then_some(word.get() as usize)
    };
    let lengths: Vec<_> = words.as_chunks().0.iter().map(length).collect();
    let Some(&longest) = lengths.iter().flatten().max() else { return Ok(()) };

    let mut mine = mine.unwrap_or_default();
    mine.resize(longest, 0);
    let all = pipeline.all_gather(mine).await;
    let sent = all.chunks(longest).enumerate().filter(|&(rank, _)| lengths[rank].is_some());
    let decode = |bytes| postcard::from_bytes::<Report>(bytes).expect("all ranks run this code");
    let reports: Vec<_> = sent.map(|(rank, bytes)| (rank, decode(bytes))).collect();
    let foremost = reports.iter().min_by_key(|(_, report)| report.precedence());
    let (rank, Report { failure, host, .. }) = foremost.expect("some rank has sent one");
    let alike = reports.iter().filter(|(_, other)| other.failure.error == failure.error).count();
    let mut failure = failure.clone();
    if alike < pipeline.size() {
        failure.error = failure.error.met_on(*rank, host);
    }
    Err(failure)
}
