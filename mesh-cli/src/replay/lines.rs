//! The lines that `mesh replay` prints, beside a member's own.

use std::fmt;

use mesh_std::PeerId;
use serde::Serialize;

use super::traffic::Datagram;
use crate::console::Report;
use crate::output::Text;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Line {
    Recording {
        id: Text<PeerId>,
        release: String,
    },
    /// An event as the library gives it.
    Told {
        kind: String,
        text: String,
    },
    Call {
        kind: String,
        text: String,
        error: Option<String>,
    },
    Datagram(Datagram),
    Difference {
        recorded: String,
        replayed: String,
    },
    Done {
        seconds: f64,
        events: u64,
        datagrams: u64,
        same: bool,
        cut: bool,
    },
    #[serde(untagged)]
    Report(Report),
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Line::Recording { id, release } => write!(f, "the recording of {id}, by release {release}"),
            Line::Told { text, .. } => f.write_str(text),
            Line::Call { text, error: None, .. } => write!(f, "call {text}"),
            Line::Call { text, error: Some(error), .. } => write!(f, "call {text} fails: {error}"),
            Line::Datagram(datagram) => datagram.fmt(f),
            Line::Difference { recorded, replayed } => write!(
                f,
                "DIFFERENCE: from here on the recording is only read. It has {recorded}, where this release has {replayed}"
            ),
            Line::Done { events, datagrams, same, cut, .. } => write!(
                f,
                "{} after {events} events and {datagrams} datagrams; this release's core {}",
                if *cut { "the recording is cut short" } else { "the replay ends" },
                if *same { "did the same" } else { "differed" },
            ),
            Line::Report(report) => report.fmt(f),
        }
    }
}

#[derive(Serialize)]
pub struct Timed {
    /// The seconds since the member started. A member's own lines have none in JSON unless that is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<f64>,
    #[serde(flatten)]
    pub line: Line,
}

impl fmt::Display for Timed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:9.3} {}", self.at.unwrap_or_default(), self.line)
    }
}
