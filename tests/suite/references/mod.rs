//! The reference solvers, against problems solved to 35 digits and against each other.

mod answers;
mod effort;
mod input;
mod linear_programs;
mod theorems;

use nalgebra::{DMatrix, DVector};
use representer::bias::{Basis, Bias};
use representer::loss::{LossSpec, Task};
use representer::reference::{Declined, Instance};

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
