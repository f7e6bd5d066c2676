//! Reads training data, and poses a problem on it.

use std::path::PathBuf;

use clap::Args;

use super::args::FileArgs;
use super::console;
use super::settings::SettingsArgs;
use crate::data::Features;
use crate::error::Result;
use crate::io::{DataOptions, Dataset, Origin, SavedModel, Schema};
use crate::kernel::KernelName;
use crate::names::named_enum;
use crate::problem::{Problem, ProblemBuilder};

named_enum! {
    /// How features are scaled.
    Scale, "scaling" {
        /// Give each numeric column mean 0 and variance 1
        Standard = "standard",
        /// Use the values as they are
        None = "none",
    }
}

/// The training data and the problem to solve on it.
#[derive(Args)]
pub(super) struct ProblemArgs {
    /// A CSV or LIBSVM file, gzipped or not; - for the standard input
    pub data: PathBuf,

    /// The column to predict [default: the last]
    #[arg(long, value_name = "COL", help_heading = "Data")]
    target: Option<String>,
    /// The column of row weights
    #[arg(long, value_name = "COL", help_heading = "Data")]
    weight: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,…", value_delimiter = ',', help_heading = "Data")]
    drop: Vec<String>,
    /// Columns that hold categories, even if they look like numbers
    #[arg(long, value_name = "COL,…", value_delimiter = ',', help_heading = "Data")]
    categorical: Vec<String>,
    /// How to scale the features [default: standard for tables, none for LIBSVM files]
    #[arg(long, help_heading = "Data")]
    scale: Option<Scale>,
    #[command(flatten)]
    file: FileArgs,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

/// The data that a saved model was fitted on.
#[derive(Args)]
pub(super) struct TrainingArgs {
    /// The file that the model was fitted on; - for the standard input
    pub data: PathBuf,
    /// The column to predict [default: as in training]
    #[arg(long, value_name = "COL", help_heading = "Data")]
    target: Option<String>,
    /// The column of row weights [default: as in training]
    #[arg(long, value_name = "COL", help_heading = "Data")]
    weight: Option<String>,
    /// Columns to leave out, if the model does not name its own
    #[arg(long, value_name = "COL,…", value_delimiter = ',', help_heading = "Data")]
    drop: Vec<String>,
    #[command(flatten)]
    file: FileArgs,
}

/// A checked problem, and the file that it came from.
pub(super) struct Loaded {
    pub problem: Problem,
    pub schema: Schema,
    pub origin: Origin,
    /// The features before scaling, if they are few enough to draw.
    pub drawable: Option<Features>,
}

impl Loaded {
    fn new(
        data: Dataset,
        standardise: bool,
        is_quiet: bool,
        pose: impl FnOnce(ProblemBuilder) -> ProblemBuilder,
    ) -> Result<Self> {
        data.notes.iter().filter(|_| !is_quiet).for_each(|note| console::say("note", note));
        let (schema, drawable) = (data.schema.clone(), (1..=2).contains(&data.x.n_columns()).then(|| data.x.clone()));
        let (builder, origin) = data.into_problem(standardise);
        let problem = pose(builder).build().map_err(|error| origin.locate(error))?;
        Ok(Self { problem, schema, origin, drawable })
    }

    /// A row's target as the file has it.
    pub fn label(&self, value: f64) -> Option<String> {
        let classes = self.problem.formulation().classes.as_ref()?;
        Some(classes.name(classes.position(value)?))
    }
}

impl ProblemArgs {
    pub fn load(&self, allows_lists: bool, is_quiet: bool) -> Result<Loaded> {
        let settings = self.settings.settings(allows_lists)?;
        let options = DataOptions {
            target: self.target.clone(),
            weight: self.weight.clone(),
            drop: self.drop.clone(),
            categorical: self.categorical.clone(),
            precomputed: settings.kernel == Some(KernelName::Precomputed),
            ..self.file.options()
        };
        let data = Dataset::read(&self.data, &options)?;
        let class_weights = self.settings.class_weights(data.class_names.as_deref())?;
        let standardise = self.scale.map_or(matches!(data.schema, Schema::Table(_)), |scale| scale == Scale::Standard);
        Loaded::new(data, standardise, is_quiet, |builder| builder.settings(settings).class_weights(class_weights))
    }
}

impl TrainingArgs {
    pub fn load(&self, model: &dyn SavedModel, is_quiet: bool) -> Result<Loaded> {
        let options = DataOptions {
            target: self.target.clone(),
            weight: self.weight.clone(),
            drop: self.drop.clone(),
            ..self.file.options()
        };
        let data = Dataset::read_for(model, &self.data, &options)?;
        Loaded::new(data, false, is_quiet, |builder| builder.formulation(model.model().formulation().clone()))
    }
}
