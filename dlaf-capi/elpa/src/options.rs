//! The values that a program sets by name. Only those that describe the matrix and the grid have any effect.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fmt;
use std::ops::RangeInclusive;

use crate::codes::{Code, Result};

const ANY: RangeInclusive<c_int> = c_int::MIN..=c_int::MAX;
const NATURAL: RangeInclusive<c_int> = 0..=c_int::MAX;
const POSITIVE: RangeInclusive<c_int> = 1..=c_int::MAX;

/// Each of these can be set only once, and is 0 before that.
const PARAMETERS: &str = "na nev nblk bandwidth local_nrows local_ncols process_row process_col process_id \
    num_process_rows num_process_cols num_processes mpi_comm_parent mpi_comm_rows mpi_comm_cols";

/// The other integers, by their default and the values that they take.
const TUNING: [(c_int, RangeInclusive<c_int>, &str); 15] = [
    (0, ANY, "blacs_context"),
    (-99, ANY, "use_gpu_id"),
    (1, 1..=2, "solver matrix_order"),
    (1, 1..=41, "real_kernel"),
    (1, 1..=25, "complex_kernel"),
    (1, POSITIVE, "omp_threads"),
    (0, NATURAL, "verbose cannon_buffer_size internal_nblk min_tile_size intermediate_bandwidth"),
    (3, POSITIVE, "blocking_in_band_to_full"),
    (31, POSITIVE, "blocking_in_multiply"),
    (48, POSITIVE, "blocking_in_tridi stripewidth_real"),
    (96, POSITIVE, "stripewidth_complex"),
    (128, POSITIVE, "blocking_in_cholesky"),
    (256, POSITIVE, "max_stored_rows"),
    (
        1,
        0..=1,
        "gpu_cannon gpu_cholesky gpu_hermitian_multiply gpu_pxgemm_multiply gpu_invert_trm gpu_tridiag \
         gpu_solve_tridi gpu_trans_ev gpu_bandred gpu_trans_ev_tridi_to_band gpu_trans_ev_band_to_full",
    ),
    (
        0,
        0..=1,
        "gpu nvidia-gpu intel-gpu amd-gpu use_ccl sycl_show_all_devices timings debug print_flops \
         measure_performance check_pd qr output_build_config output_pinning_information limit_openmp_threads \
         cannon_for_generalized pxtrmm_for_generalized pxgemm_for_generalized multiply_at_a \
         nbc_row_global_gather nbc_col_global_gather nbc_row_global_product nbc_col_global_product \
         nbc_row_solve_tridi nbc_row_transpose_vectors nbc_col_transpose_vectors nbc_row_herm_allreduce \
         nbc_col_herm_allreduce nbc_row_sym_allreduce nbc_col_sym_allreduce nbc_row_elpa1_full_to_tridi \
         nbc_col_elpa1_full_to_tridi nbc_row_elpa1_tridi_to_full nbc_col_elpa1_tridi_to_full \
         nbc_row_elpa2_full_to_band nbc_col_elpa2_full_to_band nbc_all_elpa2_band_to_tridi \
         nbc_row_elpa2_tridi_to_band nbc_col_elpa2_tridi_to_band nbc_row_elpa2_band_to_full \
         nbc_col_elpa2_band_to_full nbc_all_elpa2_redist_band nbc_all_elpa2_main",
    ),
];

/// The one name of each real type, and their default.
pub const FLOAT: &str = "thres_pd_single";
pub const DOUBLE: &str = "thres_pd_double";
const THRESHOLD: f64 = 1e-5;

/// The headings of a file of settings. ELPA loads what follows the second.
const HEADINGS: [&str; 2] = [
    "* Parameters describing structure of the computation:",
    "* Parameters explicitly set by the user:",
];

/// Those that have been set.
#[derive(Default)]
pub struct Options {
    integers: BTreeMap<String, c_int>,
    reals: BTreeMap<String, f64>,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

fn tuning(name: &str) -> Option<(c_int, RangeInclusive<c_int>, &str)> {
    TUNING.into_iter().find(|(.., names)| is_among(names, name))
}

impl Options {
    pub fn given(&self, name: &str) -> Option<c_int> {
        self.integers.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Result<c_int> {
        let default = || {
            tuning(name).map(|(default, ..)| default).or(is_among(PARAMETERS, name).then_some(0))
        };
        self.given(name).or_else(default).ok_or(Code::NotFound)
    }

    /// What [`Options::set`] would answer.
    pub fn check(&self, name: &str, value: c_int) -> Result {
        let order = self.given("na").unwrap_or(-1);
        let allowed = match name {
            "na" | "nblk" => POSITIVE,
            "nev" => 0..=order,
            "bandwidth" => 2..=order - 1,
            _ if is_among(PARAMETERS, name) => ANY,
            _ => tuning(name).ok_or(Code::NotFound)?.1,
        };
        match () {
            () if !allowed.contains(&value) => Err(Code::InvalidValue),
            () if is_among(PARAMETERS, name) && self.given(name).is_some() => Err(Code::AlreadySet),
            () => Ok(()),
        }
    }

    pub fn set(&mut self, name: &str, value: c_int) -> Result {
        self.check(name, value).map(|()| _ = self.integers.insert(name.into(), value))
    }

    /// `known` is the name that the caller's type has.
    pub fn get_real(&self, known: &str, name: &str) -> Result<f64> {
        (name == known)
            .then(|| self.reals.get(name).copied().unwrap_or(THRESHOLD))
            .ok_or(Code::NotFound)
    }

    pub fn set_real(&mut self, known: &str, name: &str, value: f64) -> Result {
        self.get_real(known, name).map(|_| _ = self.reals.insert(name.into(), value))
    }

    /// Takes the tuning options from a file of ours or of ELPA's, and passes over what it does not know.
    pub fn load(&mut self, text: &str) {
        let lines = text.lines().skip_while(|line| line.trim_end() != HEADINGS[1]);
        for (name, rest) in lines
            .filter_map(|line| line.split_once(" = "))
            .filter(|(name, _)| tuning(name).is_some())
        {
            if let Some(value) = rest.split_whitespace().next().and_then(|word| word.parse().ok()) {
                let _ = self.set(name, value);
            }
        }
    }
}

/// As ELPA stores them.
impl fmt::Display for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let structure = "na nev nblk num_process_rows num_process_cols num_processes";
        let is_under = |heading, name: &str| match heading {
            0 => is_among(structure, name),
            _ => tuning(name).is_some() && name != "blacs_context",
        };
        writeln!(formatter, "*** ELPA STATE ***")?;
        for (index, heading) in HEADINGS.into_iter().enumerate() {
            writeln!(formatter, "{heading}")?;
            for (name, value) in self.integers.iter().filter(|(name, _)| is_under(index, name)) {
                writeln!(formatter, "{name} = {value}")?;
            }
        }
        writeln!(formatter, "*** END OF ELPA STATE ***")
    }
}
