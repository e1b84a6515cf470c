//! Names for kinds of things.

/// The name that a text starts with, in snake case: `host_changed` for `HostChanged { .. }`.
pub fn kind(text: &str) -> String {
    let mut kind = String::new();
    for letter in text.chars().take_while(char::is_ascii_alphanumeric) {
        kind.extend((letter.is_ascii_uppercase() && !kind.is_empty()).then_some('_'));
        kind.push(letter.to_ascii_lowercase());
    }
    if kind.is_empty() { "unknown".into() } else { kind }
}

/// A value as the library shows it, cut short after 4 kB.
pub fn shown(value: &impl std::fmt::Debug) -> String {
    use std::io::Write;

    let mut room = std::io::Cursor::new([0; 4096]);
    let is_whole = write!(room, "{value:?}").is_ok();
    crate::output::lossy(&room.get_ref()[..room.position() as usize]) + if is_whole { "" } else { "…" }
}
