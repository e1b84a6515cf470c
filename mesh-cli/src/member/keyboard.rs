//! A member that a person plays in the arena.

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::event::KeyCode;

use super::{Order, Player};
use crate::arena::{Arena, HALF_HEIGHT, HALF_WIDTH, Press, Scene};
use crate::interrupt;

/// In metres a second.
const SPEED: f64 = 8.0;
/// Terminals do not report that a key was released, so each press runs the character for this long.
const STRIDE: Duration = Duration::from_millis(250);
const HELP: &str = "arrows move · type and Enter to chat · /set KEY VALUE · /move X Y Z · Esc leaves";

struct Stride {
    direction: [f64; 2],
    until: Instant,
}

impl Stride {
    /// Moves the character on by one frame, and stops it at the walls.
    fn advance(&self, player: &mut Player, frame: Duration) -> Result<bool> {
        let running = Instant::now() < self.until;
        let (mut position, mut velocity) = (player.position(), [0.0; 3]);
        for (axis, wall) in [HALF_WIDTH, HALF_HEIGHT].into_iter().enumerate() {
            if running && position[axis] * self.direction[axis] < wall {
                velocity[axis] = self.direction[axis] * SPEED;
                position[axis] += velocity[axis] * frame.min(STRIDE).as_secs_f64();
            }
        }
        player.steer(position, velocity)?;
        Ok(running)
    }
}

pub fn play(player: &mut Player) -> Result<()> {
    let mut arena = Arena::open()?;
    let (mut typed, mut stride, mut last_frame) = (String::new(), None, Instant::now());
    while player.ending.is_none() {
        let towards = |direction| Some(Stride { direction, until: Instant::now() + STRIDE });
        match arena.next_press()? {
            Some(Press::Quit) => player.quit()?,
            Some(Press::Key(KeyCode::Left)) => stride = towards([-1.0, 0.0]),
            Some(Press::Key(KeyCode::Right)) => stride = towards([1.0, 0.0]),
            Some(Press::Key(KeyCode::Down)) => stride = towards([0.0, -1.0]),
            Some(Press::Key(KeyCode::Up)) => stride = towards([0.0, 1.0]),
            Some(Press::Key(KeyCode::Char(c))) => typed.push(c),
            Some(Press::Key(KeyCode::Backspace)) => _ = typed.pop(),
            Some(Press::Key(KeyCode::Enter)) if !typed.is_empty() => {
                let line = std::mem::take(&mut typed);
                if let Some(order) = line.strip_prefix('/') {
                    player.order_line(order)?;
                } else {
                    arena.log(format_args!("<you> {line}"));
                    player.order(Order::Say(line))?;
                }
            }
            Some(Press::Key(_)) => {}
            None => {
                if interrupt::is_requested() {
                    player.quit()?;
                }
                let frame = std::mem::replace(&mut last_frame, Instant::now()).elapsed();
                if let Some(current) = &stride
                    && !current.advance(player, frame)?
                {
                    stride = None;
                }
                player.step()?.iter().filter(|report| report.is_news()).for_each(|report| arena.log(report));
                let status = player.status()?;
                arena.draw(&Scene {
                    title: &format!("mesh on {}", player.peer.local_addr()),
                    truths: &[(status.id, player.position())],
                    status: &status,
                    round: player.round(),
                    prompt: Some(&typed),
                    help: HELP,
                })?;
            }
        }
    }
    Ok(())
}
