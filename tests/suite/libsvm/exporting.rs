//! Our models in LIBSVM's format. Without the real tools, our own reader stands in for `svm-predict`.

use approx::assert_abs_diff_eq;
use serde_json::{Value, json};

use super::{Tools, data, numbers, tool, with_either_tools};
use crate::support::Folder;

fn their_predictions(tools: Tools, folder: &Folder, data: &str) -> Vec<f64> {
    if tools == Tools::Stored {
        return folder.run(&format!("predict exported {data}")).ok().numbers("prediction");
    }
    tool(folder, "svm-predict", &format!("{data} exported out"));
    numbers(&folder.read("out"))
}

with_either_tools!(an_exported_model_predicts_the_same);

fn an_exported_model_predicts_the_same(tools: Tools) {
    let folder = data();
    let fits = [
        ("signs", ""),
        ("flags", "--kernel linear --loss squared-hinge"),
        ("signs", "--kernel polynomial --loss logistic"),
        ("classes", "-C 3 --gamma 1"),
        ("classes", "--class-weight 7=0"),
        // Far from every row, each decision value is exactly 0.
        ("classes", "--bias none --gamma 1e6"),
        ("signs", "--bias none --gamma 1e6"),
        ("amounts", "--loss huber --bias none"),
        ("amounts", "--epsilon 100"),
        ("matrix", "--kernel precomputed"),
        ("from-zero", ""),
    ];
    for (data, flags) in fits {
        folder.run(&format!("fit {data} -o model {flags}")).ok();
        assert_eq!(folder.run("export model --format libsvm -o exported").ok().err, "");
        let ours = folder.run(&format!("predict model {data}.t")).numbers("prediction");
        assert_abs_diff_eq!(their_predictions(tools, &folder, &format!("{data}.t"))[..], ours[..], epsilon = 1e-12);
    }
}

#[test]
fn an_exported_model_still_verifies() {
    let folder = data();
    let fit = folder.run("fit classes -o model -C 3 --json").ok().json();
    folder.run("export model --format libsvm -o exported").ok();
    let found = folder.run("verify exported classes --libsvm-flags '-c 3' --json").ok().json();
    assert_abs_diff_eq!(found["objective"].as_f64().unwrap(), fit["objective"].as_f64().unwrap(), epsilon = 1e-10);
}

/// Exports a model of the penguins, and writes their rows as its encoding says.
fn penguins(flags: &str) -> (Folder, Value) {
    let folder = Folder::with(&["data/penguins.csv"]);
    let table = folder.read("penguins.csv");
    let table: Vec<&str> = table.lines().filter(|line| !line.contains("NA") && !line.contains(",,")).collect();
    folder.write("table", table.join("\n")).run(&format!("fit table -o model --target species {flags}")).ok();
    let warnings = folder.run("export model --format libsvm -o exported").ok().err;
    assert!(warnings.contains("exported.encoding.json") && warnings.contains("svm-scale -r exported.range"));

    let encoding: Value = serde_json::from_str(&folder.read("exported.encoding.json")).unwrap();
    let encode = |line: &&str| {
        let entry = |feature: &Value| {
            let cell = table[0].split(',').zip(line.split(',')).find(|(name, _)| feature["column"] == *name).unwrap().1;
            let value = if feature["category"].is_null() {
                cell.parse().unwrap()
            } else {
                f64::from(feature["category"] == cell)
            };
            format!(" {}:{value}", feature["index"])
        };
        format!("0{}\n", encoding["features"].as_array().unwrap().iter().map(entry).collect::<String>())
    };
    folder.write("rows", table[1..].iter().map(encode).collect::<String>());
    (folder, encoding)
}

#[test]
fn the_encoding_and_the_range_say_how_to_apply_a_table_model() {
    let (folder, encoding) = penguins("");
    assert_eq!(encoding["labels"][2], json!({ "label": 2, "class": "Gentoo" }));
    let range = folder.read("exported.range");
    assert_eq!(range.lines().count(), 2 + encoding["features"].as_array().unwrap().len());
    assert!(range.starts_with("x\n0 1\n1 0.0 1.0\n"), "{range}");
}

#[test]
#[ignore = "needs LIBSVM's tools on the PATH"]
fn a_scaled_table_model_predicts_the_same_through_svm_scale() {
    for (flags, their_flags) in [("-C 0.02", ""), ("--loss logistic", "-b 1")] {
        let (folder, encoding) = penguins(flags);
        folder.write("scaled", tool(&folder, "svm-scale", "-r exported.range rows").out);
        tool(&folder, "svm-predict", &format!("{their_flags} scaled exported out"));
        let out = folder.read("out");
        let rows =
            || out.lines().filter(|line| !line.starts_with("labels")).map(|line| numbers(&line.replace(' ', "\n")));
        let theirs: Vec<&str> =
            rows().map(|row| encoding["labels"][row[0] as usize]["class"].as_str().unwrap()).collect();
        assert_eq!(theirs, folder.run("predict model table").column("prediction"));
        if !their_flags.is_empty() {
            let ours = folder.run("predict model table --probability").numbers("probability_Adelie");
            // LIBSVM stops coupling early.
            assert_abs_diff_eq!(rows().map(|row| row[1]).collect::<Vec<_>>()[..], ours[..], epsilon = 5e-3);
        }
    }
}

#[test]
fn what_the_format_cannot_hold_is_refused_and_nothing_is_written() {
    let folder = data();
    for (flags, output, cause) in [
        ("--kernel laplacian", "exported", "no laplacian kernel"),
        ("--bias linear", "exported", "only bias is a constant"),
        ("", "exported.range", "would overwrite"),
        ("--scale standard", "exported", "would overwrite"),
    ] {
        folder.run(&format!("fit signs -o exported.range {flags}")).ok();
        let run = folder.run(&format!("export exported.range --format libsvm -o {output}"));
        assert!(run.refusal().contains(cause) && !folder.path("exported").exists(), "{}", run.err);
        assert!(folder.read("exported.range").starts_with('{'));
    }
    folder.run("fit from-zero -o model --scale standard").ok();
    assert!(folder.run("export model -o exported").refusal().contains("cannot scale index 0"));
    folder.run("fit from-zero -o model").ok();
    assert!(folder.run("export model -o exported").ok().err.contains("exported.range is left from another model"));
}
