//! A kernel as two steps: a sum over the columns, then a function of that sum.

use super::points::{Norm, Points};
use super::{super::COEFFICIENT_ROUNDINGS, SUM_BLOCK};
use crate::kernel::{KernelSpec, Matern};
use crate::numeric::ROUNDING;

/// How one column adds to the sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Metric {
    /// `x·z`.
    Dot,
    /// `‖x‖² + ‖z‖² − 2x·z`, over the centre's non-zeros.
    ExpandedSquares,
    /// `(x − z)²`, over all columns.
    DirectSquares,
    /// `‖x‖₁ + Σ |x − z| − |x|`, over the centre's non-zeros.
    ExpandedManhattan,
    /// `|x − z|`, over all columns.
    DirectManhattan,
}

impl Metric {
    pub fn is_direct(self) -> bool {
        matches!(self, Self::DirectSquares | Self::DirectManhattan)
    }
}

/// The kernel as a function of `q = rate·sum`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Profile {
    /// `(q + offset)^degree`.
    Power { offset: f64, degree: u32 },
    /// `e^(−q)`.
    Exponential,
    /// `p(r)·e^(−r)`, where `r` is `√q` or `q`, and `p` has these coefficients from the constant up.
    Damped { is_rooted: bool, factor: [f64; 4] },
}

impl Profile {
    fn matern(nu: f64) -> Self {
        let [linear, quadratic] = Matern::polynomial(nu);
        Self::Damped { is_rooted: true, factor: [1.0, linear, quadratic, 0.0] }
    }

    /// `q` times the derivative of a decaying profile of degree 2 or less. That is `γ·∂K/∂γ`.
    pub fn differentiated(self) -> Self {
        let (is_rooted, [p0, p1, p2, _]) = match self {
            Self::Damped { is_rooted, factor } => (is_rooted, factor),
            _ => (false, [1.0, 0.0, 0.0, 0.0]),
        };
        let chain = if is_rooted { 0.5 } else { 1.0 };
        Self::Damped { is_rooted, factor: [0.0, p1 - p0, 2.0 * p2 - p1, -p2].map(|term| chain * term) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Recipe {
    pub metric: Metric,
    pub profile: Profile,
    pub rate: f64,
    /// Whether an expanded square under [`CLOSE`] times its two norms is computed again, directly.
    pub repairs_close_pairs: bool,
}

pub(super) const CLOSE: f64 = 1.0 / 256.0;

/// Where expansion would cancel, direct differences are taken up to this width, however sparse the rows are.
const NARROW: f64 = 256.0;

impl Recipe {
    pub fn of(kernel: KernelSpec) -> Option<Self> {
        let (metric, profile, rate) = match kernel {
            KernelSpec::Linear => (Metric::Dot, Profile::Power { offset: 0.0, degree: 1 }, 1.0),
            KernelSpec::Polynomial { gamma, coef0, degree } => {
                (Metric::Dot, Profile::Power { offset: coef0, degree }, gamma)
            }
            KernelSpec::Rbf { gamma } => (Metric::ExpandedSquares, Profile::Exponential, gamma),
            KernelSpec::Laplacian { gamma } => (Metric::ExpandedManhattan, Profile::Exponential, gamma),
            KernelSpec::Matern { gamma, nu } => (Metric::ExpandedSquares, Profile::matern(nu), 4.0 * nu * gamma),
            KernelSpec::CubicSpline { .. } | KernelSpec::Precomputed => return None,
        };
        rate.is_finite().then_some(Self { metric, profile, rate, repairs_close_pairs: false })
    }

    pub fn norm(self) -> Norm {
        if matches!(self.metric, Metric::ExpandedManhattan | Metric::DirectManhattan) {
            Norm::Manhattan
        } else {
            Norm::Squared
        }
    }

    /// Splits off a power of two by which to scale the rows, leaving a rate near 1.
    pub fn take_scale(&mut self) -> f64 {
        let power = if self.norm() == Norm::Squared { 2 } else { 1 };
        let scale = 2_f64.powi(self.rate.log2() as i32 / power);
        self.rate /= scale.powi(power);
        scale
    }

    /// Matérn ½ has a corner at distance 0, where it magnifies the error of an expanded square.
    fn has_corner(self) -> bool {
        self.profile == Profile::matern(0.5)
    }

    /// Switches to direct differences where expansion would cancel badly, or would save nothing.
    pub fn suited_to(self, centres: &Points, width: usize) -> Self {
        let (width, entries) = (width as f64, centres.mean_entries());
        let sizes = || centres.norms.iter().map(|norm| self.rate * norm);
        let cancels =
            sizes().any(|size| size > 1e4) || 4 * sizes().filter(|&size| size > 50.0).count() > centres.norms.len();
        let must = cancels && width <= NARROW.max(8.0 * entries);
        let metric = match self.metric {
            Metric::ExpandedSquares if must || (self.has_corner() && width <= 2.0 * entries) => Metric::DirectSquares,
            Metric::ExpandedManhattan if must || width <= 1.5 * entries => Metric::DirectManhattan,
            metric => metric,
        };
        Self { metric, repairs_close_pairs: self.has_corner() && !metric.is_direct(), ..self }
    }

    /// Bounds the errors of an `f64` product, from the norms of its rows and centres.
    ///
    /// `terms` is the most non-zeros in any row. Every profile of a distance lies in [0, 1], with
    /// `|K′(q)| ≤ 1` (but for the corner), `q·|K′(q)| ≤ 1` and `|dK/d√q| ≤ 1`.
    pub fn errors(self, terms: f64, rows: &[f64], centres: &[f64], coefficients: &[f64]) -> Vec<f64> {
        let weighted = |of: &dyn Fn(f64) -> f64| -> f64 {
            centres.iter().zip(coefficients).map(|(&norm, a)| a.abs() * of(norm)).sum()
        };
        let summing = SUM_BLOCK as f64 + 2.0 + COEFFICIENT_ROUNDINGS;
        if let Profile::Power { offset, degree } = self.profile {
            // By Cauchy–Schwarz, every intermediate value is at most √(K_ii·K_jj).
            let root = |norm: f64| (self.rate * norm + offset).powf(f64::from(degree) / 2.0);
            let factor = ROUNDING * (summing + f64::from(degree) * (terms + 4.0)) * weighted(&root);
            return rows.iter().map(|&norm| factor * root(norm)).collect();
        }
        let own = |norm: f64| {
            let size = self.rate * norm;
            let expansion = ROUNDING * (4.0 * terms + 16.0);
            match self.metric {
                // Only the shift to the origin rounds in proportion to the rows themselves.
                Metric::DirectSquares => ROUNDING * size.sqrt(),
                Metric::DirectManhattan => ROUNDING * size,
                _ if self.repairs_close_pairs => expansion * (size / CLOSE).sqrt(),
                _ => expansion * size,
            }
        };
        let differences = if self.metric.is_direct() || self.repairs_close_pairs { 2.0 * terms + 4.0 } else { 0.0 };
        let profile = 16.0;
        let shared = ROUNDING * (summing + profile + differences);
        let (total, from_centres) = (weighted(&|_| 1.0), weighted(&own));
        rows.iter().map(|&norm| (shared + own(norm)) * total + from_centres).collect()
    }
}
