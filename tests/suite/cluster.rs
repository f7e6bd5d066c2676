//! Fits on rows that a cluster holds, against those on one machine.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use representer::cluster::{Cluster, Generation, HeldRows, Letter, Nearby, Shard};
use representer::kernel::{KernelName, KernelSpec};
use representer::loss::{LossName, Task};
use representer::oracle::{Case, Standing};
use representer::problem::ProblemBuilder;
use representer::reference::Solution;
use representer::tune::Search;
use representer::{Features, FitError, Options, Problem, Settings};

use crate::properties::for_cases;
use crate::support::{Random, wavy};

fn in_shards(x: &Features, cuts: &[usize]) -> Nearby {
    let cuts = [&[0], cuts, &[x.n_rows()]].concat();
    Nearby::new(cuts.windows(2).map(|span| x.copy_rows(&(span[0]..span[1]).collect::<Vec<_>>())))
}

fn held(x: &Features, cuts: &[usize]) -> HeldRows {
    HeldRows::new(Arc::new(in_shards(x, cuts)))
}

/// Notes the longest answer, and fails after a number of calls.
struct Watched {
    inner: Nearby,
    longest: AtomicUsize,
    calls_left: AtomicUsize,
}

impl Watched {
    fn new(inner: Nearby, calls: usize) -> Arc<Self> {
        Arc::new(Self { inner, longest: 0.into(), calls_left: calls.into() })
    }
}

impl Cluster for Watched {
    fn sizes(&self) -> Vec<usize> {
        self.inner.sizes()
    }

    fn n_columns(&self) -> usize {
        self.inner.n_columns()
    }

    fn ask(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Vec<Vec<u8>>> {
        if self.calls_left.fetch_sub(1, Ordering::Relaxed) == 0 {
            return Err(io::Error::other("the line is down"));
        }
        let answers = self.inner.ask(generation, letters)?;
        self.longest.fetch_max(answers.iter().map(Vec::len).sum(), Ordering::Relaxed);
        Ok(answers)
    }

    fn derive(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Generation> {
        self.inner.derive(generation, letters)
    }

    fn release(&self, generation: Generation) {
        self.inner.release(generation);
    }
}

#[test]
fn any_problem_in_any_shards_is_optimal_by_the_references_own_matrix() {
    let built_in = |case: &mut Case| {
        if matches!(case.kernel, KernelSpec::Precomputed | KernelSpec::CubicSpline { .. }) {
            case.kernel = KernelSpec::Laplacian { gamma: 0.3 };
        }
    };
    for_cases(0.08, built_in, |case, dice| {
        let (local, instance) = (case.problem().ok()?, case.instance()?);
        let local_fit = local.fit().ok()?;
        let mut cuts = [0; 3].map(|_| dice.below(case.y.len() + 1));
        cuts.sort_unstable();
        let value =
            |name: &str| case.kernel.parameters().into_iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        let settings = Settings {
            kernel: Some(case.kernel.name()),
            gamma: value("gamma"),
            coef0: value("coef0"),
            nu: value("nu"),
            degree: value("degree").map(|degree| degree as u32),
            bias: Some(case.bias),
            ..Settings::default()
        };
        let (rows, options) = (held(local.x(), &cuts), Options::default());
        let same =
            |builder: ProblemBuilder| builder.formulation(local.formulation().clone()).weights(case.weights.clone());
        let fit = rows.pose(case.y.clone(), settings, same).unwrap().fit(None, &options).unwrap();

        let [spread, whole] =
            [&fit, &local_fit].map(|fit| Standing::of(&instance, Solution::of(fit.model(), &instance)));
        spread.require_optimal(&instance).and_then(|()| spread.require_agreement(&whole, &instance)).unwrap();
        assert!(rows.verify(case.y.clone(), same, local_fit.model(), &options).unwrap().certificate.is_certified());
        Some(())
    });
}

#[test]
fn defaults_follow_from_all_the_rows() {
    let (x, y) = wavy(Task::Regression, 200, 1, 3);
    let weights: Vec<f64> = (0..200).map(|i| f64::from(i % 4 * u8::from(i > 20))).collect();
    let rows = held(&x, &[10, 150]);
    for kernel in [KernelName::Rbf, KernelName::CubicSpline] {
        let settings = Settings { kernel: Some(kernel), ..Settings::default() };
        let spread = rows.pose(y.clone(), settings, |builder| builder.weights(weights.clone())).unwrap();
        let local = Problem::builder(x.clone(), y.clone()).settings(settings).weights(weights.clone()).build().unwrap();
        let objectives =
            [spread.fit(None, &Options::default()), local.fit()].map(|fit| fit.unwrap().certificate().objective());
        approx::assert_relative_eq!(objectives[0], objectives[1], max_relative = 1e-9);
    }
    approx::assert_relative_eq!(
        rows.pooled_gamma(&weights).unwrap(),
        Settings::pooled_gamma(&x, &weights),
        max_relative = 1e-12
    );
}

#[test]
fn a_model_with_scaling_is_verified_on_raw_rows() {
    let (x, y) = wavy(Task::Classification, 300, 3, 4);
    let fit = Problem::builder(x.clone(), y.clone()).standardise(&[]).build().unwrap().fit().unwrap();
    let found = held(&x, &[100]).verify(y, |builder| builder, fit.model(), &Options::default()).unwrap();
    assert!(found.certificate.is_certified() && found.feasibility.feasible);
}

#[test]
fn the_client_fetches_few_of_many_rows() {
    let (n, width, mut random) = (60_000, 20, Random(5));
    let y: Vec<f64> = (0..n).map(|i| f64::from(i as u32 % 2)).collect();
    let values: Vec<f64> = (0..n * width).map(|k| random.noise() + y[k / width] * 1.2).collect();
    let x = Features::dense(values, width).unwrap();
    for kernel in [KernelName::Rbf, KernelName::Linear] {
        let cluster = Watched::new(in_shards(&x, &[25_000]), usize::MAX);
        let settings = Settings { kernel: Some(kernel), ..Settings::default() };
        let problem = HeldRows::new(cluster.clone()).pose(y.clone(), settings, |builder| builder).unwrap();
        assert!(problem.fit(None, &Options::default()).unwrap().model().support_rows().len() < 3000);
        assert!(cluster.longest.load(Ordering::Relaxed) < 12_000 * width * 9, "{kernel}");
    }
}

#[test]
fn a_search_finds_what_it_does_on_one_machine() {
    let (x, y) = wavy(Task::Classification, 1000, 2, 6);
    let (search, options) = (Search::default(), Options::default());
    let local = Problem::builder(x.clone(), y.clone()).build().unwrap().tune(&search, &options).unwrap();
    let spread =
        held(&x, &[400]).pose(y, Settings::default(), |builder| builder).unwrap().tune(&search, &options).unwrap();
    assert_eq!(spread.trials.len(), local.trials.len());
    for (one, other) in spread.trials.iter().zip(&local.trials) {
        assert_eq!((one.rows, one.is_chosen), (other.rows, other.is_chosen));
        approx::assert_relative_eq!(one.score, other.score, max_relative = 1e-2);
    }
    let objectives = [spread.fit, local.fit].map(|fit| fit.unwrap().certificate().objective());
    approx::assert_relative_eq!(objectives[0], objectives[1], max_relative = 2e-6);
}

#[test]
fn a_failure_at_any_call_is_an_error() {
    let (x, y) = wavy(Task::Classification, 2500, 2, 7);
    let settings = Settings { loss: Some(LossName::Logistic), ..Settings::default() };
    let fit = |calls: usize| -> Result<_, FitError> {
        HeldRows::new(Watched::new(in_shards(&x, &[900]), calls))
            .pose(y.clone(), settings, |builder| builder)?
            .fit(None, &Options::default())
    };
    let failures: Vec<FitError> = (0..).map_while(|calls| fit(calls).err()).collect();
    assert!(failures.len() > 10);
    assert!(failures.iter().all(|error| error.to_string() == "cannot work on the cluster: the line is down"));
}

#[test]
fn shards_can_be_moved_between_any_two_calls() {
    struct Moving(std::sync::Mutex<Vec<Vec<u8>>>, usize);

    impl Cluster for Moving {
        fn sizes(&self) -> Vec<usize> {
            vec![self.1]
        }

        fn n_columns(&self) -> usize {
            2
        }

        fn ask(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Vec<Vec<u8>>> {
            let shard = Shard::from_bytes(&self.0.lock().unwrap()[generation as usize]).unwrap();
            Ok(letters.iter().map(|letter| shard.answer(&letter.1).unwrap()).collect())
        }

        fn derive(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Generation> {
            let mut all = self.0.lock().unwrap();
            let new = Shard::from_bytes(&all[generation as usize]).unwrap().derive(&letters[0].1).unwrap();
            all.push(new.to_bytes());
            Ok(all.len() as Generation - 1)
        }

        fn release(&self, _: Generation) {}
    }

    let (x, y) = wavy(Task::Classification, 2500, 2, 7);
    let settings = Settings { loss: Some(LossName::Logistic), ..Settings::default() };
    let moving = HeldRows::new(Arc::new(Moving(vec![Shard::new(x.clone(), 0).to_bytes()].into(), 2500)));
    let [moved, still] = [moving, held(&x, &[])].map(|rows| {
        *rows
            .pose(y.clone(), settings, |builder| builder)
            .unwrap()
            .fit(None, &Options::default())
            .unwrap()
            .certificate()
    });
    assert_eq!(moved, still);
}

#[test]
fn what_a_cluster_cannot_do_is_refused() {
    let (x, y) = wavy(Task::Regression, 50, 2, 8);
    let refusal = |settings, configure: fn(ProblemBuilder) -> ProblemBuilder| {
        held(&x, &[20]).pose(y.clone(), settings, configure).err().unwrap().to_string()
    };
    let with_kernel = |kernel| Settings { kernel: Some(kernel), ..Settings::default() };
    assert!(refusal(Settings::default(), |builder| builder.standardise(&[])).contains("scale them beforehand"));
    assert!(refusal(with_kernel(KernelName::Precomputed), |builder| builder).contains("built-in kernels"));
    assert!(refusal(with_kernel(KernelName::CubicSpline), |builder| builder).contains("one feature"));
    assert!(
        refusal(Settings { nu: Some(0.5), ..Settings::default() }, |builder| builder).contains("nu does not apply")
    );
}

#[test]
fn rows_that_change_under_a_fit_get_no_certificate() {
    struct Reloaded([Nearby; 2], AtomicUsize);

    impl Cluster for Reloaded {
        fn sizes(&self) -> Vec<usize> {
            self.0[0].sizes()
        }

        fn n_columns(&self) -> usize {
            self.0[0].n_columns()
        }

        fn ask(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Vec<Vec<u8>>> {
            self.0[self.1.fetch_add(1, Ordering::Relaxed).min(1)].ask(generation, letters)
        }

        fn derive(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Generation> {
            self.0[1].derive(generation, letters)
        }

        fn release(&self, _: Generation) {}
    }

    let [(x, y), (other, _)] = [1, 2].map(|seed| wavy(Task::Regression, 50, 2, seed));
    let rows = HeldRows::new(Arc::new(Reloaded([x, other].map(|x| in_shards(&x, &[20])), 0.into())));
    let outcome = rows.pose(y, Settings::default(), |builder| builder).unwrap().fit(None, &Options::default());
    assert!(outcome.unwrap_err().to_string().contains("had changed"));
}
