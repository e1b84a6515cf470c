//! Leaving, and being away.

use super::START;
use crate::base::{Error, Span};
use crate::consensus::Intent;
use crate::membership::Absence;

#[test]
fn a_leaver_asks_to_go_once_its_backlog_has_stopped_shrinking_for_five_seconds() {
    let (mut absence, at) = (Absence::default(), |millis| START + Span::millis(millis));
    absence.leave();

    for (millis, backlog) in [(0, 9), (4000, 8), (8999, 8)] {
        absence.step(at(millis), backlog, false, None).unwrap();
        assert_eq!(absence.announcement(), (Intent::LeaveSoon, 0));
    }
    absence.step(at(9000), 8, false, None).unwrap();

    assert_eq!(absence.announcement(), (Intent::Leave, 0));
    assert_eq!(absence.step(at(9001), 8, false, None), Some(at(10_500)));
    assert_eq!(absence.step(at(9001), 8, false, Some(Span::millis(99))), Some(at(9100)));
    assert_eq!(absence.step(at(9100), 8, false, None), None);
}

#[test]
fn a_renewed_absence_differs_from_the_last_and_ends_by_itself() {
    let (mut absence, span) = (Absence::default(), Span::millis(2500));
    assert_eq!(absence.go_away(START, Span::ZERO), Err(Error::OutOfRange));

    let told = [(); 2].map(|()| absence.go_away(START, span).map(|()| absence.announcement().1));

    assert_eq!((told, absence.is_willing()), ([Ok(3), Ok(4)], false));
    assert_eq!((absence.expire(START + span), absence.is_willing()), (Some(Span::ZERO), true));
}

#[test]
fn a_leaver_with_nothing_to_deliver_asks_at_once_and_one_with_a_backlog_looks_again_soon() {
    for (backlog, millis, intent) in [(0, 0, Intent::Leave), (1, 5, Intent::LeaveSoon)] {
        let mut absence = Absence::default();
        assert!(!absence.is_leaving());
        absence.leave();

        assert_eq!(absence.step(START, backlog, false, None), Some(START + Span::millis(millis)));
        assert!(absence.is_leaving() && absence.announcement().0 == intent);
    }
}

#[test]
fn the_longest_absence_is_renewed_by_a_shorter_number_and_ends_when_we_come_back() {
    let (mut absence, longest) = (Absence::default(), Span::millis(65_535_000));

    let told = [(); 2].map(|()| absence.go_away(START, longest).map(|()| absence.announcement().1));
    assert_eq!((told, absence.expire(START)), ([Ok(65_535), Ok(65_534)], Some(longest)));

    absence.come_back();
    assert_eq!(absence.expire(START), None);
}
