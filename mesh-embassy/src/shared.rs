//! The machine, and who is woken when it changes.
//!
//! A call by the game wakes the runner, and each step by the runner wakes the game's waiting tasks.
//! A wait that finds nothing wakes nobody, which is what lets both sides sleep.

use core::cell::RefCell;
use core::future::poll_fn;
use core::task::Poll;

use embassy_sync::waitqueue::{MultiWakerRegistration, WakerRegistration};
use mesh_proto::{Command, Input, Machine};

use crate::now;

/// More tasks than this can wait at once, but they keep waking each other.
const WAITING_TASKS: usize = 8;

pub(crate) struct Shared<M>(RefCell<Inner<M>>);

struct Inner<M> {
    machine: M,
    /// The machine has asked to sleep, and nothing has happened to it since.
    asleep: bool,
    runner: WakerRegistration,
    game: MultiWakerRegistration<WAITING_TASKS>,
}

impl<M: Machine> Inner<M> {
    /// The game's calls have no `now` parameter, so the machine is first brought up to date.
    fn lend(&mut self) -> &mut M {
        self.machine.handle(now(), Input::Wake);
        &mut self.machine
    }

    fn wake_runner(&mut self) {
        self.asleep = false;
        self.runner.wake();
    }
}

impl<M: Machine> Shared<M> {
    pub fn new(machine: M) -> Self {
        let (runner, game) = (WakerRegistration::new(), MultiWakerRegistration::new());
        Shared(RefCell::new(Inner { machine, asleep: false, runner, game }))
    }

    pub fn call<R>(&self, call: impl FnOnce(&mut M) -> R) -> R {
        let mut inner = self.0.borrow_mut();
        inner.wake_runner();
        call(inner.lend())
    }

    pub async fn call_until<R>(&self, mut attempt: impl FnMut(&mut M) -> Option<R>) -> R {
        self.game_waits_for(|inner| attempt(inner.lend()).inspect(|_| inner.wake_runner())).await
    }

    pub async fn asleep(&self) {
        self.game_waits_for(|inner| inner.asleep.then_some(())).await;
    }

    async fn game_waits_for<R>(&self, mut outcome: impl FnMut(&mut Inner<M>) -> Option<R>) -> R {
        poll_fn(|cx| {
            let mut inner = self.0.borrow_mut();
            outcome(&mut inner).map(Poll::Ready).unwrap_or_else(|| {
                inner.game.register(cx.waker());
                Poll::Pending
            })
        })
        .await
    }

    /// The runner must follow this with [`Self::poll_command`], which wakes the game's tasks.
    pub fn handle(&self, input: Input<'_>) {
        let mut inner = self.0.borrow_mut();
        inner.asleep = false;
        inner.machine.handle(now(), input);
    }

    pub fn poll_command(&self, packet: &mut [u8]) -> Command {
        let mut inner = self.0.borrow_mut();
        let command = inner.machine.poll_command(now(), packet);
        inner.asleep = matches!(command, Command::Sleep { .. });
        inner.game.wake();
        command
    }

    /// The hop limit of the datagram that [`Self::poll_command`] has just written.
    pub fn hop_limit(&self) -> Option<u8> {
        self.0.borrow().machine.hop_limit()
    }

    /// Waits for the game to call a sleeping machine.
    pub async fn runner_woken(&self) {
        poll_fn(|cx| {
            let mut inner = self.0.borrow_mut();
            inner.runner.register(cx.waker());
            if inner.asleep { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }
}
