//! A game that a person plays in the arena.

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::event::KeyCode;

use super::{Game, Order, Presentation};
use crate::arena::{Arena, Press, Scene};
use crate::interrupt;

/// In metres a second.
const SPEED: f64 = 8.0;
/// Terminals do not report that a key was released, so each press runs the character for this long.
const STRIDE: Duration = Duration::from_millis(250);

struct Stride {
    direction: [f64; 2],
    until: Instant,
}

impl Stride {
    /// Moves the character on by one frame, and stops it at the walls.
    fn advance<G: Game>(&self, game: &mut G, frame: Duration) -> Result<bool> {
        let running = Instant::now() < self.until;
        let (Some(mut position), mut velocity) = (game.position(), [0.0; 3]) else { return Ok(false) };
        for (axis, wall) in G::WALLS.into_iter().enumerate() {
            if running && position[axis] * self.direction[axis] < wall {
                velocity[axis] = self.direction[axis] * SPEED;
                position[axis] += velocity[axis] * frame.min(STRIDE).as_secs_f64();
            }
        }
        game.steer(position, velocity)?;
        Ok(running)
    }
}

pub fn play(game: &mut impl Game) -> Result<()> {
    let mut arena = Arena::open()?;
    let (mut typed, mut stride, mut last_frame) = (String::new(), None, Instant::now());
    while game.mailbox().ending.is_none() {
        let towards = |direction| Some(Stride { direction, until: Instant::now() + STRIDE });
        match arena.next_press()? {
            Some(Press::Quit) => game.quit()?,
            Some(Press::Key(KeyCode::Left)) => stride = towards([-1.0, 0.0]),
            Some(Press::Key(KeyCode::Right)) => stride = towards([1.0, 0.0]),
            Some(Press::Key(KeyCode::Down)) => stride = towards([0.0, -1.0]),
            Some(Press::Key(KeyCode::Up)) => stride = towards([0.0, 1.0]),
            Some(Press::Key(KeyCode::Char(c))) => typed.push(c),
            Some(Press::Key(KeyCode::Backspace)) => _ = typed.pop(),
            Some(Press::Key(KeyCode::Enter)) if !typed.is_empty() => {
                let line = std::mem::take(&mut typed);
                if let Some(order) = line.strip_prefix('/') {
                    game.order_line(order)?;
                } else {
                    arena.log(format_args!("<you> {line}"));
                    game.order(Order::Say(line))?;
                }
            }
            Some(Press::Key(_)) => {}
            None => {
                if interrupt::is_requested() {
                    game.quit()?;
                }
                let frame = std::mem::replace(&mut last_frame, Instant::now()).elapsed();
                if let Some(current) = &stride
                    && !current.advance(game, frame)?
                {
                    stride = None;
                }
                game.step()?.iter().filter(|report| report.is_notable()).for_each(|report| arena.log(report));
                let status = game.status()?;
                let Presentation { title, camera, round, help } = game.presentation(&status);
                arena.draw(&Scene {
                    title: &title,
                    truths: game.position().map(|position| (status.id, position)).as_slice(),
                    status: &status,
                    camera,
                    round,
                    prompt: Some(&typed),
                    help,
                })?;
            }
        }
    }
    Ok(())
}
