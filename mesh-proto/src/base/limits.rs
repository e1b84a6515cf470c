//! Capacities, chosen at run time.

use core::fmt;

use serde::{Deserialize, Serialize};

/// A channel's number travels in three bits of its frame kind.
pub(crate) const MAX_CHANNELS: usize = 8;

/// What a datagram spends on envelopes and headers around one ledger entry's own data.
const ENTRY_OVERHEAD: u16 = 140;

macro_rules! limits {
    ($($(#[$doc:meta])* $field:ident: $type:ty, $name:ident;)*) => {
        /// The capacities of a session. Start from a preset and change fields.
        ///
        /// The fields up to `log_bytes`, and those from `components` to `listing_bytes`, are set for everyone by the
        /// founder: a peer with a smaller value is refused by name, and one with a larger value keeps to the
        /// founder's. The others are each peer's own. If any of the latter group is above zero, as in
        /// [`Limits::GAME`], peers of release 0.1 cannot join.
        ///
        /// A ledger entry or a component travels in one datagram, so small datagrams lower the limits on their
        /// bytes to what fits; [`Session::limits`](crate::Session::limits) gives the values in force.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $field: $type,)*
        }

        /// Names one field of [`Limits`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Limit {
            $(#[doc = concat!("[`Limits::", stringify!($field), "`]")] $name,)*
        }

        impl Limit {
            pub(crate) const ALL: &[Limit] = &[$(Limit::$name,)*];
        }

        impl fmt::Display for Limit {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Limit::$name => stringify!($field),)*
                })
            }
        }

        impl Limits {
            pub(crate) fn get(&self, limit: Limit) -> u32 {
                match limit {
                    $(Limit::$name => self.$field.into(),)*
                }
            }

            pub(crate) fn set(&mut self, limit: Limit, value: u32) {
                match limit {
                    $(Limit::$name => self.$field = value as $type,)*
                }
            }
        }
    };
}

limits! {
    /// Members, this one included: 2 to 64.
    members: u8, Members;
    /// Entities: up to 8,192.
    entities: u16, Entities;
    /// Keys in the shared table: up to 8,192.
    keys: u16, Keys;
    /// Groups and ready barriers together: up to 255.
    groups: u8, Groups;
    /// Reliable channels, and as many latest-only ones: 1 to 8.
    channels: u8, Channels;
    /// The longest datagram: 250 to 1,200 bytes.
    datagram_bytes: u16, DatagramBytes;
    /// The longest message: 32 to 60,000 bytes. An unreliable one must also fit a datagram.
    message_bytes: u16, MessageBytes;
    /// The longest key: up to 64 bytes.
    key_bytes: u8, KeyBytes;
    /// The longest value: up to 960 bytes.
    value_bytes: u16, ValueBytes;
    /// The longest profile, and the longest data in a join request or its answer: up to 480 bytes.
    profile_bytes: u16, ProfileBytes;
    /// The longest description of an entity: up to 960 bytes.
    spawn_bytes: u16, SpawnBytes;
    /// Recent ledger entries, and as much again for this peer's unresolved writes: up to 65,535,
    /// and at least twice the longest entry, which is its data and 96 bytes.
    log_bytes: u16, LogBytes;
    /// Joiners that are dealt with at once: 1 to 32. More wait their turn.
    joiners: u8, Joiners;
    /// Messages that may wait for one member on one reliable channel, and on all the others
    /// together: 1 to 4,096.
    queue: u16, Queue;
    /// Outgoing messages for all members together: from twice `message_bytes` to 256 MiB. One member
    /// may hold half of it.
    pool_bytes: u32, PoolBytes;
    /// Unread messages from one member on one channel: up to 64,000. The longest message always fits.
    window_bytes: u16, WindowBytes;
    /// Unacknowledged datagrams to one member: 8, 16, 32 or 64.
    in_flight: u8, InFlight;
    /// Datagrams waiting to be relayed for others: up to 64,000. The longest datagram always fits.
    relay_bytes: u16, RelayBytes;
    /// Updates kept for each entity, for interpolation: 1 to 32. With 1, views extrapolate.
    history: u8, History;
    /// Further addresses that are tried for each member, under the `rendezvous` feature: up to 6.
    /// This peer may offer two fewer of its own.
    addresses: u8, Addresses;
    /// Components on each entity: up to 16.
    components: u8, Components;
    /// The longest component: up to 960 bytes.
    component_bytes: u16, ComponentBytes;
    /// Transient entities that each member may have at once: up to 4,096.
    transients: u16, Transients;
    /// The longest description of a transient entity: up to 255 bytes.
    transient_bytes: u8, TransientBytes;
    /// Entities that may be attached to others at once: up to 8,192.
    attachments: u16, Attachments;
    /// The longest transaction: up to 960 bytes, and at least 64 with `commands` or `locks`. Each of its steps takes
    /// its keys and data, and up to 32 bytes more. A spawn that may outlive its owner also takes an update.
    transaction_bytes: u16, TransactionBytes;
    /// Each member's commands whose answers it has not read: up to 255.
    commands: u8, Commands;
    /// The longest command, and the longest answer: up to 928 bytes. It is lowered to 32 below `transaction_bytes`.
    command_bytes: u16, CommandBytes;
    /// Entities that may be locked at once: up to 8,192.
    locks: u16, Locks;
    /// How many of the reliable channels, from 0 up, take messages that wait for a write: up to `channels`.
    ordered_channels: u8, OrderedChannels;
    /// Blobs that a member may be sending and receiving at once, counting one for each receiver: up to 128.
    blobs: u8, Blobs;
    /// Identities that are banned or invited: up to 8,192, under the `identity` feature. A peer with an identity needs
    /// at least 1, and for one without this counts as zero.
    identities: u16, Identities;
    /// A public room's code and tags, with one byte more for each tag: up to 160, under the `rendezvous` feature. A peer
    /// needs it to list such rooms too.
    listing_bytes: u8, ListingBytes;
    /// The part of a blob that may be on its way or unread: with `blobs`, from 4,096 bytes to 16 MiB. About this
    /// much moves in each round trip, and each of `blobs` takes this much memory.
    blob_window_bytes: u32, BlobWindowBytes;
    /// Updates kept for each entity, for `pose_at`: up to 128. An entity has at most one for each time that it is moved.
    rewind: u8, Rewind;
    /// The longest datagram that a shared medium carries: 100 to 1,200 bytes, or 0 for a peer that never calls
    /// [`use_broadcast`](crate::Session::use_broadcast). If it is below `datagram_bytes`, longer packets travel in up to
    /// 16 pieces, and all peers must set it.
    medium_bytes: u16, MediumBytes;
}

/// The founder's part of [`Limits`], in field order, as it travels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SharedLimits(pub(super) [u16; Limit::LogBytes as usize + 1]);

/// The founder's limits that level 2 added, from `components` to `listing_bytes`. They travel if any is above zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct GameLimits(pub(super) [u16; Limit::ListingBytes as usize - Limit::Components as usize + 1]);

impl Limits {
    /// Desktops and consoles: 16 members, 256 entities, 16 kB messages.
    pub const DEFAULT: Limits = Limits {
        members: 16,
        entities: 256,
        keys: 256,
        groups: 64,
        channels: 4,
        datagram_bytes: 1200,
        message_bytes: 16_384,
        key_bytes: 64,
        value_bytes: 512,
        profile_bytes: 256,
        spawn_bytes: 128,
        log_bytes: 32_768,
        joiners: 4,
        queue: 256,
        pool_bytes: 262_144,
        window_bytes: 32_768,
        in_flight: 64,
        relay_bytes: 32_768,
        history: 8,
        addresses: 6,
        components: 0,
        component_bytes: 0,
        transients: 0,
        transient_bytes: 0,
        attachments: 0,
        transaction_bytes: 0,
        commands: 0,
        command_bytes: 0,
        locks: 0,
        ordered_channels: 0,
        blobs: 0,
        identities: 0,
        listing_bytes: 0,
        blob_window_bytes: 0,
        rewind: 0,
        medium_bytes: 1200,
    };

    /// Action games on desktops and consoles: [`Self::DEFAULT`] with 512 entities, and with components, transient
    /// entities, attachment, transactions, commands, locks, ordered messages, blobs and a second of rewind at 60 Hz.
    ///
    /// Those need the cargo feature `game`, which `alloc` turns on.
    pub const GAME: Limits = Limits {
        entities: 512,
        components: 8,
        component_bytes: 256,
        transients: 512,
        transient_bytes: 32,
        attachments: 64,
        transaction_bytes: 960,
        commands: 32,
        command_bytes: 128,
        locks: 512,
        ordered_channels: 4,
        blobs: 16,
        blob_window_bytes: 524_288,
        rewind: 64,
        ..Limits::DEFAULT
    };

    /// Games among strangers: [`Self::DEFAULT`] with 1,024 bans and invitations, and with public rooms.
    ///
    /// Those need the cargo features `identity` and `rendezvous`.
    pub const PUBLIC: Limits = Limits { identities: 1024, listing_bytes: 160, ..Limits::DEFAULT };

    /// Handheld consoles: 8 members, 128 entities, 64 keys, 2 channels and 1 kB messages, in 160 kB.
    pub const HANDHELD: Limits = Limits {
        members: 8,
        entities: 128,
        keys: 64,
        groups: 8,
        channels: 2,
        datagram_bytes: 512,
        message_bytes: 1024,
        key_bytes: 24,
        value_bytes: 64,
        profile_bytes: 48,
        spawn_bytes: 16,
        log_bytes: 2048,
        joiners: 1,
        queue: 16,
        pool_bytes: 8192,
        window_bytes: 0,
        in_flight: 32,
        relay_bytes: 1024,
        history: 2,
        addresses: 4,
        ..Limits::DEFAULT
    };

    /// Microcontrollers: 8 members and 32 entities.
    pub const SMALL: Limits = Limits {
        members: 8,
        entities: 32,
        keys: 6,
        groups: 2,
        channels: 1,
        datagram_bytes: 384,
        message_bytes: 128,
        key_bytes: 12,
        value_bytes: 16,
        profile_bytes: 16,
        spawn_bytes: 4,
        log_bytes: 384,
        joiners: 1,
        queue: 3,
        pool_bytes: 384,
        window_bytes: 0,
        in_flight: 8,
        relay_bytes: 0,
        history: 1,
        addresses: 0,
        medium_bytes: 0,
        ..Limits::DEFAULT
    };

    /// Microcontrollers that [share a channel](crate::Session::use_broadcast): [`Self::SMALL`] with 250-byte datagrams,
    /// as on ESP-NOW. Lower `medium_bytes` for a radio that carries less.
    pub const RADIO: Limits = Limits { datagram_bytes: 250, medium_bytes: 250, ..Limits::SMALL };

    /// Small radios: 4 members, 8 entities and 250-byte datagrams.
    pub const TINY: Limits = Limits {
        members: 4,
        entities: 8,
        keys: 4,
        datagram_bytes: 250,
        message_bytes: 96,
        profile_bytes: 12,
        pool_bytes: 256,
        ..Limits::SMALL
    };

    /// The longest proposal that a member which keeps to these limits makes.
    pub(crate) fn longest_proposal(&self) -> usize {
        let write = usize::from(self.key_bytes) + usize::from(self.value_bytes) + 14;
        let others = self.profile_bytes.max(self.transaction_bytes + 1) + 3;
        write.max(others.into()).max(usize::from(self.spawn_bytes) + 32).max(46 + self.listing_len())
    }

    /// Lowers the sizes that must fit one datagram.
    pub(crate) const fn fitted(&self) -> Limits {
        const fn least(a: u16, b: u16) -> u16 {
            if a < b { a } else { b }
        }
        let room = self.datagram_bytes.saturating_sub(ENTRY_OVERHEAD);
        let transaction_bytes = least(self.transaction_bytes, room);
        Limits {
            component_bytes: least(self.component_bytes, room),
            transient_bytes: least(self.transient_bytes as u16, room.saturating_sub(30)) as u8,
            transaction_bytes,
            command_bytes: least(self.command_bytes, transaction_bytes.saturating_sub(32)),
            value_bytes: least(self.value_bytes, room.saturating_sub(self.key_bytes as u16)),
            profile_bytes: least(
                self.profile_bytes,
                room.saturating_sub(40 + self.identity_len() as u16) / 2,
            ),
            listing_bytes: least(self.listing_bytes as u16, room.saturating_sub(60)) as u8,
            spawn_bytes: least(self.spawn_bytes, room.saturating_sub(30)),
            ..*self
        }
    }

    /// The most data in one event.
    pub(crate) const fn event_bytes(&self) -> usize {
        let lengths = [
            self.message_bytes,
            self.key_bytes as u16 + self.value_bytes,
            2 * self.profile_bytes,
            self.spawn_bytes,
            self.component_bytes,
            self.transient_bytes as u16,
            self.command_bytes,
            self.listing_bytes as u16,
        ];
        let (mut longest, mut at) = (0, 0);
        while at < lengths.len() {
            longest = if lengths[at] > longest { lengths[at] } else { longest };
            at += 1;
        }
        longest as usize
    }

    /// The longest datagram, if the medium carries less than a packet.
    pub(crate) const fn short_medium(&self) -> Option<u16> {
        if self.medium_bytes > 0 && self.medium_bytes < self.datagram_bytes {
            Some(self.medium_bytes)
        } else {
            None
        }
    }

    /// One link to each other member, and one to each joiner.
    pub(crate) const fn links(&self) -> usize {
        (self.members as usize + self.joiners as usize).saturating_sub(1)
    }

    pub(crate) fn shared(&self) -> SharedLimits {
        SharedLimits(core::array::from_fn(|at| self.get(Limit::ALL[at]) as u16))
    }

    /// Whether there is any capacity for an action game. Without the feature this is a constant, and
    /// so the linker leaves out the code for them.
    #[inline(always)]
    pub(crate) const fn has_game(&self) -> bool {
        let narrow =
            self.components | self.transient_bytes | self.commands | self.ordered_channels | self.blobs;
        let counts = self.transients | self.attachments | self.locks;
        let bytes = self.component_bytes | self.transaction_bytes | self.command_bytes;
        cfg!(feature = "game") && narrow as u16 | counts | bytes != 0
    }

    #[inline(always)]
    pub(crate) const fn has_identities(&self) -> bool {
        cfg!(feature = "identity") && self.identities > 0
    }

    #[inline(always)]
    pub(crate) const fn has_listing(&self) -> bool {
        cfg!(feature = "rendezvous") && self.listing_bytes > 0
    }

    /// Whether any of the founder's limits needs level 2.
    #[inline(always)]
    pub(crate) const fn has_level_two(&self) -> bool {
        self.has_game() || self.has_identities() || self.has_listing()
    }

    /// What a member's identity adds to its admission.
    #[inline(always)]
    pub(crate) const fn identity_len(&self) -> usize {
        if self.has_identities() { 32 } else { 0 }
    }

    /// What a listing adds to a booking.
    pub(crate) const fn listing_len(&self) -> usize {
        if self.has_listing() { 2 + self.listing_bytes as usize } else { 0 }
    }

    pub(crate) fn game(&self) -> GameLimits {
        GameLimits(core::array::from_fn(|at| self.get(Limit::ALL[Limit::Components as usize + at]) as u16))
    }

    pub(crate) fn game_if_any(&self) -> Option<GameLimits> {
        self.has_level_two().then(|| self.game())
    }

    /// The updates that are kept for each entity.
    pub(crate) const fn samples(&self) -> usize {
        (if self.rewind > self.history { self.rewind } else { self.history }) as usize
    }
}

impl Default for Limits {
    fn default() -> Self {
        Limits::DEFAULT
    }
}
