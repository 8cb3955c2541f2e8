/// Why a grid could not be made, or a call could not be opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Two ranks cast different ballots.
    #[error("ranks 0 and {rank} disagree on {what}: {first} against {other}")]
    Disagreement {
        /// The first item that differs.
        what: String,
        /// The lowest rank that differs from rank 0.
        rank: usize,
        /// The value on rank 0.
        first: String,
        /// The value on `rank`.
        other: String,
    },
    /// A rank dropped the grid instead of making the call.
    #[error("rank {rank} has left")]
    RankLeft {
        /// The lowest such rank.
        rank: usize,
    },
    /// The grid's size is not the number of ranks.
    #[error("a {rows}x{cols} grid does not fit {ranks} ranks")]
    GridMismatch {
        /// Rows asked for.
        rows: usize,
        /// Columns asked for.
        cols: usize,
        /// Ranks in the communicator.
        ranks: usize,
    },
    /// The executor has been shut down, or MPI finalized.
    #[error("the executor has ended")]
    Ended,
    /// This process is a forked child.
    #[error("this process is a forked child, and cannot use its parent's runtime or MPI")]
    Forked,
    /// MPI or the operating system refused something.
    #[error("{0}")]
    System(String),
}
