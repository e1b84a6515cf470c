//! Runs the game's callbacks, and lends them the sessions that the simulation can spare at that moment.

use core::ffi::CStr;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use mesh_proto::{Event, Session};
use mesh_sim::{Game, Node, Sim, Violation};

use crate::boundary::{Lender, Loan, Result};
use crate::{MeshCheckCallback, MeshEvent, MeshGame, MeshNode, MeshSession, MeshStatus};

type SimCell = RefCell<Sim<Players>>;

/// What the callback that is running has been handed. A pointer is here only while its reference is left alone.
#[derive(Clone, Copy, Default)]
enum Handed {
    #[default]
    Nothing,
    Session(Node, *mut Session<'static>),
    Everything(*const Sim<Players>),
}

pub(crate) struct Players {
    game: MeshGame,
    sim: Weak<SimCell>,
    handed: Rc<Cell<Handed>>,
    loans: BTreeMap<Node, Loan<MeshSession>>,
}

struct NodeLender {
    node: Node,
    sim: Weak<SimCell>,
    handed: Rc<Cell<Handed>>,
}

fn session_of(sim: &Sim<Players>, node: Node) -> Result<*const Session<'static>> {
    sim.running()
        .find(|&(it, _)| it == node)
        .map(|(_, session)| &raw const *session)
        .ok_or(MeshStatus::SwitchedOff)
}

// SAFETY: inside a callback, the pointer comes from the reference that `Players` has set aside for that callback. Outside,
// the simulation is not running, since it can be borrowed, and only a call on it moves or uses a session.
unsafe impl Lender<Session<'static>> for NodeLender {
    fn machine(&self) -> Result<*const Session<'static>> {
        match self.handed.get() {
            Handed::Session(node, session) if node == self.node => Ok(session),
            // SAFETY: the reference that this was made from is live until the check returns.
            Handed::Everything(sim) => session_of(unsafe { &*sim }, self.node),
            _ => {
                let sim = self.sim.upgrade().ok_or(MeshStatus::BadHandle)?;
                session_of(&*sim.try_borrow().map_err(|_| MeshStatus::Busy)?, self.node)
            }
        }
    }

    fn machine_mut(&self) -> Result<*mut Session<'static>> {
        match self.handed.get() {
            Handed::Session(node, session) if node == self.node => Ok(session),
            _ => {
                let sim = self.sim.upgrade().ok_or(MeshStatus::BadHandle)?;
                let mut sim = sim.try_borrow_mut().map_err(|_| MeshStatus::Busy)?;
                session_of(&sim, self.node)?;
                Ok(sim.session_mut(self.node))
            }
        }
    }

    fn lends_events(&self) -> bool {
        false
    }
}

impl Players {
    /// The simulation must be borrowed mutably from `sim` whenever it runs.
    pub fn new(game: MeshGame, sim: Weak<SimCell>) -> Players {
        Players { game, sim, handed: Rc::default(), loans: BTreeMap::new() }
    }

    /// `None` for a scenario's rendezvous.
    pub fn handle(&self, node: Node) -> Option<*mut MeshSession> {
        self.loans.get(&node).map(Loan::handle)
    }

    fn hand<T>(&self, handed: Handed, call: impl FnOnce() -> T) -> T {
        self.handed.set(handed);
        let result = call();
        self.handed.take();
        result
    }

    fn play(
        &self,
        node: Node,
        session: &mut Session<'static>,
        call: impl FnOnce(MeshNode, *mut MeshSession),
    ) {
        if let Some(handle) = self.handle(node) {
            self.hand(Handed::Session(node, session), || call(node.index() as MeshNode, handle));
        }
    }

    fn judge(sim: &Sim<Self>, check: MeshCheckCallback) -> core::result::Result<(), Violation> {
        let (players, Some(check)) = (sim.game(), check) else { return Ok(()) };
        let fault = players.hand(Handed::Everything(sim), || check(players.game.context));
        if fault.is_null() {
            return Ok(());
        }
        // SAFETY: the header has the game return text that ends in a zero and is still there.
        Err(Violation::new(&[], unsafe { CStr::from_ptr(fault) }.to_string_lossy()))
    }
}

impl Game for Players {
    fn on_start(&mut self, node: Node, session: &mut Session<'static>) {
        let lender = NodeLender { node, sim: self.sim.clone(), handed: self.handed.clone() };
        self.loans.entry(node).or_insert_with(|| Loan::new(lender));
        if let Some(on_start) = self.game.on_start {
            self.play(node, session, |node, handle| on_start(self.game.context, node, handle));
        }
    }

    fn on_event(&mut self, node: Node, session: &mut Session<'static>, event: &Event<'_>) {
        if let Some(on_event) = self.game.on_event {
            let event = MeshEvent::from(event.clone());
            self.play(node, session, |node, handle| on_event(self.game.context, node, handle, &event));
        }
    }

    fn on_tick(&mut self, node: Node, session: &mut Session<'static>) {
        if let Some(on_tick) = self.game.on_tick {
            self.play(node, session, |node, handle| on_tick(self.game.context, node, handle));
        }
    }

    fn act(&mut self, node: Node, session: &mut Session<'static>, action: u32) {
        if let Some(act) = self.game.act {
            self.play(node, session, |node, handle| act(self.game.context, node, handle, action));
        }
    }

    fn on_rest(&mut self) {
        if let Some(on_rest) = self.game.on_rest {
            on_rest(self.game.context);
        }
    }

    fn check(sim: &Sim<Self>) -> core::result::Result<(), Violation> {
        Self::judge(sim, sim.game().game.check)
    }

    fn check_at_rest(sim: &Sim<Self>) -> core::result::Result<(), Violation> {
        Self::judge(sim, sim.game().game.check_at_rest)
    }
}
