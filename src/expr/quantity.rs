//! Kubernetes quantities such as `512Mi` and `250m`, in billionths.

pub(crate) const ONE: i128 = 1_000_000_000;

/// The powers of ten and of two that a suffix stands for.
fn powers(suffix: &str) -> Option<(i32, u32)> {
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .iter()
        .position(|known| *known == suffix);
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
        .iter()
        .position(|known| *known == suffix);
    match (decimal, binary) {
        (Some(rank), _) => Some((3 * rank as i32 - 9, 0)),
        (_, Some(rank)) => Some((0, 10 * (rank as u32 + 1))),
        _ => Some((
            suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into(),
            0,
        )),
    }
}

/// What is finer than a billionth is rounded away from zero, as Kubernetes does.
pub(crate) fn parse(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let end = unsigned
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let (tens, twos) = powers(suffix)?;
    let digits = [whole, fraction]
        .concat()
        .parse::<i128>()
        .ok()?
        .checked_mul(1 << twos)?;
    let tens = tens + 9 - i32::try_from(fraction.len()).ok()?;
    let scale = 10i128.checked_pow(tens.unsigned_abs());
    let amount = if tens >= 0 {
        digits.checked_mul(scale?)?
    } else {
        divide_up(digits, scale.unwrap_or(i128::MAX))
    };
    Some(if text.starts_with('-') {
        -amount
    } else {
        amount
    })
}

/// Rounds away from zero. `unit` is positive.
pub(crate) fn divide_up(amount: i128, unit: i128) -> i128 {
    amount / unit + (amount % unit).signum()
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
