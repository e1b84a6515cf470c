//! The arena: a terminal that shows a session or a world as one player sees it.

mod view;

use std::collections::VecDeque;
use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};

use crate::console::{Id, Status};
use crate::output::Plain;

/// The field reaches this many metres each way from the origin.
pub const HALF_WIDTH: f64 = 16.0;
pub const HALF_HEIGHT: f64 = 9.0;

const FRAME: Duration = Duration::from_millis(25);
const LOG_LINES: usize = 32;
const SAMPLE_EVERY: Duration = Duration::from_millis(500);
const SAMPLES: usize = 64;

/// Which part of the plane is shown.
#[derive(Clone, Copy)]
pub struct Camera {
    centre: [f64; 2],
    /// How many times the field's width and height.
    scale: f64,
}

impl Camera {
    pub const FIXED: Camera = Camera { centre: [0.0; 2], scale: 1.0 };

    /// Shows every entity. It zooms in steps, so that the picture is mostly still.
    pub fn fitting([x, y, _]: [f64; 3], status: &Status) -> Camera {
        let need =
            |[at_x, at_y, _]: [f64; 3]| ((at_x - x).abs() / HALF_WIDTH).max((at_y - y).abs() / HALF_HEIGHT);
        let most = status.entities.iter().map(|entity| need(entity.position)).fold(1.0, f64::max);
        Camera { centre: [x, y], scale: 1.5f64.powf(most.log(1.5).ceil()) }
    }

    /// Where on the field a place is shown.
    fn project(self, place: [f64; 3]) -> [f64; 2] {
        [0, 1].map(|axis| (place[axis] - self.centre[axis]) / self.scale)
    }
}

/// What one frame shows.
pub struct Scene<'a> {
    pub title: &'a str,
    /// The viewer's idea of the session, with everyone's reckoned position.
    pub status: &'a Status,
    /// Where characters truly are, as far as this process knows.
    pub truths: &'a [(Id, [f64; 3])],
    pub camera: Camera,
    /// How often the token has gone round, if there is one.
    pub round: Option<u64>,
    /// What has been typed, if typing is possible.
    pub prompt: Option<&'a str>,
    pub help: &'a str,
}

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
