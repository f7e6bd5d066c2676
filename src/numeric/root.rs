//! The root of an increasing function.

use super::Interval;

/// Enough for bisection to cross the whole range of `f64`.
const MAX_STEPS: usize = 2200;

/// Finds where `f`, which returns its value and slope, is within `tolerance` of 0 in `bracket`.
///
/// It takes Newton steps from `start`, and bisects whenever they leave the bracket or shrink too
/// slowly. NaN counts as positive, as it comes from overflow on the way up.
pub(crate) fn increasing_root(
    mut f: impl FnMut(f64) -> (f64, f64),
    mut bracket: Interval,
    start: f64,
    tolerance: f64,
) -> f64 {
    let mut x = bracket.clamp(start);
    let (mut last_step, mut step_before) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..MAX_STEPS {
        let (value, slope) = f(x);
        if value.abs() <= tolerance {
            break;
        }
        if value < 0.0 {
            bracket.low = x;
        } else {
            bracket.high = x;
        }
        let newton = x - value / slope;
        if slope.is_finite() && (newton - x).abs() <= f64::EPSILON * x.abs() {
            break;
        }
        let helps = newton != x && bracket.contains(newton) && (newton - x).abs() < 0.5 * step_before;
        let next = if helps { newton } else { bracket.low.midpoint(bracket.high) };
        if next == x {
            break;
        }
        (step_before, last_step) = (last_step, (next - x).abs());
        x = next;
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn survives_overflow_and_flat_stretches() {
        let wide = Interval::new(-1e12, 1e12);
        let root = increasing_root(|x| (x.exp() - 2.0, x.exp()), wide, 1e12, 0.0);
        approx::assert_relative_eq!(root, 2f64.ln(), max_relative = 1e-15);

        let ramp = |x: f64| ((x - 3.0).clamp(-1e-9, 1e-9), f64::from((x - 3.0).abs() < 1e-9));
        approx::assert_relative_eq!(increasing_root(ramp, wide, 0.0, 0.0), 3.0, max_relative = 1e-15);
    }
}
