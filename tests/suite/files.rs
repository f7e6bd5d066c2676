//! A table as people save it gives the data of a clean one.

use std::io::{Cursor, Write};

use representer::io::{DataOptions, Dataset};

const CLEAN: &str = "größe,kind,y\n1.5,a b,2.25\n-0.125,c,1000\n3,a b,0.5\n";

fn read(bytes: impl Into<Vec<u8>>) -> Dataset {
    Dataset::from_reader("data", Cursor::new(bytes.into()), &DataOptions::default()).unwrap()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn saved_forms_read_as_the_clean_table() {
    let each_line = |change: &dyn Fn(usize, &str) -> String| {
        CLEAN.lines().enumerate().map(|(k, line)| change(k, line) + "\n").collect::<String>()
    };
    let forms: [(&str, Vec<u8>); 17] = [
        ("accents as separate marks", CLEAN.replace('ö', "o\u{308}").into()),
        ("semicolons and decimal commas", CLEAN.replace(',', ";").replace('.', ",").into()),
        ("semicolons and decimal points", CLEAN.replace(',', ";").into()),
        ("tabs", CLEAN.replace(',', "\t").into()),
        ("byte order mark", format!("\u{feff}{CLEAN}").into()),
        ("UTF-16", format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("CR", CLEAN.replace('\n', "\r").into()),
        ("no final line end", CLEAN.trim_end().into()),
        ("quotes", each_line(&|_, line| format!("\"{}\"\r", line.replace(',', "\",\""))).into()),
        ("spaces", CLEAN.replace(',', " , ").into()),
        ("blank rows", format!("\n{}", CLEAN.replace('\n', "\n\n,,\n")).into()),
        ("a title", format!("Measurements\n\n{CLEAN}").into()),
        ("a padded title", format!("Measurements,,\n{CLEAN}").into()),
        (
            "a row index",
            each_line(&|k, line| format!("{},{line}", if k == 0 { String::new() } else { k.to_string() })).into(),
        ),
        ("trailing delimiters", CLEAN.replace('\n', ",\n").into()),
        ("gzip", gzipped(CLEAN)),
    ];
    let clean = read(CLEAN);
    assert_eq!((clean.x.n_columns(), clean.y.as_slice()), (3, [2.25, 1000.0, 0.5].as_slice()));
    for (form, bytes) in forms {
        let data = read(bytes);
        assert_eq!((&data.x, &data.y, &data.schema), (&clean.x, &clean.y, &clean.schema), "{form}");
    }
    let headless = read(CLEAN.split_once('\n').unwrap().1);
    assert_eq!((headless.x, headless.y), (clean.x, clean.y));
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    for line_end in ["\n", "\r\n"] {
        let data = read("Title\n\nx,note,y\n1,a,2\n\n\n2,\"two\nlines\",3\n3,a,4".replace('\n', line_end));
        assert_eq!(data.origin.lines, [4, 7, 9]);
    }
}

#[test]
fn two_spellings_of_a_category_are_pointed_out() {
    let notes = read("sex,y\nmale,1\nfemale,2\nMale.,3\n").notes;
    assert_eq!(notes[1], r#"in the column "sex", "Male." and "male" count as different"#);
}
