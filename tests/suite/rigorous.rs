//! The rigorous enclosures, against objectives in 200-bit arithmetic.

use dashu_float::FBig;
use representer::bias::Bias;
use representer::kernel::KernelSpec;
use representer::loss::{LossName, LossSpec, Task};
use representer::oracle::{Case, Dice, Tally};
use representer::{Interval, Options, Problem};

use crate::reference_cases;
use crate::support::{coefficients, problem_count};

fn big(value: f64) -> FBig {
    FBig::try_from(value).unwrap().with_precision(200).value()
}

fn size(value: FBig) -> FBig {
    value.clone().max(-value)
}

fn kernel(case: &Case, i: usize, j: usize) -> FBig {
    let sum = |term: &dyn Fn(FBig, FBig) -> FBig| {
        case.x[i].iter().zip(&case.x[j]).fold(big(0.0), |sum, (&x, &z)| sum + term(big(x), big(z)))
    };
    let squared_distance = || sum(&|x, z| (x - z).sqr());
    match case.kernel {
        KernelSpec::Linear => sum(&|x, z| x * z),
        KernelSpec::Polynomial { gamma, coef0, degree } => {
            (big(gamma) * sum(&|x, z| x * z) + big(coef0)).powi(degree.into())
        }
        KernelSpec::Rbf { gamma } => (-big(gamma) * squared_distance()).exp(),
        KernelSpec::Laplacian { gamma } => (-big(gamma) * sum(&|x, z| size(x - z))).exp(),
        KernelSpec::Matern { gamma, nu } => {
            let r = (big(2.0 * nu) * squared_distance() * big(2.0 * gamma)).sqrt();
            let factor = match nu {
                0.5 => big(1.0),
                1.5 => big(1.0) + &r,
                _ => big(1.0) + &r + r.sqr() / big(3.0),
            };
            factor * (-r).exp()
        }
        KernelSpec::CubicSpline { range: [low, high] } => {
            let mut positions = [i, j].map(|k| (big(case.x[k][0]) - big(low)) / big(high - low));
            positions.sort();
            let [smaller, larger] = positions;
            smaller.sqr() * (big(3.0) * larger - smaller) / big(6.0)
        }
        KernelSpec::Precomputed => big(case.x[i][j]),
    }
}

fn loss(spec: LossSpec, u: FBig) -> FBig {
    let softplus = |x: FBig| x.clone().max(big(0.0)) + (-size(x)).max(big(-1e4)).exp().ln_1p();
    let ramp = |x: FBig, d: f64| match x {
        x if x <= big(0.0) => big(0.0),
        x if &x * big(d) <= big(1.0) => big(d) * x.sqr() / big(2.0),
        x => x - big(0.5) / big(d),
    };
    match spec {
        LossSpec::Squared => u.sqr() / big(2.0),
        LossSpec::Huber { delta } if size(u.clone()) <= big(delta) => u.sqr() / big(2.0),
        LossSpec::Huber { delta } => big(delta) * (size(u) - big(delta / 2.0)),
        LossSpec::EpsilonInsensitive { epsilon } => (size(u) - big(epsilon)).max(big(0.0)),
        LossSpec::SoftEpsilonInsensitive { epsilon, sharpness } => ramp(size(u) - big(epsilon), sharpness),
        LossSpec::SymmetricLogistic { epsilon } => {
            softplus(&u - big(epsilon)) + softplus(-u - big(epsilon)) - big(2.0) * softplus(big(-epsilon))
        }
        LossSpec::Pinball { quantile } => (big(quantile) * &u).max((big(quantile) - big(1.0)) * u),
        LossSpec::Hinge => u.max(big(0.0)),
        LossSpec::SoftHinge { sharpness } => ramp(u, sharpness),
        LossSpec::SquaredHinge => u.max(big(0.0)).sqr(),
        LossSpec::Logistic => softplus(u - big(1.0)),
        LossSpec::Exponential => (u - big(1.0)).clamp(big(-1e4), big(1e4)).exp(),
        LossSpec::Ultraflat { .. } => unreachable!(),
    }
}

fn objective(case: &Case, matrix: &[Vec<FBig>], a: &[f64], b: &[f64]) -> FBig {
    let row = |(i, entries): (usize, &Vec<FBig>)| {
        let h = entries.iter().zip(a).fold(big(0.0), |sum, (entry, &a)| sum + entry * big(a));
        let sign = if case.loss.name().task() == Task::Regression { 1.0 } else { case.y[i] };
        let u = big(sign) * (big(case.y[i]) - big(b.first().copied().unwrap_or(0.0)) - &h);
        big(case.c) * big(case.weights[i]) * loss(case.loss, u) + big(a[i]) * h / big(2.0)
    };
    matrix.iter().enumerate().map(row).fold(big(0.0), |sum, term| sum + term)
}

/// The 200-bit figure has rounding of its own.
fn holds(Interval { low, high }: Interval, value: &FBig) -> bool {
    let slack = big(1e-45);
    big(low) <= value + &slack && (high == f64::INFINITY || value - slack <= big(high))
}

/// Returns whether the case had a minimiser.
fn check_enclosures(seed: u64) -> bool {
    let (mut case, mut dice) = (Case::from_seed(seed), Dice::from_seed(!seed));
    if case.bias == Bias::Linear {
        case.bias = Bias::Constant;
    }
    if let LossSpec::Ultraflat { epsilon, .. } = case.loss {
        case.loss = LossSpec::SymmetricLogistic { epsilon };
    }
    let Some((problem, fit)) = case.problem().ok().and_then(|problem| Some((problem.clone(), problem.fit().ok()?)))
    else {
        return false;
    };
    let rows = 0..case.y.len();
    let matrix: Vec<Vec<FBig>> = rows.clone().map(|i| rows.clone().map(|j| kernel(&case, i, j)).collect()).collect();
    let (mut a, b) = coefficients(fit.model(), rows.len());
    let best = objective(&case, &matrix, &a, &b);

    // The loose tolerance keeps a disturbed model's own coefficients, infeasible ones too, as the dual point.
    for (noise, tol) in [(0.0, 1e-6), (dice.magnitude(-15.0, -3.0), 0.9), (dice.magnitude(-3.0, 0.0), 1e-6)] {
        a.iter_mut().for_each(|a| *a *= 1.0 + noise * dice.signed());
        let options = Options { tol, ..Options::default() };
        let found = problem.verify_rigorously(&problem.model_of(&a, &b).unwrap(), &options).unwrap();
        let (proof, own) = (found.proof.unwrap(), objective(&case, &matrix, &a, &b));
        assert!(holds(proof.objective, &own), "seed {seed}: {proof:?} misses {own}");
        assert!(
            holds(Interval::new(proof.optimum.low, f64::INFINITY), &best),
            "seed {seed}: {proof:?} is above {best}"
        );
        assert!(
            proof.optimum.low <= proof.optimum.high
                && proof.optimum.high >= fit.certificate().dual_objective() * (1.0 - 1e-15)
        );
        assert!(noise > 0.0 || holds(proof.optimum, &best), "seed {seed}: {proof:?} misses {best}");
    }
    true
}

#[test]
fn the_enclosures_hold_the_objectives_from_200_bit_arithmetic() {
    let mut tally = Tally::default();
    (0..u64::from(problem_count() / 4)).for_each(|seed| tally.count(check_enclosures(seed)));
    tally.require_skips_under(0.02).unwrap();
}

#[test]
fn the_enclosure_of_each_reference_case_is_narrow() {
    let (mut covered, mut widest) = (0, 0.0_f64);
    for case in reference_cases::cases() {
        let problem: Problem = case.problem();
        let found = problem.verify_rigorously(problem.fit().unwrap().model(), &Options::default());
        if case.choices.bias == "linear" || case.choices.loss["name"] == LossName::Ultraflat.as_str() {
            assert!(found.unwrap_err().to_string().contains("does not cover"));
            continue;
        }
        // The file's objective was rounded once.
        let (Interval { low, high }, optimum) = (found.unwrap().proof.unwrap().optimum, case.expected.objective);
        assert!(low <= optimum.next_up() && optimum.next_down() <= high, "{}: {low} {high}", case.name);
        assert!(high - low <= 1e-7 * optimum, "{}: {low} {high}", case.name);
        (covered, widest) = (covered + 1, widest.max((high - low) / optimum));
    }
    println!("{covered} cases, the widest at {widest:e}");
    assert!(covered > 45);
}
