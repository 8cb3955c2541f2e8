//! Reading and writing files.

mod copies;
mod fuzz;
#[cfg(feature = "hdf5")]
mod hdf5;
mod limits;
mod matrix_market;
mod npy;
mod released;
mod tables;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use dlaf::ndarray::{Array2, array};
use dlaf::{Error, FileInfo, FileWriter, Grid, Matrix, Scalar, Tiling, Uplo};
use fastrand::Rng;
use ndarray_npy::{WriteNpyExt, read_npy, write_npy};

use crate::support::*;

fn read<T: Scalar>(bytes: impl AsRef<[u8]>) -> dlaf::Result<Array2<T>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut runtime = runtime(1);
    let mut grid = runtime.local_grid()?;
    Matrix::read_with(&mut grid, blocks(2), &file)?.to_array(&mut grid)
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, expected_line: Option<u64>, words: &str) {
    match read::<f64>(bytes) {
        Err(Error::File { line, reason, .. })
            if line == expected_line && reason.contains(words) => {}
        other => panic!("expected `{words}` on line {expected_line:?}, but got {other:?}"),
    }
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn npy(array: &impl WriteNpyExt) -> Vec<u8> {
    let mut bytes = Vec::new();
    array.write_npy(&mut bytes).unwrap();
    bytes
}

fn npz(arrays: &[(&str, Vec<u8>)], deflated: bool) -> Vec<u8> {
    use zip::CompressionMethod::{Deflated, Stored};
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(if deflated { Deflated } else { Stored })
        .large_file(true);
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn file_errors_reach_every_rank_and_a_failed_write_keeps_the_old_file() {
    on_grid(1, 2, |grid| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        if grid.rank() == 0 {
            write_npy(&path, &array![[-1.0]]).unwrap();
        }
        let missing = same_on_all_ranks(Matrix::<f64>::read(grid, &path).unwrap_err()).to_string();
        assert!(missing.contains("a.npy: No such file"), "{missing}");

        let own = folder.path().join("own.mtx");
        fs::write(
            &own,
            format!("%%MatrixMarket matrix coordinate real general\n2 {} 0", 2 + grid.rank()),
        )
        .unwrap();
        for error in
            [FileInfo::read(grid, &own).unwrap_err(), Matrix::<f64>::read(grid, &own).unwrap_err()]
        {
            assert!(error.to_string().contains("rank 1 has 2x3"), "{error}");
        }
        fs::remove_file(own).unwrap();

        let mut a = Matrix::from_fn(grid, (3, 3), |_, _| -2.0).unwrap();
        for name in ["no/such/folder.npy", "a.npy.gz", "."] {
            let error = same_on_all_ranks(a.write(grid, folder.path().join(name)).unwrap_err());
            assert!(matches!(error, Error::File { .. }), "{error}");
        }
        a.write(grid, "/dev/null").unwrap();
        let empty = FileWriter::create(grid, &path).unwrap().finish(grid).unwrap_err();
        assert!(same_on_all_ranks(empty).to_string().contains("holds one array, not 0"));
        let one = FileWriter::create(grid, &path).unwrap().matrix(grid, "a", &a).unwrap();
        let two = same_on_all_ranks(one.matrix(grid, "b", &a).unwrap_err());
        assert!(two.to_string().contains("holds one array, not 2"));
        drop(FileWriter::create(grid, &path).unwrap().matrix(grid, "a", &a).unwrap());
        let _ = dlaf::cholesky(grid, Uplo::Lower, &mut a);
        assert_eq!(a.write(grid, &path), Err(Error::NotPositiveDefinite { order: 1 }));
        if grid.rank() == 0 {
            assert_eq!(read_npy::<_, Array2<f64>>(&path).unwrap(), array![[-1.0]]);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a draft was left behind");
        }
    });
}

#[test]
fn files_are_read_to_a_device_and_written_from_it() {
    on_both_devices(2, 2, |grid| {
        let path = std::env::temp_dir().join("device.csv");
        let a = hermitian::<C64>(21, 1);
        Matrix::from_array_with(grid, blocks(4), a.view()).unwrap().write(grid, &path).unwrap();
        let read = Matrix::<C64>::read_with(grid, blocks(5), &path).unwrap();
        assert!(read.device() == grid.device());
        assert_eq!(read.to_array(grid).unwrap(), a);
    });
}

#[test]
fn each_entry_meets_its_mirror_image_on_any_device() {
    on_both_devices(2, 2, |grid| {
        for (n, tiling) in [(21, Tiling::new().block_size(4, 3)), (1100, blocks(300))] {
            let entry = |i: usize, j: usize| C64::new(i as f64, (2 * j) as f64);
            let mut a = Matrix::from_fn_with(grid, (n, n), tiling, entry).unwrap();
            dlaf::measuring::with_adjoint(grid, &mut a, |(i, j), entry, mirror| {
                *entry = if i < j { mirror } else { *entry }
            })
            .unwrap();
            let expected = |(i, j)| if i < j { entry(j, i).conj() } else { entry(i, j) };
            assert!(a.to_array(grid).unwrap() == Array2::from_shape_fn((n, n), expected));
        }
    });
}

#[test]
fn any_matrix_comes_back_bit_for_bit_from_every_format() {
    fn check<T: Scalar>(grid: &mut Grid, random: &mut Rng) {
        let names = ["a.npy", "a.MTX", "a.mtx.gz", "a.txt", "a.csv", "a.csv.gz", "a.h5"];
        for name in &names[..names.len() - usize::from(!cfg!(feature = "hdf5"))] {
            let path = std::env::temp_dir().join(name);
            for _ in 0..6 {
                let size = (random.usize(..14), random.usize(..14));
                let special = [0.0, -0.0, f64::INFINITY, f64::MAX, 5e-324, f64::NAN, -f64::NAN];
                let mut part = || match random.u8(..8) {
                    0 => random.choice(special).unwrap(),
                    1..4 => f32::from_bits(random.u32(..0x7f80_0000)).into(),
                    _ => -f64::from_bits(random.u64(..0x7ff << 52)),
                };
                let whole = Array2::from_shape_simple_fn(size, || {
                    T::from_complex(C64::new(part(), part()))
                });
                let [first, second] = [(); 2].map(|()| {
                    let tiling = Tiling::new().block_size(random.usize(1..9), random.usize(1..9));
                    tiling.source_rank(random.usize(..2), random.usize(..2))
                });
                Matrix::from_array_with(grid, first, whole.view())
                    .unwrap()
                    .write(grid, &path)
                    .unwrap();
                let back =
                    Matrix::<T>::read_with(grid, second, &path).unwrap().to_array(grid).unwrap();
                assert_eq!((back.dim(), bits(&back)), (size, bits(&whole)), "{name}: {whole:?}");
            }
        }
    }
    on_grid(2, 2, |grid| {
        let random = &mut Rng::with_seed(1);
        for_each_scalar!(check(grid, random))
    });
}

#[test]
fn no_rank_holds_the_whole_matrix_and_chunks_arrive_in_order() {
    const N: usize = 6000;
    on_ranks(4, || {
        let mut runtime = runtime(3);
        let grid = &mut runtime.grid(2, 2).unwrap();
        let before = memory_status("VmHWM:");
        for name in ["large.npy", "large.h5"].iter().take(1 + usize::from(cfg!(feature = "hdf5"))) {
            let (path, entry) = (std::env::temp_dir().join(name), |i, j| (i + N * j) as f64);
            Matrix::from_fn(grid, (N, N), entry).unwrap().write(grid, &path).unwrap();
            let back = Matrix::<f64>::read(grid, &path).unwrap();
            let peak = memory_status("VmHWM:") - before;
            assert!(peak < N * N * size_of::<f64>() * 2 / 3, "{name}: {peak} bytes");
            // A sum with weights, since a second matrix would spoil the next peak.
            let weights = Matrix::from_fn(grid, (N, 1), |j, _| (j % 7) as f64).unwrap();
            let mut sums = Matrix::zeros(grid, (N, 1)).unwrap();
            let plain = dlaf::Op::None;
            dlaf::multiply(grid, 1.0, (plain, &back), (plain, &weights), 0.0, &mut sums)
                .wait()
                .unwrap();
            let sums = sums.to_array(grid).unwrap();
            for i in (0..N).step_by(599) {
                assert_eq!(sums[(i, 0)], (0..N).map(|j| entry(i, j) * (j % 7) as f64).sum::<f64>());
            }
        }
    });
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_the_link_to_it() {
    let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
    let grid = &mut runtime.local_grid().unwrap();
    let [file, link] = ["file.npy", "link.npy"].map(|name| folder.path().join(name));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o662)).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    Matrix::from_fn(grid, (1, 1), |_, _| 3.0).unwrap().write(grid, &link).unwrap();
    assert_eq!(read_npy::<_, Array2<f64>>(&file).unwrap(), array![[3.0]]);
    assert!(
        link.is_symlink() && fs::metadata(&file).unwrap().permissions().mode() & 0o777 == 0o662
    );
}

#[test]
fn a_dangling_link_is_followed_and_stays() {
    let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
    let grid = &mut runtime.local_grid().unwrap();
    let a = Matrix::from_fn(grid, (1, 1), |_, _| 3.0).unwrap();
    for (name, target, works) in
        [("link", "new.npy", true), ("lost", "no/new.npy", false), ("loop", "loop", false)]
    {
        let link = folder.path().join(name);
        std::os::unix::fs::symlink(target, &link).unwrap();
        assert_eq!(a.write(grid, &link).is_ok(), works, "{name}");
        assert_eq!(fs::read_link(link).unwrap().to_str(), Some(target));
    }
    assert_eq!(read_npy::<_, Array2<f64>>(folder.path().join("new.npy")).unwrap(), array![[3.0]]);
}

#[cfg(not(feature = "hdf5"))]
#[test]
fn hdf5_is_refused_with_the_feature_that_it_needs() {
    assert_refused(b"\x89HDF\r\n\x1a\n", None, "--features hdf5");
}
