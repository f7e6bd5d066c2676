//! Reads the model files that `svm-train` writes.

use std::sync::Arc;

use super::data::{number, parse_entries};
use super::header::{Header, damaged};
use super::{LibsvmFlags, LibsvmSchema, coefficient_column, pairs};
use crate::bias::Bias;
use crate::data::{Features, SparseRows};
use crate::error::{Error, Place, Result};
use crate::io::{SavedModel, Schema};
use crate::kernel::KernelSpec;
use crate::loss::{LossSpec, Task};
use crate::model::{Machine, Model};
use crate::problem::{ClassWeights, Classes, Formulation};

/// A C-SVC or ε-SVR model from LIBSVM. It predicts as `svm-predict` does, but its decision value
/// is positive for the larger of two labels, whichever the file lists first.
#[derive(Clone, Debug)]
pub struct LibsvmModel {
    model: Model,
    schema: Option<Schema>,
}

/// The lines below `SV`.
struct SupportVectors {
    /// `width` values for each vector.
    coefficients: Vec<f64>,
    width: usize,
    indexed: Features,
}

impl LibsvmModel {
    /// Reads a model's text. The file lacks `C`, `ε` and the class weights, so they come from
    /// `flags`; prediction does not need them. `name` is for messages.
    ///
    /// # Errors
    ///
    /// Fails on a damaged file, on flags that contradict it, and on ν, one-class and sigmoid models.
    pub fn from_text(name: &str, text: &str, flags: &LibsvmFlags) -> Result<Self> {
        let place = Place::file(name);
        let mut lines = (1..)
            .zip(text.split(if text.contains('\n') { '\n' } else { '\r' }))
            .filter(|(_, text)| !text.trim_ascii().is_empty());
        let header = Header::read(&place, &mut lines)?;
        let (task, kernel) = (header.task(flags)?, header.kernel(flags)?);
        let n_classes = if task == Task::Regression { 2 } else { header.counts("nr_class", 1)?[0] as usize };
        if n_classes < 2 {
            return Err(place.error("the model was trained on a single class, so it has nothing to tell apart"));
        }
        let vectors = SupportVectors::read(&place, lines, header.counts("total_sv", 1)?[0] as usize, n_classes - 1)?;
        let rho = header.numbers("rho", n_classes * (n_classes - 1) / 2)?;
        let (loss, classes, ranks, machines) = match task {
            Task::Regression => {
                let machine = Machine::from_terms(None, vectors.coefficients.iter().copied().enumerate(), &[-rho[0]]);
                (LossSpec::EpsilonInsensitive { epsilon: flags.epsilon() }, None, Vec::new(), vec![machine])
            }
            Task::Classification => {
                let labels = header.numbers("label", n_classes)?;
                let weights =
                    ClassWeights::ByLabel(labels.iter().map(|&label| (label, flags.weight_of(label))).collect());
                let classes = Classes::of_labels(&labels, &weights).map_err(|error| damaged(&place, error))?;
                let positions: Vec<usize> = labels.iter().filter_map(|&label| classes.position(label)).collect();
                let counts = header.counts("nr_sv", n_classes)?;
                if counts.iter().map(|&count| count as usize).sum::<usize>() != vectors.indexed.n_rows() {
                    return Err(damaged(&place, "nr_sv does not add up to total_sv"));
                }
                let mut ranks: Vec<usize> = (0..n_classes).collect();
                ranks.sort_by_key(|&rank| positions[rank]);
                (LossSpec::Hinge, Some(classes), ranks, vectors.contests(&positions, &counts, &rho))
            }
        };
        let in_file = |error: Error| place.error(error.to_string());
        let (loss, bias, c) = (loss.build()?, Arc::new(Bias::Constant), flags.c());
        let formulation =
            Formulation { loss, kernel: kernel.build().map_err(in_file)?, bias, c, classes, scaling: None };
        let (features, n_features, schema) = vectors.features(kernel == KernelSpec::Precomputed, &place)?;
        let model = Model::assemble(formulation, n_features, features, machines).map_err(in_file)?;
        Ok(Self { model: model.with_class_ranks(ranks), schema })
    }
}

impl SavedModel for LibsvmModel {
    fn model(&self) -> &Model {
        &self.model
    }

    fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    fn has_whole_labels(&self) -> bool {
        self.model.formulation().classes.is_some()
    }
}

impl SupportVectors {
    fn read<'a>(
        place: &Place,
        lines: impl Iterator<Item = (u64, &'a str)>,
        total: usize,
        width: usize,
    ) -> Result<Self> {
        let (mut coefficients, mut rows, mut entries) = (Vec::new(), SparseRows::default(), Vec::new());
        for (line, text) in lines {
            let mut fields = text.split_ascii_whitespace();
            for _ in 0..width {
                let fault = |fault| damaged(&place.line(line), format!("a coefficient {fault}"));
                coefficients.push(fields.next().map_or_else(|| Err("is missing".into()), number).map_err(fault)?);
            }
            parse_entries(fields, &mut entries).map_err(|cause| damaged(&place.line(line), cause))?;
            rows.push(entries.iter().copied());
        }
        let indexed = rows.finish(0);
        if indexed.n_rows() != total {
            return Err(damaged(
                place,
                format!("it has {} support vectors, and should have {total}", indexed.n_rows()),
            ));
        }
        Ok(Self { coefficients, width, indexed })
    }

    /// One machine for each pair. `positions` gives our class for each of the file's.
    fn contests(&self, positions: &[usize], counts: &[u32], rho: &[f64]) -> Vec<Machine> {
        let start = |class: usize| counts[..class].iter().map(|&count| count as usize).sum::<usize>();
        let spans: Vec<_> = (0..counts.len()).map(|class| start(class)..start(class + 1)).collect();
        let contest = |([first, second], rho): ([usize; 2], &f64)| {
            let (classes, sign) = match [positions[second], positions[first]] {
                [negative, positive] if negative < positive => ([negative, positive], 1.0),
                [positive, negative] => ([negative, positive], -1.0),
            };
            let terms = [(first, second), (second, first)].into_iter().flat_map(|(own, other)| {
                spans[own]
                    .clone()
                    .map(move |j| (j, sign * self.coefficients[j * self.width + coefficient_column(own, other)]))
            });
            Machine::from_terms(Some(classes), terms, &[-sign * rho])
        };
        pairs(counts.len()).zip(rho).map(contest).collect()
    }

    /// The vectors as a model holds them, the width that they show, and how indices map to columns.
    fn features(&self, is_precomputed: bool, place: &Place) -> Result<(Features, usize, Option<Schema>)> {
        let first_values = || self.indexed.rows().map(|row| row.get(0));
        if is_precomputed {
            if !first_values().all(|id| id.fract() == 0.0 && (1.0..=u32::MAX.into()).contains(&id)) {
                return Err(damaged(
                    place,
                    "each support vector of a precomputed kernel must be 0: and a row's number",
                ));
            }
            let positions = Features::dense(first_values().map(|id| id - 1.0).collect::<Vec<_>>(), 1)?;
            return Ok((positions, first_values().fold(0.0, f64::max) as usize, None));
        }
        let is_zero_based = first_values().any(|value| value != 0.0);
        let schema = if is_zero_based { LibsvmSchema::ZERO_BASED } else { LibsvmSchema::ONE_BASED };
        let features = schema.columns_of(&self.indexed, false, 0);
        let width = features.n_columns();
        Ok((features, width, is_zero_based.then_some(Schema::Libsvm(schema))))
    }
}
