//! The questions about the bias that are linear programs, on the simplex solver microlp.
//!
//! Given `a`, the inclusion (2), `α_i ∈ c_i·∂U(u_i)`, confines each `u_i` to an interval, and `u_i` is
//! linear in `b`. That interval jumps where `α_i/c_i` meets the slope of a linear piece, so these
//! functions take a `slack`: how far each `α_i/c_i` may be from a true subgradient.

use good_lp::{Expression, ProblemVariables, ResolutionError, Solution as _, SolverModel, microlp, variable};
use nalgebra::{DMatrix, DVector};

use super::declined::require;
use super::matrices::largest;
use super::orthonormal::Orthonormal;
use super::{Declined, Instance};
use crate::Interval;
use crate::loss::LossSpec;

/// The most rows that these programs take.
pub const MAX_ROWS: usize = 500;

/// Stands for infinity as the argument of a loss. Its square is still finite.
const FAR: f64 = 1e150;
/// The simplex solver is good to 1e-7, so each pass magnifies what the one before it left.
const PASSES: usize = 3;
/// The most that one pass moves the bias, in units of the violation so far.
const REACH: f64 = 1e5;
/// The violation, relative to the targets, up to which [`bias_interval`] takes `a` for optimal.
const NEARLY_OPTIMAL: f64 = 1e-6;
const WHOLE_LINE: Interval = Interval::new(f64::NEG_INFINITY, f64::INFINITY);

/// How far `a` is from satisfying (2) and (3) with the best bias. It is 0 just if `a` is optimal.
///
/// The result is the larger of two numbers. For (2), it is the least over `b` of the largest distance
/// from an `f_i` to the values at which `a_i` is a subgradient: `+∞` if there are none. For (3), it is
/// the length of the part of `a` in the span of `Ψ`, over the length of `c`.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], unless `a` has a finite entry for each row and `slack ≥ 0`, or if the
/// simplex solver fails.
pub fn inclusion_violation(instance: &Instance, a: &DVector<f64>, slack: f64) -> Result<f64, Declined> {
    let Some(allowed) = allowed_bias(instance, a, slack)? else { return Ok(f64::INFINITY) };
    let (q, n) = (Orthonormal::new(&instance.psi).q, instance.n());
    let violation = |bias: &DVector<f64>| largest(&instance.per_row(|i| allowed[i].clamp(bias[i]) - bias[i]));
    let mut bias = DVector::zeros(n);
    for _ in 0..PASSES {
        let unit = violation(&bias);
        if unit == 0.0 || q.ncols() == 0 {
            break;
        }
        // Variables: the change of the bias, then the distance that remains. Each row has two sides.
        let m = q.ncols();
        let side = |row: usize| if row < n { 1.0 } else { -1.0 };
        let matrix = DMatrix::from_fn(2 * n, m + 1, |row, j| if j < m { q[(row % n, j)] } else { side(row) });
        let magnified = |i: usize, end: f64| Some((end - bias[i]) / unit).filter(|end| end.abs() <= REACH);
        let above = (0..n).map(|i| Interval::new(magnified(i, allowed[i].low).unwrap_or(-REACH), f64::INFINITY));
        let below = (0..n).map(|i| Interval::new(f64::NEG_INFINITY, magnified(i, allowed[i].high).unwrap_or(REACH)));
        let mut bounds = vec![WHOLE_LINE; m];
        bounds.push(Interval::new(0.0, f64::INFINITY));
        let cost = DVector::from_fn(m + 1, |j, _| f64::from(j == m));
        let best = minimise(&cost, &bounds, &matrix, &above.chain(below).collect::<Vec<_>>()).map_err(failure)?;
        let moved = &bias + &q * best.rows(0, m) * unit;
        if violation(&moved) < unit {
            bias = moved;
        }
    }
    Ok(violation(&bias).max(q.tr_mul(a).norm() / instance.c.norm()))
}

/// Every intercept that is optimal together with `a`. An end may be infinite.
///
/// # Errors
///
/// Declines as [`inclusion_violation`] does, if the bias is not a constant, or if `a` is not optimal.
pub fn bias_interval(instance: &Instance, a: &DVector<f64>, slack: f64) -> Result<Interval, Declined> {
    let violation = inclusion_violation(instance, a, slack)?;
    require(instance.has_constant_bias(), "the bias is not a constant")?;
    let unit = Some(largest(&instance.y)).filter(|&unit| unit > 0.0).unwrap_or(1.0);
    require(violation <= NEARLY_OPTIMAL * unit, "no intercept makes these coefficients optimal")?;
    let widened =
        |allowed: Interval| Interval::new(allowed.low - violation, allowed.high + violation).scaled(1.0 / unit);
    let allowed: Vec<_> = allowed_bias(instance, a, slack)?.into_iter().flatten().map(widened).collect();
    let end = |side: f64| match minimise(&DVector::from_element(1, -side), &[WHOLE_LINE], &instance.psi, &allowed) {
        Ok(best) => Ok(best[0] * unit),
        Err(ResolutionError::Unbounded) => Ok(side * f64::INFINITY),
        Err(error) => Err(failure(error)),
    };
    Ok(Interval::between(end(-1.0)?, end(1.0)?))
}

/// Whether the objective reaches its infimum. It does not if the loss falls for ever on one side, and
/// some bias moves a row that way and none the other way.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], or if the simplex solver fails.
pub fn has_minimiser(instance: &Instance) -> Result<bool, Declined> {
    instance.admit(MAX_ROWS)?;
    let falls_for_ever = match instance.loss.spec() {
        Some(spec) => matches!(spec, LossSpec::Logistic | LossSpec::Exponential),
        None => !instance.loss.attains_minimum(),
    };
    let q = Orthonormal::new(&instance.psi).q;
    if !falls_for_ever || q.ncols() == 0 {
        return Ok(true);
    }
    // The bias can change sign, so it does not matter on which side the loss falls.
    let moves = q.map_with_location(|i, _, entry| instance.sign(i) * entry);
    let (total, each) = (moves.row_sum_tr(), vec![Interval::new(0.0, 1.0); instance.n()]);
    let best = minimise(&-&total, &vec![WHOLE_LINE; q.ncols()], &moves, &each).map_err(failure)?;
    // Any such bias can be scaled until one row moves by 1, so the maximum is 0 or at least 1.
    Ok(total.dot(&best) < 0.5)
}

/// For each row, the values of `(Ψb)_i` that satisfy (2). `None` if some row has none.
fn allowed_bias(instance: &Instance, a: &DVector<f64>, slack: f64) -> Result<Option<Vec<Interval>>, Declined> {
    instance.admit(MAX_ROWS)?;
    require(a.len() == instance.n() && largest(a).is_finite(), "each row needs one finite coefficient")?;
    require(slack >= 0.0, "the slack must be 0 or more")?;
    let (loss, residuals) = (&instance.loss, &instance.y - &instance.kernel * a);
    let at_row = |i: usize| {
        let t = instance.sign(i) * a[i] / instance.c[i];
        let low = first_where(|u| loss.derivatives(u).high >= t - slack)?;
        let high = -first_where(|u| loss.derivatives(-u).low <= t + slack)?;
        let [one, other] = [low, high].map(|u| residuals[i] - instance.sign(i) * u);
        Some(Interval::between(one, other))
    };
    Ok((0..instance.n()).map(at_row).collect())
}

/// The least number, perhaps `−∞`, from which on `holds` is true. `None` if it never is.
fn first_where(holds: impl Fn(f64) -> bool) -> Option<f64> {
    if holds(-FAR) {
        return Some(f64::NEG_INFINITY);
    }
    // Floats of one sign are ordered as their bits are, so bisecting the bits ends in 64 steps.
    let number = |rank: i64| f64::from_bits(rank.unsigned_abs()).copysign(rank as f64);
    let (mut low, mut high) = (-(FAR.to_bits() as i64), FAR.to_bits() as i64);
    while low + 1 < high {
        let middle = low.midpoint(high);
        if holds(number(middle)) { high = middle } else { low = middle }
    }
    Some(number(high)).filter(|&first| holds(first))
}

/// The `x` within `bounds` of least `costᵀx`, such that each entry of `matrix·x` is in its range.
fn minimise(
    cost: &DVector<f64>,
    bounds: &[Interval],
    matrix: &DMatrix<f64>,
    ranges: &[Interval],
) -> Result<DVector<f64>, ResolutionError> {
    let mut variables = ProblemVariables::new();
    let x: Vec<_> = bounds.iter().map(|bounds| variables.add(variable().min(bounds.low).max(bounds.high))).collect();
    let objective: Expression = x.iter().zip(cost).map(|(&x, &cost)| cost * x).sum();
    let mut model = variables.minimise(objective).using(microlp);
    for (i, range) in ranges.iter().enumerate() {
        let entry: Expression = x.iter().enumerate().map(|(j, &x)| matrix[(i, j)] * x).sum();
        if range.low.is_finite() {
            model.add_constraint(entry.clone().geq(range.low));
        }
        if range.high.is_finite() {
            model.add_constraint(entry.leq(range.high));
        }
    }
    let best = model.solve()?;
    Ok(DVector::from_fn(x.len(), |j, _| best.value(x[j])))
}

fn failure(error: ResolutionError) -> Declined {
    Declined::NotConverged(format!("the simplex solver failed: {error}"))
}
