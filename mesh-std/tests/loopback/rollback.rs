//! Matches of the real `ggrs`.

use std::collections::BTreeMap;

use ggrs::{GgrsError, GgrsRequest, P2PSession, SessionBuilder};

use super::*;

struct Sums;

impl ggrs::Config for Sums {
    type Input = u8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = u64;
    type Address = PeerId;
}

/// It changes in every frame, so every prediction is wrong.
fn input(handle: usize, frame: i32) -> u8 {
    (frame as usize * (handle + 1) + handle) as u8
}

fn advance(state: u64, inputs: impl Iterator<Item = u8>) -> u64 {
    inputs.fold(state, |state, input| state.wrapping_mul(31).wrapping_add(input.into()))
}

struct Player {
    peer: Peer,
    bridge: GgrsBridge,
    game: P2PSession<Sums>,
    state: u64,
    /// The last state that was saved for each frame.
    saved: BTreeMap<i32, u64>,
    rollbacks: usize,
    own_messages: Vec<Vec<u8>>,
}

impl Player {
    fn new(peer: Peer) -> Player {
        let bridge = GgrsBridge::default();
        let game = bridge.start(SessionBuilder::new().with_disconnect_timeout(PATIENCE), &peer).unwrap();
        Player {
            peer,
            bridge,
            game,
            state: 0,
            saved: BTreeMap::new(),
            rollbacks: 0,
            own_messages: Vec::new(),
        }
    }

    fn frame(&mut self) {
        self.peer.update().unwrap();
        while let Some((event, _)) = self.peer.next_event() {
            if let (false, Event::Message { bytes, .. }) = (self.bridge.receive(&event), &event) {
                self.own_messages.push(bytes.to_vec());
            }
        }
        let me = self.game.local_player_handles()[0];
        self.game.add_local_input(me, input(me, self.game.current_frame())).unwrap();
        let requests = match self.game.advance_frame() {
            Err(GgrsError::NotSynchronized) => Vec::new(),
            requests => requests.unwrap(),
        };
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    cell.save(frame, Some(self.state), None);
                    self.saved.insert(frame, self.state);
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    (self.state, self.rollbacks) = (cell.load().unwrap(), self.rollbacks + 1);
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    self.state = advance(self.state, inputs.into_iter().map(|(input, _)| input));
                }
            }
        }
        self.bridge.flush(&mut self.peer).unwrap();
        self.peer.update().unwrap();
    }
}

#[test]
fn three_players_roll_back_to_one_state_over_a_lossy_link_beside_the_games_own_messages() {
    let host = host_on("127.0.0.1:0");
    let [second, third] = [(); 2].map(|()| join(peer(), host.local_addr()).into_background().unwrap());
    eventually(&second, |session| session.members().count() == 3);
    let mut players = [third, host, second].map(|it| Player::new(it.into_foreground()));
    let mut count = 0;
    players[0].peer.delay_datagrams(move |_, now, _| {
        count += 1;
        (count % 11 != 0).then_some(now + Duration::from_millis(10))
    });

    let start = Instant::now();
    while players.iter().any(|it| it.game.confirmed_frame() < 70) {
        assert!(start.elapsed() < PATIENCE);
        _ = players[1].peer.send(To::All, Channel::Unreliable, b"GG");
        players.iter_mut().for_each(Player::frame);
        thread::sleep(Duration::from_millis(2));
    }

    let expected = (0..60).fold(0, |state, frame| advance(state, (0..3).map(|handle| input(handle, frame))));
    assert_eq!(players.each_ref().map(|it| it.saved[&60]), [expected; 3]);
    assert_eq!(players.each_ref().map(|it| it.game.local_player_handles()), [[2], [0], [1]]);
    // One that runs behind the others never has to guess.
    assert!(players.iter().any(|it| it.rollbacks > 0));
    assert!(!players[0].own_messages.is_empty());
    assert!(players[0].own_messages.iter().all(|message| message == b"GG"));
}

#[test]
fn a_match_needs_a_session_and_a_garbled_message_is_dropped() {
    let (peer, bridge) = (peer(), GgrsBridge::default());
    assert!(bridge.start(SessionBuilder::<Sums>::new(), &peer).is_err());

    assert!(bridge.receive(&Event::Message {
        from: peer.id(),
        channel: Channel::Unreliable,
        bytes: b"GGRS\xff"
    }));
    assert!(ggrs::NonBlockingSocket::receive_all_messages(&mut bridge.socket()).is_empty());
}
