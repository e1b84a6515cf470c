//! The arena: a terminal that shows a session or a world as one player sees it.

mod scene;
mod view;

use std::collections::VecDeque;
use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};

pub use self::scene::{Camera, HALF_HEIGHT, HALF_WIDTH, Scene};
use crate::console::{Id, Status};
use crate::output::Plain;

const FRAME: Duration = Duration::from_millis(25);
const LOG_LINES: usize = 32;
const SAMPLE_EVERY: Duration = Duration::from_millis(500);
const SAMPLES: usize = 64;

pub enum Press {
    Quit,
    Key(KeyCode),
}

/// Bytes a second, worked out from a member's totals.
#[derive(Default)]
struct Meter {
    last: Option<(Id, Instant, [u64; 2])>,
    /// Sent and received, newest first.
    rates: VecDeque<[u64; 2]>,
}

impl Meter {
    fn read(&mut self, status: &Status) {
        let totals = [status.traffic.bytes_sent, status.traffic.bytes_received];
        if let Some((_, at, before)) = self.last.filter(|&(id, ..)| id == status.id) {
            let elapsed = at.elapsed();
            if elapsed < SAMPLE_EVERY {
                return;
            }
            self.rates.push_front(
                [0, 1].map(|way| (totals[way] - before[way]) * 1000 / elapsed.as_millis() as u64),
            );
            self.rates.truncate(SAMPLES);
        }
        self.last = Some((status.id, Instant::now(), totals));
    }
}

/// Holds the terminal, and gives it back as it was when dropped.
pub struct Arena {
    terminal: DefaultTerminal,
    next_frame: Instant,
    /// Newest first.
    log: VecDeque<String>,
    meter: Meter,
}

impl Arena {
    pub fn open() -> io::Result<Arena> {
        let terminal = ratatui::try_init()?;
        Ok(Arena { terminal, next_frame: Instant::now(), log: VecDeque::new(), meter: Meter::default() })
    }

    pub fn log(&mut self, line: impl Display) {
        self.log.push_front(Plain(&line.to_string()).to_string());
        self.log.truncate(LOG_LINES);
    }

    /// Waits for a key; `None` when it is time for the next frame.
    pub fn next_press(&mut self) -> io::Result<Option<Press>> {
        while event::poll(self.next_frame.saturating_duration_since(Instant::now()))? {
            let Some(KeyEvent { code, modifiers, .. }) = event::read()?.as_key_press_event() else {
                continue;
            };
            return Ok(Some(match code {
                KeyCode::Esc => Press::Quit,
                KeyCode::Char('c' | 'd') if modifiers == KeyModifiers::CONTROL => Press::Quit,
                KeyCode::Char(_) if modifiers == KeyModifiers::CONTROL => continue,
                code => Press::Key(code),
            }));
        }
        self.next_frame = Instant::now() + FRAME;
        Ok(None)
    }

    pub fn draw(&mut self, scene: &Scene<'_>) -> io::Result<()> {
        self.meter.read(scene.status);
        self.terminal.draw(|frame| view::draw(frame, scene, &self.log, &self.meter.rates)).map(drop)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // This fails only if the terminal is gone.
        let _ = ratatui::try_restore();
    }
}
