//! Small random problems that aim at what breaks solvers.

use std::sync::Arc;

use super::Dice;
use crate::bias::Bias;
use crate::data::Features;
use crate::error::Result;
use crate::kernel::{KernelName, KernelSpec};
use crate::loss::{LossName, LossSpec, Task};
use crate::problem::{Problem, ProblemBuilder};
use crate::reference::Instance;

const MAX_ROWS: usize = 14;

/// A problem of up to 14 rows, with any loss, kernel and bias, and `C` from 1e-6 to 1e6.
///
/// Many have values on a coarse grid, which puts rows exactly on kinks; equal rows, with equal or
/// conflicting targets; rows of zeros, for which `K_ii` can be 0; singular `K`; and zero weights.
#[derive(Clone, Debug)]
pub struct Case {
    /// The rows of features, or of the kernel matrix.
    pub x: Vec<Vec<f64>>,
    /// The targets, or ±1.
    pub y: Vec<f64>,
    /// The row weights.
    pub weights: Vec<f64>,
    /// The loss.
    pub loss: LossSpec,
    /// The kernel.
    pub kernel: KernelSpec,
    /// The bias.
    pub bias: Bias,
    /// The weight of the loss.
    pub c: f64,
}

/// A built-in loss whose widths lie within `decades` powers of ten of ¼, often on a round value.
pub fn random_loss(dice: &mut Dice<'_>, decades: f64) -> LossSpec {
    let name = dice.pick(LossName::ALL);
    let mut width = || if dice.pick(&[true, false]) { 0.25 } else { 0.25 * dice.magnitude(-decades, decades) };
    let (delta, sharpness, epsilon) = (width(), 1.0 / width(), width());
    let epsilon = dice.pick(&[epsilon, epsilon, epsilon, 0.0]);
    match name {
        LossName::Squared => LossSpec::Squared,
        LossName::Huber => LossSpec::Huber { delta },
        LossName::EpsilonInsensitive => LossSpec::EpsilonInsensitive { epsilon },
        LossName::SoftEpsilonInsensitive => LossSpec::SoftEpsilonInsensitive { epsilon, sharpness },
        LossName::SymmetricLogistic => LossSpec::SymmetricLogistic { epsilon },
        LossName::Ultraflat => LossSpec::Ultraflat { epsilon, sharpness },
        LossName::Pinball => LossSpec::Pinball { quantile: dice.pick(&[0.5, 0.25, 0.9, 0.01]) },
        LossName::Hinge => LossSpec::Hinge,
        LossName::SoftHinge => LossSpec::SoftHinge { sharpness },
        LossName::SquaredHinge => LossSpec::SquaredHinge,
        LossName::Logistic => LossSpec::Logistic,
        LossName::Exponential => LossSpec::Exponential,
    }
}

fn random_kernel(dice: &mut Dice<'_>) -> KernelSpec {
    let (name, gamma) = (dice.pick(KernelName::ALL), dice.magnitude(-1.5, 0.5));
    match name {
        KernelName::Linear => KernelSpec::Linear,
        KernelName::Polynomial => {
            KernelSpec::Polynomial { gamma, coef0: dice.pick(&[1.0, 0.0]), degree: dice.pick(&[2, 3, 1]) }
        }
        KernelName::Rbf => KernelSpec::Rbf { gamma },
        KernelName::Laplacian => KernelSpec::Laplacian { gamma },
        KernelName::Matern => KernelSpec::Matern { gamma, nu: dice.pick(&[0.5, 1.5, 2.5]) },
        KernelName::CubicSpline => KernelSpec::CubicSpline { range: [-2.0, 2.0] },
        KernelName::Precomputed => KernelSpec::Precomputed,
    }
}

impl Case {
    /// The case with this number.
    pub fn from_seed(seed: u64) -> Self {
        Self::new(&mut Dice::from_seed(seed))
    }

    /// A case from a few hundred bytes' worth of choices.
    pub fn new(dice: &mut Dice<'_>) -> Self {
        let (loss, kernel, bias) = (random_loss(dice, 1.0), random_kernel(dice), dice.pick(Bias::ALL));
        let c = if dice.pick(&[true, false, false]) { dice.pick(&[1.0, 0.25, 4.0]) } else { dice.magnitude(-6.0, 6.0) };
        let width = if kernel.name() == KernelName::CubicSpline { 1 } else { 1 + dice.below(3) };
        let (is_on_grid, is_weighted, is_degenerate) =
            (dice.pick(&[true, false]), dice.pick(&[false, true]), dice.pick(&[false, true]));
        let value =
            |dice: &mut Dice<'_>| if is_on_grid { (8.0 * dice.signed()).round() / 4.0 } else { 2.0 * dice.signed() };
        let mut case = Self { x: Vec::new(), y: Vec::new(), weights: Vec::new(), loss, kernel, bias, c };
        for i in 0..2 + dice.below(MAX_ROWS - 1) {
            let earlier = dice.below(i);
            let (row, y) = match if is_degenerate && i > 1 { dice.below(6) } else { 0 } {
                3 => (case.x[earlier].clone(), case.y[earlier]),
                4 => (case.x[earlier].clone(), value(dice)),
                5 => (vec![0.0; width], value(dice)),
                _ => ((0..width).map(|_| value(dice)).collect(), value(dice)),
            };
            // The first two rows keep both classes present.
            let is_positive = if i < 2 { i == 1 } else { y > 0.0 };
            case.x.push(row);
            case.y.push(if loss.name().task() == Task::Regression { y } else { 2.0 * f64::from(is_positive) - 1.0 });
            case.weights.push(if is_weighted && i > 1 { dice.pick(&[1.0, 2.0, 3.0, 0.1, 0.0]) } else { 1.0 });
        }
        if kernel == KernelSpec::Precomputed {
            let entry = |x: &[f64], z: &[f64]| crate::numeric::dot(x, z) + crate::numeric::dot(x, z).powi(2) / 8.0;
            case.x = case.x.iter().map(|x| case.x.iter().map(|z| entry(x, z)).collect()).collect();
        }
        case
    }

    /// The features as a matrix.
    pub fn features(&self) -> Result<Features> {
        Features::dense(self.x.concat(), self.x.first().map_or(0, Vec::len))
    }

    /// The problem before it is checked, so that a part can be replaced by your own.
    pub fn builder(&self) -> Result<ProblemBuilder> {
        let builder = Problem::builder(self.features()?, self.y.clone()).weights(self.weights.clone()).c(self.c);
        Ok(builder.shared(self.loss.build()?, self.kernel.build()?, Arc::new(self.bias)))
    }

    /// The problem. For an unchanged case the only error is that there is no minimiser.
    pub fn problem(&self) -> Result<Problem> {
        self.builder()?.build()
    }

    /// The problem as the references see it, if it is valid.
    pub fn instance(&self) -> Option<Instance> {
        let classes = (self.loss.name().task() == Task::Classification).then_some([0, 1]);
        Instance::new(&self.problem().ok()?, classes).ok()
    }
}
