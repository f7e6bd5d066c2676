//! `fit` and `predict`, as a user runs them.

use approx::assert_abs_diff_eq;
use representer::loss::Task;
use serde_json::json;

use crate::support::{Folder, Run, wavy};

/// Hides the figures that depend on the last bits of the fit.
pub fn without_gaps(summary: &str) -> String {
    let is_gap = |word: &str| (word.contains("e-") || word.contains("e0")) && word.contains('.');
    let line = |line: &str| {
        line.split(' ').map(|word| if is_gap(word) { "[small]" } else { word }).collect::<Vec<_>>().join(" ")
    };
    summary.lines().map(line).collect::<Vec<_>>().join("\n")
}

pub fn as_table(rows: usize) -> String {
    let (x, y) = wavy(Task::Regression, rows, 3, 1);
    let lines = x.rows().zip(y).map(|(row, y)| format!("{},{},{},{y}\n", row.get(0), row.get(1), row.get(2)));
    "a,b,c,y\n".to_owned() + &lines.collect::<String>()
}

#[test]
fn the_readme_example_fits_and_predicts() {
    let folder = Folder::with(&["data/concrete.csv"]);
    let fit = folder.run("fit concrete.csv -o model.json --json").ok().json();
    assert_eq!(
        (&fit["certified"], &fit["n_rows"], &fit["parameters"]["loss"]),
        (&json!(true), &json!(1030), &json!("epsilon-insensitive"))
    );
    let number = |key: &str| fit["parameters"][key].as_f64().unwrap();
    assert_abs_diff_eq!(
        [number("gamma"), number("C"), number("epsilon")][..],
        [0.125, 16.1764, 1.61764][..],
        epsilon = 1e-12
    );

    let truth = Run { status: 0, out: folder.read("concrete.csv"), err: String::new() }.numbers("compressive_strength");
    let predicted = folder.run("predict model.json concrete.csv").ok().numbers("prediction");
    let error = truth.iter().zip(&predicted).map(|(y, f)| (y - f).powi(2)).sum::<f64>() / 1030.0;
    assert_abs_diff_eq!(error.sqrt(), fit["training"]["rmse"].as_f64().unwrap(), epsilon = 1e-9);

    folder.run("fit concrete.csv -o again.json --quiet").ok();
    assert_eq!(folder.read("model.json"), folder.read("again.json"));
}

#[test]
fn the_summary_explains_the_fit() {
    let folder = Folder::with(&["data/penguins.csv"]);
    let classes =
        folder.run("fit penguins.csv -o model.json --target species --missing drop --class-weight Gentoo=2").ok();
    let amounts = folder.run("fit penguins.csv -o model.json --target BODY_MASS_G --missing impute --loss huber").ok();
    insta::assert_snapshot!([classes, amounts].map(|run| without_gaps(&(run.err + &run.out))).join("\n\n---\n\n"));
}

#[test]
fn text_columns_are_one_hot_and_not_scaled() {
    let folder = Folder::new();
    folder.write("text.csv", "size,colour,y\n1,red,1.5\n3,blue,0.25\n1,green,3.5\n3,red,2\n");
    folder.write("by-hand.csv", "size,blue,green,red,y\n-1,0,0,1,1.5\n1,1,0,0,0.25\n-1,0,1,0,3.5\n1,0,0,1,2\n");
    let predict = |file: &str, flags: &str| {
        folder.run(&format!("fit {file} -o model {flags}")).ok();
        folder.run(&format!("predict model {file}")).ok().numbers("prediction")
    };
    assert_abs_diff_eq!(predict("text.csv", "")[..], predict("by-hand.csv", "--scale none")[..], epsilon = 1e-12);
}

#[test]
fn columns_are_matched_by_name_and_rows_keep_their_places() {
    let folder = Folder::new();
    folder
        .write("train.csv", "a,kind,b,y\n1,u,5,no\n2,v,3,yes\n3,u,4,no\n4,u,1,yes\n9,v,2,yes\n")
        .run("fit train.csv -o model --loss logistic")
        .ok();
    let predict = |table: &str, flags: &str| {
        folder.write("new.csv", table).run(&format!("predict model new.csv --decision --probability {flags}")).ok()
    };
    let plain = predict("a,kind,b\n1,u,5\n3,u,3\n9,v,2\n", "");
    assert!(plain.out.starts_with("prediction,decision,probability_no,probability_yes\nno,-"), "{}", plain.out);
    assert_eq!(predict("note,B,y,kind,a\nx,5,,u,1\ny,3,,u,3\nz,2,,v,9\n", "").out, plain.out);

    let gappy = "a,kind,b\n1,u,5\n,NA,\n9,v,2\n";
    assert_eq!(predict(gappy, "--missing impute").out, plain.out);
    let mut expected = plain.column("prediction");
    expected[1].clear();
    assert_eq!(predict(gappy, "--missing drop").column("prediction"), expected);
    assert_eq!(predict("a,kind,b\n1,new,5\n", "--unseen ignore").column("prediction").len(), 1);
}

#[test]
fn a_precomputed_kernel_matches_the_kernel_itself() {
    let (folder, x, y) = (Folder::new(), [0.5, -1.0, 2.0, 3.5], [1.5, 0.0, 2.25, 1.0]);
    let file = |line: &dyn Fn(usize) -> String| (0..4).map(|i| line(i) + "\n").collect::<String>();
    let values = |i: usize| x.map(|z| (x[i] * z + 1.0_f64).powi(2));
    folder.write("features", file(&|i| format!("{} 1:{}", y[i], x[i])));
    folder.write(
        "libsvm",
        file(&|i| {
            format!(
                "{} 0:{} {}",
                y[i],
                i + 1,
                (0..4).map(|j| format!("{}:{} ", j + 1, values(i)[j])).collect::<String>()
            )
        }),
    );
    folder.write(
        "table",
        "k1,k2,k3,k4,y\n".to_owned() + &file(&|i| format!("{},{}", values(i).map(|k| k.to_string()).join(","), y[i])),
    );
    let predict = |file: &str, kernel: &str| {
        folder.run(&format!("fit {file} -o model --loss squared --kernel {kernel}")).ok();
        folder.run(&format!("predict model {file}")).ok().numbers("prediction")
    };
    let expected = predict("features", "polynomial --degree 2 --gamma 1");
    assert_abs_diff_eq!(predict("libsvm", "precomputed")[..], expected[..], epsilon = 1e-12);
    assert_abs_diff_eq!(predict("table", "precomputed")[..], expected[..], epsilon = 1e-12);
}

#[test]
fn lambda_is_one_over_c() {
    let fit =
        Folder::new().write("data.csv", as_table(20)).run("fit data.csv -o model --lambda 0.25 --json").ok().json();
    assert_eq!(fit["parameters"]["C"], 4.0);
}

#[test]
fn labels_stay_text() {
    let folder = Folder::new();
    let fit =
        folder.write("data.csv", "x,y\n0,=1+2\n1,=1+2\n8,\u{1b}[2J\n9,\u{1b}[2J\n").run("fit data.csv -o model").ok();
    assert!(!fit.out.contains('\u{1b}'));
    assert_eq!(folder.run("predict model data.csv").ok().column("prediction")[0], "'=1+2");
}

#[test]
fn a_fit_out_of_time_is_marked_everywhere() {
    let folder = Folder::new();
    let fit = folder.write("data.csv", as_table(50)).run("fit data.csv -o model --time-limit 0 --json");
    assert_eq!((fit.status, &fit.json()["certified"]), (1, &json!(false)));
    let saved: serde_json::Value = serde_json::from_str(&folder.read("model")).unwrap();
    assert_eq!((&saved["certified"], &saved["stopped"]), (&json!(false), &json!("time-limit")));
    assert!(folder.run("predict model data.csv").ok().err.contains("not certified"));
    assert!(folder.run("fit data.csv -o model --tol 1e-30").out.contains("NOT CERTIFIED: the gap stopped falling"));
}

#[test]
fn labels_cannot_steer_the_terminal() {
    let folder = Folder::new();
    let rows: String = (0..12).map(|i| format!("{i},{}\n", ["a\u{1b}[2Jb", "c\u{202e}d"][i / 6])).collect();
    let run = folder.write("data.csv", format!("x,y\u{7}\n{rows}")).run("fit data.csv -o model").ok();
    assert!(run.out.contains("[2Jb"), "{}", run.out);
    assert!(!(run.out + &run.err).contains(['\u{1b}', '\u{202e}', '\u{7}']));
}
