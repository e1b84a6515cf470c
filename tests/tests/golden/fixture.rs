//! Tapes as text. A datagram is a line of `millisecond sender>receiver hex`, and what it says is
//! indented below it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use crate::decoder::Decoder;
use crate::grammar::{Value, hex};
use crate::stage::Sent;

pub fn render(tape: &[Sent], secret: [u8; 32]) -> String {
    let (mut decoder, mut text) = (Decoder::new(secret), String::new());
    for sent in tape {
        let to = sent.to.map_or("all".into(), |to| to.to_string());
        writeln!(text, "{} {}>{to} {}", sent.millis, sent.from, hex(&sent.bytes)).unwrap();
        decoder.decode(&sent.bytes).iter().for_each(|value| writeln!(text, "    {value}").unwrap());
    }
    text
}

pub fn parse(text: &str) -> Vec<Sent> {
    let sent = |line: &str| {
        let [millis, from, to, hex] = line.split([' ', '>']).collect::<Vec<_>>().try_into().ok()?;
        let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let bytes = (0..hex.len()).step_by(2).map(byte).collect::<Option<_>>()?;
        Some(Sent { millis: millis.parse().ok()?, from: from.parse().ok()?, to: to.parse().ok(), bytes })
    };
    let datagrams = text.lines().filter(|line| !line.starts_with(' '));
    datagrams.map(|line| sent(line).unwrap_or_else(|| panic!("not a datagram: {line}"))).collect()
}

/// The datagrams that are first to show some alternative, with the handshakes and snapshot pieces
/// that it takes to read them.
pub fn highlights(tape: &[Sent], secret: [u8; 32]) -> Vec<Sent> {
    let (mut decoder, mut seen) = (Decoder::new(secret), BTreeSet::new());
    let mut is_news = |sent: &&Sent| {
        let values = decoder.decode(&sent.bytes);
        let groundwork = values.iter().filter_map(|value| match value.name() {
            "Datagram::Hello" | "Datagram::Accept" => Some(value.at("terms.random").to_string()),
            "Frame::GroupKey" => Some(value.at("key").to_string()),
            "Frame::Snapshot" | "Frame::Stream" => {
                Some(format!("{} {}", value.at("id"), value.at("first_block")))
            }
            _ => None,
        });
        let before = seen.len();
        seen.extend(values.iter().flat_map(Value::alternatives).chain(groundwork));
        seen.len() > before
    };
    tape.iter().filter(&mut is_news).cloned().collect()
}

/// A fixture's text. With `MESH_BLESS` set, it is first replaced by what `record` gives, unless it was
/// recorded by a release.
pub fn load(name: &str, record: impl FnOnce() -> String) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/fixtures/{name}.txt"));
    if std::env::var_os("MESH_BLESS").is_some() && name.starts_with("level-2") {
        std::fs::write(&path, record()).unwrap();
    }
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
