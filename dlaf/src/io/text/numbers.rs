//! Numbers as C, Fortran, NumPy and MATLAB spell them.

use num_complex::Complex;

use super::lines::quoted;

pub(super) fn real(word: &str) -> Option<f64> {
    // Fortran writes an exponent with a D, or with no letter at all if it has three digits.
    let from_fortran = || match word.split_at_checked(word.len().saturating_sub(4)) {
        Some((digits, exponent))
            if digits.contains('.')
                && digits.ends_with(char::is_numeric)
                && exponent.starts_with(['+', '-']) =>
        {
            format!("{digits}e{exponent}")
        }
        _ => word.replace(['d', 'D'], "e"),
    };
    word.parse().or_else(|_| from_fortran().parse()).ok()
}

pub(super) fn whole(word: &str) -> Option<usize> {
    // MATLAB's `save -ascii` and NumPy's `savetxt` write indices as 2.0000000e+00.
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..1e15).contains(number);
    word.parse().ok().or_else(|| word.parse().ok().filter(is_whole).map(|number| number as usize))
}

/// Whether a word is spelled as a complex number, if it is a number at all.
pub(super) fn is_complex(word: &str) -> bool {
    word.ends_with(['i', 'j', ')'])
}

/// Fortran's `(1.0,2.0)`, NumPy's `(1+2j)` and `2j`, MATLAB's `1+2i`, or a real number.
pub(super) fn complex(word: &str) -> Option<Complex<f64>> {
    if !is_complex(word) {
        return real(word).map(Complex::from);
    }
    let inside = word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if let Some((re, im)) = inside.and_then(|pair| pair.split_once(',')) {
        return Some(Complex::new(real(re.trim())?, real(im.trim())?));
    }
    // NumPy pads each part to the width of its format.
    let sum = inside.unwrap_or(word).strip_suffix(['i', 'j'])?.trim_start();
    let is_exponent = |before: &str| before.ends_with(['e', 'E']);
    let mut signs = sum.rmatch_indices(['+', '-']).map(|(place, _)| sum.split_at(place));
    match signs.find(|(before, _)| !before.is_empty() && !is_exponent(before)) {
        // NumPy before 1.14 wrote `1+-2j`.
        Some((re, im)) => {
            Some(Complex::new(real(re.trim_end_matches(['+', ' ']))?, real(&im.replace(' ', ""))?))
        }
        None => Some(Complex::new(0.0, real(sum)?)),
    }
}

pub(super) fn not_a_number(word: &str) -> String {
    format!("{} is not a number", quoted(word))
}
