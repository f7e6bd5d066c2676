//! Numbers to a few decimal digits.

/// The nearest number with this many significant decimal digits.
pub(crate) fn to_digits(value: f64, digits: usize) -> f64 {
    // Where the power of ten is exact and the rounding is in no doubt, arithmetic gives the same.
    let power = (digits as f64 - 1.0 - value.abs().log10().floor()).clamp(0.0, 22.0) as i32;
    let (scale, least) = (10_f64.powi(power), 10_f64.powi(digits as i32 - 1));
    let (shifted, whole) = (value * scale, (value * scale).round());
    let is_plain = digits <= 9 && (least..10.0 * least).contains(&shifted.abs()) && (shifted - whole).abs() < 0.499;
    if is_plain { whole / scale } else { through_text(value, digits) }
}

fn through_text(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A number to this many significant digits, in whichever notation is easier to read.
pub(crate) fn rounded(value: f64, digits: usize) -> String {
    let value = to_digits(value, digits);
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::scramble;

    #[test]
    fn arithmetic_rounds_as_printing_does() {
        let random = (0..100_000).map(|k| scramble(k) as i64 as f64 * 10_f64.powi(k as i32 % 40 - 45));
        for value in random.chain([0.0, 1.0, 0.099_999_999_96, 12_345_678.5, 0.123_456_785, 1e8, 1e-300, f64::MAX]) {
            assert_eq!([2, 8].map(|digits| to_digits(value, digits)), [2, 8].map(|digits| through_text(value, digits)));
        }
    }
}
