//! Poses a problem on the keys of held rows, and gives its models their features back.

use std::sync::Arc;

use super::kernel::{BiasByKey, ByKey, Register};
use super::link::catching;
use super::rows::{Directory, HeldRows, Summary, keys_of};
use crate::bias::{Bias, SharedBasis};
use crate::certificate::Certified;
use crate::data::Features;
use crate::error::{Error, Result};
use crate::kernel::{KernelName, KernelSpec, Linear};
use crate::memory;
use crate::model::Model;
use crate::problem::{Formulation, Problem, ProblemBuilder, Settings, require_one_feature};
use crate::solver::{FitError, Options};
use crate::verification::Verification;

/// A problem whose rows a cluster holds. Its fits are ordinary ones, but it keeps no checkpoints.
pub struct Distributed {
    /// On the rows' keys.
    pub(super) keyed: Problem,
    /// On their features.
    pub(super) formulation: Formulation,
    pub(super) register: Arc<Register>,
    summary: Arc<Summary>,
}

fn not_built_in() -> Error {
    Error::Settings(
        "a cluster can compute only the built-in kernels of the features; fit this one on one machine".into(),
    )
}

impl HeldRows {
    /// Poses a problem. `configure` may give weights, classes or a loss, but the kernel and the bias
    /// are those of the `settings`. It may not ask for scaling.
    ///
    /// # Errors
    ///
    /// Fails as [`ProblemBuilder::build`] does, on a precomputed kernel, and if the cluster fails.
    pub fn pose(
        &self,
        y: Vec<f64>,
        settings: Settings,
        configure: impl FnOnce(ProblemBuilder) -> ProblemBuilder,
    ) -> Result<Distributed> {
        let is_spline = settings.kernel == Some(KernelName::CubicSpline);
        if is_spline {
            require_one_feature(self.n_columns())?;
        }
        let kernel = |summary: &Summary| {
            settings.kernel_spec(if is_spline { &summary.ranges } else { &summary.moments }, &summary.weights)
        };
        let bias = Arc::new(settings.bias_for(settings.kernel));
        let (keys, guests) = (catching(|| self.keys())?, self.fetch(&[]));
        let builder = configure(Problem::builder(keys, y)).settings(settings);
        let is_strict = !builder.ignores_unused;
        let posed = catching(|| self.pose_with(guests, builder, kernel, bias))?;
        if is_strict {
            settings.require_all_used(posed.formulation.loss.spec(), posed.formulation.kernel.spec())?;
        }
        Ok(posed)
    }

    /// As [`Problem::verify`], for the model's own formulation. `configure` may give weights.
    ///
    /// # Errors
    ///
    /// Fails as that does, on a kernel that is not built in, and if the cluster fails.
    pub fn verify(
        &self,
        y: Vec<f64>,
        configure: impl FnOnce(ProblemBuilder) -> ProblemBuilder,
        model: &Model,
        options: &Options,
    ) -> Result<Verification> {
        let (formulation, vectors) = (model.formulation(), model.support_vectors());
        let spec = formulation.kernel.spec().ok_or_else(not_built_in)?;
        if self.n_columns() != model.n_features() {
            let (found, wanted) = (self.n_columns(), model.n_features());
            return Err(Error::Shape(format!("the rows have {found} features, but the model has {wanted}")));
        }
        catching(|| {
            let rows = formulation.scaling.as_ref().map_or_else(|| self.clone(), |scaling| self.scaled(scaling));
            let unscaled = Formulation { scaling: None, ..formulation.clone() };
            let builder = configure(Problem::builder(rows.keys()?, y)).formulation(unscaled);
            let problem = rows.pose_with(vectors.clone(), builder, |_| spec, formulation.bias.clone())?;
            let found = problem.keyed.verify(&problem.on_keys(model)?, &unwatched(options))?;
            problem.require_unchanged().map(|()| found)
        })
    }

    fn pose_with(
        &self,
        guests: Features,
        builder: ProblemBuilder,
        kernel: impl FnOnce(&Summary) -> KernelSpec,
        bias: SharedBasis,
    ) -> Result<Distributed> {
        if builder.scales() {
            return Err(Error::Settings("a cluster does not standardise its rows; scale them beforehand".into()));
        }
        let keys = &builder.x;
        let directory = Directory::new(keys.rows().chain(keys_of(&guests)?.rows()));
        let register = Arc::new(Register { rows: self.clone(), guests, directory });
        let keyed_bias: SharedBasis = match bias.spec() {
            Some(Bias::None | Bias::Constant) => bias.clone(),
            _ => {
                memory::require(2 * keys.n_rows() * bias.size(self.n_columns()) * size_of::<f64>(), "the bias")?;
                let x = self.fetch(&(0..keys.n_rows()).collect::<Vec<_>>());
                Arc::new(BiasByKey { register: register.clone(), bias: bias.clone(), x })
            }
        };
        // The kernel's defaults need the weights of the classes, so another stands in for it until they are known.
        let keyed = builder.kernel(Linear).shared_bias(keyed_bias).ignore_unused().build()?;
        let summary = Arc::new(self.summary(keyed.weights()));
        let formulation = Formulation { kernel: kernel(&summary).build()?, bias, ..keyed.formulation().clone() };
        Distributed { keyed, formulation: formulation.clone(), register, summary }.with(formulation)
    }
}

impl Distributed {
    /// The loss, kernel, bias, `C` and classes in force.
    pub fn formulation(&self) -> &Formulation {
        &self.formulation
    }

    /// As [`Problem::fit_with`], or [`Problem::fit_from`] if there is a `start`.
    ///
    /// # Errors
    ///
    /// Fails as those do, and if the cluster fails.
    pub fn fit(&self, start: Option<&Model>, options: &Options) -> Result<Certified, FitError> {
        self.solve(|keyed| match start {
            Some(start) => keyed.fit_from(&self.on_keys(start)?, &unwatched(options)),
            None => keyed.fit_with(&unwatched(options)),
        })
    }

    /// As [`Problem::fit_without_slack`].
    ///
    /// # Errors
    ///
    /// Fails as that does, and if the cluster fails.
    pub fn fit_without_slack(&self, options: &Options) -> Result<Certified, FitError> {
        self.solve(|keyed| keyed.fit_without_slack(&unwatched(options)))
    }

    /// The same rows with another loss, kernel and `C`.
    pub(super) fn with(&self, formulation: Formulation) -> Result<Self> {
        let spec =
            formulation.kernel.spec().filter(|&spec| spec != KernelSpec::Precomputed).ok_or_else(not_built_in)?;
        let (register, summary) = (self.register.clone(), self.summary.clone());
        let kernel = ByKey::served(register.clone(), spec, summary.clone(), self.keyed.weights())?;
        Ok(Self {
            keyed: self.keyed.with(formulation.loss.clone(), kernel, formulation.c)?,
            formulation,
            register,
            summary,
        })
    }

    pub(super) fn solve(
        &self,
        solve: impl FnOnce(&Problem) -> Result<Certified, FitError>,
    ) -> Result<Certified, FitError> {
        let on_features = |model: Model| {
            let formulation = Formulation { c: model.formulation().c, ..self.formulation.clone() };
            let vectors = self.register.rows.fetch(model.support_rows());
            model.restated(formulation, vectors)
        };
        catching(|| {
            let outcome = match solve(&self.keyed) {
                Ok(fit) => Ok(fit.restated(on_features)),
                Err(FitError::Unfinished(fit)) => Err(FitError::Unfinished(Box::new(fit.restated(on_features)))),
                invalid => return invalid,
            };
            self.require_unchanged()?;
            outcome
        })
    }

    /// A shard that was lost and loaded again may hold other rows, of which a certificate would be false.
    fn require_unchanged(&self) -> Result<()> {
        if self.register.rows.keys()? == *self.keyed.x() {
            return Ok(());
        }
        Err(Error::Shape("a block of rows was loaded again and had changed; make the loading repeatable".into()))
    }

    fn on_keys(&self, model: &Model) -> Result<Model> {
        let Formulation { kernel, bias, .. } = self.keyed.formulation().clone();
        let formulation = Formulation { kernel, bias, scaling: None, ..model.formulation().clone() };
        Ok(model.clone().restated(formulation, keys_of(model.support_vectors())?))
    }
}

/// A checkpoint's model would have keys for support vectors.
pub(super) fn unwatched(options: &Options) -> Options {
    Options { checkpoint: None, ..options.clone() }
}
