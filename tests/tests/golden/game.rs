//! The tape of a session that has the capacities of an action game.

use std::sync::LazyLock;
use std::time::Duration;

use mesh_proto::{Channel, Motion, Spawn, Tenure, Ticket, To};

use crate::stage::{Stage, address};
use crate::{Recording, fixture, stories};

pub static GAME: LazyLock<Recording> = LazyLock::new(|| {
    let mut stage = Stage::default();
    play(&mut stage);
    Recording::new("level-2-game", stories::keyed(), stage.tape, fixture::highlights)
});

fn play(stage: &mut Stage) {
    let mut settings = stories::settings(stories::keyed());
    let limits = &mut settings.limits;
    (limits.components, limits.component_bytes, limits.transients, limits.transient_bytes) = (2, 9, 3, 4);
    (limits.attachments, limits.transaction_bytes, limits.commands, limits.command_bytes) = (5, 100, 6, 7);
    (limits.locks, limits.ordered_channels, limits.blobs, limits.blob_window_bytes) = (8, 1, 1, 4096);
    let [host, guest, late] = [(); 3].map(|()| stage.add(&settings));
    stage[host].found().unwrap();
    stage[guest].join(address(host), b"").unwrap();
    stage.run_until(|stage| stage.heard(guest, "Joined"));

    let place = Motion::at([1.5, 2.0, 0.0]);
    let [lift, hero] = [host, guest]
        .map(|peer| stage[peer].spawn(Spawn::new(place).tenure(Tenure::Session).locked()).unwrap());
    stage[guest].set_component(hero, 1, b"hat").unwrap();
    stage[guest].spawn_transient(Spawn::new(place).data(b"zap"), Duration::from_secs(1)).unwrap();
    stage.run(100);
    for get_off in [mesh_proto::Session::move_entity, mesh_proto::Session::teleport] {
        stage[guest].move_on(hero, lift, place).unwrap();
        stage.run(100);
        get_off(&mut stage[guest], hero, place).unwrap();
        stage.run(100);
    }

    stage[guest].request_entity(lift).unwrap();
    stage[guest].command(b"buy").unwrap();
    stage.run_until(|stage| stage.heard(host, "EntityRequested") && stage.heard(host, "CommandReceived"));
    let id = stage[guest].id();
    stage[host].decline_request(lift, id).unwrap();
    let mut deal = stage[host].transaction().unwrap();
    assert_eq!(deal.get("stock"), Ok(None));
    assert_eq!(deal.exists(hero), Ok(true));
    deal.set("till", b"1").unwrap();
    // The guest's first command, in seat 1, which it was given by entry 2.
    let sale = deal.resolve(Ticket::from_bits([2 << 8 | 1, 0]), b"sold").unwrap();
    stage[host].send_after(sale, To::All, Channel::Reliable(0), b"ring").unwrap();
    stage.run_until(|stage| stage.heard(guest, "CommandAnswered") && stage.heard(guest, "Message"));

    let blob = stage[host].offer_blob(id, 5, b"map").unwrap();
    // With room for only one blob, the guest is too busy for another's.
    stage[late].join(address(host), b"").unwrap();
    stage.run_until(|stage| stage.heard(late, "ComponentChanged"));
    stage[late].offer_blob(id, 1, b"").unwrap();
    stage.run_until(|stage| stage.heard(late, "Busy"));
    stage[guest].accept_blob(blob, 1).unwrap();
    stage.run_until(|stage| stage.heard(host, "BlobWanted"));
    stage[host].supply_blob(blob, 0, b"dunes").unwrap();
    stage.run_until(|stage| stage.heard(host, "Complete"));
    stage.run(10);
}

#[test]
fn the_page_gives_each_field_of_a_game_the_meaning_that_the_game_gave_it() {
    let text = fixture::render(&GAME.today, GAME.secret);
    for expected in [
        "capacities=(components=2 component_bytes=9 transients=3 transient_bytes=4 attachments=5 \
         transaction_bytes=100 commands=6 command_bytes=7 locks=8 ordered_channels=1 blobs=1 identities=0 \
         listing_bytes=0)",
        "serial=1 value=<686174>",
        "(name=0 life=50 age=0 data=<7a6170>)",
        "Resolve(slot=1 admitted=2 number=0 answer=<736f6c64>)",
        "Queue(sent=1 resolved=1)",
        "Offer(len=5 about=<6d6170>)",
        "stage=Taking(start=1)",
        "Data(taking=1 number=0 block=0 follows=false bytes=<756e6573>)",
    ] {
        assert!(text.contains(expected), "no `{expected}` in\n{text}");
    }
}
