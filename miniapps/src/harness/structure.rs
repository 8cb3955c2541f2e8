//! What a file must look like to be the Hermitian or triangular operand that a routine takes.

use std::sync::{Arc, Mutex};

use dlaf::measuring::{for_each_entry, with_adjoint};
use dlaf::{Complex, Error, Matrix, Scalar, Uplo};

use super::Harness;
use crate::check::distance;
use crate::input::{Form, Stored};
use crate::{Failure, Input, Result};

/// Mirror images may differ by this times √n·ε times the largest entry.
const ROUNDING: f64 = 32.0;
/// Rows below this times ε times that entry are not its rounding errors, and have their own scale.
const FAR_BELOW: f64 = 1e-3;

type Place = (usize, usize);

/// An entry's place and value, and the value of its mirror image.
type Pair = (Place, [Complex<f64>; 2]);

fn size_of_entry(entry: Complex<f64>) -> f64 {
    entry.re.abs().max(entry.im.abs())
}

fn shown<T: Scalar>(value: Complex<f64>) -> String {
    let part = |part: f64| match size_of::<T::Real>() {
        4 => format!("{:?}", part as f32),
        _ => format!("{part:?}"),
    };
    match value.im {
        0.0 => part(value.re),
        im => format!("{}{}{}i", part(value.re), if im < 0.0 { "-" } else { "+" }, part(im.abs())),
    }
}

impl Harness<'_> {
    /// Refuses a file of which the routine would leave out entries that the user may have meant.
    pub(super) fn examine<T: Scalar>(&mut self, input: Input, a: &mut Matrix<T>) -> Result<Stored> {
        match input.form {
            Form::Any => Ok(Stored::InTheUsedTriangle),
            Form::Triangular => self.examine_triangular(input, a),
            _ if self.options.uplo.is_some() || input.has_diagonals_as_columns(a.size()) => {
                Ok(Stored::InTheUsedTriangle)
            }
            Form::Band(band) => self.examine_hermitian(input, band.for_matrix(a), a),
            Form::Hermitian | Form::Tridiagonal => self.examine_hermitian(input, usize::MAX, a),
        }
    }

    /// The first entry, by columns, that is of some kind.
    pub fn find<T: Scalar>(
        &self,
        a: &Matrix<T>,
        is_wanted: impl Fn(Place, Complex<f64>) -> bool,
    ) -> Result<Option<Place>> {
        let mut first: Option<Place> = None;
        for_each_entry(a, |(i, j), entry| {
            if is_wanted((i, j), entry.to_complex()) {
                first = Some(first.map_or((j, i), |first| first.min((j, i))));
            }
        })?;
        let all = self.world.gather(first.map_or([usize::MAX; 2], Into::into));
        Ok(all.into_iter().min().filter(|first| first[0] != usize::MAX).map(|[j, i]| (i, j)))
    }

    fn examine_triangular<T: Scalar>(&self, input: Input, a: &Matrix<T>) -> Result<Stored> {
        let is_used = |(i, j)| distance(self.uplo, i, j).is_some();
        let own =
            self.find(a, |(i, j), entry| i != j && is_used((i, j)) && entry != Complex::ZERO)?;
        let other = self.find(a, |place, entry| !is_used(place) && size_of_entry(entry) > 0.0)?;
        if own.is_some() || other.is_none() {
            return Ok(Stored::InTheUsedTriangle);
        }
        let (side, used, letter) = match self.uplo {
            Uplo::Lower => ("above", "lower", 'U'),
            _ => ("below", "upper", 'L'),
        };
        Err(Failure::Usage(format!(
            "{}: its entries lie {side} the diagonal, but the {used} triangle is used; give --uplo {letter}",
            input.origin()
        )))
    }

    /// Only entries within `band` of the diagonal count.
    fn examine_hermitian<T: Scalar>(
        &mut self,
        input: Input,
        band: usize,
        a: &mut Matrix<T>,
    ) -> Result<Stored> {
        // The largest entry of each row and column, and whether each triangle has any.
        let (n, counts) = (self.order, move |(i, j): Place| i.abs_diff(j) <= band);
        let mut found = vec![0.0_f64; n + 2];
        for_each_entry(a, |(i, j), entry| {
            let entry = entry.to_complex();
            if counts((i, j)) && entry != Complex::ZERO {
                let size = if entry.is_finite() { size_of_entry(entry) } else { 0.0 };
                [i, j].into_iter().for_each(|row| found[row] = found[row].max(size));
                if i != j {
                    found[n + usize::from(i < j)] = 1.0;
                }
            }
        })?;
        self.world.max_each(&mut found);
        let (below, above) = (found[n] > 0.0, found[n + 1] > 0.0);
        let largest = found[..n].iter().copied().fold(0.0, f64::max);
        let single = size_of::<T::Real>() == 4 || self.single_files.contains(&input.name);
        let epsilon = if single { f32::EPSILON.into() } else { f64::EPSILON };
        let rounding = ROUNDING * (n as f64).sqrt() * epsilon;

        let first = Arc::new(Mutex::new(None::<Pair>));
        let noted = Arc::clone(&first);
        with_adjoint(&mut self.grid, a, move |(i, j), entry, mirror| {
            let [own, mirror] = [*entry, mirror].map(T::to_complex);
            // The routine refuses a value that is not finite, if it reads it.
            let differs = || match (own.is_finite(), mirror.is_finite()) {
                (true, true) => {
                    let rows = found[i].max(found[j]);
                    let scale = if rows < FAR_BELOW * epsilon * largest { rows } else { largest };
                    size_of_entry(own - mirror) > rounding * scale
                }
                (own, mirror) => own != mirror,
            };
            if (i == j || i > j && below && above) && counts((i, j)) && differs() {
                let mut first = noted.lock().expect("nothing here panics");
                if first.is_none_or(|(place, _)| (j, i) < place) {
                    *first = Some(((j, i), [own, mirror.conj()]));
                }
            }
        })?;
        let first = *first.lock().expect("nothing here panics");
        let (place, values) = first.unwrap_or(((usize::MAX, 0), [Complex::ZERO; 2]));
        let all = self.world.gather([place.0, place.1]).into_iter().zip(self.world.gather(values));
        if let Some(([j, i], values)) = all.min_by_key(|first| first.0).filter(|f| f.0[0] < n) {
            return Err(not_hermitian::<T>(input, ((i, j), values)));
        }
        if below || !above {
            return Ok(Stored::InTheUsedTriangle);
        }
        // After mirroring, the routine would name the wrong place.
        match self.find(a, |place, entry| counts(place) && !entry.is_finite())? {
            Some((row, col)) => {
                Err(input.blame(Error::NotFinite { matrix: input.name.into(), row, col }))
            }
            None => Ok(Stored::Above),
        }
    }
}

fn not_hermitian<T: Scalar>(input: Input, ((i, j), values): Pair) -> Failure {
    let [own, mirror] = values.map(shown::<T>);
    let contrast = match i == j {
        true => "which is not real".into(),
        false => format!("but entry ({j}, {i}) is {mirror}"),
    };
    Failure::Usage(format!(
        "{}: the matrix is not symmetric or Hermitian: entry ({i}, {j}), counting from 0, is {own}, \
         {contrast}; give --uplo L or --uplo U to read one triangle only",
        input.origin()
    ))
}
