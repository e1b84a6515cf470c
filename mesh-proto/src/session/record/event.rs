//! Events as a recording holds them: a number that never changes, and then the fields.

use crate::discovery::Listing;
use crate::recorder::{Class, Recorder};
use crate::reporting::Event;

const SESSION_FOUND: u8 = 0;
#[cfg(feature = "rendezvous")]
const ROOM_LISTED: u8 = 45;

macro_rules! events {
    ($($(#[$cfg:meta])? $number:literal $name:ident { $($field:ident),* })*) => {
        impl Recorder<'_> {
            pub(in crate::session) fn write_event(&mut self, event: &Event<'_>) {
                match event {
                    Event::SessionFound(listing @ Listing { session, address, members, capacity, closed, locked, .. }) => {
                        let fields = (session, address, members, capacity, closed, locked, listing.name());
                        self.write(Class::EVENT, &(SESSION_FOUND, fields));
                    }
                    #[cfg(feature = "rendezvous")]
                    Event::RoomListed(room) => self.write(Class::EVENT, &(ROOM_LISTED, room)),
                    $($(#[$cfg])? Event::$name { $($field),* } => {
                        self.write(Class::EVENT, &($number as u8, $($field),*));
                    })*
                }
            }
        }

        /// `None` for an event that this build does not have.
        #[cfg(feature = "alloc")]
        pub(super) fn read(body: &[u8]) -> Option<Event<'_>> {
            let (&number, fields) = body.split_first()?;
            Some(match number {
                SESSION_FOUND => {
                    let (session, address, members, capacity, closed, locked, name) = postcard::from_bytes(fields).ok()?;
                    let name = heapless::Vec::from_slice(name).ok()?;
                    Event::SessionFound(Listing { session, address, members, capacity, closed, locked, name })
                }
                #[cfg(feature = "rendezvous")]
                ROOM_LISTED => Event::RoomListed(postcard::from_bytes(fields).ok()?),
                $($(#[$cfg])? $number => {
                    let ((), $($field,)*) = postcard::from_bytes(fields).ok()?;
                    Event::$name { $($field),* }
                })*
                _ => return None,
            })
        }
    };
}

events! {
    1 Joined { slot, welcome }
    2 JoinFailed { reason, data }
    3 Left { reason }
    4 PathWanted { peer, address }
    5 JoinRequested { peer, profile, data }
    6 JoinVerified { peer, profile, data }
    7 MemberJoined { member, slot, profile }
    8 MemberLeft { member, reason }
    9 ProfileChanged { member, profile }
    10 PresenceChanged { member, presence }
    11 HostChanged { host, previous }
    12 MajorityLost {}
    13 MajorityRegained {}
    14 Branched {}
    15 StateReplaced {}
    16 MergeFailed { reason }
    17 Message { from, channel, bytes }
    18 LinkReset { member }
    19 ValueChanged { key, value }
    20 WriteResolved { write, outcome }
    21 ReadyChanged { barrier }
    22 AllReady { barrier, at }
    23 GroupChanged { group }
    24 EntitySpawned { entity, owner, data }
    25 EntityDespawned { entity, owner }
    26 OwnerChanged { entity, owner, previous }
    27 SpawnFailed { entity }
    28 Turn { round }
    #[cfg(feature = "rendezvous")] 29 RoomOpened {}
    #[cfg(feature = "rendezvous")] 30 RoomFailed { reason }
    31 UplinkFull {}
    32 UplinkCleared {}
    33 ComponentChanged { entity, component, value }
    34 TransientSpawned { entity, owner, data }
    35 TransientEnded { entity }
    36 CommandReceived { ticket, from, bytes }
    37 CommandAnswered { command, answer }
    38 CommandLost { command }
    39 EntityRequested { entity, member }
    40 RequestDeclined { entity }
    41 BlobOffered { blob, from, len, about }
    42 BlobWanted { blob, offset, len }
    43 BlobData { blob, offset, bytes }
    44 BlobEnded { blob, member, outcome }
    #[cfg(feature = "rendezvous")] 46 PageEnded { next }
    #[cfg(feature = "rendezvous")] 47 PageFailed { reason }
    #[cfg(feature = "identity")] 48 ListFull {}
}
