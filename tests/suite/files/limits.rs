//! Small files that claim much, or that unpack to much.

use super::*;

const ARRAY: &str = "%%MatrixMarket matrix array real general\n";
const SPARSE: &str = "%%MatrixMarket matrix coordinate real general\n";

#[test]
fn a_file_that_is_too_short_for_its_header_is_refused_before_its_matrix_is_made() {
    on_ranks(0, || {
        let header = "{'descr': '<f8', 'fortran_order': True, 'shape': (20000, 20000), }\n";
        let npy = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        let before = memory_status("VmHWM:");
        assert_refused(format!("{ARRAY}20000 20000\n1\n"), Some(2), "short for its 400000000");
        assert_refused(gzip(format!("{ARRAY}20000 20000\n1\n")), Some(2), "too short for its");
        assert_refused(format!("{ARRAY}{0} {0}\n", u64::MAX), Some(2), "too short for its");
        assert_refused(format!("{SPARSE}20000 20000 2\n1 1 1\n"), Some(3), "after 1 of its 2");
        assert_refused(format!("{SPARSE}20000 20000 1\n1 1 x\n"), Some(3), "not a number");
        assert_refused(&npy, None, "takes 3200000000 bytes");
        assert_refused(npz(&[("a", npy)], true), None, "takes 3200000000 bytes");
        assert!(memory_status("VmHWM:") - before < 200 << 20);
    });
}

#[test]
fn a_small_gzip_is_refused_at_a_limit_long_before_its_end() {
    let endless = |start: &str, unit: &str| {
        let piece = gzip(unit.repeat((16 << 20) / unit.len()));
        [gzip(start), piece.repeat(8), b"the limit comes before this damage".to_vec()].concat()
    };
    for (start, unit, words) in [
        ("", "\n", "16 MiB of blank lines"),
        (&format!("{ARRAY}2000 2000\n"), " \r\n", "16 MiB of blank lines"),
        (ARRAY, "% a comment\n", "16 MiB of blank lines"),
        ("1,2\n", ",,,,,,,\n", "16 MiB of blank lines"),
        ("", &format!("1{}\n", " ".repeat(1 << 20)), "16 MiB of blank lines"),
        ("", "a title\n", "no table of numbers"),
        (&format!("{ARRAY}1000000 1000000\n"), "0\n", "too short for its"),
        ("", "0\n", "at most 16777216 rows"),
        (ARRAY, "1", "longer than 64 MiB"),
        (&format!("{SPARSE}2 2 99999999\n"), "1 1 1\n", "too many for a 2x2 matrix"),
    ] {
        let message = read::<f64>(endless(start, unit)).unwrap_err().to_string();
        assert!(message.contains(words), "{start}: {message}");
    }
}

#[test]
fn a_row_of_a_very_wide_table_is_within_the_limits() {
    let row = "-1.000000000000000000e+00 ".repeat(700_000);
    let (mut runtime, file) = (runtime(1), tempfile::NamedTempFile::new().unwrap());
    let grid = &mut runtime.local_grid().unwrap();
    fs::write(&file, format!("{row}\n{row}\n")).unwrap();
    assert_eq!(Matrix::<f32>::read(grid, &file).unwrap().to_array(grid).unwrap().sum(), -1.4e6);
}
