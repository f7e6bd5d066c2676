//! Checks a loss of your own with the oracle. In your crate, make `main` a test.

use representer::Interval;
use representer::loss::{Loss, Task};
use representer::oracle::{self, Case, Tally};

/// Squared error that counts `level` above the fit and `1 − level` below it.
#[derive(Clone, Copy, Debug)]
struct Expectile {
    level: f64,
}

impl Expectile {
    fn weight(&self, side: f64) -> f64 {
        if side > 0.0 { self.level } else { 1.0 - self.level }
    }
}

impl Loss for Expectile {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn value(&self, u: f64) -> f64 {
        self.weight(u) * u * u
    }

    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(2.0 * self.weight(u) * u)
    }

    fn knots(&self) -> Vec<f64> {
        vec![0.0]
    }

    fn conjugate(&self, t: f64) -> f64 {
        t * t / (4.0 * self.weight(t))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let loss = Expectile { level: 0.8 };
    // The methods must agree with each other: convexity, Fenchel–Young, and the laws of the map.
    oracle::laws::check_loss(&loss, 10_000)?;

    // The production solver and the references must agree on problems that use it.
    let mut tally = Tally::default();
    for case in (0..100).map(Case::from_seed) {
        let check = oracle::crosscheck(&case.builder()?.loss(loss).build()?, &Default::default())?;
        assert!(check.agree(), "{:?} on {case:?}", check.disagreements);
        tally.count(check.is_compared());
    }
    tally.require_skips_under(0.05)?;
    println!("{loss:?} obeys every law, and the solvers agree on {} problems", tally.checked);
    Ok(())
}

#[test]
fn the_expectile_loss_passes_the_oracle() {
    main().unwrap();
}
