//! What a session's member, a world's client and a world's server have in common: they take orders
//! and give reports, from a keyboard and to the arena, or as lines.

mod game;
mod keyboard;
mod order;
mod report;
mod script;
mod status;

use anyhow::{Result, bail};

pub use self::game::{Game, Mailbox, Presentation, left};
pub use self::order::Order;
pub use self::report::{BotStats, Known, Report};
pub use self::script::read_lines;
pub use self::status::{Character, Id, Peer, Share, Status, Traffic, presence_name};
use crate::interrupt;
use crate::output::Output;

/// Plays a game to its end.
pub fn run(mut game: impl Game, output: Output) -> Result<()> {
    interrupt::catch(game.waker())?;
    let played = match output.is_interactive() {
        true => keyboard::play(&mut game),
        false => script::play(&mut game, output),
    };
    // Even if the output has broken, the others are owed a goodbye.
    let ending = game.mailbox().ending.take();
    let closed = game.close(output);
    played?;
    if let Some(Err(why)) = ending {
        bail!(why);
    }
    closed
}
