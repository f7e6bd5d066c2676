//! Verification of bare coefficients, and of our own model files.

use approx::assert_relative_eq;
use nalgebra::DVector;
use representer::bias::Bias;
use representer::kernel::{KernelSpec, Linear, Precomputed, Rbf};
use representer::loss::{Logistic, LossName, Piecewise, Task};
use representer::model::Machine;
use representer::oracle::{Case, Dice};
use representer::problem::ProblemBuilder;
use representer::reference::Solution;
use representer::verification::{Cause, Verification};
use representer::{Features, Model, Options, Problem, Settings};
use serde_json::{Value, json};

use crate::properties::for_cases;
use crate::support::{Folder, coefficients, wavy};

fn verify(problem: &Problem, a: &[f64], b: &[f64], tol: f64) -> Verification {
    problem.verify(&problem.model_of(a, b).unwrap(), &Options { tol, ..Options::default() }).unwrap()
}

#[test]
fn a_certified_fit_passes_with_its_rows_in_any_order() {
    for_cases(
        0.05,
        |_| (),
        |case, _| {
            let fit = case.problem().ok()?.fit().ok()?;
            let mut reversed = case.clone();
            if case.kernel != KernelSpec::Precomputed {
                reversed.x.reverse();
                reversed.y.reverse();
                reversed.weights.reverse();
            }
            let found = reversed.problem().unwrap().verify(fit.model(), &Options::default()).unwrap();
            assert!(found.certificate.is_certified(), "{found:?}");
            assert_eq!(found.feasibility.unmatched_support_vectors, 0);
            let doubt = |certificate: &representer::Certificate| certificate.objective() - certificate.dual_objective();
            let slack = doubt(fit.certificate()) + doubt(&found.certificate) + 1e-14 * fit.certificate().objective();
            assert!((found.certificate.objective() - fit.certificate().objective()).abs() <= slack);
            Some(())
        },
    );
}

/// Changes one thing by a random amount, and returns the model with its objective under the changed case.
fn tamper(case: &mut Case, dice: &mut Dice) -> Option<(Model, f64)> {
    let (n, problem) = (case.y.len(), case.problem().ok()?);
    let (mut a, mut b) = coefficients(problem.fit().ok()?.model(), n);
    let (original, row, amount) = (case.clone(), dice.below(n), dice.magnitude(-7.0, 0.5) * dice.pick(&[1.0, -1.0]));
    match dice.below(5) {
        0 if !b.is_empty() => *b.last_mut()? += amount,
        1 if case.loss.name().task() == Task::Classification => case.y[row] *= -1.0,
        1 => case.y[row] += amount,
        2 if case.kernel != KernelSpec::Precomputed => case.x[row][0] = (case.x[row][0] + amount).clamp(-2.0, 2.0),
        3 => case.c *= amount.exp(),
        _ if case.kernel == KernelSpec::Precomputed && case.weights[row] == 0.0 => return None,
        _ => a[row] += amount * a[row].abs().max(dice.pick(&[0.0, case.c.min(1.0)])),
    }
    let model = problem.model_of(&a, &b).unwrap();
    // The references know only expansions on rows, so an old row joins, at no cost.
    let mut joined = case.clone();
    if case.x != original.x {
        joined.x.push(original.x[row].clone());
        joined.y.push(original.y[row]);
        joined.weights.push(0.0);
        let moved = std::mem::take(&mut a[row]);
        a.push(moved);
    }
    let mut instance = Case { weights: vec![1.0; a.len()], ..joined.clone() }.instance()?;
    instance.c = DVector::from(joined.weights) * case.c;
    let objective = instance.objective(&Solution { a: DVector::from(a), b: DVector::from(b) });
    Some((model, objective))
}

#[test]
fn a_changed_model_never_passes_beyond_its_true_suboptimality() {
    for_cases(
        0.6,
        |_| (),
        |case, dice| {
            let mut case = case.clone();
            let (model, objective) = tamper(&mut case, dice)?;
            let (problem, instance) = (case.problem().ok()?, case.instance()?);
            // Any other model's objective bounds the optimum, and the references evaluate both.
            let best = problem.fit().ok()?;
            let optimum = instance.objective(&Solution::of(best.model(), &instance));
            // The references add up Ka in plain f64, which large coefficients leave less exact than the checker.
            let sizes = Solution::of(best.model(), &instance).a.abs();
            let rounding = 10.0 * (best.certificate().objective() - best.certificate().dual_objective())
                + 1e-13 * objective
                + f64::EPSILON * sizes.dot(&(instance.kernel.abs() * &sizes));
            let excess = (objective - optimum - rounding) / objective;
            // At an optimum of 0, an objective that rounding explains does pass.
            if !(excess > 1e-10 && objective > 1e-9 * case.c && objective < 1e100) {
                return None;
            }
            let found = problem.verify(&model, &Options { tol: 0.99 * excess, ..Options::default() }).unwrap();
            assert!(!found.certificate.is_certified(), "{excess:e} {found:?}");
            assert!(found.certificate.dual_objective() <= optimum + rounding, "{found:?}");
            assert!(found.certificate.gap() >= 0.99 * excess * objective, "{found:?}");
            assert!(found.shortfall.unwrap().excess >= 0.9 * excess * objective);
            Some(())
        },
    );
}

#[test]
fn the_bound_on_h_holds_for_any_coefficients() {
    for_cases(
        0.05,
        |case| case.weights.iter_mut().for_each(|weight| *weight = weight.max(0.5)),
        |case, dice| {
            let (problem, instance) = (case.problem().ok()?, case.instance()?);
            let fit = problem.fit().ok()?;
            let ((best, b), noise) = (coefficients(fit.model(), case.y.len()), dice.magnitude(-6.0, -1.0));
            let a: Vec<f64> = best.iter().map(|a| a * (1.0 + noise * dice.signed())).collect();
            let bound = verify(&problem, &a, &b, 0.5).certificate.error_bound() + fit.certificate().error_bound();
            let error = (&instance.kernel * (DVector::from(a) - DVector::from(best))).amax();
            assert!(error <= bound * (1.0 + 1e-9), "{error} {bound}");
            Some(())
        },
    );
}

fn machine(loss: LossName, c: f64) -> (Problem, Vec<f64>, Vec<f64>) {
    let (x, y) = wavy(loss.task(), 120, 2, 5);
    let settings = Settings { loss: Some(loss), c: Some(c), ..Settings::default() };
    let problem = Problem::builder(x, y).settings(settings).build().unwrap();
    let (a, b) = coefficients(problem.fit().unwrap().model(), 120);
    (problem, a, b)
}

#[test]
fn slightly_infeasible_coefficients_are_repaired_and_the_repair_is_reported() {
    let (problem, a, b) = machine(LossName::Hinge, 1.0);
    let exact = verify(&problem, &a, &b, 1e-6);
    assert!(exact.feasibility.feasible && exact.feasibility.repair == 0.0 && exact.fixed_point_residual < 1e-12);

    let nudged: Vec<f64> = a.iter().map(|&a| if a > 0.0 { a * (1.0 + 1e-9) } else { a }).collect();
    let Verification { certificate, feasibility, has_borrowed_bound, .. } = verify(&problem, &nudged, &b, 1e-6);
    assert!(certificate.is_certified() && !has_borrowed_bound && !feasibility.feasible && !feasibility.balanced);
    assert_eq!(feasibility.outside_box, a.iter().filter(|&&a| a == 1.0).count());
    assert_relative_eq!(feasibility.repair, 5e-10, max_relative = 0.01);
}

#[test]
fn an_optimal_function_passes_whatever_its_coefficients() {
    let (x, y) = wavy(Task::Classification, 60, 2, 1);
    let problem = Problem::builder(x, y).kernel(Linear).build().unwrap();
    let model = problem.fit().unwrap().into_model();
    let weight = |k: usize| model.machines()[0].terms().map(|(j, a)| a * model.support_vectors().row(j).get(k)).sum();
    let machine = Machine::from_terms(Some([0, 1]), [(0, 1.0)], model.machines()[0].bias());
    let as_weights =
        Model::assemble(problem.formulation().clone(), 2, Features::from(&[[weight(0), weight(1)]]), vec![machine]);
    let found = problem.verify(&as_weights.unwrap(), &Options::default()).unwrap();
    assert!(found.certificate.is_certified() && found.has_borrowed_bound && !found.feasibility.feasible);
}

#[test]
fn the_c_of_training_is_told_under_every_loss() {
    for &loss in LossName::ALL {
        let (problem, a, b) = machine(loss, 2.0);
        for stated in [0.5, 6.0] {
            let causes = verify(&problem.with_c(stated).unwrap(), &a, &b, 1e-6).shortfall.unwrap().causes;
            let [Cause::WrongC { implied, at_least: false }] = causes[..] else { panic!("{loss}: {causes:?}") };
            assert_relative_eq!(implied, 2.0, max_relative = 1e-6);
        }
    }
}

#[test]
fn a_moved_bias_and_a_changed_coefficient_are_told_apart() {
    for loss in [LossName::Hinge, LossName::Squared, LossName::Logistic] {
        let (problem, mut a, b) = machine(loss, 2.0);
        let causes = verify(&problem, &a, &[b[0] + 0.25], 1e-6).shortfall.unwrap().causes;
        let [Cause::WrongBias { shift }] = causes[..] else { panic!("{loss}: {causes:?}") };
        assert_relative_eq!(shift, -0.25, max_relative = 1e-6);
        a[7] += 3.0;
        let found = verify(&problem, &a, &b, 1e-6);
        assert_eq!(found.shortfall.unwrap().causes, [Cause::ChangedCoefficients]);
    }
}

#[test]
fn a_model_of_another_space_is_refused() {
    let builder = || Problem::builder(&[[0.0], [1.0], [2.0]], [0.0, 1.0, 1.0]).loss(Logistic).kernel(Linear);
    let problem = builder().build().unwrap();
    let model = problem.fit().unwrap().into_model();
    let others = [
        builder().kernel(Rbf::new(1.0).unwrap()),
        builder().standardise(&[]),
        builder().loss(Piecewise::squared()),
        Problem::builder(&[[0.0, 1.0], [1.0, 1.0]], [0.0, 1.0]).kernel(Linear),
    ];
    let mut refusals = others
        .map(|other| other.build().unwrap().verify(&model, &Options::default()).unwrap_err())
        .map(|error| error.to_string())
        .to_vec();
    refusals.extend(
        [problem.model_of(&[1.0], &[0.0]), problem.model_of(&[f64::NAN; 3], &[0.0])]
            .map(|model| model.unwrap_err().to_string()),
    );
    insta::assert_snapshot!(refusals.join("\n"));
}

fn penguins() -> Folder {
    let folder = Folder::with(&["data/penguins.csv"]);
    folder.run("fit penguins.csv -o model --target species --missing drop --class-weight balanced").ok();
    folder
}

fn edit(folder: &Folder, edits: &[(&str, Value)]) {
    let mut document: Value = serde_json::from_str(&folder.read("model")).unwrap();
    edits.iter().for_each(|(pointer, value)| *document.pointer_mut(pointer).unwrap() = value.clone());
    folder.write("edited", document.to_string());
}

#[test]
fn no_stored_figure_is_trusted() {
    let folder = penguins();
    let honest = folder.run("verify model penguins.csv --json").ok().json();
    edit(&folder, &[("/certified", json!(false)), ("/objective", json!(1.0)), ("/model/support_rows/0", json!(300))]);
    assert_eq!(folder.run("verify edited penguins.csv --json").ok().json(), honest);

    edit(&folder, &[("/model/machines/1/bias/0", json!(0.9)), ("/parameters/tol", json!(0.99))]);
    let run = folder.run("verify edited penguins.csv --json --rigorous");
    let found = run.json();
    assert_eq!((run.status, &found["certified"], &found["rigorous"]["proved"]), (1, &json!(false), &json!(false)));
    assert_eq!(found["worst_rows"][0]["classes"], json!(["Adelie", "Gentoo"]));
    let [low, optimum, high] = [&found["rigorous"]["lower"], &honest["objective"], &found["rigorous"]["upper"]]
        .map(|value| value.as_f64().unwrap());
    assert!(low <= optimum && high - low < 1e-9 * optimum && optimum <= high + 1e-9);
}

#[test]
fn a_changed_row_is_named_by_its_line() {
    let folder = penguins();
    let mut lines: Vec<String> = folder.read("penguins.csv").lines().map(String::from).collect();
    lines[29] = lines[29].replace("Adelie", "Gentoo");
    let run = folder.write("changed.csv", lines.join("\n")).run("verify model changed.csv --json");
    let found = run.json();
    assert_eq!(
        (run.status, &found["worst_rows"][0]["line"], &found["causes"][0]["cause"]),
        (1, &json!(30), &json!("wrong-data"))
    );
}

#[test]
fn an_offset_in_the_target_does_not_excuse_a_flat_model() {
    let builder = Problem::builder(&[[-1.0], [0.0], [1.0]], [1e12 - 0.25, 1e12, 1e12 + 0.25]).kernel(Linear);
    let problem = builder.loss(Piecewise::squared()).c(1000.0).build().unwrap();
    assert!(!verify(&problem, &[0.0; 3], &[1e12], 1e-6).certificate.is_certified());
    assert_relative_eq!(problem.fit().unwrap().certificate().objective(), 0.03125 / 1.0005, max_relative = 1e-6);
}

#[test]
fn coefficients_that_cancel_on_one_support_vector_hide_nothing() {
    let problem = Problem::builder(&[[-1.0], [1.0], [3.0]], [0.0, 1.0, 1.0]).kernel(Linear).build().unwrap();
    let terms = [(0, -0.5), (1, 0.5)].into_iter().chain([1e40, 1e20, -1.0, -1e40, -1e20].map(|a| (2, a)));
    let machine = Machine::from_terms(Some([0, 1]), terms, &[0.0]);
    let model = Model::assemble(problem.formulation().clone(), 1, problem.x().clone(), vec![machine]).unwrap();
    assert!(!problem.verify(&model, &Options::default()).unwrap().certificate.is_certified());
}

#[test]
fn no_untested_part_of_a_kernel_matrix_is_used() {
    let squared =
        |builder: ProblemBuilder| builder.kernel(Precomputed).loss(Piecewise::squared()).bias(Bias::None).build();
    let lopsided = Problem::builder(&[[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 5.0, 1.0]], [1.0, 1.0, -2.0]);
    assert!(squared(lopsided).unwrap_err().to_string().contains("not symmetric"));

    let problem = squared(Problem::builder(&[[1.0, 1.0], [1.0, 0.0]], [1.0, 0.0]).weights([1.0, 0.0])).unwrap();
    let found = problem.verify(&problem.model_of(&[0.0, 0.5], &[]).unwrap(), &Options::default());
    assert!(found.unwrap_err().to_string().contains("no weight"));
}

/// The tubes of the two equal rows touch, so both could take any large coefficients that cancel.
#[test]
fn equal_rows_share_their_coefficient_without_cancelling() {
    let builder = Problem::builder(&[[0.0], [0.5], [0.0]], [-1.75, 0.0, -1.25]).kernel(Rbf::new(0.03).unwrap());
    let problem = builder.loss(Piecewise::epsilon_insensitive(0.25).unwrap()).c(1e6).build().unwrap();
    assert!(problem.verify(problem.fit().unwrap().model(), &Options::default()).unwrap().certificate.is_certified());
}

#[test]
fn a_hard_margin_gives_only_a_lower_bound_on_its_c() {
    let (x, y) = wavy(Task::Classification, 30, 3, 2);
    let problem = Problem::builder(x, y).kernel(Rbf::new(2.0).unwrap()).build().unwrap();
    let fit = problem.fit_without_slack(&Options::default()).unwrap();
    assert!(fit.fitted_values().unwrap().iter().zip(problem.y()).all(|(f, y)| f * y > 1.0 - 1e-9));
    let causes =
        problem.with_c(0.1).unwrap().verify(fit.model(), &Options::default()).unwrap().shortfall.unwrap().causes;
    assert!(matches!(causes[..], [Cause::WrongC { at_least: true, .. }]), "{causes:?}");
}
