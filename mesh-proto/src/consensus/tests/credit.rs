//! With identities: what a peer's credit changes, and what members tell one another so that it can be weighed.

use super::cluster::{Cluster, hear, id};
use super::frames::on_link;
use crate::base::Slot;
use crate::base::tests::written;
use crate::consensus::{Credit, Relation, VoterState};
use crate::ledger::{Index, Rules};
use crate::link::LinkId;

const LINK: LinkId = LinkId(2);

#[test]
fn only_a_peer_that_is_believed_is_taken_to_be_seated_by_an_entry_that_we_lack() {
    let relation = |credit| {
        let mut member = Cluster::member(1, 3);
        member.set_credit(LINK, credit);
        hear(&mut member, (LINK.0, 9000), |it| Some(VoterState { admitted: Index(60), ..it }));
        member.peer(LINK).relation
    };

    assert_eq!(
        [Credit::Believed, Credit::Doubted, Credit::Banned].map(relation),
        [Relation::Newcomer, Relation::Stranger, Relation::Stranger]
    );
}

#[test]
fn a_peer_sheds_neither_doubt_nor_a_ban_by_connecting_again() {
    let after_reconnecting = |credit| {
        let mut member = Cluster::member(1, 3);
        member.set_credit(LINK, credit);
        member.on_connection(LINK);
        (member.peer(LINK).is_doubted(), member.peer(LINK).is_banned())
    };

    assert_eq!(
        [Credit::Believed, Credit::Doubted, Credit::Banned].map(after_reconnecting),
        [(false, false), (true, false), (true, true)]
    );
}

#[test]
fn a_voter_state_names_the_host_only_in_a_session_with_identities() {
    let named = |mut cluster: Cluster| {
        cluster.at(0).hand_over(Slot(1));
        cluster.run(200);
        let member = cluster.at(2);
        assert_eq!(member.host(), Some(id(1)));
        member.on_connection(LinkId(0));
        let frames =
            written(100, 9000, |packet| on_link(0, 0, |cx| member.write_voter_state(cx, |_| true, packet)));
        VoterState::leader_in(&frames[0].1)
    };

    assert_eq!([Cluster::with_identities(3), Cluster::of(3, Rules::DEFAULT)].map(named), [Some(id(1)), None]);
}
