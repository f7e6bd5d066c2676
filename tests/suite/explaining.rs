//! `diagnose` and `tune`, as a user runs them.

use approx::assert_abs_diff_eq;
use serde_json::{Value, json};

use crate::command::without_gaps;
use crate::support::Folder;

const MASS: &str = "penguins.csv --target body_mass_g --missing drop --drop year";

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn the_summaries_explain_the_fit_and_the_search() {
    let folder = Folder::with(&["data/penguins.csv"]);
    let lines = [
        format!("tune {MASS} -o mass --loss squared --criterion gcv -C 1,10,100 --gamma 0.01,0.1"),
        "diagnose mass penguins.csv --by-line 2".to_owned(),
        "fit penguins.csv -o sex --target sex --missing drop --quiet".to_owned(),
        "diagnose sex penguins.csv".to_owned(),
    ];
    let mut runs = lines.map(|line| (folder.run(&line).ok(), line));
    // The error of rough refits has few digits that every processor shares.
    runs[0].0.out =
        runs[0].0.out.lines().filter(|line| !line.contains("on unseen rows")).map(|line| format!("{line}\n")).collect();
    insta::assert_snapshot!(
        runs.map(|(run, line)| format!("$ {line}\n{}", without_gaps(&(run.err + &run.out)))).join("\n\n")
    );
}

#[test]
fn tune_saves_the_model_that_it_describes() {
    let folder = Folder::with(&["data/concrete.csv"]);
    let tuned = folder.run("tune concrete.csv -o tuned --json").ok().json();
    let (parameters, validation) = (&tuned["parameters"], &tuned["validation"]);
    assert_eq!(
        (&tuned["certified"], &validation["measure"], &validation["rows"]),
        (&json!(true), &json!("rmse"), &json!(1030))
    );
    // The defaults give 7.2.
    assert!(validation["value"].as_f64().unwrap() < 6.0, "{validation}");
    assert_eq!(tuned["trials"].as_array().unwrap().iter().filter(|trial| !trial["validation"].is_null()).count(), 8);

    let flags = format!("-C {} --gamma {} --epsilon {}", parameters["C"], parameters["gamma"], parameters["epsilon"]);
    let plain = folder.run(&format!("fit concrete.csv -o plain --json {flags}")).ok().json();
    approx::assert_relative_eq!(
        plain["objective"].as_f64().unwrap(),
        tuned["objective"].as_f64().unwrap(),
        max_relative = 1e-6
    );
}

#[test]
fn diagnose_reads_the_data_as_training_did_in_any_order() {
    let folder = Folder::with(&["data/penguins.csv"]);
    folder.run(&format!("fit {MASS} -o model --loss huber --weight flipper_length_mm -C 0.01 --tol 0.01")).ok();
    let found = folder.run("diagnose model penguins.csv --json").ok().json();
    assert_eq!((&found["line"][3], &found["state"].as_array().unwrap().len()), (&json!(6), &333));
    assert_abs_diff_eq!(numbers(&found["leverage"]).iter().sum::<f64>(), found["df"].as_f64().unwrap(), epsilon = 1e-9);

    let turned = |line: &str| line.split(',').rev().chain(["extra"]).collect::<Vec<_>>().join(",") + "\n";
    let text = folder.read("penguins.csv");
    folder.write(
        "turned.csv",
        text.lines()
            .take(1)
            .chain(text.lines().skip(1).collect::<Vec<_>>().into_iter().rev())
            .map(turned)
            .collect::<String>(),
    );
    let again = folder.run("diagnose model turned.csv --json").ok().json();
    for key in ["leverage", "loo_prediction", "pseudo_residual"] {
        assert_abs_diff_eq!(
            numbers(&found[key])[..],
            numbers(&again[key]).into_iter().rev().collect::<Vec<_>>()[..],
            epsilon = 1e-7
        );
    }
}

#[test]
fn labels_and_rows_without_weight_keep_their_places() {
    let folder = Folder::new();
    folder.write("data.csv", "x,w,y\n0,1,no\n1,1,no\n2,0,yes\n4,1,no\n4.5,1,yes\n6,1,yes\n7,1,yes\n");
    folder.run("fit data.csv -o model --weight w -C 100 --class-weight no=2").ok();
    let found = folder.run("diagnose model data.csv --json --exact-loo").ok().json();
    assert_eq!(found["loo_prediction"], json!(["no", "no", "no", "yes", "no", "yes", "yes"]));
    assert_eq!(
        (&found["loo_is_exact"], &found["state"][2], &found["gcv"]),
        (&json!(vec![true; 7]), &Value::Null, &Value::Null)
    );

    folder
        .write("data.svm", "1 1:0\n1 1:1\n2 1:4\n2 1:5 2:1\n3 1:9\n3 1:10\n")
        .run("fit data.svm -o model -C 10 --gamma 0.1")
        .ok();
    let found = folder.run("diagnose model data.svm --json --exact-loo").ok().json();
    assert_eq!(
        (numbers(&found["loo_prediction"]), found["machines"].as_array().unwrap().len()),
        (vec![1.0, 1.0, 2.0, 2.0, 3.0, 3.0], 3)
    );
}

#[test]
fn each_refusal_names_the_cause_and_the_remedy() {
    let folder = Folder::new();
    let rows: String = (0..12).map(|i| format!("{i},{}\n", f64::from(i * i % 7) + 0.5)).collect();
    folder.write("data.csv", format!("x,y\n{rows}")).run("fit data.csv -o model").ok();
    folder
        .write("other.csv", format!("x,y\n{rows}3,9\n"))
        .write("renamed.csv", format!("z,y\n{rows}"))
        .write("data.svm", "1 1:2\n");
    folder.write("few.csv", "x,y\n1,0.5\n2,1.5\n3,1\n").write("classes.csv", "x,y\n1,a\n2,a\n3,a\n4,b\n5,b\n");
    let before = (folder.read("model"), folder.read("data.csv"));
    let lines = [
        "diagnose model other.csv",
        "diagnose model renamed.csv",
        "diagnose model data.svm",
        "diagnose model data.csv --by-line 1",
        "diagnose model data.csv --report model",
        "diagnose model data.csv --report data.csv",
        "tune data.csv -o new --report ./new",
        "tune few.csv -o model",
        "tune classes.csv -o model --criterion gcv",
        "tune data.csv -o model --df-cost 2",
        "tune data.csv -o model --criterion gcv --df-cost 0",
        "tune data.csv -o model -C 1,-2",
        "tune data.csv -o model --delta 1,2",
        "tune data.csv -o model --loss pinball --quantile 0.1,0.9",
        "fit data.csv -o model -C 0,5",
    ];
    insta::assert_snapshot!(lines.map(|line| format!("$ {line}\n{}", folder.run(line).refusal())).join("\n\n"));
    assert_eq!((folder.read("model"), folder.read("data.csv")), before);
}
