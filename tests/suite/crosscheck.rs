//! `crosscheck` and `--solver`, and that the comparison can fail.

use approx::assert_relative_eq;
use representer::Options;
use representer::loss::{LossName, Task};
use representer::oracle::files::{check_data_file, check_model_file};
use representer::oracle::{Outcome, Solver, Standing, crosscheck};
use representer::reference::{Instance, Solution};
use representer::{Problem, io::Format};

use crate::reference_cases::cases;
use crate::support::{Folder, wavy};

#[test]
fn the_solvers_agree_on_every_reference_case() {
    for case in cases() {
        println!("{}", case.name);
        let (problem, is_ultraflat) = (case.problem(), case.choices.loss["name"] == LossName::Ultraflat.as_str());
        let check = crosscheck(&problem, &Options::default()).unwrap();
        assert!(check.agree(), "{:?}", check.disagreements);
        for entry in check.entries {
            let objective = match (entry.outcome, entry.solver) {
                (Outcome::Solved { objective, .. }, _) => objective,
                (Outcome::Skipped(_), Solver::Smooth) => continue,
                (Outcome::Skipped(_), Solver::DualQp) if is_ultraflat => continue,
                (Outcome::Skipped(why), solver) => panic!("{solver}: {why}"),
            };
            let certified = entry.solver.fit(&problem, &Options::default()).unwrap().certificate().objective();
            for found in [objective, certified] {
                assert_relative_eq!(found, case.expected.objective, max_relative = 1e-6, epsilon = 1e-12);
            }
        }
    }
}

#[test]
fn a_wrong_answer_is_a_disagreement() {
    let (x, y) = wavy(Task::Regression, 12, 2, 1);
    let problem = Problem::builder(x, y).build().unwrap();
    let instance = Instance::new(&problem, None).unwrap();
    let right = Standing::of(&instance, Solution::of(problem.fit().unwrap().model(), &instance));
    right.require_optimal(&instance).and_then(|()| right.require_agreement(&right, &instance)).unwrap();

    let Solution { a, b } = right.solution.clone();
    let shrunk = Standing::of(&instance, Solution { a: 0.99 * &a, b: b.clone() });
    let unbalanced = Standing::of(&instance, Solution { a: (0.5 * a).add_scalar(1e-3), b });
    assert_eq!(shrunk.require_optimal(&instance).unwrap_err().claim, "the answer is optimal");
    assert_eq!(unbalanced.require_optimal(&instance).unwrap_err().claim, "the coefficients satisfy Ψᵀa = 0");
    // These two understate their gaps.
    let claim = |boaster: Standing| boaster.require_agreement(&right, &instance).unwrap_err().claim;
    assert_eq!(claim(Standing { gap: 0.0, ..shrunk.clone() }), "the objectives agree within the gaps");
    assert_eq!(
        claim(Standing { gap: 0.0, objective: right.objective, ..shrunk }),
        "the functions agree within the gaps"
    );
}

#[test]
fn the_command_compares_and_picks_solvers() {
    let folder = Folder::with(&["tests/data/trouble/class-weighted-out.csv"]);
    let problem = "class-weighted-out.csv --target y --drop w --loss hinge --kernel linear";
    let check = folder.run(&format!("crosscheck {problem} --json")).ok().json();
    assert_eq!((check["agree"].as_bool(), check["solvers"].as_array().unwrap().len()), (Some(true), 4));
    for entry in check["solvers"].as_array().unwrap() {
        let fit = folder.run(&format!("fit {problem} -o model --json --solver {}", entry["name"].as_str().unwrap()));
        match entry["skipped"].as_str() {
            Some(why) => assert!(entry["name"] == "smooth" && fit.refusal().contains(why), "{entry}"),
            None => assert_relative_eq!(
                fit.ok().json()["objective"].as_f64().unwrap(),
                entry["objective"].as_f64().unwrap(),
                max_relative = 1e-6
            ),
        }
    }
    insta::assert_snapshot!(crate::command::without_gaps(&folder.run(&format!("crosscheck {problem}")).ok().out));
}

#[test]
fn references_decline_a_large_problem() {
    let folder = Folder::with(&["data/concrete.csv"]);
    let table = folder.read("concrete.csv");
    folder.write("concrete.csv", table.clone() + table.split_once('\n').unwrap().1);
    let run = folder.run("crosscheck concrete.csv --json").ok();
    assert_eq!(run.json()["compared"], false);
    assert!(run.err.contains("nothing was compared"));
    assert!(folder.run("fit concrete.csv -o model --solver dual-qp").refusal().contains("more than its limit"));
}

#[test]
fn the_file_checks_accept_our_own_files() {
    let read = |path: &str| std::fs::read(path).unwrap();
    assert_eq!(check_data_file(&read("data/penguins.csv"), Format::Table), Ok(true));
    assert_eq!(check_data_file(&read("tests/data/trouble/comments-qid-crlf.svm"), Format::Libsvm), Ok(true));
    assert_eq!(check_model_file(&read("tests/data/model-v1.json")), Ok(true));
    assert_eq!(check_model_file(&read("data/penguins.csv")), Ok(false));
}
