//! Errors, and the exit status of each.

use std::{fmt, io};

use dlaf::Error;

/// The result of anything in a miniapp that can fail.
pub type Result<T> = std::result::Result<T, Failure>;

/// Why a miniapp stops.
#[derive(Debug)]
pub enum Failure {
    /// Status 1: the computation failed, or a check did.
    Computation(String),
    /// Status 2: bad options or a bad file.
    Usage(String),
    /// Status 1, unless the rank that has left has a failure to report instead.
    Abandoned(String),
}

impl Failure {
    /// A line that is lost is a failure, unless its reader has gone away, as `head` does.
    pub(crate) fn of_printing(printed: io::Result<()>) -> Option<Self> {
        let lost = printed.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        lost.map(|error| Self::Usage(format!("standard output: {error}")))
    }

    pub(crate) fn status(&self) -> u8 {
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }

    pub(crate) fn with_remark(mut self, remark: &str) -> Self {
        let (Self::Computation(message) | Self::Usage(message) | Self::Abandoned(message)) =
            &mut self;
        message.push_str(&format!(" ({remark})"));
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::ShapeMismatch { .. }
            | Error::NotSquare { .. }
            | Error::GridMismatch { .. }
            | Error::InvalidArgument { .. }
            | Error::File { .. }
            | Error::Disagreement { .. } => Self::Usage(error.to_string()),
            Error::RankLeft { .. } => Self::Abandoned(error.to_string()),
            _ => Self::Computation(error.to_string()),
        }
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error.to_string().trim_start_matches("error: ").trim_end().into())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Computation(message) | Self::Usage(message) | Self::Abandoned(message)) = self;
        formatter.write_str(message)
    }
}
