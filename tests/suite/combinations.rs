//! Every loss with every kernel and bias, judged from the public model alone.

use approx::assert_relative_eq;
use representer::bias::Bias;
use representer::kernel::{KernelName, KernelSpec};
use representer::loss::{LossName, Task};
use representer::{Certified, Features, Options, Problem, Settings};

use crate::support::{Random, wavy};

/// Recomputes primal minus dual with plain loops, and holds the certificate to it.
#[track_caller]
pub fn assert_optimal(problem: &Problem, fit: &Certified, tol: f64) {
    let (model, x, y) = (fit.model(), problem.x(), problem.y());
    let (formulation, machine) = (problem.formulation(), &model.machines()[0]);
    let mut a = vec![0.0; y.len()];
    model.support_rows().iter().zip(machine.coefficients()).for_each(|(&row, &value)| a[row] = value);
    let (mut primal, mut dual) = (0.0, 0.0);
    let (mut psi, mut imbalance) = (vec![0.0; machine.bias().len()], vec![0.0; machine.bias().len()]);
    for (i, row) in x.rows().enumerate().filter(|&(i, _)| problem.weights()[i] > 0.0) {
        let terms = model.support_vectors().rows().zip(machine.coefficients());
        let h: f64 = terms.map(|(centre, a)| a * formulation.kernel.value(row, centre)).sum();
        formulation.bias.evaluate(row, &mut psi);
        let f = h + psi.iter().zip(machine.bias()).map(|(psi, b)| psi * b).sum::<f64>();
        let sign = if formulation.loss.task() == Task::Classification { y[i] } else { 1.0 };
        let c = formulation.c * problem.weights()[i];
        let (t, slopes) = (sign * a[i] / c, formulation.loss.dual_box());
        assert_relative_eq!(t, slopes.clamp(t), max_relative = 1e-15);
        primal += c * formulation.loss.value(sign * (y[i] - f)) + a[i] * h / 2.0;
        dual += y[i] * a[i] - c * formulation.loss.conjugate(slopes.clamp(t)) - a[i] * h / 2.0;
        imbalance.iter_mut().zip(&psi).for_each(|(total, psi)| *total += psi * a[i]);
    }
    let size: f64 = a.iter().map(|a| a.abs()).sum();
    assert!(imbalance.iter().all(|total| total.abs() <= 1e-11 * size), "{imbalance:?}");
    assert_relative_eq!(fit.certificate().objective(), primal, max_relative = 1e-9);
    assert!(primal - dual <= tol * primal, "primal {primal}, dual {dual}");
    assert!(fit.certificate().dual_objective() <= dual + 1e-9 * primal);
}

fn problem(loss: LossName, kernel: KernelName, bias: Bias, rows: usize, c: f64) -> Problem {
    let (mut x, y) = wavy(loss.task(), rows, if kernel == KernelName::CubicSpline { 1 } else { 3 }, rows as u64);
    if kernel == KernelName::Precomputed {
        // Of low rank, or a linear bias on its columns would fit every row.
        let rows = x.rows().flat_map(|row| x.rows().map(move |other| (1.0 + row.dot(other) / 3.0).powi(2)));
        x = Features::dense(rows.collect::<Vec<_>>(), x.n_rows()).unwrap();
    }
    let mut random = Random(7);
    let weights: Vec<f64> = (0..rows).map(|_| [0.0, 0.5, 1.0, 1.0, 3.0][(5.0 * random.uniform()) as usize]).collect();
    let settings = Settings { loss: Some(loss), kernel: Some(kernel), ..Settings::default() };
    Problem::builder(x, y).weights(weights).settings(settings).bias(bias).c(c).build().unwrap()
}

fn check_all(rows: usize, c: f64, tol: f64) {
    for &loss in LossName::ALL {
        for &kernel in KernelName::ALL {
            for &bias in Bias::ALL {
                println!("{loss}, {kernel}, {bias}");
                let problem = problem(loss, kernel, bias, rows, c);
                assert_optimal(&problem, &problem.fit().unwrap(), tol);
            }
        }
    }
}

#[test]
fn small_problems_finish_exactly() {
    check_all(90, 30.0, 1e-9);
}

#[test]
fn larger_problems_reach_the_tolerance() {
    check_all(700, 3.0, 1e-6);
}

#[test]
fn many_active_rows_need_no_square_matrix() {
    // The kernel matrix would take 72 MB.
    let options = Options { memory: 10_000_000, ..Options::default() };
    for loss in [LossName::Logistic, LossName::SymmetricLogistic, LossName::Ultraflat, LossName::Squared] {
        for (kernel, bias) in [(KernelName::Rbf, Bias::Linear), (KernelName::Polynomial, Bias::Constant)] {
            println!("{loss}, {kernel}, {bias}");
            let problem = problem(loss, kernel, bias, 3000, 100.0);
            assert_optimal(&problem, &problem.fit_with(&options).unwrap(), 1e-6);
        }
    }
}

#[test]
fn kernels_have_their_textbook_values() {
    let (x, z) = ([1.0, 2.0], [4.0, -2.0]);
    let value = |spec: KernelSpec| spec.build().unwrap().value(x[..].into(), z[..].into());
    assert_eq!(value(KernelSpec::Polynomial { gamma: 0.5, coef0: 3.0, degree: 3 }), 27.0);
    assert_relative_eq!(value(KernelSpec::Rbf { gamma: 0.02 }), (-0.5_f64).exp());
    assert_relative_eq!(value(KernelSpec::Laplacian { gamma: 0.5 }), (-3.5_f64).exp());
    // The distance is 5 and the length 1/√(2·0.02) is 5 too.
    let (three, five) = (3_f64.sqrt(), 5_f64.sqrt());
    let matern = [(-1_f64).exp(), (1.0 + three) * (-three).exp(), (1.0 + five + 5.0 / 3.0) * (-five).exp()];
    for (nu, expected) in [0.5, 1.5, 2.5].into_iter().zip(matern) {
        assert_relative_eq!(value(KernelSpec::Matern { gamma: 0.02, nu }), expected, max_relative = 1e-14);
    }
    assert_relative_eq!(value(KernelSpec::CubicSpline { range: [-1.0, 9.0] }), 0.04 * 1.3 / 6.0, max_relative = 1e-14);
}

#[test]
fn a_spline_is_linear_beyond_its_range() {
    let problem = problem(LossName::Squared, KernelName::CubicSpline, Bias::Linear, 50, 1000.0);
    let far = Features::from(&[[-30.0], [-20.0], [-10.0], [10.0], [20.0], [30.0]]);
    for f in problem.fit().unwrap().model().predict(&far).unwrap().chunks(3) {
        assert_relative_eq!(f[1], f[0].midpoint(f[2]), max_relative = 1e-10);
    }
}
