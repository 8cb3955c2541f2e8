//! Which micro-kernel runs.

use std::fmt;
use std::str::FromStr;

use dlaf_kernels::{InstructionSet, Kernels, Products};

use crate::{Error, Result};

/// The code that does the matrix products.
///
/// Set it with [`RuntimeOptions::kernel`](crate::RuntimeOptions::kernel), or by its lower-case
/// name in the environment variable `DLAF_KERNEL`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// What `DLAF_KERNEL` names, or else the fastest that the processor has.
    #[default]
    Auto,
    /// x86-64 with AVX-512F.
    Avx512,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// 64-bit Arm.
    Neon,
    /// Plain Rust, for any processor.
    Portable,
    /// The linked BLAS for the trailing updates, and the fastest of the others for the rest.
    Blas,
}

impl Kernel {
    /// Fastest first.
    const CONCRETE: [Self; 5] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Portable, Self::Blas];

    /// The kernels that this processor can run, fastest first.
    pub fn available() -> Vec<Self> {
        Self::CONCRETE.into_iter().filter(|kernel| kernel.is_available()).collect()
    }

    fn instructions(self) -> InstructionSet {
        match self {
            Self::Avx512 => InstructionSet::Avx512,
            Self::Avx2 => InstructionSet::Avx2,
            Self::Neon => InstructionSet::Neon,
            Self::Portable => InstructionSet::Portable,
            Self::Auto | Self::Blas => InstructionSet::fastest(),
        }
    }

    fn is_available(self) -> bool {
        self.instructions().is_available()
    }

    /// Of a choice that has been resolved.
    pub(crate) fn kernels(self) -> Kernels {
        Kernels::new(
            self.instructions(),
            if self == Self::Blas { Products::Blas } else { Products::Own },
        )
    }

    pub(crate) fn resolve(self) -> Result<Self> {
        let named = match std::env::var("DLAF_KERNEL") {
            Ok(name) if self == Self::Auto && !name.is_empty() => name.parse()?,
            _ => self,
        };
        match named {
            Self::Auto => Ok(Self::available()[0]),
            kernel if kernel.is_available() => Ok(kernel),
            kernel => Err(Error::invalid(format!("this processor cannot run the {kernel} kernel"))),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = || [Self::Auto].into_iter().chain(Self::CONCRETE);
        all().find(|kernel| kernel.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names = all().map(|kernel| kernel.to_string()).collect::<Vec<_>>().join(", ");
            Error::invalid(format!("there is no kernel `{name}`; the kernels are {names}"))
        })
    }
}
