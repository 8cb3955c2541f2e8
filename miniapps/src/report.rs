//! The lines that a run prints, which are DLA-Future's.

use std::fmt::{Debug, Display};
use std::ops::Range;

use dlaf::{Matrix, Scalar, ScalarType};

use crate::options::TYPES;

/// What was timed.
#[derive(Clone, Default)]
pub struct Description {
    name: Option<String>,
    real_flops: Option<f64>,
    complex: bool,
    /// The scalar type's, and those of the options.
    letters: String,
    size: String,
    range: Option<String>,
    block: String,
    band: Option<String>,
    backend: &'static str,
    /// The keys and values of the type and the options, and those of the sizes.
    options: Vec<(&'static str, String)>,
    sizes: Vec<(&'static str, String)>,
}

/// Where and for how long it ran.
pub struct Timing {
    pub index: usize,
    pub seconds: f64,
    pub grid: (usize, usize),
    pub threads: usize,
}

/// Six significant digits, with no exponent for a parser to trip on.
pub fn figure(value: f64) -> String {
    let magnitude = if value.is_normal() { value.abs().log10().floor() as i32 } else { 5 };
    format!("{value:.*}", (5 - magnitude).max(1) as usize)
}

/// The user's text, with whatever could break a line written as an escape.
pub fn on_one_line(text: &str) -> String {
    let breaks =
        |next: char| next.is_control() && next != '\t' || "\u{2028}\u{2029}".contains(next);
    let escaped = |next: char| match breaks(next) {
        true => next.escape_default().to_string(),
        false => next.to_string(),
    };
    text.chars().map(escaped).collect()
}

impl Description {
    /// A routine on a matrix like this.
    pub fn of<T: Scalar>(matrix: &Matrix<T>) -> Self {
        let (_, letter, name) =
            TYPES.into_iter().find(|known| known.0 == T::TYPE).expect("all four are listed");
        Self {
            complex: matches!(T::TYPE, ScalarType::ComplexF32 | ScalarType::ComplexF64),
            letters: letter.into(),
            size: format!("{:?}", matrix.size()),
            block: format!("{:?}", matrix.block_size()),
            backend: if matrix.device().is_gpu() { "GPU" } else { "MC" },
            options: vec![("type", name.into())],
            sizes: vec![
                ("matrixsize", matrix.size().0.to_string()),
                ("blocksize", matrix.block_size().0.to_string()),
            ],
            ..Self::default()
        }
    }

    /// For a square matrix that is stored in fewer columns.
    pub fn square(self) -> Self {
        Self { size: format!("({0}, {0})", self.sizes[0].1), ..self }
    }

    /// Its flops for a real type. The leading terms of some counts can be negative.
    pub fn flops(self, real_flops: f64) -> Self {
        Self { real_flops: Some(real_flops.max(0.0)), ..self }
    }

    /// An option that the line shows by its first letter.
    pub fn option(mut self, key: &'static str, value: impl Display) -> Self {
        self.letters.extend(value.to_string().chars().next());
        self.csv_option(key, value)
    }

    /// One that it does not show.
    pub fn csv_option(mut self, key: &'static str, value: impl Display) -> Self {
        self.options.push((key, value.to_string()));
        self
    }

    pub fn uplo(self, key: &'static str, uplo: impl Debug) -> Self {
        self.option(key, format_args!("{uplo:?}"))
    }

    pub fn range(self, Range { start, end }: Range<usize>) -> Self {
        Self { range: Some(format!("({start}, {end})")), ..self }
    }

    pub fn band(mut self, key: &'static str, band: usize) -> Self {
        self.sizes.push((key, band.to_string()));
        Self { band: Some(band.to_string()), ..self }
    }

    /// For a redistribution to this block size.
    pub fn destination(mut self, block: (usize, usize)) -> Self {
        self.sizes[1].0 = "blocksize_src";
        self.sizes.push(("blocksize_dst", block.0.to_string()));
        Self { block: format!("{} -> {block:?}", self.block), ..self }
    }

    /// For a pattern of communication, with each rank's part of this order.
    pub fn pattern(mut self, name: &str, order: usize) -> Self {
        let name = format!("{name} {} Default", if self.backend == "GPU" { "GPU" } else { "CPU" });
        (self.sizes[0].1, self.size, self.block) =
            (order.to_string(), order.to_string(), self.sizes[1].1.clone());
        Self { name: Some(name.clone()), ..self }.csv_option("pattern", name)
    }

    fn rate(&self, seconds: f64) -> Option<String> {
        self.real_flops
            .map(|flops| figure(flops * if self.complex { 4.0 } else { 1.0 } / seconds / 1e9))
    }

    pub fn line(&self, &Timing { index, seconds, grid, threads }: &Timing) -> String {
        let Self { name, letters, size, range, block, band, backend, .. } = self.clone();
        let (time, rate) =
            (format!("{}s", figure(seconds)), self.rate(seconds).map(|rate| rate + "GFlop/s"));
        let fields = [name, Some(time), rate, Some(letters), Some(size), range, Some(block), band];
        format!(
            "[{index}] {} {grid:?} {threads} {backend}",
            fields.into_iter().flatten().collect::<Vec<_>>().join(" ")
        )
    }

    pub fn csv(&self, &Timing { index, seconds, grid, threads }: &Timing, info: &str) -> String {
        let mut pairs = vec![("run", index.to_string()), ("time", figure(seconds))];
        pairs.extend(self.rate(seconds).map(|rate| ("GFlops", rate)));
        pairs.extend(self.options.iter().chain(&self.sizes).cloned());
        pairs.extend(
            [("comm_rows", grid.0), ("comm_cols", grid.1), ("threads", threads)]
                .map(|(key, count)| (key, count.to_string())),
        );
        let pairs: String = pairs.iter().map(|(key, value)| format!("{key}, {value}, ")).collect();
        format!("CSVData-2, {pairs}backend, {}, {}", self.backend, on_one_line(info))
    }
}

#[cfg(test)]
mod tests {
    use dlaf::{Complex, Runtime, Tiling, Uplo};

    use super::*;

    #[test]
    fn a_line_has_its_rate_and_complex_types_count_four_times() {
        let mut runtime = Runtime::new().unwrap();
        let (grid, tiling) = (runtime.local_grid().unwrap(), Tiling::new().block_size(4, 4));
        let timing = Timing { index: 1, seconds: 0.5, grid: (1, 2), threads: 4 };
        let real =
            Description::of(&Matrix::<f32>::zeros_with(&grid, (9, 9), tiling).unwrap()).flops(9e9);
        assert_eq!(
            real.uplo("uplo", Uplo::Upper).csv(&timing, "node, a"),
            "CSVData-2, run, 1, time, 0.500000, GFlops, 18.0000, type, Single, uplo, Upper, matrixsize, 9, \
             blocksize, 4, comm_rows, 1, comm_cols, 2, threads, 4, backend, MC, node, a"
        );
        let complex =
            Description::of(&Matrix::<Complex<f64>>::zeros_with(&grid, (9, 9), tiling).unwrap());
        assert_eq!(
            complex.flops(9e9).band("band_size", 3).line(&timing),
            "[1] 0.500000s 72.0000GFlop/s z (9, 9) (4, 4) 3 (1, 2) 4 MC"
        );
    }
}
