//! `mesh replay`: runs the real core over a member's recording, and prints what happened.

mod filter;
mod grammar;
mod lines;
mod traffic;
mod updates;
mod words;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use mesh_sim::MemberTimeline;
use mesh_std::record::{Entry, Moment, Passage};
use mesh_std::{Event, PeerId};

use self::filter::Filter;
use self::lines::{Line, Timed};
use self::traffic::{Datagram, Traffic};
use crate::member::Narrator;
use crate::output::{Output, Text};

#[derive(clap::Args)]
pub struct Args {
    /// What `--record`, or a game's `Peer::bind_recorded`, wrote
    file: PathBuf,
    /// Also print each datagram, opened and decoded
    #[arg(long)]
    datagrams: bool,
    /// Also print each call that the game made
    #[arg(long)]
    calls: bool,
    /// Print every event as the library gives it, which suits a game of your own
    #[arg(long)]
    raw: bool,
    /// With --json, give a member's own lines their time too
    #[arg(long)]
    times: bool,
    /// Write the session as an HTML page with a lane for each member
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
}

struct Printer<'a> {
    args: &'a Args,
    output: Output,
    narrator: Narrator,
    traffic: Traffic,
    /// The session's limit as it last was, which says how motion is packed.
    entities: Option<u16>,
}

impl Printer<'_> {
    fn print(&self, at: f64, line: Line) -> io::Result<()> {
        let is_timed = !self.output.json || self.args.times || !matches!(line, Line::Report(_));
        self.output.print(&Timed { at: is_timed.then_some(at), line })
    }

    fn print_datagram(&self, datagram: Option<Datagram>) -> io::Result<()> {
        let datagram = datagram.filter(|it| self.args.filter.passes_datagram(it));
        datagram.map_or(Ok(()), |datagram| self.print(datagram.at, Line::Datagram(datagram)))
    }

    fn on_moment(&mut self, Moment { at, entry, session, .. }: &Moment<'_>) -> Result<()> {
        let (is_due, at) = (*at >= self.args.filter.from, at.as_secs_f64());
        self.entities = session.map(|session| session.limits().entities).or(self.entities);
        if is_due && self.args.datagrams {
            let complete = self.traffic.take(at, entry, self.entities);
            complete.into_iter().try_for_each(|datagram| self.print_datagram(datagram))?;
        }
        match entry {
            Entry::Event(event) => {
                let reports = self.narrator.tell(event.clone(), *session);
                is_due.then(|| self.print_event(at, event, reports)).transpose()?;
            }
            Entry::Call { call, error } if is_due && self.args.calls => {
                let text = words::shown(call);
                let (kind, error) = (words::kind(&text), error.map(|error| error.to_string()));
                if self.args.filter.passes(&[&kind], &text) {
                    self.print(at, Line::Call { kind, text, error })?;
                }
            }
            Entry::Difference(it) => {
                self.print(
                    at,
                    Line::Difference { recorded: it.recorded.clone(), replayed: it.replayed.clone() },
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    fn print_event(&self, at: f64, event: &Event<'_>, reports: Vec<crate::console::Report>) -> Result<()> {
        let text = words::shown(event);
        let kind = words::kind(&text);
        if self.args.raw || reports.is_empty() {
            let passes = self.args.filter.passes(&[&kind], &text);
            passes.then(|| self.print(at, Line::Told { kind, text })).transpose()?;
            return Ok(());
        }
        for report in reports {
            let json = serde_json::to_value(&report)?;
            if self.args.filter.passes(&[&kind, json["event"].as_str().unwrap_or_default()], &text) {
                self.print(at, Line::Report(report))?;
            }
        }
        Ok(())
    }
}

fn draw(timeline: &mut MemberTimeline, me: PeerId, moment: &Moment<'_>) -> Result<()> {
    match &moment.entry {
        Entry::Event(event) => timeline.on_event(moment.at, event),
        Entry::Packet(packet) => {
            let is_received = matches!(packet.passage, Passage::Received | Passage::BlobReceived);
            timeline.on_traffic(moment.at, if is_received { packet.peer } else { me }, packet.bytes.len());
        }
        _ => {}
    }
    ensure!(
        !timeline.is_full(),
        "a timeline is limited to {}: give --from and --until",
        MemberTimeline::LIMITS
    );
    Ok(())
}

fn write_page(path: &Path, timeline: &MemberTimeline, args: &Args) -> io::Result<()> {
    let title = format!("mesh replay: {}", args.file.file_name().unwrap_or_default().display());
    let notes = format!("Times count from {:.3} s of the recording.", args.filter.from.as_secs_f64());
    let mut file = BufWriter::new(File::create(path)?);
    write!(file, "{}", timeline.page(&title, &notes))?;
    file.flush()
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let name = || args.file.display().to_string();
    let mut replay = mesh_std::replay(&args.file).with_context(name)?;
    let mut printer =
        Printer { args, output, narrator: Narrator::new()?, traffic: Traffic::default(), entities: None };
    let (me, mut events, mut datagrams) = (replay.id(), 0, 0);
    let mut timeline = args.timeline.as_ref().map(|_| MemberTimeline::new(me, args.filter.from));
    printer.print(0.0, Line::Recording { id: Text(me), release: replay.release().into() })?;
    let until = args.filter.until.unwrap_or(std::time::Duration::MAX);
    while let Some(moment) = replay.step().with_context(name)?.filter(|moment| moment.at <= until) {
        events += u64::from(matches!(moment.entry, Entry::Event(_)));
        datagrams += u64::from(matches!(moment.entry, Entry::Received { .. } | Entry::Sent { .. }));
        timeline.iter_mut().try_for_each(|timeline| draw(timeline, me, &moment))?;
        printer.on_moment(&moment)?;
    }
    let last = std::mem::take(&mut printer.traffic).finish();
    printer.print_datagram(last)?;
    if let Some((path, timeline)) = args.timeline.as_ref().zip(timeline) {
        write_page(path, &timeline, args).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let (seconds, same) = (replay.elapsed().min(until).as_secs_f64(), replay.difference().is_none());
    printer.print(seconds, Line::Done { seconds, events, datagrams, same, cut: replay.is_cut() })?;
    Ok(ExitCode::SUCCESS)
}
