//! `mesh limits`: the memory that a session's limits cost, and which fields cost most.

use std::cmp::Reverse;
use std::fmt;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use mesh_std::{Error, Limits, Session};
use serde::Serialize;

use crate::options::PresetWord;
use crate::output::Output;
use crate::usage::Usage;

#[derive(clap::Args)]
#[command(
    override_usage = "mesh limits [--json] [PRESET] [FIELD=VALUE]...",
    after_help = "A field's cost is what lowering it alone to its least value would save. Fields multiply each \
        other, so their costs add up to more than the whole.\n\nExample: mesh limits handheld members=4 entities=64"
)]
pub struct Args {
    /// A preset to start from (default, game, public, handheld, small, radio or tiny), and then fields to change
    #[arg(value_name = "WORD")]
    words: Vec<String>,
}

/// One field of [`Limits`], by name.
struct Field {
    name: &'static str,
    get: fn(&Limits) -> u32,
    /// A value that the field's type cannot hold becomes the greatest that it can.
    set: fn(&mut Limits, u64),
}

macro_rules! fields {
    ($($name:ident)*) => {
        const FIELDS: &[Field] = &[$(Field {
            name: stringify!($name),
            get: |limits| limits.$name.into(),
            set: |limits, value| limits.$name = value.try_into().unwrap_or(!0),
        }),*];
    };
}

fields! {
    members entities keys groups channels datagram_bytes message_bytes key_bytes value_bytes profile_bytes
    spawn_bytes log_bytes joiners queue pool_bytes window_bytes in_flight relay_bytes history addresses
    components component_bytes transients transient_bytes attachments transaction_bytes commands
    command_bytes locks ordered_channels blobs identities listing_bytes blob_window_bytes rewind medium_bytes
}

impl Field {
    /// Sound `limits`, with this field as low as the others allow.
    fn lowered(&self, mut limits: Limits) -> Limits {
        let mut value = 0;
        loop {
            (self.set)(&mut limits, value);
            value = match limits.check() {
                Ok(()) => return limits,
                Err(Error::BadLimit { limit, min, .. }) if limit.to_string() == self.name => min.into(),
                // Another field needs more of this one, as `ordered_channels` does of `channels`.
                Err(_) => value + 1,
            };
        }
    }
}

fn preset(word: &str) -> Result<Limits, Usage> {
    PresetWord::from_str(word, true).map(Limits::from).map_err(|_| {
        let known = PresetWord::value_variants().iter().filter_map(ValueEnum::to_possible_value);
        let known: Vec<_> = known.map(|value| value.get_name().to_owned()).collect();
        Usage(format!("`{word}` is neither FIELD=VALUE nor a preset: {}", known.join(", ")))
    })
}

fn change(word: &str) -> Result<(&'static Field, u64), Usage> {
    let (name, value) = word
        .split_once('=')
        .ok_or_else(|| Usage(format!("`{word}` is not FIELD=VALUE; a preset comes first")))?;
    let field = FIELDS.iter().find(|field| field.name == name.replace('-', "_")).ok_or_else(|| {
        let known: Vec<_> = FIELDS.iter().map(|field| field.name).collect();
        Usage(format!("`{name}` is not a limit: expected one of {}", known.join(", ")))
    })?;
    Ok((field, value.parse().map_err(|_| Usage(format!("`{name}` needs a whole number, not `{value}`")))?))
}

fn parse(words: &[String]) -> Result<Limits, Usage> {
    let (mut limits, words) = match words {
        [first, rest @ ..] if !first.contains('=') => (preset(first)?, rest),
        _ => (Limits::DEFAULT, words),
    };
    let mut too_wide = None;
    for word in words {
        let (field, value) = change(word)?;
        (field.set)(&mut limits, value);
        too_wide = too_wide
            .or((u64::from((field.get)(&limits)) != value).then_some((field.name, (field.get)(&limits))));
    }
    // The core's own range comes first, since it is mostly narrower than the type's.
    limits.check().map_err(|error| Usage(error.to_string()))?;
    too_wide.map_or(Ok(limits), |(name, max)| Err(Usage(format!("the limit `{name}` must be at most {max}"))))
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Line {
    /// `bytes` is what lowering the field to `least` would save.
    Limit {
        field: &'static str,
        value: u32,
        least: u32,
        bytes: usize,
    },
    Done {
        bytes: usize,
        memory_bytes: usize,
        session_bytes: usize,
    },
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Line::Limit { field, value, least, bytes } => {
                write!(f, "{field:<18}{value:>10}{least:>10}{bytes:>14}")
            }
            Line::Done { bytes, memory_bytes, session_bytes } => write!(
                f,
                "{bytes} bytes ({:.1} kB): {memory_bytes} of Session::memory, and {session_bytes} for the Session",
                bytes as f64 / 1024.0
            ),
        }
    }
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let limits = parse(&args.words)?;
    let (memory_bytes, session_bytes) = (Session::memory(&limits), size_of::<Session<'_>>());
    let mut costs = Vec::from_iter(FIELDS.iter().map(|field| {
        let lowered = field.lowered(limits);
        (field, (field.get)(&lowered), memory_bytes.saturating_sub(Session::memory(&lowered)))
    }));
    costs.sort_by_key(|&(.., bytes)| Reverse(bytes));

    if !output.json {
        output.print(&format!("{:<18}{:>10}{:>10}{:>14}", "field", "value", "least", "bytes saved"))?;
        costs.retain(|&(.., bytes)| bytes > 0);
    }
    for (field, least, bytes) in costs {
        output.print(&Line::Limit { field: field.name, value: (field.get)(&limits), least, bytes })?;
    }
    output.print(&Line::Done { bytes: memory_bytes + session_bytes, memory_bytes, session_bytes })?;
    Ok(ExitCode::SUCCESS)
}
