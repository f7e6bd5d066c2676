//! Whatever befalls the program, no model and no input is lost.

use std::process::{Command, Stdio};
use std::sync::Arc;

use representer::bias::Bias;
use representer::kernel::Precomputed;
use representer::loss::{Piecewise, Task};
use representer::{Checkpoint, Options, Problem, Settings};
use serde_json::json;

use crate::command::as_table;
use crate::support::{Folder, Run, wavy};

fn with_a_certified_model() -> Folder {
    let folder = Folder::new();
    folder.write("small.csv", as_table(20)).write("large.csv", as_table(20_000)).run("fit small.csv -o model").ok();
    folder
}

fn interrupted(folder: &Folder, line: &str) -> Run {
    let child = folder.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A second of processor time is far past reading the file, and far short of the end.
    let ticks = || -> u32 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        assert_ne!(stat.split(' ').nth(2), Some("Z"), "the fit ended by itself");
        stat.split(' ').nth(13).unwrap().parse().unwrap()
    };
    while ticks() < 100 {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn ctrl_c_keeps_the_best_model_beside_a_certified_one() {
    for command in ["fit large.csv -C 1e5", "tune large.csv --criterion cv --loss pinball -C 1e5"] {
        let folder = with_a_certified_model();
        let certified = folder.read("model");
        let run = interrupted(&folder, &format!("{command} -o model --tol 1e-30 --json --quiet"));
        assert_eq!((run.status, &run.json()["stopped"]), (130, &json!("interrupted")));
        assert_eq!(folder.read("model"), certified);
        assert!(folder.read("model.interrupted").contains(r#""certified":false"#));
        assert_eq!(folder.run("predict model.interrupted small.csv").numbers("prediction").len(), 20);
    }
}

#[test]
fn a_checkpoint_holds_the_model_of_a_running_fit() {
    let (x, y) = wavy(Task::Regression, 2000, 3, 1);
    let (problem, checkpoint) = (Problem::builder(x, y).build().unwrap(), Arc::new(Checkpoint::default()));
    assert!(checkpoint.model().is_none());
    let options = Options { checkpoint: Some(checkpoint.clone()), ..Options::default() };
    problem.fit_with(&options).unwrap();
    assert!(problem.verify(&checkpoint.model().unwrap(), &options).unwrap().certificate.is_certified());
}

#[test]
fn a_write_that_is_cut_short_leaves_the_old_model() {
    // Past the limit on a file's size, a write kills the process, or fails as on a full disk.
    for (trap, status) in [("", None), ("trap '' XFSZ;", Some(2))] {
        let folder = with_a_certified_model();
        let certified = folder.write("more.csv", as_table(1000)).read("model");
        let run = folder.shell(&format!("{trap} ulimit -c 0; ulimit -f 4; exec $0 fit more.csv -o model"));
        assert_eq!((run.status.code(), folder.read("model")), (status, certified));
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_one_is() {
    let folder = with_a_certified_model();
    let run = Run::from(folder.shell("$0 predict model large.csv | head -n 1"));
    assert_eq!((run.out.as_str(), run.err.as_str()), ("prediction\n", ""));
    assert!(Run::from(folder.shell("$0 predict model large.csv > /dev/full")).refusal().contains("No space left"));
    folder.shell("$0 fit small.csv -o other | true");
    assert_eq!(folder.read("other"), folder.read("model"));
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = with_a_certified_model();
    std::os::unix::fs::symlink(folder.path("small.csv"), folder.path("link")).unwrap();
    for line in ["fit - -o small.csv < small.csv", "fit small.csv -o link", "tune link -o small.csv"] {
        assert!(Run::from(folder.shell(&format!("$0 {line}"))).refusal().contains("would overwrite"), "{line}");
    }
    assert_eq!(folder.read("small.csv"), as_table(20));
}

#[test]
fn work_that_cannot_fit_says_so() {
    let folder = Folder::new();
    let rows: String = (0..9000).map(|i| format!("{} {}:1\n", i % 2, i + 1)).collect();
    folder.write("data", rows);
    let run = Run::from(folder.shell("ulimit -v 600000; $0 fit data -o model --scale standard --threads 1"));
    assert!(run.refusal().contains("MB"), "{}", run.err);
}

#[test]
fn a_header_of_numbers_is_remembered() {
    let folder = Folder::new();
    folder.write("data.csv", "2020,2021\n1,0.5\n2,1.7\n3,0.9\n4,2.2\n");
    folder.run("fit data.csv --header yes -o model").ok();
    assert_eq!(folder.run("verify model data.csv --json").ok().json()["n_rows"], 4);
}

#[test]
fn a_precomputed_kernel_refuses_a_named_linear_bias_only_if_that_is_in_force() {
    let settings = Settings { bias: Some(Bias::Linear), ..Settings::default() };
    let builder = Problem::builder(&[[2.0, 1.0], [1.0, 2.0]], [0.5, 1.5]).kernel(Precomputed).settings(settings);
    assert!(builder.clone().build().unwrap_err().to_string().contains("needs the features"));
    assert!(builder.bias(Bias::Constant).build().is_ok());
}

#[test]
fn an_infinite_c_is_refused_under_a_smooth_loss() {
    let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 1.5, 0.2]).loss(Piecewise::squared());
    assert!(problem.build().unwrap().fit_without_slack(&Default::default()).unwrap_err().to_string().contains("kink"));
}

#[test]
fn a_checkpoint_forgets_an_earlier_search() {
    let checkpoint = Arc::new(Checkpoint::default());
    let options = Options { checkpoint: Some(checkpoint.clone()), ..Default::default() };
    let (x, y) = wavy(Task::Regression, 40, 2, 1);
    Problem::builder(x, y).build().unwrap().tune(&Default::default(), &options).unwrap();
    let other = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 1.5, 0.2]).build().unwrap();
    assert!(checkpoint.model().is_some() && other.tune(&Default::default(), &options).is_err());
    assert!(checkpoint.model().is_none());
}
