//! `mesh demo`: members on real loopback sockets play, lose their host, and play on.

mod members;
mod scenario;

use std::process::ExitCode;
use std::task::Waker;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use mesh_sim::Access;
use ratatui::crossterm::event::KeyCode;

use self::scenario::Scenario;
use crate::arena::{Arena, Camera, Press, Scene};
use crate::console::Game;
use crate::output::Output;
use crate::{address, interrupt};

const FRAME: Duration = Duration::from_millis(10);
const HELP: &str = "Tab changes the viewer · k kills the host · q quits";

#[derive(clap::Args)]
pub struct Args {
    /// How many members play
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(3..=16))]
    members: u8,
    /// The address that every member binds, each with a port of its own
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: String,
    /// Put every member on such a network: wired, wifi, mobile, satellite or congested-home
    #[arg(long, value_name = "NAME", value_parser = network)]
    network: Option<Access>,
}

fn network(name: &str) -> Result<Access, String> {
    let names: Vec<_> = Access::PRESETS.iter().map(|&(name, _)| name).collect();
    Access::named(name).ok_or_else(|| format!("expected one of {}", names.join(", ")))
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    interrupt::catch(Waker::noop().clone())?;
    let ip = address::local(&args.bind)?.ip();
    let ip = if ip.is_unspecified() { address::loopback_like(ip) } else { ip };
    // A person needs longer to take a scene in than a measurement does.
    let phase_length = Duration::from_secs(if output.is_interactive() { 5 } else { 2 });
    let mut scenario = Scenario::new(ip, args.network, args.members.into(), phase_length)?;
    if output.is_interactive() {
        watch(&mut scenario)?;
        scenario.summary().map(|summary| output.print(summary)).transpose()?;
    } else {
        print_until_done(&mut scenario, output)?;
    }
    Ok(match scenario.summary() {
        Some(summary) if !summary.agreed => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    })
}

fn print_until_done(scenario: &mut Scenario, output: Output) -> Result<()> {
    while scenario.summary().is_none() {
        if interrupt::is_requested() {
            bail!("interrupted before the end");
        }
        scenario.step()?.iter().try_for_each(|line| output.print(line))?;
        thread::sleep(FRAME);
    }
    Ok(())
}

fn watch(scenario: &mut Scenario) -> Result<()> {
    let (mut arena, mut viewer) = (Arena::open()?, 0);
    while !interrupt::is_requested() {
        match arena.next_press()? {
            Some(Press::Quit | Press::Key(KeyCode::Char('q'))) => break,
            Some(Press::Key(KeyCode::Tab)) => viewer += 1,
            Some(Press::Key(KeyCode::Char('k'))) => scenario.kill_host()?,
            Some(Press::Key(_)) => {}
            None => {
                scenario.step()?.iter().for_each(|line| arena.log(line));
                // Counting from the youngest member, the view stays put when a host dies.
                let alive = &scenario.members.alive;
                let member = &alive[alive.len() - 1 - viewer % alive.len()];
                arena.draw(&Scene {
                    title: &format!("mesh demo, as {} sees it", member.name),
                    status: &member.player.status()?,
                    truths: &alive
                        .iter()
                        .map(|member| (member.id, member.player.place()))
                        .collect::<Vec<_>>(),
                    camera: Camera::FIXED,
                    round: member.player.round(),
                    prompt: None,
                    help: HELP,
                })?;
            }
        }
    }
    Ok(())
}
