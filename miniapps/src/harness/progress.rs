//! The progress bar. It has no thread of its own, so nothing is drawn inside a timing.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// It disappears when the last clone is dropped.
#[derive(Clone)]
pub struct Progress(ProgressBar);

/// Open MPI gives every rank a terminal for its output and a pipe for its errors, wherever they end
/// up. So it is mpirun's own streams that count.
fn mpirun_shows_output_on_a_terminal() -> bool {
    let parent = std::os::unix::process::parent_id();
    let is_terminal = |stream: u8| {
        let device = std::fs::read_link(format!("/proc/{parent}/fd/{stream}"));
        let starts = |device: PathBuf| {
            device.starts_with("/dev/pts") || device.to_string_lossy().starts_with("/dev/tty")
        };
        device.is_ok_and(starts)
    };
    let is_set = |name| std::env::var_os(name).is_some();
    is_set("OMPI_COMM_WORLD_RANK")
        && !is_set("OMPI_MCA_orte_output_filename")
        && stdout().is_terminal()
        && [1, 2].into_iter().all(is_terminal)
}

impl Progress {
    pub fn new(this_rank_prints: bool) -> Self {
        // A target that is no terminal stays hidden.
        let target = match this_rank_prints {
            true if mpirun_shows_output_on_a_terminal() => ProgressDrawTarget::stdout(),
            true => ProgressDrawTarget::stderr(),
            false => ProgressDrawTarget::hidden(),
        };
        let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} {msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        Self(ProgressBar::with_draw_target(Some(1), target).with_style(style))
    }

    /// Starts a run or a stage.
    pub fn count(&self, done: usize, all: usize) {
        self.0.set_length(all as u64);
        self.0.set_position(done as u64);
        self.doing("setting up");
    }

    pub fn doing(&self, what: &'static str) {
        self.0.set_message(what);
        self.0.force_draw();
    }

    /// Takes the bar out of the way while something is printed.
    pub fn aside<R>(&self, print: impl FnOnce() -> R) -> R {
        self.0.suspend(print)
    }
}
