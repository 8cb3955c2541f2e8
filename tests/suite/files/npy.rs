//! NumPy's format.

use dlaf::Complex;
use dlaf::MatrixFile;
use dlaf::ndarray::{Array1, Array3, ShapeBuilder};
use ndarray_npy::{ReadableElement, WritableElement};

use super::*;

#[test]
fn npy_files_round_trip_on_a_grid_in_both_orders() {
    fn check<T: Scalar + ReadableElement + WritableElement>(grid: &mut dlaf::Grid) {
        // Each rank has a folder of its own: no shared file system is needed.
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join("in.npy"), folder.path().join("out.npy"));
        for (size, fortran, block) in
            [((11, 7), true, 3), ((11, 7), false, 3), ((0, 3), false, 3), ((1500, 800), true, 100)]
        {
            let entry =
                |(i, j)| T::from_complex(C64::new(i as f64 + 0.25, j as f64) * (j + 1) as f64);
            let whole = Array2::from_shape_fn(size.set_f(fortran), entry);
            write_npy(&input, &whole).unwrap();
            let info = FileInfo::read(grid, &input).unwrap();
            assert_eq!((info.size(), info.scalar_type()), (size, T::TYPE));
            let matrix = Matrix::<T>::read_with(
                grid,
                Tiling::new().block_size(block, block + 1).source_rank(1, 1),
                &input,
            )
            .unwrap();
            matrix.write(grid, &output).unwrap();
            assert_eq!(output.exists(), grid.rank() == 0);
            assert!(grid.rank() > 0 || read_npy::<_, Array2<T>>(&output).unwrap() == whole);
        }
    }
    on_grid(2, 2, |grid| for_each_scalar!(check(grid)));
}

#[test]
fn npy_files_of_other_types_and_byte_orders_are_converted() {
    let expected = array![[1.0, -2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(read::<f64>(npy(&expected.mapv(|entry| entry as i32))), Ok(expected.clone()));
    assert_eq!(
        read::<C64>(npy(&expected.mapv(|entry| entry as f32))),
        Ok(expected.mapv(C64::from))
    );
    let mut swapped = npy(&expected.mapv(|entry| f64::from_bits(entry.to_bits().swap_bytes())));
    let order = swapped.iter().position(|byte| b"<>".contains(byte)).unwrap();
    swapped[order] ^= b'<' ^ b'>';
    assert_eq!(read::<f64>(swapped), Ok(expected));
}

#[test]
fn bad_npy_files_are_refused_with_their_cause() {
    let good = npy(&Array2::<f64>::eye(3));
    assert_refused("", None, "empty");
    assert_refused(&good[..20], None, "header is damaged or cut short");
    assert_refused(&good[..good.len() - 1], None, "takes 72 bytes, but it has 71");
    assert_refused(npy(&Array3::<f64>::zeros((3, 1, 1))), None, "shape [3, 1, 1]");
    assert_refused(npy(&array![[Complex::new(1.0, 2.0)]]), None, "complex");
    assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", None, "header is damaged");
    assert_refused(gzip(&good), None, "gunzip");
    let nested = [b"\x93NUMPY\x01\x00\xe8\x03".to_vec(), vec![b'('; 1000]].concat();
    assert_refused(nested, None, "not a matrix of numbers");
}

#[test]
fn every_way_of_cutting_a_file_into_windows_gives_its_entries() {
    on_grid(2, 2, |grid| {
        let file = tempfile::NamedTempFile::new().unwrap();
        // Gaps that are read through and gaps that are not; several runs; tiles beyond a window.
        for (size, block) in
            [((5000, 40), 7), ((40, 5000), 300), ((700, 600), 650), ((70_000, 2), 1 << 20)]
        {
            for fortran in [false, true] {
                let whole =
                    Array2::from_shape_fn(size.set_f(fortran), |(i, j)| (i + 100_000 * j) as i32);
                for bytes in [npy(&whole), npy(&whole.mapv(f64::from))] {
                    fs::write(&file, bytes).unwrap();
                    let matrix = Matrix::<f64>::read_with(grid, blocks(block), &file).unwrap();
                    assert!(matrix.to_array(grid).unwrap() == whole.mapv(f64::from), "{size:?}");
                }
            }
        }
    });
}

#[test]
fn a_vector_is_written_with_one_dimension_and_read_as_a_column() {
    let (mut runtime, folder) = (runtime(1), tempfile::tempdir().unwrap());
    let (grid, path) = (&mut runtime.local_grid().unwrap(), folder.path().join("w.npy"));
    let file = FileWriter::create(grid, &path).unwrap().vector(grid, "", &[1.5_f32, -2.0]).unwrap();
    file.finish(grid).unwrap();
    assert_eq!(read_npy::<_, Array1<f32>>(&path).unwrap(), array![1.5, -2.0]);
    assert_eq!(read::<f32>(fs::read(path).unwrap()), Ok(array![[1.5], [-2.0]]));
}

#[test]
fn half_precision_and_the_header_of_python_2_are_read() {
    let file = |order: char, bytes: fn(u16) -> [u8; 2]| {
        let header =
            format!("{{'descr': '{order}f2', 'fortran_order': False, 'shape': (2L, 2L), }}\n");
        let entries = [0x3c00, 0xc100, 0x7bff, 0x0001].map(bytes);
        [
            b"\x93NUMPY\x01\x00",
            &[header.len() as u8, 0][..],
            header.as_bytes(),
            entries.as_flattened(),
        ]
        .concat()
    };
    let expected = array![[1.0, -2.5], [65504.0, 2_f32.powi(-24)]];
    assert_eq!(read::<f32>(file('<', u16::to_le_bytes)), Ok(expected.clone()));
    assert_eq!(read::<f32>(file('>', u16::to_be_bytes)), Ok(expected));
}

#[test]
fn an_archive_gives_its_only_array_or_the_named_one() {
    on_grid(2, 2, |grid| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut read = |bytes: Vec<u8>, which: MatrixFile| {
            fs::write(&file, bytes).unwrap();
            let tiling = Tiling::new().block_size(3, 700).source_rank(1, 0);
            Matrix::<f64>::read_with(grid, tiling, which)?.to_array(grid)
        };
        let (only, named) = (MatrixFile::from(&file), |name| MatrixFile::dataset(&file, name));
        for (size, fortran, deflated) in
            [((7, 9000), false, true), ((9000, 5), true, false), ((0, 2), true, true)]
        {
            let a = Array2::from_shape_fn(size.set_f(fortran), |(i, j)| (i + 10_000 * j) as f32);
            let found = read(npz(&[("arr_0", npy(&a))], deflated), only.clone());
            assert!(found.unwrap() == a.mapv(f64::from), "{size:?}");
        }
        let (a, b) = (array![[1.0, 2.0]], array![[3.0], [4.0]]);
        let two = |name| npz(&[("a", npy(&a)), (name, npy(&b))], true);
        assert_eq!(read(two("b"), named("a")), Ok(a.clone()));
        assert_eq!(read(two("b"), named("/b")), Ok(b.clone()));
        assert_eq!(read(two("input"), only.clone()), Ok(b.clone()));

        let mut flipped = npz(&[("a", npy(&Array2::<f64>::zeros((90, 90))))], false);
        flipped[40_000] = 1;
        for (bytes, which, words) in [
            (two("b"), only.clone(), r#"name a dataset; its root holds ["a", "b"]"#),
            (npz(&[("a", npy(&a))], true), named("c"), "no dataset c"),
            (npz(&[], true), only.clone(), "no .npz"),
            (npz(&[("a", npy(&a)[..130].to_vec())], true), only.clone(), "takes 16 bytes"),
            (flipped, only.clone(), "checksum"),
        ] {
            let message = read(bytes, which).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    });
}
