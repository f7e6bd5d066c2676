//! The problem on the chosen rows, smoothed by a proximal term in the dual.
//!
//! With centre `ā` and steps `ρ`, the smoothed primal is convex and differentiable, and is least
//! where `a = S(ρā − f)` and `Ψᵀa = 0`. Repeating that with `ā ← a` is the proximal-point method.

use faer::Mat;
use rayon::prelude::*;

use super::ray::Ray;
use crate::loss::Mapped;
use crate::numeric::linalg::{self, Spectrum};
use crate::numeric::{Sum, TASK_ROWS, add_scaled, dot, gather, max_abs};
use crate::problem::Part;

/// A row with a slope this far below the largest is left out of the linear system.
const NEGLIGIBLE_SLOPE: f64 = 1e-14;

pub(super) struct Smoothed<'a> {
    part: &'a Part<'a>,
    /// The part's rows that may move. Everything else here is indexed by position among them.
    pub rows: Vec<usize>,
    pub basis: Mat<f64>,
    /// The share of the other rows in `basisᵀa`.
    pub fixed_imbalance: Vec<f64>,
    /// Need not be feasible until the end.
    pub a: Vec<f64>,
    pub residuals: Vec<f64>,
    /// How far the bias has moved, along `basis`.
    pub bias_step: Vec<f64>,
    pub centre: Vec<f64>,
    pub rho: Vec<f64>,
}

/// `S` and its slope `Λ` on every row.
pub(super) struct Image {
    pub values: Vec<f64>,
    pub slopes: Vec<f64>,
}

impl Image {
    pub fn active(&self) -> Vec<usize> {
        let least = NEGLIGIBLE_SLOPE * max_abs(&self.slopes);
        (0..self.slopes.len()).filter(|&k| self.slopes[k] > least).collect()
    }
}

/// A way to move the coefficients and the bias.
pub(super) struct Direction {
    pub a: Vec<f64>,
    /// `K` times the change of `a`.
    pub h: Vec<f64>,
    pub bias: Vec<f64>,
    /// The whole change of `f`.
    pub f: Vec<f64>,
}

impl<'a> Smoothed<'a> {
    pub fn new(part: &'a Part<'a>, rows: Vec<usize>, a: &[f64], residuals: &[f64]) -> Self {
        let mut others = a.to_vec();
        rows.iter().for_each(|&i| others[i] = 0.0);
        let basis = linalg::scaled_rows(part.span.orthonormal.as_ref(), &rows, |_| 1.0);
        Self {
            part,
            fixed_imbalance: part.span.imbalance(&others),
            a: gather(a, &rows),
            residuals: gather(residuals, &rows),
            bias_step: vec![0.0; basis.ncols()],
            centre: gather(a, &rows),
            rho: vec![0.0; rows.len()],
            basis,
            rows,
        }
    }

    /// Holds all rows fixed but those at the given positions.
    pub fn narrow(&mut self, kept: &[usize]) {
        let mut others = self.a.clone();
        kept.iter().for_each(|&k| others[k] = 0.0);
        self.fixed_imbalance = self.imbalance(&others);
        self.rows = gather(&self.rows, kept);
        self.basis = linalg::scaled_rows(self.basis.as_ref(), kept, |_| 1.0);
        for values in [&mut self.a, &mut self.residuals, &mut self.centre, &mut self.rho] {
            *values = gather(values, kept);
        }
    }

    #[inline]
    pub fn map(&self, k: usize, residual: f64) -> (f64, f64) {
        let (i, rho) = (self.rows[k], self.rho[k]);
        let sign = self.part.sign(i);
        let Mapped { alpha, slope } = self.part.loss.map(sign * (residual + rho * self.centre[k]), rho, self.part.c[i]);
        (sign * alpha, slope)
    }

    pub fn image(&self) -> Image {
        let (values, slopes) = self
            .residuals
            .par_iter()
            .with_min_len(TASK_ROWS)
            .enumerate()
            .map(|(k, &residual)| self.map(k, residual))
            .unzip();
        Image { values, slopes }
    }

    /// `S` as its tangent at other residuals predicts it.
    pub fn tangent_image(&self, anchors: &[f64]) -> Image {
        let tangent = |(k, &anchor): (usize, &f64)| {
            let (value, slope) = self.map(k, anchor);
            (value + slope * (self.residuals[k] - anchor), slope)
        };
        let (values, slopes) = anchors.iter().enumerate().map(tangent).unzip();
        Image { values, slopes }
    }

    /// The best guess at a coefficient. On an active row `S` would magnify the rounding in `f`.
    pub fn boxed(&self, image: &Image, k: usize) -> f64 {
        self.part.bounds(self.rows[k]).clamp(if image.slopes[k] > 0.0 { self.a[k] } else { image.values[k] })
    }

    /// Moves the centre to the image. Returns how far the old one was pulling `f` off, and the
    /// residuals without that pull.
    pub fn recentre(&mut self, image: &Image) -> (f64, Vec<f64>) {
        let (mut pull, mut anchors) = (0.0_f64, self.residuals.clone());
        for (k, anchor) in anchors.iter_mut().enumerate() {
            let centre = self.boxed(image, k);
            *anchor -= self.rho[k] * (image.values[k] - self.centre[k]);
            pull = pull.max(self.rho[k] * (centre - self.centre[k]).abs());
            self.centre[k] = centre;
        }
        (pull, anchors)
    }

    /// `basisᵀa` over all of the part's rows, with these values on the chosen ones.
    pub fn imbalance(&self, a: &[f64]) -> Vec<f64> {
        let along = |(j, &fixed): (usize, &f64)| {
            Sum::of(self.basis.col_as_slice(j).iter().zip(a).map(|(q, a)| q * a).chain([fixed]))
        };
        self.fixed_imbalance.iter().enumerate().map(along).collect()
    }

    pub fn direction(&self, a: Vec<f64>, h: Vec<f64>, bias: Vec<f64>) -> Direction {
        let mut f = linalg::apply(self.basis.as_ref(), &bias);
        add_scaled(&mut f, 1.0, &h);
        Direction { a, h, bias, f }
    }

    pub fn advance(&mut self, direction: &Direction, length: f64) {
        add_scaled(&mut self.a, length, &direction.a);
        add_scaled(&mut self.residuals, -length, &direction.f);
        add_scaled(&mut self.bias_step, length, &direction.bias);
    }

    /// Moves the bias where no active row holds it, until more rows do or it is at its best.
    /// Newton's equations cannot see those directions. Returns the image and the directions that
    /// they do see; `None` if the rows that may move cannot balance the others.
    pub fn pin_bias(&mut self, mut image: Image) -> Option<(Image, Mat<f64>)> {
        let mut attempts = 2 * self.basis.ncols() + 2;
        loop {
            let on_active = linalg::scaled_rows(self.basis.as_ref(), &image.active(), |_| 1.0);
            let spectrum = Spectrum::new(linalg::cross_product(on_active.as_ref()).as_ref(), 1e-13);
            let pull = linalg::apply(spectrum.null_space().transpose(), &self.imbalance(&image.values));
            let descent = dot(&pull, &pull).sqrt();
            let noise =
                16.0 * f64::EPSILON * (dot(&image.values, &image.values).sqrt() + max_abs(&self.fixed_imbalance));
            if descent <= noise || attempts == 0 {
                return Some((image, spectrum.range().to_owned()));
            }
            attempts -= 1;
            let bias = linalg::apply(spectrum.null_space(), &pull).iter().map(|pull| pull / descent).collect();
            let direction = self.direction(vec![0.0; self.rows.len()], vec![0.0; self.rows.len()], bias);
            let mut limits = std::iter::successors(Some(self.part.unit), |limit| Some(16.0 * limit)).take(16);
            let limit =
                limits.find(|&limit| !(..-1e-3 * descent).contains(&Ray::new(self, &direction, limit).slopes.high))?;
            let length = Ray::new(self, &direction, limit).minimum(descent);
            self.advance(&direction, length);
            image = self.image();
        }
    }
}
