//! Predicting with LIBSVM's models, and refusing those that cannot be used.

use approx::assert_abs_diff_eq;

use super::{MODELS, Tools, data, numbers, train_tightly, with_either_tools};

with_either_tools!(predictions_are_those_of_svm_predict, other_kinds_of_model_are_refused);

fn predictions_are_those_of_svm_predict(tools: Tools) {
    let folder = data();
    for (name, ..) in MODELS {
        let data = train_tightly(tools, &folder, name).0;
        tools.make(&folder, &format!("{name}.out"), "svm-predict", &format!("{data}.t {name}.model"));
        let run = folder.run(&format!("predict {name}.model {data}.t --decision")).ok();
        let expected = numbers(&folder.read(&format!("{name}.out")));
        assert_abs_diff_eq!(run.numbers("prediction")[..], expected[..], epsilon = 1e-12);
        assert_eq!(run.err, "");
        if name == "classes" {
            let wins = ["-2", "4", "7", "30"].map(|label| run.numbers(&format!("decision_{label}")));
            assert!((0..150).any(|row| wins.iter().all(|wins| wins[row].round() < 3.0)), "no row is a draw");
        } else if name == "zero-first" {
            assert!(run.numbers("decision").iter().zip(expected).all(|(&f, label)| (f > 0.0) == (label == 1.0)));
        }
    }
}

fn other_kinds_of_model_are_refused(tools: Tools) {
    let folder = data();
    let kinds = [
        ("nu-SVC", "-s 1 -n 0.1"),
        ("one-class", "-s 2 -n 0.1"),
        ("nu-SVR", "-s 4 -n 0.1"),
        ("sigmoid", "-t 3 -s 3 -p 0.99"),
    ];
    for (kind, flags) in kinds {
        tools.train(&folder, kind, "signs", flags);
        for command in ["verify", "predict"] {
            let run = folder.run(&format!("{command} {kind}.model signs"));
            assert!(run.refusal().contains(&format!("{kind} models are not supported")), "{}", run.err);
        }
    }
}

#[test]
fn a_model_as_people_save_it_reads_as_the_clean_one() {
    let folder = data();
    train_tightly(Tools::Stored, &folder, "classes");
    let (text, clean) =
        (folder.read("classes.model"), folder.run("predict classes.model classes.t --decision").ok().out);
    let forms: [Vec<u8>; 4] = [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}\n{}", text.trim_end()).into(),
        format!("\u{feff}{text}\n\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.replace(' ', "\t").into(),
    ];
    for form in forms {
        assert_eq!(folder.write("saved", form).run("predict saved classes.t --decision").ok().out, clean);
    }
    let table = folder.read("classes.t").replace(" 1:", ",").replace(" 2:", ",").replace(" 3:", ",");
    let table: String = table.lines().map(|line| format!("{}\n", line.split_once(',').unwrap().1)).collect();
    assert_eq!(
        folder.write("table", format!("a,b,c\n{table}")).run("predict classes.model table --decision").ok().out,
        clean
    );
}

#[test]
fn each_refusal_names_the_cause() {
    let folder = data();
    train_tightly(Tools::Stored, &folder, "weighted");
    let text = folder.read("weighted.model");
    let line = |start: &str| text.lines().find(|line| line.starts_with(start)).unwrap();
    let edits = [
        (line("rho"), "rho nan"),
        (line("rho"), "rho 1 2"),
        (line("rho"), ""),
        (line("gamma"), "gama 1"),
        (line("coef0"), "coef0 -1"),
        (line("label"), "label 1 1"),
        (line("nr_sv"), "nr_sv 1 1"),
        (line("nr_class"), "nr_class 1"),
        (line("nr_class"), "nr_class 4000000000"),
        (line("total_sv"), "total_sv -1"),
        (text.lines().last().unwrap(), ""),
        (text.lines().last().unwrap(), "1:0.5"),
        (&text[text.find("\nSV").unwrap()..], ""),
    ];
    let damaged = edits.map(|(old, new)| folder.write("edited", text.replace(old, new)).run("verify edited signs"));
    folder.run("fit signs -o ours").ok();
    let misused = [
        "verify weighted.model signs --libsvm-flags '-c'",
        "verify weighted.model signs --libsvm-flags '-c 0'",
        "verify weighted.model signs --libsvm-flags '-C 10'",
        "verify weighted.model signs --libsvm-flags '-t 2'",
        "verify weighted.model signs --libsvm-flags '-g 3'",
        "verify weighted.model classes",
        "verify ours signs --libsvm-flags '-c 1'",
        "diagnose weighted.model signs",
    ];
    let runs: Vec<_> = damaged.into_iter().chain(misused.map(|line| folder.run(line))).collect();
    insta::assert_snapshot!(runs.iter().map(|run| run.refusal()).collect::<Vec<_>>().join("\n"));
}
