//! The counterexamples of `proofs-notes/errata.md` and `proofs-notes/convergence.md`.
//!
//! Each erratum is worked twice: by the formula as Dinuzzo and De Nicolao (2009) print it, and correctly.
//! Unless a test says otherwise, `δ = 1` and `K_ii = 1`, so the map's `rho` is 1.

use approx::assert_abs_diff_eq;
use nalgebra::{DMatrix, DVector, Matrix2, Vector2};
use representer::bias::Bias;
use representer::kernel::{Linear, Precomputed};
use representer::loss::{Exponential, Logistic, Loss, Piecewise, SymmetricLogistic, Ultraflat};
use representer::{Error, Interval, Problem};

/// A fit with a coefficient for every row, zeros included.
struct Solution {
    a: Vec<f64>,
    b: Vec<f64>,
    f: Vec<f64>,
}

fn solution_of(problem: &Problem) -> Solution {
    let fit = problem.fit().unwrap();
    let (model, mut a) = (fit.model(), vec![0.0; problem.y().len()]);
    let machine = &model.machines()[0];
    model.support_rows().iter().zip(machine.coefficients()).for_each(|(&row, &value)| a[row] = value);
    Solution { a, b: machine.bias().to_vec(), f: fit.fitted_values().unwrap().to_vec() }
}

fn solve(k: &DMatrix<f64>, y: &[f64], loss: impl Loss + 'static, c: f64, bias: Bias) -> Solution {
    solution_of(&Problem::builder(k, y).kernel(Precomputed).loss(loss).c(c).bias(bias).build().unwrap())
}

fn identity(n: usize) -> DMatrix<f64> {
    DMatrix::identity(n, n)
}

/// The kernel matrix of `n` equal points.
fn ones(n: usize) -> DMatrix<f64> {
    DMatrix::from_element(n, n, 1.0)
}

/// `Σ ∂f_i/∂y_i` without a bias, by refitting with each target moved by `step`.
fn divergence(k: &DMatrix<f64>, y: &[f64], loss: Piecewise, c: f64, step: f64) -> f64 {
    let fitted = |y: &[f64]| solve(k, y, loss, c, Bias::None).f;
    let slope = |i: usize| {
        let mut moved = y.to_vec();
        moved[i] += step;
        (fitted(&moved)[i] - fitted(y)[i]) / step
    };
    (0..y.len()).map(slope).sum()
}

/// `S(z) = s·T(s·(y + z))` for the hinge with `C = 1`, where `s = y`.
fn hinge_map(y: f64, z: f64) -> f64 {
    y * Piecewise::hinge().map(y * (y + z), 1.0, 1.0).alpha
}

#[test]
fn erratum_01_the_printed_soft_loss_is_not_convex() {
    let printed = |d: f64, r: f64| if r <= 1.0 / d { d * d * r * r / 2.0 } else { r - 1.0 / d + 0.5 };
    let [start, middle, end] = [0.0, 0.25, 0.5].map(|r| printed(4.0, r));
    assert_eq!([start, middle, end], [0.0, 0.5, 0.75]);
    assert!(middle > start.midpoint(end));
    assert_abs_diff_eq!(printed(1e12, 1.0), 1.5, epsilon = 1e-11);

    for loss in [Piecewise::soft_epsilon_insensitive(0.0, 4.0).unwrap(), Piecewise::soft_hinge(4.0).unwrap()] {
        assert_eq!([0.0, 0.25, 0.5].map(|r| loss.value(r)), [0.0, 0.125, 0.375]);
    }
    assert_abs_diff_eq!(Piecewise::soft_epsilon_insensitive(0.0, 1e12).unwrap().value(1.0), 1.0, epsilon = 1e-11);
}

#[test]
fn erratum_02_the_printed_soft_map_jumps() {
    let (c, d, knot, just_below) = (2.0, 1.0, 3.0, 3_f64.next_down());
    let printed = |eta: f64| if eta < 1.0 / d + c { eta / (1.0 / d + 1.0) } else { c };
    assert_abs_diff_eq!(printed(just_below), 1.5, epsilon = 1e-15);
    assert_eq!(printed(knot), 2.0);

    let loss = Piecewise::soft_epsilon_insensitive(0.0, d).unwrap();
    assert_abs_diff_eq!(loss.map(just_below, 1.0, c).alpha, 2.0, epsilon = 1e-15);
    assert_abs_diff_eq!(loss.map(knot, 1.0, c).alpha, 2.0, epsilon = 1e-15);
    assert_abs_diff_eq!(loss.map(1.0, 1.0, c).slope, 1.0 / (1.0 + 1.0 / (c * d)), epsilon = 1e-15);
}

#[test]
fn erratum_03_hubers_degrees_of_freedom_do_not_involve_its_threshold() {
    let (c, d) = (1.0, 2.0);
    let printed = 1.0 / (1.0 / (d * c) + 1.0);
    assert_abs_diff_eq!(printed, 2.0 / 3.0, epsilon = 1e-15);

    let df = |loss| divergence(&ones(1), &[1.0], loss, c, 0.01);
    assert_abs_diff_eq!(df(Piecewise::huber(d).unwrap()), 0.5, epsilon = 1e-9);
    assert_abs_diff_eq!(df(Piecewise::soft_epsilon_insensitive(0.0, d).unwrap()), printed, epsilon = 1e-9);
}

#[test]
fn erratum_04_the_symmetric_logistic_inverse_has_the_wrong_sign() {
    let (c, epsilon, a) = (1.0, 0.5_f64, 0.5);
    let root = (a * a + (c * c - a * a) / epsilon.cosh().powi(2)).sqrt();
    let logarithms = ((c - a) / (root + a)).ln() - epsilon.cosh().ln();
    let (printed, right) = (a + logarithms, a - logarithms);
    assert_abs_diff_eq!(printed, -0.6614, epsilon = 5e-5);
    assert_abs_diff_eq!(right, 1.6614, epsilon = 5e-5);

    let loss = SymmetricLogistic::new(epsilon).unwrap();
    assert_abs_diff_eq!(loss.map(right, 1.0, c).alpha, a, epsilon = 1e-14);
    assert!(loss.map(printed, 1.0, c).alpha < 0.0);
}

#[test]
fn erratum_05_the_bias_takes_the_sign_of_the_label() {
    let (y, c) = ([1.0, 1.0, -1.0], 10.0);
    let Solution { a, b, .. } = solve(&identity(3), &y, Piecewise::hinge(), c, Bias::Constant);
    assert_abs_diff_eq!(b[0], 1.0 / 3.0, epsilon = 1e-9);
    assert_abs_diff_eq!(y[2] * a[2], 4.0 / 3.0, epsilon = 1e-9);

    // With K = I only the bias is left in η.
    let alpha = |eta: f64| Piecewise::hinge().map(1.0 + eta, 1.0, c).alpha;
    assert_abs_diff_eq!(alpha(-b[0]), 2.0 / 3.0, epsilon = 1e-9);
    assert_abs_diff_eq!(alpha(-y[2] * b[0]), 4.0 / 3.0, epsilon = 1e-9);
}

#[test]
fn erratum_06_a_negative_label_swaps_the_one_sided_derivatives() {
    // The hinge as a function of the margin has its kink at 1, with these slopes.
    let (y, kink, left, right) = (-1.0, 1.0, -1.0, 0.0);
    let end = |slope: f64| -(kink / y + y * slope);
    assert_eq!([end(right), end(left)], [1.0, 0.0]);
    assert_eq!([end(left), end(right)], [0.0, 1.0]);

    // S is affine on [0, 1], and flat on either side.
    assert_eq!([-0.5, 0.0, 0.25, 1.0, 1.5].map(|z| hinge_map(y, z)), [-1.0, -1.0, -0.75, 0.0, 0.0]);
}

#[test]
fn erratum_07_the_derivative_does_not_multiply_the_kink() {
    let (kink, c) = (0.5, 1.0);
    let loss = Piecewise::epsilon_insensitive(kink).unwrap();
    let Interval { low, high } = loss.derivatives(kink);
    assert_eq!([high, low].map(|slope| -(kink + c) * slope), [-1.5, 0.0]);
    assert_eq!([high, low].map(|slope| -(kink + c * slope)), [-1.5, -0.5]);

    let slopes = [-1.51, -1.49, -0.51, -0.49, -0.01].map(|eta| loss.map(eta, 1.0, c).slope);
    assert_eq!(slopes, [0.0, 1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn erratum_08_the_smooth_objective_is_not_strictly_convex_with_a_bias() {
    // One point with y = 0. Theorem 2 needs δ < 1 here.
    let (loss, delta) = (Piecewise::epsilon_insensitive(0.1).unwrap(), 0.5);
    let strip = |z: f64, k: i32| loss.map(z * (f64::from(k) + 0.5) / 1e3, delta, 1.0).alpha * z / 1e3;
    let integral = |z: f64| (0..1000).map(|k| strip(z, k)).sum::<f64>();
    let phi = |z: f64, b: f64| integral(z) + (z + b).powi(2) / (2.0 * (1.0 - delta));
    for b in [-0.1, -0.03, 0.0, 0.05, 0.1] {
        assert_eq!(phi(-b, b), 0.0);
    }
    assert_abs_diff_eq!(phi(-0.2, 0.2), 0.01, epsilon = 1e-12);
}

#[test]
fn erratum_09_k_times_lambda_is_not_semidefinite() {
    let (k, lambda) = (Matrix2::new(1.0, 9.0, 9.0, 100.0), Matrix2::new(1.0, 0.0, 0.0, 0.0));
    let (d, diagonal) = (Vector2::new(1.0, -1.0), Matrix2::from_diagonal(&k.diagonal()));
    let b: Matrix2<f64> = Matrix2::identity() + (k - diagonal) * lambda;
    assert!(k.cholesky().is_some());
    assert_eq!(d.dot(&(k * lambda * d)), -8.0);
    assert_eq!(d.dot(&(b * d)), -7.0);

    // The repaired proof multiplies by Λd.
    assert_eq!((lambda * d).dot(&(b * d)), 1.0);
    assert_eq!(b.determinant(), 1.0);
}

#[test]
fn erratum_10_a_unique_solution_can_have_no_active_point() {
    let (loss, y) = (Ultraflat::new(1.0, 1.0).unwrap(), Vector2::new(-1.0, 1.0));
    // P = 0 needs h = 0, and then b = 0.
    let objective = |b: f64| y.map(|y| loss.value(y - b)).sum();
    assert_eq!(objective(0.0), 0.0);
    assert!([-1.0, -0.01, 0.01, 1.0].into_iter().all(|b| objective(b) > 0.0));

    // There η = y. With K = I, B = I and Theorem 4's fraction is 1ᵀΛ²1 / 1ᵀΛ1.
    let lambda = y.map(|eta| loss.map(eta, 1.0, 1.0).slope);
    assert_eq!(lambda, Vector2::zeros());
    assert!((lambda.dot(&lambda) / lambda.sum()).is_nan());
}

#[test]
fn erratum_11_the_rank_is_not_a_sum_of_derivatives() {
    let (k, loss) = (ones(3), Piecewise::epsilon_insensitive(0.1).unwrap());
    assert_eq!(k.rank(1e-9), 1);
    assert_abs_diff_eq!(divergence(&k, &[1.0; 3], loss, 10.0, 0.01), 3.0, epsilon = 1e-8);
    assert_abs_diff_eq!(divergence(&k, &[1.0; 3], loss, 10.0, -0.01), 0.0, epsilon = 1e-8);
}

#[test]
fn erratum_12_a_zero_on_the_diagonal_needs_another_rho() {
    let (x, c) = ([[0.0], [1.0]], 2.0);
    let builder = Problem::builder(&x, [1.0, -1.0]).kernel(Linear).loss(Piecewise::hinge());
    let Solution { a, f, .. } = solution_of(&builder.bias(Bias::None).c(c).build().unwrap());
    assert_eq!((a[0], f[0]), (c, 0.0));

    let diagonal = x[0][0] * x[0][0];
    let printed = (1.0 + diagonal * a[0] - f[0]) / diagonal;
    assert!(printed.is_infinite());
    for rho in [1e-3, 1.0, 1e3] {
        assert_eq!(Piecewise::hinge().map(1.0 - f[0] + rho * a[0], rho, c).alpha, c);
    }
}

#[test]
fn erratum_13_a_solution_need_not_exist() {
    // Two positive rows and h = 0: the objective stays positive, and falls towards 0.
    let objectives = [0.0, 1.0, 10.0, 100.0, 700.0].map(|b| 2.0 * Logistic.value(1.0 - b));
    assert!(objectives.is_sorted_by(|earlier, later| earlier > later));
    assert!(0.0 < objectives[4] && objectives[4] < 1e-300);

    let build = |y: [f64; 2], bias| Problem::builder(&[[0.0], [1.0]], y).loss(Logistic).bias(bias).build();
    assert!(matches!(build([1.0, 1.0], Bias::Constant), Err(Error::OneClass { .. })));
    assert!(matches!(build([-1.0, 1.0], Bias::Linear), Err(Error::NoMinimiser { .. })));
}

#[test]
fn erratum_14_optimal_coefficients_need_not_satisfy_the_inclusion() {
    let Solution { a, f, .. } = solve(&ones(2), &[1.0, 1.0], Piecewise::squared(), 1.0, Bias::None);
    assert_abs_diff_eq!(a[..], [1.0 / 3.0; 2][..], epsilon = 1e-9);

    let other = DVector::from_vec(vec![2.0 / 3.0, 0.0]);
    assert_abs_diff_eq!((ones(2) * &other).as_slice(), &f[..], epsilon = 1e-9);
    assert_abs_diff_eq!(other.dot(&(ones(2) * &other)), a[0] * f[0] + a[1] * f[1], epsilon = 1e-9);
    // Equation 2 asks for a_i = C·(y_i − f_i).
    assert_abs_diff_eq!(other[0] - (1.0 - f[0]), 1.0 / 3.0, epsilon = 1e-9);
}

#[test]
fn erratum_15_the_map_gives_a_and_not_alpha() {
    let (y, z) = (-1.0, 0.5);
    let printed = hinge_map(y, z);
    assert_eq!(printed, -0.5);
    assert!(!Piecewise::hinge().dual_box().contains(printed));
    // Equation 22, with η = y·z.
    assert_eq!((y * printed, 1.0 + y * z), (0.5, 0.5));
}

#[test]
fn erratum_16_a_bias_breaks_the_bound_on_pseudo_margins() {
    let (mut y, c) = ([1.0; 10], 0.01);
    y[9] = -1.0;
    let largest_eta = |bias| {
        let Solution { a, f, .. } = solve(&identity(10), &y, Logistic, c, bias);
        a.iter().zip(f).map(|(a, f)| (a - f).abs()).fold(0.0, f64::max)
    };
    let printed_bound = 10.0 * c;
    assert!(largest_eta(Bias::None) <= printed_bound);
    assert_abs_diff_eq!(largest_eta(Bias::Constant), 2.197, epsilon = 5e-4);
}

#[test]
fn erratum_17_the_exponential_map_has_no_asymptote() {
    for (eta, offset, half_digit) in [(10.0, -2.07, 0.005), (1e3, -6.90, 0.005), (1e6, -13.8, 0.05)] {
        let mapped = Exponential.map(1.0 + eta, 1.0, 1.0);
        assert_abs_diff_eq!(mapped.alpha - eta, offset, epsilon = half_digit);
        assert_abs_diff_eq!(mapped.alpha - eta, -mapped.alpha.ln(), epsilon = 1e-15 * eta);
        assert_abs_diff_eq!(mapped.slope, 1.0, epsilon = 2.0 / eta);
    }
}

#[test]
fn erratum_18_the_estimate_is_biased_without_gaussian_noise() {
    // y = ±1 at even odds has mean 0 and variance 1, so df is the mean of f·y.
    let (loss, c) = (Piecewise::epsilon_insensitive(0.0).unwrap(), 0.5);
    let [below, above] = [-1.0, 1.0].map(|y| y * solve(&ones(1), &[y], loss, c, Bias::None).f[0]);
    assert_abs_diff_eq!(below.midpoint(above), 0.5, epsilon = 1e-12);
    for y in [-1.0, 1.0] {
        assert_abs_diff_eq!(divergence(&ones(1), &[y], loss, c, 0.01), 0.0, epsilon = 1e-9);
    }
}

/// The simultaneous update from `a = 0`, on `n` equal points with `y = K_ij = 1`.
fn iterates(loss: Piecewise, n: usize, c: f64, delta: f64) -> impl Iterator<Item = DVector<f64>> {
    let update = move |a: &DVector<f64>| Some((delta * a - ones(n) * a).map(|z| loss.map(1.0 + z, delta, c).alpha));
    std::iter::successors(Some(DVector::zeros(n)), update)
}

#[test]
fn the_simultaneous_update_diverges_at_delta_one() {
    let run = |delta| iterates(Piecewise::squared(), 3, 10.0, delta).map(|a| a[0]);
    let first: Vec<f64> = run(1.0).take(5).collect();
    assert_abs_diff_eq!(first[..], [0.0, 0.91, -0.74, 2.26, -3.20][..], epsilon = 0.005);
    assert!(run(1.0).nth(100).unwrap().abs() > 1e20);
    // λ_max is 3.
    assert_abs_diff_eq!(run(0.51 * 3.0).nth(1000).unwrap(), 10.0 / 31.0, epsilon = 1e-14);
}

#[test]
fn the_simultaneous_update_cycles_at_delta_one() {
    let run = |delta| iterates(Piecewise::hinge(), 2, 1.0, delta);
    for (step, alpha) in run(1.0).take(20).enumerate() {
        assert_eq!(alpha.as_slice(), [(step % 2) as f64; 2]);
    }
    // λ_max is 2, so δ = 1 is the very edge of the safe range.
    assert_abs_diff_eq!(run(0.51 * 2.0).nth(1000).unwrap().as_slice(), &[0.5; 2][..], epsilon = 1e-14);
}
