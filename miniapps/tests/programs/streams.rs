//! A job's log: what is written into it, and what happens when it cannot be.

use crate::*;

const SMALL: &str = "miniapp_cholesky --local --matrix-size 4";

#[test]
fn an_output_that_names_a_stream_is_added_to_the_log() {
    let folder = tempfile::tempdir().unwrap();
    shell(
        &format!(
            "ln -s /dev/stdout link.txt
             {{ echo before; {SMALL} --trace /dev/stderr --nruns 2; echo after; }} > trace.log 2>&1
             {{ echo before; {SMALL} --output-file /dev/stdout; echo after; }} > npy.log
             {{ echo before; {SMALL} --output-file link.txt; echo after; }} | cat > text.log
             {{ echo before; {SMALL} --output-file /dev/fd/3 3>> third.log > /dev/null; echo after; }} >> third.log
             {SMALL} --trace /dev/stderr --output-file /dev/stdout > both.log 2>&1
             ln -s new.npy dangling
             if {SMALL} --trace dangling --output-file ../${{PWD##*/}}/new.npy; then exit 1; fi
             echo kept > input
             if {SMALL} --output-file /dev/stdin < input; then exit 1; fi
             [[ $(< input) == kept && -L link.txt ]]"
        ),
        folder.path(),
    );
    for (name, words, count) in
        [("trace", "\n]\n", 1), ("npy", "NUMPY", 1), ("text", " 0e0", 6), ("third", "NUMPY", 1)]
    {
        let log = std::fs::read(folder.path().join(format!("{name}.log"))).unwrap();
        let log = String::from_utf8_lossy(&log);
        assert!(log.starts_with("before\n") && log.ends_with("after\n"), "{name}: {log}");
        assert_eq!(log.matches(words).count(), count, "{name}: {log}");
        assert!(name == "third" || log.contains(" MC\n"), "{name}: {log}");
    }
}

#[test]
fn a_lost_line_is_a_failure_and_a_closed_pipe_is_not() {
    let (printed, messages) = shell(
        &format!(
            r#"{SMALL} --output-file l.txt > /dev/full || echo $?
               wc -l < l.txt
               {SMALL} --help > /dev/full || echo $?
               mpirun -n 2 bash -c 'miniapp_cholesky --matrix-size 4 > /dev/full' || echo $?
               exec 3> >(true); wait $!
               {SMALL} >&3; echo $?"#
        ),
        tempfile::tempdir().unwrap().path(),
    );
    assert_eq!(printed, "2\n4\n2\n2\n0\n", "{messages}");
    assert_eq!(messages.matches("error: standard output: No space").count(), 3, "{messages}");
}

#[test]
fn the_users_text_stays_on_its_line() {
    let command = format!(r"{SMALL} --csv --pp-info $'a, b\nCSVData-2\r'");
    let (printed, _) = shell(&command, tempfile::tempdir().unwrap().path());
    assert!(
        printed.lines().count() == 2 && printed.ends_with(", a, b\\nCSVData-2\\r\n"),
        "{printed}"
    );
}
