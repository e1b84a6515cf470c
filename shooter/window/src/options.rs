//! The command line.

use std::error::Error;
use std::net::SocketAddr;
use std::time::Duration;

use mesh_shooter::waves::Mode;

const USAGE: &str = "\
usage: shooter [--join ADDRESS] [--bind ADDRESS] [--bot] [--horde] [--screenshot FILE] [--exit-after SECONDS]

  --join ADDRESS         joins through any player, instead of founding a session
  --bind ADDRESS         where to listen: 0.0.0.0:7777 for a founder, and any free port for the rest
  --bot                  lets a bot play
  --horde                fires faster, and as host keeps over 200 enemies coming
  --screenshot FILE      saves the last frame as a PNG
  --exit-after SECONDS   leaves after so long";

pub struct Options {
    pub join: Option<SocketAddr>,
    pub bind: SocketAddr,
    pub bot: bool,
    pub mode: Mode,
    pub screenshot: Option<String>,
    pub exit_after: Option<Duration>,
}

impl Options {
    pub fn from_arguments() -> Result<Options, Box<dyn Error>> {
        let mut arguments = pico_args::Arguments::from_env();
        let join: Option<SocketAddr> = arguments.opt_value_from_str("--join")?;
        let anywhere = match join {
            None => SocketAddr::from(([0u8; 4], 7777)),
            Some(SocketAddr::V4(_)) => SocketAddr::from(([0u8; 4], 0)),
            Some(SocketAddr::V6(_)) => SocketAddr::from(([0u16; 8], 0)),
        };
        let seconds = arguments.opt_value_from_str("--exit-after")?;
        let options = Options {
            join,
            bind: arguments.opt_value_from_str("--bind")?.unwrap_or(anywhere),
            bot: arguments.contains("--bot"),
            mode: if arguments.contains("--horde") { Mode::HORDE } else { Mode::NORMAL },
            screenshot: arguments.opt_value_from_str("--screenshot")?,
            exit_after: seconds.map(Duration::try_from_secs_f64).transpose()?,
        };
        if arguments.finish().is_empty() { Ok(options) } else { Err(USAGE.into()) }
    }
}
