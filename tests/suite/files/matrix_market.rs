//! The Matrix Market format.

use super::*;

#[test]
fn matrix_market_is_read_as_people_save_it() {
    let expected = array![[4.0, -0.5, 0.0], [-0.5, 250.0, 1e-3], [0.0, 1e-3, 0.0]];
    let banner = "%%MatrixMarket matrix coordinate real symmetric";
    for text in [
        format!("{banner}\n3 3 4\n1 1 4\n2 1 -.5\n2 2 250\n3 2 1e-3\n"),
        format!(
            "\u{feff}{}\r\n% Gr\u{f6}\u{df}e\r\n\r\n 3\t3\t4\r\n1 1 +4.\r\n2 1 -5D-1\r\n\r\n2 2 2.5d+02\r\n3 2 1E-3",
            banner.to_uppercase()
        ),
        format!("{banner}\n3 3 5\n2 3 1e-3\n1 2 -.5\n2 2 200\n% the rest of it\n2 2 50\n1 1 4\n"),
        format!(
            "{banner}\n3 3 4\n1.0e+00 1.0e+00 0.4+001\n2. 1. -0.5+000\n2 2 .25D+003\n3 2 0.1-002\n"
        ),
        "%%MatrixMarket matrix array real symmetric\n3 3\n4\n-.5\n0\n250\n1e-3\n0\n".into(),
        "%%MatrixMarket matrix array float symmetric\r3 3\r4\r-.5\r0\r250\r1e-3\r0".into(),
        "%MatrixMarket matrix array real general\n3 3\n4\n-.5\n0\n-.5\n250\n1e-3\n0\n1e-3\n0\n"
            .into(),
    ] {
        assert_eq!(read::<f64>(&text), Ok(expected.clone()), "{text}");
    }
    let mirrored = |symmetry: &str| {
        read::<C64>(format!(
            "%%MatrixMarket matrix coordinate complex {symmetry}\n2 2 1\n2 1 3 4\n"
        ))
        .unwrap()[(0, 1)]
    };
    let expected = [C64::ZERO, C64::new(3.0, 4.0), C64::new(3.0, -4.0), C64::new(-3.0, -4.0)];
    assert_eq!(["general", "symmetric", "Hermitian", "skew-symmetric"].map(mirrored), expected);
    assert_eq!(
        read::<f32>("%%MatrixMarket matrix coordinate pattern general\n1 2 1\n1 2\n"),
        Ok(array![[0.0, 1.0]])
    );
}

#[test]
fn bad_matrix_market_files_are_refused_with_their_line_and_cause() {
    let file = |rest: &str| format!("%%MatrixMarket matrix coordinate real symmetric\n{rest}");
    assert_refused("%%MatrixMarket matrix sparse real general\n", Some(1), "`sparse`");
    assert_refused(file(""), Some(1), "ends before the matrix's size");
    assert_refused(file("2 3 0\n"), Some(2), "2x3 matrix cannot have a symmetry");
    assert_refused(file("2 2 2\n1 1 1\n"), Some(3), "ends after 1 of its 2 entries");
    assert_refused(file("2 2 1\n1 1 1\n2 2 1\n"), Some(4), "more than the 1 entries");
    assert_refused(file("2 2 1\n1 1 1,5\n"), Some(3), "decimal point");
    assert_refused(file("2 2 1\n0 0 1\n"), Some(3), "indices start at 1");
    assert_refused(file("2 2 1\n3 1 1\n"), Some(3), "(3, 1) is outside");
    assert_refused(file("2 2 1\n1 1 1 2\n"), Some(3), "a row, a column and a value");
    assert_refused(file("2 2 2\n2 1 1\n1 2 1\n"), Some(4), "both sides of the diagonal");
    assert_refused(
        file("2 2 1\n1 1 1\n").replace("symm", "skew-symm"),
        Some(3),
        "zeros on its diagonal",
    );
    assert!(matches!(
        read::<f64>(file("4000000000 4000000000 0\n")),
        Err(Error::OutOfMemory { .. })
    ));
}

#[test]
fn archives_and_damaged_gzip_are_refused_with_their_cause() {
    let mut tar = vec![b' '; 1024];
    tar[257..262].copy_from_slice(b"ustar");
    assert_refused(gzip(&tar), None, "tar archive");
    assert_refused("MATLAB 5.0 MAT-file", None, "-v7.3");
    assert_refused(gzip(b""), None, "empty");
    assert_refused(" \r\n\n", None, "empty");

    let good = gzip(format!(
        "%%MatrixMarket matrix array real general\n99999 1\n{}",
        "1\n".repeat(99_999)
    ));
    let mut wrong_checksum = good.clone();
    wrong_checksum[good.len() - 6] ^= 1;
    for bytes in [&good[..good.len() / 2], &good[..good.len() - 1], &wrong_checksum] {
        assert!(matches!(read::<f64>(bytes), Err(Error::File { .. })));
    }
    assert_eq!(read::<f64>(good).unwrap().sum(), 99_999.0);
}

/// A random matrix with some symmetry, and a random way to write it down.
pub fn any_form(random: &mut Rng) -> (Dense, String) {
    let symmetry = random.choice(["general", "symmetric", "hermitian", "skew-symmetric"]).unwrap();
    let (rows, coordinate, complex) = (random.usize(..6), random.bool(), random.bool());
    let cols = if symmetry == "general" { random.usize(..6) } else { rows };
    let (end, gap) = (
        random.choice(["\n", "\r\n", " \n\n"]).unwrap(),
        random.choice([" ", "\t", "   "]).unwrap(),
    );
    let (upper, exponent) =
        (coordinate && random.bool(), random.choice(["e", "E", "d", "D"]).unwrap());

    let (mut matrix, mut lines) = (Dense::zeros((rows, cols)), Vec::new());
    for (i, j) in (0..cols).flat_map(|j| (0..rows).map(move |i| (i, j))) {
        let is_listed = symmetry == "general" || i > j || (i == j && symmetry != "skew-symmetric");
        if !is_listed || (coordinate && random.bool()) {
            continue;
        }
        let (i, j) = if upper && symmetry != "general" { (j, i) } else { (i, j) };
        let mut part = || (random.f64() - 0.5) * 10_f64.powi(random.i32(-200..200));
        let value = C64::new(part(), if complex && i != j { part() } else { 0.0 });
        match symmetry {
            "symmetric" => matrix[(j, i)] = value,
            "hermitian" => matrix[(j, i)] = value.conj(),
            "skew-symmetric" => matrix[(j, i)] = -value,
            _ => {}
        }
        matrix[(i, j)] = value;
        let place =
            [i + 1, j + 1].map(|index| index.to_string()).into_iter().filter(|_| coordinate);
        let parts = [value.re, value.im].map(|part| format!("{part:e}").replace('e', exponent));
        lines.push(
            place
                .chain(parts.into_iter().take(1 + usize::from(complex)))
                .collect::<Vec<_>>()
                .join(gap),
        );
    }
    let (format, count) = match coordinate {
        true => {
            random.shuffle(&mut lines);
            ("coordinate", lines.len().to_string())
        }
        false => ("array", String::new()),
    };
    let banner =
        ["%%MatrixMarket", "matrix", format, if complex { "complex" } else { "real" }, symmetry]
            .join(gap);
    let banner = if random.bool() { banner.to_uppercase() } else { banner };
    let head = [banner, "% a comment".into(), format!("{rows}{gap}{cols}{gap}{count}")];
    (matrix, [&head[..], &lines].concat().join(end) + if random.bool() { end } else { "" })
}

#[test]
fn every_form_in_every_encoding_gives_its_matrix() {
    for seed in 0..400 {
        let (expected, text) = any_form(&mut Rng::with_seed(seed));
        let marked = format!("\u{feff}{text}");
        let bytes = match seed % 5 {
            0 => text.clone().into_bytes(),
            1 => marked.into_bytes(),
            2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            3 => gzip(marked),
            // As parallel compressors write it.
            _ => text.as_bytes().chunks(50).flat_map(gzip).collect(),
        };
        assert_eq!(read::<C64>(bytes), Ok(expected), "seed {seed}:\n{text}");
    }
}
