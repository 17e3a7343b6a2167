//! Rewrites a regular expression from Go's syntax, which Kubernetes uses, into the regex crate's.

use std::fmt::Write;

/// What an escape stands for.
enum Atom {
    Character(char),
    /// A class or an assertion, already translated.
    Other(String),
}

/// What is invalid in Go may come out as valid.
pub(crate) fn translate(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' if rest.starts_with('Q') => {
                let quoted;
                (quoted, rest) = rest[1..].split_once("\\E").unwrap_or((&rest[1..], ""));
                quoted
                    .chars()
                    .for_each(|character| Atom::Character(character).write(&mut out));
            }
            '\\' => escape(&mut rest).write(&mut out),
            '[' => class(&mut rest, &mut out),
            '{' if !is_repetition(rest) => Atom::Character('{').write(&mut out),
            other => out.push(other),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix)
        .map(|after| *rest = after)
        .is_some()
}

/// Any other brace is a literal in Go.
fn is_repetition(after_brace: &str) -> bool {
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|c: char| c.is_ascii_digit())
    }
    let rest = after_digits(after_brace);
    rest.len() < after_brace.len()
        && rest
            .strip_prefix(',')
            .map_or(rest, after_digits)
            .starts_with('}')
}

/// Go's classes do not nest and have no operators, so every character is written as an escape.
fn class(rest: &mut &str, out: &mut String) {
    out.push_str(if skip(rest, "^") { "[^" } else { "[" });
    let mut is_first = true;
    while std::mem::take(&mut is_first) || !skip(rest, "]") {
        let Some(member) = member(rest) else { return };
        member.write(out);
        if matches!(member, Atom::Character(_))
            && !rest.starts_with("-]")
            && skip(rest, "-")
            && let Some(end) = self::member(rest)
        {
            out.push('-');
            end.write(out);
        }
    }
    out.push(']');
}

fn member(rest: &mut &str) -> Option<Atom> {
    if let Some(name) = rest.strip_prefix("[:") {
        let after = name.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '^');
        if let Some(after) = after.strip_prefix(":]") {
            let named = rest[..rest.len() - after.len()].to_owned();
            *rest = after;
            return Some(Atom::Other(named));
        }
    }
    take(rest).map(|character| {
        if character == '\\' {
            escape(rest)
        } else {
            Atom::Character(character)
        }
    })
}

fn escape(rest: &mut &str) -> Atom {
    let other = |text: &str| Atom::Other(text.to_owned());
    let octal = rest
        .bytes()
        .take(3)
        .take_while(|digit| (b'0'..b'8').contains(digit))
        .count();
    if octal > 1 || rest.starts_with('0') {
        let digits;
        (digits, *rest) = rest.split_at(octal);
        return Atom::Character(
            u32::from_str_radix(digits, 8)
                .ok()
                .and_then(char::from_u32)
                .unwrap_or_default(),
        );
    }
    match take(rest) {
        // In Go these know ASCII alone.
        Some('d') => other("[0-9]"),
        Some('D') => other("[^0-9]"),
        Some('w') => other("[[:word:]]"),
        Some('W') => other("[[:^word:]]"),
        Some('s') => other(r"[\t\n\f\r ]"),
        Some('S') => other(r"[^\t\n\f\r ]"),
        Some('b') => other(r"(?-u:\b)"),
        Some('B') => other(r"(?-u:\B)"),
        Some('x') => {
            let code = u32::from_str_radix(argument(rest, 2), 16).ok();
            code.and_then(char::from_u32)
                .map_or_else(|| other(r"\x{}"), Atom::Character)
        }
        Some(letter @ ('p' | 'P')) => {
            let mut name = argument(rest, 1);
            let letter = if skip(&mut name, "^") == (letter == 'p') {
                'P'
            } else {
                'p'
            };
            Atom::Other(format!("\\{letter}{{{name}}}"))
        }
        Some(letter) => match "afnrtv".find(letter) {
            Some(at) => Atom::Character(['\x07', '\x0c', '\n', '\r', '\t', '\x0b'][at]),
            None if letter.is_alphanumeric() => Atom::Other(format!("\\{letter}")),
            None => Atom::Character(letter),
        },
        None => other("\\"),
    }
}

/// What follows an escape: in braces, or else of a fixed length.
fn argument<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let argument;
    (argument, *rest) = match rest.strip_prefix('{') {
        Some(inside) => inside.split_once('}'),
        None => rest.split_at_checked(length),
    }
    .unwrap_or_default();
    argument
}

impl Atom {
    fn write(&self, out: &mut String) {
        match self {
            Self::Character(character) => _ = write!(out, "\\x{{{:x}}}", u32::from(*character)),
            Self::Other(text) => out.push_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::translate;

    #[test]
    fn patterns_match_what_they_match_in_go() {
        for (pattern, matching, other) in [
            (r"^[a-z0-9--_]+$", "a-_", "a,"),
            (r"^[a-z&&]+$", "a&b", "A"),
            (r"^[+--]+$", ",", "."),
            (r"^[a-z~~_]+$", "a~", "-"),
            (r"^\<[a-z]+\>$", "<a>", "a"),
            (r"^[a-z[\]]+$", "[a]", "\\"),
            (r"^[]a][^]a]$", "]b", "]]"),
            (r"^[\w-.]+$", "a-.", ","),
            (r"^[[:alpha:]-]+[^[]$", "a-1", "a["),
            (r"^\${[A-Z]+}$", "${A}", "$A"),
            (r"^{{.*}}$", "{{a}}", "{a}"),
            (r"^a{,2}b{2}c{1,}d{1,2}$", "a{,2}bbccd", "abbcd"),
            (r"^\Qa.b\E+\Q(", "a.bb(", "axb("),
            (r"^\101[^\0]\x41\x{e9}[\t-\r]$", "AbAé\n", "A\0Aé\n"),
            (r"^\p{^Greek}\P{^Greek}\pL$", "aαé", "ααé"),
            (r"^\d\s\w$", "1 a", "٣ a"),
            (r"\Ba", "ba", "éa"),
        ] {
            let regex = Regex::new(&translate(pattern)).unwrap();
            assert!(
                regex.is_match(matching) && !regex.is_match(other),
                "{pattern}"
            );
        }
        for pattern in ["[a", "[", "\\", "\\1", "[z-a]", "\\x{110000}", "\\p{"] {
            assert!(Regex::new(&translate(pattern)).is_err(), "{pattern}");
        }
    }
}
