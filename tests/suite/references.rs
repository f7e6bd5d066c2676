//! The reference solvers, against problems solved to 35 digits and against each other.

use std::sync::Arc;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use nalgebra::{DMatrix, DVector, dmatrix, dvector};
use representer::bias::{Basis, Bias};
use representer::kernel::{CubicSpline, Kernel, Laplacian, Linear, Matern, Polynomial, Precomputed, Rbf};
use representer::loss::{Loss, LossSpec, Piecewise, Task};
use representer::reference::fixed_point::{Iteration, Order};
use representer::reference::linear_programs::{bias_interval, has_minimiser, inclusion_violation};
use representer::reference::vardeman::Form;
use representer::reference::{
    Declined, Instance, Solution, df, dual_qp, fixed_point, linear_programs, smooth, vardeman,
};
use representer::{Features, Interval, Problem, Row};

use crate::reference_cases::{Case, cases};

const LOSSES: [LossSpec; 12] = [
    LossSpec::Squared,
    LossSpec::Huber { delta: 0.4 },
    LossSpec::EpsilonInsensitive { epsilon: 0.2 },
    LossSpec::SoftEpsilonInsensitive { epsilon: 0.2, sharpness: 3.0 },
    LossSpec::SymmetricLogistic { epsilon: 0.3 },
    LossSpec::Ultraflat { epsilon: 0.1, sharpness: 2.5 },
    LossSpec::Pinball { quantile: 0.3 },
    LossSpec::Hinge,
    LossSpec::SoftHinge { sharpness: 3.0 },
    LossSpec::SquaredHinge,
    LossSpec::Logistic,
    LossSpec::Exponential,
];

/// A seeded linear congruential generator.
pub struct Draws(pub u64);

impl Draws {
    /// Strictly between 0 and 1.
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.0 >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    pub fn normals(&mut self, n: usize) -> DVector<f64> {
        DVector::from_fn(n, |_, _| self.normal())
    }

    /// Noisy targets on two features. The kernel is Laplacian if `is_definite`, and else linear.
    pub fn instance(&mut self, n: usize, loss: LossSpec, is_definite: bool, bias: Bias, c: f64) -> Instance {
        let x = DMatrix::from_fn(n, 2, |_, _| self.normal());
        let laplacian = |i: usize, j: usize| (-0.5 * (x.row(i) - x.row(j)).abs().sum()).exp();
        let kernel = if is_definite { DMatrix::from_fn(n, n, laplacian) } else { &x * x.transpose() };
        let target = x.column(0).map(f64::sin) + self.normals(n) * 0.7;
        let y = if loss.name().task() == Task::Regression { target } else { target.map(f64::signum) };
        let psi = DMatrix::from_fn(n, bias.size(2), |i, j| if j == 0 { 1.0 } else { x[(i, j - 1)] });
        Instance { psi, ..plain(kernel, y, loss, c) }
    }
}

/// With no bias and equal weights.
pub fn plain(kernel: DMatrix<f64>, y: DVector<f64>, loss: LossSpec, c: f64) -> Instance {
    let (n, loss) = (y.len(), loss.build().unwrap());
    Instance { kernel, psi: DMatrix::zeros(n, 0), y, c: DVector::from_element(n, c), loss, rows: (0..n).collect() }
}

pub fn with_intercept(instance: Instance) -> Instance {
    Instance { psi: DMatrix::from_element(instance.y.len(), 1, 1.0), ..instance }
}

pub fn instances() -> Vec<(Case, Instance)> {
    let with_instance = |case: Case| {
        let problem = case.problem();
        (case, Instance::new(&problem, problem.formulation().classes.as_ref().map(|_| [0, 1])).unwrap())
    };
    cases().into_iter().map(with_instance).collect()
}

pub fn reason<T: std::fmt::Debug>(outcome: Result<T, Declined>) -> String {
    match outcome {
        Err(Declined::NotApplicable(reason)) => reason,
        other => panic!("expected NotApplicable, found {other:?}"),
    }
}

/// The entries that belong to the rows of the instance.
fn on_rows(instance: &Instance, values: &[f64]) -> DVector<f64> {
    DVector::from_iterator(instance.rows.len(), instance.rows.iter().map(|&row| values[row]))
}

/// Checks every answer, and returns the cases that the solver declines.
fn declined_cases(
    solve: impl Fn(&Instance) -> Result<Solution, Declined>,
    objective_tolerance: f64,
    tolerance: f64,
) -> Vec<(Case, Instance, Declined)> {
    let mut declines = Vec::new();
    for (case, instance) in instances() {
        println!("{}", case.name);
        let (expected, solution) = match solve(&instance) {
            Ok(solution) => (&case.expected, solution),
            Err(declined) => {
                declines.push((case, instance, declined));
                continue;
            }
        };
        for value in [instance.objective(&solution), instance.dual_objective(&solution)] {
            assert_relative_eq!(value, expected.objective, max_relative = objective_tolerance, epsilon = 1e-14);
        }
        if let Some(fitted) = &expected.fitted {
            assert_abs_diff_eq!(instance.fitted(&solution), on_rows(&instance, fitted), epsilon = tolerance);
        }
        if let Some(a) = &expected.coefficients {
            assert_abs_diff_eq!(solution.a, on_rows(&instance, a), epsilon = tolerance * case.choices.c);
        }
        if let Some(b) = &expected.bias_coefficients {
            assert_abs_diff_eq!(solution.b.as_slice(), &b[..], epsilon = tolerance);
        }
    }
    declines
}

fn names(declines: &[(Case, Instance, Declined)]) -> Vec<String> {
    declines.iter().map(|(case, _, declined)| format!("{}: {declined}", case.name)).collect()
}

#[test]
fn fixed_point_answers_every_case() {
    assert_eq!(names(&declined_cases(fixed_point::solve, 1e-8, 1e-8)), [""; 0]);
}

#[test]
fn smooth_answers_every_case_with_a_definite_kernel_matrix() {
    let declines = declined_cases(smooth::solve, 1e-8, 1e-6);
    for (_, instance, declined) in &declines {
        let eigenvalues = instance.kernel.symmetric_eigenvalues();
        assert!(eigenvalues.min() < 1e-8 * eigenvalues.max());
        assert!(reason::<()>(Err(declined.clone())).contains("positive definite"));
    }
    assert_eq!(declines.len(), 41);
}

#[test]
fn dual_qp_answers_every_case_but_the_ultraflat() {
    let declines = declined_cases(dual_qp::solve, 1e-7, 1e-5);
    assert!(
        names(&declines).iter().all(|name| name.ends_with("ultraflat loss has no conic form")),
        "{:#?}",
        names(&declines)
    );
    assert_eq!(declines.len(), 4);
}

#[test]
fn vardeman_answers_every_hinge_case_in_both_forms() {
    for form in [Form::Dual, Form::Rescaled] {
        let declines = declined_cases(|instance| vardeman::solve(instance, form), 1e-7, 1e-5);
        assert!(declines.iter().all(|(case, ..)| case.choices.loss["name"] != "hinge"), "{:#?}", names(&declines));
        assert_eq!(declines.len(), 73 - 9);
    }
}

#[test]
fn vardemans_forms_differ_by_a_factor_of_lambda() {
    let mut draws = Draws(1);
    for lambda in [0.01, 0.3, 7.0] {
        let instance = draws.instance(15, LossSpec::Hinge, true, Bias::Constant, 1.0 / lambda);
        let [dual, rescaled] = [Form::Dual, Form::Rescaled].map(|form| vardeman::maximise(&instance, form).unwrap());
        assert_abs_diff_eq!(rescaled.multipliers / lambda, dual.multipliers, epsilon = 1e-7);
        assert_abs_diff_eq!(dual.solution.a * lambda, dual.multipliers.component_mul(&instance.y), epsilon = 1e-9);
        let objective = instance.objective(&fixed_point::solve(&instance).unwrap());
        assert_relative_eq!(dual.value, lambda * objective, max_relative = 1e-8);
        assert_relative_eq!(rescaled.value, lambda * lambda * objective, max_relative = 1e-8);
    }
}

#[test]
fn the_solvers_agree_on_random_problems_and_seldom_decline() {
    let (mut draws, mut answers) = (Draws(2), [0; 4]);
    for round in 0..720 {
        let (bias, is_definite) = ([Bias::None, Bias::Constant, Bias::Linear][round / 12 % 3], round / 36 % 2 == 0);
        let (n, c) = (2 + (draws.uniform() * 20.0) as usize, 10f64.powf(12.0 * draws.uniform() - 6.0));
        let instance = draws.instance(n, LOSSES[round % 12], is_definite, bias, c);
        if !has_minimiser(&instance).unwrap() {
            continue;
        }
        let found = [fixed_point::solve, smooth::solve, dual_qp::solve].map(|solve| solve(&instance).ok());
        answers[0] += 1;
        (0..3).for_each(|k| answers[k + 1] += usize::from(found[k].is_some()));
        let objectives: Vec<f64> = found.iter().flatten().map(|solution| instance.objective(solution)).collect();
        for pair in objectives.windows(2) {
            assert_relative_eq!(pair[0], pair[1], max_relative = 2e-7, epsilon = 1e-12 * c);
        }
    }
    let [posed, fixed_point, smooth, dual_qp] = answers;
    assert!(posed > 690 && fixed_point * 100 >= posed * 98 && smooth >= 340 && dual_qp >= 600, "{answers:?}");
}

#[test]
fn a_bias_that_fits_every_row_leaves_nothing_to_the_kernel() {
    let mut draws = Draws(5);
    for c in [1e-5, 1e-2, 10.0, 1e5] {
        for loss in
            [LossSpec::Squared, LossSpec::SymmetricLogistic { epsilon: 0.3 }, LossSpec::Pinball { quantile: 0.3 }]
        {
            let instance = draws.instance(3, loss, true, Bias::Linear, c);
            for solve in [fixed_point::solve, dual_qp::solve] {
                let solution = solve(&instance).unwrap();
                assert_abs_diff_eq!(&instance.psi * solution.b, instance.y, epsilon = 1e-12);
            }
        }
    }
}

#[test]
fn plain_iteration_converges_in_either_order_with_any_bias() {
    let mut draws = Draws(3);
    for (loss, bias) in
        LOSSES.into_iter().flat_map(|loss| [Bias::None, Bias::Constant, Bias::Linear].map(|b| (loss, b)))
    {
        let instance = draws.instance(16, loss, true, bias, 1.5);
        let optimum = instance.objective(&fixed_point::solve(&instance).unwrap());
        for (order, delta) in [(Order::Simultaneous, fixed_point::safe_delta(&instance)), (Order::RowByRow, 1.0)] {
            let solution = fixed_point::iterate(&instance, Iteration { order, delta, max_sweeps: 20_000 }).unwrap();
            assert_relative_eq!(instance.objective(&solution), optimum, max_relative = 1e-10);
            assert!([0.1, 1.0, 30.0].iter().all(|&delta| fixed_point::residual(&instance, &solution, delta) < 1e-10));
        }
    }
}

#[test]
fn simultaneous_steps_diverge_below_half_the_safe_delta() {
    let instance = plain(DMatrix::from_element(3, 3, 1.0), dvector![1.0, 1.0, 1.0], LossSpec::Squared, 10.0);
    assert_relative_eq!(fixed_point::safe_delta(&instance), 3.0, max_relative = 1e-14);
    let mut point = Solution { a: DVector::zeros(3), b: DVector::zeros(0) };
    for expected in [0.91, -0.74, 2.26, -3.20] {
        point.a = fixed_point::step(&instance, &point, 1.0);
        assert_abs_diff_eq!(point.a[0], expected, epsilon = 0.005);
    }
    let run = |order, delta| fixed_point::iterate(&instance, Iteration { order, delta, max_sweeps: 5000 });
    assert!(matches!(run(Order::Simultaneous, 1.0), Err(Declined::NotConverged(_))));
    for (order, delta) in [(Order::Simultaneous, 1.53), (Order::RowByRow, 1.0)] {
        assert_abs_diff_eq!(run(order, delta).unwrap().a, DVector::from_element(3, 1.0 / 3.1), epsilon = 1e-11);
    }
    assert!(reason(run(Order::RowByRow, 0.0)).contains("delta"));
}

#[test]
fn the_residual_and_the_gap_measure_a_wrong_answer() {
    let instance = plain(dmatrix![1.0], dvector![-1.0], LossSpec::Hinge, 1.0);
    let at = |a: f64, b: &[f64]| Solution { a: dvector![a], b: DVector::from_column_slice(b) };
    assert_abs_diff_eq!(instance.objective(&at(-0.9, &[])), 0.505, epsilon = 1e-15);
    assert_abs_diff_eq!(instance.dual_objective(&at(-0.9, &[])), 0.495, epsilon = 1e-15);
    assert_abs_diff_eq!(instance.gap(&at(-0.9, &[])), 0.01, epsilon = 1e-15);
    assert_abs_diff_eq!(fixed_point::residual(&instance, &at(-0.9, &[]), 4.0), 0.025, epsilon = 1e-15);
    assert!(instance.gap(&at(-1.0 - f64::EPSILON, &[])) < 1e-15);
    assert_eq!([-1.0 - 1e-12, 1e-12].map(|a| instance.gap(&at(a, &[]))), [f64::INFINITY; 2]);
    // Here the row is content, and only `Ψᵀa` is wrong.
    let (instance, unbalanced) = (with_intercept(instance), at(-0.5, &[-0.5]));
    assert_eq!((instance.gap(&unbalanced), fixed_point::residual(&instance, &unbalanced, 1.0)), (0.0, 0.5));
}

#[test]
fn phi_has_the_stated_gradient_and_one_minimum_for_every_delta() {
    let mut draws = Draws(4);
    for loss in LOSSES {
        let instance = draws.instance(8, loss, true, Bias::Constant, 2.0);
        let (limit, optimum) = (smooth::delta_limit(&instance).unwrap(), fixed_point::solve(&instance).unwrap());
        for delta in [0.1 * limit, 0.95 * limit] {
            let phi = smooth::Phi::new(&instance, delta).unwrap();
            let value = |point: &DVector<f64>| phi.value(&point.rows(0, 8).into(), &point.rows(8, 1).into());
            let point = draws.normals(9);
            let gradient = phi.gradient(&point.rows(0, 8).into(), &point.rows(8, 1).into());
            for k in 0..9 {
                let step = DVector::from_fn(9, |j, _| if j == k { 1e-6 } else { 0.0 });
                assert_abs_diff_eq!(
                    (value(&(&point + &step)) - value(&(&point - &step))) / 2e-6,
                    gradient[k],
                    epsilon = 1e-5
                );
            }
            assert_eq!(value(&DVector::zeros(9)), 0.0);
            let z = instance.kernel.diagonal().component_mul(&optimum.a) * delta - instance.fitted(&optimum);
            assert!(phi.gradient(&z, &optimum.b).amax() < 1e-10);
            assert_abs_diff_eq!(phi.minimise().unwrap().a, optimum.a, epsilon = 1e-9);
        }
        for delta in [0.0, 1.01 * limit, f64::NAN] {
            assert!(reason(smooth::Phi::new(&instance, delta)).contains("0 < delta <"));
        }
    }
}

#[test]
fn the_inclusion_holds_for_the_known_coefficients_and_no_others() {
    let mut checked = 0;
    for (case, instance) in instances() {
        let Some(a) = &case.expected.coefficients else { continue };
        let a = on_rows(&instance, a);
        let violation = inclusion_violation(&instance, &a, 1e-13).unwrap();
        assert!(violation < 1e-9, "{}: {violation}", case.name);
        if case.expected.objective > 0.0 {
            assert!(inclusion_violation(&instance, &(&a * 0.99), 1e-13).unwrap() > 1e-6, "{}", case.name);
        }
        if let Some(b) = case.expected.bias_coefficients.as_ref().filter(|_| case.choices.bias == "constant") {
            let interval = bias_interval(&instance, &a, 1e-13).unwrap();
            assert_abs_diff_eq!([interval.low, interval.high][..], [b[0]; 2][..], epsilon = 1e-7);
        }
        checked += 1;
    }
    assert_eq!(checked, 69);
}

#[test]
fn violations_and_bias_intervals_match_hand_calculation() {
    let tube = LossSpec::EpsilonInsensitive { epsilon: 0.5 };
    let pair = |y: [f64; 2], loss| with_intercept(plain(DMatrix::identity(2, 2), dvector![y[0], y[1]], loss, 1.0));
    let (zero, narrow, wide) = (DVector::zeros(2), pair([3.0, 3.4], tube), pair([3.0, 4.4], tube));
    let interval = bias_interval(&narrow, &zero, 0.0).unwrap();
    assert_abs_diff_eq!([interval.low, interval.high][..], [2.9, 3.5][..], epsilon = 1e-12);
    assert_abs_diff_eq!(inclusion_violation(&wide, &zero, 0.0).unwrap(), 0.2, epsilon = 1e-12);
    assert_eq!(inclusion_violation(&wide, &dvector![-1.1, 1.1], 0.0), Ok(f64::INFINITY));
    // The bias 2 satisfies (2) here, but the coefficients sum to 1.
    let unbalanced = inclusion_violation(&pair([3.0, 3.0], tube), &dvector![0.5, 0.5], 0.0).unwrap();
    assert_abs_diff_eq!(unbalanced, 0.5, epsilon = 1e-12);
    assert!(reason(bias_interval(&wide, &zero, 0.0)).contains("no intercept"));
    assert!(reason(bias_interval(&Instance { psi: dmatrix![1.0; 2.0], ..narrow }, &zero, 0.0)).contains("constant"));
    let one_class = bias_interval(&pair([-1.0, -1.0], LossSpec::Hinge), &zero, 0.0);
    assert_eq!(one_class, Ok(Interval::new(f64::NEG_INFINITY, -1.0)));
}

#[test]
fn a_minimiser_exists_unless_the_bias_separates_the_classes() {
    assert!(instances().iter().all(|(_, instance)| has_minimiser(instance) == Ok(true)));
    let line = |x: [f64; 4], y: [f64; 4], loss| Instance {
        psi: DMatrix::from_fn(4, 3, |i, j| [1.0, x[i], 2.0 * x[i]][j]),
        ..plain(DMatrix::identity(4, 4), DVector::from_column_slice(&y), loss, 1.0)
    };
    let labels = [-1.0, -1.0, 1.0, 1.0];
    for loss in [LossSpec::Logistic, LossSpec::Exponential, LossSpec::Hinge, LossSpec::SquaredHinge] {
        let reaches_zero = matches!(loss, LossSpec::Hinge | LossSpec::SquaredHinge);
        assert_eq!(has_minimiser(&line([0.0, 1.0, 2.0, 3.0], labels, loss)), Ok(reaches_zero));
        assert_eq!(has_minimiser(&line([0.0, 1.0, 1.0, 3.0], labels, loss)), Ok(reaches_zero));
        assert_eq!(has_minimiser(&line([0.0, 1.001, 1.0, 3.0], labels, loss)), Ok(true));
        let one_class = plain(DMatrix::identity(2, 2), dvector![1.0, 1.0], loss, 1.0);
        assert_eq!(has_minimiser(&one_class), Ok(true));
        assert_eq!(has_minimiser(&with_intercept(one_class)), Ok(reaches_zero));
    }
}

/// A loss, a kernel and a basis that the crate does not know.
#[derive(Debug)]
struct Own;

impl Loss for Own {
    fn task(&self) -> Task {
        Task::Regression
    }
    fn value(&self, u: f64) -> f64 {
        u * u
    }
    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(2.0 * u)
    }
    fn knots(&self) -> Vec<f64> {
        Vec::new()
    }
    fn conjugate(&self, t: f64) -> f64 {
        t * t / 4.0
    }
}

impl Kernel for Own {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        1.0 / (1.0 + x.squared_distance(z))
    }
}

impl Basis for Own {
    fn size(&self, _n_features: usize) -> usize {
        2
    }
    fn evaluate(&self, x: Row<'_>, values: &mut [f64]) {
        values.copy_from_slice(&[1.0, x.get(0).powi(2)]);
    }
}

#[test]
fn a_users_own_loss_kernel_and_basis_are_called() {
    let problem = Problem::builder(&[[0.0], [1.0], [3.0]], [0.5, 2.0, 1.0]).loss(Own).kernel(Own).bias(Own).c(3.0);
    let instance = Instance::new(&problem.build().unwrap(), None).unwrap();
    assert_eq!((instance.kernel[(1, 2)], &instance.psi), (0.2, &dmatrix![1.0, 0.0; 1.0, 1.0; 1.0, 9.0]));
    let ridge = Instance { loss: Arc::new(Piecewise::squared()), c: &instance.c * 2.0, ..instance.clone() };
    for solve in [fixed_point::solve, smooth::solve] {
        assert_abs_diff_eq!(solve(&instance).unwrap().a, dual_qp::solve(&ridge).unwrap().a, epsilon = 1e-9);
    }
    assert!(reason(dual_qp::solve(&instance)).contains("your own"));
}

#[test]
fn the_kernel_matrix_matches_every_built_in_kernel() {
    fn check(x: &Features, kernel: impl Kernel + Copy + 'static) {
        let problem = Problem::builder(x.clone(), [0.5, 2.0, 1.0]).kernel(kernel).build().unwrap();
        let expected = DMatrix::from_fn(3, 3, |i, j| kernel.value(x.row(i), x.row(j)));
        assert_relative_eq!(Instance::new(&problem, None).unwrap().kernel, expected, max_relative = 1e-14);
    }
    let sparse = Features::sparse(vec![0, 2, 3, 5], vec![0, 2, 1, 0, 1], vec![0.5, -1.0, 2.0, 1.5, -0.3], 3).unwrap();
    for x in [Features::from(&[[0.5, 0.0], [0.0, 2.0], [1.5, -0.3]]), sparse] {
        check(&x, Linear);
        check(&x, Polynomial::new(2.7, 0.4, 3).unwrap());
        check(&x, Rbf::new(0.7).unwrap());
        check(&x, Laplacian::new(0.7).unwrap());
        [0.5, 1.5, 2.5].into_iter().for_each(|nu| check(&x, Matern::new(0.7, nu).unwrap()));
    }
    check(&Features::from(&[[1.0], [4.0], [2.5]]), CubicSpline::new(1.0, 4.0).unwrap());

    let gram = dmatrix![2.0, 0.1, 0.5; 0.1, 1.0, 0.2; 0.5, 0.2, 3.0];
    let problem = Problem::builder(&gram, [0.5, 2.0, 1.0]).loss(Own).kernel(Precomputed).weights(vec![1.0, 0.0, 1.0]);
    assert_eq!(Instance::new(&problem.build().unwrap(), None).unwrap().kernel, dmatrix![2.0, 0.5; 0.5, 3.0]);
}

#[test]
fn an_instance_holds_the_weighted_rows_of_one_pair_of_classes() {
    let builder = Problem::builder(&[[0.0], [1.0], [2.0], [3.0], [3.0], [5.0]], [9.0, 4.0, 7.0, 4.0, 4.0, 9.0]);
    let problem = builder.loss(Piecewise::hinge()).weights(vec![1.0, 0.0, 1.0, 2.0, 3.0, 4.0]).c(0.5).build().unwrap();
    let instance = Instance::new(&problem, Some([0, 2])).unwrap();
    assert_eq!(instance.rows, [0, 3, 4, 5]);
    assert_eq!((instance.y, instance.c), (dvector![1.0, -1.0, -1.0, 1.0], dvector![0.5, 1.0, 1.5, 2.0]));
    for classes in [None, Some([1, 1]), Some([0, 3])] {
        assert!(reason(Instance::new(&problem, classes)).contains("pair of classes"));
    }
}

type Method = fn(&Instance) -> Option<Declined>;

const METHODS: [(usize, Method); 8] = [
    (fixed_point::MAX_ROWS, |instance| fixed_point::solve(instance).err()),
    (fixed_point::MAX_ROWS, |instance| {
        fixed_point::iterate(instance, Iteration { order: Order::RowByRow, delta: 1.0, max_sweeps: 1 }).err()
    }),
    (smooth::MAX_ROWS, |instance| smooth::solve(instance).err()),
    (dual_qp::MAX_ROWS, |instance| dual_qp::solve(instance).err()),
    (vardeman::MAX_ROWS, |instance| vardeman::solve(instance, Form::Dual).err()),
    (linear_programs::MAX_ROWS, |instance| has_minimiser(instance).err()),
    (linear_programs::MAX_ROWS, |instance| inclusion_violation(instance, &instance.y, 0.0).err()),
    (df::MAX_ROWS, |instance| df::finite_differences(instance, 1e-6, fixed_point::solve).err()),
];

#[test]
fn every_method_refuses_one_row_too_many() {
    for (limit, method) in METHODS {
        let rows = limit + 1;
        let instance = plain(DMatrix::identity(rows, rows), DVector::from_element(rows, 1.0), LossSpec::Hinge, 1.0);
        assert_eq!(method(&instance), Some(Declined::TooLarge { rows, limit }));
    }
    let y: Vec<f64> = (0..=Instance::MAX_ROWS).map(|i| i as f64).collect();
    let problem = Problem::builder(Features::dense(y.clone(), 1).unwrap(), y).build().unwrap();
    assert_eq!(Instance::new(&problem, None).unwrap_err().to_string(), "2001 rows are more than its limit of 2000");
}

#[test]
fn every_method_refuses_a_malformed_instance() {
    let good = plain(DMatrix::identity(2, 2), dvector![1.0, -1.0], LossSpec::Hinge, 1.0);
    let malformed = [
        ("no rows", plain(DMatrix::zeros(0, 0), DVector::zeros(0), LossSpec::Hinge, 1.0)),
        ("sizes", Instance { psi: DMatrix::zeros(3, 1), ..good.clone() }),
        ("finite", Instance { kernel: &good.kernel * f64::NAN, ..good.clone() }),
        ("weight", Instance { c: dvector![1.0, 0.0], ..good.clone() }),
        ("label", Instance { y: dvector![1.0, 0.0], ..good }),
    ];
    for (fault, instance) in malformed {
        assert!(METHODS.iter().all(|(_, method)| reason(method(&instance).map_or(Ok(()), Err)).contains(fault)));
    }
}
