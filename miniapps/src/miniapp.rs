//! What each miniapp gives to the harness.

use clap::Args;
use dlaf::{Complex, Scalar, ScalarType};

use crate::{Harness, Input, Options, Result};

/// A routine's own options, and what to do with them.
pub(crate) trait Miniapp: Args {
    /// Whether it takes the options for several runs.
    const REPEATS: bool = true;
    /// The name of its result in an HDF5 file.
    const RESULT: &str = "/output";
    /// The other libraries that have its routine.
    const PEERS: &[&str] = &[];

    /// A, and B if there is one. Their files decide the order and the default type.
    fn inputs(&self) -> Vec<Input<'_>>;

    /// Whether the default grid has one process column.
    fn is_tall(&self, _: &Options) -> bool {
        false
    }

    /// Does the runs.
    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()>;
}

impl Harness<'_> {
    /// Does a miniapp's runs, in the scalar type that its options and files call for.
    pub(crate) fn run(&mut self, app: &impl Miniapp) -> Result<()> {
        self.claim_output_files()?;
        let scalar = self.inspect_files()?;
        if self.options.inspect {
            self.say(&format!("{} {scalar:?}", self.order));
            return self.verdict();
        }
        match scalar {
            ScalarType::F32 => app.run::<f32>(self),
            ScalarType::ComplexF32 => app.run::<Complex<f32>>(self),
            ScalarType::ComplexF64 => app.run::<Complex<f64>>(self),
            _ => app.run::<f64>(self),
        }?;
        self.verdict()
    }
}
