//! A socket for the `ggrs` crate, over a session's unreliable channel.

use std::mem;
use std::sync::{Arc, Mutex};

use ggrs::{Config, GgrsError, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder};
use mesh_proto::{Channel, Error, Event, PeerId, Session, decode};

use crate::sync::lock;

/// Sets ggrs's messages apart from the game's own unreliable ones.
const PREFIX: [u8; 4] = *b"GGRS";

/// Beyond this many unread or unsent messages, more are lost, which ggrs allows for.
const MAX_QUEUED: usize = 1024;

#[derive(Debug, Default)]
struct Queues {
    incoming: Vec<(PeerId, Message)>,
    outgoing: Vec<(PeerId, Message)>,
}

fn push(queue: &mut Vec<(PeerId, Message)>, peer: PeerId, message: Message) {
    if queue.len() < MAX_QUEUED {
        queue.push((peer, message));
    }
}

/// Carries one ggrs match over a session, so that a rollback game has its lobbies, rooms, relays and encryption.
///
/// The game keeps its session, whether that is in a [`Peer`](crate::Peer), in the background or in a simulation. It shows
/// each event to [`receive`](Self::receive), and calls [`flush`](Self::flush) after ggrs in each frame. Its
/// `Config::Address` is [`PeerId`], and none of its own unreliable messages may start with `GGRS`. `examples/rollback.rs`
/// is a whole game.
#[derive(Debug, Default)]
pub struct GgrsBridge(Arc<Mutex<Queues>>);

struct Socket(Arc<Mutex<Queues>>);

impl NonBlockingSocket<PeerId> for Socket {
    fn send_to(&mut self, message: &Message, peer: &PeerId) {
        push(&mut lock(&self.0).outgoing, *peer, message.clone());
    }

    fn receive_all_messages(&mut self) -> Vec<(PeerId, Message)> {
        mem::take(&mut lock(&self.0).incoming)
    }
}

impl GgrsBridge {
    /// Starts a match in which every member plays. Their handles count from 0 in the order of their slots, so all must
    /// call this with the same roster, as they have at an [`AllReady`](Event::AllReady) of a closed session.
    ///
    /// # Errors
    /// The builder's, as when this peer is in no session.
    pub fn start<T: Config<Address = PeerId>>(
        &self,
        builder: SessionBuilder<T>,
        session: &Session<'_>,
    ) -> Result<P2PSession<T>, GgrsError> {
        let mut members = Vec::from_iter(session.members());
        members.sort_by_key(|member| member.slot.index());
        let mut builder = builder.with_num_players(members.len())?;
        for (handle, member) in members.iter().enumerate() {
            let player =
                if member.id == session.id() { PlayerType::Local } else { PlayerType::Remote(member.id) };
            builder = builder.add_player(player, handle)?;
        }
        builder.start_p2p_session(self.socket())
    }

    /// The socket, for a game that adds its own players or has spectators.
    pub fn socket(&self) -> impl NonBlockingSocket<PeerId> + use<> {
        Socket(self.0.clone())
    }

    /// Keeps a message for ggrs. Returns false for any other event, which is the game's.
    pub fn receive(&self, event: &Event<'_>) -> bool {
        let Event::Message { from, channel: Channel::Unreliable, bytes } = *event else { return false };
        let Some(body) = bytes.strip_prefix(&PREFIX) else { return false };
        if let Ok(message) = decode(body) {
            push(&mut lock(&self.0).incoming, from, message);
        }
        true
    }

    /// Queues what ggrs has sent. A message for a member that has gone, or has no room, is lost.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if unacknowledged inputs have outgrown a datagram. The other messages are still queued.
    pub fn flush(&self, session: &mut Session<'_>) -> Result<(), Error> {
        let mut result = Ok(());
        for (peer, message) in lock(&self.0).outgoing.drain(..) {
            if let Err(error @ Error::TooLarge { .. }) =
                session.send_value(peer, Channel::Unreliable, &(PREFIX, message))
            {
                result = Err(error);
            }
        }
        result
    }
}
