//! Ranks that see different copies of one file.

use super::*;

#[test]
fn a_stale_copy_on_one_rank_is_refused_on_all() {
    on_grid(1, 3, |grid| {
        let (folder, mut runtime) = (tempfile::tempdir().unwrap(), runtime(1));
        let (own, is_stale) = (&mut runtime.local_grid().unwrap(), grid.rank() == 2);
        // A small matrix differs in one entry, and a large one in its diagonal.
        let small = |i, j| if (i, j) == (31, 17) { 1.0 } else { 0.0 };
        let shift = |i, j| if i == j && i < 1000 { 1.0 } else { 0.0 };
        type Change = fn(usize, usize) -> f64;
        let mut cases: Vec<(&str, usize, Change)> = vec![
            ("a.npy", 50, small),
            ("a.mtx", 50, small),
            ("a.csv.gz", 50, small),
            ("a.npz", 50, small),
            ("a.npy", 3000, shift),
        ];
        if cfg!(feature = "hdf5") {
            cases.extend([("a.h5", 50, small as _), ("a.h5", 3000, shift as _)]);
        }
        for (name, n, change) in cases {
            let path = folder.path().join(name);
            for differs in [false, true] {
                let entry = |i, j| 2.0 + if differs && is_stale { change(i, j) } else { 0.0 };
                let a = Matrix::from_fn(own, (n, n), entry).unwrap();
                match name {
                    "a.npz" => {
                        let array = npy(&a.to_array(own).unwrap());
                        fs::write(&path, npz(&[("a", array)], is_stale)).unwrap();
                    }
                    _ => a.write(own, &path).unwrap(),
                }
                let info = FileInfo::read(grid, &path).map(drop);
                for read in [info, Matrix::<f64>::read(grid, &path).map(drop)] {
                    match read.map_err(same_on_all_ranks) {
                        Err(Error::File { reason, .. }) if differs => {
                            assert!(reason.contains("differ between rank 0 and rank 2"), "{reason}")
                        }
                        read => assert!(read.is_ok() && !differs, "{name}, {n}: {read:?}"),
                    }
                }
            }
        }
    });
}

#[test]
fn a_copy_with_the_same_numbers_in_the_other_order_is_refused() {
    on_grid(1, 2, |grid| {
        let (file, a) = (tempfile::NamedTempFile::new().unwrap(), array![[1.0, 2.0], [3.0, 4.0]]);
        write_npy(&file, &if grid.rank() == 0 { a } else { a.reversed_axes() }).unwrap();
        assert!(FileInfo::read(grid, &file).unwrap_err().to_string().contains("stale copy"));
    });
}
