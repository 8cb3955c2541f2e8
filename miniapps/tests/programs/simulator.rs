//! Dry runs, and their replay on a described machine.

use std::fs;

use crate::*;

/// Its kernels run at a peak of 1 GFlop/s, and nothing else but the link takes time.
const IDEAL: &str = "[rank]\ncores = 1\npeak = 1e9\n\
    [network]\nranks_per_node = 1\nbandwidth = 1e13\nlatency = 1e-8\n\
    [costs]\ntask = 1e-9\nmessage = 1e-9\nmemory = 1e13\n\
    [shares]\nupdate = 1\ntrsm = 1\npotrf = 1\n";

/// What the script prints, with `machine` in the file of that name.
fn simulate(machine: &str, arguments: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("machine"), machine).unwrap();
    shell(&format!("scripts/simulate.sh {arguments} 2>&1 || echo status $?"), folder.path()).0
}

/// The number that follows the last `label`.
fn after(label: &str, text: &str) -> f64 {
    let rest = text.rsplit_once(label).unwrap_or_else(|| panic!("no {label} in {text}")).1;
    rest.split([',', '/', 's', '\n']).next().unwrap().trim().parse().unwrap()
}

fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.02, "{found} against {expected}");
}

#[test]
fn a_dry_run_sends_the_bytes_of_a_real_one() {
    let options = "--matrix-size 700 --block-size 100 --grid-rows 3 --grid-cols 2 --type c";
    for program in
        [CHOLESKY, GEN_TO_STD, BAND, CHASE, BACK_TO_BAND, BACK_TO_FULL, SOLVER, LU, QR, SVD, EIGEN]
    {
        let name = program.rsplit_once("miniapp_").unwrap().1;
        let real = run(6, program, &format!("{options} --nwarmups 0 --counts"), Path::new(".")).1;
        let dry = simulate("", &format!("cpu-cluster {name} {options}"));
        let [real, dry] = [real, dry].map(|text| after("bytes received", &text));
        // A random matrix may need a second look at its diagonal, to show that it is not graded.
        let slack = if program == EIGEN { 2.0 * 8.0 * 700.0 } else { 1.0 };
        assert!((real - dry).abs() <= slack, "{name}: {real} against {dry}");
    }
}

#[test]
fn an_ideal_machine_takes_the_time_of_the_flops_or_of_the_bytes() {
    let cholesky = "machine cholesky --matrix-size 3000 --block-size 100";
    let alone = simulate(IDEAL, cholesky);
    assert_near(after("predicted", &alone), 9.0);
    assert!(alone.ends_with("s\n") && alone.lines().last().unwrap().starts_with("predicted "));

    // With enough cores, each step but the last waits for the solve and the update of a tile below the diagonal.
    let wide = simulate(&IDEAL.replace("cores = 1", "cores = 2000"), cholesky);
    assert_near(after("predicted", &wide), (28.0 * 3.0 + 2.0 + 2.0 / 3.0) * 1e-3);

    // Each tile below the diagonal crosses the link once.
    let slow = IDEAL
        .replace("peak = 1e9", "peak = 1e13")
        .replace("[network]", "[network]\nbackbone = 1e6");
    let slow = simulate(&slow, &format!("{cholesky} --grid-cols 2"));
    assert_near(after("predicted", &slow), 435.0 * 0.08);
    assert!(slow.contains("network 100%"), "{slow}");
}

#[test]
fn every_miniapp_can_be_simulated_on_both_machines() {
    let bins = fs::read_dir(repository().join("miniapps/src/bin")).unwrap();
    let names = bins.map(|file| file.unwrap().file_name().into_string().unwrap());
    for name in names.filter_map(|name| Some(name.strip_prefix("miniapp_")?.replace(".rs", ""))) {
        for machine in ["cpu-cluster", "gpu-cluster"] {
            let options = "--matrix-size 1500 --block-size 100 --grid-rows 7 --grid-cols 2";
            let printed = simulate("", &format!("{machine} {name} {options}"));
            assert!(after("predicted", &printed) > 0.0, "{printed}");
        }
    }
}

#[test]
fn a_missing_or_absurd_value_is_named() {
    for (line, changed, message) in [
        ("peak = 1e9", "", "`peak` in [rank] is missing"),
        ("peak = 1e9", "peak = 50", "`peak` in [rank] is '50'"),
        ("peak = 1e9", "peak = nan", "`peak` in [rank] is 'nan'"),
        ("cores = 1", "cores = 1.5", "`cores` in [rank] is '1.5'"),
        ("latency = 1e-8", "latency = 2 us", "`latency` in [network] is '2 us'"),
        ("latency", "latncy", "there is no value `latncy` in [network]"),
        ("[shares]", "[gpu]\nproducts = 1e13\n[shares]", "`memory` in [gpu] is missing"),
        ("trsm = 1", "trsm = 80", "`trsm` in [shares] is '80'"),
        ("trsm = 1", "update = 1", "option 'update' in section 'shares' already exists"),
    ] {
        let printed = simulate(&IDEAL.replace(line, changed), "machine cholesky");
        assert!(printed.contains(message) && printed.ends_with("status 2\n"), "{printed}");
    }
    for (arguments, message) in [
        ("gpu-clutser cholesky", "none of cpu-cluster, gpu-cluster"),
        ("machine cholesky --backend gpu", "has no section [gpu]"),
        ("machine cholesky --input-file a.npy", "--input-file: a simulation reads"),
        ("machine cholesky --grid-rows 0", "a whole number from 1"),
        ("machine cholesky --grid-rows 9000 --grid-cols 9000", "at most 16384 ranks"),
    ] {
        let printed = simulate(IDEAL, arguments);
        assert!(printed.contains(message) && printed.ends_with("status 2\n"), "{printed}");
    }
}

#[test]
fn a_machine_file_may_be_saved_as_on_windows() {
    let saved = format!(
        "\u{feff}{}",
        IDEAL.replace("[rank]", "[Rank] ; ours").replace("\npeak", "\n  Peak")
    );
    let [plain, saved] =
        [IDEAL, &saved.replace('\n', "\r\n")].map(|file| simulate(file, "machine cholesky"));
    assert!(plain == saved && plain.contains("predicted"), "{saved}");
}
