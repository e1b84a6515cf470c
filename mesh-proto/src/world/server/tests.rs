//! The server's owners, each without the rest of a server.

use super::clients::{Clients, Stage};
use super::contacts::Contacts;
use super::entities::Entities;
use super::groups::Groups;
use super::pacing::Pacer;
use super::views::Views;
use super::visibility::Visibility;
use crate::base::tests::written;
use crate::base::{Arena, Error, Instant, Limits, Secret, SessionTime, Span};
use crate::ledger::{LeaveReason, Spawn};
use crate::link::LinkId;
use crate::membership::JoinFailure;
use crate::motion::Motion;

const NOW: Instant = Instant::from_millis(1_000_000);
const A: LinkId = LinkId(0);
const B: LinkId = LinkId(1);
const C: LinkId = LinkId(2);

fn pacer() -> Pacer<'static> {
    Pacer::new(&mut Arena::Heap, 3, Span::millis(50), 32_000)
}

/// Entities of the server's own, at these distances from the origin.
fn entities(distances: &[f64]) -> Entities<'static> {
    let mut entities = Entities::new(&mut Arena::Heap, &Limits::WORLD, 3, 8, (50.0, 7));
    for (row, &distance) in distances.iter().enumerate() {
        entities.spawn(row, &Spawn::new(Motion::at([distance, 0.0, 0.0])), SessionTime::ZERO);
        entities.grant(row, None, SessionTime::ZERO);
    }
    entities
}

#[test]
fn a_seat_is_free_again_only_when_the_game_has_read_the_departure() {
    let (mut clients, pacer) = (Clients::new(&mut Arena::Heap, &Limits::WORLD, 3, 1), &mut pacer());
    clients.accept(NOW, A, b"", pacer).unwrap();
    clients.remove(A, LeaveReason::Left);

    assert_eq!(clients.accept(NOW, B, b"", pacer), Err(Error::Full));
    assert_eq!((clients.get(B).stage, clients.next_news()), (Stage::Refused(JoinFailure::Full), Some(A)));
    clients.report_departure(A);

    assert_eq!((clients.accept(NOW, C, b"", pacer), clients.next_news()), (Ok(()), None));
}

#[test]
fn a_client_that_has_been_sent_all_waits_for_update_every() {
    let mut pacer = pacer();
    pacer.on_row_changed(A);

    written(1000, 0, |packet| {
        packet.budget = true;
        assert_eq!(pacer.allowance(NOW, B, packet), None);
        assert!(pacer.allowance(NOW, A, packet).is_some());
        pacer.charge(NOW, A, 100, false, packet);
        assert_eq!((pacer.allowance(NOW, A, packet), packet.deadline), (None, NOW + Span::millis(50)));
    });
}

#[test]
fn a_character_follows_its_grants_and_each_has_a_later_epoch() {
    let mut entities = entities(&[1.0]);
    let first = entities.tracks()[0].epoch;

    entities.grant(0, Some(A), SessionTime::ZERO);
    entities.grant(0, Some(B), SessionTime::ZERO);
    assert_eq!([A, B].map(|link| entities.character(link)), [None, Some(0)]);
    assert_eq!(entities.tracks()[0].epoch.0, first.0 + 2);

    entities.despawn(0);
    assert_eq!(entities.character(B), None);
}

#[test]
fn a_client_is_shown_the_nearest_that_it_has_room_for_and_a_hidden_row_is_not_free_yet() {
    let (entities, pacer) = (entities(&[40.0, 1.0, 60.0, 10.0]), &mut pacer());
    let (mut views, mut visibility) =
        (Views::new(&mut Arena::Heap, 3, 4, 8), Visibility::new(&mut Arena::Heap, 8, 50.0));
    let clients = Clients::new(&mut Arena::Heap, &Limits::WORLD, 3, 3);
    views.reset(B, 2);
    views.look_from(B, Some([0.0; 3]));

    visibility.nominate(B, None.into_iter(), (&views, &entities, &clients), &mut None);
    visibility.show_chosen(B, &mut views, pacer);

    assert_eq!([0, 1, 2, 3].map(|row| views.by_entity().iter(row).count()), [0, 1, 0, 1]);
    let view = views.by_entity().first(1).unwrap();
    views.resend(view, false, pacer);
    assert_eq!((views.viewer(view), views.get(view).is_free(), views.by_entity().first(1)), (B, false, None));
}

#[test]
fn two_clients_become_contacts_together_or_not_at_all() {
    let (mut contacts, pacer) =
        (Contacts::new(&mut Arena::Heap, 3, 2, Secret::default(), 32_000), &mut pacer());
    [(A, 1), (B, 2), (C, 2)].into_iter().for_each(|(link, room)| contacts.reset(link, room));

    let row = contacts.connect(A, B, pacer).unwrap();
    assert_eq!((contacts.connect(C, A, pacer), contacts.find(A, C)), (None, None));
    assert!(!contacts.relays(NOW, A, B, 100), "they share no group");
    contacts.edit(row).grouped = true;
    contacts.disconnect_if_idle(B, A, pacer);
    assert!(contacts.relays(NOW, A, B, 100));

    contacts.disconnect(B, A, pacer);
    assert_eq!([contacts.find(A, B), contacts.find(B, A)], [None; 2]);
}

#[test]
fn groups_and_memberships_are_bounded() {
    let mut groups = Groups::new(&mut Arena::Heap, 3, 2, 1, 7);
    assert_eq!([7, 7, 8].map(|group| groups.create(group)), [Ok(()), Ok(()), Err(Error::Full)]);

    for link in [A, C] {
        groups.reset(link, 1);
        groups.set(groups.membership(link, None).unwrap(), groups.find(7).unwrap(), Some(7));
    }

    assert!(groups.shared(A, C).eq([7]) && groups.members(groups.find(7).unwrap()).eq([A, C]));
    assert_eq!(groups.membership(A, None), None);
}
