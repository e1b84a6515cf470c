//! The client's owners, each without the rest of a client.

use super::character::Character;
use super::contacts::Contacts;
use super::event::ClientEvent;
use super::login::Login;
use super::views::Views;
use crate::base::tests::written;
use crate::base::{Arena, Limits, SessionTime};
use crate::ledger::{EntityId, LeaveReason};
use crate::membership::tests::{START, bytes, router};
use crate::motion::{Sample, Viewing};
use crate::wire::Kind;
use crate::world::ClientId;
use crate::world::frames::{ClientLimits, Introduction, OwnerEpoch, Shown, Tie, Verdict, put_with_sample};

const LIMITS: Limits = Limits::WORLD;
const ME: ClientId = ClientId(1);

#[test]
fn an_admission_that_the_network_delayed_does_not_undo_the_kick_after_it() {
    let mut login = Login::new(&mut Arena::Heap, &LIMITS, Default::default());
    let admitted =
        || Verdict::Admitted { granted: ClientLimits::of(&LIMITS), now: SessionTime::ZERO, welcome: b"hi" };
    assert_eq!(login.on_verdict(admitted(), Default::default()), Some(Some(SessionTime::ZERO)));

    login.on_verdict(Verdict::Kicked(b"bye"), Default::default());
    assert_eq!(login.on_verdict(admitted(), Default::default()), Some(None));

    assert_eq!(login.step(START, super::login::Roams::Never, &mut router(1)), Err(Ok(LeaveReason::Kicked)));
    assert_eq!((login.is_idle(), login.text(), login.welcome()), (true, &b"bye"[..], &b""[..]));
}

#[test]
fn an_entity_disappears_before_its_rows_next_appears_and_an_older_row_is_ignored() {
    let (mut views, mut character) =
        (Views::new(&mut Arena::Heap, &LIMITS, ME, Viewing::DEFAULT), Character::default());
    let [first, second] = [1, 2].map(EntityId::from_bits);
    let mut show = |views: &mut Views<'_>, number, entity, owner| {
        let shown = Shown { entity, epoch: OwnerEpoch(number), owner, tuning: None, data: b"" };
        let frames = written(200, 0, |packet| {
            _ = put_with_sample(
                packet,
                Kind::VIEW,
                &(0u16, Some(shown)),
                &Sample::default(),
                SessionTime::ZERO,
            )
        });
        views.on_view((&mut character, None), &LIMITS, SessionTime::ZERO, number, &frames[0].1).unwrap();
    };
    let next = |views: &mut Views<'_>| views.report(views.next_change()?, &mut []).unwrap();

    show(&mut views, 1, first, None);
    assert_eq!(next(&mut views), Some(ClientEvent::Appeared { entity: first, owner: None, data: b"" }));
    show(&mut views, 3, second, Some(ME));
    show(&mut views, 2, first, None);

    assert_eq!(next(&mut views), Some(ClientEvent::Disappeared { entity: first, owner: None }));
    assert_eq!(next(&mut views), Some(ClientEvent::Appeared { entity: second, owner: Some(ME), data: b"" }));
    assert_eq!((next(&mut views), character.slot, character.placed), (None, Some(0), true));
}

#[test]
fn a_client_that_leaves_our_group_and_returns_unseen_is_reported_as_a_reset() {
    let (mut contacts, other) = (Contacts::new(&mut Arena::Heap, &LIMITS, 4), ClientId(2));
    let introduction = Some(Introduction { id: other.peer(), address: None, key: [7; 16] });
    let (grouped, empty) =
        (bytes(&(0u8, Some(Tie { introduction, watches: None }), 9u32)), bytes(&(0u8, None::<Tie>)));

    contacts.on_contact(1, &grouped).unwrap();
    assert_eq!(contacts.next_event(), None);
    contacts.on_contact(2, &empty).unwrap();
    contacts.on_contact(3, &grouped).unwrap();

    assert_eq!(contacts.next_event(), Some(ClientEvent::LinkReset { client: other }));
}
