//! Round trips that were recorded on a real link.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::ParseError;
use crate::clock::micros;

/// No time in a recording is longer than a day, in milliseconds.
const LONGEST: f64 = 86_400_000.0;

/// Round trips that were recorded on a real link, to be [replayed](crate::Sim::replay_delays) on a node's.
///
/// Its text has a line for each: when the probe was sent, and its round trip, both in milliseconds. The first line
/// may be a heading.
///
/// ```
/// let trace: mesh_sim::DelayTrace = "sent_ms,round_trip_ms\n0,48\n55,25\n".parse()?;
/// # Ok::<(), mesh_sim::ParseError>(())
/// ```
///
/// A round trip cannot tell which way was slow. Datagrams take half of the shortest on their way in, and the rest on
/// their way out. At its end the recording starts again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DelayTrace {
    /// In microseconds, in order of time. There is at least one.
    samples: Arc<[(u64, u64)]>,
    shortest: u64,
}

impl DelayTrace {
    /// From each probe's time and round trip; `None` if there is none.
    pub fn new(samples: impl IntoIterator<Item = (Duration, Duration)>) -> Option<DelayTrace> {
        let mut samples: Vec<_> = samples.into_iter().map(|(at, took)| (micros(at), micros(took))).collect();
        samples.sort_unstable();
        Some(DelayTrace { shortest: samples.iter().map(|it| it.1).min()?, samples: samples.into() })
    }

    /// Each probe's time and round trip.
    pub fn samples(&self) -> impl Iterator<Item = (Duration, Duration)> {
        self.samples.iter().map(|&(at, took)| (Duration::from_micros(at), Duration::from_micros(took)))
    }

    /// The microseconds that a datagram takes, `elapsed` after the start.
    pub(crate) fn delay(&self, elapsed: u64, outwards: bool) -> u64 {
        let (first, last) = (self.samples[0].0, self.samples[self.samples.len() - 1].0);
        let at = first + elapsed % (last - first).saturating_add(1);
        let round_trip = self.samples[self.samples.partition_point(|it| it.0 <= at) - 1].1;
        if outwards { round_trip - self.shortest / 2 } else { self.shortest / 2 }
    }
}

fn looks_grouped(number: &str) -> bool {
    let mut groups = number.split('.');
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len()) && !first.starts_with('0') && groups.all(|group| group.len() == 3)
}

/// Fields may be parted by commas, semicolons or tabs, and may be quoted. After a semicolon or a tab, a comma is a
/// decimal mark. Further columns are ignored if they have a heading.
impl FromStr for DelayTrace {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<DelayTrace, ParseError> {
        const EXPECTED: &str =
            "expected when a probe was sent and its round trip, as two numbers of milliseconds";
        const BACKWARDS: &str =
            "the time sent goes back: it must be the first column, with no thousands marks";
        const DOUBTFUL: &str = "a point here may mark decimals or thousands: save it with no thousands marks";
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let separator = [';', '\t'].into_iter().find(|&it| text.contains(it)).unwrap_or(',');
        let fields = |line: &str| -> Vec<String> {
            let fields = line.trim_end_matches([separator, ' ']).split_terminator(separator);
            fields.map(|field| field.trim().trim_matches('"').replace(',', ".")).collect()
        };
        // Where a spreadsheet parts fields by semicolons, it writes 1200 as 1.200.
        let pointed = || text.split(|c: char| !c.is_ascii_digit() && c != '.').filter(|it| it.contains('.'));
        let may_group = separator == ';' || (separator == '\t' && text.contains(','));
        if let Some(first) = pointed().find(|it| it.len() > 1).filter(|_| may_group)
            && pointed().all(|it| it.len() == 1 || looks_grouped(it))
        {
            let line = text.split(['\n', '\r']).take_while(|line| !line.contains(first)).count() + 1;
            return Err(ParseError { line, cause: DOUBTFUL.into() });
        }
        let mut rows =
            text.split(['\n', '\r']).map(fields).zip(1..).filter(|(row, _)| !row.is_empty()).peekable();
        let heading = rows.next_if(|(row, _)| row[0].starts_with(char::is_alphabetic));
        let (columns, mut samples) = (heading.map_or(2, |(row, _)| row.len()), Vec::new());
        for (row, line) in rows {
            let time = |column: usize| {
                let millis: f64 = row.get(column)?.parse().ok()?;
                (0.0..=LONGEST)
                    .contains(&millis)
                    .then(|| Duration::from_micros((millis * 1e3).round() as u64))
            };
            let error = |cause: &str| ParseError { line, cause: cause.into() };
            let sample =
                time(0).zip(time(1)).filter(|_| row.len() <= columns).ok_or_else(|| error(EXPECTED))?;
            if samples.last().is_some_and(|&(last, _)| last > sample.0) {
                return Err(error(BACKWARDS));
            }
            samples.push(sample);
        }
        DelayTrace::new(samples).ok_or_else(|| ParseError { line: 1, cause: EXPECTED.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_trip_is_as_long_as_the_one_recorded_at_its_time() {
        let trace: DelayTrace = "1000,20\n1100,300\n1200,40".parse().unwrap();

        let round_trip = |millis: u64| (trace.delay(millis * 1000, true) + trace.delay(0, false)) / 1000;
        assert_eq!([0, 99, 100, 199, 200, 201, 301].map(round_trip), [20, 20, 300, 300, 40, 20, 300]);
    }

    #[test]
    fn a_spreadsheet_may_save_it_again() {
        let plain: DelayTrace = "sent_ms,round_trip_ms\n0,48.5\n55,25\n".parse().unwrap();
        for saved in [
            "\u{feff}\"sent\",\"rtt\"\r\n\"0\",\"48.5\"\r\n55,25\r\n\r\n",
            "sent;rtt\n0;48,5\n55;25",
            "0;48.500\n55.0;25",
            "0\t48.5\n55\t25",
            "a,b,note\r0,48.5,x,\r,,\r55,25",
        ] {
            assert_eq!(saved.parse().as_ref(), Ok(&plain));
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_line() {
        for (text, line) in [
            ("", 1),
            ("a,b", 1),
            ("0,48\n55", 2),
            ("0,48,5", 1),
            ("a,b\n\n0,-1", 3),
            ("0,nan", 1),
            ("900;48\n1.100;25", 2),
            ("0;25,5\n400;1.200", 2),
        ] {
            assert_eq!(text.parse::<DelayTrace>().unwrap_err().line, line, "{text}");
        }
    }
}
