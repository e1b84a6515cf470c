//! Which peers belong in one session, and which of them joins the other.

use super::bytes;
use crate::ledger::{Rank, SessionId};
use crate::membership::{BranchInfo, BranchStatus, Lobby};
use crate::wire::Level;

/// A member of session `number`, which also ranks it.
pub fn settled(number: u8) -> BranchInfo {
    let (status, rank) = (BranchStatus::Settled, Rank { peak: number, ..Rank::default() });
    let session = SessionId([number; 4]);
    BranchInfo { status, rank, session, former: None, lobby: None, removal: None, level: Level::ONE }
}

#[test]
fn a_lobby_is_the_two_halves_of_its_names_fingerprint() {
    // FNV-1a of "foobar" is 0x85944171f73967e8.
    assert_eq!(bytes(&Lobby::named("foobar")), (0x8594_4171_u32 ^ 0xf739_67e8).to_le_bytes());
}

#[test]
fn peers_are_related_by_a_search_a_session_a_merge_or_a_lobby_of_one_level() {
    let gathering =
        |number, name, level| BranchInfo { lobby: Some(Lobby::named(name)), level, ..settled(number) };
    for (one, other, related) in [
        (settled(1), settled(2), false),
        (settled(1), settled(1), true),
        (settled(1), BranchInfo { status: BranchStatus::Seeking(Rank::default()), ..settled(2) }, true),
        (settled(1), BranchInfo { former: Some(settled(1).session), ..settled(2) }, true),
        (gathering(1, "a", Level::ONE), gathering(2, "a", Level::ONE), true),
        (gathering(1, "a", Level::ONE), gathering(2, "b", Level::ONE), false),
        (gathering(1, "a", Level::ONE), gathering(2, "a", Level::TWO), false),
    ] {
        assert_eq!([one.is_related(&other), other.is_related(&one)], [related; 2], "{one:?} {other:?}");
    }
}

#[test]
fn a_peer_joins_only_a_related_member_of_greater_rank() {
    let ranked = |peak| BranchInfo { rank: settled(peak).rank, ..settled(2) };
    let adrift = BranchInfo { status: BranchStatus::Adrift, ..ranked(3) };

    let yields =
        [ranked(3), ranked(2), ranked(1), adrift, settled(3)].map(|other| settled(2).yields_to(&other));

    assert_eq!(yields, [true, false, false, false, false]);
}
