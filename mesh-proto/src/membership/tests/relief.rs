//! A host of three whose uplink is full.

use crate::base::Instant;
use crate::consensus::UplinkClass;
use crate::consensus::tests::cluster::Cluster;
use crate::ledger::Rules;
use crate::membership::Relief;

/// When the role moves and to whom, if the host's uplink is full from the first second on at `capacity`.
fn handover(mut relief: Relief, capacity: Option<u32>, others: [u32; 2]) -> Option<(u64, usize)> {
    let mut cluster = Cluster::of(3, Rules::DEFAULT);
    (1..).zip(others).for_each(|(number, rate)| cluster.at(number).set_uplink(UplinkClass::of(rate)));
    cluster.run(100);
    (1..70).find_map(|second| {
        let now = Instant::from_millis(second * 1000);
        let again = relief.step(now, capacity, cluster.at(0));
        assert!(again > now && (again == Instant::NEVER) == capacity.is_none());
        cluster.run(100);
        cluster.hosts().first().filter(|&&host| host != 0).map(|&host| (second, host))
    })
}

#[test]
fn the_role_goes_after_five_seconds_to_the_first_that_is_sure_to_be_twice_as_fast() {
    assert_eq!(handover(Relief::default(), Some(15_999), [32_768, 99_000]), Some((6, 1)));
    assert_eq!(handover(Relief::default(), Some(15_999), [32_767, 99_000]), Some((6, 2)));
    assert_eq!(handover(Relief::default(), Some(15_999), [32_767, 100]), None);
}

#[test]
fn an_uplink_that_is_not_full_or_leaves_each_member_enough_keeps_the_role() {
    assert_eq!([None, Some(16_000)].map(|rate| handover(Relief::default(), rate, [99_000; 2])), [None; 2]);
}

#[test]
fn a_host_that_was_handed_the_role_keeps_it_for_a_minute() {
    let mut relief = Relief::default();
    relief.on_handed_over(Instant::from_millis(1000));
    assert_eq!(handover(relief, Some(9000), [99_000; 2]), Some((61, 1)));
}
