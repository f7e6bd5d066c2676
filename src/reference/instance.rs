//! A problem as dense matrices, and what a solution of it is worth.

use nalgebra::{DMatrix, DVector};

use super::Declined;
use super::declined::{require, require_at_most};
use super::matrices::{bias_matrix, bias_size, kernel_matrix, largest};
use crate::Problem;
use crate::loss::{SharedLoss, Task};

/// `minimise Σ c_i·U(u_i) + ½·aᵀKa`, where `u_i = s_i·(y_i − f_i)` and `f = Ka + Ψb`.
///
/// The solvers decline an instance whose fields differ in length. The methods here panic on one, as
/// they do on a solution of another size.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The kernel matrix `K`.
    pub kernel: DMatrix<f64>,
    /// `Ψ`, with a column for each function of the bias. Columns may be collinear.
    pub psi: DMatrix<f64>,
    /// The targets, or ±1 for the two classes.
    pub y: DVector<f64>,
    /// `C` times each row's weight, all positive.
    pub c: DVector<f64>,
    /// The loss `U`.
    pub loss: SharedLoss,
    /// The rows of the [`Problem`] that these stand for. Duplicates are not merged.
    pub rows: Vec<usize>,
}

/// The coefficients of `f = Ka + Ψb`.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// One for each row, signed: `a_i = s_i·α_i`.
    pub a: DVector<f64>,
    /// One for each column of `Ψ`.
    pub b: DVector<f64>,
}

impl Instance {
    /// The most rows, and the most functions in the bias, that [`Instance::new`] takes.
    pub const MAX_ROWS: usize = 2000;

    /// The rows of `problem` that have weight. `classes` is `None` for regression, or else the
    /// positions of the negative and the positive class, whose rows alone are kept.
    ///
    /// # Errors
    ///
    /// Declines above [`Instance::MAX_ROWS`], or if `classes` does not fit the problem.
    pub fn new(problem: &Problem, classes: Option<[usize; 2]>) -> Result<Self, Declined> {
        let formulation = problem.formulation();
        let labels = match (&formulation.classes, classes) {
            (None, None) => None,
            (Some(known), Some([negative, positive])) => {
                let labels = known.labels();
                require(
                    negative != positive && negative.max(positive) < labels.len(),
                    "there is no such pair of classes",
                )?;
                Some([labels[negative], labels[positive]])
            }
            _ => return Err(Declined::NotApplicable("classification takes a pair of classes, regression none".into())),
        };
        let (y, c) = (problem.y(), |row: usize| formulation.c * problem.weights()[row]);
        let is_kept = |&row: &usize| c(row) > 0.0 && labels.is_none_or(|labels| labels.contains(&y[row]));
        let rows: Vec<usize> = (0..y.len()).filter(is_kept).collect();
        require_at_most(rows.len(), Self::MAX_ROWS)?;
        require(bias_size(problem) <= Self::MAX_ROWS, "the bias has too many functions for a dense matrix")?;
        let target = |row: usize| labels.map_or(y[row], |[_, positive]| if y[row] == positive { 1.0 } else { -1.0 });
        Ok(Self {
            kernel: kernel_matrix(problem, &rows),
            psi: bias_matrix(problem, &rows),
            y: DVector::from_fn(rows.len(), |i, _| target(rows[i])),
            c: DVector::from_fn(rows.len(), |i, _| c(rows[i])),
            loss: formulation.loss.clone(),
            rows,
        })
    }

    /// `s_i`: 1 for regression, and `y_i` for classification.
    pub fn sign(&self, i: usize) -> f64 {
        match self.loss.task() {
            Task::Regression => 1.0,
            Task::Classification => self.y[i],
        }
    }

    /// `f = Ka + Ψb`.
    pub fn fitted(&self, solution: &Solution) -> DVector<f64> {
        &self.kernel * &solution.a + &self.psi * &solution.b
    }

    /// `Σ c_i·U(u_i) + ½·aᵀKa`.
    pub fn objective(&self, solution: &Solution) -> f64 {
        self.c.dot(&self.arguments(solution).map(|u| self.loss.value(u))) + self.penalty(&solution.a)
    }

    /// `yᵀa − Σ c_i·U*(t_i) − ½·aᵀKa`, at `t_i = α_i/c_i`: a lower bound on the optimum if `Ψᵀa = 0`.
    pub fn dual_objective(&self, solution: &Solution) -> f64 {
        let a = &solution.a;
        self.y.dot(a) - self.c.dot(&self.slopes(a).map(|t| self.loss.conjugate(t))) - self.penalty(a)
    }

    /// `Σ c_i·(U(u_i) + U*(t_i) − t_i·u_i)`, which is the duality gap if `Ψᵀa = 0`.
    /// It is `+∞` if some `t_i` lies outside the dual box by more than rounding.
    pub fn gap(&self, solution: &Solution) -> f64 {
        let share = |u: f64, t: f64| (self.loss.value(u) + self.loss.conjugate(t) - t * u).abs();
        self.c.dot(&self.arguments(solution).zip_map(&self.slopes(&solution.a), share))
    }

    fn penalty(&self, a: &DVector<f64>) -> f64 {
        a.dot(&(&self.kernel * a)) / 2.0
    }

    /// Each `t_i`, put back in the box if only rounding took it out.
    fn slopes(&self, a: &DVector<f64>) -> DVector<f64> {
        let slopes = self.per_row(|i| self.sign(i) * a[i] / self.c[i]);
        let (dual_box, rounding) = (self.loss.dual_box(), 16.0 * f64::EPSILON * largest(&slopes));
        slopes.map(|t| if (dual_box.clamp(t) - t).abs() <= rounding { dual_box.clamp(t) } else { t })
    }

    /// Each `u_i`.
    pub(super) fn arguments(&self, solution: &Solution) -> DVector<f64> {
        let fitted = self.fitted(solution);
        self.per_row(|i| self.sign(i) * (self.y[i] - fitted[i]))
    }

    /// The nearest `a` whose every `t_i` is in the dual box.
    pub(super) fn clamped(&self, a: &DVector<f64>) -> DVector<f64> {
        let dual_box = self.loss.dual_box();
        self.per_row(|i| dual_box.scaled(self.sign(i) * self.c[i]).clamp(a[i]))
    }

    pub(super) fn n(&self) -> usize {
        self.y.len()
    }

    pub(super) fn per_row(&self, entry: impl Fn(usize) -> f64) -> DVector<f64> {
        DVector::from_fn(self.n(), |i, _| entry(i))
    }

    pub(super) fn has_constant_bias(&self) -> bool {
        self.psi.ncols() == 1 && self.psi.iter().all(|&entry| entry == 1.0)
    }

    /// What every solver asks first. The fields are public, so nothing about them is known.
    pub(super) fn admit(&self, max_rows: usize) -> Result<(), Declined> {
        let n = self.n();
        require_at_most(n, max_rows)?;
        require(n > 0, "there are no rows")?;
        require(self.kernel.shape() == (n, n) && self.psi.nrows() == n && self.c.len() == n, "the sizes differ")?;
        let mut entries = self.kernel.iter().chain(&self.psi).chain(&self.y).chain(&self.c);
        require(entries.all(|entry| entry.is_finite()), "an entry is not finite")?;
        require(self.c.min() > 0.0, "a weight is not positive")?;
        require((0..n).all(|i| self.sign(i).abs() == 1.0), "a label is neither 1 nor -1")
    }
}
