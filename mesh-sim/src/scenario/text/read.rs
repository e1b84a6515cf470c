//! Reading the text form. Every value is bounded, so that any file that is accepted can be run.

use std::collections::HashSet;
use std::fmt::Display;
use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::{FromStr, SplitWhitespace};
use std::time::Duration;

use super::words::{
    HEADER, MEDIA, Names, PACINGS, ROLES, SCREENINGS, SECURITY_MODES, SPLITS, STARTS, SWITCHES, VERSION,
};
use super::write::Time;
use crate::scenario::model::MAX_NODES;
use crate::{Access, Action, DelayTrace, ParseError, Scenario, Side, Step, Weather, Who};

const MAX_STEPS: usize = 10_000;
const MAX_TOTAL: Duration = Duration::from_secs(3600);
const WAITS: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(600);
const DELAYS: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(10);

const RATES: RangeInclusive<u64> = 8000..=1 << 34;
const QUEUES: RangeInclusive<usize> = 0..=1 << 24;

const SETTINGS: &str = "`after` or a setting: seed, nodes, seats, keys, game, screening, start, security, pacing, \
    identities, medium, on-split, join-over-relay, device-ids, datagram-bytes, drop-after, branch-after, weather, trace, \
    keep-settings";
const ACTIONS: &str = "an action: weather, cut, cut-one-way, isolate, partition, heal, crash, reboot, stall, \
    stall-reader, away, change-address, join, leave, kick, hand-over, harass, act, await, cross, lose-sent, back, \
    close, open, network, replay, deafen, ban";
const NETWORKS: &str = "a network: wired, wifi, mobile, satellite, congested-home";
const PARTS: &str = "a part of a network: uplink, downlink, upload, delay, jitter, loss, path-bytes, stalls, frame, \
    hitches";
const CONDITIONS: &str = "a condition: delay, jitter, loss, burst, duplication, reordering, bottleneck";

/// Reads the text form. It ignores letter case, blank lines, a byte order mark and all that follows
/// a `#`, and takes `_` for `-`. A setting that is left out has its [default](Scenario::default).
impl FromStr for Scenario {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Scenario, ParseError> {
        let mut reader = Reader::default();
        for (text, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let text = text.split('#').next().unwrap_or_default().to_ascii_lowercase().replace('_', "-");
            let words = Words(text.split_whitespace().peekable());
            reader.line(words).map_err(|cause| ParseError { line, cause })?;
        }
        if !reader.has_header {
            return Err(ParseError {
                line: 1,
                cause: format!("expected `{HEADER} {VERSION}`, found nothing"),
            });
        }
        Ok(reader.scenario)
    }
}

/// A value, or the cause of a [`ParseError`].
type Parsed<T> = Result<T, String>;

#[derive(Default)]
struct Reader {
    scenario: Scenario,
    has_header: bool,
    given: HashSet<String>,
    total: Duration,
}

impl Reader {
    fn line(&mut self, mut words: Words<'_>) -> Parsed<()> {
        match (words.0.next(), self.has_header) {
            (None, _) => {}
            (Some(HEADER), false) => self.header(&mut words)?,
            (other, false) => return Err(expected(format_args!("`{HEADER} {VERSION}`"), other)),
            (Some("after"), true) => self.step(&mut words)?,
            (Some(name), true) => self.setting(name, &mut words)?,
        }
        words.0.next().map_or(Ok(()), |extra| Err(expected("the end of the line", Some(extra))))
    }

    fn header(&mut self, words: &mut Words<'_>) -> Parsed<()> {
        self.has_header = true;
        match words.take("a version", |word| word.parse().ok())? {
            VERSION => Ok(()),
            other => Err(format!("this is a scenario of version {other}, and only {VERSION} can be read")),
        }
    }

    fn setting(&mut self, name: &str, words: &mut Words<'_>) -> Parsed<()> {
        let scenario = &mut self.scenario;
        match name {
            "seed" => scenario.seed = words.number(0..=u64::MAX)?,
            "nodes" => scenario.nodes = words.number(1..=MAX_NODES)?,
            "seats" => scenario.seats = Some(words.number(2..=MAX_NODES)?),
            "keys" => scenario.keys = Some(words.number(0..=8192)?),
            "screening" => scenario.screening = words.one_of(SCREENINGS)?,
            "start" => scenario.start = words.one_of(STARTS)?,
            "security" => scenario.security = words.one_of(SECURITY_MODES)?,
            "pacing" => scenario.pacing = words.one_of(PACINGS)?,
            "identities" => scenario.identities = words.one_of(SWITCHES)?,
            "medium" => scenario.medium = Some(words.one_of(MEDIA)?),
            "on-split" => scenario.on_split = words.one_of(SPLITS)?,
            "join-over-relay" => scenario.join_over_relay = words.one_of(SWITCHES)?,
            "game" => scenario.game = words.one_of(SWITCHES)?,
            "device-ids" => scenario.device_ids = words.one_of(SWITCHES)?,
            "datagram-bytes" => scenario.datagram_bytes = words.number(250..=1200)?,
            "branch-after" => scenario.branch_after = Some(words.time(WAITS)?),
            "drop-after" => scenario.drop_after = words.time(Duration::from_secs(1)..=*WAITS.end())?,
            "keep-settings" => scenario.keeps_settings = words.one_of(SWITCHES)?,
            "weather" => scenario.weather = words.weather()?,
            "trace" => scenario.trace = words.trace()?,
            _ => return Err(expected(SETTINGS, Some(name))),
        }
        if !scenario.steps.is_empty() {
            return Err(format!("`{name}` is a setting, and settings come before the first step"));
        }
        if self.given.insert(name.into()) { Ok(()) } else { Err(format!("`{name}` is given twice")) }
    }

    fn step(&mut self, words: &mut Words<'_>) -> Parsed<()> {
        let step = Step { after: words.time(WAITS)?, action: words.action()? };
        self.total += step.after;
        if let Action::Await(_, limit) = step.action {
            self.total += limit;
        }
        self.scenario.steps.push(step);
        if self.total > MAX_TOTAL {
            Err(format!("the waits add up to more than {}", Time(MAX_TOTAL)))
        } else if self.scenario.steps.len() > MAX_STEPS {
            Err(format!("there are more than {MAX_STEPS} steps"))
        } else {
            Ok(())
        }
    }
}

fn expected(what: impl Display, found: Option<&str>) -> String {
    // The word may be anything, and is likely to be shown on a terminal.
    let shown = |word: &str| word.chars().take(40).flat_map(char::escape_debug).collect::<String>();
    match found {
        Some(word) => format!("expected {what}, found `{}`", shown(word)),
        None => format!("expected {what}, found the end of the line"),
    }
}

/// Reads a decimal number of units without floating point, so that no nanosecond is lost.
fn duration(number: &str, unit: &str) -> Option<Duration> {
    let places = match unit {
        "s" => 9,
        "ms" => 6,
        "us" => 3,
        "" if number == "0" => 0,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let nanos = format!("{whole}{fraction:0<places$}").parse().ok()?;
    (whole.len() + fraction.len() > 0 && fraction.len() <= places).then(|| Duration::from_nanos(nanos))
}

/// The rest of a line.
struct Words<'a>(Peekable<SplitWhitespace<'a>>);

impl<'a> Words<'a> {
    fn take<T>(&mut self, what: impl Display, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let word = self.0.next();
        word.and_then(read).ok_or_else(|| expected(what, word))
    }

    fn one_of<T: Copy>(&mut self, names: Names<T>) -> Parsed<T> {
        let choices: Vec<_> = names.iter().map(|(name, _)| format!("`{name}`")).collect();
        self.take(choices.join(" or "), |word| Some(names.iter().find(|(name, _)| *name == word)?.1))
    }

    fn number<T: FromStr + PartialOrd + Display>(&mut self, range: RangeInclusive<T>) -> Parsed<T> {
        let what = format!("a number from {} to {}", range.start(), range.end());
        self.take(what, |word| word.parse().ok().filter(|number| range.contains(number)))
    }

    fn share(&mut self) -> Parsed<f64> {
        self.take("a share from 0 to 1, or from 0% to 100%", |word| {
            let (number, whole) = word.strip_suffix('%').map_or((word, 1.0), |percent| (percent, 100.0));
            Some(number.parse::<f64>().ok()? / whole).filter(|share| (0.0..=1.0).contains(share))
        })
    }

    fn time(&mut self, range: RangeInclusive<Duration>) -> Parsed<Duration> {
        let what = format!("a time from {} to {}, in s, ms or us", Time(*range.start()), Time(*range.end()));
        let word = self.0.next();
        let apart = self.0.next_if(|unit| ["s", "ms", "us"].contains(unit));
        let joined = word.map(|word| format!("{word}{}", apart.unwrap_or_default()));
        let read = |word: &str| {
            let (number, unit) = word.split_at(word.trim_end_matches(char::is_alphabetic).len());
            duration(number, unit).filter(|duration| range.contains(duration))
        };
        joined.as_deref().and_then(read).ok_or_else(|| expected(what, joined.as_deref()))
    }

    fn who(&mut self) -> Parsed<Who> {
        let roles: Vec<_> = ROLES.iter().map(|(name, _)| *name).collect();
        self.take(format_args!("a node's number or a role: {}", roles.join(", ")), |word| {
            ROLES.iter().find(|(name, _)| *name == word).map(|it| it.1).or(word.parse().ok().map(Who::Node))
        })
    }

    fn side(&mut self) -> Parsed<Side> {
        let mut side = Vec::new();
        while self.0.peek().is_some() {
            side.push(self.number(0..=MAX_NODES - 1)?);
        }
        Ok(Side::of(side))
    }

    fn weather(&mut self) -> Parsed<Weather> {
        let (mut weather, mut given) = (Weather::default(), HashSet::new());
        while given.is_empty() || self.0.peek().is_some() {
            let name = self.take(CONDITIONS, Some)?;
            match name {
                "delay" => weather.delay = self.time(DELAYS)?,
                "jitter" => weather.jitter = self.time(DELAYS)?,
                "loss" => weather.loss = self.share()?,
                "burst" => weather.burst = self.number(0.0..=10_000.0)?,
                "duplication" => weather.duplication = self.share()?,
                "reordering" => weather.reordering = self.share()?,
                "bottleneck" => weather = weather.bottleneck(self.number(1..=1 << 40)?, self.number(QUEUES)?),
                _ => return Err(expected(CONDITIONS, Some(name))),
            }
            if !given.insert(name) {
                return Err(format!("`{name}` is given twice"));
            }
        }
        Ok(weather)
    }

    /// A preset, and then whatever differs from it.
    fn access(&mut self) -> Parsed<Access> {
        let (mut access, mut given) = (self.take(NETWORKS, Access::named)?, HashSet::new());
        while let Some(name) = self.0.next() {
            access = match name {
                "uplink" => access.uplink(self.number(RATES)?, self.number(QUEUES)?),
                "downlink" => access.downlink(self.number(RATES)?, self.number(QUEUES)?),
                "upload" => access.upload(),
                "delay" => access.delay(self.time(DELAYS)?),
                "jitter" => access.jitter(self.time(DELAYS)?),
                "loss" => access.loss(self.share()?),
                "path-bytes" => access.path_bytes(self.number(512..=u16::MAX)?),
                "stalls" => access.stalls(self.time(DELAYS)?, self.time(DELAYS)?, self.every()?),
                "frame" => access.frame(self.time(DELAYS)?),
                "hitches" => access.hitches(self.time(DELAYS)?, self.time(DELAYS)?, self.every()?),
                _ => return Err(expected(PARTS, Some(name))),
            };
            if !given.insert(name) {
                return Err(format!("`{name}` is given twice"));
            }
        }
        Ok(access)
    }

    fn every(&mut self) -> Parsed<Duration> {
        self.one_of(&[("every", ())]).and_then(|()| self.time(WAITS))
    }

    fn trace(&mut self) -> Parsed<Option<DelayTrace>> {
        let (mut samples, day) = (Vec::new(), Duration::ZERO..=Duration::from_secs(86_400));
        while samples.is_empty() || self.0.peek().is_some() {
            samples.push((self.time(day.clone())?, self.time(day.clone())?));
        }
        Ok(DelayTrace::new(samples))
    }

    fn action(&mut self) -> Parsed<Action> {
        Ok(match self.take(ACTIONS, Some)? {
            "weather" => Action::Weather(self.weather()?),
            "cut" => Action::Cut(self.who()?, self.who()?),
            "cut-one-way" => Action::CutOneWay(self.who()?, self.who()?),
            "isolate" => Action::Isolate(self.who()?),
            "partition" => Action::Partition(self.side()?),
            "heal" => Action::Heal,
            "crash" => Action::Crash(self.who()?),
            "reboot" => Action::Reboot(self.who()?),
            "stall" => Action::Stall(self.who()?, self.time(WAITS)?),
            "stall-reader" => Action::StallReader(self.who()?, self.time(WAITS)?),
            "away" => Action::Away(self.who()?, self.time(WAITS)?),
            "change-address" => Action::ChangeAddress(self.who()?),
            "join" => Action::Join,
            "leave" => Action::Leave(self.who()?),
            "kick" => Action::Kick(self.who()?),
            "hand-over" => Action::HandOver(self.who()?),
            "harass" => Action::Harass,
            "act" => Action::Act(self.who()?, self.number(0..=u32::MAX)?),
            "await" => Action::Await(self.who()?, self.time(WAITS)?),
            "cross" => Action::Cross(self.who()?),
            "lose-sent" => Action::LoseSent(self.who()?),
            "back" => Action::Back(self.who()?),
            "close" => Action::Close,
            "open" => Action::Open,
            "network" if self.0.next_if_eq(&"all").is_some() => Action::Network(None, self.access()?),
            "network" => Action::Network(Some(self.who()?), self.access()?),
            "ban" => Action::Ban(self.who()?),
            "deafen" => Action::Deafen(self.who()?),
            "replay" => Action::Replay(self.who()?),
            other => return Err(expected(ACTIONS, Some(other))),
        })
    }
}
