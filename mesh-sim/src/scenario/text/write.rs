//! Writing the text form.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use mesh_proto::Screening;

use super::words::{
    HEADER, MEDIA, Names, PACINGS, ROLES, SCREENINGS, SECURITY_MODES, SPLITS, STARTS, SWITCHES, VERSION,
};
use crate::{Access, Action, Pauses, Scenario, Step, Weather, Who};

fn name<T: PartialEq>(names: Names<T>, value: T) -> &'static str {
    names.iter().find(|(_, named)| *named == value).map_or("unknown", |(name, _)| name)
}

/// A duration, exactly, in the largest unit that needs no fraction.
pub(super) struct Time(pub Duration);

impl Display for Time {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.subsec_nanos() {
            0 => write!(f, "{}s", self.0.as_secs()),
            nanos if nanos % 1_000_000 == 0 => write!(f, "{}ms", self.0.as_millis()),
            nanos => write!(f, "{}.{nanos:09}s", self.0.as_secs()),
        }
    }
}

/// The text form, which [`str::parse`] reads back exactly.
impl Display for Scenario {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER} {VERSION}")?;
        writeln!(f, "seed {}", self.seed)?;
        writeln!(f, "nodes {}", self.nodes)?;
        // These are left out where they can be, so that release 0.1 reads a scenario that needs nothing newer.
        self.keeps_settings.then(|| writeln!(f, "keep-settings {}", name(SWITCHES, true))).transpose()?;
        self.seats.map_or(Ok(()), |seats| writeln!(f, "seats {seats}"))?;
        self.keys.map_or(Ok(()), |keys| writeln!(f, "keys {keys}"))?;
        if self.screening != Screening::Automatic {
            writeln!(f, "screening {}", name(SCREENINGS, self.screening))?;
        }
        writeln!(f, "start {}", name(STARTS, self.start))?;
        writeln!(f, "security {}", name(SECURITY_MODES, self.security))?;
        self.identities.then(|| writeln!(f, "identities {}", name(SWITCHES, true))).transpose()?;
        self.game.then(|| writeln!(f, "game {}", name(SWITCHES, true))).transpose()?;
        writeln!(f, "pacing {}", name(PACINGS, self.pacing))?;
        self.medium.map_or(Ok(()), |medium| writeln!(f, "medium {}", name(MEDIA, medium)))?;
        writeln!(f, "on-split {}", name(SPLITS, self.on_split))?;
        writeln!(f, "join-over-relay {}", name(SWITCHES, self.join_over_relay))?;
        writeln!(f, "device-ids {}", name(SWITCHES, self.device_ids))?;
        writeln!(f, "datagram-bytes {}", self.datagram_bytes)?;
        writeln!(f, "drop-after {}", Time(self.drop_after))?;
        self.branch_after.map_or(Ok(()), |after| writeln!(f, "branch-after {}", Time(after)))?;
        writeln!(f, "weather {}", self.weather)?;
        if let Some(trace) = &self.trace {
            f.write_str("trace")?;
            trace.samples().try_for_each(|(at, took)| write!(f, "  {} {}", Time(at), Time(took)))?;
            writeln!(f)?;
        }
        if !self.steps.is_empty() {
            writeln!(f)?;
        }
        self.steps.iter().try_for_each(|step| writeln!(f, "{step}"))
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "after {:<6} {}", Time(self.after).to_string(), self.action)
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Action::Weather(weather) => write!(f, "weather {weather}"),
            Action::Cut(a, b) => write!(f, "cut {a} {b}"),
            Action::CutOneWay(from, to) => write!(f, "cut-one-way {from} {to}"),
            Action::Isolate(who) => write!(f, "isolate {who}"),
            Action::Partition(side) => {
                f.write_str("partition")?;
                side.nodes().try_for_each(|node| write!(f, " {node}"))
            }
            Action::Heal => f.write_str("heal"),
            Action::Crash(who) => write!(f, "crash {who}"),
            Action::Reboot(who) => write!(f, "reboot {who}"),
            Action::Stall(who, duration) => write!(f, "stall {who} {}", Time(duration)),
            Action::StallReader(who, duration) => write!(f, "stall-reader {who} {}", Time(duration)),
            Action::Away(who, duration) => write!(f, "away {who} {}", Time(duration)),
            Action::ChangeAddress(who) => write!(f, "change-address {who}"),
            Action::Join => f.write_str("join"),
            Action::Leave(who) => write!(f, "leave {who}"),
            Action::Kick(who) => write!(f, "kick {who}"),
            Action::HandOver(who) => write!(f, "hand-over {who}"),
            Action::Harass => f.write_str("harass"),
            Action::Act(who, number) => write!(f, "act {who} {number}"),
            Action::Await(who, limit) => write!(f, "await {who} {}", Time(limit)),
            Action::Cross(who) => write!(f, "cross {who}"),
            Action::LoseSent(who) => write!(f, "lose-sent {who}"),
            Action::Back(who) => write!(f, "back {who}"),
            Action::Close => f.write_str("close"),
            Action::Open => f.write_str("open"),
            Action::Network(Some(who), access) => write!(f, "network {who} {access}"),
            Action::Network(None, access) => write!(f, "network all {access}"),
            Action::Ban(who) => write!(f, "ban {who}"),
            Action::Deafen(who) => write!(f, "deafen {who}"),
            Action::Replay(who) => write!(f, "replay {who}"),
        }
    }
}

impl Display for Who {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Who::Node(number) => write!(f, "{number}"),
            role => f.write_str(name(ROLES, *role)),
        }
    }
}

/// The name of a preset, or else `wired` and whatever differs from that.
impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = Access::PRESETS.iter().find(|(_, preset)| preset == self) {
            return f.write_str(name);
        }
        let Access { uplink, downlink, upload, delay, jitter, loss, path_bytes, stalls, frame, hitches } =
            *self;
        f.write_str("wired")?;
        for (name, hop) in [("uplink", uplink), ("downlink", downlink)] {
            hop.map_or(Ok(()), |it| write!(f, " {name} {} {}", it.bits_per_second, it.queue_bytes))?;
        }
        f.write_str(if upload { " upload" } else { "" })?;
        for (name, time) in [("delay", delay), ("jitter", jitter), ("frame", frame)] {
            if !time.is_zero() {
                write!(f, " {name} {}", Time(time))?;
            }
        }
        for (name, pauses) in [("stalls", stalls), ("hitches", hitches)] {
            if let Some(Pauses { shortest, longest, every }) = pauses {
                write!(f, " {name} {} {} every {}", Time(shortest), Time(longest), Time(every))?;
            }
        }
        path_bytes.map_or(Ok(()), |bytes| write!(f, " path-bytes {bytes}"))?;
        if loss == 0.0 { Ok(()) } else { write!(f, " loss {loss}") }
    }
}

/// The delay, and whatever else is not zero.
impl Display for Weather {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Weather { delay, jitter, loss, burst, duplication, reordering, bottleneck } = *self;
        write!(f, "delay {}", Time(delay))?;
        if !jitter.is_zero() {
            write!(f, " jitter {}", Time(jitter))?;
        }
        [("loss", loss), ("burst", burst), ("duplication", duplication), ("reordering", reordering)]
            .into_iter()
            .filter(|&(_, value)| value != 0.0)
            .try_for_each(|(name, value)| write!(f, " {name} {value}"))?;
        bottleneck.map_or(Ok(()), |it| write!(f, " bottleneck {} {}", it.bits_per_second, it.queue_bytes))
    }
}
