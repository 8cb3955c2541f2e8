//! What a task does, and what that costs.

use super::Urgency;
use crate::ScalarType;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum TaskKind {
            $($(#[$doc])* $kind,)+
        }

        impl TaskKind {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)+
                }
            }
        }
    };
}

kinds! {
    /// It moves entries, and perhaps scales or adds them.
    Copy = "copy",
    /// It reads entries for a check or a total.
    Survey = "survey",
    Pack = "pack",
    /// A product of packed panels.
    Update = "update",
    Gemm = "gemm",
    Hemm = "hemm",
    Trsm = "trsm",
    Potrf = "potrf",
    Getrf = "getrf",
    /// It swaps rows. Each entry that it moves counts as a flop.
    Swap = "swap",
    Geqrt = "geqrt",
    Chase = "chase",
    /// It applies the reflectors of bulge chasing.
    Sweeps = "sweeps",
    /// It solves small tridiagonal or bidiagonal problems, or secular equations, or forms their vectors.
    Secular = "secular",
    File = "file",
}

/// A task's bytes are those of the tiles that it takes, so only its flops are stated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub kind: TaskKind,
    pub urgency: Urgency,
    pub flops: f64,
    /// How many parts of it must follow each other, however wide the device is.
    pub steps: usize,
    /// Whether it runs even once the call is certain to fail. Checks do, so that which error is
    /// reported does not depend on which was found first.
    pub is_check: bool,
}

impl TaskKind {
    pub const fn at(self, urgency: Urgency) -> Work {
        Work { kind: self, urgency, flops: 0.0, steps: 0, is_check: false }
    }
}

impl Work {
    /// With `share` of the multiplications and additions of a product of these three sizes.
    pub fn product(self, scalar: ScalarType, share: f64, sizes: [usize; 3]) -> Self {
        let each = if scalar.is_complex() { 8.0 } else { 2.0 };
        Self {
            flops: each * share * sizes.iter().map(|&size| size as f64).product::<f64>(),
            ..self
        }
    }

    pub fn in_steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    pub fn as_check(self) -> Self {
        Self { is_check: true, ..self }
    }
}
