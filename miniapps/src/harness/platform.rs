//! Where a miniapp runs, for `--platform`.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::Path;

use super::Harness;
use crate::report::on_one_line;

/// What the names of the libraries that do arithmetic contain.
const LIBRARIES: [&str; 7] = ["blas", "lapack", "mkl", "blis", "libsci", "armpl", "elpa"];

fn processor() -> String {
    let all = read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        all.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1));
    model.unwrap_or(std::env::consts::ARCH).trim().into()
}

/// The files that are loaded, whose real names have their versions.
fn libraries() -> String {
    let maps = read_to_string("/proc/self/maps").unwrap_or_default();
    let files = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    let is_wanted = |file: &&str| {
        let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("lib") && LIBRARIES.iter().any(|part| name.contains(part))
    };
    Vec::from_iter(files.filter(is_wanted).collect::<BTreeSet<_>>()).join(" ")
}

impl Harness<'_> {
    /// Prints it as lines of `# key: value`. All but the hosts and the binding are rank 0's.
    pub(super) fn say_where(&self, seats: &super::placement::Seats) {
        let (device, hosts) = (self.grid.device(), seats.hosts());
        let mpi = dlaf::mpi::environment::library_version().unwrap_or_default();
        let facts = [
            ("dlaf", env!("CARGO_PKG_VERSION").into()),
            ("nodes", hosts.len().to_string()),
            ("hosts", hosts.join(" ")),
            ("processor", processor()),
            ("GPU", if device.is_gpu() { format!("{device:?}") } else { "none".into() }),
            ("kernel", self.runtime.kernel().to_string()),
            ("MPI", mpi.split([',', '\n', '\0']).next().unwrap_or_default().replace('\t', " ")),
            ("BLAS", libraries()),
            ("binding", seats.binding()),
        ];
        facts.iter().for_each(|(key, value)| self.say(&on_one_line(&format!("# {key}: {value}"))));
    }
}
