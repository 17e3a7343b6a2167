//! Durations as Go reads and writes them, in nanoseconds.

pub(crate) const SECOND: i64 = 1_000_000_000;

pub(crate) fn unit(name: &str) -> Option<i64> {
    Some(match name {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3600 * SECOND,
        _ => return None,
    })
}

pub(crate) fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (name, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
            return None;
        }
        let whole = if whole.is_empty() {
            0
        } else {
            i128::from(whole.parse::<u64>().ok()?)
        };
        // Go reads as many of the fraction's digits as fit in 63 bits, and scales them in floating point.
        let digits = fraction.bytes().scan(0, |read: &mut u128, digit| {
            *read = *read * 10 + u128::from(digit - b'0');
            (*read <= 1 << 63).then_some(*read)
        });
        let (fraction, scale) = digits.fold((0, 1.0), |(_, scale), read| (read, scale * 10.0));
        let unit = unit(name)?;
        total = total.checked_add(
            whole * i128::from(unit) + (fraction as f64 * (unit as f64 / scale)) as i128,
        )?;
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

pub(crate) fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let total = nanoseconds.unsigned_abs();
    let decimal = |amount: u64, digits: usize| {
        let scale = 10u64.pow(digits as u32);
        if amount.is_multiple_of(scale) {
            return (amount / scale).to_string();
        }
        format!("{}.{:0digits$}", amount / scale, amount % scale)
            .trim_end_matches('0')
            .to_owned()
    };
    let minute = 60 * SECOND.unsigned_abs();
    let (minutes, seconds) = (total / minute, decimal(total % minute, 9));
    match total {
        1..1_000 => format!("{sign}{total}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(total, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(total, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_as_go_does() {
        for (written, spelled) in [
            ("90s", "1m30s"),
            ("10m", "10m0s"),
            ("1.5h", "1h30m0s"),
            ("0", "0s"),
            ("+.5s", "500ms"),
            ("-1500us", "-1.5ms"),
            ("1100ns", "1.1µs"),
            ("1.s", "1s"),
            ("0.3333333333333333333h", "20m0s"),
            ("2562047h47m16.854775807s", "2562047h47m16.854775807s"),
            ("-2562047h47m16.854775808s", "-2562047h47m16.854775808s"),
        ] {
            assert_eq!(
                parse(written).map(format).as_deref(),
                Some(spelled),
                "{written}"
            );
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for text in [
            "",
            "-",
            "1",
            "s",
            ".s",
            "1d",
            "1.2.3s",
            "1s ",
            "--1s",
            "1s2",
            "2562048h",
            "99999999999999999999s",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
