//! A whole session of two, with the default limits and timing. The sender is the joiner.

use mesh_proto::{
    Address, Channel, Command, Error, Event, Input, Instant, Machine, Presence, Security, Session, Settings,
    To,
};

use crate::pair::{ADDRESSES, Delivery, Endpoint, Port};
use crate::session::seed;

struct Member {
    session: Session<'static>,
    port: Port,
    other: Address,
    reliable: Channel,
    now: Instant,
    suspicions: u32,
    packet: [u8; Port::MTU],
    payload: Vec<u8>,
}

pub fn pair(ports: [Port; 2], run: u64, security: Security, reliable: Channel) -> [Box<dyn Endpoint>; 2] {
    let settings = Settings::new("bench", security);
    let mut members = [0, 1].map(|side| Member {
        session: Session::new(&settings, seed(2 * run + side as u64), Instant::ZERO).expect("good settings"),
        port: ports[side].clone(),
        other: ADDRESSES[1 - side].into(),
        reliable,
        now: Instant::ZERO,
        suspicions: 0,
        packet: [0; Port::MTU],
        payload: vec![0; settings.limits.message_bytes.into()],
    });
    members[1].session.found().expect("it is idle");
    members[0].session.join(ADDRESSES[1], b"").expect("it is idle");
    members.map(|member| Box::new(member) as _)
}

impl Endpoint for Member {
    fn receive(&mut self, on_message: &mut dyn FnMut(&[u8])) {
        self.now = Instant::from_micros(self.port.now().as_micros() as u64);
        self.session.handle(self.now, Input::Wake);
        while let Some(len) = self.port.receive(&mut self.packet) {
            self.session.handle(self.now, Input::Datagram { from: self.other, bytes: &self.packet[..len] });
        }
        while let Some(event) = self.session.poll_event(&mut self.payload).expect("any message fits") {
            match event {
                Event::Message { bytes, .. } => on_message(bytes),
                Event::PresenceChanged { presence: Presence::Unresponsive, .. } => self.suspicions += 1,
                _ => {}
            }
        }
    }

    fn send(&mut self, delivery: Delivery, message: &[u8]) -> bool {
        let channel = if delivery == Delivery::Reliable { self.reliable } else { Channel::Unreliable };
        match self.session.send(To::All, channel, message) {
            Ok(()) => true,
            Err(Error::Full) => false,
            Err(error) => panic!("mesh refused a message: {error}"),
        }
    }

    fn flush(&mut self) {
        while let Command::Transmit { len, .. } = self.session.poll_command(self.now, &mut self.packet) {
            self.port.send(&self.packet[..len]);
        }
    }

    fn is_connected(&self) -> bool {
        self.session.members().count() == 2
    }

    fn suspicions(&self) -> u32 {
        self.suspicions
    }
}
