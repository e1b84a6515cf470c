//! How failures are named to scripts and told to people.

use std::collections::BTreeSet;
use std::format;
use std::string::{String, ToString};

use crate::discovery::RoomFailure;
use crate::membership::JoinFailure;
use crate::wire::decode;

/// Takes each failure's variant, name and message.
fn assert_each_is_its_own(failures: impl Iterator<Item = (String, &'static str, String)>) {
    let mut messages = BTreeSet::new();
    for (variant, name, message) in failures {
        let words = variant.split('(').next().unwrap().chars().enumerate().flat_map(|(at, letter)| {
            (at > 0 && letter.is_uppercase()).then_some('_').into_iter().chain(letter.to_lowercase())
        });
        assert_eq!(name, words.collect::<String>());
        assert!(message.contains(' ') && messages.insert(message), "{variant} has no sentence of its own");
    }
    assert!(messages.len() >= 4);
}

#[test]
fn every_failure_is_named_as_its_variant_and_has_its_own_sentence() {
    let joins = (0..100).map_while(|tag| decode::<JoinFailure>(&[tag, 0, 0, 0, 0, 0, 0, 0, 0]));
    assert_each_is_its_own(joins.map(|it| (format!("{it:?}"), it.name(), it.to_string())));

    let rooms = [RoomFailure::NoAnswer, RoomFailure::WrongVersion, RoomFailure::Taken, RoomFailure::Full];
    assert_each_is_its_own(rooms.into_iter().map(|it| (format!("{it:?}"), it.name(), it.to_string())));
}
