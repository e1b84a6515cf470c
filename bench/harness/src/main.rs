//! Runs one workload for one contestant, and prints its figures as `name value` lines.
//!
//! `cargo bench --bench peers` builds this program, runs it natively and under callgrind, and makes
//! tables of what it prints. Contestants other than mesh need the `peers` feature.

mod clock;
mod contestants;
mod meter;
mod pair;
mod session;

use std::env;
use std::error::Error;
use std::process::ExitCode;

use meter::Meter;
use session::Scene;
use session::tape::Tape;

const USAGE: &str = "usage: mesh-harness overhead|bulk CONTESTANT
       mesh-harness latency CONTESTANT LOSS_PERCENT
       mesh-harness cost CONTESTANT MESSAGES_A_TICK REPEATS
       mesh-harness record MEMBERS ENTITIES TAPE
       mesh-harness frame|idle-commands|idle-events TAPE REPEATS
       mesh-harness enet-version";

fn run(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let named = |name| contestants::named(name).ok_or(format!("this build has no contestant {name}"));
    let meter = |repeats: &str| repeats.parse().map(Meter::new);
    match *arguments {
        ["overhead", name] => pair::overhead::run(named(name)?),
        ["bulk", name] => pair::bulk::run(named(name)?),
        ["latency", name, loss] => pair::latency::run(named(name)?, loss.parse()?),
        ["cost", name, per_tick, repeats] => {
            pair::cost::run(named(name)?, per_tick.parse()?, &meter(repeats)?)
        }
        ["record", members, entities, tape] => {
            Tape::record(Scene { members: members.parse()?, entities: entities.parse()? }).save(tape)?;
        }
        ["frame", tape, repeats] => session::frame::run(&Tape::load(tape)?, &meter(repeats)?),
        ["idle-commands", tape, repeats] => session::idle::commands(&Tape::load(tape)?, &meter(repeats)?),
        ["idle-events", tape, repeats] => session::idle::events(&Tape::load(tape)?, &meter(repeats)?),
        #[cfg(feature = "peers")]
        ["enet-version"] => println!("{}", contestants::c_enet::version()),
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
