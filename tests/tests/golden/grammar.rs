//! Reads bytes by the `wire` blocks of `docs/protocol.md`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::parse(include_str!("../../../docs/protocol.md")));

/// Each field's name and type.
type Fields = Vec<(String, String)>;

struct Alternative {
    tags: RangeInclusive<u8>,
    name: String,
    fields: Fields,
}

enum Rule {
    Alias(String),
    Record(Fields),
    Choice(Vec<Alternative>),
}

pub struct Grammar(BTreeMap<String, Rule>);

#[derive(Clone, Debug)]
pub enum Value {
    Number(u64),
    Bytes(Vec<u8>),
    /// Anything that is only ever printed.
    Shown(String),
    List(Vec<Value>),
    /// A record, or an alternative under a name such as `Frame::Ack`.
    Fields(String, Vec<(String, Value)>),
}

fn fields(words: &[&str]) -> Fields {
    let field = |word: &&str| word.split_once(':').map(|(name, of)| (name.to_owned(), of.to_owned()));
    words.iter().map(|word| field(word).unwrap_or_else(|| panic!("`{word}` is not a field"))).collect()
}

fn tags(word: &str) -> Option<RangeInclusive<u8>> {
    let tag = |it: &str| it.strip_prefix("0x").map_or(it.parse(), |hex| u8::from_str_radix(hex, 16)).ok();
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    Some(tag(first)?..=tag(last)?)
}

pub fn take<'a>(bytes: &mut &'a [u8], len: usize) -> &'a [u8] {
    bytes.split_off(..len).expect("the bytes end within a field")
}

pub fn var(bytes: &mut &[u8]) -> u64 {
    let len = 1 + bytes.iter().take_while(|&&byte| byte >= 0x80).count();
    take(bytes, len).iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f))
}

fn string<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let len = var(bytes);
    take(bytes, len as usize)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl Grammar {
    fn parse(page: &str) -> Grammar {
        let blocks = page.split("```wire").skip(1).filter_map(|block| block.split("```").next());
        let mut rules: Vec<(String, Rule)> = Vec::new();
        for line in blocks.flat_map(str::lines) {
            let words: Vec<&str> = line.split_whitespace().take_while(|&word| word != "#").collect();
            match (&words[..], rules.last_mut().map(|(_, rule)| rule)) {
                ([], _) => {}
                (&[name, "=", "one", "of"], _) => rules.push((name.into(), Rule::Choice(Vec::new()))),
                (&[name, "=", of], _) if !of.contains(':') => {
                    rules.push((name.into(), Rule::Alias(of.into())))
                }
                (&[name, "=", ref rest @ ..], _) => rules.push((name.into(), Rule::Record(fields(rest)))),
                (_, Some(Rule::Record(earlier))) => earlier.extend(fields(&words)),
                (_, Some(Rule::Choice(all))) => match tags(words[0]) {
                    Some(tags) => {
                        all.push(Alternative { tags, name: words[1].into(), fields: fields(&words[2..]) });
                    }
                    None => all.last_mut().expect("an alternative to continue").fields.extend(fields(&words)),
                },
                _ => panic!("`{line}` belongs to no rule"),
            }
        }
        Grammar(rules.into_iter().collect())
    }

    /// The full names of a choice's alternatives.
    pub fn alternatives(&self, choice: &str) -> Vec<String> {
        let Some(Rule::Choice(all)) = self.0.get(choice) else { panic!("`{choice}` is not a choice") };
        all.iter().map(|alternative| format!("{choice}::{}", alternative.name)).collect()
    }

    /// Reads a value that must use up every byte.
    pub fn whole(&self, of: &str, mut bytes: &[u8]) -> Value {
        let value = self.read(of, &mut bytes);
        assert!(bytes.is_empty(), "{} is left over after {value}", hex(bytes));
        value
    }

    fn read(&self, of: &str, bytes: &mut &[u8]) -> Value {
        if let Some(inner) = of.strip_suffix('?') {
            let present = take(bytes, 1)[0];
            assert!(present <= 1, "{present} is no tag of `{of}`");
            return if present == 1 { self.read(inner, bytes) } else { Value::Shown("none".into()) };
        }
        if let Some(inner) = of.strip_suffix('*') {
            let items = std::iter::from_fn(|| (!bytes.is_empty()).then(|| self.read(inner, bytes)));
            return Value::List(items.collect());
        }
        if let Some(inner) = of.strip_prefix("bytes<").and_then(|it| it.strip_suffix('>')) {
            return self.whole(inner, string(bytes));
        }
        if let Some(len) = of.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            return Value::Bytes(take(bytes, len.parse().expect("a length")).to_vec());
        }
        match of {
            "u8" => Value::Number(little_endian(take(bytes, 1))),
            "le16" => Value::Number(little_endian(take(bytes, 2))),
            "le32" => Value::Number(little_endian(take(bytes, 4))),
            "be16" => Value::Number((little_endian(take(bytes, 2)) as u16).swap_bytes().into()),
            "var" => Value::Number(var(bytes)),
            "bool" => Value::Shown(["false", "true"][usize::from(take(bytes, 1)[0])].into()),
            "f32" => Value::Shown(f32::from_bits(little_endian(take(bytes, 4)) as u32).to_string()),
            "text" => Value::Shown(format!("{:?}", str::from_utf8(string(bytes)).expect("UTF-8"))),
            "bytes" => Value::Bytes(string(bytes).to_vec()),
            "rest" => Value::Bytes(take(bytes, bytes.len()).to_vec()),
            _ => self.read_rule(of, bytes),
        }
    }

    fn read_rule(&self, of: &str, bytes: &mut &[u8]) -> Value {
        let (name, fields) = match self.0.get(of).unwrap_or_else(|| panic!("`{of}` is not defined")) {
            Rule::Alias(other) => return self.read(other, bytes),
            Rule::Record(fields) => (String::new(), fields),
            Rule::Choice(all) => {
                let tag = take(bytes, 1)[0];
                let found = all.iter().find(|alternative| alternative.tags.contains(&tag));
                let found = found.unwrap_or_else(|| panic!("{tag:#04x} is no tag of `{of}`"));
                (format!("{of}::{}", found.name), &found.fields)
            }
        };
        let field = |(name, of): &(String, String)| match of.strip_suffix('~') {
            Some(_) if bytes.is_empty() => None,
            trailing => Some((name.clone(), self.read(trailing.unwrap_or(of), bytes))),
        };
        Value::Fields(name, fields.iter().filter_map(field).collect())
    }
}

impl Value {
    pub fn name(&self) -> &str {
        if let Value::Fields(name, _) = self { name } else { "" }
    }

    /// The field at a path such as `terms.label`.
    pub fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, step| {
            let Value::Fields(_, fields) = value else { panic!("{value} has no fields") };
            let field = fields.iter().find(|(name, _)| name == step);
            &field.unwrap_or_else(|| panic!("{value} has no `{step}`")).1
        })
    }

    pub fn number(&self, path: &str) -> u64 {
        if let Value::Number(number) = self.at(path) { *number } else { panic!("`{path}` is not a number") }
    }

    pub fn bytes(&self, path: &str) -> &[u8] {
        if let Value::Bytes(bytes) = self.at(path) { bytes } else { panic!("`{path}` is not bytes") }
    }

    /// The names of all the alternatives that occur in this value.
    pub fn alternatives(&self) -> Vec<String> {
        match self {
            Value::List(items) => items.iter().flat_map(Value::alternatives).collect(),
            Value::Fields(name, fields) => {
                let within = fields.iter().flat_map(|(_, value)| value.alternatives());
                within.chain((!name.is_empty()).then(|| name.clone())).collect()
            }
            Value::Number(_) | Value::Bytes(_) | Value::Shown(_) => Vec::new(),
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Number(number) => write!(f, "{number}"),
            Value::Bytes(bytes) => write!(f, "<{}>", hex(bytes)),
            Value::Shown(text) => f.write_str(text),
            Value::List(items) => {
                write!(f, "[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(" "))
            }
            Value::Fields(name, fields) => {
                f.write_str(name.rsplit("::").next().unwrap_or_default())?;
                let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
                if fields.is_empty() { Ok(()) } else { write!(f, "({})", fields.join(" ")) }
            }
        }
    }
}
