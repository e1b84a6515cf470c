//! A member's lines for the events of a recording.

use mesh_std::{Error, Event, Instant, Limits, Security, Seed, Session, Settings};

use super::player::State;
use crate::console::Report;

pub struct Narrator {
    state: State,
    /// Stands in for a session that is no longer replayed. It knows nobody, so names come from earlier events.
    idle: Session<'static>,
}

impl Narrator {
    pub fn new() -> Result<Narrator, Error> {
        let mut settings = Settings::new("", Security::Open);
        settings.limits = Limits::TINY;
        Ok(Narrator {
            state: State::default(),
            idle: Session::new(&settings, Seed::from_bytes([0; 32]), Instant::ZERO)?,
        })
    }

    pub fn tell(&mut self, event: Event<'_>, session: Option<&Session<'_>>) -> Vec<Report> {
        self.state.reports_for(event, session.unwrap_or(&self.idle))
    }
}
