//! The settings that a search may try, as points of a lattice.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::data::statistics::{spread, weighted_rows};
use crate::error::{Error, Result};
use crate::gram;
use crate::kernel::{KernelSpec, SharedKernel};
use crate::loss::LossSpec;
use crate::names::named_enum;
use crate::numeric::Sum;
use crate::problem::Problem;

/// One whole step along an axis. It can be halved 14 times.
pub(super) const STEP: i32 = 1 << 14;
/// More cells than this is surely a mistake.
const MAX_CELLS: usize = 100_000;

named_enum! {
    /// A parameter that can be searched over.
    Parameter, "parameter" {
        /// The weight of the loss
        C = "C",
        /// The kernel's γ
        Gamma = "gamma",
        /// The width of the dead zone
        Epsilon = "epsilon",
        /// Where the Huber loss turns linear
        Delta = "delta",
        /// How tightly a soft corner turns
        Sharpness = "sharpness",
        /// The polynomial's degree
        Degree = "degree",
        /// The polynomial's constant
        Coef0 = "coef0",
        /// The Matérn kernel's smoothness
        Nu = "nu",
    }
}

impl Parameter {
    pub(super) fn is_of_kernel(self) -> bool {
        matches!(self, Self::Gamma | Self::Degree | Self::Coef0 | Self::Nu)
    }

    fn is_width(self) -> bool {
        matches!(self, Self::Epsilon | Self::Delta)
    }
}

/// A position on each axis. The first is that of `C`.
pub(super) type Cell = Vec<i32>;

#[derive(Clone, Serialize, Deserialize)]
enum Values {
    /// In ascending order, a step apart.
    Listed(Vec<f64>),
    /// `centre·ratio^steps`.
    Open { centre: f64, ratio: f64 },
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Axis {
    pub parameter: Parameter,
    values: Values,
    /// In steps: where a search begins, what it looks over first, and how far it may widen that.
    pub middle: i32,
    pub first: RangeInclusive<i32>,
    pub limits: RangeInclusive<i32>,
}

impl Axis {
    fn listed(parameter: Parameter, values: &[f64]) -> Result<Self> {
        let mut values = values.to_vec();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        if values.is_empty() || (parameter == Parameter::Degree && values.iter().any(|degree| degree.fract() != 0.0)) {
            return Err(Error::Settings(format!(
                "the list for {parameter} is empty, or holds a value that it cannot take"
            )));
        }
        let last = values.len() as i32 - 1;
        Ok(Self { parameter, values: Values::Listed(values), middle: last / 2, first: 0..=last, limits: 0..=last })
    }

    fn open(
        parameter: Parameter,
        centre: f64,
        ratio: f64,
        first: RangeInclusive<i32>,
        limits: RangeInclusive<i32>,
    ) -> Self {
        Self { parameter, values: Values::Open { centre, ratio }, middle: 0, first, limits }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.values, Values::Open { .. })
    }

    fn value(&self, position: i32) -> f64 {
        match &self.values {
            Values::Listed(values) => values[(position / STEP) as usize],
            Values::Open { centre, ratio } => centre * ratio.powf(f64::from(position) / f64::from(STEP)),
        }
    }

    /// The position some steps away, if there is one. A list has no half steps.
    fn moved(&self, position: i32, steps: i32, step: i32) -> Option<i32> {
        let moved = position + steps * if self.is_open() { step } else { STEP };
        (self.limits.start() * STEP..=self.limits.end() * STEP).contains(&moved).then_some(moved)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Space {
    pub axes: Vec<Axis>,
}

impl Space {
    /// Lists are taken as they are. `C`, `γ` and the width get open ranges about the problem's own values,
    /// with those in the target's units multiplied by `stretch`.
    pub fn new(problem: &Problem, grid: &[(Parameter, Vec<f64>)], stretch: f64) -> Result<Self> {
        let formulation = problem.formulation();
        let mut present = vec![("C", formulation.c)];
        present.extend(formulation.loss.spec().into_iter().flat_map(|spec| spec.parameters()));
        present.extend(formulation.kernel.spec().into_iter().flat_map(|spec| spec.parameters()));
        let value_of =
            |parameter: Parameter| present.iter().find(|entry| entry.0 == parameter.as_str()).map(|entry| entry.1);
        if let Some((stray, _)) = grid.iter().find(|(parameter, _)| value_of(*parameter).is_none()) {
            return Err(Error::Settings(format!("{stray} does not apply to this loss and kernel; leave it out")));
        }

        let axis = |&parameter: &Parameter| {
            let value = value_of(parameter)?;
            if let Some((_, values)) = grid.iter().rfind(|entry| entry.0 == parameter) {
                return Some(Axis::listed(parameter, values));
            }
            let is_huber = matches!(formulation.loss.spec(), Some(LossSpec::Huber { .. }));
            let value =
                value * if parameter.is_width() || (parameter == Parameter::C && !is_huber) { stretch } else { 1.0 };
            Some(Ok(match parameter {
                Parameter::C if value_of(Parameter::Gamma).is_some() => {
                    Axis::open(parameter, value / stiffness(problem), 10.0, -1..=3, -5..=6)
                }
                Parameter::C => Axis::open(parameter, value / stiffness(problem), 10.0, -2..=4, -6..=8),
                Parameter::Gamma => Axis::open(parameter, value, 4.0, -2..=2, -6..=8),
                _ if !parameter.is_width() => return None,
                _ if value > 0.0 => Axis::open(parameter, value, 3.0, 0..=0, -6..=3),
                _ => Axis::open(parameter, 0.1 * spread(problem.y(), problem.weights()), 3.0, 0..=0, -6..=3),
            }))
        };
        let space = Self { axes: Parameter::ALL.iter().filter_map(axis).collect::<Result<_>>()? };
        space.require_usable(problem)?;
        Ok(space)
    }

    /// Refuses a bad value now, not by quietly scoring it last.
    fn require_usable(&self, problem: &Problem) -> Result<()> {
        let listed = || self.axes.iter().enumerate().filter(|(_, axis)| !axis.is_open());
        if listed().map(|(_, axis)| axis.first.clone().count()).fold(1, usize::saturating_mul) > MAX_CELLS {
            return Err(Error::Settings(format!("the lists make more than {MAX_CELLS} combinations; shorten them")));
        }
        for cell in listed().flat_map(|(k, _)| self.along(&self.middle(), k)) {
            self.problem_at(problem, &cell)?;
        }
        Ok(())
    }

    pub fn middle(&self) -> Cell {
        self.axes.iter().map(|axis| axis.middle * STEP).collect()
    }

    pub fn gamma(&self) -> Option<usize> {
        self.axes.iter().position(|axis| axis.parameter == Parameter::Gamma)
    }

    /// The cells through `cell` over the first range of one axis.
    pub fn along(&self, cell: &Cell, axis: usize) -> Vec<Cell> {
        self.axes[axis].first.clone().map(|steps| with_position(cell, axis, steps * STEP)).collect()
    }

    /// Every combination on the axes that `is_included` picks, with the others at their middle.
    pub fn combinations(&self, is_included: impl Fn(Parameter) -> bool) -> Vec<Cell> {
        let included = (0..self.axes.len()).filter(|&k| is_included(self.axes[k].parameter));
        included.fold(vec![self.middle()], |cells, k| cells.iter().flat_map(|cell| self.along(cell, k)).collect())
    }

    /// The combinations of what neither the first look nor climbing is fit to cover.
    pub fn families(&self) -> Vec<Cell> {
        self.combinations(|parameter| parameter.is_of_kernel() && parameter != Parameter::Gamma)
    }

    /// One step along each axis, along the valley in which a larger `C` makes up for a smaller `γ`, and
    /// towards a target with less noise.
    pub fn neighbours(&self, cell: &Cell, step: i32) -> Vec<Cell> {
        let moved =
            |cell: &Cell, k: usize, steps: i32| Some(with_position(cell, k, self.axes[k].moved(cell[k], steps, step)?));
        let mut found = Vec::new();
        for side in [-1, 1] {
            found.extend((0..self.axes.len()).filter_map(|k| moved(cell, k, side)));
            found.extend(self.gamma().and_then(|gamma| moved(&moved(cell, 0, side)?, gamma, -side)));
        }
        let width = self.axes.iter().position(|axis| axis.parameter.is_width());
        found.extend(width.and_then(|width| moved(&moved(cell, 0, 1)?, width, -1)));
        found
    }

    /// The parameters whose value is the least or the greatest that could be tried.
    pub fn on_edge(&self, cell: &Cell) -> Vec<Parameter> {
        let is_on_edge = |&(axis, &position): &(&Axis, &i32)| {
            axis.limits.clone().count() > 2 && [-1, 1].iter().any(|&side| axis.moved(position, side, 1).is_none())
        };
        self.axes.iter().zip(cell).filter(is_on_edge).map(|(axis, _)| axis.parameter).collect()
    }

    pub fn values(&self, cell: &Cell) -> Vec<(Parameter, f64)> {
        self.axes.iter().zip(cell).map(|(axis, &position)| (axis.parameter, axis.value(position))).collect()
    }

    pub fn c(&self, cell: &Cell) -> f64 {
        self.axes[0].value(cell[0])
    }

    /// Cells with the same key have the same kernel.
    pub fn kernel_key(&self, cell: &Cell) -> Vec<i32> {
        self.axes
            .iter()
            .zip(cell)
            .filter(|(axis, _)| axis.parameter.is_of_kernel())
            .map(|(_, &position)| position)
            .collect()
    }

    pub fn kernel_at(&self, problem: &Problem, cell: &Cell) -> Result<SharedKernel> {
        let kernel = &problem.formulation().kernel;
        let changed = |spec| {
            self.values(cell).iter().fold(spec, |spec: KernelSpec, &(name, value)| spec.with(name.as_str(), value))
        };
        kernel.spec().map_or_else(|| Ok(kernel.clone()), |spec| changed(spec).build())
    }

    pub fn problem_at(&self, problem: &Problem, cell: &Cell) -> Result<Problem> {
        let loss = &problem.formulation().loss;
        let changed = |spec| {
            self.values(cell).iter().fold(spec, |spec: LossSpec, &(name, value)| spec.with(name.as_str(), value))
        };
        let loss = loss.spec().map_or_else(|| Ok(loss.clone()), |spec| changed(spec).build())?;
        problem.with(loss, self.kernel_at(problem, cell)?, self.c(cell))
    }
}

pub(super) fn with_position(cell: &Cell, axis: usize, position: i32) -> Cell {
    let mut cell = cell.clone();
    cell[axis] = position;
    cell
}

/// The mean of `w·K_ii`, to the nearest power of ten. `C` acts only through its product with those.
fn stiffness(problem: &Problem) -> f64 {
    let (rows, kernel) = (weighted_rows(problem.weights()), problem.formulation().kernel.as_ref());
    let diagonal = gram::between(kernel, problem.x().select(&rows), problem.centres().select(&rows)).diagonal();
    let mean = Sum::of(rows.iter().zip(diagonal).map(|(&row, k)| problem.weights()[row] * k)) / rows.len() as f64;
    if mean.is_normal() { 10_f64.powi(mean.log10().round() as i32) } else { 1.0 }
}
