//! A world's machines are held to G9. Each test hides some input from the driver, so that a sound machine's
//! output looks like that of one which amplifies.

use std::time::Duration;

use mesh_proto::world::{ClientEvent, ClientId, ClientSettings, ServerSettings};
use mesh_proto::{Command, EntityId, Input, Machine, Security};

use super::WorldSim;
use super::event_view::EventView;
use crate::net::address::outsider;
use crate::{Guarantee, Node};

const SERVER: Node = WorldSim::SERVER;

fn world() -> (WorldSim, Node) {
    let mut sim = WorldSim::new(1, &ServerSettings::new("test", Security::Open));
    let client = sim.add(&ClientSettings::new("test", ClientId(1), Security::Open));
    (sim, client)
}

fn verdict(mut sim: WorldSim) -> Option<(Guarantee, Vec<Node>)> {
    sim.run_for(Duration::from_millis(10));
    sim.violations().first().map(|it| (it.guarantee, it.nodes.clone()))
}

/// The first datagram of a client's handshake.
fn hello() -> Vec<u8> {
    let ((mut sim, client), mut packet) = (world(), [0; 1200]);
    sim.join(client, b"").unwrap();
    let now = sim.driver.local_time(client);
    let Command::Transmit { len, .. } = sim.client_mut(client).poll_command(now, &mut packet) else {
        panic!("a joiner dials at once")
    };
    packet[..len].to_vec()
}

#[test]
fn a_server_may_answer_what_an_outsider_sent() {
    let (mut sim, _) = world();
    sim.deliver(outsider(), SERVER, &hello());
    assert_eq!(verdict(sim), None);
}

#[test]
fn a_server_that_sends_an_outsider_more_breaks_g9() {
    let (mut sim, _) = world();
    let now = sim.driver.local_time(SERVER);
    sim.server_mut().handle(now, Input::Datagram { from: outsider(), bytes: &hello() });
    assert_eq!(verdict(sim), Some((Guarantee::G9, vec![SERVER])));
}

#[test]
fn a_client_that_sends_to_a_silent_outsider_breaks_g9() {
    let (mut sim, client) = world();
    sim.client_mut(client).join(outsider(), b"").unwrap();
    assert_eq!(verdict(sim), Some((Guarantee::G9, vec![client])));
}

#[test]
fn a_disappearance_with_no_appearance_breaks_g8() {
    let ((sim, node), mut view, entity) = (world(), EventView::default(), EntityId::from_bits(1));
    let (client, disappeared) = (sim.client(node), ClientEvent::Disappeared { entity, owner: None });
    assert_eq!(view.apply(client, &ClientEvent::Joined { welcome: &[] }), Ok(()));
    assert_eq!(view.apply(client, &disappeared).map_err(|(guarantee, _)| guarantee), Err(Guarantee::G8));
}
