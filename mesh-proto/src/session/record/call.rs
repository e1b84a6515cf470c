//! Every way in which a session can be changed.
//!
//! A public method that changes a session starts with `record!` and its variant, or else only calls others that do.
//! `tests/tests/recording` holds the source to that.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::values::{Encoded, Tags, Zoned};
use crate::base::{Input, Instant, PeerId, PublicIdentity};
use crate::blob::BlobId;
use crate::ledger::{EntityId, HostPreference, Spawn, Standing, Ticket};
use crate::link::Channel;
use crate::motion::{Motion, Viewing};
use crate::recorder::{Class, Recorder};
use crate::ring::Medium;
use crate::session::addressing::{After, To};
use crate::wire::encoded_len;

/// A call is recorded as its place in this list and its fields. So add variants only at the end, change none, and put
/// none behind a feature.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::session) enum Call<'a> {
    Datagram {
        now: Instant,
        from: Zoned,
        bytes: &'a [u8],
    },
    Wake {
        now: Instant,
    },
    Unreachable {
        now: Instant,
        address: Zoned,
    },
    PollCommand {
        now: Instant,
        has_room: bool,
    },
    PollEvent {
        room: usize,
    },
    MayHaveEvent,
    Found,
    Join {
        address: Zoned,
        data: &'a [u8],
    },
    AddParticipant {
        address: Zoned,
    },
    ResetHostCalculation,
    Gather {
        lobby: &'a str,
        local_network: Zoned,
    },
    Search {
        local_network: Zoned,
    },
    StopSearch,
    Leave,
    Away {
        duration: Duration,
    },
    Back,
    Accept {
        peer: PeerId,
        welcome: &'a [u8],
    },
    Reject {
        peer: PeerId,
        data: &'a [u8],
    },
    KickWith {
        member: PeerId,
        reason: &'a [u8],
    },
    HandOver {
        member: PeerId,
    },
    SetClosed {
        closed: bool,
    },
    SetProfile {
        profile: &'a [u8],
    },
    SetHostPreference {
        preference: HostPreference,
    },
    OpenRoom {
        server: Zoned,
        code: &'a str,
    },
    CloseRoom,
    JoinRoom {
        server: Zoned,
        code: &'a str,
        data: &'a [u8],
    },
    OfferAddresses {
        addresses: [Option<Zoned>; 4],
    },
    UseBroadcast {
        address: Zoned,
    },
    SetMedium {
        medium: Medium,
    },
    Send {
        to: To,
        channel: Channel,
        bytes: &'a [u8],
    },
    SendToEach {
        to: To,
        channel: Channel,
        bytes: &'a [u8],
    },
    SendAfter {
        after: After,
        to: To,
        channel: Channel,
        bytes: &'a [u8],
    },
    /// The value is written after the other fields, by [`Recorder::write_send_value`].
    SendValue {
        after: Option<After>,
        to: To,
        channel: Channel,
        #[serde(borrow, skip_serializing)]
        value: Encoded<'a>,
    },
    Set {
        key: &'a str,
        value: &'a [u8],
    },
    SetIf {
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Option<&'a [u8]>,
    },
    Remove {
        key: &'a str,
    },
    SetReady {
        barrier: u32,
        ready: bool,
    },
    CreateGroup {
        group: u32,
    },
    DeleteGroup {
        group: u32,
    },
    AddToGroup {
        group: u32,
        member: PeerId,
    },
    RemoveFromGroup {
        group: u32,
        member: PeerId,
    },
    Spawn {
        spawn: Spawn<'a>,
    },
    MoveEntity {
        entity: EntityId,
        motion: Motion,
    },
    MoveOn {
        entity: EntityId,
        parent: EntityId,
        motion: Motion,
    },
    Teleport {
        entity: EntityId,
        motion: Motion,
    },
    Despawn {
        entity: EntityId,
    },
    Give {
        entity: EntityId,
        to: PeerId,
    },
    Claim {
        entity: EntityId,
    },
    SetViewing {
        viewing: Viewing,
    },
    SetComponent {
        entity: EntityId,
        component: u8,
        bytes: &'a [u8],
    },
    SpawnTransient {
        spawn: Spawn<'a>,
        lifetime: Duration,
    },
    EndTransient {
        entity: EntityId,
    },
    RequestEntity {
        entity: EntityId,
    },
    Command {
        bytes: &'a [u8],
    },
    OfferBlob {
        to: To,
        len: usize,
        about: &'a [u8],
    },
    SupplyBlob {
        blob: BlobId,
        offset: usize,
        bytes: &'a [u8],
    },
    AcceptBlob {
        blob: BlobId,
        offset: usize,
    },
    CancelBlob {
        blob: BlobId,
    },
    Transaction,
    InTransaction(TransactionCall<'a>),
    InsistOn {
        host: Option<PublicIdentity>,
    },
    Ban {
        member: PeerId,
        reason: &'a [u8],
    },
    SetStanding {
        identity: PublicIdentity,
        standing: Option<Standing>,
    },
    SetInviteOnly {
        is_on: bool,
    },
    OpenPublicRoom {
        server: Zoned,
        code: &'a str,
        tags: Tags<'a>,
    },
    ListRooms {
        server: Zoned,
        tags: Tags<'a>,
        page: u32,
    },
    QuickMatch {
        server: Zoned,
        tags: Tags<'a>,
        data: &'a [u8],
    },
}

/// The same, for the transaction that is open.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::session) enum TransactionCall<'a> {
    Get {
        key: &'a str,
    },
    Expect {
        key: &'a str,
        value: Option<&'a [u8]>,
    },
    Set {
        key: &'a str,
        value: &'a [u8],
    },
    Remove {
        key: &'a str,
    },
    ExpectEntity {
        entity: EntityId,
        exists: bool,
    },
    Spawn {
        spawn: Spawn<'a>,
    },
    Despawn {
        entity: EntityId,
    },
    Give {
        entity: EntityId,
        to: PeerId,
    },
    Claim {
        entity: EntityId,
    },
    SetLocked {
        entity: EntityId,
        locked: bool,
    },
    Decline {
        entity: EntityId,
        member: PeerId,
    },
    Commit,
    Resolve {
        ticket: Ticket,
        answer: &'a [u8],
    },
    /// It also follows a commit, where playing it again changes nothing.
    Drop,
}

impl<'a> Call<'a> {
    pub fn of_input(now: Instant, input: Input<'a>) -> Call<'a> {
        match input {
            Input::Datagram { from, bytes } => Call::Datagram { now, from: from.into(), bytes },
            Input::Wake => Call::Wake { now },
            Input::Unreachable { address } => Call::Unreachable { now, address: address.into() },
        }
    }
}

impl Recorder<'_> {
    #[cold]
    pub(in crate::session) fn write_call(&mut self, call: &Call<'_>) {
        self.write(Class::CALL, call);
    }

    /// The value is written as its length and its encoding, so that it needs no buffer and is read back as bytes.
    pub(in crate::session) fn write_send_value<T: Serialize + ?Sized>(
        &mut self,
        (after, to, channel): (Option<After>, To, Channel),
        value: &T,
    ) {
        if self.is_on() {
            let value = Some((encoded_len(value), value)).filter(|&(len, _)| len != usize::MAX);
            self.write(Class::CALL, &(&Call::SendValue { after, to, channel, value: Encoded(None) }, value));
        }
    }
}
