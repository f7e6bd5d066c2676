//! Figures for a person to review with `cargo insta review`, rounded so that any processor gives the same.

use representer::kernel::Rbf;
use representer::loss::{LossName, LossSpec, Task};
use representer::oracle::Solver;
use representer::{Options, Problem, Settings};

/// Five decimals, and no minus sign on a zero.
fn cell(value: f64) -> String {
    format!("{:>10.5}", (value * 1e5).round() / 1e5 + 0.0)
}

#[test]
fn the_map_of_each_example_in_the_paper() {
    let (epsilon, sharpness) = (0.5, 2.0);
    let examples = [
        LossSpec::Squared,
        LossSpec::Huber { delta: 0.5 },
        LossSpec::EpsilonInsensitive { epsilon },
        LossSpec::SoftEpsilonInsensitive { epsilon, sharpness },
        LossSpec::SymmetricLogistic { epsilon },
        LossSpec::Ultraflat { epsilon, sharpness },
        LossSpec::Logistic,
        LossSpec::Hinge,
        LossSpec::SoftHinge { sharpness },
        LossSpec::Exponential,
    ];
    let etas = [-4.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 4.0];
    let mut table = format!("S̃(η) with δ·K_ii = 1 and C = 2\n\n{}  η\n", etas.map(cell).concat());
    for (k, spec) in examples.into_iter().enumerate() {
        let (loss, shift) = (spec.build().unwrap(), f64::from(spec.name().task() == Task::Classification));
        let values = etas.map(|eta| cell(loss.map(eta + shift, 1.0, 2.0).alpha)).concat();
        table += &format!("\n{values}  Example {}: {spec:?}", k + 1);
    }
    insta::assert_snapshot!(table);
}

#[test]
fn a_reference_fit_for_each_loss() {
    let (x, amounts) = ([[-2.0], [-1.25], [-0.5], [0.0], [0.75], [1.5], [2.5]], [-0.8, -1.1, 0.4, -0.3, 0.9, 3.0, 0.6]);
    let mut text = "The fixed-point solver, with the RBF kernel, γ = 0.5, C = 2 and a constant bias".to_owned();
    for &loss in LossName::ALL {
        let y = amounts.map(|y: f64| if loss.task() == Task::Classification { y.signum() } else { y });
        let builder = Problem::builder(&x, y).settings(Settings { loss: Some(loss), ..Settings::default() });
        let problem = builder.kernel(Rbf::new(0.5).unwrap()).c(2.0).build().unwrap();
        let fit = Solver::FixedPoint.fit(&problem, &Options::default()).unwrap();
        let row = |values: &[f64]| values.iter().copied().map(cell).collect::<String>();
        let (objective, bias) = (cell(fit.certificate().objective()), row(fit.model().machines()[0].bias()));
        text += &format!("\n\n{loss}\nP{objective}\nb{bias}\ny{}\nf{}", row(&y), row(fit.fitted_values().unwrap()));
    }
    insta::assert_snapshot!(text);
}
