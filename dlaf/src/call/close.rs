//! Closing a call: every rank learns the same verdict.

use dlaf_comm::Pipeline;
use serde::{Deserialize, Serialize};

use super::body::Call;
use crate::Error;
use crate::matrix::{Failure, Start, Verdict};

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
        // A call that was refused stays that, so that its operands are given back.
        if self.state.outcome.end_cancelling()
            && self.state.outcome.start_now() == Some(Start::Running)
        {
            self.fail(Error::Cancelled);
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
    let mut mine = postcard::to_allocvec(&mine).expect("an error is plain data");
    let longest = match pipeline.all_max([mine.len() as u64]).await {
        // One byte says that there is no report.
        [1] => return Ok(()),
        [longest] => longest as usize,
    };
    mine.resize(longest, 0);
    let all = pipeline.all_gather(mine).await;
    let decode = |(rank, bytes)| {
        Some((rank, postcard::from_bytes::<Option<Report>>(bytes).expect("all run this code")?))
    };
    let reports: Vec<_> = all.chunks(longest).enumerate().filter_map(decode).collect();
    let foremost = reports.iter().min_by_key(|(_, report)| report.precedence());
    let (rank, Report { failure, host, .. }) = foremost.expect("some rank has sent one");
    let alike = reports.iter().filter(|(_, other)| other.failure.error == failure.error).count();
    let mut failure = failure.clone();
    if alike < pipeline.size() {
        failure.error = failure.error.met_on(*rank, host);
    }
    Err(failure)
}
