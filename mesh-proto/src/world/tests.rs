//! Terms that both ends can keep to, and lists of groups on the wire.

use std::vec;

use proptest::prelude::*;

use super::frames::{ClientLimits, MAX_GROUPS, put_with_groups, read_groups};
use crate::base::tests::{any_limits, seeded};
use crate::base::{Limit, Limits};
use crate::wire::{Frames, Kind, Packet, decode, decode_prefix};

/// The limits that a server imposes.
fn imposed(limits: &Limits) -> [(Limit, u16); 5] {
    [
        (Limit::Channels, limits.channels.into()),
        (Limit::DatagramBytes, limits.datagram_bytes),
        (Limit::MessageBytes, limits.message_bytes),
        (Limit::ProfileBytes, limits.profile_bytes),
        (Limit::SpawnBytes, limits.spawn_bytes),
    ]
}

/// Whether a client that was built for `capacity` has the memory for `limits`.
fn is_within(limits: &Limits, capacity: &Limits) -> bool {
    (limits.members <= capacity.members && limits.entities <= capacity.entities)
        && limits.groups <= capacity.groups.min(MAX_GROUPS)
        && imposed(limits).iter().zip(imposed(capacity)).all(|(asked, held)| asked.1 <= held.1)
}

fn clients() -> impl Strategy<Value = Limits> {
    prop_oneof![any_limits(), Just(Limits::WORLD), Just(Limits::DEFAULT)]
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn a_client_is_refused_by_name_or_can_keep_to_its_terms(server in any_limits(), client in clients()) {
        let lacks = imposed(&client).into_iter().zip(imposed(&server)).find(|(has, needs)| has.1 < needs.1);
        let lacks = (client.entities == 0).then_some(Limit::Entities).or(lacks.map(|(has, _)| has.0));

        let granted = ClientLimits::of(&server).granted_to(ClientLimits::of(&client));

        prop_assert_eq!(granted.err(), lacks);
        if let Ok(granted) = granted {
            let limits = granted.applied_to(&client).unwrap();
            prop_assert_eq!(imposed(&limits), imposed(&server));
            prop_assert_eq!(limits.entities, client.entities.min(server.entities));
            prop_assert_eq!(limits.members, client.members.min(server.members));
            prop_assert!(is_within(&limits, &client));
        }
    }

    #[test]
    fn no_terms_take_a_client_beyond_its_memory(
        (contacts, views, groups, channels) in (any::<u8>(), any::<u16>(), any::<u8>(), 0..4u8),
        sizes in (0..1300u16, 0..2300u16, 0..140u16, 0..70u16),
    ) {
        let mut bytes = [0; 32];
        let written = postcard::to_slice(&(contacts, views, groups, channels, sizes), &mut bytes).unwrap();

        let limits = decode::<ClientLimits>(written).unwrap().applied_to(&Limits::WORLD);

        prop_assert!(limits.is_none_or(|limits| limits.check().is_ok() && is_within(&limits, &Limits::WORLD)));
    }

    #[test]
    fn a_list_of_groups_goes_whole_or_not_at_all(
        row: u8,
        groups in prop::collection::vec(prop_oneof![0..200u32, any::<u32>()], 0..20),
        room in 0..100usize,
    ) {
        let mut frames = vec![0; room];
        let mut packet = Packet::new(&mut frames, 0);

        let fitted = put_with_groups(&mut packet, Kind::CONTACT, &row, groups.iter().copied());

        let (len, overflowed) = (packet.len(), packet.overflowed);
        prop_assert_eq!((len > 0, overflowed), (fitted, !fitted));
        for (_, body) in Frames(&frames[..len]) {
            let (head, list) = decode_prefix::<u8>(body).unwrap();
            let expected = Some(&groups[..]).filter(|groups| groups.len() <= MAX_GROUPS.into());
            let read = read_groups(list);
            prop_assert_eq!((head, read.as_deref()), (row, expected));
        }
    }
}
