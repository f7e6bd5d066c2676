//! A user's own loss, kernel and bias, each written from the required methods alone.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use representer::bias::{Basis, Bias};
use representer::io::ModelFile;
use representer::kernel::{Kernel, Rbf};
use representer::loss::{Loss, LossName, Task};
use representer::{Error, Problem, Row, Settings};

use crate::combinations::assert_optimal;
use crate::support::{Bare, Folder, wavy};

#[derive(Debug)]
struct OwnKernel(fn(Row<'_>, Row<'_>) -> f64);

impl Kernel for OwnKernel {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.0(x, z)
    }
}

/// The linear bias of two features, in another basis and with one function too many.
#[derive(Debug)]
struct Skewed;

impl Basis for Skewed {
    fn size(&self, _: usize) -> usize {
        4
    }

    fn evaluate(&self, x: Row<'_>, values: &mut [f64]) {
        values.copy_from_slice(&[x.get(0) + 2.0, x.get(0) - x.get(1), 3.0 * x.get(1), 5.0]);
    }
}

#[test]
fn own_parts_give_the_fit_of_the_built_in_ones() {
    for &loss in LossName::ALL {
        println!("{loss}");
        let (x, y) = wavy(loss.task(), 60, 2, 3);
        let builder = Problem::builder(x.clone(), y).c(20.0);
        let settings = Settings { loss: Some(loss), ..Settings::default() };
        let built_in =
            builder.clone().settings(settings).kernel(Rbf::new(0.7).unwrap()).bias(Bias::Linear).build().unwrap();
        let bare = Bare::new(built_in.formulation().loss.clone());
        assert_eq!(bare.dual_box(), built_in.formulation().loss.dual_box());
        assert_eq!(bare.attains_minimum(), !matches!(loss, LossName::Logistic | LossName::Exponential));

        let kernel = OwnKernel(|x, z| (-0.7 * x.squared_distance(z)).exp());
        let own = builder.loss(bare).kernel(kernel).bias(Skewed).build().unwrap();
        let (expected, found) = (built_in.fit().unwrap(), own.fit().unwrap());
        assert_optimal(&own, &found, 1e-9);
        assert_relative_eq!(found.certificate().objective(), expected.certificate().objective(), max_relative = 1e-10);
        assert_abs_diff_eq!(
            found.model().decision(&x).unwrap(),
            expected.model().decision(&x).unwrap(),
            epsilon = 1e-7
        );
    }
}

#[test]
fn an_own_kernel_must_be_symmetric_and_semidefinite() {
    let (x, y) = wavy(Task::Regression, 30, 2, 1);
    let build = |kernel| Problem::builder(x.clone(), y.clone()).kernel(OwnKernel(kernel)).build().unwrap_err();
    assert!(matches!(build(|x, z| (x.dot(z) - 1.0).tanh()), Error::Indefinite(_)));
    assert!(build(|x, z| x.dot(z) + x.get(0)).to_string().contains("not symmetric"));
}

#[test]
fn a_model_with_own_code_is_not_saved() {
    let (x, y) = wavy(Task::Regression, 30, 2, 1);
    let fit = Problem::builder(x, y).bias(Skewed).build().unwrap().fit().unwrap();
    let path = Folder::new().path("model.json");
    assert!(ModelFile::certified(fit).save(&path).unwrap_err().to_string().contains("a bias of your own"));
}
