//! Writes a model for `svm-predict`, and beside it what that format cannot hold.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{LibsvmSchema, coefficient_column, pairs};
use crate::bias::Bias;
use crate::data::Scaling;
use crate::error::{Error, Result};
use crate::io::{SavedModel, Schema, write_atomically};
use crate::kernel::KernelSpec;
use crate::model::{Machine, Model};
use crate::problem::Classes;

/// A model in LIBSVM's format, with every digit. Under any loss it is the same function, written as
/// a C-SVC or ε-SVR model.
#[derive(Clone, Debug)]
#[non_exhaustive]
///
/// ```
/// use representer::io::{LibsvmExport, LibsvmModel, ModelFile, SavedModel};
///
/// let fit = representer::Problem::builder(&[[1.0], [2.0], [3.0]], [0.5, 2.2, 1.0]).build()?.fit()?;
/// let export = LibsvmExport::new(&ModelFile::certified(fit))?;
/// let read = LibsvmModel::from_text("model", &export.model, &Default::default())?;
/// assert_eq!(read.model().n_features(), 1);
/// # Ok::<(), representer::FitError>(())
/// ```
pub struct LibsvmExport {
    /// The model file.
    pub model: String,
    /// For `svm-scale -r`, if the model scales its features.
    pub range: Option<String>,
    /// JSON that says what each index and label stands for, if the model was fitted on a table or
    /// has labels that are not whole numbers.
    pub encoding: Option<String>,
}

fn refusal(cause: &str) -> Error {
    Error::Settings(format!("LIBSVM's format cannot hold this model: {cause}"))
}

impl LibsvmExport {
    /// Converts a model.
    ///
    /// # Errors
    ///
    /// Fails on a kernel that LIBSVM lacks, a bias with more than a constant, or a scaling of index 0.
    pub fn new(saved: &dyn SavedModel) -> Result<Self> {
        let (model, formulation) = (saved.model(), saved.model().formulation());
        if !matches!(formulation.bias.spec(), Some(Bias::None | Bias::Constant)) {
            return Err(refusal("its only bias is a constant; fit with --bias constant"));
        }
        let indices = match saved.schema() {
            Some(&Schema::Libsvm(schema)) => schema,
            _ => LibsvmSchema::ONE_BASED,
        };
        let mut scaled = formulation.scaling.iter().flat_map(Scaling::columns);
        if scaled.any(|(column, ..)| indices.index_of(column) == 0) {
            return Err(refusal(
                "svm-scale cannot scale index 0; number the features from 1, or fit with --scale none",
            ));
        }
        let svm_type = if formulation.classes.is_some() { "c_svc" } else { "epsilon_svr" };
        let body = match &formulation.classes {
            Some(classes) => classifier(model, classes, indices),
            None => regression(model, indices),
        };
        Ok(Self {
            model: format!("svm_type {svm_type}\n{}{body}", kernel_lines(formulation.kernel.spec())?),
            range: formulation.scaling.as_ref().map(|scaling| range(scaling, indices)),
            encoding: encoding(saved),
        })
    }

    fn beside(&self, path: &Path) -> [(PathBuf, Option<&str>); 2] {
        [("range", &self.range), ("encoding.json", &self.encoding)]
            .map(|(extension, text)| (path.with_added_extension(extension), text.as_deref()))
    }

    /// Each file's path and text, for a model at `path`. The model is last.
    pub fn files(&self, path: &Path) -> Vec<(PathBuf, &str)> {
        let beside = self.beside(path).into_iter().filter_map(|(path, text)| Some((path, text?)));
        beside.chain([(path.to_owned(), self.model.as_str())]).collect()
    }

    /// The files beside `path` that an earlier export left, and that must not be used with this model.
    #[cfg(feature = "cli")]
    pub(crate) fn stale_files(&self, path: &Path) -> Vec<PathBuf> {
        self.beside(path)
            .into_iter()
            .filter(|(path, text)| text.is_none() && path.exists())
            .map(|file| file.0)
            .collect()
    }

    /// Writes the [files](Self::files), each whole or not at all.
    ///
    /// # Errors
    ///
    /// Fails if one cannot be written.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.files(path)
            .iter()
            .try_for_each(|(path, text)| write_atomically(path, |out| out.write_all(text.as_bytes())))
    }
}

fn kernel_lines(kernel: Option<KernelSpec>) -> Result<String> {
    Ok(match kernel {
        Some(KernelSpec::Linear) => "kernel_type linear\n".into(),
        Some(KernelSpec::Polynomial { gamma, coef0, degree }) => {
            format!("kernel_type polynomial\ndegree {degree}\ngamma {gamma:?}\ncoef0 {coef0:?}\n")
        }
        Some(KernelSpec::Rbf { gamma }) => format!("kernel_type rbf\ngamma {gamma:?}\n"),
        Some(KernelSpec::Precomputed) => "kernel_type precomputed\n".into(),
        other => {
            let name = other.map_or("custom", |spec| spec.name().as_str());
            return Err(refusal(&format!("it has no {name} kernel; fit with rbf, linear, polynomial or precomputed")));
        }
    })
}

fn constant(machine: &Machine) -> f64 {
    machine.bias().first().copied().unwrap_or(0.0)
}

fn regression(model: &Model, indices: LibsvmSchema) -> String {
    let machine = &model.machines()[0];
    let vectors: String = machine.terms().map(|(j, a)| vector_line(model, indices, j, &[a])).collect();
    format!("nr_class 2\ntotal_sv {}\nrho {:?}\nSV\n{vectors}", machine.support().len(), -constant(machine))
}

fn classifier(model: &Model, classes: &Classes, indices: LibsvmSchema) -> String {
    // In the order that settles draws, and without the classes that had no weight.
    let (ranks, mut order) = (model.class_ranks(), Vec::from_iter(0..classes.labels().len()));
    order.retain(|class| model.machines().iter().flat_map(Machine::classes).any(|pair| pair.contains(class)));
    order.sort_by_key(|&class| ranks[class]);

    let (mut rho, mut coefficients) = (Vec::new(), BTreeMap::<(usize, usize), Vec<f64>>::new());
    for [first, second] in pairs(order.len()) {
        let (pair, sign) = if order[first] > order[second] { ([second, first], 1.0) } else { ([first, second], -1.0) };
        let machine = Machine::find(model.machines(), Some(pair.map(|k| order[k])));
        rho.push(-sign * machine.map_or(0.0, constant));
        for (j, a) in machine.into_iter().flat_map(Machine::terms) {
            let (own, other) = if sign * a > 0.0 { (first, second) } else { (second, first) };
            let columns = coefficients.entry((own, j)).or_insert_with(|| vec![0.0; order.len() - 1]);
            columns[coefficient_column(own, other)] += sign * a;
        }
    }
    let list = |values: &mut dyn Iterator<Item = String>| values.collect::<Vec<_>>().join(" ");
    let mut text = format!(
        "nr_class {}\ntotal_sv {}\nrho {}\nlabel {}\n",
        order.len(),
        coefficients.len(),
        list(&mut rho.iter().map(|rho| format!("{rho:?}"))),
        list(&mut order.iter().map(|&class| label(classes, class).to_string())),
    );
    if model.is_logistic() {
        // LIBSVM's probability is 1/(1 + exp(A·f + B)).
        text += &format!("probA{}\nprobB{}\n", " -1".repeat(rho.len()), " 0".repeat(rho.len()));
    }
    let mut counts = (0..order.len()).map(|own| coefficients.range((own, 0)..(own + 1, 0)).count().to_string());
    text += &format!("nr_sv {}\nSV\n", list(&mut counts));
    text.extend(coefficients.iter().map(|(&(_, j), columns)| vector_line(model, indices, j, columns)));
    text
}

fn vector_line(model: &Model, indices: LibsvmSchema, j: usize, coefficients: &[f64]) -> String {
    let (vector, mut line) = (model.support_vectors().row(j), String::new());
    // Writing to a string cannot fail.
    coefficients.iter().for_each(|a| _ = write!(line, "{a:?} "));
    if model.formulation().is_precomputed() {
        _ = write!(line, "0:{} ", vector.get(0) + 1.0);
    } else {
        vector.non_zeros().for_each(|(column, value)| _ = write!(line, "{}:{value:?} ", indices.index_of(column)));
    }
    line + "\n"
}

/// LIBSVM's labels are 32-bit integers. Any others are replaced by their positions.
fn keeps_labels(classes: &Classes) -> bool {
    !classes.are_named() && classes.labels().iter().all(|&label| f64::from(label as i32) == label)
}

fn label(classes: &Classes, class: usize) -> i32 {
    if keeps_labels(classes) { classes.labels()[class] as i32 } else { class as i32 }
}

/// `svm-scale` maps each feature's two values to 0 and 1, and makes those that are not listed 0.
fn range(scaling: &Scaling, indices: LibsvmSchema) -> String {
    let line = |(column, mean, deviation): (usize, f64, f64)| {
        format!("{} {mean:?} {:?}\n", indices.index_of(column), mean + deviation)
    };
    format!("x\n0 1\n{}", scaling.columns().map(line).collect::<String>())
}

fn encoding(saved: &dyn SavedModel) -> Option<String> {
    let formulation = saved.model().formulation();
    let features = match saved.schema() {
        Some(Schema::Table(table)) if !formulation.is_precomputed() => Some(table.features()),
        _ => None,
    };
    let features = features.map(|features| {
        let feature = |(index, (column, category))| json!({ "index": index, "column": column, "category": category });
        (1_usize..).zip(features).map(feature).collect::<Vec<_>>()
    });
    let labels = formulation.classes.as_ref().filter(|classes| !keeps_labels(classes)).map(|classes| {
        let class = |class: usize| json!({ "label": label(classes, class), "class": classes.name(class) });
        (0..classes.labels().len()).map(class).collect::<Vec<_>>()
    });
    (features.is_some() || labels.is_some())
        .then(|| format!("{:#}\n", json!({ "features": features, "labels": labels })))
}
