//! Kubernetes quantities such as `512Mi` and `250m`, in billionths.
//!
//! A billionth is the finest that Kubernetes keeps, so integers hold every amount exactly, up to
//! about 10²⁹.

/// The decimal places that are kept.
const PLACES: i32 = 9;

pub(crate) const ONE: i128 = 10_i128.pow(PLACES as u32);

/// What a suffix multiplies by: 10 to the power of `tens`, and 2 to the power of `twos`.
struct Powers {
    tens: i32,
    twos: u32,
}

/// What is finer than a billionth is rounded away from zero, as Kubernetes does.
pub(crate) fn parse(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(is_in_number);
    let number = unsigned.strip_suffix(suffix)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let powers = powers(suffix)?;

    // `1.5Ki` is 15 × 2¹⁰ tenths, and a tenth is 10⁸ billionths.
    let digits: i128 = [whole, fraction].concat().parse().ok()?;
    let digits = digits.checked_mul(1 << powers.twos)?;
    let tens = powers.tens + PLACES - i32::try_from(fraction.len()).ok()?;
    let scale = 10_i128.checked_pow(tens.unsigned_abs());
    let amount = if tens >= 0 {
        digits.checked_mul(scale?)?
    } else {
        divide_up(digits, scale.unwrap_or(i128::MAX))
    };

    let is_negative = text.starts_with('-');
    Some(if is_negative { -amount } else { amount })
}

/// Rounds away from zero. `unit` is positive.
pub(crate) fn divide_up(amount: i128, unit: i128) -> i128 {
    amount / unit + (amount % unit).signum()
}

fn is_in_number(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}

fn powers(suffix: &str) -> Option<Powers> {
    let (tens, twos) = match suffix {
        "n" => (-9, 0),
        "u" => (-6, 0),
        "m" => (-3, 0),
        "" => (0, 0),
        "k" => (3, 0),
        "M" => (6, 0),
        "G" => (9, 0),
        "T" => (12, 0),
        "P" => (15, 0),
        "E" => (18, 0),
        "Ki" => (0, 10),
        "Mi" => (0, 20),
        "Gi" => (0, 30),
        "Ti" => (0, 40),
        "Pi" => (0, 50),
        "Ei" => (0, 60),
        _ => {
            let exponent: i8 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
            (exponent.into(), 0)
        }
    };
    Some(Powers { tens, twos })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_suffix_form() {
        assert_eq!(parse("1.5Gi"), Some(1536 * 1024 * 1024 * ONE));
        assert_eq!(parse("250m"), Some(ONE / 4));
        assert_eq!(parse("-2e3"), Some(-2000 * ONE));
        assert_eq!(parse("1E"), Some(10i128.pow(18) * ONE));
        assert_eq!([parse("0.1n"), parse("1e-50")], [Some(1); 2]);
        for text in ["", "Mi", "1K", "1.2.3", "1 Mi", "1e999", "--1"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
