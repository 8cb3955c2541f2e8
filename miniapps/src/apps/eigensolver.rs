//! Times and checks the standard eigensolver.

use dlaf::Scalar;

use super::eigenpairs::Eigenpairs;
use crate::harness::rival;
use crate::{Band, Harness, Input, Miniapp, Result, Single, random_hermitian};

#[derive(clap::Args)]
#[command(about = "Times the solution of A x = lambda x")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    wanted: Eigenpairs,
    #[command(flatten)]
    band: Band,
}

impl Miniapp for App {
    const RESULT: &str = "/evecs";
    const PEERS: &[&str] = rival::EIGENSOLVERS;

    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.file.input(random_hermitian)]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        self.wanted.run_dense::<T>(harness, self.band, (harness.a(), None))
    }
}
