//! The one error type.

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. A collective call gives the same value on every rank.
///
/// Its texts are for people, and may change. Only the operand's letter in
/// [`NotFinite`](Error::NotFinite) is meant to be compared. A refusal that a later call inherits
/// also names the call in which it arose, and a failure of the system that only some ranks have met
/// names one of them and its host. Such notes make no difference to equality.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix that must be positive definite is not.
    #[error("not positive definite: the leading minor of order {order} is not positive")]
    NotPositiveDefinite {
        /// The order of the first bad minor, which is LAPACK's `info`.
        order: usize,
    },
    /// A triangular matrix that must be inverted, such as the U of an LU, has a zero on its diagonal.
    #[error("singular: entry ({index}, {index}) of the triangle, counting from 0, is zero")]
    Singular {
        /// The row and column of the first zero, which is LAPACK's `info` less one.
        index: usize,
    },
    /// The entries have grown so much in an [`lu`](crate::lu) that its factors give no accurate solution.
    /// [`solve`](crate::solve) has no such failure.
    #[error("unstable: the entries of the LU factors have grown by a factor of {growth:.1e}")]
    #[non_exhaustive]
    Unstable {
        /// The largest entry of U over that of A, times that of L.
        growth: f64,
    },
    /// An entry that the call reads is NaN or infinite.
    #[error("not finite: entry ({row}, {col}) of {matrix}, counting from 0, is NaN or infinite")]
    NotFinite {
        /// The operand, by the letter that the function's documentation gives it.
        matrix: String,
        /// The entry's row.
        row: usize,
        /// The entry's column.
        col: usize,
    },
    /// The input is finite, but the result is too large for the scalar type.
    #[error("not finite: the result overflows its scalar type")]
    Overflow,
    /// An iteration inside the tridiagonal eigensolver or the SVD has not converged. No such input is known.
    #[error("no convergence: divide and conquer failed on a block that starts at row {row}")]
    #[non_exhaustive]
    NoConvergence {
        /// Counting from 0.
        row: usize,
    },
    /// A matrix has the wrong number of rows or columns.
    #[error("mismatched shapes: {matrix} is {}x{}, but must be {}x{} to fit {other}", found.0, found.1, expected.0, expected.1)]
    ShapeMismatch {
        /// Which matrix.
        matrix: String,
        /// Its rows and columns.
        found: (usize, usize),
        /// What the other arguments call for.
        expected: (usize, usize),
        /// Those arguments, with their shapes.
        other: String,
    },
    /// A matrix that must be square is not.
    #[error("not square: {matrix} is {}x{}", size.0, size.1)]
    NotSquare {
        /// Which matrix.
        matrix: String,
        /// Its rows and columns.
        size: (usize, usize),
    },
    /// A grid's size is not the number of ranks.
    #[error("a {rows}x{cols} grid does not fit {ranks} rank{}", if *ranks == 1 { "" } else { "s" })]
    GridMismatch {
        /// Rows asked for.
        rows: usize,
        /// Columns asked for.
        cols: usize,
        /// Ranks available.
        ranks: usize,
    },
    /// Some other argument is not allowed.
    #[error("invalid argument: {reason}")]
    InvalidArgument {
        /// Which, and why.
        reason: String,
    },
    /// There is no memory for a matrix or a temporary.
    #[error("out of memory: cannot hold {bytes} bytes ({:.1} GiB){note}", *bytes as f64 / (1 << 30) as f64)]
    #[non_exhaustive]
    OutOfMemory {
        /// What was asked for.
        bytes: u128,
        /// Where it arose, if that was not on all ranks or not in this call.
        note: String,
    },
    /// There is no memory on a GPU, or no pinned host memory for it.
    #[error("out of memory: the CUDA device cannot hold {bytes} more bytes ({:.1} GiB){note}", *bytes as f64 / (1 << 30) as f64)]
    #[non_exhaustive]
    OutOfGpuMemory {
        /// What was asked for.
        bytes: u128,
        /// Where it arose, if that was not on all ranks or not in this call.
        note: String,
    },
    /// There is no GPU to be had, or CUDA has refused something.
    #[error("{reason}")]
    Gpu {
        /// What, and why.
        reason: String,
    },
    /// A file cannot be read, understood or written.
    #[error("{path}{}: {reason}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    #[non_exhaustive]
    File {
        /// The file.
        path: String,
        /// The line of a text file, counted from 1.
        line: Option<u64>,
        /// The cause.
        reason: String,
    },
    /// Ranks made different calls, or the same call with different arguments.
    #[error("ranks disagree on {what}: rank 0 has {first}, rank {rank} has {other}")]
    #[non_exhaustive]
    Disagreement {
        /// The first thing that differs.
        what: String,
        /// The lowest rank that differs from rank 0 in it.
        rank: usize,
        /// What rank 0 has.
        first: String,
        /// What `rank` has.
        other: String,
    },
    /// A rank dropped its grid or runtime instead of making the call.
    #[error("rank {rank} has left: it dropped its grid or runtime instead of making this call")]
    RankLeft {
        /// The lowest such rank.
        rank: usize,
    },
    /// Some rank has [cancelled](crate::Pending::cancel) the call.
    #[error("the call was cancelled")]
    Cancelled,
    /// The runtime has been dropped, or MPI finalized.
    #[error("the runtime has ended")]
    RuntimeEnded,
    /// A closure given to [`map`](crate::map) or [`zip`](crate::zip) has panicked. If there was none, it
    /// is a bug in this crate.
    #[error("a task panicked: {message}")]
    Panic {
        /// The panic's message.
        message: String,
    },
    /// MPI or the operating system refused something.
    #[error("{reason}")]
    System {
        /// What, and why.
        reason: String,
    },
}

/// Starts the note on where an inherited refusal arose.
const ARISEN_IN: &str = " (in the earlier call to ";
/// Starts the note on which rank has met a failure.
const MET_ON: &str = " (met by rank ";

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        #[derive(serde::Serialize)]
        struct Fields(#[serde(with = "Wire")] Error);
        let fields = |error: &Self| postcard::to_allocvec(&Fields(error.clone().without_notes()));
        fields(self) == fields(other)
    }
}

impl Eq for Error {}

/// How ranks tell each other an [`Error`], without serde becoming part of the interface.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(remote = "Error")]
pub(crate) enum Wire {
    NotPositiveDefinite { order: usize },
    Singular { index: usize },
    Unstable { growth: f64 },
    NotFinite { matrix: String, row: usize, col: usize },
    Overflow,
    NoConvergence { row: usize },
    ShapeMismatch { matrix: String, found: (usize, usize), expected: (usize, usize), other: String },
    NotSquare { matrix: String, size: (usize, usize) },
    GridMismatch { rows: usize, cols: usize, ranks: usize },
    InvalidArgument { reason: String },
    OutOfMemory { bytes: u128, note: String },
    OutOfGpuMemory { bytes: u128, note: String },
    Gpu { reason: String },
    File { path: String, line: Option<u64>, reason: String },
    Disagreement { what: String, rank: usize, first: String, other: String },
    RankLeft { rank: usize },
    Cancelled,
    RuntimeEnded,
    Panic { message: String },
    System { reason: String },
}

#[doc(hidden)]
impl From<dlaf_gpu::Error> for Error {
    fn from(error: dlaf_gpu::Error) -> Self {
        match error {
            dlaf_gpu::Error::OutOfMemory(bytes) => {
                Self::OutOfGpuMemory { bytes: bytes as u128, note: String::new() }
            }
            dlaf_gpu::Error::Failed(reason) => Self::Gpu { reason },
        }
    }
}

#[doc(hidden)]
impl From<dlaf_node::Error> for Error {
    fn from(error: dlaf_node::Error) -> Self {
        match error {
            dlaf_node::Error::OutOfMemory(bytes) => Self::out_of_memory(bytes),
            dlaf_node::Error::System(reason) => Self::System { reason },
        }
    }
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::InvalidArgument { reason: reason.into() }
    }

    pub(crate) fn out_of_memory(bytes: u128) -> Self {
        Self::OutOfMemory { bytes, note: String::new() }
    }

    /// A refusal by the call `name`, as later calls inherit it.
    pub(crate) fn arisen_in(mut self, name: &str) -> Self {
        self.text().into_iter().for_each(|text| text.push_str(&format!("{ARISEN_IN}{name})")));
        self
    }

    /// A failure that not all ranks have met. Bad arguments and bad entries are no host's fault.
    pub(crate) fn met_on(mut self, rank: usize, host: &str) -> Self {
        let is_local = !matches!(
            self,
            Self::NotSquare { .. } | Self::ShapeMismatch { .. } | Self::InvalidArgument { .. }
        );
        let text = self.text().filter(|_| is_local);
        text.into_iter().for_each(|text| text.push_str(&format!("{MET_ON}{rank} on {host})")));
        self
    }

    fn without_notes(mut self) -> Self {
        if let Some(text) = self.text() {
            let starts = [ARISEN_IN, MET_ON].into_iter().filter_map(|note| text.find(note));
            text.truncate(starts.min().unwrap_or(text.len()));
        }
        self
    }

    /// Where it has room for notes. A disagreement names its call and ranks anyway.
    fn text(&mut self) -> Option<&mut String> {
        match self {
            Self::NotSquare { matrix: text, .. }
            | Self::ShapeMismatch { matrix: text, .. }
            | Self::InvalidArgument { reason: text }
            | Self::OutOfMemory { note: text, .. }
            | Self::OutOfGpuMemory { note: text, .. }
            | Self::File { reason: text, .. }
            | Self::Gpu { reason: text }
            | Self::System { reason: text } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn from_comm(error: dlaf_comm::Error) -> Self {
        use dlaf_comm::Error as Comm;
        match error {
            Comm::Disagreement { what, rank, first, other } => {
                Self::Disagreement { what, rank, first, other }
            }
            Comm::RankLeft { rank } => Self::RankLeft { rank },
            Comm::GridMismatch { rows, cols, ranks } => Self::GridMismatch { rows, cols, ranks },
            Comm::Ended => Self::RuntimeEnded,
            Comm::Forked => Self::System { reason: error.to_string() },
            Comm::System(reason) => Self::System { reason },
        }
    }

    /// Of several errors in one call, the smallest is reported: causes come before their possible
    /// effects, and then the lowest index wins. So the choice does not depend on timing or grid.
    pub(crate) fn precedence(&self) -> (u8, &str, u64, u64) {
        match self {
            Self::NotFinite { matrix, row, col } => {
                (2, matrix, *row.min(col) as u64, *row.max(col) as u64)
            }
            Self::NotPositiveDefinite { order } => (3, "", *order as u64, 0),
            Self::Singular { index } => (3, "", *index as u64, 0),
            Self::NoConvergence { row } => (5, "", *row as u64, 0),
            Self::Overflow => (4, "", 0, 0),
            Self::File { line, .. } => (1, "", line.unwrap_or(0), 0),
            _ => (0, "", 0, 0),
        }
    }
}
