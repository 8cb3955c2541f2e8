//! Plain tables.

use super::*;

#[test]
fn tables_are_read_as_programs_and_people_save_them() {
    let expected = array![[1.5, -2.0, 0.0], [0.125, 250.0, 1e-3]];
    for text in [
        "# savetxt\n1.500000e+00 -2.000000e+00 0.000000e+00\n1.250000e-01 2.500000e+02 1.0e-03\n",
        "   1.5000000e+00  -2.0000000e+00\t0\t\r\n   .125   2.5D+02   0.1-002 # the last\r\n",
        "\u{feff}a,b,c\r\n1.5,-2,0\r\n,,\r\n\r\n0.125,250,1E-3",
        "Fock matrix of order 3,,\n\"x 1\",\"x 2\",\"x, 3\"\n\"1.5\", \"-2\", 0\n.125, 250, 1e-3,\n",
        "The 2nd run of the day\n------\n% as in MATLAB\n1.5 -2 0\r.125 250 .001\r",
        ";;;;\n;1,5;-2;0;\n;0,125;250;1,0E-03;\n",
        "#IMPORTANT!\nCol 1\tCol 2\tCol 3\n1.5\t\t-2\t0\n0.125000000\t250\t0.001\n",
        "1.5;-2;0\n0.125;250;0.001\n",
        "1,5\t-2\t0\n0,125\t250\t0,001\n",
        "\"1,5\",-2,0\n\"0,125\",250,\"0,001\"\n",
    ] {
        assert_eq!(read::<f64>(text), Ok(expected.clone()), "{text}");
    }
    assert_eq!(read::<f64>("1,2\n3,4\n"), Ok(array![[1.0, 2.0], [3.0, 4.0]]));
    assert_eq!(read::<f64>("1;\n2;\n"), Ok(array![[1.0], [2.0]]));
    assert_eq!(read::<f64>("0,1\n1,0\n"), Ok(array![[0.0, 1.0], [1.0, 0.0]]));
    assert_eq!(read::<f64>("Energy (eV)\n1\n-inf\n"), Ok(array![[1.0], [f64::NEG_INFINITY]]));
    assert!(read::<f64>("nan NaN\n1 2\n").unwrap()[(0, 1)].is_nan());

    let expected = array![[C64::new(1.0, -0.02), C64::new(0.0, 3.0)], [(-4.0).into(), 5.0.into()]];
    for text in [
        " (1.0e+00-2.0e-02j)  (0.0e+00+3.0e+00j)\n (-4.0e+00+0.0e+00j)  (5.0e+00+0.0e+00j)\n",
        " (1+-2e-2j), 3j\n (-4+0j), (5+0j)\n",
        " (   1.000+  -0.020j)  (   0.000+   3.000j)\n (  -4.000+   0.000j)  (   5.000+   0.000j)\n",
        "1-0.02i,0+3i\n-4,5\n",
        "  (1.000,-2.000E-02)   ( 0.0 , 3.0D0 )\n  (-4.0,0.0)  (5.0,0.0)\n",
    ] {
        assert_eq!(read::<C64>(text), Ok(expected.clone()), "{text}");
        assert_refused(text, None, "it is complex");
    }
}

#[test]
fn a_doubtful_table_is_refused_with_its_line_and_cause() {
    for (text, line, words) in [
        ("1 2 3\n\n4 5\n", 3, "has 2 numbers, but that on line 1 has 3"),
        ("2\n1 0\n0 1\n", 2, "has 2 numbers, but that on line 1 has 1"),
        ("1,5,2\n3,4\n", 2, "decimal comma"),
        ("1,5 2,5\n3,5 4,5\n", 1, "decimal comma or a separator"),
        ("1 2\n3,5 4\n", 2, "decimal comma or a separator"),
        ("1,5\n0,05\n", 2, "decimal comma or a separator"),
        ("1\t2\n1,234\t5\n", 2, "separator of thousands"),
        ("\"1,234\",5\n", 1, "separator of thousands"),
        ("1,5;2.5\n", 1, "separator of thousands"),
        ("1,,3\n4,5,6\n", 1, "cell 2 is empty"),
        (",0,1\n0,1.0,2.0\n1,3.0,4.0\n", 1, "cell 1 is empty"),
        ("0,1\n1.0,2.0\n3.0,4.0\n", 1, "header of column numbers"),
        ("0;1\n1e-05;2,5\n", 1, "header of column numbers"),
        (",a,b\n0,1.0,2.0\n1,3.0,4.0\n", 1, "may number the rows"),
        ("\t1\t2\n3\t\t4\n5\t6\t\n", 1, "cell 1 is empty"),
        ("1,2\n#N/D,5\n3,4\n", 2, "`#N/D` is not a number"),
        ("1,2,####\n3,4,####\n", 1, "`####` is not a number"),
        ("1.0 -1.#IND\n", 1, "`-1.#IND` is not a number"),
        ("4.0 -4.0j 1.0 +1.0j\n", 1, "may belong to the number before it"),
        ("l.0 2 3\n4 5 6\n", 1, "a title or a row"),
        ("A = 1 2\n3 4\n", 1, "a title or a row"),
        ("**** ****\n3 4\n", 1, "a title or a row"),
        ("NA,NA\n3,4\n", 1, "`NA` is not a number"),
        ("\u{2212}1 \u{2212}2\n3 4\n", 1, "is not a number"),
        ("1,2\n#DIV/0!,4\n5,6\n", 2, "`#DIV/0!` is not a number"),
        ("1 2\nthe end\n", 2, "`the` is not a number"),
        (",a,b\nx,1,2\ny,3,4\n", 2, "`x` is not a number"),
        ("% mine\n%%MatrixMarket matrix\n2 2 1\n1 1 5\n", 2, "must start with `%%MatrixMarket`"),
        ("%%MatrixMarkt matrix coordinate\n2 2 1\n1 1 5\n", 1, "must start with"),
        ("Hello\n", 1, "no table of numbers, nor .npy"),
        ("# only\n# this\n", 2, "no numbers"),
    ] {
        assert_refused(text, Some(line), words);
    }
}

#[test]
fn a_table_is_written_by_rows_with_the_separator_of_its_name() {
    on_grid(2, 2, |grid| {
        let [text, csv] = ["a.txt", "a.CSV"].map(|name| std::env::temp_dir().join(name));
        let a = array![[1.0, -0.25, 3e-300], [0.1, 0.0, 6.0]];
        Matrix::from_array_with(grid, blocks(1), a.view()).unwrap().write(grid, &text).unwrap();
        assert_eq!(fs::read_to_string(&text).unwrap(), "1e0 -2.5e-1 3e-300\n1e-1 0e0 6e0\n");
        let z = array![[C64::new(1.0, -2.0), C64::new(0.0, 0.5)]];
        Matrix::from_array(grid, z.view()).unwrap().write(grid, &csv).unwrap();
        assert_eq!(fs::read_to_string(&csv).unwrap(), "1e0-2e0j,0e0+5e-1j\n");

        // In several chunks.
        let entry = |i: usize, j: usize| (i + 1000 * j) as f64;
        Matrix::from_fn(grid, (900, 400), entry).unwrap().write(grid, &csv).unwrap();
        let back = Matrix::<f64>::read(grid, &csv).unwrap().to_array(grid).unwrap();
        assert!(back == Array2::from_shape_fn((900, 400), |(i, j)| entry(i, j)));
    });
}

/// A random matrix, and a random way to write it down.
pub fn any_form(random: &mut Rng) -> (Dense, String) {
    let separator = random.choice([" ", "   ", "\t", ",", ", ", ";"]).unwrap();
    let (end, complex) = (random.choice(["\n", "\r\n", "\r", " \n\n"]).unwrap(), random.u8(..4));
    let (size, quoted) = ((random.usize(1..5), random.usize(1..5)), random.u8(..4) == 0);
    let decimal = if separator == ";" && size.1 > 1 && random.bool() { "," } else { "." };
    let mut part = || (random.f64() - 0.5) * 10_f64.powi(random.i32(-200..200));
    let matrix = Dense::from_shape_simple_fn(size, || {
        C64::new(part(), if complex > 0 { part() } else { 0.0 })
    });
    let cell = |&C64 { re, im }: &C64| {
        let cell = match complex {
            0 => format!("{re:E}").replace('.', decimal),
            1 => format!("({re:e}{im:+e}j)"),
            2 if separator.trim().is_empty() => format!("({re:e}, {im:e})"),
            _ => format!("{re:e}{im:+e}i"),
        };
        if quoted { format!("\"{cell}\"") } else { cell }
    };
    let mut lines: Vec<_> = (matrix.rows().into_iter())
        .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(separator))
        .collect();
    if random.bool() {
        lines.insert(0, (0..size.1).map(|j| format!("x{j}")).collect::<Vec<_>>().join(separator));
    }
    for extra in ["# 1 2 3", "", &separator.repeat(size.1)] {
        lines.insert(random.usize(..=lines.len()), extra.into());
    }
    (matrix, random.choice(["", "\u{feff}", "My matrix\n"]).unwrap().to_owned() + &lines.join(end))
}

#[test]
fn every_form_of_table_gives_its_matrix() {
    for seed in 0..600 {
        let (expected, text) = any_form(&mut Rng::with_seed(seed));
        let bytes = if seed % 5 == 0 { gzip(&text) } else { text.clone().into_bytes() };
        assert_eq!(read::<C64>(bytes), Ok(expected), "seed {seed}:\n{text}");
    }
}
