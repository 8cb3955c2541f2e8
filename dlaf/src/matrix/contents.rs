//! What calls have left in a matrix's triangles, so that no later call takes it for something else.

use std::fmt;

use dlaf_kernels::Diagonals;

use crate::area::Area;
use crate::{Error, Result};

/// The triangle of a Hermitian or triangular matrix that holds its entries.
///
/// The other triangle is neither read nor written. On the diagonal of a Hermitian matrix or a
/// Cholesky factor, imaginary parts count as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uplo {
    /// The diagonal and below.
    Lower,
    /// The diagonal and above.
    Upper,
}

impl Uplo {
    fn other(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }

    fn word(self) -> &'static str {
        if self == Self::Lower { "lower" } else { "upper" }
    }
}

/// What a call leaves in a triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Hermitian,
    Factor,
    InverseFactor,
    Triangular,
    /// A band with so many diagonals beside the main one, and reflectors beyond it.
    Reduced(usize),
    /// L or U.
    Lu,
    /// Those of a QR factorization.
    Reflectors,
    Rubble,
}

/// What a call takes an operand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It only moves the entries, or does not read them.
    Opaque,
    /// It computes with all the entries.
    General,
    /// It computes with the diagonal alone.
    Diagonal,
    Hermitian(Uplo),
    /// A Hermitian matrix with so many diagonals beside the main one.
    Band(Uplo, usize),
    Factor(Uplo),
    Triangular(Uplo),
    UnitTriangular(Uplo),
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    kind: Kind,
    uplo: Uplo,
    call: &'static str,
}

impl Mark {
    /// Of several that could be named, the least is. How a matrix has been cut must not matter.
    fn precedence(&self) -> impl Ord + use<> {
        (self.uplo as usize, self.kind, self.call)
    }
}

/// A part with no mark holds what the user put there, and is taken for whatever the user says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contents {
    /// Below the diagonal, and above it.
    strict: [Option<Mark>; 2],
    diagonal: Option<Mark>,
}

impl Contents {
    /// After a call has written a triangle, which it took in some role.
    pub fn leaving(mut self, call: &'static str, uplo: Uplo, role: Role, kind: Kind) -> Self {
        let mark = Some(Mark { kind, uplo, call });
        self.strict[uplo as usize] = mark;
        if role != Role::UnitTriangular(uplo) {
            self.diagonal = mark;
        }
        self
    }

    /// After a call has written all of a matrix. The diagonal belongs to the upper triangle.
    pub fn left_by(call: &'static str, [lower, upper]: [Kind; 2]) -> Self {
        let mark = |kind, uplo| Some(Mark { kind, uplo, call });
        Self::of([mark(lower, Uplo::Lower), mark(upper, Uplo::Upper), mark(upper, Uplo::Upper)])
    }

    /// After the user has given a triangle new entries.
    pub fn given(mut self, uplo: Uplo) -> Self {
        (self.strict[uplo as usize], self.diagonal) = (None, None);
        self
    }

    /// After the user has given the diagonal new entries.
    pub fn with_new_diagonal(self) -> Self {
        Self { diagonal: None, ..self }
    }

    /// After the other triangle has been zeroed.
    pub fn only(mut self, uplo: Uplo) -> Self {
        self.strict[uplo.other() as usize] = None;
        self
    }

    pub fn transposed_if(self, transposed: bool) -> Self {
        let mirror = |mark: Option<Mark>| mark.map(|mark| Mark { uplo: mark.uplo.other(), ..mark });
        let ([lower, upper], diagonal) = (self.strict.map(mirror), mirror(self.diagonal));
        if transposed { Self { strict: [upper, lower], diagonal } } else { self }
    }

    fn marks(self) -> [Option<Mark>; 3] {
        [self.strict[0], self.strict[1], self.diagonal]
    }

    fn of([lower, upper, diagonal]: [Option<Mark>; 3]) -> Self {
        Self { strict: [lower, upper], diagonal }
    }

    /// From the triangles of one area to those of another, for a `share` of the entries of both. Away
    /// from the old diagonal, the entries are a general matrix, unless they are of no use at all.
    pub fn moved(self, from: &Area, to: &Area, share: &Area) -> Self {
        if (from, to) == (share, share) {
            return self;
        }
        let (old, new) = (zones(from), zones(to));
        Self::of(new.map(|zone| {
            let is_in = |other: Diagonals| {
                share.meets(Diagonals {
                    first: zone.first.max(other.first),
                    last: zone.last.min(other.last),
                })
            };
            let marks = old.into_iter().zip(self.marks()).filter(|&(other, _)| is_in(other));
            let marks = marks.filter_map(|(_, mark)| mark);
            marks
                .filter(|mark| old == new || mark.kind == Kind::Rubble)
                .min_by_key(Mark::precedence)
        }))
    }

    /// What holds for the whole of each triangle of an area, given its shares. A triangle with any
    /// unusable entries is unusable.
    pub fn common(area: &Area, shares: Vec<(Area, Self)>) -> Self {
        if let [(_, only)] = shares[..] {
            return only;
        }
        let essence = |mark: Option<Mark>| mark.map(|mark| (mark.kind, mark.uplo));
        Self::of([0, 1, 2].map(|zone| {
            let inside = shares.iter().filter(|(share, _)| share.meets(zones(area)[zone]));
            let marks = inside.map(|(_, contents)| contents.marks()[zone]);
            let holds = |mark: &Mark| {
                mark.kind == Kind::Rubble
                    || marks.clone().all(|other| essence(other) == essence(Some(*mark)))
            };
            marks.clone().flatten().filter(holds).min_by_key(Mark::precedence)
        }))
    }

    /// What inverting a triangle makes of it.
    pub fn inverse(self, uplo: Uplo) -> Kind {
        match self.strict[uplo as usize].map(|mark| mark.kind) {
            Some(Kind::Factor) => Kind::InverseFactor,
            Some(Kind::InverseFactor) => Kind::Factor,
            _ => Kind::Triangular,
        }
    }

    /// Fails if `call` would take some share of its operand `name` for what it is not.
    pub fn check(
        shares: impl Iterator<Item = Self>,
        call: &str,
        name: &str,
        role: Role,
    ) -> Result<()> {
        let misfits = shares.flat_map(|share| share.misfits(role).into_iter().enumerate());
        let misfits = misfits.filter_map(|(zone, mark)| Some((zone, mark?)));
        let foremost = misfits.min_by_key(|(zone, mark)| (*zone, mark.precedence()));
        let Some((_, Mark { kind, uplo, call: earlier })) = foremost else { return Ok(()) };
        Err(Error::invalid(format!(
            "{call} takes {name} for {role}, but {earlier} has left {kind} in its {} triangle",
            uplo.word()
        )))
    }

    /// Those of its marks that do not fit a role.
    fn misfits(self, role: Role) -> [Option<Mark>; 3] {
        let unfit = |mark: &Mark| !role.accepts(mark.kind);
        if role == Role::Diagonal {
            return [None, None, self.diagonal.filter(unfit)];
        }
        let Some(uplo) = role.triangle() else {
            return self.marks().map(|mark| mark.filter(unfit));
        };
        let strict = self.strict[uplo as usize];
        // Two calls may have made the two halves of one Hermitian matrix.
        let is_hermitian = |mark: Mark| mark.kind == Kind::Hermitian;
        let belongs = |mark: &Mark| {
            mark.uplo == uplo || is_hermitian(*mark) && strict.is_some_and(is_hermitian)
        };
        let diagonal = self.diagonal.filter(|_| role != Role::UnitTriangular(uplo));
        [strict.filter(unfit), None, diagonal.filter(|mark| unfit(mark) || !belongs(mark))]
    }
}

/// What is below, above and on an area's own diagonal, as diagonals of its matrix.
fn zones(area: &Area) -> [Diagonals; 3] {
    let (top, left) = area.corner();
    [Diagonals::BELOW, Diagonals::ABOVE, Diagonals::MAIN].map(|zone| zone.seen_from((left, top)))
}

impl Role {
    /// For an operand that is not read if its factor is zero.
    pub fn unless(self, unread: bool) -> Self {
        if unread { Self::Opaque } else { self }
    }

    fn triangle(self) -> Option<Uplo> {
        match self {
            Self::Opaque | Self::General | Self::Diagonal => None,
            Self::Hermitian(uplo)
            | Self::Band(uplo, _)
            | Self::Factor(uplo)
            | Self::Triangular(uplo)
            | Self::UnitTriangular(uplo) => Some(uplo),
        }
    }

    fn accepts(self, kind: Kind) -> bool {
        match (self, kind) {
            (Self::Opaque, _) => true,
            (_, Kind::Rubble) => false,
            (Self::General | Self::Diagonal, _) => true,
            (Self::Band(_, read), Kind::Reduced(left)) => read == left,
            (_, Kind::Reduced(_) | Kind::Reflectors) => false,
            (Self::Hermitian(_) | Self::Band(..), _) => kind == Kind::Hermitian,
            (Self::Factor(_), _) => matches!(kind, Kind::Factor | Kind::Triangular),
            (Self::Triangular(_) | Self::UnitTriangular(_), _) => true,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Opaque | Self::General | Self::Diagonal => write!(formatter, "a general matrix"),
            Self::Hermitian(_) => write!(formatter, "a Hermitian matrix"),
            Self::Band(_, band) => write!(formatter, "a band of size {band}"),
            Self::Factor(_) => write!(formatter, "a Cholesky factor"),
            Self::Triangular(_) | Self::UnitTriangular(_) => {
                write!(formatter, "a triangular matrix")
            }
        }?;
        self.triangle().map_or(Ok(()), |uplo| write!(formatter, " in the {} triangle", uplo.word()))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hermitian => write!(formatter, "a Hermitian matrix"),
            Self::Factor => write!(formatter, "a Cholesky factor"),
            Self::InverseFactor => write!(formatter, "the inverse of a Cholesky factor"),
            Self::Triangular => write!(formatter, "a triangular matrix"),
            Self::Reduced(band) => write!(formatter, "a band of size {band} and its reflectors"),
            Self::Lu => write!(formatter, "a factor of an LU"),
            Self::Reflectors => write!(formatter, "reflectors"),
            Self::Rubble => write!(formatter, "nothing usable"),
        }
    }
}
