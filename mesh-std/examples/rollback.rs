//! Two players race by rollback. Run it, and then again with `127.0.0.1:7777`.

use std::{env, error::Error, net::SocketAddr, thread, time::Duration};

use ggrs::{GgrsError, GgrsRequest, SessionBuilder};
use mesh_std::{Event, GgrsBridge, Peer, PeerId, Security, Settings};

struct Race;

impl ggrs::Config for Race {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = [u32; 2];
    type Address = PeerId;
}

fn main() -> Result<(), Box<dyn Error>> {
    let friend: Option<SocketAddr> = env::args().nth(1).map(|address| address.parse()).transpose()?;
    let mut settings = Settings::new("rollback/1", Security::Open);
    settings.limits.members = 2;
    let mut peer = Peer::bind(("0.0.0.0", if friend.is_some() { 0 } else { 7777 }), &settings)?;
    match friend {
        Some(address) => peer.join(address, b"")?,
        None => peer.found()?,
    }

    let (bridge, mut race, mut places) = (GgrsBridge::default(), None, [0; 2]);
    loop {
        thread::sleep(Duration::from_millis(16));
        peer.update()?;
        while let Some((event, session)) = peer.next_event() {
            match event {
                _ if bridge.receive(&event) => {}
                Event::MemberJoined { .. } => {
                    race = Some(bridge.start(SessionBuilder::<Race>::new(), session)?)
                }
                Event::MemberLeft { .. } => return Ok(()),
                Event::JoinFailed { reason, .. } => return Err(reason.into()),
                _ => {}
            }
        }
        let Some(race) = &mut race else { continue };

        let me = race.local_player_handles()[0];
        race.add_local_input(me, (race.current_frame() / 20 % (3 + me as i32)) as u8)?;
        let requests = match race.advance_frame() {
            Err(GgrsError::NotSynchronized) => Vec::new(),
            requests => requests?,
        };
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(places), None),
                GgrsRequest::LoadGameState { cell, .. } => places = cell.load().ok_or("no saved state")?,
                GgrsRequest::AdvanceFrame { inputs } => {
                    places = [0, 1].map(|at| places[at] + u32::from(inputs[at].0))
                }
            }
        }
        bridge.flush(&mut peer)?;
        peer.update()?;
        if race.current_frame() % 60 == 59 {
            println!("frame {}: {places:?}", race.current_frame());
        }
    }
}
