//! Second-order SMO on one block of the kernel matrix, in `f32`.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::{KernelBlock, Variable};

/// The least curvature along a pair, relative to the diagonal: `f32` cannot resolve less.
const FLATNESS: f32 = 1e-7;

/// What one run achieved.
pub(super) struct Run {
    pub steps: usize,
    /// How much the dual objective rose.
    pub gain: f64,
}

/// The block's state, in units of the violation at the start so that `f32` has the range for it.
struct State<'a> {
    block: &'a KernelBlock,
    variables: &'a mut [Variable],
    unit: f64,
    /// Each variable's gain per unit of increase; −∞ at its upper bound.
    up: Vec<f32>,
    /// Each variable's loss per unit of decrease; +∞ at its lower bound.
    down: Vec<f32>,
    diagonal: Vec<f32>,
    least_curvature: f32,
}

/// Moves pairs of variables, keeping their sum, until no pair violates by more than `tolerance`.
pub(super) fn solve(
    block: &KernelBlock,
    variables: &mut [Variable],
    unit: f64,
    tolerance: f64,
    max_steps: usize,
) -> Run {
    let padded = |of: &dyn Fn(usize, &Variable) -> f64, padding: f32| {
        let mut values: Vec<f32> = variables.iter().enumerate().map(|(k, variable)| of(k, variable) as f32).collect();
        values.resize(block.stride, padding);
        values
    };
    let up = padded(&|_, variable| variable.up() / unit, f32::NEG_INFINITY);
    let down = padded(&|_, variable| variable.down() / unit, f32::INFINITY);
    let diagonal = padded(&|k, variable| f64::from(block.column(k)[k]) + variable.ridge, 0.0);
    let least_curvature = (FLATNESS * diagonal.iter().sum::<f32>() / variables.len() as f32).max(1e-30);
    let mut state = State { block, variables, unit, up, down, diagonal, least_curvature };
    dispatch!(Level::new(), simd => state.run(simd, (tolerance / unit) as f32, max_steps))
}

/// The largest value seen in each lane, and where.
struct Largest<S: Simd> {
    values: [S::f32s; 2],
    starts: [S::u32s; 2],
}

impl<S: Simd> Largest<S> {
    const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { values: [S::f32s::splat(simd, f32::NEG_INFINITY); 2], starts: [S::u32s::splat(simd, 0); 2] }
    }

    /// Two running maxima, chosen by `half`, hide the latency of the comparison.
    #[inline(always)]
    fn see(&mut self, half: usize, values: S::f32s, start: S::u32s) {
        self.starts[half] = values.simd_gt(self.values[half]).select(start, self.starts[half]);
        self.values[half] = values.max(self.values[half]);
    }

    #[inline(always)]
    fn position(&self) -> (usize, f32) {
        let largest = self.values[0].max(self.values[1]).reduce_max();
        let half = usize::from(!self.values[0].simd_eq(largest).any_true());
        let lane = self.values[half].simd_eq(largest).to_bitmask().trailing_zeros() as usize % Self::LANES;
        (self.starts[half][lane] as usize + half * Self::LANES + lane, largest)
    }
}

impl State<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, tolerance: f32, max_steps: usize) -> Run {
        let (mut run, mut moved) = (Run { steps: 0, gain: 0.0 }, (0, 0, 0.0));
        while run.steps < max_steps {
            let (i, steepest) = self.update_and_choose(simd, moved);
            if i >= self.variables.len() {
                break;
            }
            let (j, violation) = self.choose_partner(simd, i, steepest);
            let pair_violation = steepest - self.down[j];
            if !(violation > tolerance && pair_violation > 0.0 && i != j) {
                break;
            }
            let curvature =
                (self.diagonal[i] + self.diagonal[j] - 2.0 * self.block.column(i)[j]).max(self.least_curvature);
            let (slope, curvature) = (self.unit * f64::from(pair_violation), f64::from(curvature));
            let (ceiling, floor) = (self.variables[i].ceiling(), self.variables[j].floor());
            let (a_i, a_j) = (self.variables[i].a, self.variables[j].a);
            let step = (slope / curvature).min(ceiling - a_i).min(a_j - floor);
            self.set(i, if step == ceiling - a_i { ceiling } else { (a_i + step).min(ceiling) });
            self.set(j, if step == a_j - floor { floor } else { (a_j - step).max(floor) });
            moved = (i, j, (step / self.unit) as f32);
            run.steps += 1;
            run.gain += step * (slope - 0.5 * step * curvature);
        }
        run
    }

    /// Moves one variable, and its slopes by all that does not come through the kernel.
    #[inline(always)]
    fn set(&mut self, k: usize, a: f64) {
        let variable = &mut self.variables[k];
        variable.residual = 0.0;
        let (old_up, old_down) = (variable.up(), variable.down());
        let (slope, old) = if old_up.is_finite() { (self.up[k], old_up) } else { (self.down[k], old_down) };
        variable.a = a;
        self.up[k] = slope + ((variable.up() - old) / self.unit) as f32;
        self.down[k] = slope + ((variable.down() - old) / self.unit) as f32;
    }

    /// Applies the last step to every slope, and finds the variable that most wants to rise.
    #[inline(always)]
    fn update_and_choose<S: Simd>(&mut self, simd: S, (i, j, step): (usize, usize, f32)) -> (usize, f32) {
        let (lanes, mut largest, mut start) = (S::f32s::LEN, Largest::new(simd), S::u32s::splat(simd, 0));
        let slopes = self.up.chunks_exact_mut(2 * lanes).zip(self.down.chunks_exact_mut(2 * lanes));
        let columns = self.block.column(i).chunks_exact(2 * lanes).zip(self.block.column(j).chunks_exact(2 * lanes));
        for ((up, down), (raised, lowered)) in slopes.zip(columns) {
            for half in 0..2 {
                let span = half * lanes..(half + 1) * lanes;
                let change = load(simd, lowered, half) - load(simd, raised, half);
                let new_up = change.mul_add(step, load(simd, up, half));
                new_up.store_slice(&mut up[span.clone()]);
                change.mul_add(step, load(simd, down, half)).store_slice(&mut down[span]);
                largest.see(half, new_up, start);
            }
            start += 2 * lanes as u32;
        }
        largest.position()
    }

    /// The partner for `i` that promises the largest gain, and the largest violation with `i`.
    #[inline(always)]
    fn choose_partner<S: Simd>(&self, simd: S, i: usize, steepest: f32) -> (usize, f32) {
        let (lanes, mut largest, mut start) = (S::f32s::LEN, Largest::new(simd), S::u32s::splat(simd, 0));
        let mut worst = [S::f32s::splat(simd, 0.0); 2];
        let rows = self.down.chunks_exact(2 * lanes).zip(self.diagonal.chunks_exact(2 * lanes));
        for ((down, diagonal), column) in rows.zip(self.block.column(i).chunks_exact(2 * lanes)) {
            for (half, worst) in worst.iter_mut().enumerate() {
                let violation = (S::f32s::splat(simd, steepest) - load(simd, down, half)).max(0.0);
                let curvature = load(simd, column, half).mul_add(-2.0, load(simd, diagonal, half) + self.diagonal[i]);
                largest.see(half, violation * violation / curvature.max(self.least_curvature), start);
                *worst = worst.max(violation);
            }
            start += 2 * lanes as u32;
        }
        (largest.position().0, worst[0].max(worst[1]).reduce_max())
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, pair: &[f32], half: usize) -> S::f32s {
    S::f32s::from_slice(simd, &pair[half * S::f32s::LEN..(half + 1) * S::f32s::LEN])
}
