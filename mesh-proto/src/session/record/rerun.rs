//! Runs the real core over recorded calls, and compares what follows with what did.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::ManuallyDrop;

use super::call::{Call, TransactionCall};
use super::entry::{Difference, Entry};
use super::reader::Entries;
use crate::base::{Error, Input, Instant, Machine, Seed};
use crate::recorder::{Class, LONGEST_STEP, Recorder};
use crate::session::{Session, Settings, Transaction};

/// The most memory that a recording's settings may ask for.
const MOST_MEMORY: usize = 256 << 20;
/// The most bytes of an entry that a difference describes.
const LONGEST_SHOWN: usize = 2048;

pub(super) struct Rerun {
    session: Session<'static>,
    /// For datagrams and for events.
    buffer: Vec<u8>,
}

impl Difference {
    pub(super) fn unknown(what: &str) -> Difference {
        Difference {
            recorded: format!("{what} of a later release or another build"),
            replayed: "none such".into(),
        }
    }
}

fn describe(entry: Option<(Class, &[u8])>) -> String {
    match entry.map(|(class, body)| (Entry::read((class, body), None), body.len())) {
        None => "nothing".into(),
        Some((Some(entry), ..LONGEST_SHOWN)) => format!("{entry:?}"),
        Some((_, len)) => format!("an entry of {len} bytes"),
    }
}

impl Rerun {
    pub fn new(settings: &Settings, seed: Seed, now: Instant) -> Result<Rerun, Difference> {
        let refusal = |replayed: String| Difference { recorded: "settings".into(), replayed };
        let is_refused = |error: Error| refusal(format!("an error for them: {error}"));
        settings.limits.check().map_err(is_refused)?;
        if Session::memory(&settings.limits) > MOST_MEMORY {
            return Err(refusal(format!(
                "too little memory for them: a replay is limited to {} MB",
                MOST_MEMORY >> 20
            )));
        }
        let mut session = Session::new(settings, seed, now).map_err(is_refused)?;
        session.engine.router.plaintext.recorder = Recorder::Replaying(Box::default());
        Ok(Rerun { session, buffer: Vec::new() })
    }

    pub fn session(&self) -> &Session<'static> {
        &self.session
    }

    /// Makes a call, and returns the error that it gave. Unless the recording goes on, more may follow than is `recorded`.
    pub fn step(
        &mut self,
        call: Call<'_>,
        recorded: Entries<'_>,
        goes_on: bool,
    ) -> Result<Option<Error>, Difference> {
        #[cfg(feature = "identity")]
        if let Some(exchange) = self.session.engine.router.exchange() {
            let result = recorded
                .clone()
                .find(|&(class, _)| class == Class::EXCHANGE)
                .and_then(|(_, body)| body.try_into().ok());
            *exchange = crate::recorder::Exchange::Replaying(result.map(crate::base::Secret));
        }
        let error = match self.call(call) {
            Ok(false) => return Err(Difference::unknown("a call")),
            outcome => outcome.err(),
        };
        let Recorder::Replaying(replayed) = &mut self.session.engine.router.plaintext.recorder else {
            return Ok(error);
        };
        let is_compared =
            |(class, _): &(Class, &[u8])| [Class::EVENT, Class::SENT, Class::PACKET].contains(class);
        let mut both = [recorded, Entries(&replayed.entries)].map(|entries| entries.filter(is_compared));
        loop {
            match both.each_mut().map(Iterator::next) {
                [None, more] if more.is_none() || !goes_on => break,
                [recorded, replayed] if recorded == replayed => {}
                [recorded, replayed] => {
                    return Err(Difference { recorded: describe(recorded), replayed: describe(replayed) });
                }
            }
        }
        replayed.entries.clear();
        Ok(error)
    }

    /// False if this build lacks the call's feature.
    fn call(&mut self, call: Call<'_>) -> Result<bool, Error> {
        let session = &mut self.session;
        let mut room = |len: usize| {
            self.buffer.resize(self.buffer.len().max(len.min(LONGEST_STEP)), 0);
            len.min(LONGEST_STEP)
        };
        match call {
            Call::Datagram { now, from, bytes } => {
                session.handle(now, Input::Datagram { from: from.into(), bytes })
            }
            Call::Wake { now } => session.handle(now, Input::Wake),
            Call::Unreachable { now, address } => {
                session.handle(now, Input::Unreachable { address: address.into() })
            }
            Call::PollCommand { now, has_room } => {
                let len = room(if has_room { session.datagram_bytes() } else { 0 });
                _ = session.poll_command(now, &mut self.buffer[..len]);
            }
            Call::PollEvent { room: len } => {
                let len = room(len);
                _ = session.poll_event(&mut self.buffer[..len])?;
            }
            Call::MayHaveEvent => _ = session.may_have_event(),
            Call::Found => session.found()?,
            Call::Join { address, data } => session.join(address, data)?,
            Call::AddParticipant { address } => session.add_participant(address)?,
            Call::ResetHostCalculation => session.reset_host_calculation()?,
            Call::Gather { lobby, local_network } => session.gather(lobby, local_network)?,
            Call::Search { local_network } => session.search(local_network),
            Call::StopSearch => session.stop_search(),
            Call::Leave => session.leave(),
            Call::Away { duration } => session.away(duration)?,
            Call::Back => session.back(),
            Call::Accept { peer, welcome } => session.accept(peer, welcome)?,
            Call::Reject { peer, data } => session.reject(peer, data)?,
            Call::KickWith { member, reason } => session.kick_with(member, reason)?,
            Call::HandOver { member } => session.hand_over(member)?,
            Call::SetClosed { closed } => _ = session.set_closed(closed)?,
            Call::SetProfile { profile } => _ = session.set_profile(profile)?,
            Call::SetHostPreference { preference } => _ = session.set_host_preference(preference)?,
            #[cfg(feature = "rendezvous")]
            Call::OpenRoom { server, code } => _ = session.open_room(server, code)?,
            #[cfg(feature = "rendezvous")]
            Call::CloseRoom => _ = session.close_room()?,
            #[cfg(feature = "rendezvous")]
            Call::JoinRoom { server, code, data } => session.join_room(server, code, data)?,
            #[cfg(feature = "rendezvous")]
            Call::OfferAddresses { addresses } => {
                session
                    .offer_addresses(&addresses.into_iter().flatten().map(Into::into).collect::<Vec<_>>())?;
            }
            #[cfg(feature = "rendezvous")]
            Call::OpenPublicRoom { server, code, tags } => {
                _ = session.open_public_room(server, code, &Vec::from_iter(tags.iter()))?
            }
            #[cfg(feature = "rendezvous")]
            Call::ListRooms { server, tags, page } => session.list_rooms(
                server,
                &Vec::from_iter(tags.iter()),
                crate::discovery::Page::from_bits(page),
            )?,
            #[cfg(feature = "rendezvous")]
            Call::QuickMatch { server, tags, data } => {
                session.quick_match(server, &Vec::from_iter(tags.iter()), data)?
            }
            #[cfg(not(feature = "rendezvous"))]
            Call::OpenPublicRoom { .. }
            | Call::ListRooms { .. }
            | Call::QuickMatch { .. }
            | Call::OpenRoom { .. }
            | Call::CloseRoom
            | Call::JoinRoom { .. }
            | Call::OfferAddresses { .. } => {
                return Ok(false);
            }
            #[cfg(feature = "identity")]
            Call::InsistOn { host } => session.insist_on(host)?,
            #[cfg(feature = "identity")]
            Call::Ban { member, reason } => _ = session.ban(member, reason)?,
            #[cfg(feature = "identity")]
            Call::SetStanding { identity, standing } => _ = session.set_standing(identity, standing)?,
            #[cfg(feature = "identity")]
            Call::SetInviteOnly { is_on } => _ = session.set_invite_only(is_on)?,
            #[cfg(not(feature = "identity"))]
            Call::InsistOn { .. }
            | Call::Ban { .. }
            | Call::SetStanding { .. }
            | Call::SetInviteOnly { .. } => return Ok(false),
            Call::UseBroadcast { address } => session.use_broadcast(address)?,
            Call::SetMedium { medium } => session.set_medium(&medium)?,
            Call::Send { to, channel, bytes } => session.send(to, channel, bytes)?,
            Call::SendToEach { to, channel, bytes } => session.send_to_each(to, channel, bytes, drop)?,
            Call::SendAfter { after, to, channel, bytes } => session.send_after(after, to, channel, bytes)?,
            Call::SendValue { after: None, to, channel, value } => session.send_value(to, channel, &value)?,
            Call::SendValue { after: Some(after), to, channel, value } => {
                session.send_value_after(after, to, channel, &value)?
            }
            Call::Set { key, value } => _ = session.set(key, value)?,
            Call::SetIf { key, expected, value } => _ = session.set_if(key, expected, value)?,
            Call::Remove { key } => _ = session.remove(key)?,
            Call::SetReady { barrier, ready } => _ = session.set_ready(barrier, ready)?,
            Call::CreateGroup { group } => _ = session.create_group(group)?,
            Call::DeleteGroup { group } => _ = session.delete_group(group)?,
            Call::AddToGroup { group, member } => _ = session.add_to_group(group, member)?,
            Call::RemoveFromGroup { group, member } => _ = session.remove_from_group(group, member)?,
            Call::Spawn { spawn } => _ = session.spawn(spawn)?,
            Call::MoveEntity { entity, motion } => session.move_entity(entity, motion)?,
            Call::MoveOn { entity, parent, motion } => session.move_on(entity, parent, motion)?,
            Call::Teleport { entity, motion } => session.teleport(entity, motion)?,
            Call::Despawn { entity } => _ = session.despawn(entity)?,
            Call::Give { entity, to } => _ = session.give(entity, to)?,
            Call::Claim { entity } => _ = session.claim(entity)?,
            Call::SetViewing { viewing } => session.set_viewing(viewing),
            Call::SetComponent { entity, component, bytes } => {
                session.set_component(entity, component, bytes)?
            }
            Call::SpawnTransient { spawn, lifetime } => _ = session.spawn_transient(spawn, lifetime)?,
            Call::EndTransient { entity } => session.end_transient(entity)?,
            Call::RequestEntity { entity } => session.request_entity(entity)?,
            Call::Command { bytes } => _ = session.command(bytes)?,
            Call::OfferBlob { to, len, about } => _ = session.offer_blob(to, len, about)?,
            Call::SupplyBlob { blob, offset, bytes } => session.supply_blob(blob, offset, bytes)?,
            Call::AcceptBlob { blob, offset } => session.accept_blob(blob, offset)?,
            Call::CancelBlob { blob } => session.cancel_blob(blob)?,
            Call::Transaction => session.transaction().map(core::mem::forget)?,
            Call::InTransaction(call) => call_in(ManuallyDrop::new(Transaction::resume(session)), call)?,
        }
        Ok(true)
    }
}

/// A transaction's steps are kept by its session, so it stays open for as long as it is not dropped.
fn call_in(mut open: ManuallyDrop<Transaction<'_, '_>>, call: TransactionCall<'_>) -> Result<(), Error> {
    match call {
        TransactionCall::Get { key } => open.get(key).map(drop),
        TransactionCall::Expect { key, value } => open.expect(key, value),
        TransactionCall::Set { key, value } => open.set(key, value),
        TransactionCall::Remove { key } => open.remove(key),
        TransactionCall::ExpectEntity { entity, exists } => open.expect_entity(entity, exists),
        TransactionCall::Spawn { spawn } => open.spawn(spawn).map(drop),
        TransactionCall::Despawn { entity } => open.despawn(entity),
        TransactionCall::Give { entity, to } => open.give(entity, to),
        TransactionCall::Claim { entity } => open.claim(entity),
        TransactionCall::SetLocked { entity, locked } => open.set_locked(entity, locked),
        TransactionCall::Decline { entity, member } => open.decline(entity, member),
        TransactionCall::Commit => ManuallyDrop::into_inner(open).commit().map(drop),
        TransactionCall::Resolve { ticket, answer } => {
            ManuallyDrop::into_inner(open).resolve(ticket, answer).map(drop)
        }
        TransactionCall::Drop => {
            drop(ManuallyDrop::into_inner(open));
            Ok(())
        }
    }
}
