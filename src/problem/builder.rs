//! Collects choices, fills in defaults and checks the whole.

use std::sync::Arc;

use super::classes::distinct;
use super::settings::default_loss;
use super::{ClassWeights, Classes, Formulation, Groups, Problem, Settings, definiteness, existence};
use crate::bias::{Basis, Bias, SharedBasis};
use crate::data::statistics::{spread, weighted_rows};
use crate::data::{Features, Scaling, unusable};
use crate::error::{Error, Result, positive};
use crate::kernel::{Kernel, KernelName, KernelSpec, SharedKernel};
use crate::loss::{Loss, LossName, SharedLoss, Task};
use crate::memory;

/// The bias is held as a dense matrix and solved for directly.
const MAX_BASIS_SIZE: usize = 2000;
/// About what a fit holds, apart from the input and its matrices.
const BYTES_FOR_A_ROW: usize = 400;
const BYTES_FOR_A_VALUE: usize = 24;

/// A problem that has not been checked yet. Start one with [`Problem::builder`].
///
/// ```
/// use representer::kernel::KernelName;
/// use representer::loss::LossName;
/// use representer::{Problem, Settings};
///
/// let settings = Settings { loss: Some(LossName::Huber), kernel: Some(KernelName::Matern), ..Settings::default() };
/// let builder = Problem::builder(&[[10.0], [20.0], [40.0]], [0.5, 2.2, 1.0]).settings(settings);
/// assert!(builder.clone().weights([1.0, 2.0, 1.0]).standardise(&[]).build().is_ok());
/// assert!(builder.c(-1.0).build().unwrap_err().to_string().starts_with("C must be"));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProblemBuilder {
    pub(crate) x: Features,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
    class_weights: ClassWeights,
    class_names: Option<Vec<String>>,
    settings: Settings,
    pub(crate) ignores_unused: bool,
    loss_if_ambiguous: Option<LossName>,
    loss: Option<SharedLoss>,
    kernel: Option<SharedKernel>,
    bias: Option<SharedBasis>,
    c: Option<f64>,
    /// `None` leaves every column as it is.
    unscaled_columns: Option<Vec<usize>>,
    /// A model's scaling and classes, to be kept as they are.
    known_scaling: Option<Scaling>,
    known_classes: Option<Classes>,
}

/// What follows from the target alone.
struct Outcome {
    loss: SharedLoss,
    classes: Option<Classes>,
    weights: Vec<f64>,
    spread: f64,
}

impl ProblemBuilder {
    pub(super) fn new(x: Features, y: Vec<f64>) -> Self {
        Self {
            x,
            y,
            weights: None,
            class_weights: ClassWeights::Equal,
            class_names: None,
            settings: Settings::default(),
            ignores_unused: false,
            loss_if_ambiguous: None,
            loss: None,
            kernel: None,
            bias: None,
            c: None,
            unscaled_columns: None,
            known_scaling: None,
            known_classes: None,
        }
    }

    /// Chooses built-in parts by name. The methods that set one part take precedence.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Lets a parameter pass that does not apply to the loss or the kernel, as a grid of settings may need.
    pub fn ignore_unused(self) -> Self {
        Self { ignores_unused: true, ..self }
    }

    /// Sets the loss: a built-in one or your own.
    pub fn loss(self, loss: impl Loss + 'static) -> Self {
        Self { loss: Some(Arc::new(loss)), ..self }
    }

    /// Sets the kernel: a built-in one or your own.
    pub fn kernel(self, kernel: impl Kernel + 'static) -> Self {
        Self { kernel: Some(Arc::new(kernel)), ..self }
    }

    /// Sets the basis of the bias: a [`Bias`](crate::bias::Bias) or your own.
    pub fn bias(self, bias: impl Basis + 'static) -> Self {
        self.shared_bias(Arc::new(bias))
    }

    /// Sets the basis of the bias from a value that is already shared.
    pub fn shared_bias(self, bias: SharedBasis) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Sets the loss, the kernel and the bias from values that are already shared.
    pub(crate) fn shared(self, loss: SharedLoss, kernel: SharedKernel, bias: SharedBasis) -> Self {
        Self { loss: Some(loss), kernel: Some(kernel), bias: Some(bias), ..self }
    }

    /// Poses the problem that a model was fitted to: its loss, kernel, bias, `C`, class weights and scaling.
    pub fn formulation(self, formulation: Formulation) -> Self {
        let Formulation { loss, kernel, bias, c, classes, scaling } = formulation;
        Self { known_scaling: scaling, known_classes: classes, unscaled_columns: None, ..self }
            .shared(loss, kernel, bias)
            .c(c)
    }

    /// Sets `C`, the weight of the loss against the penalty.
    pub fn c(self, c: f64) -> Self {
        Self { c: Some(c), ..self }
    }

    /// Gives each row a weight. A weight of k counts as k copies of the row, and 0 as none.
    pub fn weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Multiplies each row's weight by one for its class.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// Names the classes: the label `k` stands for `names[k]`.
    pub fn class_names(self, names: Vec<String>) -> Self {
        Self { class_names: Some(names), ..self }
    }

    /// Sets the default loss for a target of 3 to 20 whole numbers, which otherwise has none.
    pub(crate) fn loss_if_ambiguous(self, loss: LossName) -> Self {
        Self { loss_if_ambiguous: Some(loss), ..self }
    }

    /// Gives each column mean 0 and variance 1, in training and in prediction, but for those listed
    /// in `unscaled`. A column that is constant in training is ignored. A precomputed kernel matrix is
    /// never scaled.
    pub fn standardise(self, unscaled: &[usize]) -> Self {
        Self { unscaled_columns: Some(unscaled.to_vec()), ..self }
    }

    pub(crate) fn scales(&self) -> bool {
        self.unscaled_columns.is_some() || self.known_scaling.is_some()
    }

    /// Checks everything.
    ///
    /// # Errors
    ///
    /// Fails on a value that is not finite, a negative weight, sizes that disagree, a single class,
    /// a parameter out of range, an indefinite kernel, or a problem with no minimiser.
    pub fn build(self) -> Result<Problem> {
        let Outcome { loss, classes, weights, spread } = self.outcome()?;
        let Self { mut x, y, settings, .. } = self;
        x.require_usable()?;
        memory::require(BYTES_FOR_A_ROW * y.len() + BYTES_FOR_A_VALUE * x.likely_non_zeros(), "fitting")?;
        let named_kernel = self.kernel.as_ref().map_or(settings.kernel, |kernel| kernel.spec().map(KernelSpec::name));
        let unscaled_columns = self.unscaled_columns.filter(|_| named_kernel != Some(KernelName::Precomputed));
        let scaling = self.known_scaling.or_else(|| Some(Scaling::new(&x, &weights, unscaled_columns?)));
        if let Some(scaling) = &scaling {
            x = scaling.apply(&x)?;
        }
        let kernel = self.kernel.map_or_else(|| settings.kernel_spec(&x, &weights).build(), Ok)?;
        if !self.ignores_unused {
            settings.require_all_used(loss.spec(), kernel.spec())?;
        }
        // A basis that is handed over is taken at its word, whatever the columns mean.
        let named_bias = settings.bias.filter(|_| self.bias.is_none());
        let bias = self.bias.unwrap_or_else(|| Arc::new(settings.bias_for(named_kernel)));
        if (kernel.spec(), named_bias) == (Some(KernelSpec::Precomputed), Some(Bias::Linear)) {
            let fault = "a linear bias needs the features, which a precomputed kernel lacks; use a constant bias";
            return Err(Error::Settings(fault.into()));
        }
        require_fitting_shape(&x, kernel.spec(), bias.as_ref())?;
        let c = positive("C", self.c.unwrap_or(settings.c_for(loss.task(), loss.spec(), spread)))?;
        let pairs = Classes::pairs(classes.as_ref(), &y, &weights)?;
        let row_numbers = (kernel.spec() == Some(KernelSpec::Precomputed))
            .then(|| Features::dense((0..y.len()).map(|i| i as f64).collect::<Vec<_>>(), 1))
            .transpose()?;
        let groups = Groups::new(&x, &y, &weights);
        let formulation = Formulation { loss, kernel, bias, c, classes, scaling };
        let problem = Problem { formulation, x: Arc::new(x), row_numbers, y, weights, groups, pairs };
        require_usable_products(&problem)?;
        definiteness::check(&problem)?;
        existence::check(&problem)?;
        Ok(problem)
    }

    fn outcome(&self) -> Result<Outcome> {
        let mut weights = self.row_weights()?;
        let task = self.loss.as_ref().map(|loss| loss.task()).or(self.settings.loss.map(LossName::task));
        let spread = if task == Some(Task::Classification) { 1.0 } else { spread(&self.y, &weights) };
        let loss = match &self.loss {
            Some(loss) => loss.clone(),
            None => self.settings.loss_spec(self.loss_name(&weights)?, spread).build()?,
        };
        if loss.task() == Task::Regression {
            let conflict = match (&self.class_names, &self.class_weights) {
                (None, ClassWeights::Equal) => return Ok(Outcome { loss, classes: None, weights, spread }),
                (Some(_), _) => "the target is text",
                (None, _) => "there are class weights",
            };
            return Err(Error::Settings(format!(
                "{conflict}, but the loss is for regression; choose a classification loss, such as hinge"
            )));
        }
        let mut classes = Classes::new(&self.y, self.class_names.as_deref(), &weights, &self.class_weights)?;
        if let Some(known) = &self.known_classes {
            classes = classes.weighed_as(known)?;
        }
        for (weight, class) in weights.iter_mut().zip(self.y.iter().filter_map(|&label| classes.position(label))) {
            *weight *= classes.weights()[class];
        }
        require_some_weight(&weights)?;
        Ok(Outcome { loss, classes: Some(classes), weights, spread })
    }

    fn loss_name(&self, weights: &[f64]) -> Result<LossName> {
        match (self.settings.loss, &self.class_names) {
            (Some(name), _) => Ok(name),
            (None, Some(_)) => Ok(LossName::Hinge),
            (None, None) => {
                default_loss(&distinct(weighted_rows(weights).iter().map(|&i| self.y[i])), self.loss_if_ambiguous)
            }
        }
    }

    fn row_weights(&self) -> Result<Vec<f64>> {
        let n = self.x.n_rows();
        let weights = self.weights.clone().unwrap_or_else(|| vec![1.0; n]);
        for (what, values) in [("target", &self.y), ("weight", &weights)] {
            if values.len() != n {
                return Err(Error::Shape(format!("there are {n} rows of features but {} {what}s", values.len())));
            }
            if let Some((row, fault)) = values.iter().enumerate().find_map(|(i, &value)| Some((i, unusable(value)?))) {
                return Err(Error::Row { row, cause: format!("the {what} {fault}") });
            }
        }
        if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
            let cause = format!("the weight is negative ({}); weights must be 0 or more", weights[row]);
            return Err(Error::Row { row, cause });
        }
        if n == 0 {
            return Err(Error::Shape("there are no rows to fit".into()));
        }
        require_some_weight(&weights)?;
        Ok(weights)
    }
}

pub(super) fn require_some_weight(weights: &[f64]) -> Result<()> {
    if weights.iter().any(|&weight| weight > 0.0) { Ok(()) } else { Err(Error::NoWeight) }
}

pub(crate) fn require_one_feature(columns: usize) -> Result<()> {
    if columns == 1 {
        return Ok(());
    }
    Err(Error::Shape(format!(
        "the cubic-spline kernel takes one feature, but there are {columns}; drop the others, or use the rbf kernel"
    )))
}

fn require_fitting_shape(x: &Features, kernel: Option<KernelSpec>, bias: &dyn Basis) -> Result<()> {
    let (rows, columns) = (x.n_rows(), x.n_columns());
    let fault = match kernel {
        Some(KernelSpec::CubicSpline { .. }) if columns != 1 => return require_one_feature(columns),
        Some(KernelSpec::Precomputed) if columns != rows => {
            format!("a precomputed kernel needs one column for each training row, but the matrix is {rows} × {columns}")
        }
        _ if bias.size(columns) > MAX_BASIS_SIZE => format!(
            "the bias has {} functions, above the limit of {MAX_BASIS_SIZE}; use a constant bias",
            bias.size(columns)
        ),
        _ => return Ok(()),
    };
    Err(Error::Shape(fault))
}

/// Checks the numbers that come from combining the input: `C·w` and `ψ(x)`.
pub(super) fn require_usable_products(problem: &Problem) -> Result<()> {
    let Formulation { bias, c, .. } = &problem.formulation;
    let mut psi = vec![0.0; bias.size(problem.x.n_columns())];
    for row in weighted_rows(&problem.weights) {
        let cost = c * problem.weights[row];
        if unusable(cost).or(unusable(1.0 / cost)).is_some() {
            let cause = format!("C times the weight is {cost:e}, too far from 1 to compute with; rescale them");
            return Err(Error::Row { row, cause });
        }
        bias.evaluate(problem.x.row(row), &mut psi);
        if let Some(fault) = psi.iter().find_map(|&value| unusable(value)) {
            return Err(Error::Row { row, cause: format!("a function of the bias {fault}") });
        }
    }
    Ok(())
}
