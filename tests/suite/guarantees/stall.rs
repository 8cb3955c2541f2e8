//! A call that stands still says what it is waiting for.

use std::io::{BufRead, BufReader, pipe};
use std::os::fd::AsRawFd;
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::{Error, Runtime, RuntimeOptions};

use super::{LOWER, Problem};
use crate::support::*;

#[test]
fn a_stalled_call_warns_of_the_message_and_rank_that_it_waits_for() {
    on_ranks(2, || {
        let (log, writer) = pipe().unwrap();
        tracing_subscriber::fmt().with_writer(Mutex::new(writer)).init();
        let mut lines = BufReader::new(log).lines().map(Result::unwrap);
        let mut runtime =
            Runtime::with_options(RuntimeOptions::new().stall_warning(Duration::from_millis(100)))
                .unwrap();
        let mut grid = runtime.grid(1, 2).unwrap();
        let (rank, mut problem) = (grid.rank(), Problem::new(&grid, 8, 2, 1));
        // Rank 0 stays where it is until rank 1 has seen the warning.
        let mut await_warning = |about: &str| {
            if rank == 1 {
                let line = lines.find(|line| line.contains(about)).unwrap();
                assert!(
                    line.contains("WARN") && line.contains("rank 1 waits for message "),
                    "{line}"
                );
                assert!(line.ends_with("from rank 0"), "{line}");
            }
            world().barrier();
        };

        let gate = dlaf::testing::hold_tile(&problem.b, (0, 0));
        let early = (rank == 1).then(|| dlaf::cholesky(&mut grid, LOWER, &mut problem.b));
        await_warning("the opening vote of cholesky has made no progress");
        let pending = early.unwrap_or_else(|| dlaf::cholesky(&mut grid, LOWER, &mut problem.b));
        await_warning("cholesky (call 1 of its grid) has made no progress");
        drop(gate);
        pending.wait().unwrap();

        // A rank that gives up waits for the others as it ends, and says so.
        let mut runtime = Some(runtime);
        let ending =
            runtime.take_if(|_| rank == 1).map(|runtime| std::thread::spawn(|| drop(runtime)));
        await_warning("ending the runtime has made no progress");
        drop(runtime);
        ending.into_iter().for_each(|ending| ending.join().unwrap());
    });
}

#[test]
#[allow(unsafe_code)]
fn without_a_subscriber_the_warning_is_printed_after_the_delay_in_the_environment() {
    on_ranks(2, || {
        // SAFETY: no other thread of this process is running anything yet.
        let set_delay = |text| unsafe { std::env::set_var("DLAF_STALL_WARNING", text) };
        for bad in ["soon", "-1", "nan", "1 min"] {
            set_delay(bad);
            let Err(Error::InvalidArgument { reason }) = Runtime::new() else { panic!("{bad}") };
            assert!(reason.contains("DLAF_STALL_WARNING") && reason.contains(bad), "{reason}");
        }
        set_delay("0.05");
        let mut runtime = runtime(1);
        let mut grid = runtime.grid(1, 2).unwrap();
        let mut problem = Problem::new(&grid, 8, 2, 1);
        let early = (grid.rank() == 1).then(|| {
            let (log, writer) = pipe().unwrap();
            // SAFETY: both descriptors are open.
            let stderr = unsafe { (libc::dup(2), libc::dup2(writer.as_raw_fd(), 2)).0 };
            let pending = problem.start(&mut grid);
            let line = BufReader::new(log).lines().next().unwrap().unwrap();
            // SAFETY: as above.
            unsafe { libc::dup2(stderr, 2) };
            let rest =
                line.strip_prefix("dlaf: the opening vote of cholesky has made no progress for ");
            let (waited, rest) = rest.and_then(|rest| rest.split_once(": ")).expect(&line);
            assert!(rest.starts_with("rank 1 waits for message ") && rest.ends_with("from rank 0"));
            assert!(waited.ends_with("ms") || !waited.starts_with("60."), "{line}");
            pending
        });
        world().barrier();
        early.unwrap_or_else(|| problem.start(&mut grid)).wait().unwrap();
    });
}

#[test]
fn a_subscriber_that_panics_on_the_warning_spoils_nothing() {
    on_ranks(2, || {
        let (panicking, panics) = channel();
        let writer = move || -> std::io::Sink {
            let _ = panicking.send(());
            std::panic::resume_unwind(Box::new("in the subscriber"))
        };
        tracing_subscriber::fmt().with_writer(writer).init();
        let options = RuntimeOptions::new().stall_warning(Duration::from_millis(20));
        let mut runtime = Runtime::with_options(options).unwrap();
        let mut grid = runtime.grid(1, 2).unwrap();
        let mut problem = Problem::new(&grid, 40, 4, 1);
        let gate = dlaf::testing::hold_tile(&problem.b, (0, 0));
        panics.try_iter().for_each(drop);
        let pending = problem.start(&mut grid);
        if grid.rank() == 1 {
            panics.recv().unwrap();
        }
        world().barrier();
        drop(gate);
        pending.wait().unwrap();
        problem.assert_solved();
    });
}
