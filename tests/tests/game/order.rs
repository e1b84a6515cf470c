use mesh_proto::{Channel, Error, Event, To, WriteId};
use mesh_sim::{Node, Sim};
use mesh_tests::{Story, ms, secs};

use crate::{at, game};

const CHANNEL: Channel = Channel::Reliable(0);

/// The messages, values and spawns that a node has been told of.
fn story(sim: &Sim, node: Node) -> Vec<&'static [u8]> {
    sim.picked(node, |event| match *event {
        Event::Message { bytes, .. } | Event::EntitySpawned { data: bytes, .. } => Some(bytes),
        Event::ValueChanged { value, .. } => value,
        _ => None,
    })
}

#[test]
fn a_message_waits_for_its_write_or_spawn_and_holds_up_only_its_own_channel() {
    let (mut sim, [host, sender, receiver]) = game();
    let session = sim.session_mut(sender);
    let write = session.set("door", b"write").unwrap();
    session.send_after(write, To::All, CHANNEL, b"about the write").unwrap();
    session.send(To::All, CHANNEL, b"behind it").unwrap();
    session.send(To::All, Channel::Reliable(1), b"beside it").unwrap();
    sim.run_for(ms(101));
    let session = sim.session_mut(sender);
    let entity = session.spawn(at(0.0).data(b"spawn")).unwrap();
    session.send_after(entity, To::All, Channel::Urgent(0), &[7; 16_384]).unwrap();
    sim.run_for(secs(1));

    for node in [host, receiver] {
        assert_eq!(
            story(&sim, node),
            [&b"beside it"[..], b"write", b"about the write", b"behind it", b"spawn", &[7; 16_384]]
        );
    }
    sim.finish();
}

#[test]
fn a_message_about_anothers_entity_waits_for_a_receiver_that_is_behind() {
    let (mut sim, [host, sender, receiver]) = game();
    sim.set_link_weather(host, receiver, Some(mesh_sim::Weather::delay(ms(200))));
    let entity = sim.session_mut(host).spawn(at(0.0).data(b"spawn")).unwrap();
    sim.run_for(ms(80));
    sim.session_mut(sender).send_after(entity, To::All, CHANNEL, b"about it").unwrap();
    sim.run_for(secs(1));
    assert_eq!(story(&sim, receiver), [&b"spawn"[..], b"about it"]);
}

#[test]
fn a_message_whose_write_dies_with_its_sender_comes_before_the_departure() {
    let (mut sim, [host, sender, receiver]) = game();
    sim.cut_one_way(sender, host);
    let write = sim.session_mut(sender).set("door", b"write").unwrap();
    sim.session_mut(sender).send_after(write, To::All, CHANNEL, b"last words").unwrap();
    sim.run_for(ms(30));
    sim.crash(sender);
    sim.run_for(secs(5));
    assert_eq!(story(&sim, receiver).len(), 0);
    sim.run_for(secs(7));
    assert_eq!(story(&sim, receiver), [b"last words"]);
    sim.finish();
}

#[test]
fn only_a_reliable_channel_and_a_write_that_was_made_will_do() {
    let (mut sim, [sender, _]) = game();
    let session = sim.session_mut(sender);
    let write = session.set("door", b"").unwrap();
    assert_eq!(session.send_after(write, To::All, Channel::Unreliable, b""), Err(Error::UnknownChannel));
    assert_eq!(session.send_after(WriteId::from_bits(9), To::All, CHANNEL, b""), Err(Error::OutOfRange));
}

#[test]
fn a_serde_value_waits_for_its_write_too() {
    let (mut sim, [_, sender, receiver]) = game();
    let session = sim.session_mut(sender);
    let write = session.set("door", b"write").unwrap();
    session.send_value_after(write, To::All, CHANNEL, b"value").unwrap();
    sim.run_for(secs(1));

    assert_eq!(story(&sim, receiver), [b"write", b"value"]);
    sim.finish();
}
