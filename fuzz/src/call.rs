//! Everything that a game or an adapter can do to a session.

use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::*;

use crate::action::ActionCall;
use crate::{Peer, Stage};

/// A length from nothing to beyond every limit.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Len(u8);

impl Len {
    pub(crate) fn bytes(self) -> Vec<u8> {
        vec![self.0; usize::from(self.0).pow(3) / 256]
    }

    pub(crate) fn key(self) -> String {
        "k".repeat(self.bytes().len())
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Movement {
    Walk([i8; 3]),
    Any { position: [f64; 3], rotation: [f32; 4], rates: [Option<[f32; 3]>; 3] },
}

impl Movement {
    pub(crate) fn motion(self) -> Motion {
        match self {
            Movement::Walk(position) => Motion::at(position),
            Movement::Any { position, rotation, rates } => {
                let setters = [Motion::velocity, Motion::acceleration, Motion::angular_velocity];
                let motion = Motion::at(position).rotation(rotation);
                rates.into_iter().zip(setters).fold(motion, |it, (rate, set)| rate.map_or(it, |r| set(it, r)))
            }
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Tuned {
    model: u8,
    threshold: f32,
    angle_threshold: f32,
    precision: f32,
    heartbeat: Duration,
    horizon: Duration,
    priority: u8,
}

impl Tuned {
    pub(crate) fn tuning(self) -> Tuning {
        Tuning::DEFAULT
            .model(pick(self.model, [Model::Static, Model::FirstOrder, Model::SecondOrder]))
            .threshold(self.threshold)
            .angle_threshold(self.angle_threshold)
            .precision(self.precision)
            .heartbeat(self.heartbeat)
            .horizon(self.horizon)
            .priority(self.priority)
    }
}

/// A call, whose entities are named by their place in the caller's list.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Call {
    Found,
    Join(Peer, Len),
    AddParticipant(Peer),
    ResetHostCalculation,
    Gather(bool),
    Search(bool),
    Leave,
    Away(Duration),
    AwayBriefly(u8),
    Back,
    Accept(Peer, Len),
    Reject(Peer, Len),
    Kick(Peer),
    HandOver(Peer),
    SetClosed(bool),
    SetProfile(Len),
    Prefer(u8),
    Send { to: u8, member: Peer, kind: u8, channel: u8, len: Len },
    Set(Len, Len),
    SetIf(Len, Option<Len>, Option<Len>),
    Remove(Len),
    Ready(u8, bool),
    Group { group: u8, change: u8, member: Peer },
    Spawn { at: Movement, tuned: Option<Tuned>, tenure: u8, data: Len },
    Move(u8, Movement),
    Teleport(u8, Movement),
    Despawn(u8),
    Give(u8, Peer),
    Claim(u8),
    View { interpolate: bool, by: Duration },
    Unreachable(Peer),
    PollWithShortBuffers(Len),
    Action(ActionCall),
}

pub(crate) fn pick<T: Copy, const N: usize>(number: u8, choices: [T; N]) -> T {
    choices[usize::from(number) % N]
}

impl Call {
    /// Makes the call. Any error is a fair answer.
    pub fn make(self, stage: &mut Stage, caller: Peer) {
        let _ = self.try_make(stage, caller);
    }

    fn try_make(self, stage: &mut Stage, caller: Peer) -> Result<(), Error> {
        let peers: Vec<_> =
            stage.peers().map(|peer| (stage.session(peer).id(), stage.address(peer))).collect();
        let named = |peer: Peer| peers[usize::from(peer.0) % peers.len()];
        let (id, address) = (|peer| named(peer).0, |peer| named(peer).1);
        let (now, session) = (stage.now, stage.session(caller));
        let entities: Vec<_> =
            session.entities().chain(session.transients()).map(|entity| entity.id).collect();
        let entity = |at: u8| entities.iter().cycle().nth(at.into()).copied().ok_or(Error::OutOfRange);
        match self {
            Call::Action(call) => call.make(session, entity, id)?,
            Call::Found => session.found()?,
            Call::Join(peer, data) => session.join(address(peer), &data.bytes())?,
            Call::AddParticipant(peer) => session.add_participant(address(peer))?,
            Call::ResetHostCalculation => session.reset_host_calculation()?,
            Call::Gather(other) => {
                session.gather(if other { "other" } else { "room" }, Stage::broadcast())?
            }
            Call::Search(true) => session.search(Stage::broadcast()),
            Call::Search(false) => session.stop_search(),
            Call::Leave => session.leave(),
            Call::Away(duration) => session.away(duration)?,
            Call::AwayBriefly(secs) => session.away(Duration::from_secs(secs.into()))?,
            Call::Back => session.back(),
            Call::Accept(peer, welcome) => session.accept(id(peer), &welcome.bytes())?,
            Call::Reject(peer, data) => session.reject(id(peer), &data.bytes())?,
            Call::Kick(peer) => session.kick(id(peer))?,
            Call::HandOver(peer) => session.hand_over(id(peer))?,
            Call::SetClosed(closed) => _ = session.set_closed(closed)?,
            Call::SetProfile(profile) => _ = session.set_profile(&profile.bytes())?,
            Call::Prefer(number) => {
                let preferences = [HostPreference::Normal, HostPreference::Prefer, HostPreference::Never];
                session.set_host_preference(pick(number, preferences))?;
            }
            Call::Send { to, member, kind, channel, len } => {
                let to = pick(to, [To::All, To::Host, To::Group(1), To::Member(id(member))]);
                let kinds = [Channel::Reliable, Channel::Urgent, Channel::Latest, |_| Channel::Unreliable];
                session.send(to, pick(kind, kinds)(channel), &len.bytes())?;
            }
            Call::Set(key, value) => _ = session.set(&key.key(), &value.bytes())?,
            Call::SetIf(key, expected, value) => {
                let (expected, value) = (expected.map(Len::bytes), value.map(Len::bytes));
                session.set_if(&key.key(), expected.as_deref(), value.as_deref())?;
            }
            Call::Remove(key) => _ = session.remove(&key.key())?,
            Call::Ready(barrier, ready) => _ = session.set_ready(barrier.into(), ready)?,
            Call::Group { group, change, member } => {
                match change % 4 {
                    0 => session.create_group(group.into()),
                    1 => session.delete_group(group.into()),
                    2 => session.add_to_group(group.into(), id(member)),
                    _ => session.remove_from_group(group.into(), id(member)),
                }?;
            }
            Call::Spawn { at, tuned, tenure, data } => {
                let spawn = Spawn::new(at.motion()).tuning(tuned.map_or(Tuning::DEFAULT, Tuned::tuning));
                let tenure = pick(tenure, [Tenure::Owner, Tenure::Session, Tenure::Host]);
                session.spawn(spawn.tenure(tenure).data(&data.bytes()))?;
            }
            Call::Move(at, to) => session.move_entity(entity(at)?, to.motion())?,
            Call::Teleport(at, to) => session.teleport(entity(at)?, to.motion())?,
            Call::Despawn(at) => _ = session.despawn(entity(at)?)?,
            Call::Give(at, peer) => _ = session.give(entity(at)?, id(peer))?,
            Call::Claim(at) => _ = session.claim(entity(at)?)?,
            Call::View { interpolate: true, by } => session.set_viewing(Viewing::Interpolate { margin: by }),
            Call::View { interpolate: false, by } => session.set_viewing(Viewing::Extrapolate { blend: by }),
            Call::Unreachable(peer) => session.handle(now, Input::Unreachable { address: address(peer) }),
            Call::PollWithShortBuffers(len) => {
                session.poll_command(now, &mut len.bytes());
                session.poll_event(&mut len.bytes())?;
            }
        }
        Ok(())
    }
}
