//! HDF5, against files that the library itself writes and reads.

use std::os::unix::fs::FileExt;

use dlaf::MatrixFile;
use dlaf::ndarray::{Array3, Ix3};
use hdf5_metno::types::FixedAscii;
use hdf5_metno::{File, H5Type};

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
        assert_eq!(read(named("vector")), Ok(array![[1.0], [2.0]].mapv(C64::from)));
        assert!(matches!(read(named("huge")), Err(Error::OutOfMemory { .. })));

        let [short, other] = ["short.h5", "other.npy"].map(|name| folder.path().join(name));
        fs::write(&short, &fs::read(&path).unwrap()[..1000]).unwrap();
        write_npy(&other, &integers).unwrap();
        for (file, words) in [
            (named("input"), r#"no dataset input; its root holds ["flags", "huge","#),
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

#[derive(H5Type, Clone, Copy)]
#[repr(C)]
struct MatlabPair {
    real: f32,
    imag: f32,
}

#[test]
fn matlabs_variables_are_read_as_matlab_shows_them() {
    on_ranks(0, || {
        let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
        let (grid, path) = (&mut runtime.local_grid().unwrap(), folder.path().join("a.mat"));
        let class = |object: &hdf5_metno::Location, name: &str| {
            let name = FixedAscii::<6>::from_ascii(name).unwrap();
            let attribute = object.new_attr::<FixedAscii<6>>().create("MATLAB_class");
            attribute.unwrap().write_scalar(&name).unwrap();
        };
        let stored = array![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]];
        let file = File::with_options().with_fcpl(|new| new.userblock(512)).create(&path).unwrap();
        file.create_group("#refs#").unwrap();
        class(&file.new_dataset_builder().with_data(&stored).create("A").unwrap(), "double");
        file.close().unwrap();
        let header = fs::File::options().write(true).open(&path).unwrap();
        header.write_all_at(b"MATLAB 7.3 MAT-file", 0).unwrap();
        let mut read = |file: MatrixFile| Matrix::<C64>::read(grid, file)?.to_array(grid);
        assert_eq!(read((&path).into()), Ok(stored.t().mapv(C64::from)));

        let file = File::open_rw(&path).unwrap();
        let new = || file.new_dataset_builder();
        let pairs = stored.mapv(|entry| MatlabPair { real: entry as f32, imag: -1.0 });
        class(&new().with_data(&pairs).create("Z").unwrap(), "single");
        class(&new().with_data(&array![[104_u16], [105]]).create("text").unwrap(), "char");
        class(&new().with_data(&Array3::<f64>::ones((3, 3, 2))).create("cube").unwrap(), "double");
        let sparse = file.create_group("S").unwrap();
        class(&sparse, "double");
        sparse.new_attr::<u64>().create("MATLAB_sparse").unwrap();
        drop((sparse, file));
        let named = |name| MatrixFile::dataset(&path, name);
        assert_eq!(read(named("Z")), Ok(stored.t().mapv(|entry| C64::new(entry, -1.0))));
        for (name, words) in [("text", "no numbers"), ("cube", "3 dimensions"), ("S", "full(A)")] {
            let message = read(named(name)).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
        let before = fs::read(&path).unwrap();
        let refused = Matrix::<f64>::zeros(grid, (1, 1)).unwrap().write(grid, &path).unwrap_err();
        assert!(refused.to_string().contains("HDF5") && fs::read(&path).unwrap() == before);
    });
}

#[test]
fn writing_keeps_the_other_datasets_and_a_failure_keeps_all() {
    on_ranks(0, || {
        let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
        let (grid, path) = (&mut runtime.local_grid().unwrap(), folder.path().join("a.h5"));
        let file = File::create(&path).unwrap();
        file.new_dataset_builder().with_data(&[7_i8, 8]).create("run/steps").unwrap();
        let other = tempfile::NamedTempFile::new().unwrap();
        File::create(&other).unwrap().create_group("g").unwrap();
        file.link_external(other.path().to_str().unwrap(), "g", "far").unwrap();
        file.new_attr::<f64>().create("energy").unwrap().write_scalar(&-1.5).unwrap();
        file.close().unwrap();

        let mut lens = Vec::new();
        for value in [1.0, 2.0, 3.0] {
            Matrix::from_fn(grid, (200, 200), |_, _| value).unwrap().write(grid, &path).unwrap();
            assert_eq!(
                Matrix::<f64>::read(grid, &path).unwrap().to_array(grid).unwrap()[(9, 9)],
                value
            );
            lens.push(fs::metadata(&path).unwrap().len());
        }
        assert!(lens[2] < lens[0] * 11 / 10, "replaced datasets keep their room: {lens:?}");
        let file = File::open(&path).unwrap();
        assert_eq!(file.dataset("run/steps").unwrap().read_raw::<i8>().unwrap(), [7, 8]);
        assert_eq!(file.attr("energy").unwrap().read_scalar::<f64>().unwrap(), -1.5);
        drop(file);

        let before = fs::read(&path).unwrap();
        let begun = |grid: &mut Grid| {
            FileWriter::create(grid, &path).unwrap().vector(grid, "input", &[1.0]).unwrap()
        };
        for (name, words) in
            [("run", "it is a group"), ("far/a", "another file"), ("/input", "written twice")]
        {
            let message = begun(grid).vector(grid, name, &[1.0]).unwrap_err().to_string();
            assert!(message.contains(words) && fs::read(&path).unwrap() == before, "{message}");
        }
        let slower = begun(grid);
        begun(grid).finish(grid).unwrap();
        assert!(slower.finish(grid).unwrap_err().to_string().contains("changed in the meantime"));

        fs::write(&path, &before[..1000]).unwrap();
        let message = FileWriter::create(grid, &path).unwrap_err().to_string();
        assert!(message.contains("cannot be kept"), "{message}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a draft was left behind");
    });
}
