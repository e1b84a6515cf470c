//! Standard output, for people or for scripts.

use std::fmt::{self, Display, Write as _};
use std::io::{self, IsTerminal, Write};

use serde::{Serialize, Serializer};

/// Prints one flushed line for each thing that happens.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Whether a person is watching and typing.
    pub fn is_interactive(self) -> bool {
        !self.json && io::stdout().is_terminal() && io::stdin().is_terminal()
    }

    pub fn print(self, line: &(impl Serialize + Display)) -> io::Result<()> {
        let line = match self.json {
            true => escape_json(&serde_json::to_string(line)?),
            false => Plain(&line.to_string()).to_string(),
        };
        let mut stdout = io::stdout().lock();
        writeln!(stdout, "{line}")?;
        stdout.flush()
    }
}

/// Whether a character could command a terminal, break a line or reorder the text around it.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON lets some of those characters through, though only inside strings.
fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if needs_escape(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped
}

/// Shows text that may come from a peer as one harmless line.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .chars()
            .try_for_each(|c| if needs_escape(c) { c.escape_default().fmt(f) } else { f.write_char(c) })
    }
}

/// Serialises a value as the string that it displays as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Text<T>(pub T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A peer's bytes as text, whatever they are.
pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "é\u{1b}[2J\n\u{9b}\u{2028}\u{202e}";

    #[test]
    fn peer_text_cannot_command_a_terminal() {
        assert_eq!(Plain(HOSTILE).to_string(), r"é\u{1b}[2J\n\u{9b}\u{2028}\u{202e}");
    }

    #[test]
    fn escaped_json_is_harmless_and_means_the_same() {
        let json = escape_json(&serde_json::to_string(HOSTILE).unwrap());
        assert!(!json.contains(needs_escape));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
