//! Worlds with identities.

use mesh_proto::world::{ClientEvent, ClientId, ClientSettings, ServerEvent, ServerSettings};
use mesh_proto::{JoinFailure, PublicIdentity, Security};
use mesh_sim::world::WorldSim;
use mesh_sim::{Node, Weather};
use mesh_tests::{identity, ms};

use crate::public;

fn world() -> WorldSim {
    let mut settings = ServerSettings::new("tests", Security::Open);
    (settings.identity, settings.limits.identities, settings.clients) = (Some(identity(0)), 1, 4);
    let mut sim = WorldSim::new(1, &settings);
    sim.set_weather(Weather::delay(ms(25)));
    sim
}

fn client(sim: &mut WorldSim, id: u64, number: Option<u8>) -> Node {
    let mut settings = ClientSettings::new("tests", ClientId(id), Security::Open);
    (settings.identity, settings.limits.identities) = (number.map(identity), 1);
    sim.add(&settings)
}

/// Has a client join a server that accepts anyone. Says how that ends, and whom the server's game was asked about.
fn join(sim: &mut WorldSim, node: Node) -> (Result<(), JoinFailure>, Vec<Option<PublicIdentity>>) {
    sim.join(node, b"ticket").unwrap();
    let (mut outcome, mut asked) = (None, Vec::new());
    for _ in 0..1000 {
        sim.run_for(ms(10));
        sim.read_server(|server, event| {
            if let ServerEvent::JoinRequested { client, .. } = event {
                asked.push(server.identity_of(client));
                server.accept(client, b"").unwrap();
            }
        });
        sim.read_client(node, |_, event| match event {
            ClientEvent::Joined { .. } => outcome = Some(Ok(())),
            ClientEvent::JoinFailed { reason, .. } => outcome = Some(Err(reason)),
            _ => {}
        });
        if let Some(outcome) = outcome {
            return (outcome, asked);
        }
    }
    panic!("the join does not end");
}

#[test]
fn server_and_client_know_each_other_and_a_client_with_no_identity_is_told_so() {
    let mut sim = world();
    let [known, nobody] = [(1, Some(1)), (2, None)].map(|(id, number)| client(&mut sim, id, number));
    assert_eq!(join(&mut sim, known), (Ok(()), vec![Some(public(1))]));
    assert_eq!(sim.client(known).server_identity(), Some(public(0)));
    assert_eq!(join(&mut sim, nobody), (Err(JoinFailure::NoIdentity), vec![]));
    assert_eq!(sim.violations(), []);
}

#[test]
fn a_client_that_insists_on_a_server_asks_no_other() {
    let mut sim = world();
    let node = client(&mut sim, 1, Some(1));
    sim.client_mut(node).insist_on(Some(public(9))).unwrap();
    assert_eq!(join(&mut sim, node), (Err(JoinFailure::WrongIdentity), vec![]));
    sim.client_mut(node).insist_on(Some(public(0))).unwrap();
    assert_eq!(join(&mut sim, node).0, Ok(()));
}

#[test]
fn a_clients_id_is_taken_over_only_by_its_own_identity() {
    let mut sim = world();
    let [owner, thief] = [1, 2].map(|number| client(&mut sim, 1, Some(number)));
    assert_eq!(join(&mut sim, owner).0, Ok(()));
    assert_eq!(join(&mut sim, thief), (Err(JoinFailure::NoAnswer), vec![]));
    assert!(sim.client(owner).is_connected() && sim.server().identity_of(ClientId(1)) == Some(public(1)));
    sim.reboot(owner);
    assert_eq!(join(&mut sim, owner), (Ok(()), vec![Some(public(1))]));
}
