//! Boards on a local network. What would be a `static` on a board is leaked here.

pub mod air;
pub mod dhcp;
mod ethernet;
mod executor;
pub mod script;

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;

use embassy_net::{Ipv4Cidr, Ipv6Cidr, Stack, StackResources, StaticConfigV4, StaticConfigV6};
use embassy_time::{Duration, Instant};
use ethernet::{Nic, Switch};
pub use executor::hog;
use executor::{Executor, TaskId};
use mesh_embassy::proto::{Event, Limits, Machine, PeerId, Security, Seed, Session, Settings};
use mesh_embassy::{Config, Mesh, Resources};

pub const PORT: u16 = 7777;

pub const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const fn secs(secs: u64) -> Duration {
    Duration::from_secs(secs)
}

pub fn leak<T>(value: T) -> &'static mut T {
    Box::leak(Box::new(value))
}

/// The game's port on the IPv4 host with this number.
pub fn address(host: u8) -> SocketAddr {
    (Ipv4Addr::new(10, 0, 0, host), PORT).into()
}

pub fn ipv4(host: u8) -> embassy_net::Config {
    let address = Ipv4Cidr::new(Ipv4Addr::new(10, 0, 0, host), 24);
    embassy_net::Config::ipv4_static(StaticConfigV4 { address, gateway: None, dns_servers: [].into() })
}

pub fn ipv6(host: u8) -> embassy_net::Config {
    let address = Ipv6Cidr::new(Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, host.into()), 64);
    embassy_net::Config::ipv6_static(StaticConfigV6 { address, gateway: None, dns_servers: [].into() })
}

pub fn settings() -> Settings {
    let mut settings = Settings::new("lan-test", Security::Open);
    settings.limits = Limits::SMALL;
    settings
}

/// A stack that is running.
pub struct Host {
    pub stack: Stack<'static>,
    pub nic: Nic,
}

/// A session that is running, with every event that it has had.
pub struct Board {
    pub host: Host,
    pub mesh: Mesh<'static>,
    pub id: PeerId,
    pub runner: TaskId,
    pub reader: TaskId,
    events: Rc<RefCell<Vec<Event<'static>>>>,
}

impl Board {
    /// The events since this was last called.
    pub fn take_events(&self) -> Vec<Event<'static>> {
        self.events.take()
    }

    pub fn has_seen(&self, wanted: impl Fn(&Event<'_>) -> bool) -> bool {
        self.events.borrow().iter().any(wanted)
    }

    pub fn messages(&self) -> Vec<&'static [u8]> {
        let bytes = |event: &Event<'static>| match event {
            Event::Message { bytes, .. } => Some(*bytes),
            _ => None,
        };
        self.events.borrow().iter().filter_map(bytes).collect()
    }

    /// The roster in host order, as far as it is responsive.
    fn company(&self) -> Vec<PeerId> {
        let is_responsive = |member: &mesh_embassy::proto::Member<'_>| member.presence == Default::default();
        self.mesh.with(|session| session.members().filter(is_responsive).map(|member| member.id).collect())
    }
}

pub struct Lan {
    pub executor: Executor,
    switch: Switch,
    sessions: u8,
}

impl Lan {
    pub fn wired() -> Lan {
        Lan::with_latency(Duration::from_micros(200))
    }

    pub fn with_latency(latency: Duration) -> Lan {
        Lan { executor: Executor::default(), switch: Switch::new(latency), sessions: 0 }
    }

    pub fn host(&mut self, config: embassy_net::Config) -> Host {
        let nic = self.switch.connect();
        let resources = leak(StackResources::<4>::new());
        let (stack, mut runner) = embassy_net::new(nic.clone(), config, resources, self.sessions.into());
        self.executor.spawn(async move { runner.run().await });
        self.run_for(millis(1));
        Host { stack, nic }
    }

    pub fn session(&mut self, settings: &Settings) -> Session<'static> {
        self.sessions += 1;
        let memory = vec![MaybeUninit::uninit(); Session::memory(&settings.limits)].leak();
        Session::new_in(memory, settings, Seed::from_bytes([self.sessions; 32]), mesh_embassy::now()).unwrap()
    }

    pub fn drive<M: Machine + 'static>(&mut self, host: &Host, machine: M) -> (Mesh<'static, M>, TaskId) {
        let (config, resources) =
            (Config::for_session(PORT, &Limits::SMALL), leak(Resources::<512, 8, M>::new()));
        let (mesh, mut runner) = mesh_embassy::new(host.stack, machine, config, resources).unwrap();
        (mesh, self.executor.spawn(async move { runner.run().await }))
    }

    pub fn board(&mut self, config: embassy_net::Config) -> Board {
        self.board_with(config, &settings())
    }

    pub fn board_with(&mut self, config: embassy_net::Config, settings: &Settings) -> Board {
        let (host, session) = (self.host(config), self.session(settings));
        let id = session.id();
        let (mesh, runner) = self.drive(&host, session);
        let events = Rc::<RefCell<Vec<_>>>::default();
        let log = events.clone();
        let reader = self.executor.spawn(async move {
            loop {
                let event = mesh.next_event(leak([0; Session::event_bytes(&Limits::SMALL)])).await;
                log.borrow_mut().push(event.unwrap());
            }
        });
        Board { host, mesh, id, runner, reader, events }
    }

    /// Hosts 1 to `N` in one session that the first has founded, with no events left over.
    pub fn party<const N: usize>(&mut self, settings: &Settings) -> [Board; N] {
        let boards: [Board; N] = std::array::from_fn(|at| self.board_with(ipv4(at as u8 + 1), settings));
        boards[0].mesh.with(Session::found).unwrap();
        for joiner in 1..N {
            boards[joiner].mesh.join(address(1), b"").unwrap();
            self.expect_together(secs(5), &boards[..=joiner]);
        }
        self.run_for(secs(1));
        boards.iter().for_each(|board| drop(board.take_events()));
        boards
    }

    pub fn run_for(&mut self, duration: Duration) {
        self.executor.run(Instant::now() + duration, |_| false);
    }

    /// Runs until `condition` holds. It is tried every few milliseconds, because asking a machine
    /// wakes its runner.
    #[track_caller]
    pub fn expect(&mut self, within: Duration, what: &str, mut condition: impl FnMut() -> bool) {
        let deadline = Instant::now() + within;
        while !condition() {
            assert!(Instant::now() < deadline, "not within {} ms: {what}", within.as_millis());
            self.run_for(millis(5));
        }
    }

    /// Runs until these boards hear each other and nobody else, and agree on the host order.
    #[track_caller]
    pub fn expect_together<'a>(&mut self, within: Duration, boards: impl IntoIterator<Item = &'a Board>) {
        let boards: Vec<_> = boards.into_iter().collect();
        self.expect(within, "the boards are in one session", || {
            let first = boards[0].company();
            first.len() == boards.len() && boards.iter().all(|board| board.company() == first)
        });
    }

    /// Runs `future` as a task, to its end.
    #[track_caller]
    pub fn finish(&mut self, within: Duration, future: impl Future<Output = ()> + 'static) {
        let task = self.executor.spawn(future);
        let finished = self.executor.run(Instant::now() + within, |executor| executor.is_finished(task));
        assert!(finished, "the task still waits after {} ms", within.as_millis());
    }
}
