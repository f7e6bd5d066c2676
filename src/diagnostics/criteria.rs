//! Estimates of the error on new rows, from the training error and the degrees of freedom.

use std::f64::consts::TAU;

/// A regression fit, as the classical criteria see it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Criteria {
    /// `n`: how many rows have weight.
    pub rows: usize,
    /// The weighted mean of the squared residuals.
    pub mean_squared_error: f64,
    /// The degrees of freedom.
    pub df: f64,
}

impl Criteria {
    pub(crate) fn new(residuals_and_weights: impl Iterator<Item = (f64, f64)>, df: f64) -> Self {
        let add = |(rows, squares, total), (r, w): (f64, f64)| (rows + 1, squares + w * r * r, total + w);
        let (rows, squares, total) = residuals_and_weights.fold((0, 0.0, 0.0), add);
        Self { rows, mean_squared_error: squares / total, df }
    }

    /// `1 − df/n`, unless the fit interpolates.
    fn slack(&self) -> Option<f64> {
        Some(1.0 - self.df / self.rows as f64).filter(|&slack| slack > 1e-12)
    }

    /// The variance of the noise, `mse/(1 − df/n)`. `None` if the fit interpolates.
    pub fn sigma2(&self) -> Option<f64> {
        Some(self.mean_squared_error / self.slack()?)
    }

    /// Generalised cross-validation, `mse/(1 − df/n)²`. `None` if the fit interpolates.
    pub fn gcv(&self) -> Option<f64> {
        Some(self.mean_squared_error / self.slack()?.powi(2))
    }

    /// Mallows' Cp, which is Stein's unbiased estimate of the error: `mse + 2σ²·df/n`.
    pub fn cp(&self, sigma2: f64) -> f64 {
        self.mean_squared_error + 2.0 * sigma2 * self.df / self.rows as f64
    }

    /// `−2·ln L + 2·df`, for Gaussian noise of this variance.
    pub fn aic(&self, sigma2: f64) -> f64 {
        self.deviance(sigma2) + 2.0 * self.df
    }

    /// `−2·ln L + df·ln n`, for Gaussian noise of this variance.
    pub fn bic(&self, sigma2: f64) -> f64 {
        self.deviance(sigma2) + (self.rows as f64).ln() * self.df
    }

    fn deviance(&self, sigma2: f64) -> f64 {
        self.rows as f64 * ((TAU * sigma2).ln() + self.mean_squared_error / sigma2)
    }
}
