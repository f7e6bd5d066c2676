//! A model file holds every digit, opens in later versions, and is not trusted blindly.

use approx::assert_abs_diff_eq;
use representer::io::ModelFile;
use representer::kernel::KernelName;
use representer::loss::{LossName, Task};
use representer::{Problem, Settings};
use serde_json::{Value, json};

use crate::support::{Folder, Run, wavy};

const VERSION_1: &str = "tests/data/model-v1.json";

#[test]
fn saving_and_loading_changes_no_digit() {
    let folder = Folder::new();
    let kernels = KernelName::ALL.iter().filter(|&&kernel| kernel != KernelName::Precomputed).cycle();
    for (&loss, &kernel) in LossName::ALL.iter().zip(kernels) {
        let ((x, y), (new, _)) = (wavy(loss.task(), 40, 1, 1), wavy(Task::Regression, 10, 1, 2));
        let settings = Settings { loss: Some(loss), kernel: Some(kernel), ..Settings::default() };
        let saved = ModelFile::certified(
            Problem::builder(x, y).settings(settings).standardise(&[]).build().unwrap().fit().unwrap(),
        );
        saved.save(&folder.path("model")).unwrap();
        let loaded = ModelFile::load(&folder.path("model")).unwrap();
        assert_eq!(loaded.model().decision(&new).unwrap(), saved.model().decision(&new).unwrap());
        assert_eq!((loaded.record(), loaded.parameters().unwrap()), (saved.record(), saved.parameters().unwrap()));
    }
}

/// Never write this file again: it stands for every model that version 1 saved.
#[test]
fn a_model_of_format_version_1_opens_whole() {
    let folder = Folder::with(&[VERSION_1, "data/penguins.csv"]);
    let found = folder.run("predict model-v1.json penguins.csv --probability").ok();
    let expected = Run {
        status: 0,
        out: std::fs::read_to_string("tests/data/model-v1-predictions.csv").unwrap(),
        err: String::new(),
    };
    assert_eq!(found.column("prediction"), expected.column("prediction"));
    assert_abs_diff_eq!(
        found.numbers("probability_Adelie")[..],
        expected.numbers("probability_Adelie")[..],
        epsilon = 1e-12
    );
}

#[test]
fn a_damaged_file_is_refused() {
    let text = std::fs::read_to_string(VERSION_1).unwrap();
    let edits = [
        ("/version", json!(2)),
        ("/format", json!("other")),
        ("/parameters/gamma", json!(-1.0)),
        ("/parameters/loss", json!("squared")),
        ("/parameters/bias", json!("none")),
        ("/classes/labels", json!([0.0])),
        ("/scaling/0/deviation", json!(0.0)),
        ("/data/columns/0/fill", json!(7)),
        ("/model/machines", json!([])),
        ("/model/machines/0/classes", json!([0, 3])),
        ("/model/machines/0/support/0", json!(9999)),
        ("/model/machines/0/coefficients/0", json!(null)),
        ("/model/support_vectors/sparse/columns/0", json!(9999)),
        ("/model/support_vectors/n_rows", json!(1)),
    ];
    let edited = edits.into_iter().map(|(pointer, value)| {
        let mut document: Value = serde_json::from_str(&text).unwrap();
        *document.pointer_mut(pointer).unwrap() = value;
        (pointer, document.to_string())
    });
    let files = edited.chain([("cut short", text[..text.len() / 2].to_owned()), ("a table", "x,y\n1,2\n".to_owned())]);
    let refusal = |(name, json): (&str, String)| ModelFile::from_json(name, json.as_bytes()).unwrap_err().to_string();
    insta::assert_snapshot!(files.map(refusal).collect::<Vec<_>>().join("\n"));
}
