//! A short session whose host makes every call, apart from those of `public_story`.

use std::net::SocketAddr;
use std::time::Duration;

use mesh_proto::*;
use mesh_sim::{Game, Node, Sim};

struct Answering;

impl Game for Answering {
    fn on_event(&mut self, _: Node, session: &mut Session<'static>, event: &Event<'_>) {
        match *event {
            Event::JoinRequested { peer, data: b"rude", .. } => session.reject(peer, b"no").unwrap(),
            Event::JoinRequested { peer, .. } => session.accept(peer, b"welcome").unwrap(),
            Event::CommandReceived { ticket, .. } => {
                _ = session.transaction().unwrap().resolve(ticket, b"done").unwrap()
            }
            Event::EntityRequested { entity, member } => _ = session.decline_request(entity, member).unwrap(),
            Event::BlobOffered { blob, .. } => session.accept_blob(blob, 0).unwrap(),
            Event::BlobWanted { blob, offset, len } => {
                session.supply_blob(blob, offset, &vec![7; len]).unwrap()
            }
            _ => {}
        }
    }
}

/// A value that has no encoding.
struct Broken;

impl serde::Serialize for Broken {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("broken"))
    }
}

fn settings() -> Settings {
    let mut settings = Settings::new("story", Security::Key(Key::from_bytes([9; 32])));
    (settings.limits, settings.screening, settings.listed) = (Limits::GAME, Screening::OnRequest, true);
    (settings.limits.members, settings.limits.blobs, settings.limits.blob_window_bytes) = (4, 4, 4096);
    settings.rules.branch_after = Some(Duration::from_secs(3));
    settings
}

fn write(host: &mut Session<'_>, guest: PeerId) -> Result<(), Error> {
    let write = host.set("track", b"harbour")?;
    host.set_if("laps", None, Some(b"3"))?;
    host.remove("weather")?;
    host.set_ready(1, true)?;
    host.create_group(2)?;
    host.add_to_group(2, guest)?;
    host.remove_from_group(2, guest)?;
    host.delete_group(2)?;
    host.set_host_preference(HostPreference::Prefer)?;
    host.command(b"buy")?;

    host.send(To::All, Channel::Reliable(0), b"hello")?;
    host.send_to_each(To::All, Channel::Latest(1), b"each", drop)?;
    host.send_after(write, guest, Channel::Urgent(1), b"after")?;
    host.send_value(guest, Channel::Unreliable, &(300u32, "value"))?;
    host.send_value_after(write, guest, Channel::Reliable(1), &[1.5f32; 40][..])?;
    assert_eq!(host.send_value(guest, Channel::Reliable(0), &Broken), Err(Error::Encoding));
    host.offer_blob(guest, 300, b"map")?;
    let unwanted = host.offer_blob(guest, 10, b"other")?;
    host.cancel_blob(unwanted)
}

/// Returns an entity that is locked.
fn play(host: &mut Session<'_>, guest: PeerId, theirs: EntityId) -> Result<EntityId, Error> {
    let moving = Motion::at([1.0, 2.0, 3.0]).velocity([1.0, 0.0, 0.0]).state(EntityState::new(b"run")?);
    let [kart, rider, gift, litter] =
        [b"k", b"r", b"g", b"l"].map(|data| host.spawn(Spawn::new(moving).data(data)).unwrap());
    host.move_entity(kart, Motion::at([2.0, 2.0, 3.0]))?;
    host.teleport(gift, moving)?;
    host.move_on(rider, kart, moving)?;
    host.set_component(kart, 1, b"red")?;
    host.set_locked(kart, true)?;
    host.give(gift, guest)?;
    host.despawn(litter)?;
    host.claim(theirs)?;
    host.set_viewing(Viewing::INTERPOLATE);
    let shot = host.spawn_transient(Spawn::new(moving), Duration::from_secs(1))?;
    host.end_transient(shot)?;

    let mut transaction = host.transaction()?;
    transaction.get("track")?;
    transaction.expect("coins", None)?;
    transaction.set("coins", b"5")?;
    transaction.remove("debt")?;
    let loot = transaction.spawn(Spawn::new(moving))?;
    transaction.commit()?;
    let mut abandoned = host.transaction()?;
    abandoned.exists(loot)?;
    abandoned.spawn(Spawn::new(moving))?;
    abandoned.give(rider, guest)?;
    abandoned.claim(theirs)?;
    abandoned.despawn(rider)?;
    Ok(kart)
}

fn tell(sim: &mut Sim<Answering>) -> Result<(), Error> {
    let [host, guest, stranger] = [(); 3].map(|()| sim.add(&settings()));
    let pause = |sim: &mut Sim<Answering>| sim.run_for(Duration::from_millis(100));
    let (everyone, contact, guest_id) = (sim.local_network(), sim.address(host), sim.id(guest));
    // Its zone tells this address from another, though that does not travel.
    let nobody: SocketAddr = "[fe80::1%3]:7777".parse().unwrap();

    let session = sim.session_mut(host);
    session.set_profile(b"ada")?;
    session.offer_addresses(&[nobody.into()])?;
    session.join_room(nobody, "blue fox", b"")?;
    session.leave();
    pause(sim);
    sim.session_mut(host).join(nobody, b"")?;
    pause(sim);
    sim.session_mut(host).handle(Instant::ZERO, Input::Unreachable { address: nobody.into() });
    sim.session_mut(host).leave();
    pause(sim);
    let session = sim.session_mut(host);
    session.found()?;
    session.reset_host_calculation()?;
    session.use_broadcast(everyone)?;
    session.set_medium(&Medium::LAN)?;
    sim.session_mut(guest).join(contact, b"")?;
    sim.session_mut(stranger).join(contact, b"rude")?;
    pause(sim);

    let theirs = sim.session_mut(guest).spawn(Spawn::new(Motion::at([0.0; 3])))?;
    sim.session_mut(guest).offer_blob(To::Host, 200, b"skin")?;
    sim.session_mut(guest).send(To::Host, Channel::Reliable(0), b"hi")?;
    sim.session_mut(host).search(everyone);
    pause(sim);
    write(sim.session_mut(host), guest_id)?;
    let kart = play(sim.session_mut(host), guest_id, theirs)?;
    pause(sim);
    sim.session_mut(guest).request_entity(kart)?;
    pause(sim);

    let session = sim.session_mut(host);
    session.request_entity(kart)?;
    session.stop_search();
    session.open_room(nobody, "blue fox")?;
    session.close_room()?;
    session.add_participant(nobody)?;
    session.gather("lobby", everyone)?;
    session.set_closed(true)?;
    session.may_have_event();
    session.hand_over(guest_id)?;
    assert_eq!(session.kick(PeerId::default()).ok(), None);
    session.away(Duration::from_secs(1))?;
    session.back();
    pause(sim);
    Ok(())
}

/// The host's recording.
pub fn recording() -> Vec<u8> {
    let mut sim = Sim::new(1, Answering);
    sim.keep_recordings();
    tell(&mut sim).unwrap();
    sim.recordings().next().unwrap().1
}
