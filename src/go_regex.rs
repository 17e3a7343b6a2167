//! Rewrites a regular expression from Go's syntax, which Kubernetes uses, into the regex crate's.
//!
//! The two mostly agree, but not on some patterns that real CRDs have:
//!
//! | Pattern | In Go | In the regex crate |
//! |---|---|---|
//! | `\d`, `\w`, `\s`, `\b` | ASCII | Unicode |
//! | `[a-z&&]`, `[+--]`, `[a[]` | plain characters | operators and nested classes |
//! | `\<` | `<` | the start of a word |
//! | `${A}`, `a{,2}` | plain braces | an error |
//! | `\Qa.b\E`, `\101` | quoted text, octal | an error |
//!
//! So escapes, classes and braces are read as Go reads them, and each character that they stand for
//! is written as `\x{..}`, which means nothing else anywhere. The rest is copied.

use std::fmt::Write;

/// `\377` is the longest octal escape.
const MAX_OCTAL_DIGITS: usize = 3;

/// What is invalid in Go may come out as valid.
pub(crate) fn translate(pattern: &str) -> String {
    let mut input = Input { rest: pattern };
    let mut out = String::new();
    while let Some(character) = input.take() {
        match character {
            '\\' if input.skip("Q") => {
                for character in input.quoted().chars() {
                    Atom::Character(character).write(&mut out);
                }
            }
            '\\' => input.escape().write(&mut out),
            '[' => translate_class(&mut input, &mut out),
            '{' if !is_repetition(input.rest) => Atom::Character('{').write(&mut out),
            other => out.push(other),
        }
    }
    out
}

/// Reads from after a `[`. Go's classes do not nest and have no operators.
fn translate_class(input: &mut Input<'_>, out: &mut String) {
    out.push_str(if input.skip("^") { "[^" } else { "[" });
    // The first member comes before any end, so `[]a]` holds a bracket. A class that never ends is
    // left open, for the regex crate to refuse.
    while let Some(member) = input.member() {
        member.write(out);
        // A dash makes a range only after a character, and not at the end: `[\w-.]`, `[a-]`.
        if matches!(member, Atom::Character(_))
            && !input.rest.starts_with("-]")
            && input.skip("-")
            && let Some(end) = input.member()
        {
            out.push('-');
            end.write(out);
        }
        if input.skip("]") {
            return out.push(']');
        }
    }
}

/// Whether `2}`, `2,}` or `2,3}` follows. Any other brace is a literal in Go.
fn is_repetition(after_brace: &str) -> bool {
    let after_minimum = after_digits(after_brace);
    if after_minimum.len() == after_brace.len() {
        return false;
    }
    match after_minimum.strip_prefix(',') {
        Some(maximum) => after_digits(maximum).starts_with('}'),
        None => after_minimum.starts_with('}'),
    }
}

fn after_digits(text: &str) -> &str {
    text.trim_start_matches(|character: char| character.is_ascii_digit())
}

/// What an escape, or a member of a class, stands for.
enum Atom {
    Character(char),
    /// A class or an assertion, in the regex crate's syntax. An invalid escape stays invalid.
    Translated(String),
}

impl Atom {
    fn translated(text: &str) -> Self {
        Self::Translated(text.to_owned())
    }

    fn write(&self, out: &mut String) {
        match self {
            Self::Character(character) => _ = write!(out, "\\x{{{:x}}}", u32::from(*character)),
            Self::Translated(text) => out.push_str(text),
        }
    }
}

/// The part of Go's pattern that is still to be read.
struct Input<'a> {
    rest: &'a str,
}

impl<'a> Input<'a> {
    fn take(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// Steps over `prefix`, if that comes next.
    fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Reads from after `\Q` to `\E`, or else to the end.
    fn quoted(&mut self) -> &'a str {
        let (quoted, rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
        self.rest = rest;
        quoted
    }

    /// Reads one member of a class, or one end of a range.
    fn member(&mut self) -> Option<Atom> {
        if let Some(class) = self.named_class() {
            return Some(Atom::translated(class));
        }
        match self.take()? {
            '\\' => Some(self.escape()),
            character => Some(Atom::Character(character)),
        }
    }

    /// Reads `[:alpha:]` or `[:^alpha:]`, which both syntaxes have.
    fn named_class(&mut self) -> Option<&'a str> {
        let name = self.rest.strip_prefix("[:")?;
        let after_name = name.trim_start_matches(|character| matches!(character, 'a'..='z' | '^'));
        let rest = after_name.strip_prefix(":]")?;
        let class = self.rest.strip_suffix(rest)?;
        self.rest = rest;
        Some(class)
    }

    /// Reads from after a backslash.
    fn escape(&mut self) -> Atom {
        if let Some(character) = self.octal() {
            return Atom::Character(character);
        }
        let Some(letter) = self.take() else {
            return Atom::translated("\\");
        };
        match letter {
            'd' => Atom::translated("[0-9]"),
            'D' => Atom::translated("[^0-9]"),
            'w' => Atom::translated("[[:word:]]"),
            'W' => Atom::translated("[[:^word:]]"),
            's' => Atom::translated(r"[\t\n\f\r ]"),
            'S' => Atom::translated(r"[^\t\n\f\r ]"),
            'b' => Atom::translated(r"(?-u:\b)"),
            'B' => Atom::translated(r"(?-u:\B)"),
            'x' => self.hexadecimal(),
            'p' | 'P' => self.unicode_class(letter),
            'a' => Atom::Character('\x07'),
            'f' => Atom::Character('\x0c'),
            'n' => Atom::Character('\n'),
            'r' => Atom::Character('\r'),
            't' => Atom::Character('\t'),
            'v' => Atom::Character('\x0b'),
            // Such as `\A` and `\z`, which mean the same in both.
            _ if letter.is_alphanumeric() => Atom::Translated(format!("\\{letter}")),
            punctuation => Atom::Character(punctuation),
        }
    }

    /// A lone `\1` is not octal but a back-reference, which neither syntax has.
    fn octal(&mut self) -> Option<char> {
        let start = self.rest.bytes().take(MAX_OCTAL_DIGITS);
        let length = start.take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if length < 2 && !self.rest.starts_with('0') {
            return None;
        }
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        character_of(digits, 8)
    }

    /// Reads from after the `x` of `\x41` or `\x{e9}`.
    fn hexadecimal(&mut self) -> Atom {
        match character_of(self.argument(2), 16) {
            Some(character) => Atom::Character(character),
            None => Atom::translated(r"\x{}"),
        }
    }

    /// Reads from after the letter of `\pL` or `\P{Greek}`. Go also negates with `\p{^Greek}`.
    fn unicode_class(&mut self, letter: char) -> Atom {
        let name = self.argument(1);
        Atom::Translated(match (name.strip_prefix('^'), letter) {
            (None, _) => format!("\\{letter}{{{name}}}"),
            (Some(name), 'p') => format!("\\P{{{name}}}"),
            (Some(name), _) => format!("\\p{{{name}}}"),
        })
    }

    /// What follows an escape's letter: in braces, or else of a fixed length. If it is cut off, it
    /// is empty and ends the pattern.
    fn argument(&mut self, length: usize) -> &'a str {
        let parts = match self.rest.strip_prefix('{') {
            Some(inside) => inside.split_once('}'),
            None => self.rest.split_at_checked(length),
        };
        let (argument, rest) = parts.unwrap_or_default();
        self.rest = rest;
        argument
    }
}

fn character_of(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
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
