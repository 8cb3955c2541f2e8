//! Our programs of kernels, and what a launch of one consists of.

use crate::Kind;
use crate::driver::Raw;

/// The threads of a block, which the kernels call `LANES` and `WARPS`.
pub const BLOCK: (u32, u32) = (32, 8);
pub(super) const WARPS: usize = BLOCK.1 as usize;

/// Kernels that are compiled together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    Entrywise,
    Panel,
    Chase,
    Sweeps,
    Stairs,
}

macro_rules! sources {
    ($($file:literal),*) => {
        concat!(include_str!("hardware.cu"), include_str!("common.cu"), $(include_str!($file)),*)
    };
}

impl Program {
    pub fn source(self) -> &'static str {
        match self {
            Self::Entrywise => sources!("entrywise.cu", "merge.cu", "rows.cu"),
            Self::Panel => sources!("householder.cu", "panel.cu"),
            Self::Chase => sources!("householder.cu", "chase.cu"),
            Self::Sweeps => sources!("tensor.cu", "sweeps.cu"),
            Self::Stairs => sources!("tensor.cu", "stairs.cu"),
        }
    }

    pub fn kernels(self) -> &'static [&'static str] {
        match self {
            Self::Entrywise => &[
                "combine",
                "survey",
                "column_sums",
                "real_diagonal",
                "scale_lines",
                "coefficients",
                "widen",
                "swap_rows",
                "row_digests",
            ],
            Self::Panel => &["geqrt"],
            Self::Chase => &["chase"],
            Self::Sweeps => &["pack_sweeps", "apply_sweeps"],
            Self::Stairs => &["pack_narrow", "multiply_stairs", "add_stretches"],
        }
    }

    pub fn has_dynamic_shared_memory(self) -> bool {
        self == Self::Panel
    }

    /// Whether it must round as the host does, which rules out fused multiply-adds.
    pub fn rounds_like_the_host(self) -> bool {
        self == Self::Entrywise
    }
}

/// What the kernels call a scalar type.
pub fn scalar_name(kind: Kind) -> &'static str {
    match kind {
        Kind::F32 => "float",
        Kind::F64 => "double",
        Kind::ComplexF32 => "ComplexF32",
        Kind::ComplexF64 => "ComplexF64",
    }
}

/// What a device has room for.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub processors: usize,
    /// The most dynamic shared memory of a block.
    pub shared_bytes: usize,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub program: Program,
    pub kernel: &'static str,
    pub kind: Kind,
    pub grid: (u32, u32),
    pub shared_bytes: usize,
    /// Whether all its blocks must run at once.
    pub cooperative: bool,
    /// The fields of the kernel's one parameter.
    pub parameter: Vec<u64>,
}

impl Launch {
    pub(super) fn new(
        (program, kernel): (Program, &'static str),
        kind: Kind,
        fields: &[&[usize]],
    ) -> Self {
        let parameter = fields.concat().into_iter().map(|field| field as u64).collect();
        Self { program, kernel, kind, grid: (1, 1), shared_bytes: 0, cooperative: false, parameter }
    }

    pub(super) fn in_blocks(self, count: usize) -> Self {
        Self { grid: (count as u32, 1), ..self }
    }
}

/// The real numbers in a scalar.
pub(super) fn parts(kind: Kind) -> usize {
    1 + usize::from(kind.is_complex())
}

/// The fields of a `Block`.
pub(super) fn fields(Raw { address, rows, cols, stride }: Raw) -> [usize; 4] {
    [address, rows, cols, stride]
}

/// The launches of an operation, in their order. There are none for those of the libraries.
#[derive(Default)]
pub struct Plan {
    pub launches: Vec<Launch>,
    pub workspace_bytes: usize,
}
