//! Inputs of kinds that break other tools, run through the command.

use approx::assert_abs_diff_eq;
use serde::Deserialize;
use serde_json::Value;

use crate::reference_cases::Choices;
use crate::support::{Folder, Run};

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub file: String,
    #[serde(flatten)]
    pub choices: Choices,
    pub expect: Value,
}

struct Fitted {
    folder: Folder,
    fit: Run,
}

pub fn cases() -> Vec<Case> {
    serde_json::from_slice(&std::fs::read("tests/data/trouble/cases.json").unwrap()).unwrap()
}

fn copy(file: &str) -> Folder {
    Folder::with(&[&format!("tests/data/trouble/{file}")])
}

impl Case {
    fn fit(&self, scale: &str) -> Fitted {
        let folder = copy(&self.file);
        let mut line = format!(
            "fit {} -o model --json --scale {scale} -C {} --bias {}",
            self.file, self.choices.c, self.choices.bias
        );
        for (kind, choice) in [("loss", &self.choices.loss), ("kernel", &self.choices.kernel)] {
            for (key, value) in choice.as_object().unwrap() {
                line +=
                    &format!(" --{} {}", if key == "name" { kind } else { key }, value.to_string().trim_matches('"'));
            }
        }
        if self.file.ends_with(".csv") {
            let has_weights = folder.read(&self.file).lines().next().unwrap().split(',').any(|name| name == "w");
            line += if has_weights { " --target y --weight w" } else { " --target y" };
        }
        Fitted { fit: folder.run(&line), folder }
    }
}

impl Fitted {
    fn predict(&self, file: &str, flags: &str) -> Run {
        self.folder.write(file, copy(file).read(file)).run(&format!("predict model {file} {flags}")).ok()
    }
}

fn fitted(name: &str) -> Fitted {
    cases().iter().find(|case| case.name == name).unwrap().fit("none")
}

#[test]
fn every_bracketed_case_certifies_within_its_bracket() {
    let bracketed: Vec<Case> = cases().into_iter().filter(|case| case.expect["objective_low"].is_number()).collect();
    assert_eq!(bracketed.len(), 23);
    for case in bracketed {
        println!("{}", case.name);
        let (Fitted { folder, fit }, number) = (case.fit("none"), |value: &Value| value.as_f64().unwrap());
        let fit = fit.ok().json();
        let (low, high) = (number(&case.expect["objective_low"]), number(&case.expect["objective_high"]));
        assert!((low..=high * (1.0 + 1e-6)).contains(&number(&fit["objective"])), "{fit}");
        assert!(number(&fit["dual_objective"]) <= high && number(&fit["relative_gap"]) <= 1e-6, "{fit}");

        let proof = &folder.run(&format!("verify model {} --rigorous --json", case.file)).ok().json()["rigorous"];
        assert!(number(&proof["lower"]) <= high && number(&proof["upper"]) >= low, "{proof}");
    }
}

#[test]
fn every_faulty_case_is_refused_by_name() {
    let faulty = cases().into_iter().filter(|case| case.expect["error"].is_string());
    let refusal = |case: Case| {
        let Fitted { folder, fit } = case.fit("none");
        assert!(!folder.path("model").exists());
        fit.refusal().to_owned()
    };
    insta::assert_snapshot!(faulty.map(refusal).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_larger_label_is_positive_in_either_order() {
    for name in ["label-order", "label-order-reversed"] {
        let run = fitted(name).folder.write("new", "0 1:2 2:1\n").run("predict model new --decision").ok();
        assert_eq!(run.column("prediction"), ["1"]);
        assert_abs_diff_eq!(run.numbers("decision")[0], 0.989, epsilon = 5e-4);
    }
}

#[test]
fn an_index_means_the_same_column_in_every_file() {
    let decisions = fitted("zero-based").predict("zero-based-test.svm", "--decision").numbers("decision");
    assert_abs_diff_eq!(decisions[..3], [-5.561, 1.103, 0.233][..], epsilon = 5e-4);

    let model = fitted("test-file-width");
    let [narrow, wide] =
        ["narrow", "wide"].map(|width| model.predict(&format!("test-file-width-{width}.svm"), "--decision"));
    assert_abs_diff_eq!(
        narrow.numbers("decision")[..],
        [0.0545, -0.9018, 0.2825, -0.8496, -1.3452, 0.9953][..],
        epsilon = 5e-5
    );
    assert_abs_diff_eq!(
        wide.numbers("decision")[..],
        [-0.2389, -0.6720, 0.1961, -0.5871, -0.5374, -0.5731][..],
        epsilon = 5e-5
    );
    assert!(narrow.err.is_empty() && wide.err.contains("features 6, 7"), "{}", wide.err);

    let zero_and_unseen = model.folder.write("new", "1 0:2 1:1\n1 1:1 9:2\n").run("predict model new --decision").ok();
    assert_eq!(zero_and_unseen.numbers("decision")[0], zero_and_unseen.numbers("decision")[1]);
}

#[test]
fn the_model_holds_its_scaling() {
    let model = cases().iter().find(|case| case.name == "scaling-in-model").unwrap().fit("standard");
    let labels = model.predict("scaling-in-model-test.svm", "").column("prediction");
    assert!(labels.iter().filter(|label| *label == "1").count() >= 11, "{labels:?}");
}

#[test]
fn weights_and_constant_columns_do_not_move_the_defaults() {
    let decisions = |file: &str, flags: &str, rows: &str| {
        let folder = copy(file);
        let fit = folder.run(&format!("fit {file} -o model --target y {flags}")).ok();
        Fitted { folder, fit }.predict(rows, "--decision").numbers("decision")
    };
    let (counts, repeats, constant) =
        ("weights-as-counts.csv", "weights-as-counts-repeated.csv", "constant-column.csv");
    assert_abs_diff_eq!(
        decisions(counts, "--weight w", counts)[..],
        decisions(repeats, "", counts)[..],
        epsilon = 1e-10
    );
    assert_abs_diff_eq!(
        decisions(constant, "", constant)[..],
        decisions(constant, "--drop year,rate", constant)[..],
        epsilon = 1e-10
    );
}

#[test]
fn a_class_without_weight_is_never_predicted() {
    let (file, model) = ("class-weighted-out.csv", fitted("class-weighted-out"));
    let table = Run { status: 0, out: model.folder.read(file), err: String::new() };
    let run = model.predict(file, "--decision");
    assert!(run.out.starts_with("prediction,decision_1,decision_2,decision_3\n"));
    for (found, truth) in run.numbers("prediction").into_iter().zip(table.numbers("y")) {
        assert!(found != 1.0 && (truth == 1.0 || found == truth));
    }
}

#[test]
fn probability_is_the_sigmoid_of_the_decision() {
    let run = fitted("rare-class-probabilities").predict("rare-class-probabilities.csv", "--decision --probability");
    for ((label, decision), probability) in
        run.numbers("prediction").into_iter().zip(run.numbers("decision")).zip(run.numbers("probability_1"))
    {
        assert_abs_diff_eq!(probability, 1.0 / (1.0 + (-decision).exp()), epsilon = 1e-15);
        assert_eq!(label == 1.0, probability > 0.5);
    }
}

#[test]
fn a_constant_model_is_valid_and_announced() {
    let model = fitted("no-support-vectors");
    assert!(model.fit.err.contains("epsilon covers every target"), "{}", model.fit.err);
    let predictions = model.predict("no-support-vectors.csv", "").numbers("prediction");
    assert_abs_diff_eq!(predictions[0], 0.65419_f64.midpoint(0.75609), epsilon = 1e-9);
    assert!(
        fitted("constant-target")
            .predict("constant-target.csv", "")
            .numbers("prediction")
            .iter()
            .all(|&value| value == 4.25)
    );
}
