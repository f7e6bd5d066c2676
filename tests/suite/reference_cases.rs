//! Problems solved to 35 digits by `tests/data/make_cases.py`, which never uses the fixed-point map.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use representer::{Features, Options, Problem, Settings};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    #[serde(flatten)]
    pub choices: Choices,
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
    x_new: Vec<Vec<f64>>,
    pub expected: Expected,
}

#[derive(Deserialize)]
pub struct Choices {
    pub loss: Value,
    pub kernel: Value,
    pub bias: String,
    #[serde(rename = "C")]
    pub c: f64,
}

#[derive(Deserialize)]
pub struct Expected {
    pub objective: f64,
    pub df: Option<f64>,
    pub fitted: Option<Vec<f64>>,
    predicted: Option<Vec<f64>>,
    pub coefficients: Option<Vec<f64>>,
    pub bias_coefficients: Option<Vec<f64>>,
}

impl Choices {
    fn settings(&self) -> Settings {
        let (loss, kernel) = (&self.loss, &self.kernel);
        Settings {
            loss: loss["name"].as_str().map(|name| name.parse().unwrap()),
            epsilon: loss["epsilon"].as_f64(),
            delta: loss["delta"].as_f64(),
            sharpness: loss["sharpness"].as_f64(),
            quantile: loss["quantile"].as_f64(),
            kernel: kernel["name"].as_str().map(|name| name.parse().unwrap()),
            gamma: kernel["gamma"].as_f64(),
            degree: kernel["degree"].as_u64().map(|degree| degree as u32),
            coef0: kernel["coef0"].as_f64(),
            nu: kernel["nu"].as_f64(),
            bias: Some(self.bias.parse().unwrap()),
            c: Some(self.c),
        }
    }
}

fn features(rows: &[Vec<f64>]) -> Features {
    Features::dense(rows.concat(), rows[0].len()).unwrap()
}

impl Case {
    pub fn problem(&self) -> Problem {
        let weights = self.weights.clone().unwrap_or_else(|| vec![1.0; self.y.len()]);
        let builder = Problem::builder(features(&self.x), self.y.clone()).weights(weights);
        builder.settings(self.choices.settings()).build().unwrap()
    }
}

/// `REPRESENTER_CASES` names another file from the same script.
pub fn cases() -> Vec<Case> {
    let path = std::env::var("REPRESENTER_CASES").unwrap_or_else(|_| "tests/data/reference.json".into());
    let cases: Vec<Case> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(cases.len(), 73);
    cases
}

#[test]
fn every_reference_case_is_certified_and_exact() {
    for case in cases() {
        println!("{}", case.name);
        let fit = case.problem().fit_with(&Options { tol: 1e-7, ..Options::default() }).unwrap();
        let (model, expected) = (fit.model(), &case.expected);
        assert_relative_eq!(fit.certificate().objective(), expected.objective, max_relative = 1e-8, epsilon = 1e-20);
        for (rows, values) in [(&case.x, &expected.fitted), (&case.x_new, &expected.predicted)] {
            if let Some(values) = values {
                assert_abs_diff_eq!(model.decision(&features(rows)).unwrap().as_slice(), &values[..], epsilon = 1e-6);
            }
        }
        let machine = &model.machines()[0];
        if let Some(b) = &expected.bias_coefficients {
            assert_abs_diff_eq!(machine.bias(), &b[..], epsilon = 1e-6);
        }
        if let Some(expected) = &expected.coefficients {
            let a = crate::support::coefficients(model, case.y.len()).0;
            assert_abs_diff_eq!(a[..], expected[..], epsilon = 1e-6 * case.choices.c);
        }
    }
}
