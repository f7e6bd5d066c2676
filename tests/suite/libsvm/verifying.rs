//! Verifying LIBSVM's models.

use approx::assert_relative_eq;
use serde_json::{Value, json};

use super::{MODELS, Tools, data, lines, train_tightly, with_either_tools};
use crate::support::{Folder, Run};
use crate::trouble;

fn verify(folder: &Folder, name: &str, data: &str, flags: &str) -> Run {
    folder.run(&format!("verify {name}.model {data} --libsvm-flags '{flags}' --rigorous --json"))
}

fn causes(found: &Value) -> Vec<&str> {
    found["causes"].as_array().unwrap().iter().map(|cause| cause["cause"].as_str().unwrap()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The case's rows as a LIBSVM file, with each repeated by its weight.
fn as_libsvm(case: &trouble::Case) -> String {
    let text = std::fs::read_to_string(format!("tests/data/trouble/{}", case.file)).unwrap();
    if case.file.ends_with(".svm") {
        return text;
    }
    let names: Vec<&str> = text.lines().next().unwrap().split(',').collect();
    lines(text.lines().skip(1).flat_map(|line| {
        let cells = || names.iter().zip(line.split(',').map(|cell| cell.parse::<f64>().unwrap()));
        let cell = |wanted: &str| cells().find(|(name, _)| **name == wanted).map(|cell| cell.1);
        let features = cells().filter(|(name, _)| !["y", "w"].contains(name)).map(|cell| cell.1).collect();
        vec![(cell("y").unwrap(), features); cell("w").unwrap_or(1.0) as usize]
    }))
}

/// `None` if LIBSVM has no such loss, or cannot read the file.
fn flags_for(case: &trouble::Case) -> Option<String> {
    let (loss, kernel) = (&case.choices.loss, &case.choices.kernel);
    let task = ["hinge", "", "", "epsilon-insensitive"].iter().position(|&name| loss["name"] == name)?;
    let kind = ["linear", "polynomial", "rbf"].iter().position(|&name| kernel["name"] == name)?;
    let parameters =
        [("p", &loss["epsilon"]), ("g", &kernel["gamma"]), ("r", &kernel["coef0"]), ("d", &kernel["degree"])];
    let parameters: String =
        parameters.iter().filter(|pair| pair.1.is_number()).map(|(flag, value)| format!(" -{flag} {value}")).collect();
    let is_readable = !["comments-qid-crlf", "unsorted-indices"].contains(&case.name.as_str());
    is_readable.then(|| format!("-s {task} -t {kind} -c {}{parameters}", case.choices.c))
}

with_either_tools!(
    a_tightly_trained_model_passes_in_any_order_of_the_rows,
    libsvm_models_of_the_trouble_cases_enclose_the_optimum,
    wrong_flags_and_wrong_data_are_told
);

fn a_tightly_trained_model_passes_in_any_order_of_the_rows(tools: Tools) {
    let folder = data();
    for (name, ..) in MODELS {
        let (data, flags) = train_tightly(tools, &folder, name);
        let found = verify(&folder, name, data, flags).ok().json();
        assert_eq!((&found["feasibility"]["feasible"], &found["borrowed_bound"]), (&json!(true), &json!(false)));
        if name != "precomputed" {
            assert_eq!(found["feasibility"]["rounded_support_vectors"], found["n_support"], "{name}");
            folder.write("reversed", folder.read(data).lines().rev().collect::<Vec<_>>().join("\n"));
            assert_eq!(verify(&folder, name, "reversed", flags).ok().json()["objective"], found["objective"]);
        }
    }
}

fn libsvm_models_of_the_trouble_cases_enclose_the_optimum(tools: Tools) {
    let (folder, mut count) = (Folder::new(), 0);
    for case in trouble::cases().iter().filter(|case| case.expect["objective_low"].is_number()) {
        let Some(flags) = flags_for(case) else { continue };
        tools.train(folder.write("data", as_libsvm(case)), &case.name, "data", &flags);
        let run = verify(&folder, &case.name, "data", &flags);
        let (found, [low, high]) =
            (run.json(), ["objective_low", "objective_high"].map(|end| number(&case.expect[end])));
        assert!(number(&found["dual_objective"]) <= high && low <= number(&found["objective"]), "{found}");
        assert!(number(&found["rigorous"]["lower"]) <= high && low <= number(&found["rigorous"]["upper"]), "{found}");
        assert_eq!(run.status, i32::from(number(&found["objective"]) > high * (1.0 + 1e-6)), "{found}");
        let expected: &[&str] = match case.name.as_str() {
            "unscaled-linear" | "unscaled-polynomial" => &["single-precision", "unscaled-columns"],
            "one-feature-cubic" | "large-c-flat-rbf" => &["single-precision"],
            "year-column-linear" => &["single-precision", "offset-columns"],
            "timestamp-svr" => &["rounded-support-vectors", "offset-columns"],
            "no-support-vectors" => &[],
            _ => &["loose-tolerance"],
        };
        assert_eq!(causes(&found), expected, "{}", case.name);
        if run.status == 1 {
            assert!((low..=high * (1.0 + 1e-6)).contains(&number(&found["optimum"]["objective"])), "{found}");
        }
        count += 1;
    }
    assert_eq!(count, 17);
}

fn wrong_flags_and_wrong_data_are_told(tools: Tools) {
    let folder = data();
    let wrong_flags = [
        ("rbf", "-c 0.5", "wrong-c", 2.0),
        ("rbf", "-c 20", "wrong-c", 2.0),
        ("classes", "-c 3", "wrong-class-weight", 6.0),
        ("regression", "-c 2", "wrong-epsilon", 0.2),
        ("regression", "-p 0.2", "wrong-c", 2.0),
    ];
    for (name, flags, cause, implied) in wrong_flags {
        let found = verify(&folder, name, train_tightly(tools, &folder, name).0, flags).json();
        assert_eq!(causes(&found), [cause], "{name} {flags}");
        assert_relative_eq!(number(&found["causes"][0]["implied"]), implied, max_relative = 1e-5);
    }
    folder.write("more", folder.read("signs") + &folder.read("signs.t"));
    for data in ["signs.t", "more"] {
        let run = verify(&folder, "rbf", data, "-c 2");
        assert_eq!((run.status, causes(&run.json())), (1, vec!["wrong-data"]));
    }
}

#[test]
fn the_count_of_changed_predictions_is_that_of_a_refit() {
    let case = trouble::cases().into_iter().find(|case| case.name == "unscaled-polynomial").unwrap();
    let folder = Folder::new();
    Tools::Stored.train(folder.write("data", as_libsvm(&case)), &case.name, "data", "");
    folder.run("fit data -o ours --kernel polynomial --gamma 0.5 --degree 2").ok();
    let [theirs, ours] = ["unscaled-polynomial.model", "ours"]
        .map(|model| folder.run(&format!("predict {model} data")).numbers("prediction"));
    let changed = theirs.iter().zip(&ours).filter(|(one, other)| one != other).count();
    assert!(changed > 0);
    assert_eq!(verify(&folder, &case.name, "data", "").json()["optimum"]["changed_predictions"], changed);
    insta::assert_snapshot!(folder.run("verify unscaled-polynomial.model data").out);
}

#[test]
fn labels_are_cut_to_whole_numbers_and_a_table_serves_as_data() {
    let folder = data();
    let flags = train_tightly(Tools::Stored, &folder, "zero-first").1;
    let objective = |data: &str| verify(&folder, "zero-first", data, flags).ok().json()["objective"].clone();
    let as_cells = |line: &str| {
        line.split(' ').map(|field| field.rsplit(':').next().unwrap()).collect::<Vec<_>>().join(",") + "\n"
    };
    folder.write("fractions", folder.read("flags").replace("\n1 ", "\n1.5 "));
    folder.write("table", format!("y,a,b,c\n{}", folder.read("flags").lines().map(as_cells).collect::<String>()));
    assert_eq!([objective("fractions"), objective("table --target y")], [objective("flags"), objective("flags")]);
}
