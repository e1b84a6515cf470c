use mesh_proto::{Error, Outcome, Tenure};
use mesh_sim::Weather;
use mesh_tests::{Story, action, ms, secs, session_with};

use crate::{at, game, spawned};

#[test]
fn writes_a_spawn_a_despawn_and_a_transfer_appear_together() {
    let (mut sim, [host, trader, other]) = game();
    let [sold, given] = [1.0, 2.0].map(|x| spawned(&mut sim, trader, at(x)));
    let to = sim.id(other);
    let mut deal = sim.session_mut(trader).transaction().unwrap();
    deal.set_value("coins", &7u32).unwrap();
    deal.despawn(sold).unwrap();
    deal.give(given, to).unwrap();
    let bought = deal.spawn(at(3.0).data(b"sword").locked()).unwrap();
    deal.give(bought, to).unwrap();
    deal.commit().unwrap();

    sim.run_until(secs(1), |sim| {
        sim.session(other).get("coins").is_some() || sim.session(other).entity(sold).is_none()
    });
    let session = sim.session(other);
    assert_eq!((session.get_value("coins"), session.entity(sold)), (Ok(Some(7u32)), None));
    assert_eq!([given, bought].map(|it| session.entity(it).unwrap().owner), [to; 2]);
    assert!(session.is_locked(bought));
    sim.run_for(ms(300));
    assert_eq!(sim.session(host).pose(bought).unwrap().position[0].round(), 3.0);
    assert_eq!(sim.outcomes(trader), [Outcome::Confirmed]);
    sim.finish();
}

#[test]
fn of_two_that_read_the_same_key_one_has_no_effect_at_all() {
    let (mut sim, [host, a, b]) = game();
    let entities = [(a, "a"), (b, "b")].map(|(node, key)| {
        let mut deal = sim.session_mut(node).transaction().unwrap();
        deal.set(key, b"won").unwrap();
        let entity = deal.spawn(at(0.0)).unwrap();
        assert_eq!(deal.get("last item"), Ok(None));
        deal.set("last item", b"sold").unwrap();
        deal.commit().unwrap();
        entity
    });
    sim.run_for(ms(300));

    assert_eq!([a, b].map(|node| sim.outcomes(node)), [[Outcome::Confirmed], [Outcome::Conflict]]);
    for node in [host, a, b] {
        assert_eq!(["a", "b"].map(|key| sim.session(node).get(key).is_some()), [true, false]);
        assert_eq!(entities.map(|it| sim.session(node).entity(it).is_some()), [true, false]);
    }
    sim.finish();
}

#[test]
fn a_run_on_one_key_does_not_conflict_with_itself_and_recovers_from_anothers_write() {
    let (mut sim, [host, writer]) = game();
    for frame in 0..60 {
        if frame == 20 {
            sim.session_mut(host).set_value("count", &1000u32).unwrap();
        }
        let mut deal = sim.session_mut(writer).transaction().unwrap();
        let count: u32 = deal.get_value("count").unwrap().unwrap_or(0);
        deal.set_value("count", &(count + 1)).unwrap();
        assert_eq!(deal.get_value("count"), Ok(Some(count + 1)));
        deal.commit().unwrap();
        sim.run_for(ms(20));
    }
    sim.run_for(ms(300));

    let outcomes = sim.outcomes(writer);
    assert_eq!([&outcomes[..18], &outcomes[30..48]], [[Outcome::Confirmed; 18]; 2]);
    let first_conflict = outcomes.iter().position(|&it| it == Outcome::Conflict).unwrap();
    let since = outcomes[first_conflict..].iter().filter(|&&it| it == Outcome::Confirmed).count();
    assert_eq!(sim.session(host).get_value("count"), Ok(Some(1000 + since as u32)));
    sim.finish();
}

#[test]
fn one_that_does_not_fit_the_table_leaves_nothing() {
    let mut settings = action::settings();
    settings.limits.keys = 1;
    let (mut sim, [host]) = session_with(&settings);
    let mut deal = sim.session_mut(host).transaction().unwrap();
    deal.spawn(at(0.0)).unwrap();
    ["a", "b"].into_iter().for_each(|key| deal.set(key, b"").unwrap());
    deal.commit().unwrap();
    sim.run_for(ms(10));

    assert_eq!(sim.outcomes(host), [Outcome::Full]);
    assert_eq!((sim.session(host).values().count(), sim.session(host).entities().count()), (0, 0));
}

#[test]
fn one_that_is_dropped_leaves_nothing_and_one_that_is_too_long_is_refused() {
    let (mut sim, [host]) = game();
    let mut deal = sim.session_mut(host).transaction().unwrap();
    deal.spawn(at(0.0)).unwrap();
    deal.set("a", &[0; 512]).unwrap();
    assert_eq!(deal.set("b", &[0; 512]), Err(Error::TooLarge { max: 960 }));
    assert_eq!(deal.set("", b""), Err(Error::OutOfRange));
    drop(deal);
    sim.session_mut(host).transaction().unwrap().commit().unwrap();
    sim.run_for(ms(10));

    assert_eq!(sim.outcomes(host), [Outcome::Confirmed]);
    assert_eq!((sim.session(host).values().count(), sim.session(host).entities().count()), (0, 0));
}

#[test]
fn a_spawn_may_land_in_the_row_that_its_transaction_has_freed() {
    // The host's spawns take the row that the new entity had borrowed, for some of these counts.
    for rivals in 1..=6 {
        let mut settings = action::settings();
        (settings.limits.members, settings.limits.entities) = (2, 8);
        let (mut sim, [host, trader]) = session_with(&settings);
        let [hole, loot] = [1.0, 2.0].map(|x| spawned(&mut sim, trader, at(x)));
        sim.session_mut(trader).despawn(hole).unwrap();
        sim.run_for(ms(300));
        (0..rivals).for_each(|_| _ = sim.session_mut(host).spawn(at(0.0)).unwrap());
        let mut deal = sim.session_mut(trader).transaction().unwrap();
        deal.despawn(loot).unwrap();
        let sword = deal.spawn(at(3.0)).unwrap();
        deal.commit().unwrap();
        sim.run_for(ms(300));

        let session = sim.session(trader);
        assert_eq!([loot, sword].map(|it| session.entity(it).is_some()), [false, true]);
        assert_eq!(session.entities().count(), rivals + 1);
        sim.finish();
    }
}

#[test]
fn one_sees_the_entities_that_it_and_its_unconfirmed_forerunners_spawn_and_remove() {
    let (mut sim, [_, writer]) = game();
    let [kept, removed] = [1.0, 2.0].map(|x| spawned(&mut sim, writer, at(x)));
    let mut first = sim.session_mut(writer).transaction().unwrap();
    first.despawn(removed).unwrap();
    let added = first.spawn(at(3.0)).unwrap();
    assert_eq!([kept, removed, added].map(|it| first.exists(it).unwrap()), [true, false, true]);
    first.commit().unwrap();

    let mut second = sim.session_mut(writer).transaction().unwrap();
    assert_eq!([kept, removed, added].map(|it| second.exists(it).unwrap()), [true, false, true]);
    second.set("seen", b"yes").unwrap();
    second.commit().unwrap();
    sim.run_for(ms(300));
    assert_eq!(sim.outcomes(writer), [Outcome::Confirmed; 2]);
    sim.finish();
}

#[test]
fn one_claims_an_entity() {
    let (mut sim, [owner, claimer]) = game();
    let entity = spawned(&mut sim, owner, at(0.0));
    let mut deal = sim.session_mut(claimer).transaction().unwrap();
    deal.claim(entity).unwrap();
    deal.commit().unwrap();
    sim.run_for(ms(300));

    assert_eq!(sim.session(owner).entity(entity).unwrap().owner, sim.id(claimer));
    sim.finish();
}

#[test]
fn one_conflicts_if_it_gives_an_entity_of_the_host_role_or_to_a_member_that_has_gone() {
    let (mut sim, [host, trader, gone, _]) = game();
    let (bot, ball) =
        (spawned(&mut sim, host, at(0.0).tenure(Tenure::Host)), spawned(&mut sim, trader, at(1.0)));
    let [to_trader, to_gone] = [trader, gone].map(|node| sim.id(node));
    sim.set_link_weather(trader, host, Some(Weather::delay(ms(150))));
    for (giver, entity, to) in [(host, bot, to_trader), (trader, ball, to_gone)] {
        let mut deal = sim.session_mut(giver).transaction().unwrap();
        deal.set("paid", b"yes").unwrap();
        deal.give(entity, to).unwrap();
        deal.commit().unwrap();
    }
    sim.session_mut(host).kick(to_gone).unwrap();
    sim.run_for(secs(1));

    assert_eq!([host, trader].map(|node| sim.outcomes(node)), [[Outcome::Conflict]; 2]);
    assert_eq!(sim.session(host).get("paid"), None);
    sim.finish();
}
