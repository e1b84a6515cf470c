//! Puts any bytes into words, by the protocol's grammar.
//!
//! `wire.txt` is the `wire` blocks of `docs/protocol.md`, which the golden tests hold to the bytes that the core sends.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

const WIRE: &str = include_str!("wire.txt");
/// Only a transaction that holds itself, over and over, nests deeper.
const DEEPEST: usize = 40;

/// A rule, or one alternative of it. A field is `name:type`, and the one word of an alias is a type.
struct Form {
    tags: Option<RangeInclusive<u8>>,
    name: &'static str,
    fields: Vec<&'static str>,
}

static RULES: LazyLock<HashMap<&str, Vec<Form>>> = LazyLock::new(|| {
    let (mut rules, mut rule) = (HashMap::<_, Vec<Form>>::new(), "");
    for line in WIRE.lines() {
        let words: Vec<&str> = line.split_whitespace().take_while(|&word| word != "#").collect();
        if let [name, "=", ..] = words[..] {
            rule = name;
        }
        let forms = rules.entry(rule).or_default();
        match words[..] {
            [] | [_, "=", "one", "of"] => {}
            [_, "=", ref fields @ ..] => forms.push(Form { tags: None, name: "", fields: fields.into() }),
            [first, name, ref fields @ ..] if tags(first).is_some() => {
                forms.push(Form { tags: tags(first), name, fields: fields.into() });
            }
            _ => forms.last_mut().expect("a form to continue").fields.extend(words),
        }
    }
    rules
});

fn tags(word: &str) -> Option<RangeInclusive<u8>> {
    let tag = |it: &str| it.strip_prefix("0x").map_or(it.parse(), |hex| u8::from_str_radix(hex, 16)).ok();
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    Some(tag(first)?..=tag(last)?)
}

pub fn var(bytes: &mut &[u8]) -> Option<u64> {
    let len = 1 + bytes.iter().take(9).take_while(|&&byte| byte >= 0x80).count();
    Some(bytes.split_off(..len)?.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

fn array<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = var(bytes)?.try_into().ok()?;
    bytes.split_off(..len)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Data as text if it reads as that.
fn data(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(char::is_control) => format!("{text:?}"),
        _ => format!("<{}>", hex(bytes)),
    }
}

/// A value of the type `of`. Whatever does not fit the grammar follows a question mark.
pub fn describe(of: &str, mut bytes: &[u8]) -> String {
    let mut words = Words { text: String::new(), depth: 0 };
    if words.value(of, &mut bytes).is_none() || !bytes.is_empty() {
        words.text += &format!("?<{}>", hex(bytes));
    }
    words.text
}

struct Words {
    text: String,
    depth: usize,
}

impl Words {
    fn value(&mut self, of: &str, bytes: &mut &[u8]) -> Option<()> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= DEEPEST)?;
        if let Some(inner) = of.strip_suffix('?') {
            if array(bytes)? == [0] { self.text += "none" } else { self.value(inner, bytes)? }
        } else if let Some(inner) = of.strip_suffix('*') {
            self.text += "[";
            while !bytes.is_empty() {
                self.text += if self.text.ends_with('[') { "" } else { " " };
                self.value(inner, bytes)?;
            }
            self.text += "]";
        } else if let Some(inner) = of.strip_prefix("bytes<").and_then(|it| it.strip_suffix('>')) {
            self.value(inner, &mut string(bytes)?)?;
        } else if let Some(forms) = RULES.get(of) {
            self.form(forms, bytes)?;
        } else {
            self.text += &scalar(of, bytes)?;
        }
        self.depth -= 1;
        Some(())
    }

    fn form(&mut self, forms: &[Form], bytes: &mut &[u8]) -> Option<()> {
        let fits = |form: &&Form| {
            form.tags.as_ref().is_none_or(|it| bytes.first().is_some_and(|tag| it.contains(tag)))
        };
        let Form { tags, name, fields } = forms.iter().find(fits)?;
        let (mut separator, tag) = ('(', if tags.is_some() { array(bytes)? } else { [0] });
        self.text += name;
        if tags.as_ref().is_some_and(|tags| tags.len() > 1) {
            write!(self.text, "{}channel={}", std::mem::replace(&mut separator, ' '), tag[0] & 7).ok()?;
        }
        for field in fields {
            let Some((name, of)) = field.split_once(':') else { return self.value(field, bytes) };
            if !(of.ends_with('~') && bytes.is_empty()) {
                write!(self.text, "{}{name}=", std::mem::replace(&mut separator, ' ')).ok()?;
                let start = self.text.len();
                self.value(of.trim_end_matches('~'), bytes)?;
                // People paste this output into bug reports.
                if matches!(name, "key" | "token" | "pass") && of.starts_with('[') {
                    self.text.replace_range(start.., "..");
                }
            }
        }
        self.text += if separator == ' ' { ")" } else { "" };
        Some(())
    }
}

fn scalar(of: &str, bytes: &mut &[u8]) -> Option<String> {
    Some(match of {
        "u8" => u8::from_le_bytes(array(bytes)?).to_string(),
        "le16" => u16::from_le_bytes(array(bytes)?).to_string(),
        "le32" => u32::from_le_bytes(array(bytes)?).to_string(),
        "be16" => u16::from_be_bytes(array(bytes)?).to_string(),
        "f32" => f32::from_le_bytes(array(bytes)?).to_string(),
        "bool" => (array(bytes)? != [0]).to_string(),
        "var" => var(bytes)?.to_string(),
        "text" | "bytes" => data(string(bytes)?),
        "rest" => data(std::mem::take(bytes)),
        _ => hex(bytes.split_off(..of.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grammar_is_the_manuals() {
        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/protocol.md")).unwrap();
        let blocks: String =
            page.split("```wire\n").skip(1).filter_map(|it| it.split("```").next()).collect();
        let copy = r"awk '/^```wire/{p=1;next} /^```/{p=0} p' docs/protocol.md >mesh-cli/src/replay/wire.txt";
        assert!(blocks == WIRE, "copy it again: {copy}");
    }

    #[test]
    fn a_frame_is_put_into_words_as_far_as_it_makes_sense() {
        let frame = |bytes: &[u8]| describe("Frame", bytes);
        assert_eq!(frame(b"\x52\x07\x00hi"), r#"ReliableEnd(channel=2 position=7 chunk="hi")"#);
        assert_eq!(frame(b"\x24\x81\x01\x03"), "Turn(turn=(round=129 slot=3))");
        assert_eq!(frame(b"\x29"), "Refresh");
        assert_eq!(frame(&[&[0x0c, 1, 2, 0, 0, 0], &[7; 32][..]].concat()), "GroupKey(link=1 next=2 key=..)");
        assert_eq!(frame(b"\x03\x01\xff"), "Credit(channel=1 limit=?<ff>");
        assert_eq!(frame(b"\xee\x01"), "?<ee01>");
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = (0..30).fold(vec![4, 0, 0], |op, _| [&[11, 0, op.len() as u8 + 1, 0], &op[..]].concat());
        assert!(describe("Op", &nested).matches("Transact").count() < 15);
    }
}
