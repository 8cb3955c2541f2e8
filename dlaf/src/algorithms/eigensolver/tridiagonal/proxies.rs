//! Sources as they look from afar.
//!
//! A source counts for `numerator/(pole − λ)` in the vector of a root λ. As a function of the pole, that
//! is smooth on any interval that λ is well outside of, and so is as good as its interpolant at a few
//! Chebyshev points. For such roots, a whole panel of sources is therefore a few *proxies*, whose poles
//! are those points. Each coefficient keeps its own relative accuracy, however the matrix is graded.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use dlaf_kernels::{Source, Target};

use crate::ScalarType;

/// How far a root must be from the interval, in halves of its width. Each further point then divides
/// the error by 2.38.
const MARGIN: f64 = 0.4;
/// The points of a narrower interval would be too few units of roundoff apart.
const LEAST_RELATIVE_WIDTH: f64 = 1e-9;
/// Products are fastest on multiples of this many columns.
const COLUMNS: usize = 24;

pub(super) struct Proxies {
    pub sources: Arc<[Source]>,
    /// Half the width of the interval.
    radius: f64,
    /// The roots that are not far.
    vicinity: RangeInclusive<f64>,
    /// The places of the panel's sources: those that were kept, and those in chains.
    places: [RangeInclusive<f64>; 2],
}

fn hull(values: impl Iterator<Item = f64>) -> RangeInclusive<f64> {
    let (low, high) =
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (x.min(low), x.max(high)));
    low..=high
}

impl Proxies {
    /// There are none for a panel that they would not make much narrower.
    pub fn of(panel: &[Source], scalar: ScalarType) -> Option<Self> {
        let count = if scalar.is_single() { 22 } else { 44 };
        let (low, high) =
            hull(panel.iter().map(|x| x.pole).filter(|pole| pole.is_finite())).into_inner();
        let (middle, radius) = (low.midpoint(high), (high - low) / 2.0);
        (panel.len() >= 2 * count
            && !panel.iter().any(Source::is_constant)
            && radius > (LEAST_RELATIVE_WIDTH * middle.abs()).max(1e-100))
        .then(|| {
            let angle = |k| std::f64::consts::PI * (f64::from(k) + 0.5) / count as f64;
            let proxy = |k| Source {
                numerator: 1.0,
                pole: middle + radius * angle(k).cos(),
                place: f64::NAN,
                z: 0.0,
            };
            let places =
                |kept| hull(panel.iter().map(|x| x.place).filter(|&place| (place < 0.0) == kept));
            let (sources, margin) = ((0..count as u32).map(proxy).collect(), MARGIN * radius);
            Self {
                sources,
                radius,
                vicinity: low - margin..=high + margin,
                places: [true, false].map(places),
            }
        })
    }

    /// Some of the targets, before and after which the proxies can stand for the panel.
    pub fn near(&self, targets: &[Target]) -> Range<usize> {
        let is_near = |target: &Target| match *target {
            Target::Root { pole, offset, .. } => self.vicinity.contains(&(pole + offset)),
            Target::Deflated { first, last, .. } => {
                self.places.iter().any(|places| first <= *places.end() && *places.start() <= last)
            }
        };
        let both = targets.iter().position(is_near).zip(targets.iter().rposition(is_near));
        both.map_or(0..0, |(first, last)| {
            first / COLUMNS * COLUMNS..(last + 1).next_multiple_of(COLUMNS).min(targets.len())
        })
    }

    /// Gives what each source of the panel counts for in each proxy, by the barycentric formula. Its
    /// weights are those of the points as they have been rounded.
    pub fn interpolate(&self, panel: &[Source], mut put: impl FnMut((usize, usize), f64)) {
        let distances =
            |x: f64| self.sources.iter().map(move |proxy| (x - proxy.pole) / self.radius);
        let weight =
            |proxy: &Source| distances(proxy.pole).filter(|&d| d != 0.0).product::<f64>().recip();
        let (weights, mut terms): (Vec<_>, _) =
            (self.sources.iter().map(weight).collect(), Vec::new());
        for (i, source) in panel.iter().enumerate() {
            let hit = distances(source.pole).position(|distance| distance.abs() < 1e-30);
            terms.clear();
            terms.extend(distances(source.pole).zip(&weights).enumerate().map(
                |(k, (distance, weight))| {
                    hit.map_or(weight / distance, |hit| f64::from(u8::from(hit == k)))
                },
            ));
            let factor = if source.pole.is_finite() {
                source.numerator / terms.iter().sum::<f64>()
            } else {
                0.0
            };
            terms.iter().enumerate().for_each(|(k, term)| put((i, k), factor * term));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn panel(low: f64, high: f64) -> Vec<Source> {
        let pole = |i: u32| low + (high - low) * (f64::from(i) / 199.0).powi(3);
        let source = |i| Source {
            numerator: 0.5_f64.powi(i as i32),
            pole: pole(i),
            place: f64::from(i),
            z: 1.0,
        };
        (0..200).map(source).collect()
    }

    #[test]
    fn each_coefficient_of_the_nearest_far_roots_keeps_its_digits() {
        for (low, high) in [(-1.0, 1.0), (0.25, 0.25 + 1e-8), (1e-60, 1e-40), (-3.0, -1e-9)] {
            for (scalar, epsilon) in [
                (ScalarType::F64, 30.0 * f64::EPSILON),
                (ScalarType::F32, f64::from(f32::EPSILON) / 4.0),
            ] {
                let sources = panel(low, high);
                let proxies = Proxies::of(&sources, scalar).unwrap();
                for pole in [*proxies.vicinity.start(), *proxies.vicinity.end(), 7.0] {
                    let (root, mut found) =
                        (Target::Root { pole, offset: 0.0, scale: 1.0 }, [0.0; 200]);
                    proxies.interpolate(&sources, |(i, k), x| {
                        found[i] += x * root.coefficient(proxies.sources[k])
                    });
                    for (found, &source) in found.iter().zip(&sources) {
                        assert!(
                            (found / root.coefficient(source) - 1.0).abs() < epsilon,
                            "{low} {pole} {source:?}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn roots_in_the_vicinity_and_rotations_of_the_panel_are_near_and_a_cluster_has_no_proxies() {
        let proxies = Proxies::of(&panel(0.0, 2.0), ScalarType::F64).unwrap();
        let mut targets = vec![Target::Root { pole: -1.0, offset: 0.5, scale: 1.0 }; 100];
        targets[99] = Target::Deflated { first: 200.0, last: 210.0, shared: 1.0, own: 1.0 };
        assert!(proxies.near(&targets).is_empty());
        targets[30] = Target::Root { pole: -1.0, offset: 0.7, scale: 1.0 };
        assert_eq!(proxies.near(&targets), 24..48);
        targets[99] = Target::Deflated { first: 199.0, last: 210.0, shared: 1.0, own: 1.0 };
        assert_eq!(proxies.near(&targets), 24..100);
        assert!(Proxies::of(&panel(1.0, 1.0 + 1e-12), ScalarType::F64).is_none());
    }
}
