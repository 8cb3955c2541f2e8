//! Files that earlier releases wrote, from `tests/released`.
//!
//! In version 1, `miniapp_redistribution` wrote the matrix of `expected` in the type that a file is
//! named after, and `miniapp_eigensolver` wrote the eigenpairs of diag(3, 1).

use super::*;

/// Compiled in, so that the tests run on a node that does not have the repository.
macro_rules! version_1 {
    ($name:literal) => {
        include_bytes!(concat!("../../released/1/", $name))
    };
}

fn expected<T: Scalar>() -> dlaf::Result<Array2<T>> {
    let entry = |i: f64, j: f64| T::from_complex(C64::new((i + 1.0) / (j + 3.0), (j - i) / 7.0));
    Ok(Array2::from_shape_fn((3, 2), |(i, j)| entry(i as f64, j as f64)))
}

#[test]
fn matrices_of_version_1_read_back_the_same() {
    assert_eq!(read::<f32>(version_1!("s.npy")), expected());
    assert_eq!(read::<C64>(version_1!("z.npy")), expected());
    assert_eq!(read::<f64>(version_1!("d.mtx")), expected());
    assert_eq!(read::<dlaf::Complex<f32>>(version_1!("c.mtx.gz")), expected());
    // That version wrote `.npy` under this name.
    assert_eq!(read::<f64>(version_1!("d.txt")), expected());
    assert_eq!(read::<f64>(version_1!("values.npy")), Ok(array![[1.0], [3.0]]));
}

#[cfg(feature = "hdf5")]
#[test]
fn datasets_of_version_1_read_back_the_same_also_after_one_is_added() {
    assert_eq!(read::<C64>(version_1!("z.h5")), expected());

    let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
    let (grid, path) = (&mut runtime.local_grid().unwrap(), folder.path().join("eigen.h5"));
    fs::write(&path, version_1!("eigen.h5")).unwrap();
    for _ in 0..2 {
        for (name, expected) in [
            ("/input", array![[3.0, 0.0], [0.0, 1.0]]),
            ("/evals", array![[1.0], [3.0]]),
            ("/evecs", array![[0.0, 1.0], [1.0, 0.0]]),
        ] {
            let found = Matrix::<f64>::read(grid, dlaf::MatrixFile::dataset(&path, name));
            assert_eq!(found.unwrap().to_array(grid), Ok(expected), "{name}");
        }
        let file = FileWriter::create(grid, &path).unwrap();
        file.vector(grid, "/more", &[1.0]).unwrap().finish(grid).unwrap();
    }
}
