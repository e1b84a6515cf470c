//! What shots, commands and blobs cost, in virtual time. Games are called 60 times a second.
//!
//! The game benchmark prints these figures, and the tests fail if one passes its ceiling.

use std::collections::HashMap;
use std::time::Duration;

use mesh_proto::{
    BlobOutcome, Channel, CommandId, Error, Event, Limits, Motion, Session, Settings, Spawn, Ticket, To,
};
use mesh_sim::{Access, Game, Node, Sim, Weather};

use crate::figures::quantile;
use crate::{Story, ms, secs};

/// One frame at 60 Hz.
pub const FRAME: Duration = Duration::from_micros(16_667);

/// [`Limits::GAME`] for eight, with room for fewer blobs so that scenes are quick to set.
pub fn settings() -> Settings {
    let mut settings = crate::settings();
    settings.limits = Limits::GAME;
    (settings.limits.members, settings.limits.blobs) = (8, 3);
    settings
}

fn start<G: Game>(seed: u64, game: G, members: usize, weather: Weather) -> (Sim<G>, Vec<Node>) {
    let mut sim = Sim::new(seed, game);
    sim.set_weather(weather);
    let nodes = sim.start_session(members, &settings());
    sim.run_for(secs(1));
    (sim, nodes)
}

/// What [`shots`] saw.
pub struct Shots {
    /// The longest time from the call until a viewer's frame drew one.
    pub slowest: Duration,
    /// What one adds to the datagrams for one viewer, with their headers, seals and acknowledgements.
    pub bytes_each: f64,
    /// The share of them that each viewer drew.
    pub drawn: f64,
    /// The entries that the log gained.
    pub entries: u64,
}

/// Eight members fire 300 shots a second in all for five seconds, 25 ms apart. If they are `talking`, each also
/// sends a message in every frame, whose datagram a shot shares.
pub fn shots(talking: bool) -> Shots {
    let play = |firing: bool| {
        let (mut sim, nodes) = start(1, (), 8, Weather::delay(ms(25)));
        let (before, logged) = (sim.traffic(), sim.session(nodes[0]).inside().map_or(0, |it| it.logged));
        let (mut fired, mut ages) = (HashMap::new(), HashMap::new());
        for frame in 0..310 {
            for (at, &node) in nodes.iter().enumerate() {
                let (now, (sin, cos)) = (sim.now(), (frame as f32 / 20.0 + at as f32).sin_cos());
                let (session, place) =
                    (sim.session_mut(node), Motion::at_2d([40.0 + 2.0 * cos, 30.0 + 2.0 * sin]));
                if talking {
                    session.send(To::All, Channel::Latest(0), b"input").unwrap();
                }
                if firing && frame < 300 && (frame + at) * 5 % 8 < 5 {
                    let shot = Spawn::new(place.velocity_2d([30.0 * cos, 30.0 * sin])).data(&[1]);
                    fired.insert(session.spawn_transient(shot, ms(1500)).unwrap(), now);
                }
                for shot in session.transients().filter(|it| it.owner != session.id()) {
                    ages.entry((node, shot.id)).or_insert(now - fired[&shot.id]);
                }
            }
            sim.run_for(FRAME);
        }
        let entries = sim.session(nodes[0]).inside().map_or(0, |it| it.logged) - logged;
        ((sim.traffic() - before).bytes, fired.len() * 7, ages, entries)
    };
    let ((quiet, ..), (busy, views, ages, entries)) = (play(false), play(true));
    Shots {
        drawn: ages.len() as f64 / views as f64,
        slowest: ages.into_values().max().unwrap_or_default(),
        bytes_each: (busy - quiet) as f64 / views as f64,
        entries,
    }
}

/// A shop at which each purchase takes one coin from its buyer's purse to the till.
#[derive(Default)]
pub struct Shop {
    now: Duration,
    /// Commands wait for the host's next frame.
    received: Vec<(Node, Ticket, u8)>,
    asked: HashMap<(Node, CommandId), Duration>,
    /// By node: the purchases that were answered, and those whose buyer was killed first or told that they were lost.
    pub answered: HashMap<Node, u32>,
    /// See [`Self::answered`].
    pub unknown: HashMap<Node, u32>,
    /// How long each answer took.
    pub waits: Vec<Duration>,
}

impl Game for Shop {
    fn on_start(&mut self, node: Node, _: &mut Session<'static>) {
        *self.unknown.entry(node).or_default() +=
            self.asked.extract_if(|key, _| key.0 == node).count() as u32;
        self.received.retain(|it| it.0 != node);
    }

    fn on_event(&mut self, node: Node, _: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::CommandReceived { ticket, bytes: &[buyer], .. } => {
                self.received.push((node, ticket, buyer))
            }
            Event::CommandAnswered { command, .. } => {
                self.waits.push(self.now - self.asked.remove(&(node, command)).expect("a command ends once"));
                *self.answered.entry(node).or_default() += 1;
            }
            Event::CommandLost { command } => {
                self.asked.remove(&(node, command)).expect("a command ends once");
                *self.unknown.entry(node).or_default() += 1;
            }
            _ => {}
        }
    }
}

impl Shop {
    fn sell(session: &mut Session<'_>, ticket: Ticket, buyer: u8) -> Result<(), Error> {
        let (mut deal, key) = (session.transaction()?, format!("spent/{buyer}"));
        for key in [&key, "till"] {
            let coins: u32 = deal.get_value(key)?.unwrap_or(0);
            deal.set_value(key, &(coins + 1))?;
        }
        deal.resolve(ticket, b"sold").map(drop)
    }

    /// Each of `buyers` tries to make a purchase, and the host sells what it was asked for. Returns how many did.
    fn frame(sim: &mut Sim<Shop>, buyers: &[Node]) -> usize {
        for (host, ticket, buyer) in std::mem::take(&mut sim.game_mut().received) {
            let _ = sim.is_awake(host).then(|| Shop::sell(sim.session_mut(host), ticket, buyer));
        }
        let sent = buyers.iter().filter(|&&node| {
            let command = sim
                .is_awake(node)
                .then(|| sim.session_mut(node).command(&[node.index() as u8]).ok())
                .flatten();
            let now = sim.now();
            command.map(|command| sim.game_mut().asked.insert((node, command), now)).is_some()
        });
        let sent = sent.count();
        sim.game_mut().now = sim.now() + FRAME;
        sim.run_for(FRAME);
        sent
    }
}

/// The longest wait for an answer, when each of eight members buys ten times a second, `delay` apart.
pub fn slowest_answer(delay: Duration) -> Duration {
    let (mut sim, nodes) = start(1, Shop::default(), 8, Weather::delay(delay));
    for frame in 0..320 {
        let buyers: Vec<_> =
            nodes.iter().copied().filter(|it| frame < 300 && (frame + it.index()) % 6 == 0).collect();
        Shop::frame(&mut sim, &buyers);
    }
    assert_eq!(sim.game().waits.len(), 400);
    quantile(1.0, sim.game().waits.clone())
}

/// Five members buy while their host is killed and rebooted, again and again, at 25 ms and 2% loss. Returns the
/// simulation once `purchases` have been answered and it has come to rest.
pub fn purchases(purchases: usize, kills: usize) -> Sim<Shop> {
    let (mut sim, nodes) = start(1, Shop::default(), 5, Weather::delay(ms(25)).loss(0.02));
    let mut random = fastrand::Rng::with_seed(1);
    let mut play = |sim: &mut Sim<Shop>, done: &dyn Fn(&Sim<Shop>) -> bool| {
        while !done(sim) {
            let buyers: Vec<_> = nodes.iter().copied().filter(|_| random.u8(..5) == 0).collect();
            Shop::frame(sim, &buyers);
            assert!(sim.now() < secs(60) * kills as u32, "the shop has stopped");
        }
    };
    for kill in 1..=kills {
        play(&mut sim, &|sim| sim.game().waits.len() >= purchases * kill / kills && sim.agree(&nodes));
        let host = nodes.iter().copied().find(|&it| sim.session(it).is_host()).expect("they agree on a host");
        let contact = nodes[(host.index() + 1) % nodes.len()];
        sim.reboot(host);
        play(&mut sim, &|sim| sim.running().any(|(_, session)| session.is_host()));
        let address = sim.address(contact);
        sim.session_mut(host).join(address, b"").unwrap();
        let former = sim.session(contact).members().map(|it| it.id).find(|&it| sim.node_of(it) == Some(host));
        let successor = sim.running().find(|(_, session)| session.is_host()).map(|it| it.0);
        former.zip(successor).into_iter().for_each(|(former, host)| _ = sim.session_mut(host).kick(former));
    }
    (0..300).for_each(|_| _ = Shop::frame(&mut sim, &[]));
    sim
}

/// One blob, whose receiver checks every byte, beside small messages that carry the time of their sending.
#[derive(Default)]
struct Download {
    now: Duration,
    blob: Vec<u8>,
    received: usize,
    complete: usize,
    ages: Vec<Duration>,
}

impl Game for Download {
    fn on_event(&mut self, _: Node, session: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::BlobOffered { blob, .. } => session.accept_blob(blob, 0).unwrap(),
            Event::BlobWanted { blob, .. } => session.supply_blob(blob, 0, &self.blob).unwrap(),
            Event::BlobData { offset, bytes, .. } => {
                assert!(bytes == &self.blob[offset..][..bytes.len()]);
                self.received += bytes.len();
            }
            Event::BlobEnded { outcome, .. } => {
                self.complete += usize::from(outcome == BlobOutcome::Complete)
            }
            Event::Message { bytes, .. } => self.ages.push(self.now - ms(mesh_proto::decode(bytes).unwrap())),
            _ => {}
        }
    }
}

/// A member sends `len` bytes to each of its `receivers`, through its uplink and `weather`. Returns how long that took,
/// and the most by which one of its unreliable messages took longer than the quickest.
pub fn blob(
    seed: u64,
    len: usize,
    receivers: usize,
    access: Access,
    weather: Weather,
) -> (Duration, Duration) {
    let mut random = fastrand::Rng::with_seed(seed);
    let blob = std::iter::repeat_with(|| random.u8(..)).take(len).collect();
    let (mut sim, nodes) = start(seed, Download { blob, ..Download::default() }, 1 + receivers, weather);
    sim.set_access(nodes[0], access);
    nodes[1..].iter().for_each(|&node| sim.set_access(node, Access::WIRED.frame(access.frame)));
    let began = sim.now();
    sim.session_mut(nodes[0]).offer_blob(To::All, len, b"level").unwrap();
    while sim.game().complete < 2 * receivers {
        let millis = sim.now().as_millis() as u64;
        if millis.is_multiple_of(17) {
            sim.session_mut(nodes[0]).send_value(To::All, Channel::Unreliable, &millis).unwrap();
        }
        sim.game_mut().now = sim.now() + ms(1);
        sim.run_for(ms(1));
        assert!(sim.now() < secs(600), "the blob has stopped");
    }
    let (took, ages) = (sim.now() - began, sim.game().ages.clone());
    assert_eq!(sim.game().received, len * receivers);
    sim.finish();
    (took, quantile(1.0, ages.clone()) - quantile(0.0, ages))
}

/// An uplink of so many Mbit/s, with a second of buffer.
pub fn uplink(mbits: u64) -> Access {
    Access::WIRED.uplink(mbits * 1_000_000, mbits as usize * 125_000)
}
