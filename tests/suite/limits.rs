//! Input past a limit is refused by name, even if it never ends.

use std::io::{Cursor, Read, repeat};

use flate2::Compression;
use flate2::read::GzEncoder;
use representer::io::{DataOptions, Dataset};

use crate::support::Folder;

fn refusal(bytes: impl Read + Send + Sync + 'static) -> String {
    Dataset::from_reader("data", bytes, &DataOptions::default()).unwrap_err().to_string()
}

#[test]
fn an_endless_line_is_refused() {
    for opening in ["a,b\n1,", "1 1:2\n1 1:"] {
        assert!(refusal(opening.as_bytes().chain(repeat(b'1'))).contains("longer than the limit of 64 MB"));
    }
}

#[test]
fn an_endless_gzip_file_is_refused() {
    let text = b"a,b\n".chain(repeat(b'\n'));
    assert!(refusal(GzEncoder::new(text, Compression::default())).contains("over 300 times its size"));
}

#[test]
fn too_many_columns_or_classes_are_refused() {
    let message = refusal(Cursor::new(("1,".repeat(1_000_000) + "1\n").repeat(2)));
    assert!(message.contains("limit of 1000000"), "{message}");
    let rows: String = (0..3003).map(|i| format!("{i},{}\n", i % 1001)).collect();
    let run = Folder::new().write("data", format!("x,y\n{rows}")).run("fit data -o model --loss hinge");
    assert!(run.refusal().contains("1001 distinct values, too many"), "{}", run.err);
}

#[test]
fn a_huge_index_is_a_feature_like_any_other() {
    let predictions = |index: u32| {
        let rows: String = (0..40).map(|i| format!("{} {}:{i} {index}:{}\n", i % 2, i % 7 + 1, i % 3)).collect();
        let folder = Folder::new();
        folder.write("data", rows).run("fit data -o model --scale standard").ok();
        for line in ["verify model data", "diagnose model data", "tune data -o tuned"] {
            folder.run(line).ok();
        }
        folder.run("predict model data --decision").ok().numbers("decision")
    };
    approx::assert_abs_diff_eq!(predictions(2_000_000_000)[..], predictions(8)[..], epsilon = 1e-9);
}
