//! HDF5, against files that the library itself writes and reads.

use dlaf::MatrixFile;
use dlaf::ndarray::{Array3, Ix3};
use hdf5_metno::File;

use super::*;

#[test]
fn matrices_are_written_as_columns_rows_and_parts() {
    on_grid(2, 2, |grid| {
        let path = std::env::temp_dir().join("out.h5");
        let a = Matrix::from_fn_with(grid, (5, 3), blocks(2), |i, j| C64::new(i as f64, j as f64));
        let file = FileWriter::create(grid, &path).unwrap();
        let file = file.matrix(grid, "/group/a", &a.unwrap()).unwrap();
        file.vector(grid, "evals", &[1.0_f32, 2.0]).unwrap().finish(grid).unwrap();

        let file = File::open(&path).unwrap();
        let expected = Array3::from_shape_fn((3, 5, 2), |(j, i, part)| [i, j][part] as f64);
        assert_eq!(file.dataset("/group/a").unwrap().read::<f64, Ix3>().unwrap(), expected);
        let values = file.dataset("/evals").unwrap();
        assert!(values.dtype().unwrap().is::<f32>());
        assert_eq!(values.read::<f32, Ix3>().unwrap(), array![[[1.0], [2.0]]]);
    });
}

#[test]
fn datasets_are_read_as_dla_future_and_h5py_write_them() {
    // By itself: a process that another test starts would inherit HDF5's lock on a file.
    on_ranks(0, || {
        let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
        let (grid, path) = (&mut runtime.local_grid().unwrap(), folder.path().join("in"));
        let complex =
            Array2::from_shape_fn((5, 3), |(i, j)| C64::new((10 * i + j) as f64, i as f64));
        let parts = Array3::from_shape_fn((3, 5, 2), |(j, i, part)| [10 * i + j, i][part] as f32);
        let file = File::create(&path).unwrap();
        let new = || file.new_dataset_builder();
        new().with_data(&parts).create("parts").unwrap();
        new().with_data(&complex).create("pairs").unwrap();
        let integers = complex.mapv(|entry| entry.re as i16);
        new().chunk((2, 2)).deflate(3).with_data(&integers).create("integers").unwrap();
        new().with_data(&[1.0, 2.0]).create("vector").unwrap();
        new().with_data(&array![[true]]).create("flags").unwrap();
        file.new_dataset::<f64>()
            .chunk((1, 1))
            .shape((1_usize << 28, 1_usize << 28))
            .create("huge")
            .unwrap();
        file.close().unwrap();

        let mut read =
            |file: MatrixFile| Matrix::<C64>::read_with(grid, blocks(2), file)?.to_array(grid);
        let named = |name| MatrixFile::dataset(&path, name);
        assert_eq!(read(named("/parts")), Ok(complex.clone()));
        assert_eq!(read(named("pairs")), Ok(complex));
        assert_eq!(read(named("integers")), Ok(integers.mapv(|entry| f64::from(entry).into())));
        assert!(matches!(read(named("huge")), Err(Error::OutOfMemory { .. })));

        let [short, other] = ["short.h5", "other.npy"].map(|name| folder.path().join(name));
        fs::write(&short, &fs::read(&path).unwrap()[..1000]).unwrap();
        write_npy(&other, &integers).unwrap();
        for (file, words) in [
            (named("input"), r#"no dataset input; its root holds ["flags", "huge","#),
            (named("vector"), "/vector has shape [2]"),
            (named("flags"), "/flags holds no integers"),
            (MatrixFile::from(&path), "name a dataset"),
            (MatrixFile::from(&short), "truncated"),
            (MatrixFile::dataset(&other, "/a"), "it is not HDF5"),
        ] {
            let message = read(file).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    });
}
