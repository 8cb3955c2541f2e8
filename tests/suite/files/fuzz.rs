//! Mutation fuzzing of the parsers. `DLAF_FUZZ_CASES` makes it run longer.

use dlaf::ndarray::ShapeBuilder;

use super::*;

const WORDS: [&[u8]; 27] = [
    b"0",
    b"9",
    b" ",
    b"-",
    b"\n",
    b"\r",
    b"%",
    b",",
    b"(",
    b"'",
    b"D",
    b".",
    b"+300",
    b"nan",
    b"1e15",
    b"18446744073709551615",
    b"\xff\xfe",
    "\u{e9}".as_bytes(),
    b"pattern",
    b";",
    b"\"",
    b"#",
    b")",
    b"j",
    b"\t",
    b"L",
    b"\0",
];

fn mutate(bytes: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..=bytes.len());
    let some = start..bytes.len().min(start + random.usize(..12));
    match random.u8(..10) {
        0 => bytes.truncate(start),
        1..3 => drop(bytes.drain(some)),
        3..5 => bytes[some].iter_mut().take(1).for_each(|byte| *byte = random.u8(..)),
        5 => drop(bytes.splice(start..start, bytes[some].to_vec())),
        6..8 => drop(bytes.splice(start..start, random.choice(WORDS).unwrap().iter().copied())),
        _ => bytes[start..]
            .iter_mut()
            .zip(random.choice(WORDS).unwrap())
            .for_each(|(to, from)| *to = *from),
    }
}

#[test]
fn a_damaged_file_gives_a_matrix_or_one_line_that_names_it() {
    let cases = std::env::var("DLAF_FUZZ_CASES").map_or(7000, |text| text.parse().unwrap());
    let (mut runtime, file) = (runtime(1), tempfile::NamedTempFile::new().unwrap());
    let (grid, mut refused) = (&mut runtime.local_grid().unwrap(), 0);
    for seed in 0..cases {
        let random = &mut Rng::with_seed(seed);
        let mut bytes = match seed % 7 {
            0 => npy(&Array2::<f32>::ones((2, 3).set_f(random.bool()))),
            1 => gzip(matrix_market::any_form(random).1),
            2 => npz(&[("a", npy(&Array2::<f32>::ones((2, 3))))], random.bool()),
            3 | 4 => tables::any_form(random).1.into_bytes(),
            _ => matrix_market::any_form(random).1.into_bytes(),
        };
        (0..random.usize(1..4)).for_each(|_| mutate(&mut bytes, random));
        fs::write(&file, &bytes).unwrap();
        let read = FileInfo::read(grid, &file).and_then(|info| {
            // A matrix that is large but fits would only be slow.
            let entries = info.size().0.max(1).saturating_mul(info.size().1.max(1));
            match (100_000..1 << 45).contains(&entries) {
                true => Ok(()),
                false => {
                    Matrix::<C64>::read(grid, &file).map(|a| assert_eq!(a.size(), info.size()))
                }
            }
        });
        match &read {
            Ok(()) | Err(Error::OutOfMemory { .. }) => {}
            Err(Error::File { path, reason, .. })
                if file.path() == path && !reason.contains('\n') => {}
            Err(error) => panic!("seed {seed}: {error:?}"),
        }
        refused += u64::from(read.is_err());
    }
    assert!(cases / 2 < refused && refused < cases, "{refused} were refused");
}
