//! Times and checks the generalized eigensolver.

use dlaf::Scalar;

use super::eigenpairs::Eigenpairs;
use crate::harness::rival;
use crate::{
    Band, Harness, Input, Miniapp, Pair, Result, random_hermitian, random_positive_definite,
};

#[derive(clap::Args)]
#[command(about = "Times the solution of A x = lambda B x")]
pub(super) struct App {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    wanted: Eigenpairs,
    #[command(flatten)]
    band: Band,
}

impl Miniapp for App {
    const RESULT: &str = "/evecs";
    const PEERS: &[&str] = rival::EIGENSOLVERS;

    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.inputs(random_hermitian, random_positive_definite).into()
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        self.wanted.run_dense::<T>(harness, self.band, (harness.a(), Some(harness.b())))
    }
}
